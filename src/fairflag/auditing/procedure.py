"""The audit, from data to verdict."""

from typing import Any

from fairflag.auditing.boxes import best_boxes
from fairflag.auditing.candidates import Candidates
from fairflag.auditing.clearance import Clearing
from fairflag.auditing.estimates import Search
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.naming import worded
from fairflag.auditing.result import AuditResult
from fairflag.auditing.scorecard import Scorecard, given_references
from fairflag.auditing.selection import Selection, with_gaps
from fairflag.auditing.shuffles import shuffle_and_search
from fairflag.auditing.space import FAMILIES, SearchSpace
from fairflag.cells import Cells
from fairflag.settings.auditing import AuditSettings
from fairflag.settings.declaring import takes
from fairflag.tabulation.procedure import cells_of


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
    return audit_cells(cells_of(data, settings), settings)


def audit_cells(cells: Cells, settings: AuditSettings) -> AuditResult:
    tolerance, confidence, min_group = settings.tolerance, settings.confidence, settings.min_group
    seed, budget, reference = settings.seed, settings.budget, settings.reference
    cells = worded(cells, settings)
    space = SearchSpace(cells, min_group)
    references = given_references(space, reference)
    null = shuffle_and_search(space, confidence, seed)
    optima, best_box = best_boxes(space, budget)
    selection = Selection(Candidates(space, null, optima), tolerance)
    measurer = Measurer(space, null, tolerance)
    clearing, scorecard = Clearing(measurer), Scorecard(measurer, references)
    findings = with_gaps(selection.findings, scorecard.disparities.values())
    # A value that is burdened against another is not also called mild against everyone else.
    burdened = {found.group.holds.tobytes() for found in findings}
    minor = [found for found in selection.minor if found.group.holds.tobytes() not in burdened]

    is_cleared = clearing.is_complete and not space.cut_short
    return AuditResult(
        verdict="disparity" if findings else "within_tolerance" if is_cleared else "inconclusive",
        p_value=null.p_value,
        scorecard=tuple(scorecard.line(at, clearing) for at in range(len(cells.attributes))),
        findings=tuple(measurer.finding(found.group, found.family) for found in findings),
        minor_differences=tuple(measurer.finding(found.group, found.family) for found in minor),
        attributes=measurer.values(clearing.slots, scorecard.references),
        clearance=clearing.summary,
        search=Search(
            deals=null.permutations,
            groups=int(space.is_large_enough(space.contrasts).sum()),
            depth=min(len(space.levels), len(space.cells.attributes)),
            cut_short=space.cut_short,
            critical_scores=dict(zip(FAMILIES, null.critical.tolist(), strict=True)),
            best_box=best_box,
        ),
        tolerance=tolerance,
        confidence=confidence,
        min_group=min_group,
        seed=seed,
        budget=budget,
        reference={cells.attributes[at].name: space.values[to] for at, to in references.items()},
        cells=cells,
        null=null,
    )
