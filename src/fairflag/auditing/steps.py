"""An audit's steps, in order: the search, and then the conclusion."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fairflag.auditing.boxes import best_boxes
from fairflag.auditing.candidates import Candidates
from fairflag.auditing.clearance import Clearing
from fairflag.auditing.estimates import BestBox, Search
from fairflag.auditing.gaps import AttributeGaps, find_references
from fairflag.auditing.groups import Group
from fairflag.auditing.impact import impact_ratios
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.observed import observed_scores
from fairflag.auditing.result import AuditResult, AuditVerdict
from fairflag.auditing.scanner import Scanner
from fairflag.auditing.scorecard import scorecard
from fairflag.auditing.selection import Selection, in_reading_order, with_gaps
from fairflag.auditing.shuffles import NullDistribution, shuffle_and_search
from fairflag.auditing.space import FAMILIES, SearchSpace
from fairflag.auditing.stratum_findings import stratum_findings
from fairflag.cells import Cells
from fairflag.settings.auditing import AuditSettings


@dataclass(frozen=True, eq=False)
class AuditRun:
    """An audit's `result` with the work behind it, from which `explain` and `trend` go on.

    `groups` are its findings over all strata, and its attributes' gaps.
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


class Searched(NamedTuple):
    """An audit whose search is done. `references` are the slots that the user named."""

    scanner: Scanner
    null: NullDistribution
    boxes: list[Group]
    best_box: BestBox
    references: dict[int, int]

    @property
    def space(self) -> SearchSpace:
        return self.scanner.space


def search(cells: Cells, settings: AuditSettings, stream: int = 0) -> Searched:
    """Search the data and its shuffles. Audits of one run each draw from their own `stream`."""
    space = SearchSpace(cells, settings.min_group)
    references = find_references(space, settings.reference)
    scanner = Scanner(space)
    null = shuffle_and_search(scanner, settings.confidence, settings.seed, stream)
    boxes, best_box = best_boxes(scanner, settings.budget)
    null = null.with_observed(observed_scores(space, boxes, null.observed))
    return Searched(scanner, null, boxes, best_box, references)


def conclude(searched: Searched, settings: AuditSettings) -> AuditRun:
    """Choose the findings, clear what can be cleared, and give the verdict."""
    space = searched.space
    null = searched.null
    measurer = Measurer(space, null, settings.tolerance)
    selection = Selection(Candidates(searched.scanner, null, searched.boxes), settings.tolerance)
    clearing = Clearing(measurer)
    in_strata = stratum_findings(space, clearing)
    gaps = AttributeGaps(measurer, searched.references)
    pooled = with_gaps(selection.findings, gaps.disparities.values(), space.values.is_missing)
    findings = in_reading_order([*pooled, *in_strata], space.values.is_missing)
    # A value that is burdened against another is not also called mild against everyone else.
    burdened = {found.group.holds.tobytes() for found in findings}
    minor = [found for found in selection.minor if found.group.holds.tobytes() not in burdened]

    verdict: AuditVerdict = "inconclusive"
    if findings:
        verdict = "disparity"
    elif clearing.is_complete and not space.groups.cut_short:
        verdict = "within_tolerance"

    lines = scorecard(measurer, gaps, clearing, in_strata)
    result = AuditResult(
        verdict=verdict,
        p_value=min([null.p_value, *(found.p_value or 0 for found in in_strata)]),
        scorecard=lines,
        findings=tuple(map(measurer.finding, findings)),
        minor_differences=tuple(map(measurer.finding, minor)),
        attributes=measurer.values(clearing.slots, gaps.references),
        impact_ratios=impact_ratios(space.cells, settings.min_group),
        clearance=clearing.summary(lines),
        search=_extent_of_search(space, null, searched.best_box),
        settings=_recorded(settings, space, searched.references),
        cells=space.cells,
        null=null,
    )
    groups = [found.group.simplest() for found in findings if found.stratum is None]
    groups += [gaps.groups[attribute] for attribute in sorted(gaps.groups)]
    return AuditRun(result, measurer, groups)


def _extent_of_search(space: SearchSpace, null: NullDistribution, best_box: BestBox) -> Search:
    return Search(
        deals=null.permutations,
        groups=int(space.is_large_enough(space.screened).sum()),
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
    if settings.parts_column:
        recorded["each"] = settings.parts_column
    if references:  # As the table spells them.
        recorded["reference"] = {
            cells.attributes[attribute].name: space.values.names[slot]
            for attribute, slot in references.items()
        }
    return recorded
