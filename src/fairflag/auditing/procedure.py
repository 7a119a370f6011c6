"""The audit, from data to verdict."""

from typing import Any, Unpack

from fairflag.arguments import (
    CONFIDENCE,
    MIN_GROUP,
    TOLERANCE,
    check_confidence,
    check_tolerance,
    check_whole,
)
from fairflag.auditing.boxes import best_boxes
from fairflag.auditing.candidates import significant_groups
from fairflag.auditing.clearance import clear
from fairflag.auditing.estimates import Finding, Search
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.result import AuditResult, Verdict
from fairflag.auditing.selection import Selection
from fairflag.auditing.shuffles import shuffle_and_search
from fairflag.auditing.space import FAMILIES, SearchSpace
from fairflag.tabulation.procedure import tabulate
from fairflag.tabulation.roles import RoleOptions


def audit(
    data: Any,
    *,
    tolerance: float = TOLERANCE,
    confidence: float = CONFIDENCE,
    min_group: int = MIN_GROUP,
    seed: int = 0,
    budget: int | None = None,
    **roles: Unpack[RoleOptions],
) -> AuditResult:
    """Search every combination of protected attributes for a group that is flagged too often.

    Parameters
    ----------
    data
        A path, any data frame, or `Cells`.
    tolerance
        The highest acceptable ratio of a group's flag rate to everyone else's.
    confidence
        From 0.5 to 0.999. Flags that fall at random give a finding in at most
        ``1 - confidence`` of audits.
    min_group
        A group is assessed only if it, and everyone else, number at least this many people.
    seed
        Fixes the shuffles. The same data, settings and seed give the same result.
    budget
        Work allowed for proving the best free box, in cell visits. The default takes a moment.
    **roles
        What the columns mean: `protected`, `flag` and the other keywords of `tabulate`.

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
    """
    tolerance, confidence = check_tolerance(tolerance), check_confidence(confidence)
    min_group, seed = (
        check_whole("--min-group", min_group, 1, 10**9),
        check_whole("--seed", seed, 0),
    )
    budget = None if budget is None else check_whole("--budget", budget, 0, 10**18)

    cells = tabulate(data, confidence=confidence, min_group=min_group, **roles)
    space = SearchSpace.over(cells, min_group)
    null = shuffle_and_search(space, confidence, seed)
    optima, best_box = best_boxes(space, budget)
    candidates = significant_groups(space, null, optima)
    selection = Selection(candidates, null, tolerance)
    measurer = Measurer(space, null, tolerance)
    clearance, cleared_slots = clear(measurer)

    def measured(chosen: list[int]) -> tuple[Finding, ...]:
        found = (measurer.finding(candidates.group(i), candidates.family[i]) for i in chosen)
        return tuple(sorted(found, key=lambda finding: -finding.excess))

    verdict: Verdict = "inconclusive"
    if selection.findings:
        verdict = "disparity"
    elif 0 < clearance.groups == clearance.cleared and not space.cut_short:
        verdict = "within_tolerance"
    return AuditResult(
        verdict=verdict,
        p_value=null.p_value,
        findings=measured(selection.findings),
        minor_differences=measured(selection.minor),
        attributes=measurer.values(cleared_slots),
        clearance=clearance,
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
        cells=space.cells,
    )
