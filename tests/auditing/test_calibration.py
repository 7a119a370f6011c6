"""A quick seeded run of the calibration benchmark.

Each share is tested against its promise over pooled audits, with an allowance for sampling error
that is small enough to notice a doubled error rate.
"""

import numpy as np
import pytest
from scipy import stats

from benchmarks import calibration

pytestmark = pytest.mark.slow


def at_most(promised, share, audits):
    limit = stats.binom.ppf(0.99, audits, promised) / audits
    assert limit < 1.9 * promised, "too few audits to check this promise"
    return share <= limit


def test_coin_flips_raise_few_alarms():
    rng, shapes = np.random.default_rng(1), [calibration.SHAPES[0], calibration.SHAPES[2]]
    alarms = [
        calibration.false_alarms(
            calibration.cells_of(calibration.people(size, sizes, rng)), rate, 150, rng
        )
        for size, sizes, rate in shapes
    ]
    assert at_most(0.05, np.mean(alarms), 300)


def test_faint_groups_are_found_as_often_as_the_manual_says():
    rng, trials = np.random.default_rng(1), []
    for size, sizes, rate in calibration.SHAPES[:3]:
        cells = calibration.cells_of(calibration.people(size, sizes, rng))
        groups = [calibration.faint_group(cells, rate, 4, rng) for _ in range(80)]
        trials += [calibration.planted_trial(cells, rate, *group, rng) for group in groups]
    found, exactly, bonferroni, covered = calibration.power(trials)
    assert at_most(0.25, 1 - found, len(trials))
    assert at_most(0.4, 1 - exactly, len(trials))
    assert at_most(0.05, 1 - covered, sum(len(trial.covered) for trial in trials))
    assert found >= 1.8 * bonferroni


def test_designs_raise_few_alarms_and_their_ranges_cover():
    rng, names = np.random.default_rng(1), ["controls, 5 strata", "population sample", "miss rate"]
    frame = calibration.people(8000, (2, 3, 5), rng)
    rates = [calibration.design_rates(frame, calibration.DESIGNS[name], 60, rng) for name in names]
    alarms, covered, covered_when_uneven = np.mean(rates, axis=0)
    assert at_most(0.05, alarms, 180)
    assert at_most(0.05, 1 - covered, 180)
    assert covered_when_uneven >= 0.95


def test_a_true_ratio_at_the_tolerance_is_seldom_cleared_and_pairs_ranges_cover():
    rng = np.random.default_rng(1)
    tables = [table for table in calibration.AT_THE_TOLERANCE.values() if "strata" not in table[3]]
    tables.append((*tables[1][:3], {"strata": 4}))
    _, cleared, covered = np.mean([calibration.verdict_rates(*t, 50, rng) for t in tables], axis=0)
    assert at_most(0.05, cleared, 250)
    assert at_most(0.05, 1 - covered, 250)


def test_even_flags_are_mostly_cleared_and_a_mild_spread_is_seldom_a_disparity():
    rng, fair = np.random.default_rng(1), next(iter(calibration.FAIR.values()))
    assert calibration.verdict_rates(*fair, 100, rng)[1] >= 0.6
    assert calibration.verdict_rates(*calibration.MILD["60,000 people"], 100, rng)[0] <= 0.15
