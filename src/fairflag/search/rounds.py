"""Run resumable searches side by side, a slice of work at a time.

Searches learn from each other only between rounds, and slices are counted in work, so answers do
not depend on the number of cores or their speed. Ctrl-C waits for one slice at most.
"""

from collections.abc import Sequence
from typing import Protocol

from fairflag.progress import advance, listening
from fairflag.threads import on_all_cores

_FIRST_SLICE, _LONGEST_SLICE = 50_000, 20_000_000
_WORTH_THREADS = 400_000


class Resumable(Protocol):
    @property
    def finished(self) -> bool:
        """Whether nothing is left to search."""

    def run(self, work: int) -> int:
        """Search on for about this much work, and return how much was done."""


class Rounds:
    """A budget of work, spent in slices that grow with the work already done."""

    def __init__(self, budget: int, task: str) -> None:
        self.budget, self.spent, self._task = budget, 0, task

    @property
    def exhausted(self) -> bool:
        return self.spent >= self.budget

    def run(self, searches: Sequence[Resumable]) -> None:
        """Give each search one slice."""
        count = len(searches)
        work = min(max(self.spent // (3 * count), _FIRST_SLICE), _LONGEST_SLICE)
        work = max(1, min(work, int(self.budget - self.spent) // count + 1))
        if count > 1 and work * count >= _WORTH_THREADS:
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
