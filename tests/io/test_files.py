"""A file as people save it gives the cells of a clean one, or a message that names the cause."""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import sys
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from naive_tables import counts

from fairflag import InputError, InputFiles, tabulate
from fairflag.io import streams
from fairflag.io.table import without_blank_rows
from fairflag.tabulation import procedure

CLEAN = "id,town,risk,note\n1,Zürich,0.75,a\n2,Zürich,0.25,b\n3,NA,0.5,c\n4,02134,0.1,d\n"
ROLES = {"protected": "town", "score": "risk", "threshold": 0.5}
EXPECTED = {("Zürich",): (2, 1), ("NA",): (1, 1), ("02134",): (1, 0)}
ROWS = [line.split(",") for line in CLEAN.splitlines()]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) | {"risk": float(row[2])} for row in ROWS[1:]]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
OPEN_DOCUMENT = {
    "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
    "META-INF/manifest.xml": "<manifest:manifest/>",
    "content.xml": '<office:document-content><table:table table:name="May">'
    + "".join(
        "<table:table-row>"
        + "".join(
            '<table:table-cell office:value-type="string">'
            f"<text:p>{cell}</text:p></table:table-cell>"
            for cell in row
        )
        + "</table:table-row>"
        for row in ROWS
    )
    + "</table:table></office:document-content>",
}


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "names in brackets": CLEAN.replace("id,", "[id],"),
    "a long comment": CLEAN.replace("a\n", "a" * 200_000 + '"\n'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "  "),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "padded and quoted": CLEAN.replace(",", ", ").replace(" a\n", ' "a, b"\n'),
    "all quoted": "".join('"' + '","'.join(row) + '"\r\n' for row in ROWS),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("b\n", "b\r"),
    "no last line end": CLEAN.rstrip(),
    "titles": "Risk by town, May\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("b\n", "b\n\n,,,\n  \n") + "\n\n",
    "quoted line break": CLEAN.replace("a\n", '"a\n9,Paris,1,x"\n'),
    "inch marks": CLEAN.replace("a\n", '5" disk\n').replace("c\n", '3" disk\n'),
    "nickname": CLEAN.replace("a\n", '"Big" Joe\n'),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators under a plain header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "names in capitals": CLEAN.replace("town,risk", " TOWN ,Risk"),
    "unused name twice": CLEAN.replace("note", "id"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzipped utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zipped on a Mac": zipped({"a/in.csv": CLEAN, "__MACOSX/a/._in.csv": "\0", "README.txt": ""}),
    "feather": pl.DataFrame(RECORDS).write_ipc(None).getvalue(),
    "open document": zipped(OPEN_DOCUMENT),
    "json array": json.dumps(RECORDS, indent=2),
    "json lines": JSON_LINES,
    "json lines from Python": "\ufeff" + JSON_LINES.replace('"a"', "NaN") + "\n",
}
REFUSED = {
    "too many fields": (CLEAN.replace("2,Zürich", "2,Zürich, CH"), "line 3: the row has 5 fields"),
    "too many, the last empty": (CLEAN.replace("NA,0.5,c", "N,1,0.5,"), "line 4: the row has 5"),
    "open quote": (CLEAN.replace("b\n", '"b\n'), "line 3: a quote opens"),
    "footer": (CLEAN + "\nSource: tax office\n", "line 7: the last row holds only 'Source: "),
    "totals": (CLEAN + "Total,,1.6,\n\n", "line 6: the last row starts with 'Total'"),
    "mean": (CLEAN + "Average risk,,0.4,\n", "line 6: the last row starts with 'Average risk'"),
    "nan after a line break": (
        "Title\n" + CLEAN.replace("a\n", '"a\nb"\n\n').replace("0.5", "NaN").replace("0.1", "x"),
        "line 7: the column 'risk' holds 'NaN'",
    ),
    "misspelt": (CLEAN.replace("town", "towns"), "no column 'town'.*nearest first: 'towns'"),
    "twice": (CLEAN.replace("note", "town"), "2 columns named 'town'"),
    "no header": (CLEAN.partition("\n")[2], "`names`"),
    "header alone": (CLEAN.partition("\n")[0], "no rows"),
    "empty": ("", "is empty"),
    "utf-16 with no mark": (CLEAN.encode("utf-16-le"), "`encoding='utf-16-le'`"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
    "cut parquet": (b"PAR1" + bytes(20), "Cannot read"),
    "cut workbook": (b"PK\x03\x04" + bytes(20), "zip file or workbook that was cut short"),
    "broken array": (json.dumps(RECORDS, indent=0).replace('"NA"', "NA"), "line 16 is not"),
    "two tables": (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "holds 2 tables"),
    "cut short": (CLEAN[:-4], "line 5: the last row has 3 of 4 fields"),
    "japanese": (CLEAN.replace("Zürich", "東京、大阪").encode("shift-jis"), "Name its `encoding`"),
    "two encodings": (CLEAN.encode() + b"5,Gen\xe8ve,0.1,e\n", "Name its `encoding`"),
    "stata": (b"<stata_dta><header><release>118", "is a Stata file"),
    "spss": (b"$FL2@(#) IBM SPSS", "is an SPSS file"),
    "sas": (bytes(12) + b"\xc2\xea\x81\x60", "is a SAS file"),
    "feather 1": (b"FEA1" + bytes(20) + b"FEA1", "is a Feather 1 file"),
    "arrow stream": (pl.DataFrame(RECORDS).write_ipc_stream(None).getvalue(), "an Arrow stream"),
    "web page": ("<html><table><tr><td>town", "is an HTML or XML file"),
    "cut zip": (zipped({"a.csv": CLEAN})[:-30], "zip file or workbook that was cut short"),
    "cut in quotes": (CLEAN + '5,"Zü', "line 6: the last row has 2 of 4 fields"),
    "array of arrays": (json.dumps(ROWS, indent=1), "JSON array whose item 1 is an array"),
    "array of values": (json.dumps(ROWS[0]), "JSON array whose item 1 is a single value"),
    "objects by name": (json.dumps({"Ann": RECORDS[0]}), "holds only nested objects"),
    "empty array": ("[]", "is empty"),
    "broken json": (JSON_LINES + '\n{"town": \n', "line 6 is not a JSON object"),
    "json with no score": (JSON_LINES + '\n{"town": "NA"}\n', "line 6: the column 'risk' is empty"),
}


@pytest.fixture
def save(tmp_path):
    def write(content, name="alerts.txt"):
        path = tmp_path / "q [1]" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def save_workbook(tmp_path):
    def write(merged=(), **sheets):
        with xlsxwriter.Workbook(path := tmp_path / "alerts.xlsx") as workbook:
            for name, rows in sheets.items():
                sheet = workbook.add_worksheet(name)
                for cells in merged:
                    sheet.merge_range(cells, "")
                for place, row in enumerate(rows):
                    sheet.write_row(place, 0, row)
        return path

    return write


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_read_alike(save, form):
    cells = tabulate(save(SAVED[form]), **ROLES)
    assert counts(cells) == EXPECTED
    assert cells.reading.reconciliation == (("Rows read", 4), ("People audited", 4))


@pytest.mark.parametrize("fault", REFUSED)
def test_faults_are_named(save, fault):
    content, message = REFUSED[fault]
    with pytest.raises(InputError, match=message):
        tabulate(save(content), **ROLES)


@pytest.mark.parametrize("rows_above", [0, 1_000])
@pytest.mark.parametrize("text", [CLEAN, JSON_LINES], ids=["csv", "json lines"])
def test_an_endless_line_is_refused(save, monkeypatch, text, rows_above):
    monkeypatch.setattr(streams, "MAX_LINE_LENGTH", 1_000)
    monkeypatch.setattr(streams, "CHUNK_BYTES", 1_000)
    text += text.splitlines(keepends=True)[-1] * rows_above
    line = text.count("\n") + 1
    with pytest.raises(InputError, match=f"line {line:,} has over 1,000 characters"):
        tabulate(save(text + "x" * 5_000), **ROLES)


def test_broken_json_is_refused_as_json(save):
    with pytest.raises(InputError, match="line 1 is not a JSON object, from character 1 on"):
        tabulate(save("// May\n" + json.dumps(RECORDS), "alerts.json"), **ROLES)
    with pytest.raises(InputError, match="is empty"):
        tabulate(save("\n", "alerts.jsonl"), **ROLES)


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(InputError, match="holds no table"):
        tabulate(tmp_path, **ROLES)
    with pytest.raises(InputError, match=r"Cannot read .*absent\.csv"):
        tabulate(tmp_path / "absent.csv", **ROLES)


def test_parquet(save):
    pl.DataFrame(RECORDS).write_parquet(path := save(b"", "alerts.parquet"))
    assert counts(tabulate(path, **ROLES)) == EXPECTED


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("cp1252"))))
    cells = tabulate("-", **ROLES)
    assert counts(cells) == EXPECTED
    assert "windows-1252" in cells.reading.notes[0]


def test_names_stand_in_for_a_header(save):
    cells = tabulate(save("|junk\n" + CLEAN.partition("\n")[2]), names=ROWS[0], **ROLES)
    assert counts(cells) == EXPECTED
    assert "starts on line 2" in cells.reading.notes[0]
    with pytest.raises(InputError, match="`names` gives 2 columns"):
        tabulate(save(CLEAN), names=["town", "risk"], **ROLES)


def test_a_look_that_changes_late(save):
    path = save("code,risk\n" + "1,0\n2,1\n" * 60_000 + 'F,"0,6"\nF,"0,4"\n')
    cells = tabulate(path, protected="code", score="risk", threshold=0.5)
    assert counts(cells) == {("1",): (60_000, 0), ("2",): (60_000, 60_000), ("F",): (2, 1)}


def test_a_late_bad_byte_names_the_option_that_mends_it(save, monkeypatch):
    monkeypatch.setattr(streams, "OPENING_BYTES", 16)
    path = save(CLEAN.encode("cp1252"))
    with pytest.raises(InputError, match=r"line 2, is not valid UTF-8.*`encoding`"):
        tabulate(path, **ROLES)
    assert counts(tabulate(path, encoding="windows-1252", **ROLES)) == EXPECTED
    with pytest.raises(InputError, match="`encoding='klingon'` is not known"):
        tabulate(path, encoding="klingon", **ROLES)


def test_another_encoding_that_passes_for_windows_1252_is_stated_and_can_be_named(save):
    path = save(CLEAN.replace("Zürich", "Цюрих").encode("cp1251"))
    cells = tabulate(path, **ROLES)
    assert sorted(counts(cells).values()) == sorted(EXPECTED.values())
    assert cells.reading.notes[0].endswith("If letters look wrong, give --encoding.")
    assert counts(tabulate(path, encoding="cp1251", **ROLES))["Цюрих",] == (2, 1)


def test_the_digest_is_of_the_bytes_unless_they_are_many(save, monkeypatch):
    path = save(CLEAN.encode("utf-16"))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert tabulate(path, **ROLES).reading.digest == f"sha256:{digest}"
    monkeypatch.setattr(procedure, "MOST_BYTES_DIGESTED", 10)
    of_frame = tabulate(pl.DataFrame(RECORDS), **ROLES).reading.digest
    assert tabulate(path, **ROLES).reading.digest == of_frame
    assert tabulate(save(CLEAN.replace("0.25", "0.95")), **ROLES).reading.digest != of_frame


def test_the_one_sheet_with_the_columns_is_read(save_workbook):
    rows = [["Alerts"], [], ROWS[0], *(list(record.values()) for record in RECORDS)]
    cells = tabulate(save_workbook(Notes=[["Read me"]], May=rows), **ROLES)
    assert counts(cells) == EXPECTED
    assert cells.reading.notes[:2] == (
        "The sheet 'May' was read.",
        "The table starts on row 3. What is above was skipped.",
    )


def test_a_choice_of_sheets_is_the_users(save_workbook):
    path = save_workbook(May=ROWS, June=[*ROWS, [5, "NA", "late text"]])
    with pytest.raises(InputError, match=r"'May' and 'June'. Choose one with `sheet`"):
        tabulate(path, **ROLES)
    with pytest.raises(InputError, match="no sheet 'July'"):
        tabulate(path, sheet="July", **ROLES)
    with pytest.raises(InputError, match=r"sheet 'June', row 6: .* holds 'late text'"):
        tabulate(path, sheet="June", **ROLES)
    assert counts(tabulate(path, sheet="may", **ROLES)) == EXPECTED


def test_a_named_range_may_share_its_sheets_name(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "alerts.xlsx") as workbook:
        sheet = workbook.add_worksheet("Alerts")
        for place, row in enumerate(ROWS):
            sheet.write_row(place, 0, row)
        workbook.define_name("Alerts", "=Alerts!$A$1:$D$5")
    assert counts(tabulate(path, **ROLES)) == EXPECTED


def test_a_merged_cell_belongs_to_each_of_its_rows(save_workbook):
    rows = [*ROWS[:2], [2, None, 0.25], *ROWS[3:]]
    assert counts(tabulate(save_workbook(["B2:B3"], May=rows), **ROLES)) == EXPECTED


def test_an_array_lines_up_with_the_rows_that_are_not_blank(save):
    cells = tabulate(save(SAVED["empty rows"]), protected="town", flag=[1, 0, 1, 0])
    assert counts(cells) == EXPECTED


def test_a_table_keeps_every_column_and_its_text(save):
    table = InputFiles(save("Report;;;\n\n;a;a;b\n1; x ;2;\n\n".encode("utf-8-sig"))).table()
    rows = without_blank_rows(table.raw.collect())
    assert rows.to_dicts() == [{"column_1": "1", "a": " x ", "a_3": "2", "b": None}]
    assert (table.header, table.separator, table.plain_utf8) == (["", "a", "a", "b"], ";", False)


def test_json_keys_that_appear_late(save):
    path = save('{"a": 1}\n' * 1_500 + '{"a": 2, "b": 3}\n')
    assert (
        InputFiles(path).table(["b"]).header
        == InputFiles(path).table(every_column=True).header
        == ["a", "b"]
    )


@pytest.mark.parametrize("path", ["a\0b.csv", "a\ud800.csv", "~no such user/a.csv"])
def test_a_path_that_cannot_exist_is_refused(path):
    with pytest.raises(InputError, match=r"name of a file|Cannot read"):
        tabulate(path, **ROLES)


@pytest.mark.parametrize("other", [950, "NA"])
def test_a_typed_number_is_not_read_again_as_text(save, save_workbook, other):
    rows = [["town", "risk"], ["a", 12.125], ["b", 950], ["c", other]]
    lines = save("".join(json.dumps(dict(zip(rows[0], r, strict=True))) + "\n" for r in rows[1:3]))
    for path in (save_workbook(May=rows), lines):
        roles = {"protected": "town", "where": "town!=c", "score": "risk", "threshold": 100}
        assert counts(tabulate(path, **roles)) == {("a",): (1, 0), ("b",): (1, 1)}
        with pytest.raises(InputError, match="'risk' has fractions"):
            tabulate(
                path,
                protected="town",
                flag=[1, 0, 0][: len(InputFiles(path).table().raw.collect())],
                count="risk",
            )


@pytest.mark.parametrize("stored", [0, ""])
def test_a_formula_with_no_stored_value_is_refused_where_it_is_used(tmp_path, stored):
    with xlsxwriter.Workbook(path := tmp_path / "alerts.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for place, row in enumerate([["town", "risk", "twice"], ["a", 1], ["b", 0]], 1):
            sheet.write_row(place, 1, row)
        sheet.write_formula("D3", "=2*C3", value=stored)
        sheet.set_row(3, options={"hidden": True})
    with pytest.raises(InputError, match="cell D3 holds a formula with no stored value"):
        tabulate(path, protected="twice", flag="risk")
    cells = tabulate(path, protected="town", flag="risk")
    assert (cells.rows.sum(), "hides 1 row" in cells.reading.notes[0]) == (2, True)


def test_a_stray_space_far_below_a_table_adds_no_rows(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "alerts.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for place, row in enumerate(ROWS):
            sheet.write_row(place, 0, row)
        sheet.write(100_000, 0, " ")
    assert InputFiles(path).table().raw.collect().height == 4


def test_pandas_types_keep_their_order(tmp_path):
    ends = [(0, 9), (9, 50), (50, 100)] * 2
    frame = pd.DataFrame(
        {
            "band": pd.arrays.IntervalArray.from_tuples(ends, closed="left"),
            "wait": pd.to_timedelta([1, 20, 100] * 2, "s"),
            "alert": [1, 0] * 3,
        }
    )
    frame.to_parquet(path := tmp_path / "alerts.parquet")
    for data in (path, frame.set_index(["band", "wait"])):
        band, wait = tabulate(data, protected=["band", "wait"], flag="alert").attributes
        assert band.values == ("[0, 9)", "[9, 50)", "[50, 100)")
        assert wait.values == ("1", "20", "100")


NAMES = [f"Person {letter}" for letter in "ABCDEFGHIJKL"]


@pytest.mark.parametrize(
    ("header", "roles"),
    [
        ("", {"flag": "alert"}),
        ("name,sex,alert\n", {"flag": "name"}),
        ("name,sex,alert\n", {"flag": "alert", "label": "name"}),
        ("name,sex,alert\n", {"flag": "alert", "where": "name=x"}),
        ("name,sex,alert\n", {"flag": "alert", "count": "name"}),
        ("name,sex,alert\n", {"score": "name", "top": 1}),
    ],
)
def test_a_mistaken_role_shows_nobodys_values(save, header, roles):
    rows = "".join(f"{name},F,{'yes' if 'A' in name else 'no'}\n" for name in NAMES * 2)
    with pytest.raises(InputError) as refusal:
        tabulate(save(header + rows), protected="sex", **roles)
    assert "Person" not in str(refusal.value)


def test_a_short_file_with_no_header_shows_nobodys_values(save):
    with pytest.raises(InputError, match="If it has no header") as refusal:
        tabulate(save("Ann,F,yes\nBob,M,no\n"), protected="sex", flag="alert")
    assert "Ann" not in str(refusal.value)
