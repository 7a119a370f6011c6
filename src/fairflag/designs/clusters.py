"""Allow for people who share an office or a household, and so are not flagged independently."""

from collections.abc import Callable

import numpy as np

from fairflag.arrays import Floats, Indices, Mask
from fairflag.designs.comparisons import Comparisons
from fairflag.designs.evidence import DesignEffect, Evidence
from fairflag.search.groups.contrasts import Members
from fairflag.search.groups.jackknife import ClusterCounts, Jackknife, jackknife
from fairflag.tallies import NO_CLUSTER, CellParts, Tally

# So many clusters give too many degrees of freedom to make up for a variance that is understated.
_MANY_CLUSTERS = 500
# Fewer people with an outcome may be a handful of households, which can all be small by chance.
_FEWEST_TO_SHOW_BUNCHING = 30
_IN_CELLS = b"cells"  # Its key among what is indexed.


def design_effect(
    comparisons: Comparisons,
    evidence: Evidence,
    tally: Tally,
    analysed: Callable[[Tally], Tally],
    unweighted: Callable[[Tally], Tally],
) -> DesignEffect:
    """How much more each comparison varies between clusters than its `evidence` assumes.

    The variance is the jackknife's, which leaves one cluster out at a time. It is of the difference
    of the two sides' log odds, to first order, so that it is the same for either outcome.
    """
    assert tally.by_cluster is not None
    cells = analysed(tally)
    # An audit asks about the same counts and strata many times over.
    indexed = tally.by_cluster.indexed
    strata_key = comparisons.strata.tobytes()
    if strata_key not in indexed:
        indexed[strata_key] = _cluster_counts(tally.by_cluster, analysed, comparisons.strata)
    rates = evidence.contrasts.rates
    with np.errstate(divide="ignore"):
        # A side in which all are flagged, or none, shows no variation to measure.
        slopes = np.where((rates > 0) & (rates < 1), 1 / (rates * (1 - rates)), 0)

    found = Jackknife.empty(len(comparisons))
    for parts in comparisons.by_stratum():
        others = parts.others
        if others is None:  # The stratum's own counts, less the group.
            others = Members(
                np.arange(len(parts) + 1), (len(tally) + parts.stratum).astype(np.int32)
            )
        tables = np.column_stack([*parts.sides(cells.rows), *parts.sides(cells.hits)])
        jackknife(
            parts.comparison,
            tables.astype(np.float64),
            (parts.inside, others, parts.others is None),
            indexed[strata_key],
            slopes,
            found,
        )

    with np.errstate(divide="ignore", invalid="ignore"):
        independent = np.sum(slopes / np.array(evidence.contrasts.effective_rows), axis=0)
        inflation = np.fmax(found.variance / independent, 1)  # Clusters never earn a discount.
    if indexed[strata_key].clusters >= _MANY_CLUSTERS:
        if _IN_CELLS not in indexed:
            indexed[_IN_CELLS] = _effect_in_cells(tally.by_cluster, unweighted)
        least = np.where(_rests_on_few(evidence), indexed[_IN_CELLS], 1)
        inflation = np.maximum(inflation, least)
    return DesignEffect(inflation, _degrees_of_freedom(found))


def _rests_on_few(evidence: Evidence) -> Mask:
    """Whether a side has too few flagged, or unflagged, to show its own design effect."""
    counts = []
    for side in (evidence.inside, evidence.outside):
        counts += [side.flagged, side.rows - side.flagged]
    return np.asarray(np.min(counts, axis=0) < _FEWEST_TO_SHOW_BUNCHING)


def _effect_in_cells(parts: CellParts, unweighted: Callable[[Tally], Tally]) -> float:
    """The design effect on a single cell's count of flags, averaged over the whole table."""
    assert parts.tally.cluster is not None
    counts = unweighted(parts.tally)
    rate = counts.hits.sum() / max(counts.rows.sum(), 1)
    if not 0 < rate < 1:
        return 1.0
    kept = parts.tally.cluster != NO_CLUSTER
    cell = parts.cell[kept].astype(np.int64)
    cluster = parts.tally.cluster[kept]
    clusters = int(cluster.max()) + 1
    residuals = (counts.hits - rate * counts.rows)[kept]
    _, entry = np.unique(cell * clusters + cluster, return_inverse=True)
    # The clusters' sum of squares about each cell's own mean, so that a real gap adds nothing.
    squares = np.sum(np.bincount(entry, residuals) ** 2)
    of_means = np.sum(np.bincount(cell, residuals) ** 2) / clusters
    return float((squares - of_means) / (counts.hits.sum() * (1 - rate)))


@np.errstate(divide="ignore", invalid="ignore")
def _degrees_of_freedom(found: Jackknife) -> Floats:
    """Welch's (1947), from each side's effective number of clusters, and at most J - 1.

    J - 1 alone is far too many for a group that is mostly in a few of J clusters.
    """
    sides = np.array([found.effective_inside, found.effective_outside])
    variances = 1 / sides  # Of each side's mean over clusters, up to a common factor.
    welch = variances.sum(axis=0) ** 2 / np.sum(variances**2 / (sides - 1), axis=0)
    freedom = np.minimum(np.nan_to_num(welch), found.clusters - 1)
    return np.asarray(np.maximum(freedom, 0))


def _cluster_counts(
    parts: CellParts, analysed: Callable[[Tally], Tally], strata: Indices
) -> ClusterCounts:
    """The counts of each cluster in each cell, and then in each stratum."""
    assert parts.tally.cluster is not None
    tally = analysed(parts.tally)
    kept = (parts.tally.cluster != NO_CLUSTER) & (tally.rows > 0)
    cluster = parts.tally.cluster[kept]
    cell = parts.cell[kept]
    clusters = int(cluster.max(initial=0)) + 1
    owners = np.concatenate([cell, len(strata) + strata[cell]])
    keys, entry = np.unique(owners * clusters + np.tile(cluster, 2), return_inverse=True)
    owner_count = len(strata) + int(strata.max()) + 1
    return ClusterCounts(
        starts=np.searchsorted(keys, np.arange(owner_count + 1) * clusters),
        cluster=keys % clusters,
        rows=np.bincount(entry, np.tile(tally.rows[kept], 2)).astype(np.float64),
        flagged=np.bincount(entry, np.tile(tally.hits[kept], 2)).astype(np.float64),
        clusters=clusters,
    )
