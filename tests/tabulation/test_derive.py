"""`derive` makes and recodes columns by the conditions of `where`, for every command."""

import datetime
import json

import polars as pl
import pytest
from asking import flagged_of
from click.testing import CliRunner
from naive_tables import counts
from populations import proxied

from fairflag import InputError, tabulate
from fairflag.cli import main
from fairflag.settings.conditions import condition_text, parse_conditions, parse_derivations
from fairflag.settings.roles import Roles
from fairflag.tabulation.source import open_input

TABLE = {
    "race": ["White", "WHITE HISPANIC", "Black and Asian", "black hispanic ", None],
    "age": ["17", "40", "n/k", "70", ""],
    "black": [0, 0, 1, 1, None],
    "result": ["held|fined", "let go", None, "Held", "fined"],
}


def derived(*rules, column="x", **options):
    return (
        open_input(TABLE, Roles(derive=rules, **options), every_column=True)
        .load()[column]
        .to_list()
    )


def test_a_column_keeps_its_value_where_no_rule_holds():
    rules = ["Race=Hispanic if race=white hispanic", "race=Hispanic if race=BLACK HISPANIC"]
    expected = ["White", "Hispanic", "Black and Asian", "Hispanic", None]
    assert derived(*rules, column="race") == expected
    assert derived("black=many if result~fined", column="black") == ["many", "0", "1", "1", "many"]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (["x=a if black=1"], [None, None, "a", "a", None]),
        (["x=a if result~held", "x=b if black=1", "x=c"], [*"acbac"]),
        (["x=a if black=1 and result!=", "x=b"], [*"bbbab"]),
        (["x=a if race=Black and Asian and black=1", "x=b"], [*"bbabb"]),
        (["x=a if result!~HELD", "x=b"], [*"baaba"]),
        (["x= if black=0", "x=b"], [None, None, *"bbb"]),
        (
            ["x=? if age=n/k", "x=old if age>=65", "x=adult if age>17"],
            [None, "adult", "?", "old", None],
        ),
        (["y=1 if black=1", "x=a if y=1 and result~held", "x=b"], [*"bbbab"]),
        (['x="a if b" if race=white', "x=c"], ["a if b", *"cccc"]),
        (["x=all"], ["all"] * 5),
    ],
)
def test_the_first_rule_that_holds_wins(rules, expected):
    assert derived(*rules) == expected


def test_where_may_use_a_derived_column_and_spares_rules_the_rows_that_it_drops():
    rules = ["x=old if age>=65", "x=young"]
    assert derived(*rules, where=["age!=n/k", "x=young"]) == ["young"] * 3


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (["x=a if race=Whit"], "`derive` names 'Whit', which never occurs"),
        (["x=a if result~shot"], "'shot', which never occurs"),
        (["x=a if age>3"], "holds 'n/k'"),
        (["x=a if colour=red"], "no column 'colour'"),
        (["x=a", "x=b if black=1"], "can never apply"),
        (["x=a if black=1 or result~held"], "a rule for each side"),
        (["x if black=1"], "takes COLUMN=VALUE if CONDITION"),
        (["x=a if"], "takes COLUMN=VALUE if CONDITION"),
        (["x=a if black"], "takes COLUMN=VALUE or"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused(rules, message):
    with pytest.raises(InputError, match=message):
        derived(*rules)


@pytest.mark.parametrize("column", ["a", "a<b", "a~b", "yes!", "this and that"])
@pytest.mark.parametrize("value", ["", "=1", "'t", "a if b", "a and b=1", "a or b<2", 'say "no"'])
def test_any_condition_can_be_written_and_read_back(column, value):
    for sign in ("=", "!="):
        text = condition_text(column, sign, value)
        [condition] = parse_conditions([text])
        assert condition == (column, sign, (value,))
        [derivation] = parse_derivations([f"{condition_text(column, '=', value)} if {text}"])
        assert derivation == (column, ((value, (condition,)),))


def test_a_blank_row_is_no_person_though_a_rule_takes_the_rest(tmp_path):
    (path := tmp_path / "stops.csv").write_text("sex,found\nF,knife\n,\nM,\nF,\n\n")
    cells = tabulate(path, protected="sex", flag="hit", derive=["hit=yes if found!=", "hit=no"])
    assert counts(cells) == {("F",): (2, 1), ("M",): (1, 0)}


def test_the_record_lists_the_rules():
    rules = ["hit=yes if result~held", "hit=no"]
    reading = tabulate(TABLE, protected="black", flag="hit", derive=rules).reading
    assert reading.settings["derive"] == rules
    assert reading.notes[0] == (
        "'hit' was made by rule: 'yes' if 'result' contains 'held'; otherwise 'no'."
    )


def test_every_command_takes_rules(tmp_path):
    table = proxied(1.5, 1500).with_row_index("case")
    table = table.with_columns(woman=pl.col("sex") == "F", year=pl.col("case") % 2).drop("sex")
    table.write_csv(path := tmp_path / "claims.csv")
    rules = ["sex=F if woman=true", "sex=M", "half=first if case<750", "half=second"]

    def run(*words):
        options = [word for rule in rules for word in ("--derive", rule)]
        result = CliRunner().invoke(main, [*map(str, words), *options])
        assert result.exit_code == 0, result.output
        return result.stdout

    roles = [path, "--protected", "sex", "--flag", "flag", "--json"]
    for command in (["audit"], ["trend", "--by", "year"], ["explain", "--features", "half,proxy"]):
        assert json.loads(run(*command, *roles))["settings"]["derive"] == rules
    assert json.loads(run("frontier", *roles, "--no-chance"))["settings"]["derive"] == rules
    assert "was made by rule" in run("compare", *roles)
    model = tmp_path / "model.fairflag"
    training = ["--protected", "sex", "--method", "isolation-forest", "--features", "half,proxy"]
    run("fit", path, *training, "--output", model)
    # A batch may lack a value that a rule names.
    table.filter(~pl.col("woman")).write_csv(batch := tmp_path / "batch.csv")
    run("score", model, batch, "--output", tmp_path / "scored.csv")
    assert set(pl.read_csv(tmp_path / "scored.csv")["half"]) == {"first", "second"}


DAYS = [datetime.date(2023, 12, 31), datetime.date(2024, 1, 1), datetime.date(2024, 3, 15), None]


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%Y/%m/%d 10:00"])
@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("day>=2024", 2),
        ("day>2023", 2),
        ("day<=2024", 3),
        ("day<2024-03", 2),
        ("day>2024-01-01", 1),
    ],
)
def test_a_date_is_compared_to_the_precision_of_its_bound(form, condition, kept):
    days = pl.Series("day", DAYS)
    table = pl.DataFrame([days.dt.strftime(form) if form else days])
    assert len(open_input(table, Roles(where=[condition])).load()) == kept


def test_a_year_can_be_compared_with_dates_in_any_order():
    table = {"day": ["31/12/2023", "15 Sept 2024"], "sex": [*"FM"], "flag": [1, 1]}
    assert open_input(table, Roles(where=["day>=2024"])).load()["day"].to_list() == ["15 Sept 2024"]
    with pytest.raises(InputError, match="dates that are written year first"):
        open_input(table, Roles(where=["day>=2024-03"])).load()


@pytest.mark.parametrize("as_text", [False, True])
def test_a_date_equals_its_month_and_its_year(as_text):
    table = pl.DataFrame({"day": DAYS, "sex": [*"FMFM"], "flag": [1, 1, 0, 0]})
    table = table.cast({"day": pl.String}) if as_text else table
    roles = {"protected": "sex", "flag": "flag"}
    assert flagged_of(tabulate(table, where="day=2024", **roles)) == (1, 2)
    assert flagged_of(tabulate(table, where="day!=2024-01", **roles)) == (1, 3)
    with pytest.raises(InputError, match="never occurs"):
        tabulate(table, where="day=2022", **roles)
