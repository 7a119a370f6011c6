"""Several files make one table, in which nobody is lost or counted twice without a word."""

import gzip
import os
import zipfile
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from naive_tables import counts

from fairflag import InputError, tabulate

ROLES = {"protected": "sex", "flag": "held"}
JANUARY = "id,sex,risk,held\n1,F,0.7,1\n2,F,0.1,0\n3,M,0.2,0\n"
FEBRUARY = "id,sex,risk,held\n4,M,0.9,1\n5,F,0.3,0\n"
ONLY_JANUARY = {("F",): (2, 1), ("M",): (1, 0)}
BOTH = {("F",): (3, 1), ("M",): (2, 1)}


@pytest.fixture(autouse=True)
def in_a_folder_with_january(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("stops/jan.csv", JANUARY)


def save(name, text=""):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def read(data="stops", **settings):
    cells = tabulate(data, **ROLES, **settings)
    return counts(cells), " ".join(cells.reading.notes)


@pytest.mark.parametrize(
    ("marker", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "a Delta Lake"),
        ("metadata/00001-a.metadata.json", "an Iceberg"),
        (".hoodie/hoodie.properties", "a Hudi"),
    ],
)
def test_a_table_with_a_log_is_refused_however_it_is_named(marker, kind):
    save(f"lake/stops/{marker}", "{}")
    parts = [save(f"lake/stops/data/year=1/{name}.parquet") for name in ("old", "new")]
    for part, text in zip(parts, (JANUARY, FEBRUARY), strict=True):
        pl.read_csv(text.encode()).write_parquet(part)
    for data in ("lake", "lake/stops", parts[0].parent, parts, parts[0].with_name("*.parquet")):
        with pytest.raises(InputError, match=f"stops is {kind} table"):
            read(data)
    assert read(parts[0])[0] == ONLY_JANUARY


def test_a_folder_that_is_merely_called_metadata_is_read():
    save("stops/metadata/feb.csv", FEBRUARY)
    assert read()[0] == BOTH


def test_an_unreadable_subfolder_is_refused_until_it_is_left_out(monkeypatch):
    save("stops/later/feb.csv", FEBRUARY)
    scandir = os.scandir

    def locked(path):  # Permissions would not stop the root user.
        if Path(path).name == "later":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", locked)
    with pytest.raises(InputError, match=r"folder stops.later: Permission denied.*skip_files"):
        read()
    found, notes = read(skip_files=["later"])
    assert found == ONLY_JANUARY
    assert "Left out, as asked" in notes


def test_links_are_followed_once():
    Path("stops/later").symlink_to(save("elsewhere/feb.csv", FEBRUARY).parent.absolute())
    save("beside/mar.csv", FEBRUARY.replace("4,", "6,"))
    for link, target in (("a.csv", "jan.csv"), ("itself", "."), ("up", ".."), ("too", "later")):
        Path("stops", link).symlink_to(target)
    found, notes = read()
    assert found == BOTH
    assert "2 files made one table: stops/jan.csv and stops/later/feb.csv." in notes
    assert "same files: stops/a.csv, stops/itself, stops/too and stops/up." in notes


@pytest.mark.parametrize("target", ["unmounted", "later"])
def test_a_link_that_leads_nowhere_is_refused(target):
    Path("stops/later").symlink_to(target)
    with pytest.raises(InputError, match=r"Cannot read .*stops.later"):
        read()


def test_every_skipped_file_is_named():
    save("stops/feb.tab", FEBRUARY.replace(",", "\t"))
    skipped = ["README.txt", "mar.csv.bak", "_apr.csv", ".may.csv", "jun.text"]
    for name in (*skipped, "_old/jul.csv"):
        save(f"stops/{name}", FEBRUARY)
    found, notes = read()
    assert found == BOTH
    assert all(name in notes for name in (*skipped, "_old"))


def test_what_a_zip_holds_besides_its_table_is_named():
    with zipfile.ZipFile("jan.zip", "w") as archive:
        archive.writestr("jan.csv.gz", gzip.compress(JANUARY.encode()))
        archive.writestr("feb.text", FEBRUARY)
    found, notes = read("jan.zip")
    assert found == ONLY_JANUARY
    assert "feb.text" in notes


def test_files_are_left_out_by_name_or_pattern():
    save("stops/codes [1].csv", "code,meaning\nF,Female\n")
    for pattern in ("codes [1].csv", "stops/codes [1].csv", "code*"):
        assert read(skip_files=[pattern])[0] == ONLY_JANUARY
    with pytest.raises(InputError, match=r"names 'cods\.csv', but no file"):
        read(skip_files=["cods.csv"])
    with pytest.raises(InputError, match="leaves no file"):
        read(skip_files=["*.csv"])


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("table.csv", JANUARY)


COPIES = {
    "jan.zip": write_zip,
    "packed.gz": lambda path: path.write_bytes(gzip.compress(JANUARY.encode())),
    "old/other name.csv": lambda path: save(path, JANUARY),
    "linked.csv": lambda path: os.link("stops/jan.csv", path),
    "jan.txt": lambda path: save(path, JANUARY.replace(",", ";").replace(".", ",")),
    "jan.xlsx": lambda path: pl.read_csv(JANUARY.encode()).write_excel(path),
    "jan.parquet": lambda path: pl.read_csv(JANUARY.encode()).write_parquet(path),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_is_a_question_and_either_answer_ends_it(name):
    COPIES[name](Path("stops", name))
    with pytest.raises(InputError) as refusal:
        read()
    [question] = refusal.value.questions
    assert f"{Path('stops', name)} repeats {Path('stops/jan.csv')}" in question.text
    once, twice = question.choices
    assert read(**once.settings)[0] == ONLY_JANUARY
    found, notes = read(**twice.settings)
    assert found == {("F",): (4, 2), ("M",): (2, 0)}
    assert "Counted as other people" in notes


def test_a_later_and_longer_export_is_a_question_too():
    save("stops/jan.txt", JANUARY + "4,M,0.9,1\n")
    with pytest.raises(InputError, match="Are they the same people"):
        read()


def test_files_that_only_resemble_copies_raise_no_question():
    pl.read_csv(FEBRUARY.encode()).write_parquet("stops/jan.parquet")
    for name in ("none", "nobody"):
        save(f"stops/{name}.csv", "id,sex,risk,held\n")
    assert read()[0] == BOTH
    for year in (2020, 2021):
        save(f"years/year={year}/part.csv", JANUARY)
    assert read("years")[0] == {("F",): (4, 2), ("M",): (2, 0)}


def save_parquets(column, *series):
    for number, values in enumerate(series):
        rows = pl.DataFrame({column: values}).with_row_index("id", offset=100 * number)
        rows = rows.with_columns(sex=pl.lit("F"), held=pl.col("id") % 2)
        rows.write_parquet(save(f"typed/{number}.parquet"))


@pytest.mark.parametrize(
    "other", [pl.Float64, pl.Float16, pl.Decimal(3, 1), pl.String], ids=lambda dtype: str(dtype)
)
def test_single_precision_scores_meet_a_threshold_beside_any_other_type(other):
    risks = pl.Series(["0.7", "0.1"] * 10)
    save_parquets("risk", risks.cast(pl.Float32), risks.cast(other))
    cells = tabulate("typed", protected="sex", score="risk", threshold=0.7)
    assert counts(cells) == {("F",): (40, 20)}


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        (pl.Series([date(2020, 1, 2)]), pl.Series([7]), {"2020-01-02", "7"}),
        (pl.Series([timedelta(minutes=1)]), pl.Series([7]), {"60", "7"}),
        (pl.Series(["a"], dtype=pl.Enum(["a"])), pl.Series(["b"], dtype=pl.Categorical), {*"ab"}),
    ],
)
def test_values_keep_their_meaning_beside_another_type(first, second, values):
    save_parquets("kind", first.extend(first.clone()), second)
    assert set(tabulate("typed", protected="kind", flag="held").attributes[0].values) == values


@pytest.mark.parametrize("name", ["a.csv", "z.csv"])
@pytest.mark.parametrize("rows", [1, 3, 30])
def test_a_file_with_no_header_shows_nobody(name, rows):
    people = "".join(
        f"Ann{'e' * n},Sami{'x' * n},high{'x' * n},yes{'s' * n}\n" for n in range(rows)
    )
    save(f"stops/{name}", people)
    with pytest.raises(InputError, match=f"{name} has no column 'sex'.*no header") as refusal:
        read()
    assert "Ann" not in str(refusal.value)
    assert "Sami" not in str(refusal.value)


def test_a_renamed_column_is_still_offered():
    save("stops/mar.csv", FEBRUARY.replace("held", "hold"))
    with pytest.raises(InputError, match=r"mar\.csv has no column 'held'.*nearest first: 'hold'"):
        read()
