"""Automatic ranges hide neither a tail nor a code, and a continuous control does not confound."""

import datetime

import duckdb
import numpy as np
import polars as pl
import pytest

from fairflag import InputError, audit, tabulate
from fairflag.datasets import load_adult


def flags(rates, seed=0):
    return np.random.default_rng(seed).random(len(rates)) < rates


def ranges(cells):
    return cells.attributes[0].values


@pytest.fixture(scope="module")
def ages(data_folder):
    return np.tile(load_adult()["age"], 3)


@pytest.mark.parametrize("seed", range(3))
def test_the_oldest_are_found_within_the_top_range(ages, seed):
    result = audit(
        {"age": ages}, protected="age", flag=flags(np.where(ages < 75, 0.05, 0.15), seed)
    )
    assert result.verdict == "disparity"
    assert result.findings[0].group["age"][-1] in ("74 and over", "75 and over", "76 and over")


@pytest.mark.parametrize("name", ["nationality_code", "x"])
@pytest.mark.parametrize("code", [1, 17, 40])
def test_one_numeric_code_is_found_whatever_the_column_is_called(name, code):
    codes = np.arange(200_000) % 40 + 1
    result = audit({name: codes}, protected=name, flag=flags(np.where(codes == code, 0.1, 0.05)))
    assert result.verdict == "disparity"
    assert result.findings[0].rows == 5_000
    assert ("was also cut at" in " ".join(result.cells.reading.notes)) == (name == "x")


@pytest.mark.parametrize("sign", [1, -1])
def test_the_tail_of_an_amount_is_found(sign):
    amounts = np.random.default_rng(1).lognormal(8, 1, 100_000)
    rates = np.where(amounts > np.quantile(amounts, 0.99), 0.15, 0.05)
    result = audit({"x": sign * amounts}, protected="x", flag=flags(rates))
    assert 800 < result.findings[0].rows < 1_200


def test_a_tail_that_only_a_control_reveals_is_split():
    ages = np.arange(120_000) % 60 + 20
    risky = flags(np.where(ages < 77, 0.5, 0.125), seed=1)
    rates = np.where(risky, 0.1, 0.02) * np.where(ages < 77, 1, 2)
    table = {"age": ages, "risky": risky, "flag": flags(rates)}
    assert ranges(tabulate(table, protected="age", flag="flag"))[-1] != "77 and over"
    assert (
        ranges(tabulate(table, protected="age", flag="flag", controls="risky"))[-1] == "77 and over"
    )


def test_fair_flags_leave_the_ranges_alone():
    ages, rng = np.arange(18, 80), np.random.default_rng(0)
    for _ in range(60):
        flagged = rng.binomial(500, 0.05, len(ages))
        table = {"age": [*ages] * 2, "flag": [1] * 62 + [0] * 62, "n": [*flagged, *500 - flagged]}
        assert len(ranges(tabulate(table, protected="age", flag="flag", count="n"))) == 5


def test_splits_are_few_and_never_single_out_a_small_group():
    codes = np.arange(300_000) % 100
    cells = tabulate({"x": codes}, protected="x", flag=flags(np.where(codes % 3, 0.05, 0.3)))
    assert len(ranges(cells)) <= 12
    ages = np.append(np.arange(6_000) % 60, [60] * 12)
    table = {"x": ages, "flag": flags(np.where(ages < 60, 0.05, 1))}
    assert tabulate(table, protected="x", flag="flag").rows.min() == 12
    assert tabulate(table, protected="x", flag="flag", min_group=20).rows.min() >= 20


def test_an_engine_makes_the_same_split():
    ages = np.arange(60_000) % 60
    table = pl.DataFrame(
        {"x": ages, "flag": flags(np.where(ages < 58, 0.05, 0.15)), "id": range(60_000)}
    )
    roles = {"protected": "x", "flag": "flag", "unit": "id"}
    assert ranges(tabulate(duckdb.from_arrow(table), **roles))[-1] == "58 and over"
    assert ranges(tabulate(table, **roles))[-1] == "58 and over"


def test_a_steep_continuous_control_invents_no_disparity():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        member = rng.random(50_000) < 0.3
        risk = rng.normal(0.8 * member)
        table = {"member": member, "risk": risk, "flag": flags(1 / (1 + np.exp(6 - 3 * risk)), 99)}
        assert not audit(table, protected="member", flag="flag", controls="risk").findings


def test_a_control_with_fifty_values_keeps_each():
    table = {
        "x": np.arange(500) % 2,
        "office": np.arange(500) // 10,
        "flag": np.arange(500) % 3 == 0,
    }
    assert tabulate(table, protected="x", flag="flag", controls="office").strata.max() == 49


BIRTHS = pl.Series(np.random.default_rng(0).integers(-9_000, 12_000, 30_000)).cast(pl.Date)
YOUNG = flags(np.where(datetime.date(1995, 1, 1) <= BIRTHS, 0.1, 0.04))


def test_dates_of_birth_are_ordered():
    result = audit({"born": BIRTHS}, protected="born", flag=YOUNG)
    assert result.verdict == "disparity"
    assert result.findings[0].group == {"born": ("1995 and later",)}


@pytest.fixture(scope="module")
def expected():
    return tabulate({"born": BIRTHS.to_pandas()}, protected="born", flag=YOUNG)


@pytest.mark.parametrize(
    "style",
    ["%d/%m/%Y", "%-m/%-d/%Y 0:00", "%d.%m.%Y", "%d%b%Y", "%B %-d, %Y", "%a %d %b %Y", "%FT00:00"],
)
def test_dates_give_the_same_years_however_they_are_written(style, expected):
    table = pl.DataFrame({"born": BIRTHS.dt.to_string(style), "flag": YOUNG})
    for frame in (table, duckdb.from_arrow(table)) if "," in style else [table]:
        cells = tabulate(frame, protected="born", flag="flag")
        assert (cells.attributes, list(cells.rows)) == (expected.attributes, list(expected.rows))


def test_a_year_of_two_digits_is_refused():
    with pytest.raises(InputError, match="four digits"):
        tabulate({"born": BIRTHS.dt.to_string("%d/%m/%y")}, protected="born", flag=YOUNG)
