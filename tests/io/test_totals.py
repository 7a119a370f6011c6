"""Totals and footers are refused, and people who only share their words are counted."""

import polars as pl
import pytest
from naive_tables import counts

from fairflag import InputError, tabulate
from fairflag.errors import mention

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


@pytest.mark.parametrize(
    "last", ["Total,,1", "Total,All,1", "Source: tax office", "\n(3 rows)", "```"]
)
def test_a_footer_is_refused_though_any_word_could_be_a_flag(tmp_path, last):
    with pytest.raises(InputError, match=r"line [56]: the last row .* Delete it"):
        from_text(tmp_path, f"{ROWS}{last}\n", protected="sex", flag="cover", flagged="Partial")


def by_area(*areas):
    """Counts in which a tenth of each area, and of both its groups, is flagged."""
    rows = [
        (area, group, flag, people * share // 20)
        for area, people in areas
        for group in "xy"
        for flag, share in ((1, 1), (0, 9))
    ]
    return pl.DataFrame(rows, ["area", "group", "flag", "n"], orient="row")


LEVELS = [("north", 600), ("north-1", 400), ("north-2", 200), ("south", 400), ("south a", 100)]
OVERLAPS = {
    "all": ([("east", 600), ("west", 400), ("All", 1000)], "area!=All"),
    "rounded": ([("east", 6000), ("west", 4020), ("All areas", 10000)], "area!=All areas"),
    "subtotals": ([*LEVELS, ("south b", 300)], "area!=north --where area!=south"),
    "two levels": ([("A", 600), ("B", 400), ("c", 700), ("d", 300), ("All", 1000)], "area!=All"),
    "a spreadsheet's": ([("east", 600), ("east Total", 600), ("west", 400)], "area!=east Total"),
}


@pytest.mark.parametrize("protected", ["group", "area"])
@pytest.mark.parametrize("form", OVERLAPS)
def test_a_total_in_any_column_is_refused_with_its_mend(form, protected):
    areas, mend = OVERLAPS[form]
    roles = {"protected": protected, "flag": "flag", "count": "n"}
    with pytest.raises(InputError, match="counted twice") as refusal:
        tabulate(by_area(*areas), **roles)
    assert mention("where", mend.split(" --where ")) in refusal.value.message
    if form in ("all", "subtotals"):
        cells = tabulate(by_area(*areas), where=mend.split(" --where "), **roles)
        assert (cells.flagged.sum(), cells.rows.sum()) == (100, 1000)


def test_a_value_as_large_as_all_others_is_pointed_out():
    table = by_area(("a", 600), ("b", 300), ("c", 100), ("England", 1000))
    notes = tabulate(table, protected="group", flag="flag", count="n").reading.notes
    assert notes == (
        "In 'area', 'England' is read as a group. If it is a total, give --where area!=England.",
    )


@pytest.mark.parametrize(
    ("last", "where"),
    [("Total,,1", "cover!=total"), ("Source: tax office", "sex!="), ("Total,All,1", "sex=F")],
)
def test_a_footer_that_where_leaves_out_is_no_fault(tmp_path, last, where):
    cells = from_text(tmp_path, f"{ROWS}{last}\n", protected="sex", flag="alert", where=where)
    assert counts(cells)["F",] == (2, 1)
