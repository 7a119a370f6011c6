"""Totals and footers are refused, and people who only share their words are counted."""

import pytest
from naive_tables import counts

from fairflag import InputError, tabulate

ROWS = "cover,sex,alert\nPartial,F,1\nNone,M,0\nNone,F,0\n"


def from_text(tmp_path, text, **roles):
    (path := tmp_path / "alerts.csv").write_text(text, encoding="utf-8")
    return tabulate(path, **roles)


def from_counts(third, people):
    table = {"x": ["a", "a", "b", "b", third, third], "f": [1, 0] * 3, "n": [5, 50, 7, 70, *people]}
    return tabulate(table, protected="x", flag="f", count="n")


@pytest.mark.parametrize(
    ("name", "people"),
    [
        ("All", [12, 120]),
        ("Both sexes", [12, 120]),
        ("Total persons", [12, 120]),
        ("TOTAL", [10, 120]),
        ("Subtotal", [5, 50]),
    ],
)
def test_a_value_that_adds_up_the_others_is_refused(name, people):
    with pytest.raises(InputError, match=r"Row 4 .* counted twice"):
        from_counts(name, people)


@pytest.mark.parametrize(("name", "people"), [("Total", [3, 9]), ("All other", [40, 400])])
def test_a_value_that_does_not_is_a_group(name, people):
    cells = from_counts(name, people)
    assert counts(cells)[name,] == (sum(people), people[0])
    assert ("read as a group" in str(cells.reading.notes)) == (name == "Total")


def test_a_decision_may_be_named_total():
    table = {"sex": ["F"] * 7, "cut": ["None"] * 4 + ["Partial", "Total", "Total"]}
    assert counts(tabulate(table, protected="sex", flag="cut", flagged="Partial")) == {
        ("F",): (7, 1)
    }


def test_the_last_person_may_hold_the_value_total(tmp_path):
    cells = from_text(tmp_path, ROWS + "Total,M,1\n", protected="cover", flag="alert")
    assert counts(cells)["Total",] == (1, 1)


@pytest.mark.parametrize("last", ["Total,,1", "Total,All,1", "Source: tax office", "\n(3 rows)"])
def test_a_footer_is_refused_though_any_word_could_be_a_flag(tmp_path, last):
    with pytest.raises(InputError, match=r"line [56]: the last row .* Delete it"):
        from_text(tmp_path, f"{ROWS}{last}\n", protected="sex", flag="cover", flagged="Partial")
