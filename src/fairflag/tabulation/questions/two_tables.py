"""Ask about a value that the events have and the residents lack, or the other way round."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from fairflag.arrays import Codes
from fairflag.columns.attribute import Attribute
from fairflag.errors import Choice, InputError, Question, mention
from fairflag.settings.conditions import condition_text
from fairflag.tabulation.counting import Profiles
from fairflag.tabulation.source import Source
from fairflag.text import MISSING, listed, quoted

MOST_UNMATCHED = 50  # More are no slip of spelling, and may be people's names.
MOST_MERGES_OFFERED = 4


def ask_about_unmatched(
    source: Source, profiles: Profiles, attribute: Attribute, codes: Codes
) -> None:
    """`codes` has each profile's value of one column. Those of level 1 are events."""
    in_events = set(np.unique(codes[profiles.level > 0]).tolist())
    in_residents = set(np.unique(codes[profiles.level == 0]).tolist())
    name = attribute.name
    events_only = sorted(in_events - in_residents)
    residents_only = sorted(code for code in in_residents - in_events if code >= attribute.ordered)
    if len(events_only) > MOST_UNMATCHED or any(code < attribute.ordered for code in events_only):
        raise InputError(
            f"The events have values of {quoted(name)} that no residents have. Give both tables "
            f"the same values, with {mention('derive')} or {mention('bins')}."
        )
    without_residents = [attribute.values[code] for code in events_only]
    without_events = [attribute.values[code] for code in residents_only]
    if without_residents:
        source.ask(_about_events(name, without_residents, without_events))
    elif without_events and not source.roles.accepts(name):
        source.ask(_about_residents(name, without_events))


def _about_events(
    name: str, without_residents: Sequence[str | None], without_events: Sequence[str | None]
) -> Question:
    choices = []
    spare = [value for value in without_events if value is not None]
    unmatched = next((value for value in without_residents if value is not None), None)
    if unmatched is not None:
        for twin in get_close_matches(unmatched, spare, MOST_MERGES_OFFERED, cutoff=0):
            rule = f"{condition_text(name, '=', twin)} if {condition_text(name, '=', unmatched)}"
            text = f"{quoted(unmatched)} is what the residents' table calls {quoted(twin)}."
            choices.append(Choice(text, {"derive": [rule]}))
    choices.append(Choice("Leave those events out.", _leaving_out(name, without_residents)))
    text = (
        f"Some events have {_described(name, without_residents)}, which no residents have. "
        "They cannot be given a rate. Whose are they?"
    )
    return Question(name, text, tuple(choices))


def _about_residents(name: str, values: Sequence[str | None]) -> Question:
    text = (
        f"Some residents have {_described(name, values)}, which no event has. Did none happen to "
        "them, or could their events not be in this table under that name?"
    )
    choices = [Choice("None happened to them.", {"accept": [name]})]
    if len(values) <= MOST_UNMATCHED:
        choices.append(Choice("Leave those residents out.", _leaving_out(name, values)))
    return Question(name, text, tuple(choices))


def _described(name: str, values: Sequence[str | None]) -> str:
    return f"{listed((quoted(value or MISSING) for value in values), 'or')} in {quoted(name)}"


def _leaving_out(name: str, values: Sequence[str | None]) -> dict[str, list[str]]:
    return {"where": [condition_text(name, "!=", value or "") for value in values]}
