"""Every value of every attribute, as tables."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from html import escape

from fairflag.auditing.estimates import Ratios, ValueEstimate
from fairflag.columns.attribute import Attribute
from fairflag.report import figures
from fairflag.report.audit.disclosure import MOST_ATTRIBUTES
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Form, Section, Table
from fairflag.report.privacy import MOST_GROUPS, Disclosure, cells_by_value
from fairflag.report.wording import scale_order
from fairflag.text import counted

MOST_HIDDEN_NAMED = 5
MOST_IN_TEXT = 6  # Attributes, and values of each.
MOST_BYTES, ROW_BYTES = 650_000, 420  # So that the whole page stays under a megabyte.
CLEARED = "Cleared means shown to be within the tolerance. “No” alone is not a disparity."
STATUSES = {"cleared": "yes", "not_cleared": "no", "constant": "only value"}


def value_sections(view: AuditView, attributes: Sequence[Attribute], form: Form) -> list[Section]:
    """A table for each of the first `attributes` and, with a label, one of rates by outcome."""
    listed = attributes[: MOST_IN_TEXT if form == "text" else MOST_ATTRIBUTES]
    shown = list(filter(view.disclosure.shows, view.values))
    most = MOST_IN_TEXT if form == "text" else MOST_GROUPS
    labels = (view.name(name) + view.value(name, v.value) for v in shown for name in v.group)
    size = [ROW_BYTES + len(escape(label).encode()) for label in labels]
    if form == "page" and sum(size) > (room := MOST_BYTES // (1 + bool(view.result.rates))):
        most = max(1, room // max(size) // len(listed) - 1)
    fullest = max((v.flagged / v.rows for v in shown if view.design.has_rates), default=0)
    tables = [replace(value_table(view, each, most), fullest=fullest) for each in listed]
    notes = [f"A ratio is against the reference, or against {view.rest} if none is marked."]
    if any(view.disclosure.hidden.values()):
        notes.append(
            f"Values with fewer than {view.words.headcount(view.result.min_group)} are pooled, and "
            "a figure is hidden if it would give theirs away."
        )
    if left := len(attributes) - len(listed):
        notes.append(f"The JSON has {counted(left, 'more attribute')}.")
    blocks = [[*notes, CLEARED], *tables]
    if form == "text":  # Room is short, and the scorecard says what was cleared.
        spare = "Cleared", f"Share of {view.words.verb}", "Share of sample"
        blocks = [*(table.without(*spare) for table in tables), " ".join(notes)]
    sections = [Section("Each value", blocks, link="Values")]
    if (rates := _rates_table(view, listed, most)).rows:
        sections.append(Section("Rates by outcome", [rates], link="Rates"))
    return sections


def concern(view: AuditView, value: ValueEstimate) -> float:
    """The ratio that a value surely reaches. Unlike its own ratio, chance cannot inflate this."""
    if not (value.judged and view.disclosure.shows(value)):
        return -1
    return min(view.burden(value.judged.low), view.burden(value.judged.high))


def value_table(view: AuditView, attribute: Attribute, most: int) -> Table:
    """The `most` values of most concern, and one row for all whose counts are not given."""
    shows, values = view.disclosure.shows, view.result.attributes[attribute.name]
    (line,) = (line for line in view.result.scorecard if line.attribute == attribute.name)
    reference = [v for v in values if v.value == line.reference is not None and shows(v)]
    kept = _kept(view, attribute, most, reference)
    rows = []
    for value in kept:
        row = {"": view.value(attribute.name, value.value)}
        row |= view.counts(value.rows, value.flagged, shows(value))
        ratios: Ratios | None = value.against_reference if reference else value
        if value in reference:
            row |= {view.ratio_name: figures.count(1), view.range_name: "reference"}
        row |= view.ratios(ratios) if ratios and shows(value) else {}
        rows.append(row | {"Cleared": STATUSES.get(value.status, value.status.replace("_", " "))})
    given = {value.value for value in kept if shows(value)}
    if rest := [value for value in values if value.value not in given]:
        people, flagged = sum(v.rows for v in rest), sum(v.flagged for v in rest)
        kind = "other" if any(map(shows, rest)) else "hidden"
        label = f"({counted(len(rest), f'{kind} value')})"
        rows.append({"": label, **view.counts(people, flagged)})
    table = Table.of("", rows, "Cleared", kind="values")
    return replace(table, header=[view.name(attribute.name), *table.header[1:]])


def _rates_table(view: AuditView, attributes: Sequence[Attribute], most: int) -> Table:
    """The rates of each attribute's `most` largest values. Without a label it has no rows."""
    rows, left, names = [], 0, [attribute.name for attribute in attributes if view.result.rates]
    shown = _rated_values(view, names)
    for name in names:
        rates = view.result.rates[name]
        values = list(zip(*rates.values(), strict=True))
        largest = sorted(range(len(values)), key=lambda at: -values[at][0].rows)
        listed = [at for at in largest if (name, values[at][0].value) in shown][:most]
        order = scale_order(Attribute(name, tuple(shares[0].value for shares in values)))
        left += len(values) - len(listed)
        for shares in (values[at] for at in order or largest if at in listed):
            row = {"Group": view.group({name: [shares[0].value]})}
            for rate, share in zip(rates, shares, strict=True):
                heading = rate.replace("_rate", " rate").replace("_", "-").capitalize()
                if rate == "flag_rate" and view.words.flag != "flagged":
                    heading = f"Share {view.words.flag}"
                row[heading] = figures.percent(share.flagged, share.rows)
            rows.append(row)
    note = f"Left out: {counted(left, 'smaller value')}. " if left else ""
    note += "These rates are raw, use the known outcomes, and are not tested."
    return Table.of("", rows, note=note)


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


def _kept(
    view: AuditView, attribute: Attribute, most: int, first: Sequence[ValueEstimate]
) -> list[ValueEstimate]:
    """The values to list: a scale in its own order, others by concern, and no small one."""
    shows, order = view.disclosure.shows, scale_order(attribute)
    values = list(view.result.attributes[attribute.name])
    values = [values[at] for at in order] if order else values
    values = [value for value in values if value.rows >= view.result.min_group]
    if sum(not shows(value) for value in values) > MOST_HIDDEN_NAMED:
        values = list(filter(shows, values))
    ranked = sorted(values, key=lambda value: (-concern(view, value), -value.rows))
    chosen = list(dict.fromkeys(value.value for value in [*first, *ranked]))
    listed = set(chosen if len(values) <= most + 1 else chosen[:most])
    return [value for value in (values if order else ranked) if value.value in listed]
