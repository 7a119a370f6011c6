"""Give cells the words that their report is to use. No figure depends on them."""

import re
from dataclasses import replace

from fairflag.cells import Cells
from fairflag.design import Naming
from fairflag.errors import InputError
from fairflag.settings.auditing import AuditSettings, NamingSettings
from fairflag.tabulation.rates import REVERSED
from fairflag.text import fold, quoted

_PARTICIPLE = re.compile("[a-z]{2,}[a-df-z]ed")


def worded(cells: Cells, given: AuditSettings) -> Cells:
    """A flag column such as "frisked" is its own word."""
    own, favourable = given.recorded(NamingSettings), given.favourable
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
