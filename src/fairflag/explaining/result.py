"""What `explain` returns. docs/formats.md explains every field."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from fairflag.auditing.estimates import Conditions, Estimate, Interval
from fairflag.auditing.follow_up import FollowUp

if TYPE_CHECKING:
    from fairflag.report.blocks import Form, Report


@dataclass(frozen=True)
class ColumnShare:
    """A column's part in the difference of two rates. It is negative if it narrows the gap."""

    column: str
    share: float


@dataclass(frozen=True)
class GapExplanation:
    """One comparison: its raw `ratio`, and what is left among people with like columns.

    The shares of `columns` and `unexplained` add up to 1. `status` says why a figure is None.
    """

    group: Conditions
    excepted: bool
    against: Conditions | None
    ratio: float | None
    audited: Estimate
    status: Literal["adjusted", "no_overlap", "too_few", "no_columns"] = "adjusted"
    adjusted_ratio: float | None = None
    adjusted_low: float | None = None
    adjusted_high: float | None = None
    adjusted_complement: Interval | None = None
    e_value: float | None = None
    e_value_bound: float | None = None
    overlap: float | None = None
    columns: tuple[ColumnShare, ...] = ()
    unexplained: float = 1.0
    auc: float | None = None
    people_used: int = 0


@dataclass(frozen=True, repr=False)
class Explanation(FollowUp):
    """What goes with each of the audit's `gaps`, strongest first. Print it for plain sentences."""

    gaps: tuple[GapExplanation, ...]
    more_gaps: int
    features: Mapping[str, str]
    left_out: Mapping[str, str]
    model: str | None

    def present(self, form: "Form", **shown: bool) -> "Report":
        from fairflag.report.explanation import explanation_report

        return explanation_report(self, form, **shown)
