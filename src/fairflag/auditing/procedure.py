"""The audit, from data to verdict."""

from collections.abc import Mapping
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
from fairflag.errors import InputError
from fairflag.tabulation.procedure import tabulate
from fairflag.tabulation.roles import RoleOptions


def audit(
    data: Any,
    *,
    reference: Mapping[str, Any] | None = None,
    favourable: bool = False,
    tolerance: float = TOLERANCE,
    confidence: float = CONFIDENCE,
    min_group: int = MIN_GROUP,
    seed: int = 0,
    budget: int | None = None,
    title: str | None = None,
    flag_word: str | None = None,
    row_word: str | None = None,
    column_labels: Mapping[str, str] | None = None,
    value_labels: Mapping[str, Mapping[Any, str]] | None = None,
    **roles: Unpack[RoleOptions],
) -> AuditResult:
    """Compare the values of each protected attribute, and search every combination of them.

    Parameters
    ----------
    data
        A path, any data frame, or `Cells`.
    reference
        The value that an attribute's table is shown against, such as ``{"race": "White"}``. It
        never changes the verdict.
    favourable
        The flag is a good outcome, such as being hired, so the burdened are those who get fewer.
    tolerance
        The highest acceptable ratio between two rates of being flagged, or of not being flagged.
    confidence
        From 0.5 to 0.999. Flags that fall at random give a finding in at most
        ``1 - confidence`` of audits.
    min_group
        A group is assessed only if it, and everyone else, number at least this many people.
    seed
        Fixes the shuffles. The same data, settings and seed give the same result.
    budget
        Work allowed for proving the best free box, in cell visits. The default takes a moment.
    title, flag_word, row_word
        The report's title, and its words for "flagged" and "people", such as "frisked" and "stops".
    column_labels, value_labels
        What the report calls columns and codes: ``{"X2": "sex"}`` and ``{"X2": {1: "male"}}``.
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
    >>> result.scorecard[0].status, result.scorecard[0].gap.against
    ('disparity', 'M')
    """
    tolerance, confidence = check_tolerance(tolerance), check_confidence(confidence)
    min_group = check_whole("--min-group", min_group, 1, 10**9)
    seed = check_whole("--seed", seed, 0)
    budget = None if budget is None else check_whole("--budget", budget, 0, 10**18)
    if favourable not in (True, False):
        raise InputError(f"favourable is True or False, not {favourable!r}.")

    cells = tabulate(data, confidence=confidence, min_group=min_group, **roles)
    words = {"title": title, "flag_word": flag_word, "row_word": row_word}
    labels = {"column_labels": column_labels, "value_labels": value_labels}
    cells = worded(cells, bool(favourable), words | labels)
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
