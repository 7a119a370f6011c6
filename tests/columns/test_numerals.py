"""Numbers in text are read in the column's own notation, or refused."""

import polars as pl
import pytest

from fairflag import InputError, tabulate
from fairflag.columns.kinds import Profile
from fairflag.columns.number_reader import NumberReader
from fairflag.settings.roles import Roles
from fairflag.tabulation.source import open_input


def read(texts, decimal=None):
    return NumberReader(decimal).read(pl.Series("^x$", texts)).to_list()


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        ([" 1.5", "-.5", "5.00E+05", "+3", None, "", "NaN"], [1.5, -0.5, 5e5, 3, None, None, None]),
        (["12,5", "1,250", "1.000", "−2,5e-1"], [12.5, 1.25, 1000, -0.25]),
        (["1,250.5", "1,250", "$3", "-$4"], [1250.5, 1250, 3, -4]),
        (["1\u00a0250,5 €", "1'000"], [1250.5, 1000]),
        (["1,250,000", "1,250"], [1_250_000, 1250]),
        (["($1,250.50)", "3.5- ", "57.3%", "-2 %"], [-1250.5, -3.5, 0.573, -0.02]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1.250", "2.500"], [1.25, 2.5]),
    ],
)
def test_notations(texts, numbers):
    assert read(texts) == numbers


@pytest.mark.parametrize("texts", [["950", "1,250"], ["950", "1.250"], ["7", "1.250"]])
def test_a_mark_that_could_be_either_needs_the_option(texts):
    with pytest.raises(InputError, match=r"(?s)holds '1.250'.*`decimal"):
        read(texts)
    assert {read(texts, mark)[1] for mark in ("point", "comma")} == {1.25, 1250}


@pytest.mark.parametrize(
    "text", ["1,5", "1 2", "1.2.3", "about 4", "(-4)", "-4-", "5e1%", "inf", "1_000"]
)
def test_what_is_not_a_number_is_refused(text):
    with pytest.raises(InputError, match="needs a finite number"):
        read(["0.5", "1.5", text])


@pytest.mark.parametrize("mark", ".,")
def test_a_mark_among_counts_separates_thousands(mark):
    table = {"sex": [*"FM"], "alert": [1, 0], "n": ["950", f"1{mark}000"]}
    assert tabulate(table, protected="sex", flag="alert", count="n").rows.tolist() == [950, 1000]


def test_a_bad_number_in_a_file_is_named_by_its_line(tmp_path):
    (path := tmp_path / "paid.csv").write_text("Paid\n1\n\nlots\n", encoding="utf-8")
    source = open_input(path, Roles())
    with pytest.raises(InputError, match=r"line 4: .* holds 'lots'"), source.reading():
        NumberReader().read(source.load()["Paid"])


def test_numeric_columns():
    frame = pl.DataFrame(
        {
            "typed": range(20),
            "stray word": [*map(str, range(19)), "lots"],
            "codes": ["02134", "10001"] * 10,
            "words": ["a", "1"] * 10,
            "empty": [""] * 20,
        }
    )
    assert [column.name for column in frame if Profile.of(column).is_numeric] == [
        "typed",
        "stray word",
    ]
