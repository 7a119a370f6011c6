"""Every value of every attribute, as tables."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape

from fairflag.auditing.estimates import ScorecardLine, ValueEstimate
from fairflag.columns.attribute import Attribute
from fairflag.report import figures
from fairflag.report.audit.comparisons import Compared
from fairflag.report.audit.outcomes import rates_table
from fairflag.report.audit.scorecard import Scorecard
from fairflag.report.audit.view import HIDDEN, AuditView
from fairflag.report.blocks import Form, Section, TextTable
from fairflag.report.privacy.disclosure import MOST_RELEASED
from fairflag.report.wording import paragraph, scale_order
from fairflag.text import counted

MOST_HIDDEN_NAMED = 5
MOST_IN_TEXT = 6  # Attributes, and values of each.
# So that the whole page stays under a megabyte.
MOST_BYTES = 650_000
ROW_BYTES = 460
STATUS_HEADING = "Against the limit"


def value_sections(scorecard: Scorecard, form: Form) -> list[Section]:
    """A table for each attribute and, with a label, one of rates by outcome."""
    view = scorecard.view
    lines = scorecard.comparisons.lines
    most = MOST_RELEASED
    if form == "text":
        lines = lines[:MOST_IN_TEXT]
        most = MOST_IN_TEXT
    elif form == "page":
        most = _most_on_a_page(view, len(lines))

    shown = [value for value in view.values if view.disclosure.shows_group(value.group)]
    shares = (view.lead.own_rate(value.rate) for value in shown if value.rate is not None)
    fullest = 0 if view.words.events else max(shares, default=0)
    tables = [replace(value_table(scorecard, line, most), fullest=fullest) for line in lines]
    notes = [f"A ratio is against the reference, or against {view.names.rest} if none is marked."]
    if len(shown) < len(view.values):
        notes.append(
            f"Values with fewer than {view.words.headcount(view.result.hide_under)} are not named, "
            "and a figure is hidden if it would give theirs away."
        )
    left_out = len(view.result.attributes) - len(lines)
    if left_out:
        notes.append(f"The JSON has {counted(left_out, 'more attribute')}.")

    if form == "text":  # Room is short, and the scorecard has the statuses that matter.
        tables = [table.without(STATUS_HEADING) for table in tables]
        sections = [Section("Each value", [*tables, paragraph(*notes)])]
    else:
        sections = [Section("Each value", tables, paragraph(*notes), "Values")]
    rates = rates_table(scorecard, [line.attribute for line in lines], most)
    if rates:
        sections.append(Section("Rates by outcome", [rates], link="Rates"))
    return sections


def _most_on_a_page(view: AuditView, attributes: int) -> int:
    """How many values of each attribute there is room for."""
    sizes = [
        ROW_BYTES + len(escape(view.names.value(name, value.value)).encode())
        for name, values in view.result.attributes.items()
        for value in values
        if view.disclosure.shows_group(value.group)
    ]
    room = MOST_BYTES // 2 if view.result.rates else MOST_BYTES
    if sum(sizes) <= room:
        return MOST_RELEASED
    return max(1, room // max(sizes) // attributes - 1)


def concern(view: AuditView, value: ValueEstimate) -> float:
    """The ratio that a value surely reaches. Unlike its own ratio, chance cannot inflate this."""
    judged = value.judged
    if judged is None or not view.disclosure.shows_group(value.group):
        return -1
    return min(view.burden(judged.low), view.burden(judged.high))


def value_table(scorecard: Scorecard, line: ScorecardLine, most: int) -> TextTable:
    """The `most` values of most concern, and a line that counts the rest."""
    view = scorecard.view
    name = line.attribute
    [attribute] = [each for each in view.cells.attributes if each.name == name]
    values = view.result.attributes[name]
    reference = _reference(view, line)
    listed = _listed(view, attribute, most, reference)

    heading = view.names.column(name)
    rows = []
    for value in listed:
        is_shown = view.disclosure.shows_group(value.group)
        label = view.names.value(name, value.value)
        row = {"": label, **view.counts(value.rows, value.flagged, value.rate, is_shown)}
        if not is_shown:
            rows.append(row | _rate_bounds(view, values, value))
        elif value is reference:
            rows.append(row | {view.ratio_name: figures.count(1), view.range_name: "reference"})
        else:
            rows.append(row | _compared(scorecard, attribute, value, reference))
    if len(listed) < len(values):
        people = view.result.rows - sum(value.rows for value in listed)
        rest = view.counts(people, 0, None, shown=False)
        # They are different values, so no one rate is true of them.
        rest = {title: "" if text == HIDDEN else text for title, text in rest.items()}
        rows.append({"": f"({counted(len(values) - len(listed), 'other value')})", **rest})
    table = TextTable.of("", rows, STATUS_HEADING, kind="values", bars=view.rate_name)
    return replace(table, header=[heading, *table.header[1:]])


def _reference(view: AuditView, line: ScorecardLine) -> ValueEstimate | None:
    """The value that the others are set against, unless there is none or it is hidden."""
    for value in view.result.attributes[line.attribute]:
        if value.value is not None and value.value == line.reference:
            return value if view.disclosure.shows_group(value.group) else None
    return None


def _compared(
    scorecard: Scorecard,
    attribute: Attribute,
    value: ValueEstimate,
    reference: ValueEstimate | None,
) -> dict[str, str]:
    """One value's ratios and status."""
    comparisons = scorecard.comparisons
    compared: Compared | None = comparisons.against_the_rest(value)
    if reference is not None:
        compared = comparisons.against_reference(value, reference)
    if value.status == "too_small":
        return {STATUS_HEADING: "Too few to tell"}
    if compared is None or compared.estimate.interval is None:
        return {STATUS_HEADING: "No comparison"}
    if not scorecard.view.shows(compared.estimate):
        return {}
    status = scorecard.status(compared) if attribute.is_recorded(value.value) else "Not recorded"
    return scorecard.view.ratios(compared.estimate) | {STATUS_HEADING: status}


def _rate_bounds(
    view: AuditView, values: Sequence[ValueEstimate], value: ValueEstimate
) -> dict[str, str]:
    """What the total and the shown values already say of a hidden value's rate."""
    if not (can_give_bounds(view) and view.disclosure.shows_total):
        return {}
    hidden = [each for each in values if not view.disclosure.shows_group(each.group)]
    bounds = bounds_from_pool(
        value.rows, sum(each.rows for each in hidden), sum(each.flagged for each in hidden)
    )
    return {view.rate_name: " to ".join(map(figures.percent, bounds))} if bounds else {}


def can_give_bounds(view: AuditView) -> bool:
    """Whether each person adds at most one flag to a rate, and the sizes of groups are public."""
    return view.has_plain_counts and not (view.disclosure.hides_sizes or view.words.events)


def bounds_from_pool(people: int, pooled_people: int, pooled_flags: int) -> list[float]:
    """The lowest and highest rate of a group, given only the flags of a pool that it is part of.

    They give away nothing that the pool's count does not. There are none if the others in the pool
    are over a tenth as many as the group, since the bounds would then say little.

    >>> bounds_from_pool(200, 205, 50), bounds_from_pool(20, 25, 5)
    ([0.225, 0.25], [])
    """
    others = pooled_people - people
    if not 0 < 10 * others <= people:
        return []
    return [max(pooled_flags - others, 0) / people, min(pooled_flags, people) / people]


def _listed(
    view: AuditView, attribute: Attribute, most: int, reference: ValueEstimate | None
) -> list[ValueEstimate]:
    """The values to list: a scale in its own order, others by concern, and no small one."""
    values = view.result.attributes[attribute.name]
    order = scale_order(attribute)
    in_order = [values[at] for at in order] if order else values
    large = [value for value in in_order if value.rows >= view.result.hide_under]
    shown = [value for value in large if view.disclosure.shows_group(value.group)]
    if len(large) - len(shown) > MOST_HIDDEN_NAMED:
        large = shown

    def rank(value: ValueEstimate) -> tuple[bool, float, int]:
        return not attribute.is_recorded(value.value), -concern(view, value), -value.rows

    ranked = sorted(large, key=rank)
    # A line for one other value would take as much room as the value itself.
    if len(large) > most + 1:
        kept = sorted(ranked, key=lambda value: value is not reference)[:most]
        names = {value.value for value in kept}
        return [value for value in (large if order else ranked) if value.value in names]
    return large if order else ranked
