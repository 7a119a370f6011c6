"""Find the smallest, the largest or any descriptor for one setting of α and β."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Integers, Mask
from fairflag.search.cover.bitsets import MOST_BITSET_WORDS, Bitsets, word_count
from fairflag.search.cover.covering import Wanted
from fairflag.search.cover.local_search import Explorer
from fairflag.search.cover.longest import MOST_TERMS_FOR_LONGEST, LongestSearch, even_charges
from fairflag.search.cover.shortest import GREATEST_SIZE_LIMIT, ShortestSearch
from fairflag.search.cover.staircase import Staircase, slope_between
from fairflag.search.cover.window import Goal
from fairflag.search.cover.window_search import WindowSearch
from fairflag.search.rounds import Rounds
from fairflag.search.trie import Terms

# Python's own time is charged to the budget too, so that many small queries also use it up.
_CALL_WORK = 100_000
_SET_UP_WORK_PER_MEMBER = 10
_PADDING_WORK_PER_MEMBER = 3
# Most settings are easy, and yield to the search by size in this much work, before the box search
# is built.
_HEAD_START = 1_000_000
# Only a search this long repays the set-up of more bounds, or a look at its exclusions.
_LONG_SEARCH = 30_000_000
# The local search that gives the box search its slope may use this share of the budget.
_LOCAL_SEARCH_SHARE = 0.25
# Charges are as even as they will get after this many passes.
_MOST_PASSES = 1000

DescriptorCheck = Callable[[Mask], object]
"""Says yes or no of the terms of a descriptor."""


class Query(NamedTuple):
    """Cover at most `alpha` unflagged people and all but `beta` flagged, with `usable` terms."""

    terms: Terms
    flagged: Integers
    unflagged: Integers
    alpha: int
    beta: int
    goal: Goal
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
    not_worth_proving: DescriptorCheck = lambda _: False,
) -> BestCover:
    """Solve a query within the budget.

    `known` holds good descriptors made of usable terms. A long search stops early if its best
    descriptor is `not_worth_proving`.
    """
    rounds.spent += len(query.terms.members) + _CALL_WORK
    # These are the steps of Davidson and Ravi's Algorithm 1, which at α = 0 settles the largest
    # descriptor: strike out the terms that cover too many unflagged, and try all the rest at once.
    usable = query.usable & (query.terms.sums(query.unflagged) <= query.alpha)
    if query.goal != Goal.MOST:
        if query.beta >= query.flagged.sum():
            return BestCover(np.zeros_like(usable), bound=0, finished=True)
        usable &= query.terms.sums(query.flagged) > 0
    covered = query.terms.union(usable)
    if query.flagged @ ~covered > query.beta:
        return BestCover(None, bound=0, finished=True)
    all_will_do = query.unflagged @ covered <= query.alpha
    if all_will_do and query.goal != Goal.FEWEST:
        return BestCover(usable, bound=int(usable.sum()), finished=True)

    portfolio = _Portfolio(query, usable, rounds)
    if all_will_do:
        portfolio.offer(np.ones((1, usable.sum()), np.bool_))
    return portfolio.run(known, not_worth_proving)


class _Portfolio:
    """Runs the box search and the searches by size side by side, until any has the answer.

    It numbers only the `usable` terms. The `best` descriptor so far has `record` of them.
    """

    def __init__(self, query: Query, usable: Mask, rounds: Rounds) -> None:
        self.query = query
        self.usable = usable
        self.rounds = rounds
        self.terms = query.terms.take(np.flatnonzero(usable))
        self.least_gain = max(0, int(query.unflagged.sum()) - query.alpha)
        self.wants_most = query.goal == Goal.MOST

        self.best: Mask | None = None
        self.record = -1 if self.wants_most else self.terms.total + 1
        # Had no terms, or all of them, been the answer, then `solve` would have given it.
        self.fewest_possible = 1
        self.most_possible = self.terms.total - 1

        self.box: WindowSearch | None = None
        self.shortest: list[ShortestSearch] = []
        self.longest: LongestSearch | None = None
        self.has_charged = False

    @property
    def finished(self) -> bool:
        if any(search and search.finished for search in (self.box, self.longest)):
            return True
        if self.best is None:
            return self.fewest_possible > self.terms.total
        return self.query.goal == Goal.ANY or self.record == self.bound

    @property
    def bound(self) -> int:
        """A size that no descriptor improves on."""
        return self.most_possible if self.wants_most else self.fewest_possible

    def run(self, known: Staircase | None, not_worth_proving: DescriptorCheck) -> BestCover:
        rounds = self.rounds
        if known is not None:
            self._offer_points(known, known.chosen[:, self.usable])
        rounds.spent += _SET_UP_WORK_PER_MEMBER * len(self.terms.members)
        end_of_head_start = rounds.spent + _HEAD_START

        while not self.finished and not rounds.exhausted:
            self.shortest = self._next_shortest_searches()
            if self.box is None and (rounds.spent > end_of_head_start or not self.shortest):
                self._start_box_search(known)
            else:
                self._run_round()
            is_long = rounds.spent > end_of_head_start + _LONG_SEARCH
            if self.wants_most and not self.has_charged and (is_long or rounds.exhausted):
                self._bound_by_charges()
                if self._wanted and self.terms.total <= MOST_TERMS_FOR_LONGEST:
                    self.longest = LongestSearch(self._wanted)
            if is_long and self.best is not None and not_worth_proving(self._among_all(self.best)):
                break

        if self.best is None:
            return BestCover(None, self.bound, self.finished)
        bound = self.record if self.finished else self.bound
        return BestCover(self._among_all(self.best), bound, self.finished)

    def offer(self, descriptors: Mask) -> None:
        """Keep the best of some descriptors that meet the setting, if it beats the record."""
        if len(descriptors) == 0:
            return
        sizes = descriptors.sum(axis=1)
        if self.wants_most:
            candidate = self._padded(descriptors[np.argmax(sizes)].copy())
            is_better = candidate.sum() > self.record
        else:
            candidate = descriptors[np.argmin(sizes)]
            is_better = candidate.sum() < self.record
        if is_better:
            self.best = candidate
            self.record = int(candidate.sum())

    def _offer_points(self, points: Staircase, chosen: Mask) -> None:
        meets_setting = (points.cost <= self.query.beta) & (points.gain >= self.least_gain)
        self.offer(chosen[meets_setting])

    def _among_all(self, among_usable: Mask) -> Mask:
        chosen = np.zeros_like(self.usable)
        chosen[self.usable] = among_usable
        return chosen

    def _padded(self, chosen: Mask) -> Mask:
        """Add the terms that cover the fewest more unflagged, for as long as α allows."""
        unflagged = self.query.unflagged
        while True:
            self.rounds.spent += _PADDING_WORK_PER_MEMBER * len(self.terms.members)
            covered = self.terms.union(chosen)
            spare = self.query.alpha - unflagged @ covered
            added = self.terms.sums(np.where(covered, 0, unflagged))
            added[chosen] = spare + 1  # So that none is chosen twice.
            cheapest = np.argsort(added, kind="stable")
            if added[cheapest[0]] > spare:
                return chosen
            # Each term makes others cheaper, so only half of what is spare goes before a recount.
            affordable = np.count_nonzero(np.cumsum(added[cheapest]) <= spare // 2)
            chosen[cheapest[: max(int(affordable), 1)]] = True

    def _bound_by_charges(self) -> None:
        """Tighten the bound on the most terms, and try the cheapest terms as a descriptor."""
        query = self.query
        terms = self.terms
        work = min(_LONG_SEARCH, self.rounds.budget)
        passes = int(np.clip(work // len(terms.members), 1, _MOST_PASSES))
        charges = even_charges(terms.by_cell, query.unflagged, passes)
        cheapest = np.argsort(charges, kind="stable")
        is_affordable = np.cumsum(charges[cheapest]) <= query.alpha * passes
        self.most_possible = int(is_affordable.sum())
        self.rounds.spent += passes * len(terms.members)
        self.has_charged = True

        rank = np.argsort(cheapest)

        def covered_by_cheapest(count: int) -> int:
            return int(query.unflagged @ terms.union(rank < count))

        too_many = bisect_right(range(terms.total), query.alpha, key=covered_by_cheapest)
        chosen = self._padded(rank < too_many - 1)
        if query.flagged @ ~terms.union(chosen) <= query.beta:
            self.offer(chosen[None])

    def _run_round(self) -> None:
        if self.box:
            self.box.aim_at(self.query.beta, self.least_gain, self.record)
        if self.longest:
            self.longest.beat(self.record)
        self.rounds.run([search for search in (self.box, self.longest, *self.shortest) if search])

        if self.longest:
            self.offer(self.longest.take_found())
        for search in self.shortest:
            self.offer(search.take_found())
            if search.finished:
                self.fewest_possible = max(self.fewest_possible, search.limit + 1)
        if self.box:
            descriptors, _, _ = self.box.take_found()
            self.offer(descriptors)

    def _start_box_search(self, known: Staircase | None) -> None:
        query = self.query
        if known is None:
            explorer = Explorer(self.terms, query.flagged, query.unflagged)
            self.rounds.finish(explorer, share=_LOCAL_SEARCH_SHARE)
            known = explorer.staircase
            self._offer_points(known, known.chosen)
        slope = slope_between(known.hull(), query.beta, query.beta)
        self.box = WindowSearch(self.terms.trie, query.flagged, query.unflagged, slope, query.goal)

    @cached_property
    def _wanted(self) -> Wanted | None:
        """The query in bitsets, unless they would be too large."""
        query = self.query
        words_per_term = word_count(query.flagged) + word_count(query.unflagged)
        if self.terms.total * words_per_term > MOST_BITSET_WORDS:
            return None
        return Wanted(
            flagged=Bitsets.of(self.terms, query.flagged),
            unflagged=Bitsets.of(self.terms, query.unflagged),
            flagged_needed=int(query.flagged.sum()) - query.beta,
            unflagged_allowed=query.alpha,
        )

    def _next_shortest_searches(self) -> list[ShortestSearch]:
        """One search just below the record and, for the fewest terms, one at the bound."""
        if self.wants_most and self.best is not None:  # They were only to find a first descriptor.
            return []
        if self._wanted is None:
            return []
        below_record = self.terms.total if self.best is None else self.record - 1
        highest_limit = min(below_record, GREATEST_SIZE_LIMIT)
        if highest_limit < self.fewest_possible:
            return []

        by_limit = {}
        for search in self.shortest:
            if not search.finished:
                search.tighten(highest_limit)
                by_limit[search.limit] = search
        limits = {highest_limit}
        if self.query.goal == Goal.FEWEST:
            limits.add(self.fewest_possible)
        return [
            by_limit.get(limit) or ShortestSearch(self._wanted, limit) for limit in sorted(limits)
        ]
