"""Every value of every attribute, as tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from fairflag.auditing.estimates import ValueEstimate
from fairflag.columns.attribute import Attribute
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Table
from fairflag.report.wording import text_of
from fairflag.text import counted

STATUSES = {
    "cleared": "yes",
    "not_cleared": "no",
    "no_comparison": "no comparison",
    "too_small": "too small",
    "constant": "only value",
}


class ValueTable(NamedTuple):
    """An attribute's table, and for each row its rate (None if hidden), to draw as a bar."""

    table: Table
    rates: list[float | None]


def concern(view: AuditView, value: ValueEstimate) -> float:
    """The ratio that a value surely reaches. Unlike its own ratio, chance cannot inflate this."""
    return value.judged.low if value.judged and view.disclosure.shows(value) else -1


def value_table(view: AuditView, attribute: Attribute, most: int) -> ValueTable:
    """The `most` values of most concern, and one row for all whose counts are not given."""
    shows = view.disclosure.shows
    values = view.result.attributes[attribute.name]
    kept = _kept(view, values, most)
    if not attribute.ordered:
        kept.sort(key=lambda value: -concern(view, value))
    rows = [
        {"": text_of(value.value), **view.row(value), "Cleared": STATUSES[value.status]}
        for value in kept
    ]
    rates = [value.flagged / value.rows if shows(value) else None for value in kept]
    given = {value.value for value in kept if shows(value)}
    if rest := [value for value in values if value.value not in given]:
        people, flagged = sum(v.rows for v in rest), sum(v.flagged for v in rest)
        kind = "hidden" if len(kept) == len(values) else "other"
        label = f"({counted(len(rest), f'{kind} value')})"
        rows.append({"": label, **view.counts(people, flagged)})
        rates.append(flagged / people)
    table = Table.of("", rows, "Cleared")
    table = replace(table, header=[text_of(attribute.name), *table.header[1:]])
    return ValueTable(table, rates if view.design.has_rates else [None] * len(rows))


def legend(view: AuditView) -> str:
    """What "cleared" and "hidden" mean in the tables."""
    text = (
        f"Cleared means that a ratio above {view.tolerance} is ruled out, both for the value "
        "and for everyone else against it."
    )
    if view.design.stratified:
        text += f" {stricter_clearing(view)}"
    if view.design.by_unit:
        text += " The per-row ratio must be within the tolerance too."
    if any(view.disclosure.hidden.values()):
        text += (
            f" Flags are hidden for groups of fewer than {view.result.min_group:,} people, "
            "and for a larger one where subtraction would reveal them."
        )
    return text


def stricter_clearing(view: AuditView) -> str:
    """Why, under controls, a group may not be cleared though its range is within the tolerance."""
    words = view.words
    verb = words.complement_verb if view.by_complement else words.verb
    needs = [f"{view.words.headcount(view.result.min_group)} on each side who can be compared"]
    if view.design.has_rates:
        needs.append(f"the same result without values of the controls where everyone was {verb}")
    if words.among:
        needs.append(
            f"a {words.complement} ratio within the tolerance where the {words.rate} of those "
            f"compared is above one half, and a {words.rate} ratio where it is below"
        )
    return f"With controls, clearing also takes {', and '.join(needs)}."


def _kept(view: AuditView, values: Sequence[ValueEstimate], most: int) -> list[ValueEstimate]:
    if len(values) <= most + 1:
        return list(values)
    ranked = sorted(values, key=lambda value: (-concern(view, value), -value.rows))
    chosen = {value.value for value in ranked[:most]}
    return [value for value in values if value.value in chosen]
