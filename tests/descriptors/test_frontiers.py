import json
from dataclasses import replace
from functools import partial

import naive_descriptors as naive
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

from benchmarks.adult import FIVE, NINE, SIX, flagged_adult
from fairflag import InputError, find_descriptor, frontier, tabulate
from fairflag.descriptors import PRESETS, battery, descriptor_tests
from fairflag.designs.population import EventsInPopulation
from fairflag.search.cover import staircase
from fairflag.search.cover.local_search import Explorer
from fairflag.search.groups.proof import prove_best_box
from fairflag.tallies import Tally


def people(seed, sizes=(2, 3, 4), count=1500, boost=1.0):
    """Flags fall at random, but `boost` times as often where p0 is 0."""
    rng = np.random.default_rng(seed)
    columns = {
        f"p{at}": rng.integers(size, size=count).astype(str) for at, size in enumerate(sizes)
    }
    return columns, rng.random(count) < np.where(columns["p0"] == "0", 0.1 * boost, 0.1)


def cells_of(columns, flags, **roles):
    return tabulate(pl.DataFrame(columns), **{"protected": list(columns), **roles}, flag=flags)


@pytest.mark.parametrize(("sizes", "cross"), [((2, 3, 4), 1), ((2, 3), 2)])
@pytest.mark.parametrize("seed", range(3))
def test_equals_trying_every_descriptor_and_has_no_idle_terms(seed, sizes, cross):
    columns, flags = people(seed, sizes, count=60, boost=3)
    names, matrix = naive.one_hot(columns, cross)
    result = frontier(cells_of(columns, flags), cross=cross)
    assert result.complete
    assert [(p.beta, p.alpha) for p in result.points] == naive.frontier(matrix, ~flags, flags)
    for point in result.points:
        terms = [names.index(frozenset(zip(*t, strict=True))) for t in point.descriptor.terms]
        times = matrix[:, terms].sum(axis=1)
        assert (flags[times == 0].sum(), (~flags)[times > 0].sum()) == (point.beta, point.alpha)
        assert all(matrix[times == 1, term].any() for term in terms)


def test_binary_columns_may_leave_flagged_people_beyond_any_descriptor():
    frame = pl.DataFrame({"p": [1, 0, 0, 1, 0], "q": ["no", "yes", "no", "no", None]})
    result = frontier(frame, protected=["p", "q"], flag=[1, 1, 1, 0, 0], binary=True, chance=True)
    assert [(p.beta, p.alpha) for p in result.points] == [(1, 1), (2, 0)]
    assert result.alpha_at(0) is result.least_alpha.value is None
    assert "No descriptor covers all" in result.least_alpha.text


def test_a_spent_budget_is_stated():
    result = frontier(cells_of(*people(0, (8, 8, 8, 8))), budget=100_000)
    assert not result.complete
    assert not result.least_alpha.proved
    assert result.to_dict()["largest_alpha_without_solution"] is None
    assert "better ones may exist" in " ".join(str(result).split())


def test_a_frontier_too_large_to_list_is_thinned_and_not_called_complete(monkeypatch):
    cells = cells_of(*people(0, (20, 20, 20), count=20_000))
    monkeypatch.setattr(staircase, "MOST_POINTS_TIMES_TERMS", 200)
    result = frontier(cells)
    assert not result.complete
    assert len(result.points) < 100
    for point in result.points:
        covered = point.descriptor.covers(cells)
        assert cells.flagged @ ~covered == point.beta
        assert (cells.rows - cells.flagged) @ covered == point.alpha


def is_beyond_chance(result):
    beyond = any(point.beyond_chance for point in result.points)
    assert beyond == (result.chance.p_value <= 0.05)
    return beyond


@pytest.mark.slow
def test_coin_flips_leave_the_band_in_one_table_of_twenty():
    cells = cells_of(*people(0))
    rng = np.random.default_rng(0)
    alarms = 0
    for seed in range(150):
        flips = replace(cells, tally=Tally(cells.rows, rng.binomial(cells.rows, 0.1)))
        alarms += is_beyond_chance(frontier(flips, chance=True, seed=seed))
    assert 1 <= alarms <= 15  # The 99.5% range of Binomial(150, 0.05).


@pytest.mark.parametrize("seed", range(10))
def test_a_frontier_of_few_steps_shows_a_plain_disparity(seed):
    assert is_beyond_chance(frontier(cells_of(*people(seed, (2, 3), 5000, 1.8)), chance=True))


def test_a_disparity_leaves_the_band_unless_a_control_explains_it():
    columns, flags = people(1, boost=3)
    assert is_beyond_chance(frontier(cells_of(columns, flags), chance=True))
    columns["region"] = columns["p0"]
    controlled = cells_of(columns, flags, protected=["p0", "p1", "p2"], controls=["region"])
    assert not is_beyond_chance(frontier(controlled, chance=True))
    assert "across all strata" in str(frontier(controlled))


def test_the_battery_agrees_with_single_queries():
    cells = cells_of(*people(2, (6, 3, 4), boost=8))
    tests = descriptor_tests(cells, seed=3)
    assert [setting.name for setting in tests.settings] == list(PRESETS)
    assert {setting.outcome for setting in tests.settings} == {"found", "none exists"}
    for setting in tests.settings:
        single = find_descriptor(cells, alpha=setting.alpha, beta=setting.beta, chance=True, seed=3)
        assert (setting.result.size, setting.result.chance) == (single.size, single.chance)
    assert tests.frontier.points == frontier(cells, chance=True, seed=3).points
    assert json.loads(json.dumps(tests.to_dict(), allow_nan=False)) == tests.to_dict()
    assert tests.to_frame().height == len(PRESETS)
    assert tests.frontier.to_frame().height == len(tests.frontier.points)
    assert "disparate-impact" in str(tests)


def test_the_battery_proves_its_measures_where_the_frontier_is_out_of_reach(monkeypatch):
    cells = cells_of(*people(4, (7, 7, 7), count=400))
    exact = frontier(cells)
    monkeypatch.setattr(battery, "FRONTIER_BUDGET", 0)
    monkeypatch.setattr(battery, "MOST_ENTRIES_TO_SHUFFLE", 0)
    tests = descriptor_tests(cells)
    assert not tests.frontier.complete
    assert (tests.least_alpha, tests.least_beta) == (exact.least_alpha, exact.least_beta)
    assert tests.frontier.chance is None
    assert "too large to shuffle" in tests.notes[-1]


def test_the_battery_leaves_out_what_a_population_sample_cannot_show():
    tests = descriptor_tests(cells_of(*people(0), population_sample=True))
    assert (tests.settings, tests.least_beta, tests.least_alpha.share) == ((), None, None)
    assert "unflagged" not in str(tests)


def test_a_labelled_rate_is_called_by_its_name():
    columns, flags = people(0)
    columns["fraud"] = np.arange(len(flags)) % 2
    cells = cells_of(columns, flags, protected=["p0"], label="fraud", metric="miss-rate")
    result = frontier(cells)
    assert result.flagged == (~flags[1::2]).sum()
    text = " ".join(str(result).split())
    assert text.startswith(f"{result.flagged} of 750 true cases were missed")
    assert f"{result.flagged} missed cases must cover" in text
    assert f"of the {flags[1::2].sum()} caught cases" in text


def adult(attributes):
    return tabulate(flagged_adult(), protected=attributes, flag="flag")


@pytest.mark.slow
def test_adult_frontier(data_folder):
    result = frontier(adult(FIVE))
    assert [result.alpha_at(beta) for beta in (0, 400, 814, 1297)] == [30599, 18762, 9961, 1592]
    assert result.to_dict()["largest_alpha_without_solution"] == 30598
    assert result.least_beta.value == 1297
    assert result.complete
    assert frontier(adult(SIX)).complete


@pytest.mark.slow
def test_adults_best_box_on_nine_attributes(data_folder):
    cells = adult(NINE)
    start = np.ones(cells.sizes.sum(), dtype=bool)
    counts = cells.rows, cells.flagged
    proof = prove_best_box(cells.codes, cells.sizes, 0 * cells.sizes, *counts, start, 10**11)
    assert proof.proved
    assert round(proof.score, 2) == 386.39


def test_the_batterys_plot_hides_small_values_as_the_frontiers_does():
    counts = {"job": list("abc"), "people": [500, 400, 3], "flags": [57, 21, 2]}
    cells = tabulate(counts, protected="job", count="people", flagged_count="flags")
    tests = descriptor_tests(cells)
    hidden, shown = (
        tests.plot(Figure().add_subplot(), **given).lines[0].get_xydata()[:-1]
        for given in ({}, {"min_group": 1})
    )
    assert not (hidden % 10).any() and [21, 444] in shown.tolist()


def test_a_measure_that_can_be_beaten_by_one_person_is_not_taken_as_proved(monkeypatch):
    def only_the_two_ends(terms, cost, gain, budget):
        return Explorer(terms, cost, gain).staircase, False

    monkeypatch.setattr(battery, "trace_frontier", only_the_two_ends)
    monkeypatch.setattr(battery, "MOST_ENTRIES_TO_SHUFFLE", 0)
    counts = {"job": ["a", "b", "c"], "people": [1, 12, 1], "alerts": [1, 2, 0]}
    cells = tabulate(counts, protected=["job"], count="people", flagged_count="alerts")
    tests = descriptor_tests(cells)
    # The two ends give α = 11 and β = 3. "a or b" covers 10 unflagged, and "a" misses 2 flagged.
    assert (tests.least_alpha.value, tests.least_beta.value) == (10, 2)


@pytest.mark.parametrize("setting", ["weight", "withheld", "cluster"])
def test_designs_that_head_counts_would_misread_are_refused_by_name(setting):
    columns, flags = people(0, count=400)
    columns["share"] = 1.0 + np.arange(400) % 50
    if setting == "withheld":
        counts = {"job": ["a", "b"], "people": [100, 200], "alerts": ["*", "30"]}
        roles = {"count": "people", "flagged_count": "alerts", "withheld": "1-9"}
        cells = tabulate(counts, protected=["job"], **roles)
    else:
        cells = cells_of(columns, flags, protected=["p0"], **{setting: "share"})
    searches = [partial(find_descriptor, chance=True), partial(frontier, chance=True)]
    for search in [*searches, descriptor_tests]:
        with pytest.raises(InputError) as refusal:
            search(cells)
        assert refusal.value.settings[0] == setting


def test_events_in_a_population_have_no_descriptors():
    cells = replace(cells_of(*people(0)), design=EventsInPopulation())
    with pytest.raises(InputError, match="`population`"):
        frontier(cells)
