"""For a favourable flag: each selection rate over the highest, as hiring audits publish them."""

from collections.abc import Iterator
from typing import NamedTuple

from fairflag.auditing.estimates import ImpactRatio
from fairflag.auditing.result import AuditResult
from fairflag.auditing.values import LEAST_SHARE_TO_LEAD
from fairflag.report import figures
from fairflag.report.audit.view import HIDDEN, AuditView
from fairflag.report.blocks import Form, Section, TextTable
from fairflag.report.privacy.groups import GroupDisclosure, group_key
from fairflag.report.wording import ValuesByName, capitalised, paragraph
from fairflag.text import counted

FOUR_FIFTHS = 0.8
# The JSON has any more.
MOST_CROSSED_TABLES = 6
MOST_IMPACT_ROWS = 60
MOST_IMPACT_TABLES_IN_TEXT = 3


class _Table(NamedTuple):
    """The impact ratios of one attribute or of two, named by their `columns`."""

    columns: list[str]
    ratios: tuple[ImpactRatio, ...]

    def group(self, ratio: ImpactRatio) -> ValuesByName:
        values = ratio.value if isinstance(ratio.value, tuple) else (ratio.value,)
        return {name: [value] for name, value in zip(self.columns, values, strict=True)}

    @property
    def leader(self) -> ImpactRatio | None:
        """The most selected, which the others are set against."""
        return next((each for each in self.ratios if each.impact_ratio == 1), None)

    def largest(self) -> list[ImpactRatio]:
        """Those with a recorded value that there is room for, the leader among them."""
        recorded = [each for each in self.ratios if each.value is not None]
        recorded.sort(key=lambda each: (each is not self.leader, -each.rows))
        return recorded[:MOST_IMPACT_ROWS]


def release_crossed(disclosure: GroupDisclosure, result: AuditResult) -> None:
    """Put the cells of the crossed tables to the rule. Every ratio needs its table's leader."""
    crossed = [table for table in _tables(result) if len(table.columns) > 1]
    keys = [group_key(table.group(each)) for table in crossed for each in table.largest()]
    leaders = [group_key(table.group(table.leader)) for table in crossed if table.leader]
    disclosure.release_largest(keys, first=leaders)


def impact_section(view: AuditView, form: Form) -> Section:
    tables = _tables(view.result)
    if form == "text":
        tables = tables[:MOST_IMPACT_TABLES_IN_TEXT]
    people = view.words.people
    meaning = (
        f"Each impact ratio here is a {view.lead.rate} divided by the highest in its table, of "
        f"those that hold at least {LEAST_SHARE_TO_LEAD:.0%} of the {people}. The four-fifths rule "
        "asks whether one is below 0.8. These figures are raw and do not allow for chance, so a "
        "small group can fall below by luck. They do not show that any law is kept or broken."
    )
    blocks = [meaning, "", *(_text_table(view, table) for table in tables)]
    return Section("Impact ratios", blocks, link="Impact ratios")


def lowest_impact_ratio(view: AuditView) -> Iterator[str]:
    """For page one, the lowest crossed impact ratio, if it is below four-fifths."""
    below = [
        (each.impact_ratio, view.names.group(table.group(each)))
        for table in _tables(view.result)
        if len(table.columns) > 1
        for each in table.largest()
        if each.impact_ratio is not None and each.impact_ratio < FOUR_FIFTHS
        if _shows_ratio(view, table, each)
    ]
    if below:
        ratio, group = min(below)
        yield (
            f"With attributes crossed, the lowest impact ratio is {_ratio(ratio)} ({group}). That "
            "figure does not allow for chance."
        )


def _tables(result: AuditResult) -> list[_Table]:
    names = list(result.attributes)
    single = [
        _Table([name], result.impact_ratios[name]) for name in names if name in result.impact_ratios
    ]
    pairs = (
        {f"{first} & {second}": [first, second] for first in names for second in names}
        if result.impact_ratios
        else {}
    )
    crossed = [
        _Table(pairs[key], ratios)
        for key, ratios in result.impact_ratios.items()
        if key not in names
    ]
    return single + crossed[:MOST_CROSSED_TABLES]


def _shows_ratio(view: AuditView, table: _Table, ratio: ImpactRatio) -> bool:
    sides = (ratio, table.leader)
    return all(side and view.disclosure.shows_group(table.group(side)) for side in sides)


def _ratio(value: float) -> str:
    return figures.ratio(value, (FOUR_FIFTHS,))


def _text_table(view: AuditView, table: _Table) -> TextTable:
    hide_under = view.result.hide_under
    listed = {id(each) for each in table.largest() if each.rows >= hide_under}
    rows = [_row(view, table, each) for each in table.ratios if id(each) in listed]
    unrecorded = sum(each.rows for each in table.ratios if each.value is None)
    left_out = sum(each.value is not None for each in table.ratios) - len(rows)
    columns = view.names.columns(table.columns, "or")
    how_many = "Some" if unrecorded and view.disclosure.hides_sizes else f"{unrecorded:,}"
    note = paragraph(
        f"{capitalised(view.words.people)} with no recorded {columns}: {how_many.lower()}.",
        f"Not listed: {counted(left_out, 'smaller group')}." if left_out else "",
    )
    title = f"By {view.names.columns(table.columns)}"
    return TextTable.of(title, rows, "Below 0.8", note=note)


def _row(view: AuditView, table: _Table, ratio: ImpactRatio) -> dict[str, str]:
    group = table.group(ratio)
    label = ", ".join(view.names.value(name, value) for name, [value] in group.items())
    is_shown = view.disclosure.shows_group(group)
    row = {"": label, **view.counts(ratio.rows, ratio.flagged, ratio.rate, is_shown)}
    if ratio.impact_ratio is None:
        return row
    if not _shows_ratio(view, table, ratio):
        return row | {"Impact ratio": HIDDEN if is_shown else ""}
    is_below = ratio.impact_ratio < FOUR_FIFTHS
    return row | {
        "Impact ratio": _ratio(ratio.impact_ratio),
        "Below 0.8": "yes" if is_below else "no",
    }
