"""Leave one cluster out at a time, and see how far each comparison moves."""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.kernels import in_place_kernel, inner
from fairflag.search.groups.contrasts import Members

# The columns of a two-by-two table, and of what one cluster holds of it.
_ROWS_IN, _ROWS_OUT, _FLAGGED_IN, _FLAGGED_OUT = range(4)
# What leaving a cluster out does to the Mantel-Haenszel sums, and the people that it has.
_WEIGHT, _HITS_IN, _HITS_OUT, _PEOPLE_IN, _PEOPLE_OUT = range(5)
_NOTHING_LEFT = 1e-9  # Of the weight. Less than this is rounding.


class ClusterCounts(NamedTuple):
    """Owner o, a cell or a stratum, has the entries ``starts[o]:starts[o + 1]``.

    Each entry is what one `cluster` has there. They are numbered below `clusters`.
    """

    starts: Counts
    cluster: Counts
    rows: Floats
    flagged: Floats
    clusters: int


class Jackknife(NamedTuple):
    """For each comparison: its `variance`, and the `clusters` that take part in it.

    The last two are Kish's effective number of clusters on each side, by their people.
    """

    variance: Floats
    clusters: Floats
    effective_inside: Floats
    effective_outside: Floats

    @classmethod
    def empty(cls, comparisons: int) -> "Jackknife":
        return cls(*np.zeros((len(cls._fields), comparisons)))


def jackknife(
    comparison: Counts,
    tables: Floats,
    sides: tuple[Members, Members, bool],
    counts: ClusterCounts,
    slopes: Floats,
    found: Jackknife,
) -> None:
    """Fill in `found` for the statistic ``slopes[0] * rate inside - slopes[1] * rate outside``.

    Each of `tables` is one stratum of some `comparison`, whose strata stand together. `sides` has
    the owners inside each, those of the other side, and whether the latter hold the former too.
    """
    held = np.zeros((counts.clusters, 4))
    changes = np.zeros((counts.clusters, 5))
    is_listed = np.zeros(counts.clusters, np.bool_)
    listed = np.empty(counts.clusters, np.int64)
    inside, others, others_hold_inside = sides
    firsts = np.append(np.flatnonzero(np.diff(comparison, prepend=-1)), len(comparison))
    _leave_each_out(
        firsts,
        comparison,
        tables,
        inside,
        others,
        others_hold_inside,
        counts,
        slopes,
        _Scratch(held, changes, is_listed, listed),
        found,
    )


class _Scratch(NamedTuple):
    """By cluster, and all zero between uses. `listed` has the clusters that are in a stratum."""

    held: Floats
    changes: Floats
    is_listed: Mask
    listed: Counts


@in_place_kernel
def _leave_each_out(
    firsts: Counts,
    comparison: Counts,
    tables: Floats,
    inside: Members,
    others: Members,
    others_hold_inside: bool,
    counts: ClusterCounts,
    slopes: Floats,
    scratch: _Scratch,
    found: Jackknife,
) -> None:
    # The sums are over strata, so leaving a cluster out changes only the terms of its own strata.
    for run in range(len(firsts) - 1):
        weight = 0.0
        hits_in = 0.0
        hits_out = 0.0
        for part in range(firsts[run], firsts[run + 1]):
            table = tables[part]
            if table[_ROWS_IN] == 0 or table[_ROWS_OUT] == 0:
                continue
            own = inside.cells[inside.starts[part] : inside.starts[part + 1]]
            theirs = others.cells[others.starts[part] : others.starts[part + 1]]
            listed = _gather(own, _ROWS_IN, _FLAGGED_IN, counts, scratch, np.int64(0))
            listed = _gather(theirs, _ROWS_OUT, _FLAGGED_OUT, counts, scratch, listed)
            _note_changes(table, others_hold_inside, scratch, listed)
            terms = _terms(
                table[_ROWS_IN], table[_ROWS_OUT], table[_FLAGGED_IN], table[_FLAGGED_OUT]
            )
            weight += terms[_WEIGHT]
            hits_in += terms[_HITS_IN]
            hits_out += terms[_HITS_OUT]
        _sum_up(comparison[firsts[run]], (weight, hits_in, hits_out), slopes, scratch, found)


@inner
def _terms(
    rows_in: float, rows_out: float, flagged_in: float, flagged_out: float
) -> tuple[float, float, float]:
    """One stratum's terms of the Mantel-Haenszel weight, and of each side's sum."""
    rows = rows_in + rows_out
    if rows <= 0:
        return 0.0, 0.0, 0.0
    return rows_in * rows_out / rows, flagged_in * rows_out / rows, flagged_out * rows_in / rows


@inner
def _gather(
    owners: Indices,
    rows_column: int,
    flagged_column: int,
    counts: ClusterCounts,
    scratch: _Scratch,
    listed: np.int64,
) -> np.int64:
    """Add what each cluster has of these owners to `held`. Return how many are listed now."""
    for owner in owners:
        for entry in range(np.uint64(counts.starts[owner]), np.uint64(counts.starts[owner + 1])):
            cluster = np.uint64(counts.cluster[entry])
            if not scratch.is_listed[cluster]:
                scratch.is_listed[cluster] = True
                scratch.listed[listed] = cluster
                listed += 1
            scratch.held[cluster, rows_column] += counts.rows[entry]
            scratch.held[cluster, flagged_column] += counts.flagged[entry]
    return listed


@inner
def _note_changes(
    table: Floats, others_hold_inside: bool, scratch: _Scratch, listed: np.int64
) -> None:
    """Add to `changes` what each listed cluster's absence does to this stratum's terms."""
    held = scratch.held
    whole = _terms(table[_ROWS_IN], table[_ROWS_OUT], table[_FLAGGED_IN], table[_FLAGGED_OUT])
    for place in range(listed):
        cluster = np.uint64(scratch.listed[place])
        if others_hold_inside:
            held[cluster, _ROWS_OUT] -= held[cluster, _ROWS_IN]
            held[cluster, _FLAGGED_OUT] -= held[cluster, _FLAGGED_IN]
        without = _terms(
            table[_ROWS_IN] - held[cluster, _ROWS_IN],
            table[_ROWS_OUT] - held[cluster, _ROWS_OUT],
            table[_FLAGGED_IN] - held[cluster, _FLAGGED_IN],
            table[_FLAGGED_OUT] - held[cluster, _FLAGGED_OUT],
        )
        for term in range(3):
            scratch.changes[cluster, term] += without[term] - whole[term]
        scratch.changes[cluster, _PEOPLE_IN] += held[cluster, _ROWS_IN]
        scratch.changes[cluster, _PEOPLE_OUT] += held[cluster, _ROWS_OUT]
        scratch.is_listed[cluster] = False
        for column in range(4):
            held[cluster, column] = 0.0


@inner
def _sum_up(
    comparison: int,
    sums: tuple[float, float, float],
    slopes: Floats,
    scratch: _Scratch,
    found: Jackknife,
) -> None:
    """Turn the `changes` into one comparison's variance and its numbers of clusters."""
    changes = scratch.changes
    rate_in = sums[_HITS_IN] / sums[_WEIGHT]
    rate_out = sums[_HITS_OUT] / sums[_WEIGHT]
    clusters = 0
    total = 0.0
    total_squares = 0.0
    people_in = 0.0
    people_out = 0.0
    squares_in = 0.0
    squares_out = 0.0
    for cluster in range(len(changes)):
        change = changes[cluster]
        if change[_PEOPLE_IN] == 0 and change[_PEOPLE_OUT] == 0:
            continue
        weight = sums[_WEIGHT] + change[_WEIGHT]
        if weight > _NOTHING_LEFT * sums[_WEIGHT]:
            shift_in = (sums[_HITS_IN] + change[_HITS_IN]) / weight - rate_in
            shift_out = (sums[_HITS_OUT] + change[_HITS_OUT]) / weight - rate_out
            shift = slopes[0, comparison] * shift_in - slopes[1, comparison] * shift_out
            total += shift
            total_squares += shift * shift
        else:  # The whole comparison rests on this one cluster.
            total_squares = np.inf
        clusters += 1
        people_in += change[_PEOPLE_IN]
        people_out += change[_PEOPLE_OUT]
        squares_in += change[_PEOPLE_IN] ** 2
        squares_out += change[_PEOPLE_OUT] ** 2
        for column in range(5):
            change[column] = 0.0
    if clusters:
        # Tukey's (J - 1) / J times the sum of squares about their mean.
        found.variance[comparison] = (total_squares - total**2 / clusters) * (1 - 1 / clusters)
        found.clusters[comparison] = clusters
        found.effective_inside[comparison] = people_in**2 / squares_in
        found.effective_outside[comparison] = people_out**2 / squares_out
