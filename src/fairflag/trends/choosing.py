"""Choose, from all that are watched, the few comparisons that a reader should see."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtri

from fairflag.arrays import Mask
from fairflag.auditing.measuring import Measurer
from fairflag.trends.alarm import Crossing
from fairflag.trends.following import Follower
from fairflag.trends.result import Stretch
from fairflag.trends.screening import periods_in, screen
from fairflag.trends.watchlist import Watchlist

# Beside the audit's own groups, a reader can take in this many alarms, and as many changes.
MOST_ADDED = 3
# A proper test takes a pass over the whole history, so only the likeliest candidates get one.
MOST_TESTED = 200


class Shortlist:
    """The audit's groups, then those that raised an alarm, that changed, or that are above now.

    `followers` and their `stretches` go by their index in the watchlist.
    """

    def __init__(
        self, measurer: Measurer, watchlist: Watchlist, crossings: dict[int, Crossing]
    ) -> None:
        self._measurer = measurer
        self._watchlist = watchlist
        self._level = 1 - measurer.null.confidence
        self._screening = screen(watchlist)
        self._tested: list[float] = []
        self.followers = {index: self._follow(index) for index in range(len(watchlist.leading))}

        alarms = {index: crossing.turned for index, crossing in crossings.items()}
        self._add_telling(alarms, lambda _: True)
        self._add_telling(self._candidates_for_change(), lambda follower: follower.changed)
        self.stretches = {index: self._stretches_of(each) for index, each in self.followers.items()}
        if not any(map(_is_above_now, self.stretches.values())):
            self._add_one_above_now()

    @property
    def p_value(self) -> float:
        """The least p-value of a change. Each already allows for all that was tried."""
        return min(self._tested, default=1.0)

    def _follow(self, index: int, turned: bool = False) -> Follower:
        follower = Follower(self._measurer, self._watchlist, self._screening, index, turned)
        self._tested.append(follower.p_value)
        return follower

    def _stretches_of(self, follower: Follower) -> tuple[Stretch, ...]:
        """Gaps that share an attribute share people, and so are likely to turn together."""
        attributes = set(follower.group.named)
        related = [each for each in self.followers.values() if attributes & set(each.group.named)]
        turns = [each.last_turn for each in related if each.last_turn is not None]
        return follower.stretches(turns)

    def _add_telling(self, ranked: dict[int, bool], holds: Callable[[Follower], bool]) -> None:
        """Add the first of the `ranked` comparisons that `holds`, and any on other attributes.

        Each is an index, with whether it is to be turned.
        """
        told: set[int] = set()
        for index in ranked:
            if index in self.followers and holds(self.followers[index]):
                told.update(self._watchlist.group(index).named)

        added = 0
        is_first = True
        for index in list(ranked)[:MOST_TESTED]:
            named = self._watchlist.group(index).named
            if added == MOST_ADDED or not (is_first or told.isdisjoint(named)):
                continue
            follower = self.followers.get(index) or self._follow(index, ranked[index])
            if not holds(follower):
                continue
            is_first = False
            if index not in self.followers:
                self.followers[index] = follower
                told.update(named)
                added += 1

    def _candidates_for_change(self) -> dict[int, bool]:
        """Those that the plain test passes, likeliest first. Each faces its wider gap."""
        watchlist = self._watchlist
        p_values = self._screening.p_values
        ranked = [index for index in np.argsort(p_values, kind="stable") if self._is_first(index)]
        # The likeliest is tested in any case, for the p-value of the whole.
        candidates = ranked[:1] + [index for index in ranked[1:] if p_values[index] <= self._level]

        in_run = periods_in(self._screening.runs, len(watchlist.timeline))
        with np.errstate(invalid="ignore"):
            is_lower = watchlist.pooled(in_run).ratios * watchlist.pooled(~in_run).ratios < 1
        return self._facing_burden(candidates, is_lower)

    def _add_one_above_now(self) -> None:
        """Look through the last 1, 2, 4 ... periods for a gap that earlier ones crowded out."""
        watchlist = self._watchlist
        periods = len(watchlist.timeline)
        tails = self._level * watchlist.with_duplicates(watchlist.shares) / 2
        criticals = ndtri(tails) ** 2 / 2
        tried = set(self.followers)
        for power in range(periods.bit_length()):
            is_recent = np.arange(periods) >= periods - 2**power
            recent = watchlist.pooled(np.tile(is_recent, (len(watchlist), 1)))
            is_beyond = recent.strength(criticals, self._measurer.tolerance).beyond
            ranked = np.argsort(-recent.scores.round(6), kind="stable")
            fresh = [
                at for at in ranked[is_beyond[ranked]] if self._is_first(at) and at not in tried
            ]
            for index, turned in self._facing_burden(
                fresh[:MOST_ADDED], recent.surplus < 0
            ).items():
                tried.add(index)
                follower = Follower(self._measurer, watchlist, self._screening, index, turned)
                stretches = self._stretches_of(follower)
                if _is_above_now(stretches):
                    self.followers[index] = follower
                    self.stretches[index] = stretches
                    self._tested.append(follower.p_value)
                    return

    def _is_first(self, index: int) -> bool:
        """Whether no earlier comparison has the same two sides."""
        return bool(self._watchlist.duplicate_of[index] == index)

    def _facing_burden(self, indices: Sequence[int], is_lower: Mask) -> dict[int, bool]:
        """Whether each comparison must be turned for its burdened side to come first."""
        lower_is_worse = self._measurer.space.cells.design.lower_is_worse
        return {int(index): bool(is_lower[index]) != lower_is_worse for index in indices}


def _is_above_now(stretches: tuple[Stretch, ...]) -> bool:
    return bool(stretches) and stretches[-1].status == "above"
