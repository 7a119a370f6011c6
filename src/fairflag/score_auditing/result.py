"""What `audit_score` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from fairflag.arguments import check_choice
from fairflag.auditing.estimates import Conditions, Interval, Standing
from fairflag.auditing.result import AuditResult, AuditVerdict
from fairflag.cells import Cells, Reading
from fairflag.errors import InputError, mention
from fairflag.presented import Presented

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fairflag.report.blocks import Form, Report

CalibrationStatus = Literal["differs", "cleared", "open"]
ScorePlotName = Literal["gap", "calibration", "auc"]
ScoreTableName = Literal["gaps", "values", "calibration", "auc"]


@dataclass(frozen=True, kw_only=True)
class PairRatio:
    """One value's rate over another's, with a range that holds together with all the others.

    Attributes
    ----------
    ratio, ratio_low, ratio_high
        Mantel-Haenszel, where there are strata. None if there is nobody to compare with.
    complement
        The other's rate of the *opposite* result over the value's, where that is the wider gap.
    significant
        The gap is more than chance would give.
    above_tolerance, beyond_tolerance
        It is significant with its estimate beyond the tolerance, or with its whole range there.
    rate, other_rate
        Each side's raw rate, which under `weight` is weighted.
    """

    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    complement: Interval | None
    significant: bool
    above_tolerance: bool
    beyond_tolerance: bool
    rows: int
    other_rows: int
    rate: float | None
    other_rate: float | None

    @property
    def interval(self) -> Interval | None:
        """The ratio, with its ends."""
        if self.ratio is None or self.ratio_low is None or self.ratio_high is None:
            return None
        return Interval(self.ratio, self.ratio_low, self.ratio_high)


@dataclass(frozen=True, kw_only=True)
class CutRatio(PairRatio):
    """A gap, were the scores from `threshold` on flagged. That flags `share_flagged` of all."""

    threshold: float
    share_flagged: float
    flagged: int
    other_flagged: int


@dataclass(frozen=True)
class ScoreGap:
    """One value against another, at every cut.

    Attributes
    ----------
    strongest
        The threshold at which a disparity is surely widest, or else the evidence is strongest.
    crosses
        The group is significantly above the other at one cut, and below it at another.
    by_cut
        From the cut that flags the most people to the one that flags the fewest.
    """

    group: Conditions
    against: Conditions
    status: Standing
    strongest: float
    crosses: bool
    by_cut: tuple[CutRatio, ...]


@dataclass(frozen=True)
class ScoreLine:
    """One attribute's standing over all cuts, and the value that its others are shown against."""

    attribute: str
    status: Standing
    reference: str | None


@dataclass(frozen=True)
class ValueScores:
    """The scores of one value's people.

    Attributes
    ----------
    difference, adjusted_difference
        Its mean less the reference's, over everyone and among those who share the `controls`.
    standardised_difference
        The former, in standard deviations: the root of the mean of the two variances.
    """

    value: str | None
    rows: int
    mean: float
    median: float
    standard_deviation: float
    difference: float | None = None
    adjusted_difference: float | None = None
    standardised_difference: float | None = None


@dataclass(frozen=True, kw_only=True)
class TailRatio(PairRatio):
    """Outcomes among only the scores that `threshold` would have "flagged", or left "unflagged"."""

    threshold: float
    among: Literal["flagged", "unflagged"]


@dataclass(frozen=True, kw_only=True)
class OutcomeRatio(PairRatio):
    """How often a `value` has a positive outcome, over another of the same score.

    Attributes
    ----------
    tail
        The end of the scores at which they differ most surely, if the whole hides that.
    """

    status: CalibrationStatus
    value: str | None
    against: str | None
    tail: TailRatio | None


@dataclass(frozen=True)
class BandOutcomes:
    """Known outcomes in the scores from the cut `first` up to the cut `stop`. None is no bound."""

    value: str | None
    first: float | None
    stop: float | None
    rows: int
    positive: int
    rate: float | None


@dataclass(frozen=True, kw_only=True)
class Calibration(OutcomeRatio):
    """Whether a score means the same for all of one attribute's values, with the leading pair.

    Attributes
    ----------
    pairs
        That pair, and each other value against the reference.
    bands
        Each value's outcomes in up to ten bands of the score, for drawing.
    """

    attribute: str
    pairs: tuple[OutcomeRatio, ...]
    bands: tuple[BandOutcomes, ...]


@dataclass(frozen=True)
class ValueAuc:
    """How well the score ranks one value's people, with a range for that value alone.

    The figures are None unless it has `min_group` people of each outcome. `rows` counts the known
    outcomes, and `base_rate` is the share of them that are positive.
    """

    value: str | None
    auc: float | None
    auc_low: float | None
    auc_high: float | None
    rows: int
    positive: int
    base_rate: float | None


@dataclass(frozen=True, repr=False)
class ScoreAudit(Presented):
    """A score's gaps at every cut and, with a label, its calibration. Print it for sentences.

    Attributes
    ----------
    verdict
        About the gaps. Calibration has its own `status`, and its own error rate.
    beyond_tolerance
        Some gap has its whole range beyond the tolerance.
    central_cuts
        A pass holds for the cuts from the first of these to the second, and for any that was given.
    scorecard, gaps, values
        A line for each attribute, each value against its reference, and its mean and median.
    calibration, auc
        With a label.
    audit
        The ordinary audit at one cut, which searches combinations of the attributes too.
    """

    verdict: AuditVerdict
    beyond_tolerance: bool
    central_cuts: tuple[float, float]
    scorecard: tuple[ScoreLine, ...]
    gaps: tuple[ScoreGap, ...]
    values: Mapping[str, tuple[ValueScores, ...]]
    calibration: tuple[Calibration, ...]
    auc: Mapping[str, tuple[ValueAuc, ...]]
    settings: Mapping[str, Any]
    audit: AuditResult = field(compare=False)
    cells: Cells = field(compare=False)

    @property
    def reading(self) -> Reading:
        return self.cells.reading

    @property
    def thresholds(self) -> list[float]:
        """The cuts, from the one that flags the most people to the one that flags the fewest."""
        return [cut.threshold for cut in reversed(self.cells.cutoffs)]

    @property
    def chosen_cut(self) -> float:
        """The threshold of `audit`: the user's own, or else the one nearest the top quarter."""
        return next(cut.threshold for cut in self.cells.cutoffs if cut.chosen)

    @property
    def unknown_share(self) -> float:
        """The share of people whose outcome is not known."""
        assert self.cells.scores is not None
        return self.cells.scores.unknown_share

    @property
    def miscalibrated(self) -> bool:
        """For some attribute, the same score goes with different outcomes."""
        return any(line.status == "differs" for line in self.calibration)

    def fails(self, gate: str) -> bool:
        """Whether this word of `fail_on` holds."""
        failures = {
            "beyond-tolerance": self.beyond_tolerance,
            "disparity": self.verdict == "disparity",
            "inconclusive": self.verdict != "within_tolerance",
            "miscalibrated": self.miscalibrated,
        }
        if gate == "miscalibrated" and not self.calibration:
            raise InputError(
                f"{mention('fail_on', gate)} needs outcomes to compare. Give {mention('label')}."
            )
        return failures[check_choice("gate", gate, failures)]

    def present(self, form: "Form", **shown: bool) -> "Report":
        from fairflag.report.score.report import score_report

        return score_report(self, form)

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values."""
        figures = {each.name: getattr(self, each.name) for each in fields(self)}
        del figures["cells"], figures["settings"], figures["audit"]
        figures["combinations"] = {
            "threshold": self.chosen_cut,
            "verdict": self.audit.verdict,
            "findings": self.audit.findings,
        }
        return self.cells.document(figures, self.settings)

    def to_frame(self, table: ScoreTableName = "gaps") -> pl.DataFrame:
        """One of the result's tables as a Polars frame, with nothing rounded or hidden."""
        from fairflag.report.score.records import score_records

        return pl.DataFrame(score_records(self, table), infer_schema_length=None)

    def plot(
        self, ax: "Axes | None" = None, *, kind: ScorePlotName = "gap", index: int = 0
    ) -> "Axes":
        """Draw one of the report's charts of this `kind`, counted from 0, and return the axes."""
        from fairflag.report.plots import draw
        from fairflag.report.score.report import score_chart

        return draw(score_chart(self, kind, index), ax)

    def __repr__(self) -> str:
        return f"ScoreAudit(verdict={self.verdict!r}, miscalibrated={self.miscalibrated})"
