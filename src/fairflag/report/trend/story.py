"""What happened to one gap, in sentences."""

import math
from enum import Enum, auto

from fairflag.report.audit.view import FIGURES_HIDDEN
from fairflag.report.blocks import Statement
from fairflag.report.trend.view import TrendView
from fairflag.report.wording import capitalised, paragraph
from fairflag.trends.result import GroupTrend, Stretch

NOTABLE_MIX = 0.1  # A smaller part of a change is within the error of its estimate.
NOTABLE_HARM = 0.5  # One side's loss is told if it is more than this part of the other's gain.


class Movement(Enum):
    """How a gap came to be what it is."""

    STEADY = auto()
    UNSTEADY = auto()  # It changed, but at no time that can be named.
    UNTESTED = auto()
    WIDENED = auto()
    RELAPSED = auto()
    JUMPED = auto()
    NARROWED = auto()
    REVERSED = auto()


# What follows "The gap".
_MOVEMENTS = {
    Movement.STEADY: "shows no lasting change",
    Movement.UNSTEADY: "has gone up and down",
    Movement.UNTESTED: "cannot be tested for a change",
    Movement.WIDENED: "has widened",
    Movement.RELAPSED: "has widened again",
    Movement.JUMPED: "jumped in the last period",
    Movement.NARROWED: "has narrowed",
    Movement.REVERSED: "has changed sides",
}


class Story:
    """One group's `latest` stretch, the one `before` it if any, and the `movement` between."""

    def __init__(self, view: TrendView, group: GroupTrend) -> None:
        self._view = view
        self._audit = view.audit
        self.group = group
        self.latest = group.stretches[-1]
        self.before = group.stretches[-2] if len(group.stretches) > 1 else None
        self.heading = view.audit.names.heading(group, most=3)
        self.movement = self._movement()

    @property
    def moved(self) -> str:
        return _MOVEMENTS[self.movement]

    @property
    def standing(self) -> str:
        """Where the latest stretch stands, in a few words."""
        ratio = self.latest.ratio
        is_above = ratio is not None and ratio > 1 and self._audit.audited.limit > 1
        # "Below the limit" would sound like a pass, even where a low ratio is the burden.
        beyond = "above" if is_above and not self._view.other_side(self.latest) else "beyond"
        return {
            "above": f"{beyond} the limit",
            "probably_above": f"probably {beyond} the limit",
            "open": "too few to tell",
            "within": "within the limit",
        }[self.latest.status]

    def course(self) -> str:
        """What follows "The gap": how it moved, from what and to what."""
        now = self._ratio(self.latest)
        if self.before is None:
            return self.moved
        then = self._ratio(self.before)
        if not (now and then):
            return f"{self.moved}, {self._view.when(self.latest)}"
        last = self._view.period(self.before.last)
        until = f"in {last}" if self.before.first == self.before.last else f"up to {last}"
        if self.before.direction and self.before.first != self.before.last:  # Not from the start.
            until = f"between {self._view.period(self.before.first)} and {last}"
        return (
            f"{self.moved}, from a ratio of {then} {until} to {now} {self._view.when(self.latest)}"
        )

    def verdict(self) -> str:
        """Whether the gap is beyond the limit now."""
        if self.latest.status != "open":
            is_current = self.latest.last == self._view.result.periods[-1]
            if is_current:
                return f"It is {'now ' if self.before else ''}{self.standing}."
            return f"Up to {self._view.period(self.latest.last)}, it was {self.standing}."
        if self.movement == Movement.NARROWED:
            return "It is too early to say that it is within the limit."
        return "These data cannot show whether it is within the limit."

    def statement(self, with_course: bool) -> Statement:
        """The latest ratio with its range, and the rates behind it."""
        opening = paragraph(f"This gap {self.course()}.", self.verdict()) if with_course else ""
        return Statement(self.heading, paragraph(opening, self._figures(), self._cause()))

    def sureness(self) -> str:
        """How far the movement, or the lack of one, can be trusted."""
        if self.movement == Movement.UNTESTED:
            return "There are too few cases or periods to test for a change."
        if self.movement == Movement.STEADY:
            return self._could_be_missed()
        if self.movement == Movement.JUMPED:
            return (
                "The jump is unlikely to be chance, but one period cannot show that it will last."
            )
        if self.movement == Movement.UNSTEADY:
            return "The ups and downs are unlikely to be chance, but no turning point stands out."
        if len(self._view.result.periods) == 2:
            return (
                "The change is unlikely to be chance. With only two periods, a lasting change "
                "cannot be told from a passing swing."
            )
        return "The change is unlikely to be chance, or an ordinary swing between periods."

    def mix(self) -> str:
        """The part of a change that comes from who the people are, if that is worth saying."""
        change = self.group.change
        if not (change and change.mix_share and self._view.shows_tests(self.group)):
            return ""
        if change.mix_share < NOTABLE_MIX:
            return ""
        return (
            f"About {min(change.mix_share, 1):.0%} of the change comes from a shift in the mix of "
            f"{self._audit.words.people}, and not in how each kind was treated."
        )

    def _movement(self) -> Movement:
        if self.before is None:
            if self.group.changed:
                return Movement.UNSTEADY
            return Movement.STEADY if self.group.detectable else Movement.UNTESTED
        if not self.latest.lasting:
            return Movement.JUMPED
        if _side_of(self.before) * _side_of(self.latest) < 0:
            return Movement.REVERSED
        if self.latest.direction == "narrower":
            return Movement.NARROWED
        return Movement.RELAPSED if self.before.direction == "narrower" else Movement.WIDENED

    def _ratio(self, stretch: Stretch) -> str:
        interval = self._view.interval(self.group, stretch)
        return self._audit.ratio(interval.ratio) if interval else ""

    def _figures(self) -> str:
        audit = self._audit
        interval = self._view.interval(self.group, self.latest)
        if self.latest.rows is None:
            return f"One side has too few {audit.words.people} to give figures."
        if self.latest.interval is None:
            return f"There is no ratio {self._view.when(self.latest)}: all were treated alike."
        if interval is None:
            return FIGURES_HIDDEN
        when = ", ".join(filter(None, [self._view.when(self.latest), audit.context()]))
        times = audit.audited.times(audit.ratio(interval.ratio))
        if math.isinf(interval.ratio):
            times = f"the others' {audit.audited.rate} is zero, so the ratio is infinite"
        sentences = [f"{capitalised(when)}: {times} (probably {audit.span(interval)})."]
        if rates := self._rates(self.latest):
            earlier = self._rates(self.before) if self.before else ""
            raw = "Raw rates" if audit.design.stratified else "Rates"
            if audit.is_weighted:
                raw = "Weighted rates"
            sentences.append(f"{raw}: {rates}.")
            sentences.append(f"Before that, they were {earlier}." if earlier else "")
        if other := self._view.other_side(self.latest):
            side, span = other
            times = side.times(audit.ratio(span.ratio))
            sentences.append(f"Seen the other way, {times} (probably {audit.span(span)}).")
        return paragraph(*sentences)

    def _rates(self, stretch: Stretch) -> str:
        if stretch.rate is None or stretch.other_rate is None or not self._ratio(stretch):
            return ""
        return " and ".join(map(self._audit.rate_text, (stretch.rate, stretch.other_rate)))

    def _cause(self) -> str:
        """A gap can narrow because the side that was spared fares worse, which is no progress."""
        before = self.before
        if self.movement != Movement.NARROWED or before is None or before.ratio is None:
            return ""
        own = (before.rate, self.latest.rate)
        other = (before.other_rate, self.latest.other_rate)
        burdened, spared = (own, other) if self._audit.burden(before.ratio) > 1 else (other, own)
        if not (self._rates(before) and self._rates(self.latest)):
            return ""
        relief = -self._worsening(*burdened)
        harm = self._worsening(*spared)
        if harm <= NOTABLE_HARM * max(relief, 0):
            return ""
        how = "mainly" if harm > relief else "partly"
        return f"The gap narrowed {how} because things got worse for those who had been spared."

    def _worsening(self, then: float | None, now: float | None) -> float:
        """By how much a rate moved in the direction of the burden."""
        rise = (now or 0) - (then or 0)
        return -rise if self._audit.design.lower_is_worse else rise

    def _could_be_missed(self) -> str:
        factor = self.group.detectable
        if not (factor and factor < 100 and self._view.shows_tests(self.group)):
            return "A change could still have gone unseen."
        size = f"about {factor - 1:.0%}" if factor < 2 else f"about {factor:.1f} times"
        return (
            f"A lasting change of up to {size} could still have gone unseen, and so could a larger "
            "one that is recent."
        )


def _side_of(stretch: Stretch) -> int:
    """1 if the ratio is surely above 1, -1 if it is surely below, and otherwise 0."""
    interval = stretch.interval
    if interval is None or not interval.is_beyond(1):
        return 0
    return 1 if interval.ratio > 1 else -1
