"""Compare groups with everyone else, within strata.

Each group's strata are pooled into one effective two-by-two table. Its rates are the
Mantel-Haenszel rates of the two sides, and its size is such that its chi-squared is the
Cochran-Mantel-Haenszel statistic. Scoring that table by likelihood ratio keeps the skew of small
counts, which the chi-squared ignores. With one stratum it is the plain table.

The formulas below are for one stratum. It has n people, of whom the share p are flagged. The group
has n1 of them with x1 flags, and everyone else has n0 with x0 flags.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.kernels import in_place_kernel, inner
from fairflag.search.groups.scores import EFFECTIVE_TABLE, Tables, table_scores

Amounts = Counts | Floats
"""The rows or the flags of each cell. They need not be whole numbers."""


class Members(NamedTuple):
    """Group g holds ``cells[starts[g]:starts[g + 1]]``."""

    starts: Counts
    cells: Indices

    @classmethod
    def of(cls, masks: Iterable[Mask]) -> "Members":
        """List the cells that each mask holds."""
        listed = [mask.nonzero()[0].astype(np.int32) for mask in masks]
        starts = np.array([0, *map(len, listed)]).cumsum()
        return cls(starts, np.concatenate([np.empty(0, np.int32), *listed]))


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


# The columns of `Contrasts.sums`: a `Side` for the group, one for everyone else, and three more.
_ROWS, _FLAGGED, _COMPARED_ROWS, _COMPARED_FLAGGED, _HITS, _SPREAD = range(len(Side._fields))
_INSIDE = 0
_OUTSIDE = len(Side._fields)
_WEIGHT = 2 * len(Side._fields)  # The sum of n1 n0 / n, which is the Mantel-Haenszel weight.
_POOLED = _WEIGHT + 1  # The sum of that weight times p.
_JOINT = _WEIGHT + 2  # The sum of x1 x0 / n.
COLUMNS = _WEIGHT + 3
_SWAPPED_COLUMNS = np.r_[_OUTSIDE:_WEIGHT, _INSIDE:_OUTSIDE, _WEIGHT:COLUMNS]


def _divide_or_zero(numerator: Floats, denominator: Floats) -> Floats:
    return np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 0)


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Groups against everyone else. `sums` has one row for each group."""

    sums: Floats

    @classmethod
    def join(cls, parts: Sequence["Contrasts"]) -> "Contrasts":
        """The groups of all the `parts`, in order."""
        return cls(np.concatenate([np.empty((0, COLUMNS)), *(part.sums for part in parts)]))

    def __len__(self) -> int:
        return len(self.sums)

    def __getitem__(self, which: Any) -> "Contrasts":
        return Contrasts(self.sums[which])

    def swapped(self, which: Mask | bool = True) -> "Contrasts":
        """Exchange the two sides of the groups marked."""
        exchanged = np.asarray(self.sums.take(_SWAPPED_COLUMNS, axis=1))
        if which is True:
            return Contrasts(exchanged)
        return Contrasts(np.where(np.reshape(which, (-1, 1)), exchanged, self.sums))

    def complement(self) -> "Contrasts":
        """Those not flagged, with the sides exchanged, so that above 1 keeps its meaning."""
        unflagged = self.swapped()
        # (n1 - x1)(n0 - x0) / n, multiplied out.
        unflagged.joint[:] += self.weight - self.inside.hits - self.outside.hits
        unflagged.sums[:, _POOLED] = self.weight - self.sums[:, _POOLED]
        for side in (unflagged.inside, unflagged.outside):
            side.flagged[:] = side.rows - side.flagged
            side.compared_flagged[:] = side.compared_rows - side.compared_flagged
            side.hits[:] = np.maximum(self.weight - side.hits, 0)  # Rounding could leave it below.
        return unflagged

    def with_spreads(self, inside: Floats, outside: Floats) -> "Contrasts":
        """The same rates with other variances, as where people have weights.

        All sums are rescaled to those of as many independent people as would give that variance.
        """
        scale = _divide_or_zero(self.inside.spread + self.outside.spread, inside + outside)
        rescaled = Contrasts(self.sums * scale[:, None])
        rescaled.inside.spread[:] = inside * scale**2
        rescaled.outside.spread[:] = outside * scale**2
        return rescaled

    def with_head_counts(self, heads: "Contrasts") -> "Contrasts":
        """The same ratios and variances, with each side's people and flags taken from `heads`."""
        sums = self.sums.copy()
        for side in (_INSIDE, _OUTSIDE):
            sums[:, side : side + _HITS] = heads.sums[:, side : side + _HITS]
        return Contrasts(sums)

    @cached_property
    def inside(self) -> Side:
        """The group's sums."""
        return Side(*self.sums.T[_INSIDE:_OUTSIDE])

    @cached_property
    def outside(self) -> Side:
        """Everyone else's sums."""
        return Side(*self.sums.T[_OUTSIDE:_WEIGHT])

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
        # x1 n0 / n - x0 n1 / n is x1 - n1 p.
        return self.inside.hits - self.outside.hits

    @cached_property
    def rate(self) -> Floats:
        """The effective table's overall rate."""
        return _divide_or_zero(self.sums[:, _POOLED], self.weight)

    @property
    def rates(self) -> Floats:
        """The Mantel-Haenszel rates: a row for the groups, and one for everyone else."""
        return _divide_or_zero(np.array([self.inside.hits, self.outside.hits]), self.weight)

    @cached_property
    def effective_rows(self) -> tuple[Floats, Floats]:
        """The effective table's rows, inside and outside. Both are 0 if there is no comparison."""
        # A side's rate has the variance spread / weight². So has a plain rate of this many people.
        scale = self.weight**2 * self.rate * (1 - self.rate) * self._bessel_correction
        rows_in = _divide_or_zero(scale, self.inside.spread)
        rows_out = _divide_or_zero(scale, self.outside.spread)
        return rows_in, rows_out

    @property
    def effective_rows_for_odds(self) -> tuple[Floats, Floats]:
        """The rows of a table whose log odds ratio is as uncertain as the pooled one.

        Strata with rates near 0 or 1 pin down a difference of rates, but not a ratio of odds.
        """
        # The pooled log odds ratio has the variance 1 / V, where V is that of the surplus. The
        # effective table's has V / U², where U is what V would be if all strata had one rate.
        variance = self.inside.spread + self.outside.spread
        at_one_rate = self.weight * self.rate * (1 - self.rate) * self._bessel_correction
        shrinkage = _divide_or_zero(variance, at_one_rate) ** 2
        rows_in, rows_out = self.effective_rows
        return rows_in * shrinkage, rows_out * shrinkage

    @cached_property
    def _bessel_correction(self) -> Floats:
        """n / (n - 1). It cancels that in `spread`, so that one stratum keeps its own rows."""
        people = self.inside.compared_rows + self.outside.compared_rows
        return _divide_or_zero(people, people - 1)

    @cached_property
    def tables(self) -> Tables:
        """Each group's effective table, less its flags. No permutation changes any of it."""
        rows_in, rows_out = self.effective_rows
        rows_all = rows_in + rows_out
        # A surplus is a weight times a difference of rates, and the two tables share the latter.
        effective_weight = _divide_or_zero(rows_in * rows_out, rows_all)
        gain = _divide_or_zero(effective_weight, self.weight)

        tables = np.empty(len(self), EFFECTIVE_TABLE)
        tables["expected_flags"] = self.inside.flagged - self.surplus
        # Pearson's chi-squared is (gain × surplus)² / (effective weight × p (1 - p)).
        at_one_rate = self.weight * self.rate * (1 - self.rate)
        tables["chi_squared_scale"] = _divide_or_zero(gain, at_one_rate)
        tables["gain"] = gain
        tables["rows_in"] = rows_in
        tables["rows_all"] = rows_all
        tables["rate"] = self.rate
        return tables

    @cached_property
    def scores(self) -> Floats:
        """The log-likelihood ratio of each effective table."""
        return table_scores(self.inside.flagged.copy(), self.tables)


class _StratumCounts(NamedTuple):
    """The rows and the flags in each stratum."""

    rows: Floats
    flagged: Floats


def contrast(members: Members, rows: Amounts, flagged: Amounts, strata: Indices) -> Contrasts:
    """Compare each group with the other cells of the same strata, which may be in any order."""
    totals = _StratumCounts(
        rows=np.bincount(strata, rows).astype(np.float64, copy=False),
        flagged=np.bincount(strata, flagged).astype(np.float64, copy=False),
    )
    return _contrast_with(totals, members, rows, flagged, strata)


def plain_contrast(
    rows: Amounts, flagged: Amounts, everyone: float, all_flagged: float
) -> Contrasts:
    """Compare groups that have these counts with everyone else, where there are no strata."""
    one_cell_each = Members(np.arange(len(rows) + 1), np.arange(len(rows), dtype=np.int32))
    totals = _StratumCounts(np.array([everyone], float), np.array([all_flagged], float))
    return _contrast_with(totals, one_cell_each, rows, flagged, np.zeros(len(rows), np.int32))


def table_contrasts(
    rows_in: Counts, flagged_in: Counts, rows_out: Counts, flagged_out: Counts
) -> Contrasts:
    """Compare the two sides of each of some two-by-two tables."""
    own_stratum = np.arange(len(rows_in), dtype=np.int32)
    one_cell_each = Members(np.arange(len(rows_in) + 1), own_stratum)
    totals = _StratumCounts(
        rows=(rows_in + rows_out).astype(np.float64),
        flagged=(flagged_in + flagged_out).astype(np.float64),
    )
    contrasts = _contrast_with(totals, one_cell_each, rows_in, flagged_in, own_stratum)
    contrasts.outside.rows[:] = rows_out
    contrasts.outside.flagged[:] = flagged_out
    return contrasts


def _contrast_with(
    totals: _StratumCounts, members: Members, rows: Amounts, flagged: Amounts, strata: Indices
) -> Contrasts:
    stratum_count = len(totals.rows)
    held = _StratumCounts(np.zeros(stratum_count), np.zeros(stratum_count))
    touched = np.empty(stratum_count + 1, np.int64)
    sums = np.zeros((len(members.starts) - 1, COLUMNS))
    _sum_group_strata(members, rows, flagged, strata, totals, held, touched, sums)
    sums[:, _OUTSIDE + _ROWS] = totals.rows.sum() - sums[:, _INSIDE + _ROWS]
    sums[:, _OUTSIDE + _FLAGGED] = totals.flagged.sum() - sums[:, _INSIDE + _FLAGGED]
    return Contrasts(sums)


@in_place_kernel
def _sum_group_strata(
    members: Members,
    rows: Amounts,
    flagged: Amounts,
    strata: Indices,
    totals: _StratumCounts,
    held: _StratumCounts,
    touched: Counts,
    sums: Floats,
) -> None:
    """Fill in `sums`, with `held` for what a group has in the strata that `touched` lists.

    `held` is all zero between groups, so a group costs only as much as its cells.
    """
    for group in range(len(sums)):
        touched_count = 0
        run_rows = 0
        run_flagged = 0
        stop = np.uint64(members.starts[group + 1])
        for place in range(np.uint64(members.starts[group]), stop):
            # Neighbours mostly share a stratum, so a run of them is added up in registers.
            cell = np.uint64(members.cells[place])
            stratum = np.uint64(strata[cell])
            run_rows += rows[cell]
            run_flagged += flagged[cell]
            following = place + np.uint64(1)
            if following < stop and strata[np.uint64(members.cells[following])] == strata[cell]:
                continue
            touched[touched_count] = stratum
            if held.rows[stratum] == 0 and run_rows > 0:
                touched_count += 1
            held.rows[stratum] += run_rows
            held.flagged[stratum] += run_flagged
            run_rows = 0
            run_flagged = 0

        for position in range(touched_count):
            stratum = np.uint64(touched[position])
            add_stratum(
                sums[group],
                held.rows[stratum],
                held.flagged[stratum],
                totals.rows[stratum],
                totals.flagged[stratum],
            )
            held.rows[stratum] = 0.0
            held.flagged[stratum] = 0.0


@inner
def add_stratum(
    sums: Floats, rows_in: float, flagged_in: float, rows_all: float, flagged_all: float
) -> None:
    """Add one stratum's two-by-two table to a group's row of `Contrasts.sums`."""
    sums[_INSIDE + _ROWS] += rows_in
    sums[_INSIDE + _FLAGGED] += flagged_in
    rows_out = rows_all - rows_in
    flagged_out = flagged_all - flagged_in
    if rows_out == 0:  # The group has nobody to be compared with here.
        return
    sums[_INSIDE + _COMPARED_ROWS] += rows_in
    sums[_INSIDE + _COMPARED_FLAGGED] += flagged_in
    sums[_OUTSIDE + _COMPARED_ROWS] += rows_out
    sums[_OUTSIDE + _COMPARED_FLAGGED] += flagged_out

    # The Mantel-Haenszel risk ratio is the sum of x1 n0 / n over the sum of x0 n1 / n.
    sums[_INSIDE + _HITS] += flagged_in * rows_out / rows_all
    sums[_OUTSIDE + _HITS] += flagged_out * rows_in / rows_all

    # The two spreads add up to the hypergeometric variance of x1, n1 n0 p (1 - p) / (n - 1).
    weight = rows_in * rows_out / rows_all
    rate = flagged_all / rows_all
    variance = rate * (1 - rate) * rows_all / (rows_all - 1)
    sums[_INSIDE + _SPREAD] += weight * weight * variance / rows_in
    sums[_OUTSIDE + _SPREAD] += weight * weight * variance / rows_out

    sums[_WEIGHT] += weight
    sums[_POOLED] += weight * rate
    sums[_JOINT] += flagged_in * flagged_out / rows_all
