"""What `explain` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from fairflag.auditing.estimates import Conditions, Estimate, Interval
from fairflag.auditing.follow_up import FollowUp

if TYPE_CHECKING:
    from fairflag.report.blocks import Form, Report

AdjustmentStatus = Literal["adjusted", "not_named", "no_overlap", "too_few", "no_columns"]
LeadWarning = Literal["restates_flag", "empty_if_flagged", "empty_unless_flagged"]


@dataclass(frozen=True)
class ColumnShare:
    """A column's part in the difference of two rates. It is negative if it narrows the gap."""

    column: str
    share: float
    share_low: float
    share_high: float


@dataclass(frozen=True)
class ColumnLead:
    """A column that was not named, and so was not adjusted for.

    Attributes
    ----------
    with_group, with_flag
        How well it tells the two sides apart, and the flagged from the others on one side. Each
        runs from 0, for not at all, to 1.
    higher_in_group, higher_if_flagged
        For an amount, which way it goes with each.
    warning
        A sign that it may have been filled in with the decision, or after it.
    """

    column: str
    with_group: float
    with_flag: float
    higher_in_group: bool | None
    higher_if_flagged: bool | None
    warning: LeadWarning | None


@dataclass(frozen=True)
class LogisticTerm:
    """One row of a regression's table, which rests on so many `rows`.

    A "value" of a `column` is set `against` its commonest. The figures are None for a term that
    repeats earlier ones, or whose people were all flagged or all not.
    """

    kind: Literal["intercept", "group", "amount", "value", "missing"]
    column: str | None = None
    value: str | None = None
    against: str | None = None
    rows: int = 0
    coefficient: float | None = None
    standard_error: float | None = None
    p_value: float | None = None
    odds_ratio: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class LogisticTable:
    """The group's odds ratio in a plain logistic regression. Sandwich errors make it `robust`."""

    odds_ratio: float
    low: float
    high: float
    p_value: float | None
    robust: bool
    terms: tuple[LogisticTerm, ...]


@dataclass(frozen=True)
class GapExplanation:
    """One comparison: its raw `ratio`, and what is left among people with like columns.

    The shares of `columns` and `unexplained` add up to 1. `status` says why a figure is None.

    Attributes
    ----------
    group, excepted, against
        The two sides, as in an `Estimate`.
    audited
        The audit's own figures for this comparison.
    adjusted_ratio, adjusted_low, adjusted_high
        The ratio among people who are alike in the named columns, and its range.
    adjusted_complement
        The same for the rates of *not* being flagged, where that is the wider gap.
    e_value, e_value_bound
        How strongly something unrecorded would have to go with both the group and the flag, to
        produce the adjusted ratio, or the nearer end of its range.
    overlap
        The share of the group who have counterparts on the other side.
    unexplained, unexplained_low, unexplained_high
        The share of the gap that goes with none of the columns, and its range.
    candidates
        The columns that were not named.
    auc
        How well the model of the flag tells the flagged from the others.
    people_used
        The people to whom the models were fitted.
    """

    group: Conditions
    excepted: bool
    against: Conditions | None
    ratio: float | None
    audited: Estimate
    status: AdjustmentStatus = "not_named"
    adjusted_ratio: float | None = None
    adjusted_low: float | None = None
    adjusted_high: float | None = None
    adjusted_complement: Interval | None = None
    e_value: float | None = None
    e_value_bound: float | None = None
    overlap: float | None = None
    columns: tuple[ColumnShare, ...] = ()
    unexplained: float = 1.0
    unexplained_low: float | None = None
    unexplained_high: float | None = None
    logistic: LogisticTable | None = None
    candidates: tuple[ColumnLead, ...] = ()
    auc: float | None = None
    people_used: int = 0

    @property
    def adjusted(self) -> Interval | None:
        """The adjusted ratio, with its ends."""
        if self.adjusted_ratio is None or self.adjusted_low is None or self.adjusted_high is None:
            return None
        return Interval(self.adjusted_ratio, self.adjusted_low, self.adjusted_high)


@dataclass(frozen=True, repr=False)
class Explanation(FollowUp):
    """What goes with each of the audit's `gaps`, strongest first. Print it for plain sentences.

    Attributes
    ----------
    more_gaps
        The number of gaps past the first ten, which are not explained.
    features
        Each column that was adjusted for, as a "number" or a "category".
    left_out
        The columns that were passed over, each with the reason.
    model
        The detector whose scores were shared out, if one was given.
    """

    gaps: tuple[GapExplanation, ...]
    more_gaps: int
    features: Mapping[str, str]
    left_out: Mapping[str, str]
    model: str | None

    def present(self, form: "Form", **shown: bool) -> "Report":
        from fairflag.report.explanation.report import explanation_report

        return explanation_report(self, form, **shown)
