"""Deal the flags out again at random, as a system blind to the attributes would."""

import numpy as np
from numpy.typing import NDArray


def deal(
    rows: NDArray[np.int64],
    flagged: NDArray[np.int64],
    strata: NDArray[np.int32],
    count: int,
    rng: np.random.Generator,
) -> NDArray[np.int64]:
    """Return `count` shuffles, one to a row, that keep each stratum's number of flags."""
    deals = np.empty((count, len(rows)), dtype=np.int64)
    for stratum in np.unique(strata):
        cells = strata == stratum
        deals[:, cells] = rng.multivariate_hypergeometric(rows[cells], flagged[cells].sum(), count)
    return deals
