"""Every value of every attribute, as tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairflag.auditing.estimates import ValueEstimate
from fairflag.columns.attribute import Attribute
from fairflag.report import figures
from fairflag.report.audit.design import Design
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


@dataclass(frozen=True)
class ValueTable:
    """An attribute's table, and for each row its rate (None if hidden), to draw as a bar."""

    table: Table
    rates: list[float | None]


def concern(design: Design, value: ValueEstimate) -> float:
    """The ratio that a value surely reaches. Unlike its own ratio, chance cannot inflate this."""
    return value.judged.low if value.judged and design.disclosure.shows(value) else -1


def value_table(design: Design, attribute: Attribute, most: int) -> ValueTable:
    """The `most` values of most concern, and one row for all whose counts are not given."""
    shows = design.disclosure.shows
    values = design.result.attributes[attribute.name]
    kept = _kept(design, values, most)
    if not attribute.ordered:
        kept.sort(key=lambda value: -concern(design, value))
    titles = [title for title, _ in design.ratios(values[0])]
    blank = [""] * len(titles)
    rows = [
        [
            text_of(value.value),
            *design.counts(value.rows, value.flagged, shows(value)),
            *([text for _, text in design.ratios(value)] if shows(value) else blank),
            STATUSES[value.status],
        ]
        for value in kept
    ]
    rates = [value.flagged / value.rows if shows(value) else None for value in kept]
    given = {value.value for value in kept if shows(value)}
    if rest := [value for value in values if value.value not in given]:
        people, flagged = sum(v.rows for v in rest), sum(v.flagged for v in rest)
        kind = "hidden" if len(kept) == len(values) else "other"
        label = f"({counted(len(rest), f'{kind} value')})"
        rows.append([label, *design.counts(people, flagged), *blank, ""])
        rates.append(flagged / people)
    header = [text_of(attribute.name), *design.count_titles, *titles, "Cleared"]
    table = Table("", header, rows, words=(0, len(header) - 1))
    return ValueTable(table, [None] * len(rows) if design.sampled else rates)


def legend(design: Design) -> str:
    """What "cleared" and "hidden" mean in the tables."""
    text = (
        f"Cleared means that a ratio above {design.tolerance} is ruled out, both for the value "
        "and for everyone else against it."
    )
    if design.cells.controls:
        text += f" {stricter_clearing(design)}"
    if design.cells.records is not None:
        text += " The per-row ratio must be within the tolerance too."
    if any(design.disclosure.hidden.values()):
        text += (
            f" Flags are hidden for groups of fewer than {design.result.min_group:,} people, "
            "and for a larger one where subtraction would reveal them."
        )
    return text


def stricter_clearing(design: Design) -> str:
    """Why, under controls, a group may not be cleared though its range is within the tolerance."""
    terms = design.terms
    verb = terms.complement_verb if design.by_complement else terms.verb
    needs = [f"{figures.people(design.result.min_group)} on each side who can be compared"]
    if not design.sampled:
        needs.append(f"the same result without values of the controls where everyone was {verb}")
    if design.cells.metric != "flag-rate":
        needs.append(
            f"a {terms.complement} ratio within the tolerance where the {terms.rate} of those "
            f"compared is above one half, and a {terms.rate} ratio where it is below"
        )
    return f"With controls, clearing also takes {', and '.join(needs)}."


def _kept(design: Design, values: Sequence[ValueEstimate], most: int) -> list[ValueEstimate]:
    if len(values) <= most + 1:
        return list(values)
    ranked = sorted(values, key=lambda value: (-concern(design, value), -value.rows))
    chosen = {value.value for value in ranked[:most]}
    return [value for value in values if value.value in chosen]
