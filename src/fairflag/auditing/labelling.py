"""Give cells the words that their report is to use, and say whether their flag is favourable."""

import re
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from fairflag.cells import Cells
from fairflag.errors import InputError, mention
from fairflag.io.names import match_columns
from fairflag.naming import Naming
from fairflag.settings.auditing import AuditSettings, NamingSettings
from fairflag.tabulation.rates import REVERSED
from fairflag.text import MISSING, fold, quoted

NEAR = 0.8  # The likeness of a slip of one letter in five, as `difflib` measures it.
# Such as "frisked", but not "need" or "red".
_PAST_PARTICIPLE = re.compile("[a-z]{2,}[a-df-z]ed")


def labelled(cells: Cells, settings: AuditSettings) -> Cells:
    """The cells with this audit's own words, in place of any that an earlier one gave them."""
    words = settings.recorded(NamingSettings)
    recorded = cells.reading.settings
    roles = {name: recorded[name] for name in recorded if name not in NamingSettings.declared}
    naming = Naming(**{"flag_word": _column_as_word(roles), **words})
    _refuse_unknown_columns(naming, cells)
    _refuse_unknown_values(naming, cells, settings.hide_under or settings.min_group)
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


def _refuse_unknown_columns(naming: Naming, cells: Cells) -> None:
    """A label may be for any column of the table, as one settings file serves every command."""
    if not cells.columns:
        return
    for setting in ("column_labels", "value_labels"):
        match_columns(getattr(naming, setting), cells.columns, f"For {mention(setting)}, the table")


def _refuse_unknown_values(naming: Naming, cells: Cells, hide_under: int) -> None:
    """Only the values that many people hold are suggested, since a rare one may be a name."""
    settings = cells.reading.settings
    may_be_left_out = bool(settings.get("where")) or cells.design.metric != "flag-rate"
    for attribute, codes in zip(cells.attributes, cells.codes.T, strict=True):
        labels = naming.value_labels.get(fold(attribute.name), {})
        values = {fold(value or MISSING): value or MISSING for value in attribute.values}
        people = dict(zip(values, np.bincount(codes, cells.rows), strict=False))
        free = [key for key in values if key not in labels and people[key] >= hide_under]
        for key in labels:
            if key in values or key == MISSING:
                continue
            nearest = get_close_matches(key, free, n=1, cutoff=NEAR if may_be_left_out else 0)
            if may_be_left_out and not nearest:
                continue
            hint = (
                f" The nearest without a label is {quoted(values[nearest[0]])}." if nearest else ""
            )
            raise InputError(
                f"For {mention('value_labels')}, {quoted(attribute.name)} has no value "
                f"{quoted(key)}.{hint}"
            )


def _refuse_clashes(naming: Naming, cells: Cells) -> None:
    for attribute in cells.attributes:
        labels = naming.values(attribute.name, attribute.values)
        if len(set(labels)) < len(labels):
            raise InputError(f"The labels for {quoted(attribute.name)} give two things one name.")
    names = [naming.column(attribute.name) for attribute in cells.attributes]
    if len(set(names)) < len(names):
        raise InputError("The labels for the protected columns give two things one name.")
