"""The one rule for small groups: which flag counts one output may show together.

Each count that is shown is a sum over cells, and a reader who knows every size can work out any
linear combination of those sums. Groups are released in order of importance, and one is refused
if some combination could then be about fewer than `min_group` people. Each of those would have a
leverage above ``1 / min_group``, which few people have, so only they are looked at closely.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Floats, Mask, in_blocks

Key = TypeVar("Key", bound=Hashable)

MOST_GROUPS = 1_000  # In one release. The smallest of any more are not shown.
SAMPLE_CELLS = 20  # For each group, in each round of `_unprotected`.
MOST_ENTRIES = 1_000_000  # Of the hat matrix. Past that, a high leverage alone is refused.
ZERO = 1e-6


class Disclosure:
    """What one output has shown of cells that hold `people`, of whom some are `flagged`.

    The total is always shown. `flagged` may have a row for each of several sets of flags.

    Examples
    --------
    >>> disclosure = Disclosure(np.array([500, 200, 3]), np.array([50, 20, 1]), min_group=10)
    >>> disclosure.release({"Europe": [0], "Africa": [1, 2], "Morocco": [1], "Eritrea": [2]})
    ['Europe', 'Africa']
    """

    def __init__(self, people: NDArray[Any], flagged: NDArray[Any], min_group: int) -> None:
        self.people, self.flagged, self.min_group = people, np.atleast_2d(flagged), min_group
        self._shown = [np.arange(len(people))]
        self._small = np.zeros(len(people), np.bool_)

    def release(
        self, groups: Mapping[Key, Any], first: Sequence[Key] = (), essential: Sequence[Key] = ()
    ) -> list[Key]:
        """The keys of the `groups` whose counts may be shown. Each is a mask or a list of cells.

        The `essential` ones come first, then `first`, then the largest. Pass small groups too:
        only an essential group may show that some of those were all flagged, or all unflagged.
        """
        members = {key: self._shown[0][cells] for key, cells in groups.items()}
        sizes = {key: self.people[cells].sum() for key, cells in members.items()}
        for key in (key for key in members if sizes[key] < self.min_group):
            self._small[members[key]] = True
        large = [k for k in sorted(sizes, key=sizes.__getitem__) if sizes[k] >= self.min_group]
        # What comes last is refused as cover, which takes some flagged people and some not.
        rest = sorted(large[::-1][:MOST_GROUPS], key=lambda key: self._is_mixed(members[key]))
        keys = [k for k in dict.fromkeys([*essential, *first, *rest]) if sizes[k] >= self.min_group]
        safe = self._safe([members[key] for key in keys], [key in essential for key in keys])
        self._shown += [members[keys[at]] for at in safe]
        return [keys[at] for at in safe]

    def _is_mixed(self, cells: NDArray[Any]) -> bool:
        flagged = self.flagged[:, cells].sum(axis=1)
        return bool(((flagged > 0) & (flagged < self.people[cells].sum())).all())

    def _safe(self, groups: list[NDArray[Any]], essential: list[bool]) -> list[int]:
        """Eliminate in order. A group that adds nothing on protected cells is about the others."""
        if self.people.min(initial=self.min_group) >= self.min_group:
            return list(range(len(groups)))
        from scipy import sparse

        columns, old = [*self._shown, *groups], len(self._shown)
        weights = np.minimum(self.people, self.min_group).astype(float)
        cells, starts = np.concatenate(columns), np.cumsum([0, *map(len, columns)])
        shape = len(weights), len(columns)
        sums = sparse.csc_array((np.sqrt(weights)[cells], cells, starts), shape)
        exposed, gram = _unprotected(sums, weights / self.min_group + ZERO, self._small)
        if not len(exposed):
            return list(range(len(groups)))
        sums, weights = sums[exposed], weights[exposed]
        firm, known, safe = np.zeros(gram.shape), np.empty((0, len(exposed))), []
        for at in range(len(columns)):
            combination = -(firm[:at] @ gram[at]) @ firm[:at]
            combination[at] += 1
            if (size := combination @ gram @ combination) > ZERO:
                firm[at] = combination / np.sqrt(size)
            else:
                told = sums @ combination
                if (size := (new := told - (known @ told) @ known) @ new) > ZERO:
                    more = np.vstack([known, new / np.sqrt(size)])
                    is_few = _may_single_out(more, weights, self.min_group)
                    is_pool = told.min() > -ZERO or told.max() < ZERO
                    is_alike = is_pool and not self._is_mixed(exposed[abs(told) > ZERO])
                    if at >= old and (is_few or (is_alike and not essential[at - old])):
                        continue
                    known = more
            safe.append(at - old)
        return safe[old:]


def _may_single_out(basis: Floats, weights: Floats, min_group: int) -> bool:
    """Whether, given its last row, an orthonormal basis may span a sum over too few people.

    The hat matrix leaves that sum as it is, so each of their rows adds up to 1 over so few entries.
    """
    leverages = np.einsum("ij,ij->j", basis, basis) / weights
    suspects = (leverages > 1 / min_group + ZERO) & (abs(basis[-1]) > ZERO)
    if not 0 < suspects.sum() * weights.sum() <= MOST_ENTRIES:
        return bool(suspects.any())
    hat = abs(basis[:, suspects].T @ basis) / np.sqrt(np.outer(weights[suspects], weights))
    largest = np.sort(np.repeat(hat, weights.astype(int), axis=1))[:, 1 - min_group :]
    return bool(largest.sum(axis=1).max() > 1 - ZERO)


def _unprotected(sums: Any, limits: Floats, small: Mask) -> tuple[NDArray[Any], Floats]:
    """The cells that some combination of `sums` may single out, and the others' Gram matrix.

    A cell whose leverage is within its limit is protected, as is one that protected cells span.
    More cells only lower leverages, so a sample settles most of a large table.
    """
    random, (cells, width) = np.random.default_rng(0), sums.shape
    chosen, loose = np.zeros(cells, np.bool_), np.ones(cells, np.bool_)
    gram = np.zeros((width, width))
    while len(fresh := np.flatnonzero(loose & ~chosen & ~small)):
        chosen[random.permutation(fresh)[: SAMPLE_CELLS * (width + 100)]] = True
        rows = sums[np.flatnonzero(chosen)].tocsr()
        values, vectors = np.linalg.eigh(gram := (rows.T @ rows).toarray())
        leverages = _leverages(rows, vectors[:, values > ZERO] / np.sqrt(values[values > ZERO]))
        suspects = rows[np.flatnonzero(leverages > limits[chosen])]
        values, vectors = np.linalg.eigh(gram := gram - (suspects.T @ suspects).toarray())
        free = vectors[:, values <= ZERO]
        loose = abs(sums @ (free @ random.normal(size=free.shape[1]))) > ZERO
    return np.flatnonzero(loose), gram


def _leverages(rows: Any, whitening: Floats) -> Floats:
    """The squared lengths of the whitened rows, in blocks that stay in the processor's cache."""
    whitening, size = np.ascontiguousarray(whitening), 2**18 // len(whitening)
    return in_blocks(lambda block: np.vecdot(white := block @ whitening, white), rows, size)


def cells_by_value(codes: NDArray[Any]) -> list[NDArray[Any]]:
    """The cells that hold each code that occurs, in the order of the codes."""
    sizes = np.bincount(codes)
    order = np.argsort(codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return np.split(order, sizes[sizes > 0].cumsum()[:-1])
