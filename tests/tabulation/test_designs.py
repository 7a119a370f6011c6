"""Counts, units, controls and outcomes, against the slow twin and under every reordering."""

import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_tables import DESIGNS, claims, counts, everything, tally, top_cut

from fairflag import InputError, tabulate
from fairflag.columns.by_row import read_labels
from fairflag.settings.roles import METRICS

seeds = st.integers(0, 2**32)
few = settings(max_examples=10)


def plain_rows(frame, cut):
    """What the twin needs: clean values, and a Boolean flag and label."""
    return frame.select(
        "customer",
        sex=pl.col("sex").str.strip_chars().str.to_uppercase().replace("", None),
        region=pl.col("region").cast(pl.String),
        flag=pl.col("risk") >= cut,
        label=pl.col("fraud") == "yes",
    ).to_dicts()


def labelled(pairs, **roles):
    """Tabulate (flag, label, people) triples."""
    frame = pl.DataFrame(pairs, ["alert", "fraud", "n"], orient="row").with_columns(all=pl.lit("a"))
    return tabulate(frame, protected="all", flag="alert", label="fraud", count="n", **roles)


@pytest.mark.parametrize("unit", [None, "customer"])
@pytest.mark.parametrize("metric", METRICS)
@few
@given(seeds)
def test_every_rate_at_every_cut_equals_the_twin(metric, unit, seed):
    frame, keys = pl.DataFrame(claims(900, seed)), ["region", "sex"]
    roles = {"score": "risk", "top": "20%", "label": "fraud", "metric": metric, "unit": unit}
    cells = tabulate(frame, protected=keys, controls="abroad", **roles)
    rows = plain_rows(frame, top_cut(frame["risk"], 180))
    assert counts(cells) == tally(rows, keys, metric, unit)
    assert cells.rows.sum() == cells.reading.reconciliation[-1][1]
    for cut in cells.cutoffs:
        assert counts(cells, cut.tally) == tally(
            plain_rows(frame, cut.threshold), keys, metric, unit
        )
    if metric == "flag-rate":
        wrong = tally(rows, keys, "false-discovery-rate", unit)
        assert counts(cells, cells.outcomes) == {key: (n, n - k) for key, (n, k) in wrong.items()}
        assert (
            cells.records is None
            if unit is None
            else counts(cells, cells.records) == tally(rows, keys)
        )


@pytest.mark.parametrize("design", DESIGNS)
@few
@given(seeds)
def test_row_order_and_column_order_change_nothing(design, seed):
    frame, roles = pl.DataFrame(claims(600, seed)), DESIGNS[design]
    shuffled = frame.sample(fraction=1, shuffle=True, seed=seed).select(reversed(frame.columns))
    found = tabulate(shuffled, **roles | {"protected": roles["protected"][::-1]})
    expected = tabulate(frame, **roles)
    assert everything(found) == everything(expected)
    assert found.reading.notes == expected.reading.notes


@few
@given(seeds)
def test_counts_equal_the_rows_they_stand_for(seed):
    frame, roles = pl.DataFrame(claims(600, seed)), DESIGNS["top"] | {"label": "fraud"}
    repeated = frame[np.repeat(np.arange(600), frame["people"])]
    expected = tabulate(repeated, **roles | {"count": None, "accept": "customer"})
    assert everything(tabulate(frame, **roles)) == everything(expected)


@pytest.mark.parametrize("design", DESIGNS)
def test_a_file_equals_its_frame(design, tmp_path):
    frame = pl.DataFrame(claims(600)).with_columns(pl.col("abroad").cast(pl.Int8))
    expected = everything(tabulate(frame, **DESIGNS[design]))
    for write in (frame.write_csv, frame.write_ndjson, frame.write_parquet, frame.write_excel):
        write(path := tmp_path / f"{write.__name__}.xlsx")
        assert everything(tabulate(path, **DESIGNS[design])) == expected


def test_cells_are_sorted_by_stratum_and_strata_follow_the_controls():
    table = {"sex": [*"MFMF"], "desk": [*"bbab"], "alert": [1, 0, 0, 1]}
    cells = tabulate(table, protected="sex", controls="desk", flag="alert")
    assert (cells.strata.tolist(), cells.codes.tolist()) == ([0, 1, 1], [[1], [0], [1]])
    assert (cells.rows.tolist(), cells.flagged.tolist()) == ([1, 2, 1], [0, 1, 1])


@pytest.mark.parametrize(
    ("people", "sexes", "message"),
    [
        ([1, -1, 1], "FMX", "Row 1 .* stand for"),
        ([1, 1, 0.5], "FMX", "has fractions"),
        ([1, None, 1], "FMX", "Row 1 .* is empty"),
        ([0, 0, 0], "FMX", "Every count"),
        ([10**9, 1, 1], "FMX", "The limit is 999,999,999"),
        ([2.0**63, 2.0**63, 1.0], "FMX", "The limit is 999,999,999"),
        ([1, 2, 1], ["F", "Total", "M"], "'Total' .* counted twice"),
    ],
)
def test_refused_counts(people, sexes, message):
    table = {"sex": list(sexes), "alert": [1, 0, 0], "n": people}
    with pytest.raises(InputError, match=message):
        tabulate(table, protected="sex", flag="alert", count="n")


@pytest.mark.parametrize(
    ("ids", "sexes", "message"),
    [
        (["a", "a ", "b"], ["F", "M", "M"], "'sex' differs between the rows of one 'id'"),
        ([1, 1, 2], ["F", None, "M"], "'sex' differs"),
        (["a", "", "b"], ["F", "M", "M"], "Row 1 .* 'id' is empty"),
    ],
)
def test_refused_units(ids, sexes, message):
    with pytest.raises(InputError, match=message):
        tabulate({"id": ids, "sex": sexes}, protected="sex", flag=[1, 0, 0], unit="id")


@pytest.mark.parametrize("metric", ["false-positive-rate", "miss-rate"])
@pytest.mark.parametrize(
    ("unflagged", "message"),
    [
        ([(0, None, 90)], "0% of the others"),
        ([(0, "pending", 86), (0, "1", 2), (0, "0", 2)], "4% of the others"),
    ],
)
def test_a_rate_that_needs_unknown_outcomes_is_refused(metric, unflagged, message):
    pairs = [(1, "1", 3), (1, "0", 5), (1, None, 2), *unflagged]
    with pytest.raises(InputError, match=message):
        labelled(pairs, metric=metric)
    cells = labelled(pairs, metric="false-discovery-rate")
    assert counts(cells) == {("a",): (8, 5)}
    assert dict(cells.reading.reconciliation[2:]) == {
        "Left out: outcome unknown": 2,
        "Left out: not flagged": 90,
        "People audited": 8,
    }
    assert counts(labelled(pairs)) == {("a",): (100, 10)}


def test_alerts_alone_have_a_false_discovery_rate():
    cells = labelled([(1, "1", 3), (1, "0", 5)], metric="false-discovery-rate")
    assert counts(cells) == {("a",): (8, 5)}
    with pytest.raises(InputError, match="0 of the 3 flagged"):
        labelled([(1, "1", 3), (0, "0", 5)], metric="false-discovery-rate")


def test_unreviewed_is_never_negative():
    words = ["Fraud", "cleared", "Not yet reviewed", "not_investigated", "N/A", "open", "parked"]
    found, notes = read_labels(words, "fraud")
    np.testing.assert_equal(found, [1, 0, np.nan, np.nan, np.nan, np.nan, 0])
    assert "name the true negatives" in notes[0]
    assert np.isnan(read_labels(words, "fraud", "cleared")[0][2:]).all()
    with pytest.raises(InputError, match="`positive`") as refusal:
        read_labels(words)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_one_column_can_hold_a_confusion_matrix():
    table = {"all": ["a"] * 4, "cell": ["TP", "FP", "FN", "TN"], "n": [3, 5, 7, 85]}
    sides = {"flag": "cell", "flagged": ["TP", "FP"], "label": "cell", "positive": ["TP", "FN"]}
    cells = tabulate(table, protected="all", count="n", metric="miss-rate", **sides)
    assert counts(cells) == {("a",): (10, 7)}


def test_a_detector_that_missed_nobody_has_a_false_positive_rate():
    pairs = [(1, "1", 3), (1, "0", 5), (0, "0", 90)]
    cells = labelled(pairs, metric="false-positive-rate")
    assert counts(cells) == {("a",): (95, 5)}
    assert "nobody looked" in str(cells.reading.notes)
    with pytest.raises(InputError, match=r"0 of the 3 .* were missed"):
        labelled(pairs, metric="miss-rate")


@pytest.mark.parametrize("metric", ["false-positive-rate", "false-discovery-rate", "miss-rate"])
def test_outcomes_and_not_a_majority_show_a_reversed_flag(metric):
    sound = [(1, "1", 60), (1, "0", 20), (0, "1", 2), (0, "0", 18)]
    assert "reversed" not in str(labelled(sound, metric=metric).reading.notes)
    notes = labelled([(1 - flag, *rest) for flag, *rest in sound], metric=metric).reading.notes
    assert "10% of the flagged and 75% of the others, so the flag may be reversed" in str(notes)


def test_a_third_code_beside_one_and_zero_is_not_taken_as_innocent():
    with pytest.raises(InputError, match=r"holds '-1'.*`negative`"):
        read_labels([1, 0, -1], 1)
    np.testing.assert_equal(read_labels([1, 0, -1], 1, 0)[0], [1, 0, np.nan])
    np.testing.assert_equal(read_labels([1, -1], 1)[0], [1, 0])


def test_long_decimal_ids_are_different_people():
    ids = pl.Series([10**18 + 1, 10**18 + 2, 3]).cast(pl.Decimal(20, 0))
    cells = tabulate({"id": ids, "sex": [*"FFF"]}, protected="sex", flag=[1, 0, 0], unit="id")
    assert counts(cells) == {("F",): (3, 1)}


def test_every_unit_flagged_by_a_score_still_has_a_false_discovery_rate():
    table = {"sex": [*"FFMM"], "id": [1, 1, 2, 2], "risk": [1, 5, 2, 6], "fraud": [0, 1, 0, 0]}
    roles = {"score": "risk", "top": 2, "label": "fraud", "metric": "false-discovery-rate"}
    assert tabulate(table, protected="sex", unit="id", **roles).flagged.tolist() == [0, 1]
