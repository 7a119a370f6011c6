import numpy as np
import pytest

from benchmarks.rule_learners import c45, cn2, ripper

CODES = np.random.default_rng(0).integers(0, 3, (900, 3))

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("learn", [c45, ripper, cn2])
def test_a_planted_rule_is_recovered(learn):
    flags = ((CODES[:, 0] == 2) & (CODES[:, 1] == 0)) | ((CODES[:, 0] == 0) & (CODES[:, 2] == 1))
    assert np.array_equal(learn(CODES, flags), flags)


# RIPPER is wittgenstein's as it stands, and that does fit rules to noise.
@pytest.mark.parametrize("learn", [c45, cn2])
def test_even_flags_give_the_null_model(learn):
    flags = np.random.default_rng(1).random(len(CODES)) < 0.1
    assert not learn(CODES, flags).any()
