"""The audit, from data to verdict."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairflag.auditing.boxes import best_boxes
from fairflag.auditing.candidates import Candidates
from fairflag.auditing.clearance import Clearing
from fairflag.auditing.estimates import BestBox, Search
from fairflag.auditing.groups import Group
from fairflag.auditing.labelling import labelled
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.result import AuditResult, AuditVerdict
from fairflag.auditing.scanner import Scanner
from fairflag.auditing.scorecard import AttributeGaps, find_references
from fairflag.auditing.selection import Selection, with_gaps
from fairflag.auditing.shuffles import NullDistribution, shuffle_and_search
from fairflag.auditing.space import FAMILIES, SearchSpace
from fairflag.cells import Cells
from fairflag.settings.auditing import AuditSettings
from fairflag.settings.declaring import takes
from fairflag.tabulation.procedure import cells_of


@dataclass(frozen=True, eq=False)
class AuditRun:
    """An audit's `result` with the work behind it, from which `explain` and `trend` go on.

    `groups` are its findings and its attributes' gaps.
    """

    result: AuditResult
    measurer: Measurer
    groups: list[Group]

    def leading_groups(self) -> list[Group]:
        """The distinct `groups`, with the strongest evidence first."""
        space = self.measurer.space
        distinct = list({group.sides: group for group in self.groups}.values())
        prices = [group.price(space.values.ordered) for group in distinct]
        merit = space.examine(space.listed(distinct)).scores - prices
        return [distinct[index] for index in np.argsort(-merit.round(6), kind="stable")]


@takes(AuditSettings)
def audit(data: Any, settings: AuditSettings) -> AuditResult:
    """Compare the values of each protected attribute, and search every combination of them.

    Parameters
    ----------
    data
        A path, any data frame, or `Cells`.
    settings

    Raises
    ------
    InputError
        If the data or the settings cannot be used.

    Examples
    --------
    >>> import polars as pl
    >>> counts = pl.DataFrame(
    ...     {"sex": ["F", "F", "M", "M"], "alert": [1, 0, 1, 0], "people": [90, 910, 40, 960]}
    ... )
    >>> result = audit(counts, protected=["sex"], flag="alert", count="people")
    >>> result.verdict, result.findings[0].group, round(result.findings[0].ratio, 2)
    ('disparity', {'sex': ('F',)}, 2.25)
    >>> result.scorecard[0].status, result.scorecard[0].gap.against
    ('disparity', 'M')
    """
    return run_audit(cells_of(data, settings), settings).result


def run_audit(cells: Cells, settings: AuditSettings) -> AuditRun:
    """An audit's steps, in order."""
    cells = labelled(cells, settings)
    space = SearchSpace(cells, settings.min_group)
    references = find_references(space, settings.reference)

    scanner = Scanner(space)
    null = shuffle_and_search(scanner, settings.confidence, settings.seed)
    boxes, best_box = best_boxes(scanner, settings.budget)

    measurer = Measurer(space, null, settings.tolerance)
    selection = Selection(Candidates(scanner, null, boxes), settings.tolerance)
    gaps = AttributeGaps(measurer, references)
    findings = with_gaps(selection.findings, gaps.disparities.values())
    # A value that is burdened against another is not also called mild against everyone else.
    burdened = {found.group.holds.tobytes() for found in findings}
    minor = [found for found in selection.minor if found.group.holds.tobytes() not in burdened]

    clearing = Clearing(measurer)
    verdict: AuditVerdict = "inconclusive"
    if findings:
        verdict = "disparity"
    elif clearing.is_complete and not space.groups.cut_short:
        verdict = "within_tolerance"

    attributes = range(len(cells.attributes))
    result = AuditResult(
        verdict=verdict,
        p_value=null.p_value,
        scorecard=tuple(gaps.line(attribute, clearing) for attribute in attributes),
        findings=tuple(measurer.finding(found.group, found.family) for found in findings),
        minor_differences=tuple(measurer.finding(found.group, found.family) for found in minor),
        attributes=measurer.values(clearing.slots, gaps.references),
        clearance=clearing.summary(),
        search=_extent_of_search(space, null, best_box),
        settings=_recorded(settings, space, references),
        cells=cells,
        null=null,
    )
    groups = [found.group.simplest() for found in findings]
    groups += [gaps.groups[attribute] for attribute in sorted(gaps.groups)]
    return AuditRun(result, measurer, groups)


def _extent_of_search(space: SearchSpace, null: NullDistribution, best_box: BestBox) -> Search:
    return Search(
        deals=null.permutations,
        groups=int(space.is_large_enough(space.evidence).sum()),
        depth=min(len(space.groups.levels), len(space.cells.attributes)),
        cut_short=space.groups.cut_short,
        critical_scores=dict(zip(FAMILIES, null.critical.tolist(), strict=True)),
        best_box=best_box,
    )


def _recorded(
    settings: AuditSettings, space: SearchSpace, references: dict[int, int]
) -> dict[str, Any]:
    """The keywords that repeat the audit. The roles come with the cells."""
    cells = space.cells
    recorded = {**cells.reading.settings, **settings.recorded(AuditSettings)}
    if references:  # As the table spells them.
        recorded["reference"] = {
            cells.attributes[attribute].name: space.values.names[slot]
            for attribute, slot in references.items()
        }
    return recorded
