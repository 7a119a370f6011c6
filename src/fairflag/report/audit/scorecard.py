"""Page one of an audit: a line for each attribute, and then the further groups that were found."""

from collections.abc import Iterator
from dataclasses import replace

from fairflag.auditing.estimates import Estimate, ScorecardLine
from fairflag.columns.attribute import Attribute
from fairflag.report.audit.disclosure import MOST_ATTRIBUTES, WORST_FIRST
from fairflag.report.audit.findings import gap_of, title
from fairflag.report.audit.values import concern
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import RangeChart, RangeRow, Table
from fairflag.report.wording import capitalised
from fairflag.text import counted, listed

MOST_LINES, MOST_GROUPS = 8, 4  # On page one.
TONES = {"disparity": "disparity", "open": "inconclusive", "cleared": "within_tolerance"}


class Scorecard:
    """Each attribute's gap, the most important first. `groups` are findings that no gap states."""

    def __init__(self, view: AuditView) -> None:
        self.view, self.attributes = view, by_importance(view)
        lines = {line.attribute: line for line in view.result.scorecard}
        self.lines = [lines[attribute.name] for attribute in self.attributes[:MOST_ATTRIBUTES]]
        self.gaps = {line.attribute: gap for line in self.lines if (gap := self._gap(line))}
        self.disparities = {n: g for n, g in self.gaps.items() if lines[n].status == "disparity"}
        self.groups = [f for f in view.result.findings if not gap_of(f, self.disparities)]

    def chart(self) -> RangeChart:
        """As many lines and groups as fit on page one. Its table has every line."""
        view, rows = self.view, list(map(self._row, self.lines[:MOST_LINES]))
        for at, group in enumerate(self.groups[:MOST_GROUPS]):
            row = view.range_row(title(view, group), group, "disparity", self._disparity(group))
            rows.append(row if at else replace(row, heading="Combinations and other groups"))
        records, note = map(self._record, self.lines), " ".join(self._notes())
        table = Table.of("Scorecard", records, "Strongest gap", "Status", note=note)
        return replace(view.chart("Scorecard", rows), table=table.without("Rows each"))

    def _gap(self, line: ScorecardLine) -> Estimate | None:
        if not (gap := line.gap):
            return None
        values = {value.value: value for value in self.view.result.attributes[line.attribute]}
        own, other = values[gap.value], values[gap.against]
        if self.view.disclosure.shows(own) and not self.view.disclosure.shows(other):
            return own  # The other is hidden to cover a tiny value.
        ratios = {name: figure for name, figure in vars(gap).items() if name in vars(own)}
        ratios |= {"against": other.group, "other_rows": other.rows, "other_flagged": other.flagged}
        return replace(own, **ratios)

    def _sides(self, line: ScorecardLine) -> str:
        if not (line.gap and (gap := self.gaps.get(line.attribute))):
            return "no comparison"
        other = self.view.value(line.attribute, line.gap.against) if gap.against else self.view.rest
        return f"{self.view.value(line.attribute, line.gap.value)} against {other}"

    def _row(self, line: ScorecardLine) -> RangeRow:
        label = f"{capitalised(self.view.name(line.attribute))}: {self._sides(line)}"
        status, tone = self._status(line)
        return self.view.range_row(label, self.gaps.get(line.attribute), tone, status)

    def _record(self, line: ScorecardLine) -> dict[str, str]:
        view = self.view
        row = {"Attribute": view.name(line.attribute), "Strongest gap": self._sides(line)}
        if gap := self.gaps.get(line.attribute):
            row |= view.ratios_if_shown(gap)
        return row | {"Status": self._status(line)[0]}

    def _status(self, line: ScorecardLine) -> tuple[str, str]:
        """In plain words, and as a colour. An attribute that a finding names gets no pass."""
        if gap := self.disparities.get(line.attribute):
            return self._disparity(gap), "disparity"
        if sizes := [len(group.group) for group in self.groups if line.attribute in group.group]:
            only = "only " * (line.status == "cleared")
            return f"Disparity {only}in {'combination' if min(sizes) > 1 else 'one group'}", ""
        return "Within tolerance" if line.status == "cleared" else "Cannot tell", TONES[line.status]

    def _disparity(self, found: Estimate) -> str:
        is_sure = found.is_beyond(self.view.result.tolerance)
        return "Disparity" if is_sure else "Disparity, may be within tolerance"

    def _notes(self) -> Iterator[str]:
        view, result = self.view, self.view.result
        cleared = [line.attribute for line in self.lines if line.status == "cleared"]
        spans = [gap.judged for name, gap in self.gaps.items() if name in cleared and gap.judged]
        if any(max(span.high, view.burden(span.low)) > result.tolerance for span in spans):
            yield "A range allows for the whole search, so it can cross a tolerance that is met."
        if left := len(self.attributes) - len(self.lines):
            yield f"The JSON has the lines of {counted(left, 'more attribute')}."
        if result.verdict != "inconclusive":
            return
        yield "Inconclusive is not a pass."
        sizes = {view.name(n.attribute): n.more_people for n in self.lines if n.status == "open"}
        if (overall := result.clearance.more_people) and overall not in sizes.values():
            sizes["the combinations"] = overall
        people = view.words.people
        if needs := listed((f"{n:,} for {name}" for name, n in sizes.items() if n), most=5):
            yield f"If the rates are as they seem, clearing takes more {people}: about {needs}."
        if stuck := [name for name, more in sizes.items() if not more]:
            yield f"More {people} alone may not clear {listed(stuck, 'or', most=5)}."


def by_importance(view: AuditView) -> list[Attribute]:
    """Disparities first, then as findings name them, then by status and by their worst value."""
    result = view.result
    named = [name for found in result.findings or result.minor_differences for name in found.group]
    statuses = {line.attribute: WORST_FIRST.index(line.status) for line in result.scorecard}

    def rank(attribute: Attribute) -> tuple[bool, int, int, float]:
        name = attribute.name
        worst = max(concern(view, value) for value in result.attributes[name])
        return statuses[name] > 0, [*named, name].index(name), statuses[name], -worst

    return sorted(view.cells.attributes, key=rank)
