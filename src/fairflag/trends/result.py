"""What `trend` returns. docs/formats.md explains every field."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from fairflag.auditing.estimates import Conditions, Estimate
from fairflag.auditing.follow_up import FollowUp
from fairflag.errors import InputError, mention

if TYPE_CHECKING:
    from fairflag.report.blocks import Form, Report


@dataclass(frozen=True)
class PeriodRatio:
    """One period, with a range for it alone. All is None if a side has too few people."""

    period: str
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    ratio_at_fixed_mix: float | None = None
    rows: int | None = None
    flagged: int | None = None
    other_rows: int | None = None
    other_flagged: int | None = None


@dataclass(frozen=True)
class RatioChange:
    """The `ratio` from `first` to `last` and `elsewhere`, and the part of the change due to mix."""

    first: str
    last: str
    ratio: float | None
    elsewhere: float | None
    mix_share: float | None


@dataclass(frozen=True)
class Alarm:
    """By this `period`, the group had surely been burdened beyond the tolerance."""

    period: str
    group: Conditions
    excepted: bool
    against: Conditions | None
    complement: bool


@dataclass(frozen=True, kw_only=True)
class GroupTrend(Estimate):
    """One comparison: the audit's figures for the whole history, and then period by period."""

    changed: bool
    p_value: float
    detectable: float | None
    change: RatioChange | None
    alarm: Alarm | None
    by_period: tuple[PeriodRatio, ...]


@dataclass(frozen=True, repr=False)
class Trend(FollowUp):
    """Ratios from period to period. That nothing `changed` does not mean that all is steady."""

    changed: bool
    p_value: float
    alarm: Alarm | None
    people_recur: bool
    watched: int
    periods: tuple[str, ...]
    groups: tuple[GroupTrend, ...]

    def fails(self, gate: str) -> bool:
        """Whether this word of `fail_on` holds. Those of an audit mean "alarm"."""
        if gate == "changed":
            return self.changed
        if self.people_recur:
            raise InputError(
                f"{mention('fail_on')} needs the alarm, and there can be none where people recur."
            )
        return self.alarm is not None

    def present(self, form: "Form", **shown: bool) -> "Report":
        from fairflag.report.trend import trend_report

        return trend_report(self, form, **shown)
