"""Under `each`: the comparisons within each value of that column."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fairflag.auditing.estimates import Estimate
from fairflag.auditing.result import AuditResult, AuditVerdict
from fairflag.report.audit.comparisons import AuditComparisons, Compared

MOST_GAPS_FOLLOWED = 3  # Each has a chart and a table across the values.
MOST_PARTS = 150  # The largest are listed. Their comparisons must fit in one release.


class PartLine(NamedTuple):
    """One value of the column. Its comparisons are `within` it.

    Attributes
    ----------
    gaps
        The whole audit's leading gaps, by attribute, as they are here.
    strongest
        The first disparity that the part's own audit found.
    """

    value: str | None
    rows: int
    verdict: AuditVerdict
    gaps: dict[str, Compared]
    strongest: Compared | None


def part_lines(result: AuditResult, attributes: Sequence[str]) -> list[PartLine]:
    """A line for each value. `attributes` are the audit's, the most important first."""
    followed = attributes[:MOST_GAPS_FOLLOWED]
    by_importance = sorted(result.each, key=lambda part: (part.verdict != "disparity", -part.rows))
    detailed = {part.value for part in by_importance[:MOST_PARTS]}
    lines = []
    for part in result.each:
        if part.audit is None or part.value not in detailed:
            lines.append(PartLine(part.value, part.rows, part.verdict, {}, None))
            continue
        place = {result.settings["each"]: part.value}
        own = AuditComparisons(part.audit)
        gaps = {
            name: _within(own.of_pair(gap), place)
            for name in followed
            for gap in part.overall_gaps
            if name in gap.group
        }
        found = sorted(own.disparities, key=lambda each: _leads_with_the_favoured(each, result))
        strongest = _within(found[0], place) if found else None
        lines.append(PartLine(part.value, part.rows, part.verdict, gaps, strongest))
    return lines


def compared_in_parts(lines: Sequence[PartLine]) -> Iterator[Estimate]:
    """The comparisons to release: the disparities, and then each gap from the largest part down."""
    largest_first = sorted(lines, key=lambda line: -line.rows)
    yield from (line.strongest.estimate for line in largest_first if line.strongest)
    for name in followed_attributes(lines):
        yield from (line.gaps[name].estimate for line in largest_first if name in line.gaps)


def followed_attributes(lines: Sequence[PartLine]) -> list[str]:
    fullest_first = sorted(lines, key=lambda line: -len(line.gaps))
    return list(dict.fromkeys(name for line in fullest_first for name in line.gaps))


def _leads_with_the_favoured(compared: Compared, result: AuditResult) -> bool:
    """A part takes the whole's references, against which a value may fare better and not worse."""
    ratio = compared.estimate.ratio
    if compared.finding or ratio is None:
        return False
    return (ratio > 1) == result.cells.design.lower_is_worse


def _within(compared: Compared, place: dict[str, str | None]) -> Compared:
    estimate = compared.estimate
    return replace(
        compared, estimate=replace(estimate, within={**place, **(estimate.within or {})})
    )
