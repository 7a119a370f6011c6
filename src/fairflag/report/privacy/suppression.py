"""Complementary suppression: which sums over cells can be shown without isolating a few people.

A reader who knows every group's size can work out any linear combination of the sums that are
shown. A sum or difference that is about n people gives each of them a leverage of at least 1 / n,
in the regression on the shown groups (Hoaglin and Welsch, 1978, on the hat matrix). Few people have
a high leverage, so the work has three steps:

1. Merge the cells that no group tells apart.
2. Find the *protected* cells, whose leverage is low. A dangerous combination is zero on them.
3. Take the groups in order. One that adds nothing on the protected cells tells only of the others,
   and is refused if it could single out a few of those.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Floats, Mask, Matrix, Positions, dense, in_blocks

ZERO = 1e-6  # The matrices hold small whole numbers, so anything less is a rounding error.
# A sample of this many cells for each group brings most leverages under the limit. The spare
# groups keep the sample from being tiny where there are only a few.
SAMPLE_PER_GROUP = 20
SPARE_GROUPS = 100
MOST_HAT_ENTRIES = 1_000_000  # Past that, a high leverage alone is reason to refuse a group.
MOST_DENSE_ENTRIES = 100_000  # A smaller matrix is quicker dense than sparse.
CACHED_ENTRIES = 2**18  # So many numbers stay in the processor's cache.


@dataclass(frozen=True, eq=False)
class Headcounts:
    """The `people` in each cell. `flagged` has a row for each set of flags.

    `in_small_group` marks the cells of groups that are too small to show.
    """

    people: NDArray[Any]
    flagged: NDArray[Any]
    in_small_group: Mask

    def is_mixed(self, cells: Positions) -> bool:
        """Whether some of these people are flagged and some are not, in every set of flags."""
        flagged = self.flagged[:, cells].sum(axis=1)
        return bool(((flagged > 0) & (flagged != self.people[cells].sum())).all())


class Asked(NamedTuple):
    """A group's `cells`. Only an `essential` one may show that small groups were treated alike."""

    cells: Positions
    essential: bool = False


def safe_to_add(
    counts: Headcounts, shown: Sequence[Positions], asked: Sequence[Asked], hide_under: int
) -> list[bool]:
    """Whether each group can be shown, beside those `shown` and the earlier ones that can."""
    if not asked or not _has_small_cell(counts, hide_under):
        return [True] * len(asked)
    groups = [*shown, *(group.cells for group in asked)]
    counts, merged_cell = _merged(counts, groups)
    if not _has_small_cell(counts, hide_under):
        return [True] * len(asked)

    # Threads gain little on matrices of this size, and on a busy machine they wait for each other.
    with _thread_pools().limit(limits=1):
        return _eliminate(
            counts, _membership(groups, merged_cell, len(counts.people)), asked, hide_under
        )


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (Only the pools of libraries that are loaded are found.)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _eliminate(
    counts: Headcounts, membership: Matrix, asked: Sequence[Asked], hide_under: int
) -> list[bool]:
    """Steps 2 and 3. The last columns of `membership` are those of the groups `asked` for."""
    is_safe = [True] * len(asked)
    already_shown = membership.shape[1] - len(asked)
    # A cell of more than `hide_under` people is no safer than one of just so many.
    weights = np.minimum(counts.people, hide_under)
    exposed, vanishing = _exposed_cells(membership, weights, counts.in_small_group, hide_under)
    if not len(exposed):
        return is_safe

    membership = membership[exposed]
    known = _Known(weights[exposed], vanishing.shape[1])
    for last_group, combination in _by_last_group(vanishing):
        revealed = membership @ combination
        direction = known.new_direction(revealed)
        if direction is None:
            continue
        place = last_group - already_shown
        if place >= 0:
            is_a_pool = revealed.min() > -ZERO or revealed.max() < ZERO
            is_uniform = is_a_pool and not counts.is_mixed(exposed[abs(revealed) > ZERO])
            gives_pool_away = is_uniform and not asked[place].essential
            if gives_pool_away or known.would_single_out(direction, hide_under):
                is_safe[place] = False
                continue
        known.add(direction)
    return is_safe


def _has_small_cell(counts: Headcounts, hide_under: int) -> bool:
    is_small = (counts.people < hide_under) | counts.in_small_group
    return bool((is_small & (counts.people > 0)).any())


def _merged(counts: Headcounts, groups: Sequence[Positions]) -> tuple[Headcounts, Positions]:
    """Add up the cells that are in just the same groups.

    Also gives each old cell's new number, which is -1 for all but one of those that were merged.
    """
    # Sums of random 64-bit numbers are equal only for the same groups, but for a negligible chance.
    marks = np.random.PCG64(0).random_raw(len(groups))
    fingerprints = counts.in_small_group.astype(np.uint64)
    for cells, mark in zip(groups, marks, strict=True):
        fingerprints[cells] += mark

    occupied = np.flatnonzero(counts.people)
    _, first, numbers = np.unique(fingerprints[occupied], return_index=True, return_inverse=True)
    merged = Headcounts(
        people=np.bincount(numbers, counts.people[occupied]),
        flagged=np.array([np.bincount(numbers, flags[occupied]) for flags in counts.flagged]),
        in_small_group=counts.in_small_group[occupied[first]],
    )
    merged_cell = np.full(len(fingerprints), -1)
    merged_cell[occupied[first]] = np.arange(len(first))
    return merged, merged_cell


def _membership(groups: Sequence[Positions], merged_cell: Positions, cells: int) -> Matrix:
    """A row for each merged cell and a column for each group, with 1 where it holds the cell."""
    rows = merged_cell[np.concatenate(groups)]
    columns = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    places = (rows[rows >= 0], columns[rows >= 0])
    if cells * len(groups) <= MOST_DENSE_ENTRIES:
        matrix = np.zeros((cells, len(groups)))
        matrix[places] = 1
        return matrix
    from scipy import sparse

    return sparse.csr_array((np.ones(len(places[0])), places), (cells, len(groups)))


def _exposed_cells(
    membership: Matrix, weights: Floats, in_small_group: Mask, hide_under: int
) -> tuple[Positions, Floats]:
    """The cells that are not protected, and a basis of the combinations that vanish on the rest.

    A cell is protected if its people's leverage is low, or if protected cells span its row. More
    cells only lower a leverage, so a sample settles most of a large table.
    """
    random = np.random.default_rng(0)
    cells, groups = membership.shape
    sample_size = SAMPLE_PER_GROUP * (groups + SPARE_GROUPS)
    is_sampled = np.zeros(cells, np.bool_)
    is_exposed = np.ones(cells, np.bool_)
    vanishing = np.eye(groups)
    while True:
        untried = np.flatnonzero(is_exposed & ~is_sampled & ~in_small_group)
        if not len(untried):
            return np.flatnonzero(is_exposed), vanishing
        is_sampled[random.permutation(untried)[:sample_size]] = True
        sample = np.flatnonzero(is_sampled)
        rows = membership[sample]
        factored = _Factored(dense((rows.T * weights[sample]) @ rows))
        is_protected = _leverages(rows, factored.whitening()) <= 1 / hide_under + ZERO
        if not is_protected.all():
            protected = membership[sample[is_protected]]
            factored = _Factored(dense(protected.T @ protected))
        vanishing = factored.null_space()
        # A row that some combination reaches is reached by a random one too.
        any_combination = vanishing @ random.normal(size=vanishing.shape[1])
        is_exposed = abs(membership @ any_combination) > ZERO


def _leverages(rows: Matrix, whitening: Floats) -> Floats:
    """The leverage x' (X' W X)⁻¹ x of one person in each of these cells."""

    def squared_lengths(block: Matrix) -> Floats:
        whitened = block @ whitening
        return np.asarray(np.vecdot(whitened, whitened))

    return in_blocks(squared_lengths, rows, CACHED_ENTRIES // len(whitening))


class _Factored:
    """A Gram matrix of any rank, by Cholesky's method with pivoting. It is ten times `eigh`'s pace.

    With its columns reordered, the matrix is U'U, where U = [T R] and T is a triangle of full rank.
    """

    def __init__(self, gram: Floats) -> None:
        from scipy.linalg import lapack

        factor, pivots, rank, _ = lapack.dpstrf(gram, tol=ZERO)
        self._independent = pivots[:rank] - 1  # LAPACK counts from 1.
        self._dependent = pivots[rank:] - 1
        self._rest = factor[:rank, rank:]
        self._triangle = factor[:rank, :rank]
        self._size = len(gram)

    def whitening(self) -> Floats:
        """Columns that turn the rows behind the matrix into orthonormal ones."""
        from scipy.linalg import lapack

        columns = np.zeros((self._size, len(self._independent)))
        if self._triangle.size:
            columns[self._independent] = np.triu(lapack.dtrtri(self._triangle)[0])
        return columns

    def null_space(self) -> Floats:
        """Columns that span the combinations which are zero on all of those rows."""
        from scipy.linalg import lapack

        columns = np.zeros((self._size, len(self._dependent)))
        if self._rest.size:
            columns[self._independent] = -lapack.dtrtrs(self._triangle, self._rest)[0]
        columns[self._dependent] = np.eye(len(self._dependent))
        return columns


def _by_last_group(basis: Floats) -> list[tuple[int, Floats]]:
    """Rewrite a basis of combinations so that each ends with a group that no other one uses.

    This is Gauss-Jordan elimination from the last group back. Refusing such a group then takes
    away just its own combination. They are returned with those groups, in order.
    """
    combinations = np.where(abs(basis.T) > ZERO, basis.T, 0)
    is_settled = np.zeros(len(combinations), np.bool_)
    ending_with = {}
    for group in np.flatnonzero(combinations.any(axis=0))[::-1]:
        sizes = np.where(is_settled, 0, abs(combinations[:, group]))
        pivot = int(sizes.argmax())
        if sizes[pivot] <= ZERO:
            continue
        ending = combinations[pivot] / combinations[pivot, group]
        users = np.flatnonzero(combinations[:, group])
        combinations[users] -= np.outer(combinations[users, group], ending)
        combinations[pivot] = ending
        is_settled[pivot] = True
        ending_with[int(group)] = pivot
        if is_settled.all():
            break
    return [(group, combinations[pivot]) for group, pivot in sorted(ending_with.items())]


class _Known:
    """An orthonormal basis of what a reader can work out about the exposed cells alone."""

    def __init__(self, weights: Floats, most_directions: int) -> None:
        self._weights = weights
        self._roots = np.sqrt(weights)
        self._basis = np.zeros((most_directions, len(weights)))
        self._size = 0
        self._leverages = np.zeros(len(weights))

    def new_direction(self, revealed: Floats) -> Floats | None:
        """The part of a sum that is not known yet, at unit length, if it has one."""
        vector = revealed * self._roots
        support = np.flatnonzero(abs(vector) > ZERO)
        overlaps = self._basis[: self._size, support] @ vector[support]
        overlapping = np.flatnonzero(overlaps)
        rest = vector - overlaps[overlapping] @ self._basis[overlapping]
        squared_length = rest @ rest
        return rest / np.sqrt(squared_length) if squared_length > ZERO else None

    def add(self, direction: Floats) -> None:
        self._basis[self._size] = direction
        self._size += 1
        self._leverages += direction**2 / self._weights

    def would_single_out(self, direction: Floats, hide_under: int) -> bool:
        """Whether, with this direction, the basis may span a sum over too few people.

        The hat matrix leaves such a sum as it is. So the row of one of its people adds up to 1 or
        more over fewer than `hide_under` entries.
        """
        leverages = self._leverages + direction**2 / self._weights
        suspects = np.flatnonzero((leverages > 1 / hide_under + ZERO) & (abs(direction) > ZERO))
        if not len(suspects):
            return False
        if len(suspects) * len(direction) > MOST_HAT_ENTRIES:
            return True
        basis = self._basis[: self._size]
        hat = basis[:, suspects].T @ basis + np.outer(direction[suspects], direction)
        for_one_person = abs(hat) / np.outer(self._roots[suspects], self._roots)

        # Each entry stands for its cell's people. Take as many as may be, from the largest down.
        largest_first = np.argsort(-for_one_person, axis=1)
        people = self._weights[largest_first]
        taken_before = people.cumsum(axis=1) - people
        taken = np.clip(hide_under - 1 - taken_before, 0, people)
        sums = np.vecdot(np.take_along_axis(for_one_person, largest_first, axis=1), taken)
        return bool(sums.max() > 1 - ZERO)
