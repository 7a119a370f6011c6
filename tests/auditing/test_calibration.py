"""A quick seeded run of the calibration benchmark. Limits allow for its sampling error."""

import numpy as np
import pytest
from scipy import stats

from benchmarks import calibration

pytestmark = pytest.mark.slow


def most_false_alarms(audits):
    return stats.binom.ppf(0.995, audits, 0.05) / audits


@pytest.mark.parametrize(("size", "sizes", "rate"), [calibration.SHAPES[0], calibration.SHAPES[2]])
def test_coin_flips_raise_few_alarms(size, sizes, rate):
    rng = np.random.default_rng(1)
    cells = calibration.cells_of(calibration.people(size, sizes, rng))
    assert calibration.false_alarms(cells, rate, 200, rng) <= most_false_alarms(200)


def test_faint_groups_are_found_and_their_ratios_covered():
    rng, (size, sizes, rate) = np.random.default_rng(1), calibration.SHAPES[1]
    cells = calibration.cells_of(calibration.people(size, sizes, rng))
    groups = [calibration.faint_group(cells, rate, 4, rng) for _ in range(100)]
    found, _, bonferroni, covered = calibration.power(
        [calibration.planted_trial(cells, rate, *group, rng) for group in groups]
    )
    assert found >= max(0.5, 2 * bonferroni)
    assert covered >= 0.95


@pytest.mark.parametrize("design", ["controls, 5 strata", "population sample", "miss rate"])
def test_designs_raise_few_alarms(design):
    rng = np.random.default_rng(1)
    frame = calibration.people(8000, (2, 3, 5), rng)
    alarms, covered, cleared = calibration.design_rates(frame, calibration.DESIGNS[design], 80, rng)
    assert alarms <= most_false_alarms(80)
    assert covered >= 0.9
    assert cleared == 0
