"""Compare groups with everyone else, within strata.

Each group's strata are pooled into one effective two-by-two table. Its rates are the
Mantel-Haenszel rates of the two sides, and its size is such that its chi-squared is the
Cochran-Mantel-Haenszel statistic. Scoring that table by likelihood ratio keeps the skew of small
counts, which the chi-squared ignores. With one stratum it is the plain table.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.kernels import inner, kernel
from fairflag.search.groups.scores import EFFECTIVE_TABLE, Tables, table_scores


class Members(NamedTuple):
    """Group g holds ``cells[starts[g]:starts[g + 1]]``."""

    starts: Counts
    cells: Indices

    @classmethod
    def of(cls, masks: Iterable[Mask]) -> "Members":
        """List the cells that each mask holds."""
        cells = [np.flatnonzero(mask).astype(np.int32) for mask in masks]
        starts = np.cumsum([0, *map(len, cells)])
        return cls(starts, np.concatenate([np.empty(0, np.int32), *cells]))


class Side(NamedTuple):
    """Sums over strata for the group, or for everyone else.

    All but the first two are over the strata that hold both sides. `hits` is the side's
    Mantel-Haenszel sum, and `spread` its variance if flags fall at random.
    """

    rows: Floats
    flagged: Floats
    compared_rows: Floats
    compared_flagged: Floats
    hits: Floats
    spread: Floats


_SIDE = len(Side._fields)
_WEIGHT, _POOLED, _JOINT, COLUMNS = range(2 * _SIDE, 2 * _SIDE + 4)
_SWAPPED = np.r_[_SIDE : 2 * _SIDE, :_SIDE, _WEIGHT:COLUMNS]


def _divide(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Groups against everyone else. `sums` has one row for each group."""

    sums: Floats

    @classmethod
    def join(cls, parts: Sequence["Contrasts"]) -> "Contrasts":
        return cls(np.concatenate([np.empty((0, COLUMNS)), *(part.sums for part in parts)]))

    def __len__(self) -> int:
        return len(self.sums)

    def __getitem__(self, which: Any) -> "Contrasts":
        return Contrasts(self.sums[which])

    def swapped(self, which: Mask | bool = True) -> "Contrasts":
        """Exchange the two sides of the groups marked."""
        return Contrasts(np.where(np.reshape(which, (-1, 1)), self.sums[:, _SWAPPED], self.sums))

    def complement(self) -> "Contrasts":
        """Those not flagged, with the sides exchanged, so that above 1 keeps its meaning."""
        turned = self.swapped()
        turned.joint[:] += self.weight - self.inside.hits - self.outside.hits
        turned.sums[:, _POOLED] = self.weight - self.sums[:, _POOLED]
        for side in (turned.inside, turned.outside):
            side.flagged[:] = side.rows - side.flagged
            side.compared_flagged[:] = side.compared_rows - side.compared_flagged
            side.hits[:] = np.maximum(self.weight - side.hits, 0)
        return turned

    @cached_property
    def inside(self) -> Side:
        return Side(*self.sums.T[:_SIDE])

    @cached_property
    def outside(self) -> Side:
        return Side(*self.sums.T[_SIDE : 2 * _SIDE])

    @property
    def weight(self) -> Floats:
        """What `hits` would be if everyone were flagged."""
        return self.sums[:, _WEIGHT]

    @property
    def joint(self) -> Floats:
        """Taking this from each side's `hits` gives the sums of the odds ratio."""
        return self.sums[:, _JOINT]

    @property
    def surplus(self) -> Floats:
        """Flags in the group, less those expected if they fell at random within strata."""
        return self.inside.hits - self.outside.hits

    @cached_property
    def rate(self) -> Floats:
        """The effective table's overall rate."""
        return _divide(self.sums[:, _POOLED], self.weight)

    @property
    def rates(self) -> Floats:
        """The Mantel-Haenszel rates: a row for the groups, and one for everyone else."""
        return _divide(np.array([self.inside.hits, self.outside.hits]), self.weight)

    @cached_property
    def effective_rows(self) -> tuple[Floats, Floats]:
        """The effective table's rows, inside and outside. Both are 0 if there is no comparison."""
        scale = self.weight**2 * self.rate * (1 - self.rate) * self._bessel
        return _divide(scale, self.inside.spread), _divide(scale, self.outside.spread)

    @property
    def effective_rows_for_odds(self) -> tuple[Floats, Floats]:
        """The rows of a table whose log odds ratio is as uncertain as the pooled one.

        Strata with rates near 0 or 1 pin down a difference of rates, but not a ratio of odds.
        """
        unstratified = self.weight * self.rate * (1 - self.rate) * self._bessel
        shrink = _divide(self.inside.spread + self.outside.spread, unstratified) ** 2
        return self.effective_rows[0] * shrink, self.effective_rows[1] * shrink

    @cached_property
    def _bessel(self) -> Floats:
        people = self.inside.compared_rows + self.outside.compared_rows
        return _divide(people, people - 1)

    @cached_property
    def tables(self) -> Tables:
        """Each group's effective table, less its flags. No permutation changes any of it."""
        rows_in, rows_out = self.effective_rows
        rows_all = rows_in + rows_out
        gain = _divide(_divide(rows_in * rows_out, rows_all), self.weight)
        expected = self.inside.flagged - self.surplus
        chi_squared_scale = _divide(gain, self.weight * self.rate * (1 - self.rate))
        columns = [expected, chi_squared_scale, gain, rows_in, rows_all, self.rate]
        return np.column_stack(columns).view(EFFECTIVE_TABLE)[:, 0]

    @cached_property
    def scores(self) -> Floats:
        """The log-likelihood ratio of each effective table."""
        return table_scores(self.inside.flagged.copy(), self.tables)


def contrast(members: Members, rows: Counts, flagged: Counts, strata: Indices) -> Contrasts:
    """Compare each group with the other cells of the same strata, which may be in any order."""
    totals = np.stack([np.bincount(strata, rows), np.bincount(strata, flagged)], 1, dtype=float)
    return _within(totals, members, rows, flagged, strata)


def plain_contrast(rows: Counts, flagged: Counts, everyone: int, all_flagged: int) -> Contrasts:
    """Compare groups that have these counts with everyone else, where there are no strata."""
    alone = Members(np.arange(len(rows) + 1), np.arange(len(rows), dtype=np.int32))
    totals = np.array([[everyone, all_flagged]], float)
    return _within(totals, alone, rows, flagged, np.zeros_like(alone.cells))


def _within(
    totals: Floats, members: Members, rows: Counts, flagged: Counts, strata: Indices
) -> Contrasts:
    sums = np.zeros((len(members.starts) - 1, COLUMNS))
    _sum_strata(members, rows, flagged, strata, totals, sums)
    sums[:, _SIDE : _SIDE + 2] = totals.sum(axis=0) - sums[:, :2]
    return Contrasts(sums)


@kernel
def _sum_strata(
    members: Members, rows: Counts, flagged: Counts, strata: Indices, totals: Floats, sums: Floats
) -> None:
    # `held` is all zero between groups, so a group costs only as much as its cells.
    held, touched = np.zeros(totals.shape), np.empty(len(totals) + 1, np.int64)
    for group in range(len(sums)):
        cells = members.cells[members.starts[group] : members.starts[group + 1]]
        count = people = flags = 0
        for place in range(len(cells)):
            cell = np.uint64(cells[place])
            stratum, people, flags = strata[cell], people + rows[cell], flags + flagged[cell]
            # Neighbours mostly share a stratum, and are added up in registers.
            if place + 1 == len(cells) or strata[np.uint64(cells[place + 1])] != stratum:
                touched[count] = stratum
                count += held[stratum, 0] == 0 and people > 0
                held[stratum, 0], people = held[stratum, 0] + people, 0
                held[stratum, 1], flags = held[stratum, 1] + flags, 0
        for stratum in touched[:count]:
            add_stratum(sums[group], held[stratum], totals[stratum])
            held[stratum, 0] = held[stratum, 1] = 0.0


@inner
def add_stratum(sums: Floats, held: Floats, totals: Floats) -> None:
    """Add a stratum, given the rows and flags `held` by the group and those of both sides."""
    people, rate = totals[0], totals[1] / totals[0]
    rows = held[0], people - held[0]
    flagged = held[1], totals[1] - held[1]
    sums[0] += rows[0]
    sums[1] += flagged[0]
    if rows[1] == 0:
        return
    weight = rows[0] * rows[1] / people
    variance = rate * (1 - rate) * people / (people - 1)
    for side in range(2):
        sums[side * _SIDE + 2] += rows[side]
        sums[side * _SIDE + 3] += flagged[side]
        sums[side * _SIDE + 4] += flagged[side] * rows[1 - side] / people
        sums[side * _SIDE + 5] += weight * weight * variance / rows[side]
    sums[_WEIGHT] += weight
    sums[_POOLED] += weight * rate
    sums[_JOINT] += flagged[0] * flagged[1] / people
