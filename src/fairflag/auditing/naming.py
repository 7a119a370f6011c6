"""Give cells the words that their report is to use. No figure depends on them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fairflag.cells import Cells
from fairflag.design import Naming
from fairflag.errors import InputError
from fairflag.tabulation.rates import REVERSED
from fairflag.text import MISSING, as_text, fold, quoted

_DEPTHS = {"column_labels": 1, "value_labels": 2}
_PARTICIPLE = re.compile("[a-z]{2,}[a-df-z]ed")


def worded(cells: Cells, favourable: bool, given: Mapping[str, Any]) -> Cells:
    """`given` has the keywords of `Naming`. A flag column such as "frisked" is its own word."""
    given = {key: value for key, value in given.items() if value not in (None, "", {})}
    own = {key: _checked(key, value, _DEPTHS.get(key, 0)) for key, value in given.items()}
    roles = {key: to for key, to in cells.reading.settings.items() if key not in vars(Naming())}
    column = fold(roles.get("flag") or roles.get("flagged_count") or "")
    settings = roles | own
    if _PARTICIPLE.fullmatch(column) and column != "flagged" and "flagged" not in roles:
        own.setdefault("flag_word", column)
    naming = Naming(**own)
    labelled = {a.name: naming.values(a.name, a.values) for a in cells.attributes}
    labelled["--protected"] = tuple(map(naming.column, labelled))
    for name, labels in labelled.items():
        if len(set(labels)) < len(labels):
            raise InputError(f"The labels for {quoted(name)} give two things one name.")
    # It is usual for most to get a good outcome, and for those to have the better results.
    notes = tuple(note for note in cells.reading.notes if not (favourable and REVERSED in note))
    reading = replace(cells.reading, notes=notes, settings=settings)
    design = replace(cells.design, favourable=favourable, naming=naming)
    return replace(cells, design=design, reading=reading)


def _checked(keyword: str, value: Any, depth: int) -> Any:
    """Text, inside `depth` mappings whose keys are folded."""
    if depth and isinstance(value, Mapping):
        folded = {fold(as_text(key) or MISSING): inner for key, inner in value.items()}
        return {key: _checked(keyword, inner, depth - 1) for key, inner in folded.items()}
    if not depth and isinstance(value, str) and value.strip():
        return value.strip()
    raise InputError(f"{keyword} needs {'a mapping' if depth else 'text'}. Got {value!r}.")
