"""Run resumable searches side by side, a slice of work at a time.

Searches learn from each other only between rounds, and slices are counted in work, so answers do
not depend on the number of cores or their speed. Ctrl-C waits for one slice at most.

A unit of work is about one visit of a cell, which takes a nanosecond or two.
"""

from collections.abc import Sequence
from typing import Protocol

from fairflag.progress import advance, listening
from fairflag.threads import on_all_cores

# A shorter slice would be mostly Python's overhead, and a longer one would keep Ctrl-C waiting.
_SHORTEST_SLICE = 50_000
_LONGEST_SLICE = 20_000_000
# A round adds a third to the work so far, so little is wasted when one search finishes early.
_SPENT_PER_ROUND = 3
# Less work than this takes no longer than starting threads does.
_WORTH_THREADS = 400_000


class Resumable(Protocol):
    """A search that can stop, and go on from where it was."""

    @property
    def finished(self) -> bool:
        """Whether nothing is left to search."""

    def run(self, work: int) -> int:
        """Search on for about this much work, and return how much was done."""


class Rounds:
    """A budget of work, spent in slices that grow with the work already done."""

    def __init__(self, budget: int, task: str) -> None:
        self.budget = budget
        self.spent = 0
        self._task = task

    @property
    def exhausted(self) -> bool:
        return self.spent >= self.budget

    def run(self, searches: Sequence[Resumable]) -> None:
        """Give each search one slice."""
        work = self._slice_for(len(searches))
        if len(searches) > 1 and work * len(searches) >= _WORTH_THREADS:
            with listening(lambda *_: None):  # Progress is the budget's, not the round's.
                self.spent += sum(on_all_cores(lambda search: search.run(work), searches))
        else:
            self.spent += sum(search.run(work) for search in searches)
        advance(self._task, min(self.spent, self.budget), max(self.budget, 1))

    def finish(self, search: Resumable, share: float = 1.0) -> None:
        """Run one search to its end, or until it has used a share of the budget that is left."""
        stop = self.spent + share * (self.budget - self.spent)
        while not search.finished and self.spent < stop:
            self.run([search])

    def _slice_for(self, searches: int) -> int:
        grown = self.spent // (_SPENT_PER_ROUND * searches)
        wanted = min(max(grown, _SHORTEST_SLICE), _LONGEST_SLICE)
        affordable = int(self.budget - self.spent) // searches + 1
        return max(min(wanted, affordable), 1)
