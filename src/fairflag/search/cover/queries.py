"""Find the smallest, the largest or any descriptor for one setting of α and β."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Integers, Mask
from fairflag.search.branching import ANY, FEWEST, MOST
from fairflag.search.cover import bitsets, covering
from fairflag.search.cover.bounds import even_charges
from fairflag.search.cover.covering import CoverSearch, LongestSearch, Wanted
from fairflag.search.cover.local_search import Explorer
from fairflag.search.cover.staircase import Staircase
from fairflag.search.cover.windows import WindowSearch, slope_between
from fairflag.search.rounds import Rounds
from fairflag.search.trie import Terms

_SET_UP_COST = 10  # For each member of each term, in the budget's units.
_HEAD_START = 1_000_000
_LONG_SEARCH = 30_000_000
_CALL_COST = 100_000

Judge = Callable[[Mask], object]


class Query(NamedTuple):
    """Cover at most `alpha` unflagged people and all but `beta` flagged, with `usable` terms."""

    terms: Terms
    flagged: Integers
    unflagged: Integers
    alpha: int
    beta: int
    goal: int
    usable: Mask


class BestCover(NamedTuple):
    """The best descriptor found, if any, and a size that none improves on.

    If the search `finished`, the descriptor is the best, or there is none.
    """

    chosen: Mask | None
    bound: int
    finished: bool


def solve(
    query: Query,
    rounds: Rounds,
    known: Staircase | None = None,
    not_worth_proving: Judge = lambda _: False,
) -> BestCover:
    """Solve a query within the budget.

    `known` holds good descriptors made of usable terms. A long search stops early if its best
    descriptor is `not_worth_proving`.
    """
    rounds.spent += len(query.terms.members) + _CALL_COST
    # These are the steps of Davidson and Ravi's Algorithm 1, which at α = 0 settles the largest
    # descriptor: strike out the terms that cover too many unflagged, and try all the rest at once.
    usable = query.usable & (query.terms.sums(query.unflagged) <= query.alpha)
    if query.goal != MOST:
        if query.beta >= query.flagged.sum():
            return BestCover(np.zeros_like(usable), 0, True)
        usable &= query.terms.sums(query.flagged) > 0
    covered = query.terms.union(usable)
    if query.flagged @ ~covered > query.beta:
        return BestCover(None, 0, True)
    all_will_do = query.unflagged @ covered <= query.alpha
    if all_will_do and query.goal != FEWEST:
        return BestCover(usable, int(usable.sum()), True)
    search = _Search(query, usable, rounds)
    if all_will_do:
        search.offer(usable[None, usable])
    return search.run(known, not_worth_proving)


class _Search:
    """Runs the box search and the search by size side by side, until either has the answer."""

    def __init__(self, query: Query, usable: Mask, rounds: Rounds) -> None:
        self.query, self.usable, self.rounds = query, usable, rounds
        self.terms = query.terms.take(np.flatnonzero(usable))
        self.count = self.terms.total
        self.least_gain = max(0, int(query.unflagged.sum()) - query.alpha)
        self.best: Mask | None = None
        self.record = -1 if query.goal == MOST else self.count + 1
        self.fewest_possible, self.most_possible = 1, self.count - 1
        self.charged = False
        self.box: WindowSearch | None = None
        self.covers: list[CoverSearch] = []
        self.longest: LongestSearch | None = None

    @property
    def finished(self) -> bool:
        if any(search and search.finished for search in (self.box, self.longest)):
            return True
        if self.best is None:
            return self.fewest_possible > self.count
        return self.query.goal == ANY or self.record == self.bound

    @property
    def bound(self) -> int:
        return self.most_possible if self.query.goal == MOST else self.fewest_possible

    def run(self, known: Staircase | None, not_worth_proving: Judge) -> BestCover:
        if known is not None:
            self._offer_points(known, known.chosen[:, self.usable])
        self.rounds.spent += _SET_UP_COST * len(self.terms.members)
        # Most settings are easy, and yield to the search by size before the box search is built.
        head_start = self.rounds.spent + _HEAD_START
        while not self.finished and not self.rounds.exhausted:
            self.covers = self._next_covers()
            if self.box is None and (self.rounds.spent > head_start or not self.covers):
                self._start_box(known)
            else:
                self._run_round()
            # Only a long search repays the set-up of more bounds, or a look at its exclusions.
            is_long = self.rounds.spent > head_start + _LONG_SEARCH
            if self.query.goal == MOST and not self.charged and (is_long or self.rounds.exhausted):
                self._bound_by_charges()
                if self._wanted and self.count <= covering.MOST_TERMS_FOR_LONGEST:
                    self.longest = LongestSearch(self._wanted)
            if is_long and self.best is not None and not_worth_proving(self._among_all(self.best)):
                break
        if self.best is None:
            return BestCover(None, self.bound, self.finished)
        bound = self.record if self.finished else self.bound
        return BestCover(self._among_all(self.best), bound, self.finished)

    def _among_all(self, among_usable: Mask) -> Mask:
        chosen = np.zeros_like(self.usable)
        chosen[self.usable] = among_usable
        return chosen

    def offer(self, descriptors: Mask) -> None:
        """Keep the best of some descriptors that meet the setting, if it beats the record."""
        sign = -1 if self.query.goal == MOST else 1
        if len(descriptors):
            best = descriptors[np.argmin(sign * descriptors.sum(axis=1))]
            best = self._padded(best.copy()) if self.query.goal == MOST else best
            if sign * best.sum() < sign * self.record:
                self.best, self.record = best, int(best.sum())

    def _padded(self, chosen: Mask) -> Mask:
        """Add the terms that cover the fewest more unflagged, for as long as α allows."""
        terms, unflagged = self.terms, self.query.unflagged
        while True:
            self.rounds.spent += 3 * len(terms.members)
            covered = terms.union(chosen)
            spare = self.query.alpha - unflagged @ covered
            added = np.where(chosen, spare + 1, terms.sums(unflagged * ~covered))
            cheapest = np.argsort(added, kind="stable")
            if added[cheapest[0]] > spare:
                return chosen
            chosen[cheapest[: max(1, (np.cumsum(added[cheapest]) <= spare // 2).sum())]] = True

    def _bound_by_charges(self) -> None:
        """Tighten the bound on the most terms, and try the cheapest terms as a descriptor."""
        query, terms = self.query, self.terms
        passes = int(np.clip(min(_LONG_SEARCH, self.rounds.budget) // len(terms.members), 1, 1000))
        charges = even_charges(terms.by_cell, query.unflagged, passes)
        cheapest = np.argsort(charges, kind="stable")
        self.most_possible = int((np.cumsum(charges[cheapest]) <= query.alpha * passes).sum())
        self.rounds.spent += passes * len(terms.members)
        self.charged, rank = True, np.argsort(cheapest)

        def covered_by_cheapest(count: int) -> int:
            return int(query.unflagged @ terms.union(rank < count))

        too_many = bisect_right(range(self.count), query.alpha, key=covered_by_cheapest)
        chosen = self._padded(rank < too_many - 1)
        if query.flagged @ ~terms.union(chosen) <= query.beta:
            self.offer(chosen[None])

    def _offer_points(self, points: Staircase, chosen: Mask) -> None:
        self.offer(chosen[(points.cost <= self.query.beta) & (points.gain >= self.least_gain)])

    def _run_round(self) -> None:
        if self.box:
            self.box.aim_at(self.query.beta, self.least_gain, self.record)
        if self.longest:
            self.longest.beat(self.record)
        self.rounds.run([search for search in (self.box, self.longest, *self.covers) if search])
        if self.longest:
            self.offer(self.longest.take_found())
        for cover in self.covers:
            self.offer(cover.take_found())
            if cover.finished:
                self.fewest_possible = max(self.fewest_possible, cover.limit + 1)
        if self.box:
            self.offer(self.box.take_found()[0])

    def _start_box(self, known: Staircase | None) -> None:
        query = self.query
        if known is None:
            explorer = Explorer(self.terms, query.flagged, query.unflagged)
            self.rounds.finish(explorer, share=0.25)
            known = explorer.staircase
            self._offer_points(known, known.chosen)
        slope = slope_between(known.hull(), query.beta, query.beta)
        self.box = WindowSearch(self.terms.trie, query.flagged, query.unflagged, slope, query.goal)

    @cached_property
    def _wanted(self) -> Wanted | None:
        """The query in bitsets, unless they would be too large."""
        query, counts = self.query, (self.query.flagged, self.query.unflagged)
        if self.count * sum(map(bitsets.word_count, counts)) > bitsets.MOST_WORDS:
            return None
        flagged, unflagged = (bitsets.bitsets(self.terms, each) for each in counts)
        return Wanted(flagged, unflagged, int(query.flagged.sum()) - query.beta, query.alpha)

    def _next_covers(self) -> list[CoverSearch]:
        """One search just below the record and, for the fewest terms, one at the bound."""
        query = self.query
        if (query.goal == MOST and self.best is not None) or self._wanted is None:
            return []
        deepest = min(self.count if self.best is None else self.record - 1, covering.DEEPEST)
        if deepest < self.fewest_possible:
            return []
        for cover in (unfinished := [cover for cover in self.covers if not cover.finished]):
            cover.tighten(deepest)
        running = {cover.limit: cover for cover in unfinished}
        limits = sorted({deepest, self.fewest_possible if query.goal == FEWEST else deepest})
        return [running.get(limit) or CoverSearch(self._wanted, limit) for limit in limits]
