"""The short cuts of `Evidence` change no bound."""

from itertools import product

import numpy as np
import pytest

from fairflag.designs.evidence import Evidence
from fairflag.search.groups.contrasts import table_contrasts


@pytest.mark.parametrize("critical", [1.35, 8])
def test_the_unflagged_are_passed_over_only_where_their_bound_is_the_lesser(critical):
    sides = list(product([20, 100, 10_000], np.arange(1, 20)))
    tables = [(n, n * k // 20, m, m * j // 20) for (n, k), (m, j) in product(sides, repeat=2)]
    evidence = Evidence(table_contrasts(*np.array(tables).T.copy()))
    in_full = np.maximum(evidence.highest(critical), evidence.complement().highest(critical))
    found = evidence.judged_bound(critical, upper=True)
    assert np.maximum(found, 1) == pytest.approx(np.maximum(in_full, 1))
    assert not evidence.is_two_sided(np.full(len(evidence), critical)).all()
