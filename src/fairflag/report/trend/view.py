"""A trend's periods and stretches as text, under the rule for small groups."""

import re

from fairflag.auditing.estimates import Estimate, Interval, Ratios
from fairflag.report.audit.sides import DecisionSide, reach_of
from fairflag.report.audit.view import view_of
from fairflag.report.privacy.periods import PeriodDisclosure
from fairflag.trends.result import GroupTrend, PeriodRatio, Stretch, Trend

_STARTS_WITH_A_YEAR = re.compile(r"\d{4}\b")
URGENCY = {"above": 0, "probably_above": 1, "open": 2, "within": 2}


class TrendView:
    """A trend's result, with what may be shown of it.

    Attributes
    ----------
    audit
        The view of the audit of all periods together.
    ranked
        The groups that have a latest stretch, with the most pressing first.
    labels
        Each period as the user calls it.
    """

    def __init__(self, result: Trend) -> None:
        self.result = result
        self.ranked = sorted((group for group in result.groups if group.stretches), key=_urgency)
        others = [group for group in result.groups if not group.stretches]
        self.audit = view_of(result, result.audit, [*self.ranked, *others])
        self._column = result.settings["by"].partition(":")[0]
        self._places = {period: place for place, period in enumerate(result.periods)}
        self.labels = [self.audit.names.value(self._column, period) for period in result.periods]

        latest = [(group, self.places(group.stretches[-1])) for group in self.ranked]
        earlier = [
            (group, self.places(stretch))
            for group in self.ranked
            for stretch in reversed(group.stretches[:-1])
        ]
        comparisons = [*self.ranked, *others]
        self._disclosure = result.remembered(
            "periods",
            lambda: PeriodDisclosure(self.audit.disclosure, comparisons, latest + earlier),
        )

    @property
    def period_heading(self) -> str:
        return self.audit.names.column(self._column)

    def place(self, period: str) -> int:
        return self._places[period]

    def places(self, stretch: Stretch) -> list[int]:
        """The numbers of the periods that a stretch adds up."""
        left_out = set(map(self.place, stretch.left_out))
        span = range(self.place(stretch.first), self.place(stretch.last) + 1)
        return [place for place in span if place not in left_out]

    def period(self, period: str) -> str:
        """A period in a sentence. A date stands alone, while a code such as 3 needs its column."""
        label = self.labels[self.place(period)]
        return label if _STARTS_WITH_A_YEAR.match(label) else f"{self.period_heading} {label}"

    def span(self, first: str, last: str) -> str:
        """Some periods in a sentence, with their preposition."""
        if first == last:
            return f"in {self.period(first)}"
        return f"from {self.period(first)} to {self.period(last)}"

    def when(self, stretch: Stretch) -> str:
        """As `span`, or "since" for a change that still holds."""
        is_current = stretch.direction and stretch.last == self.result.periods[-1]
        if is_current and stretch.first != stretch.last:
            return f"since {self.period(stretch.first)}"
        return self.span(stretch.first, stretch.last)

    def interval(self, group: GroupTrend, stretch: Stretch) -> Interval | None:
        """A stretch's ratio, if there is one and it may be shown."""
        places = self.places(stretch)
        if not (self._disclosure.shows_stretch(group, places) and self.audit.shows(group)):
            return None
        if len(places) == len(self.labels) and not self.shows_tests(group):
            # A ratio within periods would move with a hidden one's flags. The audit's does not.
            hidden = sum(not self._disclosure.shows(group, place) for place in places)
            if hidden < self.audit.result.hide_under:
                return group.interval
        return stretch.interval

    def other_side(self, stretch: Stretch) -> tuple[DecisionSide, Interval] | None:
        """The decision's side that is not audited, if it reaches further beyond the limit."""
        audit = self.audit
        side = audit.lead if audit.lead.is_complement else audit.other_side
        ratios = Ratios(
            stretch.ratio, stretch.ratio_low, stretch.ratio_high, None, stretch.complement, None
        )
        interval = side.interval(ratios)
        tolerance = audit.result.tolerance
        if interval and reach_of(interval, tolerance) > reach_of(stretch.interval, tolerance):
            return side, interval
        return None

    def by_period(self, group: GroupTrend) -> list[PeriodRatio]:
        """Each period's figures, or just its name if they must be hidden."""
        return [
            each if self._disclosure.shows(group, place) else PeriodRatio(period=each.period)
            for place, each in enumerate(group.by_period)
        ]

    def shows_tests(self, group: Estimate) -> bool:
        """Whether a figure that rests on every period may be shown."""
        return self._disclosure.shows_tests(group)


def _urgency(group: GroupTrend) -> tuple[bool, int, bool, bool]:
    """Gaps that moved come first, and of those any beyond the limit. "Everyone except" is last."""
    latest = group.stretches[-1]
    return latest.direction is None, URGENCY[latest.status], group.excepted, not group.changed
