import duckdb
import polars as pl
import pytest
from extracts import extract_of, messy_claims, with_cells
from polars.testing import assert_frame_equal

from fairflag import InputError

CLAIMS = messy_claims(300)


@pytest.fixture
def read(tmp_path):
    def from_file(frame, **options):
        frame.write_csv(tmp_path / "claims.csv")
        return extract_of(tmp_path / "claims.csv", {"protected": ["sex", "age"], **options})

    return from_file


def test_a_stray_na_is_a_stated_gap_and_the_column_stays_numbers(read):
    extract = read(with_cells(CLAIMS, "amount", {3: "n/a", 200: "?"}))
    assert extract.features["amount"].is_null().arg_true().to_list() == [3, 200]
    assert "'amount' (2)" in extract.reading.notes[-1]


@pytest.mark.parametrize("count", [1, 150])
def test_any_other_word_among_numbers_is_refused_with_its_line(read, count):
    frame = with_cells(CLAIMS, "amount", dict.fromkeys(range(100, 100 + count), "unknown"))
    with pytest.raises(
        InputError, match=r"line 102: the column 'amount' holds 'unknown'.*`missing`"
    ):
        read(frame)
    assert read(frame, missing=["unknown"]).features["amount"].null_count() == count


def test_the_line_named_is_not_one_that_missing_mends(read):
    frame = with_cells(CLAIMS, "amount", {5: "unknown", 50: "12..5"})
    with pytest.raises(InputError, match=r"line 52: .* '12..5'"):
        read(frame, missing=["unknown"])


def test_groups_are_read_as_an_audit_reads_them(read):
    frame = with_cells(CLAIMS, "sex", {0: " m", 1: None})
    extract = read(frame, bins={"AGE": [40]})
    assert extract.protected["sex"][:2].to_list() == ["M", None]
    assert (extract.protected["age"] == "under 40").equals(frame["age"].cast(int) < 40)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.lazy(),
        lambda frame: frame.to_pandas(),
        lambda frame: frame.to_arrow(),
        lambda frame: duckdb.from_arrow(frame.to_arrow()),
        lambda frame: frame.to_dict(as_series=False),
    ],
)
def test_frames_give_what_the_file_gives(read, convert):
    typed = CLAIMS.cast({"age": pl.Int64, "hours": pl.Float64}).with_columns(
        pl.col("filed").str.to_date()
    )
    found, expected = extract_of(convert(typed), {"protected": ["sex", "age"]}), read(CLAIMS)
    assert_frame_equal(found.features, expected.features)
    assert_frame_equal(found.protected, expected.protected)


def test_a_note_under_the_table_is_not_taken_for_a_person(read):
    note = pl.DataFrame({"claim_id": ["Exported on 3 May"]})
    with pytest.raises(InputError, match=r"last row.*Exported on 3 May"):
        read(pl.concat([CLAIMS, note], how="diagonal"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["amuont"]}, "no column 'amuont'. Its columns, nearest first: 'amount'"),
        ({"label": "sex"}, "Give it one role"),
        ({"label": "channel"}, "`positive`"),
        ({"positive": "1"}, "`positive` needs `label`"),
        ({"bins": {"hours": [30]}}, "'hours', which is not protected"),
        ({"numeric": "zip", "categorical": "zip"}, "both"),
        ({"protectd": "sex"}, "Unknown keyword 'protectd'"),
    ],
)
def test_bad_options_are_refused(read, options, message):
    with pytest.raises(InputError, match=message):
        read(CLAIMS, **options)


def test_too_few_rows_are_refused(read):
    with pytest.raises(InputError, match="has 0 rows"):
        read(CLAIMS.clear())


def test_a_description_with_few_values_is_a_category(read):
    kinds = pl.Series(["Theft from a parked car", "Fire", "Water"] * 100)
    assert (
        read(CLAIMS.with_columns(type_description=kinds)).selection.kinds["type_description"]
        == "category"
    )
