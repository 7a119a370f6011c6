"""Rows are kept, blanked and joined alike for every command, and what is left out is counted."""

import json
from datetime import datetime, timedelta

import polars as pl
import pytest
from click.testing import CliRunner
from extracts import extract_of
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_tables import counts

from fairflag import InputError, tabulate
from fairflag.cli import main
from fairflag.detectors import DistanceOutliers
from fairflag.scoring import score_file
from fairflag.settings.roles import Roles
from fairflag.tabulation.source import open_input

ROLES = {"protected": "group", "flag": "flag"}


def lines(header, **rows):
    """Keywords such as a_1=30 give 30 rows of ``a,1``."""
    return header + "\n" + "".join(f"{row.replace('_', ',')}\n" * n for row, n in rows.items())


@pytest.fixture
def save(tmp_path):
    def write(text, name="in.csv"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


PEOPLE = pl.DataFrame(
    {
        "id": range(6),
        "year": ["2019", "2020", "2020.0", " 2021", None, "NA"],
        "town": ["L’Aia", "l'aia ", "Delft", "A=B", "", ">50K"],
        "paid": ["1.250,5", "3", "-2", "999", "n/a", "7,5"],
        "day": [f"2020-0{month}-15T10:00" for month in range(1, 7)],
        "x<3": [True, False, True, None, True, False],
    }
)


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("year=2020", [1, 2]),
        (["YEAR = 2019", "year==2021"], [0, 3]),
        (["year!=2020", "year<>2019"], [3, 4, 5]),
        (["year=2020", "town!='Delft'"], [1]),
        ({"year": [2019, 2021]}, [0, 3]),
        ("town=L'AIA", [0, 1]),
        (["town=A=B", "town=>50K"], [3, 5]),
        ("town=", [4]),
        ("town!=", [0, 1, 2, 3, 5]),
        ("town!=Paris", [0, 1, 2, 3, 4, 5]),
        (["paid>=3", "paid<1000"], [1, 3, 5]),
        (["day>2020-02", "day<=2020-04-15"], [2, 3]),
        ('"x<3"=true', [0, 2, 4]),
    ],
)
def test_rows_that_where_keeps(where, ids):
    assert open_input(PEOPLE, Roles(where=where), ["id"]).load()["id"].to_list() == ids


def test_what_is_missing_meets_no_comparison_and_counts_as_empty():
    for where, ids in (("paid>5", [0, 5]), ("paid=", [3])):
        source = open_input(PEOPLE, Roles(where=where, missing=999), ["id"])
        assert source.load()["id"].to_list() == ids


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("year", "takes COLUMN=VALUE"),
        ("town>=Delft", "compares with a number or a date"),
        ("yaer=2020", "no column 'yaer'"),
        ("year=2022", "'2022', which never occurs"),
        ("year=2019,2020", "Repeat `where`"),
        (["year=2019", "town=Delft"], "No row is left after `where` town=Delft"),
        ("town>3", r"Row 0 .* holds 'L’Aia'. `where` town>3 compares numbers"),
        ("town>2020-01-01", "year first"),
    ],
)
def test_conditions_that_are_refused(where, message):
    with pytest.raises(InputError, match=message):
        tabulate(PEOPLE, protected="town", flag="x<3", where=where)


@settings(max_examples=30)
@given(
    st.lists(st.tuples(*[st.sampled_from(["a", "A", "b", ""])] * 2, st.sampled_from("01 "))),
    st.sampled_from(["desk=a", "desk!=a", "desk!=", "desk="]),
    st.sampled_from(["skip", "no"]),
)
def test_every_row_is_accounted_for(tmp_path_factory, rows, where, blank_flag):
    rows = [*rows, *[("a", desk, flag) for desk in ("a", "b", "") for flag in "01"]]
    path = tmp_path_factory.getbasetemp() / "accounted.csv"
    path.write_text("group,desk,flag\n" + "".join(",".join(row) + "\n" for row in rows), "utf-8")
    cells = tabulate(path, where=where, blank_flag=blank_flag, **ROLES)
    read = [row for row in rows if "".join(row).strip()]
    kept = [row for row in read if (row[1].lower() == where.split("=")[1]) != ("!" in where)]
    people = [row for row in kept if row[2] != " " or blank_flag == "no"]
    first, *left_out, last = (count for _, count in cells.reading.reconciliation)
    assert (first, sum(left_out), last) == (len(read), len(read) - len(people), len(people))
    assert cells.flagged.sum() == sum(row[2] == "1" for row in kept)


def test_blank_rows_are_not_counted_among_those_left_out(save):
    path = save(lines("group,flag,year", a_1_20=3, __=5, b_0_20=4, b_x_19=2))
    assert tabulate(path, where="year=20", **ROLES).reading.reconciliation == (
        ("Rows read", 9),
        ("Left out by --where year=20", 2),
        ("People audited", 7),
    )


def test_an_error_names_a_row_that_was_kept(save):
    path = save(lines("group,flag,year", a_x_19=1, a_1_20=1, b_0_20=1, b_x_20=1))
    with pytest.raises(InputError, match="line 5: the column 'flag' holds 'x'"):
        tabulate(path, where="year=20", **ROLES)


def test_an_array_lines_up_with_the_rows_before_where():
    table = {"group": [*"aabb"], "year": [19, 20, 20, 20]}
    cells = tabulate(table, protected="group", flag=[0, 1, 0, 0], where="year=20")
    assert counts(cells) == {("a",): (1, 1), ("b",): (2, 0)}


@pytest.mark.parametrize("missing", [999, ["AGE=999"], {"age": [999]}])
def test_missing_makes_a_code_the_missing_value(save, missing):
    ages = "".join(f"{age},{int(age != 20)},999\n" for age in [*range(20, 80), 999, "999.0", 1000])
    cells = tabulate(
        save("age,flag,n\n" + ages),
        protected="age",
        flag="flag",
        count="n",
        bins={"age": [65]},
        missing=missing,
    )
    assert counts(cells)[None,] == (2 * 999, 2 * 999)
    assert counts(cells)["65 and over",][0] == 16 * 999
    assert "Values read as missing: 2 in 'age'." in cells.reading.notes


def test_blank_flags_are_refused_skipped_or_read_as_no(save):
    path = save(lines("group,flag", a_1=30, a_0=70, a_=15, b_NA=5, b_1=10, b_0=90))
    with pytest.raises(InputError, match=r"line 102: .* 20 of 220. What does it mean"):
        tabulate(path, **ROLES)
    skipped = tabulate(path, blank_flag="skip", **ROLES)
    assert counts(skipped) == {("a",): (100, 30), ("b",): (100, 10)}
    assert ("Left out: no flag", 20) in skipped.reading.reconciliation
    assert counts(tabulate(path, blank_flag="no", **ROLES)) == {
        ("a",): (115, 30),
        ("b",): (105, 10),
    }


def test_a_last_person_with_a_blank_flag_is_no_footer(save):
    path = save(lines("group,flag", a_1=300) + "Black or Asian,\n" * 3)
    assert counts(tabulate(path, blank_flag="no", **ROLES))["Black or Asian",] == (3, 0)


def test_an_empty_label_can_be_negative(save):
    path = save(lines("group,flag,found", a_1_=35, a_1_True=4, a_1_False=1, b_1_=2, b_1_True=2))
    roles = {"label": "found", "metric": "false-discovery-rate", **ROLES}
    assert counts(tabulate(path, negative="", **roles)) == {("a",): (40, 36), ("b",): (4, 2)}
    assert counts(tabulate(path, **roles))["a",] == (5, 1)


def test_a_count_of_flags_beside_a_population(save):
    path = save('group,stopped,people\na,300,"10,000"\nb,0,400\na,5,50\n')
    roles = {"protected": "group", "count": "people"}
    cells = tabulate(path, flagged_count="stopped", **roles)
    assert counts(cells) == {("a",): (10_050, 305), ("b",): (400, 0)}
    assert not cells.reading.doubtful_zeros
    with pytest.raises(InputError, match="`flagged_count`"):
        tabulate(path, flag="stopped", **roles)
    with pytest.raises(InputError, match="'people' exceeds 'stopped' in 3 rows"):
        tabulate(path, protected="group", count="stopped", flagged_count="people")


@pytest.mark.parametrize("mark", ["*", "<10", "", "-9"])
def test_a_withheld_count_is_refused_even_as_missing(save, mark):
    path = save(f"group,flag,n\na,1,30\na,0,70\nb,1,{mark}\nb,0,90\n")
    with pytest.raises(InputError, match=r"(?s)line 4: .*`withheld='1-9'`"):
        tabulate(path, count="n", missing=mark, **ROLES)


def test_zeros_are_in_doubt_where_no_count_is_small(save):
    cells = tabulate(save("group,flag,n\na,1,30\na,0,0\nb,1,10\nb,0,90\n"), count="n", **ROLES)
    assert cells.reading.doubtful_zeros
    assert "none from 1 to 9" in cells.reading.notes[0]


@pytest.fixture
def months(save):
    first = save(lines("group,flag", a_1=3, b_0=7), "months/1.csv")
    second = save("Title\nnote;FLAG;Group\n" + "x;1;b\n" * 2, "months/later/2.csv")
    for other in ("README.txt", ".hidden.csv", "_SUCCESS", "audit.html"):
        save("no table", f"months/{other}")
    return [first, second]


def test_several_files_are_one_table_matched_by_name(months):
    folder = months[0].parent
    for data in (months, folder, [folder / "*.csv", folder / "later"]):
        assert counts(tabulate(data, **ROLES)) == {("a",): (3, 3), ("b",): (9, 2)}
    with pytest.raises(InputError, match=r"1\.csv is given twice"):
        tabulate([folder, months[0]], **ROLES)


def test_a_fault_is_named_in_its_own_file(months, save):
    for text, message in (
        ("group,flag\na,1\n\nb,x\n", r"3\.csv, line 4: the column 'flag' holds 'x'"),
        ("group,alert\na,1\n", r"3\.csv has no column 'flag'"),
        ("group,flag\na,1\nTotal,\n", r"3\.csv, line 3: the last row"),
    ):
        with pytest.raises(InputError, match=message):
            tabulate([*months, save(text, "3.csv")], **ROLES)


def test_partitions_are_columns(tmp_path):
    frame = pl.DataFrame({"group": ["a b", "a b", "c", None], "flag": [1, 0, 0, 1]})
    frame.write_parquet(tmp_path / "by group", partition_by="group")
    for part in (tmp_path / "by group").rglob("*.parquet"):
        pl.read_parquet(part.read_bytes()).drop("group").write_parquet(part)
    assert counts(tabulate(tmp_path / "by group", **ROLES)) == counts(tabulate(frame, **ROLES))


def test_training_and_scoring_keep_and_blank_the_same_rows(save, tmp_path):
    text = "".join(
        f"{'FMX'[n % 3]},{n % 2},{-1 if n == 4 else n * 1.5},{n % 5}\n" for n in range(40)
    )
    paths = [save("sex,odd,paid,kind\n" + text, name) for name in ("a.csv", "b.csv")]
    options = {"where": "odd=0", "missing": ["-1", "sex=X"], "accept": [str(paths[1])]}
    extract = extract_of(paths, {"protected": "sex", "categorical": "kind", **options})
    assert extract.features["paid"].null_count() == 2
    assert extract.groups[0].attribute.values == ("F", "M", None)
    detector = DistanceOutliers().fit(extract.features)
    scored = score_file(detector, paths, tmp_path / "out.csv", **options)
    assert scored.reading.reconciliation == extract.reading.reconciliation
    written = pl.read_csv(tmp_path / "out.csv")
    assert (written["paid"].min(), written["sex"].max()) == (-1, "X")
    assert written["fairflag_score"].to_list() == list(detector.outlier_score(extract.features))


def test_the_command_line_and_the_settings_file(months, save):
    policy = save("where = ['group!=c']\nmissing = 9\nblank_flag = 'no'\nflag = 'flag'", "p.toml")
    words = ["frontier", *map(str, months), "--protected", "group", "--no-chance", "--json"]
    found = json.loads(CliRunner().invoke(main, [*words, "--config", str(policy)]).stdout)
    assert (found["rows"], found["settings"]["where"]) == (12, ["group!=c"])
    twice = CliRunner().invoke(main, [*words, "--flag", "flag", "--flag", "group"])
    assert (twice.exit_code, "--flag is given twice" in twice.stderr) == (2, True)


@pytest.mark.parametrize(
    ("word", "values", "kept"),
    [
        ("9", ["9,000", "9", "09", "9.0", "9,00", "90", ".0"], ["9,000", "90", ".0"]),
        ("-9.90", ["-9,9", "-9.9", "9.9", "-9"], ["9.9", "-9"]),
        ("000", ["0", "000"], ["0"]),
        ("don't know", ["Don’t know ", "know"], ["know"]),
        ("99.9", pl.Series([99.9, 1], dtype=pl.Float32), [1]),
        ("999", pl.Series([999, 1]).cast(pl.Decimal(8, 2)), [1]),
        (str(2**53 + 1), [2**53, 2**53 + 1], [2**53]),
    ],
)
def test_missing_names_a_value_however_it_is_written_and_no_other(word, values, kept):
    source = open_input(pl.DataFrame({"x": values}), Roles(missing=f"x={word}"))
    assert source.load()["x"].drop_nulls().to_list() == kept


@pytest.mark.parametrize("minutes", [600, 0.1])
def test_a_day_stands_for_all_its_moments(minutes):
    start, step = datetime(2020, 1, 1), timedelta(minutes=minutes)
    moments = pl.datetime_range(start, datetime(2020, 1, 3), step, eager=True)
    source = open_input({"at": moments}, Roles(where="at!=2020-01-02"))
    assert set(source.load()["at"].dt.day()) == set(moments.dt.day()) - {2}


def test_blank_rows_are_nobody_even_where_a_blank_means_flagged(save):
    path = save("group,flag\na,\nb,x\n\na,x\n,\n\n")
    assert counts(tabulate(path, flagged="", **ROLES)) == {("a",): (2, 1), ("b",): (1, 0)}


def test_a_total_among_the_labels_is_refused(save):
    path = save("group,flag,found,n\na,1,fraud,10\na,0,ok,20\na,1,Total,10\na,0,Total,20\n")
    with pytest.raises(InputError, match="found!=Total"):
        tabulate(path, count="n", label="found", positive="fraud", **ROLES)


def test_files_whose_types_cannot_be_joined_are_refused(tmp_path):
    for name, flag in (("a", [1]), ("b", True)):
        pl.DataFrame({"group": ["a"], "flag": [flag]}).write_parquet(tmp_path / f"{name}.parquet")
    with pytest.raises(InputError, match="Cannot read"):
        tabulate(tmp_path, **ROLES)
