"""`audit_score`, from data to the gaps at every cut, calibration and the AUC."""

from dataclasses import replace
from typing import Any

from fairflag.auditing.follow_up import reference_slots
from fairflag.auditing.procedure import run_audit
from fairflag.auditing.result import AuditVerdict
from fairflag.cells import Cells
from fairflag.errors import InputError
from fairflag.score_auditing.averages import value_scores
from fairflag.score_auditing.calibration import calibration
from fairflag.score_auditing.gaps import GapsAtEveryCut
from fairflag.score_auditing.outcomes import areas
from fairflag.score_auditing.result import ScoreAudit
from fairflag.score_auditing.sweeps import Pairs
from fairflag.settings.declaring import takes
from fairflag.settings.follow_ups import AuditScoreSettings
from fairflag.tabulation.procedure import cells_of

# Of the verdict's error rate, for the ordinary audit at one cut, which searches combinations.
# Whatever else it finds only stands in the way of a pass.
SHARE_FOR_THE_AUDIT = 0.1


@takes(AuditScoreSettings)
def audit_score(data: Any, settings: AuditScoreSettings) -> ScoreAudit:
    """Say whether a score has a gap at any cut, and whether it means the same for everybody.

    The score may be any amount, such as a price. With a `label`, outcomes are compared between
    people of the same score, and each value gets its area under the ROC curve.

    Parameters
    ----------
    data
        A path or any data frame.
    settings

    Raises
    ------
    InputError
        If the data or the settings cannot be used.

    Examples
    --------
    >>> counts = {"sex": [*"FFFMMM"], "grade": [1, 2, 3] * 2, "n": [500, 300, 200, 500, 400, 100]}
    >>> result = audit_score(counts, protected="sex", score="grade", count="n")
    >>> gap = result.gaps[0]
    >>> result.verdict, gap.group, [(cut.threshold, cut.ratio) for cut in gap.by_cut]
    ('disparity', {'sex': ('F',)}, [(2.0, 1.0), (3.0, 2.0)])
    """
    if isinstance(data, Cells):
        raise InputError("An audit of a score needs the table itself, since cells have one cut.")
    return run_score_audit(cells_of(data, settings), settings)


def run_score_audit(cells: Cells, settings: AuditScoreSettings) -> ScoreAudit:
    """`audit_score`, on the cells that these settings gave."""
    assert cells.scores is not None
    run = run_audit(_at_one_cut(cells, settings), settings)
    audit = run.result
    references = {line.attribute: line.reference for line in audit.scorecard}

    pairs = Pairs(run.measurer.space, reference_slots(run))
    error_rate = 1 - settings.confidence
    gaps = GapsAtEveryCut(
        pairs,
        list(reversed(cells.cutoffs)),
        run.measurer,
        error_rate=(1 - SHARE_FOR_THE_AUDIT) * error_rate,
        has_own_cut=settings.has_a_cut,
    )
    scorecard = gaps.scorecard()
    statuses = {line.status for line in scorecard}
    audit_is_sure = any(
        finding.beyond_tolerance and finding.p_value <= SHARE_FOR_THE_AUDIT * error_rate
        for finding in audit.findings
    )
    verdict: AuditVerdict = "inconclusive"
    if "disparity" in statuses or audit_is_sure:
        verdict = "disparity"
    elif statuses == {"cleared"} and audit.verdict == "within_tolerance":
        verdict = "within_tolerance"

    recorded = dict(audit.settings)
    if not settings.has_a_cut:
        del recorded["threshold"]
    reading = replace(audit.reading, settings=cells.reading.settings)
    return ScoreAudit(
        verdict=verdict,
        beyond_tolerance=gaps.beyond_tolerance or audit_is_sure,
        central_cuts=gaps.central_cuts,
        scorecard=scorecard,
        gaps=gaps.gaps(),
        values=value_scores(cells.scores, references),
        calibration=calibration(cells, references, run.measurer),
        auc=areas(cells, settings.min_group, settings.confidence),
        settings=recorded,
        audit=audit,
        cells=replace(audit.cells, cutoffs=cells.cutoffs, scores=cells.scores, reading=reading),
    )


def _at_one_cut(cells: Cells, settings: AuditScoreSettings) -> Cells:
    """The cells as `audit` would have made them, given the chosen cut."""
    reading = cells.reading
    if not settings.has_a_cut:
        [chosen] = [cut for cut in cells.cutoffs if cut.chosen]
        threshold = AuditScoreSettings.threshold.to_json(chosen.threshold)
        reading = replace(reading, settings={**reading.settings, "threshold": threshold})
    return replace(cells, cutoffs=(), scores=None, reading=reading)
