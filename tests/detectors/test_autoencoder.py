import numpy as np
import pytest

from fairflag.detectors import AutoEncoder


@pytest.mark.parametrize("seen_in_training", [False, True])
def test_an_absurd_amount_is_flagged_by_itself(seen_in_training):
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.lognormal(5, 1, 5000), rng.normal(size=(5000, 6))])
    absurd = np.array([[1e6, 0, 0, 0, 0, 0, 0]])
    model = AutoEncoder(random_state=0).fit(np.vstack([rows, absurd]) if seen_in_training else rows)
    assert model.predict(absurd)[0] == -1
