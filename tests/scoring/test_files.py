import bz2
import csv
import gzip
import json
from datetime import date

import numpy as np
import polars as pl
import pytest

from fairflag import InputError
from fairflag.detectors import FairRescorer, ScoreColumn, Wrapped
from fairflag.scoring import score_file
from fairflag.scoring.checks import FlagCounts, RunningCounts, strange_share

RNG = np.random.default_rng(0)
TRAINING = pl.DataFrame(
    {
        "amount": RNG.normal(0, 10, 300),
        "shop": pl.Series(RNG.choice(["7", "8"], 300, p=[0.9, 0.1]), dtype=pl.Categorical),
        "urgent": RNG.random(300) < 0.2,
    }
)
HEADER = "amount,shop,urgent"


@pytest.fixture(scope="module")
def detector():
    return Wrapped(random_state=0).fit(TRAINING)


@pytest.fixture
def score(detector, tmp_path):
    def run(text, output="scored.csv", **options):
        (tmp_path / "new.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        result = score_file(detector, tmp_path / "new.csv", tmp_path / output, **options)
        return result, tmp_path / output

    return run


def rows_of(path, separator=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


@pytest.mark.parametrize(
    ("output", "read"),
    [
        ("scored.csv", pl.read_csv),
        ("scored.tsv", lambda path: pl.read_csv(path, separator="\t")),
        ("scored.csv.gz", lambda path: pl.read_csv(gzip.decompress(path.read_bytes()))),
        ("scored.csv.bz2", lambda path: pl.read_csv(bz2.decompress(path.read_bytes()))),
        ("scored.jsonl", pl.read_ndjson),
        ("scored.parquet", pl.read_parquet),
    ],
)
def test_batches_give_the_scores_of_memory(score, detector, monkeypatch, output, read):
    monkeypatch.setattr("fairflag.scoring.files.CELLS_IN_A_BATCH", 1)
    monkeypatch.setattr("fairflag.scoring.files.FEWEST_ROWS_IN_A_BATCH", 70)
    result, path = score(TRAINING.write_csv().replace("\n", "\n , ,\n", 3) + "\n", output)
    scored = read(path)
    np.testing.assert_array_equal(scored["fairflag_score"], detector.outlier_score(TRAINING))
    assert (result.rows, result.flagged, scored["fairflag_flag"].sum()) == (300, 15, 15)


def test_the_users_columns_come_back_as_they_were(score):
    rows = [
        ["", "id", "URGENT", "id", "Amount", "shop", "^.*$"],
        ["0", "007", "TRUE", "NA", "1.50", "7", 'a "b",\nc'],
        ["1", "1e5", "false", "é ", "n/a", "8.0", ""],
    ]
    text = "".join(
        ",".join('"{}"'.format(c.replace('"', '""')) for c in row) + "\n" for row in rows
    )
    assert [row[:-2] for row in rows_of(score(text)[1])] == rows


def test_parquet_keeps_its_types_and_scores_as_text_does(detector, tmp_path):
    typed = TRAINING.with_columns(
        pl.col("shop").cast(str).cast(float), day=date(2024, 5, 3), tags=["=1"]
    )
    typed.write_parquet(tmp_path / "new.parquet")
    score_file(detector, tmp_path / "new.parquet", tmp_path / "scored.parquet")
    scored = pl.read_parquet(tmp_path / "scored.parquet")
    assert scored.drop("^fairflag.*$").equals(typed)
    np.testing.assert_array_equal(scored["fairflag_score"], detector.outlier_score(TRAINING))
    with pytest.raises(InputError, match=r"'tags'.*parquet"):
        score_file(detector, tmp_path / "new.parquet", tmp_path / "scored.csv")


def test_formulas_are_defused_and_numbers_are_not(score):
    kept = ["-5", "+3.5", "-1e-05", "-1,250.00", "-$4", "-12%", "-", "a=b", "a; b", "x@y.org"]
    formulas = ["=SUM(A1)", "@SUM(A1)", "-2+3", "+cmd|' /C calc'!A0", "\t=1", " =1", "-A1"]
    notes = pl.DataFrame({"=note": [*kept, *formulas, "a;=1"]})
    result, path = score(TRAINING.head(notes.height).hstack(notes).write_csv())
    expected = ["'=note", *kept, *(f"'{text}" for text in formulas), "a;'=1"]
    assert [row[3] for row in rows_of(path)] == expected
    assert "before 9 values" in result.notes[0]


def test_a_european_spreadsheet_gets_its_own_notation_back(score, detector):
    _, path = score("amount;shop;urgent;name\r\n-1,5;7;0;Zoë\r\n".encode("windows-1252"))
    header, row = rows_of(path, ";")
    expected = detector.outlier_score(pl.DataFrame({"amount": -1.5, "shop": "7", "urgent": 0}))
    assert header[0] == "\ufeffamount"
    assert row[:5] == ["-1,5", "7", "0", "Zoë", str(expected[0]).replace(".", ",")]


@pytest.mark.parametrize(
    ("opening", "late", "number"),
    [("2.5", "1,250", 1250), ("2", "0.5", 0.5), ("2", "1,5", 1.5), ("2,5", "1.250", 1250)],
)
def test_a_late_number_is_read_in_its_columns_notation(score, monkeypatch, opening, late, number):
    monkeypatch.setattr("fairflag.scoring.files.FEWEST_ROWS_IN_A_BATCH", 9)
    monkeypatch.setattr("fairflag.scoring.files.CELLS_IN_A_BATCH", 1)
    seen = []
    monkeypatch.setattr(RunningCounts, "add", lambda _, features: seen.append(features))
    score("amount;shop;urgent\n" + f"{opening};7;0\n" * 9 + f"{late};7;0\nNA;7;0\n", any_share=True)
    assert seen[-1]["amount"][-2:].to_list() == [number, None]


def test_a_file_with_no_rows_gives_one_with_none(score):
    assert rows_of(score(HEADER + "\n")[1]) == [
        [*HEADER.split(","), "fairflag_score", "fairflag_flag"]
    ]


def test_rows_with_no_features_and_new_categories_are_pointed_out(score):
    assert score(f"{HEADER}\n2, 7.0,0\n")[0].notes == ()
    empty, gaps, unseen = score(f"id,{HEADER}\n1,2,7,0\n2,,,\n3,4,9,0\n")[0].notes
    assert "Every feature is empty in 1 row" in empty
    assert "'amount' (1), 'shop' (1) and 'urgent' (1)" in gaps
    assert "In 1 row, 'shop' holds a value" in unseen and "not known" in unseen


def test_a_renamed_value_is_named_rather_than_a_stray_one(score):
    result, _ = score(f"{HEADER}\n2,Annex,0\n" + "2,Main,0\n" * 3 + "2,Yard,0\n")
    assert "In 5 rows" in result.notes[0] and "such as 'Main'" in result.notes[0]


def test_a_column_on_another_scale_stops_the_run_unless_that_is_accepted(score, tmp_path):
    in_cents = TRAINING.with_columns(pl.col("amount") * 100).write_csv()
    with pytest.raises(InputError, match=r"flagged 5.0% in training.*`any_share`"):
        score(in_cents)
    assert not (tmp_path / "scored.csv").exists()
    assert score(in_cents, any_share=True)[0].flagged > 100


@pytest.mark.filterwarnings("ignore::fairflag.errors.TradeOffWarning")
def test_a_supplied_score_on_another_scale_stops_the_run_though_a_refit_hides_it(tmp_path):
    rng = np.random.default_rng(0)
    debt = rng.normal(size=2000)
    is_young = rng.random(2000) < 0.5
    rows = pl.DataFrame({"debt": debt, "risk": 5 + is_young + rng.normal(size=2000)})
    model = FairRescorer(ScoreColumn("risk"), tolerance=1.25, random_state=0)
    model.fit(rows, sensitive_features=is_young, labels=debt + rng.normal(size=2000) > 1.5)
    rows.write_csv(tmp_path / "same.csv")
    rows.with_columns(pl.col("risk") / 10).write_csv(tmp_path / "tenths.csv")

    assert score_file(model, tmp_path / "same.csv", tmp_path / "scored.csv").flagged == 100
    with pytest.raises(InputError, match="By itself, 'risk' would flag 0 of these 2,000 rows"):
        score_file(model, tmp_path / "tenths.csv", tmp_path / "scored.csv")


@pytest.mark.parametrize(
    ("flagged", "rows", "stops"),
    # Four times the odds of 5% is 4/23, and a quarter of them 1/77. (4/23)^5 is 1.6e-4 and
    # (4/23)^6 is 2.8e-5. (76/77)^700 is 1.06e-4 and (76/77)^710 is 0.93e-4.
    [(5, 5, False), (6, 6, True), (0, 700, False), (0, 710, True), (170_000, 10**6, False)],
)
def test_a_share_is_strange_only_beyond_drift_and_chance(detector, flagged, rows, stops):
    assert (strange_share(detector, FlagCounts(rows, flagged)) is not None) == stops


@pytest.mark.parametrize(("top", "count"), [(40, 40), ("10%", 30), (1000, 300)])
def test_a_queue_holds_the_highest_scores_of_all_batches(score, monkeypatch, top, count):
    monkeypatch.setattr("fairflag.scoring.files.CELLS_IN_A_BATCH", 1)
    monkeypatch.setattr("fairflag.scoring.files.FEWEST_ROWS_IN_A_BATCH", 70)
    result, path = score(TRAINING.write_csv(), top=top, reasons=1)
    scored = pl.read_csv(path).sort("fairflag_score", descending=True, maintain_order=True)
    assert scored["fairflag_flag"].to_list() == [1] * count + [0] * (300 - count)
    assert (result.rows, result.flagged) == (300, count)
    assert scored["fairflag_reason_1"][count:].is_null().all()


def test_a_queue_keeps_its_size_through_a_tie_and_says_so(score):
    result, path = score(f"{HEADER}\n" + "1,7,0\n" * 5, top=2)
    assert pl.read_csv(path)["fairflag_flag"].to_list() == [1, 1, 0, 0, 0]
    assert result.notes[0].startswith("5 rows tie for 2 places")


OBJECTS = [
    '{"amount": 1.50, "shop": 7, "urgent": false, "id": 9007199254740993, "to": {"a": [1, "x"]}}',
    '{"id":0.5,"amount":2,"shop":8,"urgent":true,"to":{"b":123456789012345678901234}}',
    '{"amount": 3, "shop": 7, "urgent": false }',
]


@pytest.mark.parametrize(("where", "kept"), [((), [0, 1, 2]), ("shop=7", [0, 2])])
def test_json_objects_come_back_with_their_own_text(detector, tmp_path, where, kept):
    paths = [tmp_path / "first.jsonl", tmp_path / "second.jsonl"]
    paths[0].write_bytes(f"{OBJECTS[0]}\r\n\r\n{OBJECTS[1]}\r\n".encode())
    paths[1].write_bytes(OBJECTS[2].encode())
    score_file(detector, paths, tmp_path / "scored.jsonl", where=where)
    lines = (tmp_path / "scored.jsonl").read_text("utf-8").splitlines()
    for line, at in zip(lines, kept, strict=True):
        assert line.startswith(OBJECTS[at][:-1])
        assert list(json.loads(line))[-2:] == ["fairflag_score", "fairflag_flag"]


def test_a_long_number_beside_a_fraction_is_not_rounded_on_its_way_to_csv(detector, tmp_path):
    (tmp_path / "new.jsonl").write_text("\n".join(OBJECTS), encoding="utf-8")
    score_file(detector, tmp_path / "new.jsonl", tmp_path / "scored.csv")
    assert [row[3] for row in rows_of(tmp_path / "scored.csv")] == [
        "id",
        "9007199254740993",
        "0.5",
        "",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}\n" + "1,7,0\n" * 20_000 + "lots,7,0\n", r"line 20,002: .*'lots'.*`missing`"),
        (f"{HEADER}\n" + "1,7,0\n" * 20_000 + "1.250,7,0\n", r"(?s)line 20,002: .*`decimal"),
        (f"{HEADER}\ninf,7,0\n", "line 2"),
        (f"{HEADER}\n,7,0\nNA,8,1\n", "needs 'amount', but every row is empty"),
        ("amount,urgent\n1,0\n", "no column 'shop'"),
        (f"{HEADER},fairflag_flag\n1,7,0,1\n", "prefix="),
        (f"id,{HEADER}\n1,1,7,0\nPage 1 of 1\n", "looks like a note"),
    ],
    ids=[
        "late word",
        "late ambiguity",
        "infinity",
        "empty",
        "absent feature",
        "taken name",
        "footer",
    ],
)
@pytest.mark.parametrize("output", ["scored.csv", "scored.parquet"])
def test_a_refusal_leaves_the_old_output_and_nothing_else(score, tmp_path, text, message, output):
    (tmp_path / output).write_text("old", encoding="utf-8")
    with pytest.raises(InputError, match=message):
        score(text, output)
    assert (tmp_path / output).read_text(encoding="utf-8") == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"new.csv", output}


@pytest.mark.parametrize("output", ["scored.csv", "scored.parquet"])
def test_an_interruption_leaves_no_file(score, tmp_path, monkeypatch, output):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("fairflag.scoring.files.advance", interrupt)
    with pytest.raises(KeyboardInterrupt):
        score(TRAINING.write_csv(), output)
    assert [path.name for path in tmp_path.iterdir()] == ["new.csv"]


@pytest.mark.parametrize(("output", "message"), [("new.csv", "over the input"), ("a.xlsx", ".csv")])
def test_the_input_and_unknown_formats_are_not_written(score, output, message):
    with pytest.raises(InputError, match=message):
        score(TRAINING.write_csv(), output)
