"""The scorecard, and every value of every attribute, as tables."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from fairflag.auditing.estimates import Ratios, ValueEstimate
from fairflag.columns.attribute import Attribute
from fairflag.report import figures
from fairflag.report.audit.view import HIDDEN, AuditView
from fairflag.report.blocks import Table
from fairflag.report.privacy import Disclosure, cells_by_value
from fairflag.report.wording import text_of
from fairflag.text import counted

MOST_HIDDEN_NAMED = 5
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
    if not (value.judged and view.disclosure.shows(value)):
        return -1
    return min(view.burden(value.judged.low), view.burden(value.judged.high))


def scorecard(view: AuditView, attributes: Sequence[Attribute]) -> Table:
    """A line for each of the `attributes`: its strongest gap, and its status."""
    lines, rows = {line.attribute: line for line in view.result.scorecard}, []
    named = {name for finding in view.result.findings for name in finding.group}
    for line in (lines[attribute.name] for attribute in attributes):
        row, hidden = {"Strongest gap": "no comparison"}, view.disclosure.hidden[line.attribute]
        if gap := line.gap:
            shown = [value for value in (gap.value, gap.against) if value not in hidden]
            row = {"Strongest gap": " against ".join(map(text_of, (gap.value, gap.against)))}
            row |= view.ratios(gap) if len(shown) == 2 else {view.ratio_name: HIDDEN}
            # Where one side is hidden to cover a tiny value, the other may still be compared.
            for value in view.result.attributes[line.attribute]:
                if [value.value] == shown:
                    row = {"Strongest gap": f"{text_of(value.value)} against everyone else"}
                    row |= view.ratios(value)
        see = ", but see findings" if line.status != "disparity" and line.attribute in named else ""
        rows.append({"Attribute": text_of(line.attribute), **row, "Status": line.status + see})
    return Table.of("Scorecard", rows, "Strongest gap", "Status").without("Rows per person")


def value_table(view: AuditView, attribute: Attribute, most: int) -> ValueTable:
    """The `most` values of most concern, and one row for all whose counts are not given."""
    shows, values = view.disclosure.shows, view.result.attributes[attribute.name]
    (line,) = (line for line in view.result.scorecard if line.attribute == attribute.name)
    reference = [v for v in values if v.value == line.reference is not None and shows(v)]
    kept = _kept(view, attribute, most, reference)
    rows = []
    for value in kept:
        row = {"": text_of(value.value), **view.counts(value.rows, value.flagged, shows(value))}
        ratios: Ratios | None = value.against_reference if reference else value
        if value in reference:
            row |= {view.ratio_name: "1", view.range_name: "reference"}
        row |= view.ratios(ratios) if ratios and shows(value) else {}
        rows.append(row | {"Cleared": STATUSES[value.status]})
    rates = [value.flagged / value.rows if shows(value) else None for value in kept]
    given = {value.value for value in kept if shows(value)}
    if rest := [value for value in values if value.value not in given]:
        people, flagged = sum(v.rows for v in rest), sum(v.flagged for v in rest)
        kind = "other" if any(map(shows, rest)) else "hidden"
        label = f"({counted(len(rest), f'{kind} value')})"
        rows.append({"": label, **view.counts(people, flagged)})
        rates.append(flagged / people)
    table = Table.of("", rows, "Cleared")
    table = replace(table, header=[text_of(attribute.name), *table.header[1:]])
    return ValueTable(table, rates if view.design.has_rates else [None] * len(rows))


def rates_table(view: AuditView, attributes: Sequence[Attribute], most: int) -> Table:
    """The rates of each attribute's `most` largest values. Without a label it has no rows."""
    rows, left, names = [], 0, [attribute.name for attribute in attributes if view.result.rates]
    shown = _rated_values(view, names)
    for name in names:
        rates = view.result.rates[name]
        values = sorted(zip(*rates.values(), strict=True), key=lambda shares: -shares[0].rows)
        listed = [shares for shares in values if (name, shares[0].value) in shown][:most]
        left += len(values) - len(listed)
        for shares in listed:
            row = {"Group": f"{text_of(name)} is {text_of(shares[0].value)}"}
            for rate, share in zip(rates, shares, strict=True):
                heading = rate.replace("_rate", " rate").replace("_", "-").capitalize()
                row[heading] = figures.percent(share.flagged, share.rows)
            rows.append(row)
    note = f"Small or hidden, and so left out: {counted(left, 'value')}. " if left else ""
    note += "These rates are raw, use the known outcomes, and are not tested."
    return replace(Table.of("Rates by outcome", rows), note=note)


def _rated_values(view: AuditView, names: Sequence[str]) -> Collection[tuple[str, str | None]]:
    """One rate can be worked out from the others, so a value is shown in all or none."""
    if not (names and (profiles := view.cells.rate_counts)):
        return ()
    groups = {
        (name, share.value): cells
        for (name, rates), codes in zip(view.result.rates.items(), profiles.codes.T, strict=True)
        if name in names
        for share, cells in zip(next(iter(rates.values())), cells_by_value(codes), strict=True)
    }
    hidden = {key for key in groups if key[1] in view.disclosure.hidden[key[0]]}
    for people, hits in profiles.counts:
        asked = {key: cells for key, cells in groups.items() if key not in hidden}
        hidden |= asked.keys() - Disclosure(people, hits, view.result.min_group).release(asked)
    return groups.keys() - hidden


def legend(view: AuditView) -> str:
    """What the ratios are against, and what "cleared" and "hidden" mean in the tables."""
    text = (
        "Ratios are against the reference, or against everyone else where none is marked. Cleared "
        f"means that a ratio above {view.tolerance} is ruled out, either way round, against "
        "everyone else and each other value. That is one test, so it can pass where a range, "
        "which allows for the search, does not."
    )
    if view.design.stratified:
        text += f" {stricter_clearing(view)}"
    if view.design.by_unit:
        text += " The per-row ratio must be within the tolerance too."
    if any(view.disclosure.hidden.values()):
        text += (
            f" Values held by fewer than {view.result.min_group:,} people are pooled, and a larger "
            "one's flags are hidden where subtraction would reveal theirs."
        )
    return text


def stricter_clearing(view: AuditView) -> str:
    """Why, under controls, a group may not be cleared though its range is within the tolerance."""
    needs = f"{view.words.headcount(view.result.min_group)} on each side who can be compared"
    if view.design.has_rates:
        needs += ", and no gap that is masked where nearly all, or nearly none, were flagged"
    return f"With controls, clearing also takes {needs}."


def _kept(
    view: AuditView, attribute: Attribute, most: int, first: Sequence[ValueEstimate]
) -> list[ValueEstimate]:
    """The values to list: ranges in their own order, others by concern, and no small one."""
    shows, least = view.disclosure.shows, view.result.min_group
    values = [value for value in view.result.attributes[attribute.name] if value.rows >= least]
    if sum(not shows(value) for value in values) > MOST_HIDDEN_NAMED:
        values = list(filter(shows, values))
    ranked = sorted(values, key=lambda value: (-concern(view, value), -value.rows))
    chosen = list(dict.fromkeys(value.value for value in [*first, *ranked]))
    listed = set(chosen if len(values) <= most + 1 else chosen[:most])
    return [value for value in (values if attribute.ordered else ranked) if value.value in listed]
