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


def test_faint_groups_are_found_twice_as_often_as_by_bonferroni_over_all_shapes():
    rng, trials = np.random.default_rng(1), []
    for size, sizes, rate in calibration.SHAPES:
        cells = calibration.cells_of(calibration.people(size, sizes, rng))
        groups = [calibration.faint_group(cells, rate, 4, rng) for _ in range(30)]
        trials += [calibration.planted_trial(cells, rate, *group, rng) for group in groups]
    leads = [trial.found - 2 * trial.bonferroni for trial in trials]
    assert np.mean(leads) >= -2 * stats.sem(leads)
    found, _, _, covered = calibration.power(trials)
    assert found >= 0.5
    assert covered >= 0.95


@pytest.mark.parametrize("design", ["controls, 5 strata", "population sample", "miss rate"])
def test_designs_raise_few_alarms(design):
    rng = np.random.default_rng(1)
    frame = calibration.people(8000, (2, 3, 5), rng)
    alarms, covered, cleared = calibration.design_rates(frame, calibration.DESIGNS[design], 80, rng)
    assert alarms <= most_false_alarms(80)
    assert covered >= 0.9
    assert cleared == 0
