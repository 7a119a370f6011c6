"""What a design is asked about: who is compared with whom."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Integers
from fairflag.search.groups.contrasts import Contrasts, Members, table_contrasts


class SideMembers(NamedTuple):
    """The cells `inside` a run of comparisons from the `first`, and the `others` that they face.

    Without `others`, each faces everyone else.
    """

    first: int
    inside: Members
    others: Members | None = None


class Comparisons(ABC):
    """Some groups of cells, each set against other cells of the same `strata`.

    They hold no counts, so the same comparisons serve for any rate and any period.
    """

    strata: Indices

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def contrast(self, rows: Counts, flagged: Counts) -> Contrasts:
        """Pool each comparison's strata, taking these counts to be of independent people."""

    @abstractmethod
    def members(self) -> Iterator[SideMembers]:
        """List the cells of each side, for a few comparisons at a time to bound the memory."""

    @property
    def is_within_one_stratum(self) -> bool:
        """Whether each is limited to a single combination of the controls."""
        return False

    def by_stratum(self) -> Iterator["StratumComparisons"]:
        """Take the comparisons apart, into one for each stratum in which a group has cells."""
        for members in self.members():
            yield StratumComparisons.of(members, self.strata)


@dataclass(frozen=True, eq=False)
class StratumComparisons(Comparisons):
    """Comparisons within one `stratum` each. Each is a part of some other `comparison`.

    The parts of one comparison stand together.
    """

    comparison: Integers
    stratum: Integers
    inside: Members
    others: Members | None
    strata: Indices

    @classmethod
    def of(cls, members: SideMembers, strata: Indices) -> "StratumComparisons":
        stratum_count = int(strata.max()) + 1
        keys, inside = _split_by_stratum(members.inside, strata, stratum_count)
        others = None
        if members.others is not None:
            other_keys, others = _split_by_stratum(members.others, strata, stratum_count)
            keys, own, theirs = np.intersect1d(keys, other_keys, True, return_indices=True)
            inside = take_members(inside, own)
            others = take_members(others, theirs)
        comparison, stratum = np.divmod(keys, stratum_count)
        return cls(members.first + comparison, stratum, inside, others, strata)

    def __len__(self) -> int:
        return len(self.comparison)

    def sides(self, counts: Counts) -> tuple[Counts, Counts]:
        """Add one count for each cell up, inside each group and on its other side."""
        inside = _sums_of(self.inside, counts)
        if self.others is not None:
            return inside, _sums_of(self.others, counts)
        totals = np.bincount(self.strata, counts).astype(np.int64)
        return inside, totals[self.stratum] - inside

    def contrast(self, rows: Counts, flagged: Counts) -> Contrasts:
        rows_in, rows_out = self.sides(rows)
        flagged_in, flagged_out = self.sides(flagged)
        return table_contrasts(rows_in, flagged_in, rows_out, flagged_out)

    def members(self) -> Iterator[SideMembers]:
        yield SideMembers(0, self.inside, self.others)

    def by_stratum(self) -> Iterator["StratumComparisons"]:
        itself = np.arange(len(self))
        yield StratumComparisons(itself, self.stratum, self.inside, self.others, self.strata)

    def add_to(self, totals: Floats, parts: Floats) -> None:
        """Add a figure of each part, or a row of figures, to that of its comparison."""
        firsts = np.flatnonzero(np.diff(self.comparison, prepend=-1))
        if len(firsts):
            totals[self.comparison[firsts]] += np.add.reduceat(parts, firsts)


def take_members(members: Members, groups: Integers) -> Members:
    """The cells of some groups, in that order."""
    lengths = np.diff(members.starts)[groups]
    starts = np.concatenate([[0], np.cumsum(lengths)])
    # Each cell moves by as much as the start of its group does.
    places = np.arange(starts[-1]) + np.repeat(members.starts[groups] - starts[:-1], lengths)
    return Members(starts, members.cells[places])


def _split_by_stratum(members: Members, strata: Indices, count: int) -> tuple[Integers, Members]:
    """Each group's cells in each stratum, under the rising key ``group * count + stratum``."""
    lengths = np.diff(members.starts)
    if count == 1:
        occupied = np.flatnonzero(lengths)
        return occupied, Members(
            np.append(members.starts[occupied], members.starts[-1]), members.cells
        )
    keys = np.repeat(np.arange(len(lengths)) * count, lengths) + strata[members.cells]
    order = np.argsort(keys, kind="stable")  # Usually in order already, which is quick.
    keys = keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[firsts], Members(np.append(firsts, len(keys)), members.cells[order])


def _sums_of(members: Members, counts: Counts) -> Counts:
    """Each group has at least one cell."""
    if not len(members.cells):
        return np.zeros(0, np.int64)
    return np.add.reduceat(counts[members.cells], members.starts[:-1])
