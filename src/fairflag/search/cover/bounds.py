"""Bound the largest descriptor by sharing each cell's unflagged people out among its terms.

However they are shared, a descriptor covers at least what its terms are charged, so it has no more
terms than the cheapest ones that α can pay for. The more even the charges, the tighter that is:
the most even ones give the bound of the linear relaxation.
"""

import numpy as np

from fairflag.arrays import Indices, Integers
from fairflag.kernels import kernel
from fairflag.search.trie import Terms


def even_charges(by_cell: Terms, unflagged: Integers, passes: int) -> Integers:
    """What each term is charged in all, when every cell is paid for `passes` times."""
    charges = np.zeros(by_cell.cell_count, dtype=np.int64)
    _charge_the_cheapest(by_cell.starts, by_cell.members, unflagged, passes, charges)
    return charges


@kernel
def _charge_the_cheapest(
    starts: Integers, terms: Indices, unflagged: Integers, passes: int, charges: Integers
) -> None:
    for _ in range(passes):
        for cell in range(len(unflagged)):
            cheapest = -1
            for place in range(starts[cell], starts[cell + 1]):
                if cheapest < 0 or charges[terms[place]] < charges[cheapest]:
                    cheapest = terms[place]
            if cheapest >= 0:
                charges[cheapest] += unflagged[cell]
