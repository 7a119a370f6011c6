import bz2
import csv
import gzip
from datetime import date

import numpy as np
import polars as pl
import pytest

from fairflag import InputError
from fairflag.detectors import Wrapped
from fairflag.scoring import score_file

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
    monkeypatch.setattr(Wrapped, "outlier_score", lambda _, X: seen.append(X) or np.zeros(len(X)))
    score("amount;shop;urgent\n" + f"{opening};7;0\n" * 9 + f"{late};7;0\nNA;7;0\n")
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
    assert "In 2 rows, 'shop' holds a value" in unseen


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}\n" + "1,7,0\n" * 20_000 + "lots,7,0\n", r"line 20,002: .*'lots'.*`missing`"),
        (f"{HEADER}\n" + "1,7,0\n" * 20_000 + "1.250,7,0\n", r"line 20,002: .*`decimal"),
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
