"""Page one of an audit: a line for each attribute, and then the further groups that were found."""

from collections.abc import Iterator
from dataclasses import replace

from fairflag.auditing.estimates import Estimate, ScorecardLine
from fairflag.auditing.result import AuditResult
from fairflag.auditing.unrecorded import MOST_UNRECORDED
from fairflag.report.audit.comparisons import AuditComparisons, Compared, LimitStatus
from fairflag.report.audit.impact import release_crossed
from fairflag.report.audit.parts import compared_in_parts, part_lines
from fairflag.report.audit.sides import reach_of
from fairflag.report.audit.view import AuditView, view_of
from fairflag.report.blocks import TextTable, Tone
from fairflag.report.charts import RangeChart, RangeRow
from fairflag.report.wording import capitalised, paragraph
from fairflag.text import counted

# So many fit on page one.
MOST_LINES = 8
LEAST_AGAINST_REFERENCE = 3
MOST_FURTHER_GROUPS = 3
MOST_ON_OTHER_SIDE = 3

NO_COMPARISON = "No comparison"
TOO_FEW = "Too few to tell"
NOT_SETTLED = "Not settled as a whole"
TONES: dict[LimitStatus, Tone] = {
    LimitStatus.BEYOND: "disparity",
    LimitStatus.PROBABLY_BEYOND: "disparity",
    LimitStatus.OPEN: "inconclusive",
    LimitStatus.WITHIN_ON_AVERAGE: "",
    LimitStatus.WITHIN: "within_tolerance",
}


def scorecard_of(result: AuditResult) -> "Scorecard":
    """The one scorecard that an audit's text, page, workbook and plots share."""
    return result.remembered("scorecard", lambda: Scorecard(result))


class Scorecard:
    """An audit's comparisons as they may be shown. Making it settles what is hidden.

    Attributes
    ----------
    lines
        Each attribute's comparisons with a named reference, or else its strongest gap.
    further
        The disparities that no line states.
    parts
        Under `each`: the comparisons within each value.
    """

    def __init__(self, result: AuditResult) -> None:
        comparisons = AuditComparisons(result)
        self.comparisons = comparisons
        self.view: AuditView = view_of(result, result)
        disclosure = self.view.disclosure
        self.parts = part_lines(result, [line.attribute for line in comparisons.lines])
        disclosure.release([*(each.estimate for each in comparisons.references), *_lesser(result)])
        disclosure.release(compared_in_parts(self.parts))
        disclosure.release_values(line.attribute for line in comparisons.lines)
        disclosure.release(() if result.findings else result.clearance.not_cleared)
        release_crossed(disclosure, result)
        comparisons.with_stand_ins(disclosure.shows)

        # The many values of one attribute must not push the other attributes off page one.
        room = max(LEAST_AGAINST_REFERENCE, MOST_LINES + 1 - len(comparisons.lines))
        by_line = [[(line, each) for each in self._shown_for(line)] for line in comparisons.lines]
        self.lines = [each for own in by_line for each in own[:room]]
        self.lines += [each for own in by_line for each in own[room:]]
        self.too_often_unrecorded = [
            line.attribute for line in comparisons.lines if line.unrecorded_share > MOST_UNRECORDED
        ]
        stated = {compared.sides for _, compared in self.lines if compared}
        self.further = [each for each in comparisons.disparities if each.sides not in stated]

    def _shown_for(self, line: ScorecardLine) -> list[Compared] | list[None]:
        comparisons = self.comparisons
        gap = comparisons.gaps.get(line.attribute)
        own = [each for each in comparisons.references if line.attribute in each.estimate.group]
        return own or ([gap] if gap else [None])

    def status(self, compared: Compared) -> str:
        """Where a comparison stands against the limit, in plain words."""
        estimate = compared.estimate
        if estimate.interval is None:
            return NO_COMPARISON
        if compared.status == LimitStatus.OPEN and self._lacks_records(estimate):
            return "Too many not recorded"
        lead = self.view.lead.interval(estimate)
        # "Below the limit" would sound like a pass, even where a low ratio is the burden.
        is_above = lead is not None and lead.ratio > 1 and self.view.lead.limit > 1
        where = "above the limit" if is_above else "beyond the limit"
        ending = ""
        for_other_rate = f" for the {self.view.other_side.rate}"
        reach = reach_of(lead, self.view.result.tolerance)
        if self.view.needs_other_side(estimate) and not reach.in_estimate:
            where = "beyond the limit"
            ending = for_other_rate
        elif compared.status == LimitStatus.BEYOND and not reach.wholly:
            return f"Probably {where}, and surely{for_other_rate}"
        return {
            LimitStatus.BEYOND: f"{capitalised(where)}{ending}",
            LimitStatus.PROBABLY_BEYOND: f"Probably {where}{ending}",
            LimitStatus.OPEN: f"{TOO_FEW}{ending}",
            LimitStatus.WITHIN_ON_AVERAGE: "Within the limit on average",
            LimitStatus.WITHIN: "Within the limit",
        }[compared.status]

    def _lacks_records(self, estimate: Estimate) -> bool:
        return any(name in estimate.group for name in self.too_often_unrecorded)

    def charts(self) -> list[RangeChart]:
        """As many lines and groups as fit on page one. The first chart's table has every line."""
        view = self.view
        rows = [self._line_row(*line) for line in self.lines[:MOST_LINES]]
        further = [self.row(each) for each in self.further[:MOST_FURTHER_GROUPS]]
        if further:
            further[0] = replace(further[0], heading="Other gaps found")
        charts = [replace(view.chart("Scorecard", rows + further), table=self._table())]

        turned = [
            view.range_row(each.estimate, view.other_side, TONES[each.status])
            for each in self.on_page_one()
            if view.shows(each.estimate) and view.needs_other_side(each.estimate)
        ]
        if turned:
            title = f"The other side: {view.other_side.how_often}"
            charts.append(view.chart(title, turned[:MOST_ON_OTHER_SIDE], view.other_side))
        return charts

    def on_page_one(self) -> list[Compared]:
        lines = [compared for _, compared in self.lines[:MOST_LINES] if compared]
        return lines + self.further[:MOST_FURTHER_GROUPS]

    def row(self, compared: Compared) -> RangeRow:
        """A comparison's line in a chart, with its status."""
        row = self.view.range_row(compared.estimate, tone=TONES[compared.status])
        return replace(row, status=self.status(compared))

    def _line_row(self, line: ScorecardLine, compared: Compared | None) -> RangeRow:
        if compared is None:
            label = capitalised(self.view.names.column(line.attribute))
            return RangeRow(label, tone="inconclusive", status=NO_COMPARISON)
        status, tone = self.status_on_page_one(compared)
        return replace(self.view.range_row(compared.estimate, tone=tone), status=status)

    def status_on_page_one(self, compared: Compared) -> tuple[str, Tone]:
        """A line there also speaks for its attribute, so it says what keeps that from a pass."""
        status = self.status(compared)
        if compared.is_disparity or status == NO_COMPARISON:
            return status, TONES[compared.status]
        [name] = compared.estimate.group
        [line] = [line for line in self.comparisons.lines if line.attribute == name]
        if compared.status == LimitStatus.WITHIN:
            if any(name in each.estimate.group for each in self.further):
                return "Within the limit by itself", ""
            if any(part.strongest and name in part.strongest.estimate.group for part in self.parts):
                return "Within the limit on average", ""
            return status, TONES[compared.status]

        looks_within = not reach_of(compared.estimate.judged, self.view.result.tolerance).at_one_end
        if line.varies_by_stratum and (looks_within or name not in self.view.result.reference):
            return f"Varies by {self.view.names.columns(self.view.design.controls)}", "inconclusive"
        if looks_within and status == TOO_FEW:
            return NOT_SETTLED, "inconclusive"
        return status, TONES[compared.status]

    def _table(self) -> TextTable:
        view = self.view
        rows = []
        for line, compared in self.lines:
            row = {"Attribute": view.names.column(line.attribute), "Comparison": ""}
            if compared:
                sides = view.names.sides(compared.estimate)
                row["Comparison"] = (
                    f"{sides.own} against {sides.other}{view.names.place(compared.estimate)}"
                )
                row |= view.ratios(compared.estimate)
            rows.append(row | {"Status": self._line_row(line, compared).status})
        table = TextTable.of(
            "Scorecard", rows, "Comparison", "Status", note=paragraph(*self._notes())
        )
        return table.without("Rows each")

    def _notes(self) -> Iterator[str]:
        """Explain each status that its range would not lead a reader to expect."""
        view = self.view
        tolerance = view.result.tolerance
        crossing = set()
        inside = {}
        for line, compared in self.lines:
            judged = compared.estimate.judged if compared else None
            if compared is None or judged is None or not view.shows(compared.estimate):
                continue
            if reach_of(judged, tolerance).at_one_end:
                crossing.add(compared.status)
            elif self.status_on_page_one(compared)[0] == NOT_SETTLED:
                inside[line.attribute] = compared
        if LimitStatus.WITHIN in crossing:
            yield (
                "A range is widened for all the groups that were compared, so it can cross a limit "
                "that a direct test shows to be met."
            )
        if inside:
            yield (
                f"For {view.names.columns(inside)}, the gap shown is within the limit, but that is "
                "not yet known of every value and every check."
            )
        left_out = len(view.result.scorecard) - len(self.comparisons.lines)
        if left_out:
            yield f"The JSON has the lines of {counted(left_out, 'more attribute')}."


def _lesser(result: AuditResult) -> list[Estimate]:
    """The comparisons that are shown in detail, after page one."""
    worst_not_cleared = () if result.findings else result.clearance.not_cleared[:1]
    parts = [part for finding in result.findings for part in finding.parts]
    return [*result.minor_differences, *worst_not_cleared, *parts]
