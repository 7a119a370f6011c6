"""What `trend` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

from fairflag.arguments import check_choice
from fairflag.auditing.estimates import Conditions, Estimate, Interval
from fairflag.auditing.follow_up import FollowUp
from fairflag.errors import InputError, mention
from fairflag.settings.outputs import AUDIT_GATES, TREND_GATES

if TYPE_CHECKING:
    from fairflag.report.blocks import Form, Report

Direction = Literal["wider", "narrower"]
StretchStatus = Literal["above", "probably_above", "open", "within"]


@dataclass(frozen=True, kw_only=True)
class TimedRatio:
    """A ratio over some time, with both sides' figures. All is None if a side is too small."""

    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    rows: int | None = None
    flagged: int | None = None
    rate: float | None = None
    other_rows: int | None = None
    other_flagged: int | None = None
    other_rate: float | None = None

    @property
    def interval(self) -> Interval | None:
        """The ratio, with its ends."""
        if self.ratio is None or self.ratio_low is None or self.ratio_high is None:
            return None
        return Interval(self.ratio, self.ratio_low, self.ratio_high)


@dataclass(frozen=True, kw_only=True)
class PeriodRatio(TimedRatio):
    """One period, with a range for it alone. It is not `judged` in a `Lapse`.

    `ratio_at_fixed_mix` leaves out what comes from a change in who is in the population.
    """

    period: str
    judged: bool | None = None
    ratio_at_fixed_mix: float | None = None


@dataclass(frozen=True, kw_only=True)
class Stretch(TimedRatio):
    """The judged periods from `first` to `last`, in which no change was found.

    Attributes
    ----------
    left_out
        The periods between those that were not judged.
    direction
        How the gap differs from that of the stretch before. None for the first.
    lasting
        False for a last period that stands out alone.
    status
        Where the range stands against the tolerance, whichever side is burdened.
    complement
        The others' rate of *not* being flagged over the group's, where that is the wider gap.
    """

    first: str
    last: str
    left_out: tuple[str, ...]
    direction: Direction | None
    lasting: bool
    status: StretchStatus = "open"
    complement: Interval | None = None


@dataclass(frozen=True)
class Lapse:
    """In these `periods`, an attribute went unrecorded for a `share` far above the usual one."""

    attribute: str
    periods: tuple[str, ...]
    share: float
    usual_share: float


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
    """One comparison: the audit's figures for the whole history, and then its course in time.

    Attributes
    ----------
    latest
        The last of the `stretches`, or None if no period could be judged.
    stretches
        The runs of periods between one change and the next.
    changed, p_value
        Whether this gap has changed, and the p-value of that test.
    detectable
        About the least factor that is found four times in five, for a step at mid-history.
    change
        The run of periods that the test found.
    """

    latest: Stretch | None
    stretches: tuple[Stretch, ...]
    changed: bool
    p_value: float
    detectable: float | None
    change: RatioChange | None
    alarm: Alarm | None
    by_period: tuple[PeriodRatio, ...]


@dataclass(frozen=True, repr=False)
class Trend(FollowUp):
    """Ratios from period to period. That nothing `changed` does not mean that all is steady.

    Attributes
    ----------
    alarm
        The first alarm of any comparison, or None.
    people_recur
        The same people are in several periods, so there can be no alarm.
    watched
        The number of comparisons that were tested.
    """

    changed: bool
    p_value: float
    alarm: Alarm | None
    people_recur: bool
    watched: int
    periods: tuple[str, ...]
    lapses: tuple[Lapse, ...]
    groups: tuple[GroupTrend, ...]

    @property
    def now(self) -> StretchStatus:
        """The worst status that any of the `groups` has in its latest stretch."""
        statuses = [group.latest.status if group.latest else "open" for group in self.groups]
        if any(self.periods[-1] in lapse.periods for lapse in self.lapses):
            statuses.append("open")
        return min(statuses, key=get_args(StretchStatus).index, default="open")

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values."""
        return super().to_dict() | {"now": self.now}

    def fails(self, gate: str) -> bool:
        """Whether this word of `fail_on` holds. Those of an audit mean "alarm"."""
        check_choice("gate", gate, [*TREND_GATES, *AUDIT_GATES])
        if gate == "above-now":
            return self.now == "above"
        if gate == "probably-above-now":
            return self.now in ("above", "probably_above")
        if gate == "changed":
            return self.changed
        if self.people_recur:
            raise InputError(
                f"{mention('fail_on', gate)} needs the alarm, and there can be none where people "
                f"recur. Use {mention('fail_on', 'above-now')}."
            )
        return self.alarm is not None

    def present(self, form: "Form", **shown: bool) -> "Report":
        from fairflag.report.trend.report import trend_report

        return trend_report(self, form, **shown)
