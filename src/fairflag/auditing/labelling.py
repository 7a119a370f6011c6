"""Give cells the words that their report is to use, and say whether their flag is favourable."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fairflag.cells import Cells
from fairflag.errors import InputError
from fairflag.naming import Naming
from fairflag.settings.auditing import AuditSettings, NamingSettings
from fairflag.tabulation.rates import REVERSED
from fairflag.text import fold, quoted

# Such as "frisked", but not "need" or "red".
_PAST_PARTICIPLE = re.compile("[a-z]{2,}[a-df-z]ed")


def labelled(cells: Cells, settings: AuditSettings) -> Cells:
    """The cells with this audit's own words, in place of any that an earlier one gave them."""
    words = settings.recorded(NamingSettings)
    recorded = cells.reading.settings
    roles = {name: recorded[name] for name in recorded if name not in NamingSettings.declared}
    naming = Naming(**{"flag_word": _column_as_word(roles), **words})
    _refuse_clashes(naming, cells)

    notes = cells.reading.notes
    if settings.favourable:
        # It is usual for most to get a good outcome, and for those to have the better results.
        notes = tuple(note for note in notes if REVERSED not in note)
    return replace(
        cells,
        design=replace(cells.design, favourable=settings.favourable),
        naming=naming,
        reading=replace(cells.reading, notes=notes, settings=roles | words),
    )


def _column_as_word(roles: Mapping[str, Any]) -> str:
    """A flag column such as "frisked" is its own word, unless only some of its values count."""
    column = fold(roles.get("flag") or roles.get("flagged_count") or "")
    is_a_word = _PAST_PARTICIPLE.fullmatch(column) and column != "flagged"
    return column if is_a_word and "flagged" not in roles else ""


def _refuse_clashes(naming: Naming, cells: Cells) -> None:
    for attribute in cells.attributes:
        labels = naming.values(attribute.name, attribute.values)
        if len(set(labels)) < len(labels):
            raise InputError(f"The labels for {quoted(attribute.name)} give two things one name.")
    names = [naming.column(attribute.name) for attribute in cells.attributes]
    if len(set(names)) < len(names):
        raise InputError("The labels for the protected columns give two things one name.")
