"""An open file is an input, and files that are opened once serve any number of commands."""

import gzip
import hashlib
import io
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import polars as pl
import pytest
import xlsxwriter
from naive_tables import counts

import fairflag
from fairflag import InputError, InputFiles, tabulate
from fairflag.detectors import DistanceOutliers
from fairflag.io import delimited, workbooks
from fairflag.scoring import score_file

PEOPLE = pl.DataFrame(
    {
        "sex": ["F", "M"] * 150,
        "town": ["Zürich", "Bern", "Basel"] * 100,
        "year": [2020] * 150 + [2021] * 150,
        "amount": [number * 7 % 101 for number in range(300)],
        "held": [int(number % 10 in (0, 2, 5)) for number in range(300)],
    }
)
CSV = PEOPLE.write_csv().encode()
ROLES = {"protected": ["sex"], "flag": "held"}
BY_SEX = {("F",): (150, 60), ("M",): (150, 30)}


def write_workbook(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write("A1", "Read me")
        sheet = book.add_worksheet("Stops")
        for place, row in enumerate([["Stops by sex"], PEOPLE.columns, *PEOPLE.rows()]):
            sheet.write_row(place, 0, row)


WRITERS = {
    "stops.csv": lambda path: path.write_bytes(b"Stops by sex\n" + CSV),
    "stops.gz": lambda path: path.write_bytes(gzip.compress(CSV.decode().encode("cp1252"))),
    "stops.json": PEOPLE.write_json,
    "stops.jsonl": PEOPLE.write_ndjson,
    "stops.parquet": PEOPLE.write_parquet,
    "stops.xlsx": write_workbook,
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", WRITERS)
def test_the_record_is_that_of_the_path(name):
    WRITERS[name](Path(name))
    with Path(name).open("rb") as file:
        forms = [file, InputFiles(name), InputFiles(io.BytesIO(Path(name).read_bytes()), name)]
        for roles in (ROLES, {"protected": ["town"], "score": "amount", "top": 30}):
            expected = tabulate(name, **roles)
            for data in forms:
                cells = tabulate(data, **roles)
                assert cells.reading == expected.reading
                assert counts(cells) == counts(expected)


@pytest.mark.parametrize("name", WRITERS)
def test_sheets_and_columns_are_known_before_any_is_named(name):
    WRITERS[name](Path(name))
    files = InputFiles(name)
    is_workbook = name.endswith("xlsx")
    assert files.sheet_names() == (["Notes", "Stops"] if is_workbook else [])
    assert files.column_names(sheet="Stops" if is_workbook else None) == PEOPLE.columns


def test_standard_input_serves_every_function(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV)))
    files = InputFiles("-")
    digest = f"sha256:{hashlib.sha256(CSV).hexdigest()}"
    results = [
        fairflag.audit(files, **ROLES),
        fairflag.trend(files, by="year", **ROLES),
        fairflag.explain(files, group={"sex": "F"}, features=["amount"], **ROLES),
        fairflag.frontier(files, **ROLES),
        fairflag.compare(files, protected=["sex"], label="held", methods=["isolation-forest"]),
    ]
    assert all(digest in str(result.to_dict()) for result in results)
    detector = DistanceOutliers().fit(PEOPLE.select("amount"))
    assert score_file(detector, files, "scored.csv").rows == 300


@pytest.mark.parametrize(
    ("name", "module", "step"),
    [("stops.gz", delimited, "is_regular"), ("stops.xlsx", workbooks, "to_series")],
)
def test_a_second_command_does_not_open_check_or_digest_again(monkeypatch, name, module, step):
    WRITERS[name](Path(name))
    files = InputFiles(name)
    tabulate(files, protected=["town"], flag="held")
    for owner, costly in ((module, step), (hashlib, "file_digest"), (gzip, "open")):
        monkeypatch.setattr(owner, costly, Mock(side_effect=AssertionError(costly)))
    assert counts(tabulate(files, **ROLES)) == BY_SEX


def test_a_file_that_has_changed_is_not_given_its_old_digest():
    Path("stops.csv").write_bytes(CSV)
    files = InputFiles("stops.csv")
    tabulate(files, **ROLES)
    Path("stops.csv").write_bytes(CSV + b"F,Bern,2021,1,1\n")
    with pytest.raises(InputError, match="has changed since it was opened"):
        tabulate(files, **ROLES)


def test_an_open_file_is_read_from_its_start_and_left_as_it_was():
    upload = io.BytesIO()
    upload.write(CSV)
    for _ in range(2):
        assert counts(tabulate(upload, **ROLES)) == BY_SEX
        assert upload.tell() == len(CSV)
    files = InputFiles(upload)
    upload.close()
    assert counts(tabulate(files, **ROLES)) == BY_SEX


def test_several_open_files_and_one_that_unpacks_itself():
    Path("first.gz").write_bytes(gzip.compress(PEOPLE[:100].write_csv().encode()))
    others = [io.BytesIO(PEOPLE[start : start + 100].write_csv().encode()) for start in (100, 200)]
    with gzip.open("first.gz") as first:
        assert counts(tabulate([first, *others], **ROLES)) == BY_SEX


@pytest.mark.parametrize("name", ["../stops.csv", "C:\\data\\stops.csv", "/stops.csv"])
def test_an_uploads_name_is_never_a_path(name):
    Path("stops.csv").write_text("sex,held\nX,1\nX,0\n")
    upload = Mock(spec=["read", "filename"], read=io.BytesIO(CSV).read, filename=name)
    cells = tabulate(upload, **ROLES)
    assert counts(cells) == BY_SEX
    assert cells.reading.source == "stops.csv"
    upload.read = io.BytesIO(CSV).read
    assert counts(tabulate(["stops.csv", upload], **ROLES)) == {**BY_SEX, ("X",): (2, 1)}


def test_a_file_of_text_or_a_closed_one_is_refused():
    with pytest.raises(InputError, match="Open it with 'rb'"):
        tabulate(io.StringIO(CSV.decode()), **ROLES)
    closed = io.BytesIO(CSV)
    closed.close()
    with pytest.raises(InputError, match="it is closed"):
        tabulate(closed, **ROLES)


def test_a_frame_with_a_column_called_read_is_no_file():
    assert counts(tabulate(PEOPLE.rename({"year": "read"}).to_pandas(), **ROLES)) == BY_SEX


def test_an_open_file_is_not_written_over():
    Path("stops.csv").write_bytes(CSV)
    detector = DistanceOutliers().fit(PEOPLE.select("amount"))
    with Path("stops.csv").open("rb") as file, pytest.raises(InputError, match="over the input"):
        score_file(detector, file, "stops.csv")


def test_threads_may_share_the_files():
    files = InputFiles(io.BytesIO(CSV + b"X,Bern,2021,lots,0\n"))

    def run(number):
        if number % 2:
            with pytest.raises(InputError, match="line 302: the column 'amount'"):
                tabulate(files, protected=["sex"], score="amount", top=1)
        return counts(tabulate(files, **ROLES))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(12))) == [{**BY_SEX, ("X",): (1, 0)}] * 12
