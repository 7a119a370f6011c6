"""Dates and labels become periods in the order of time, or are refused by name."""

import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairflag import InputError, trend
from fairflag.columns.periods import PeriodOptions, read_periods
from fairflag.errors import needs_answers
from fairflag.io.rows import Column, Rows
from fairflag.settings.roles import parse_by


def ask(question):
    raise needs_answers([question])


def choices(values, by="when"):
    """The periods that each answer to the question gives."""
    with pytest.raises(InputError) as error:
        read(values * 10, by)
    [question] = error.value.questions
    return [read(values, choice.settings["by"])[0] for choice in question.choices]


def read(values, by="when"):
    """The periods in order, and each row's own."""
    rows = Rows.of(pl.DataFrame({"by": values}))
    dtype = rows.frame.collect_schema()["by"]
    rows, periods, _ = read_periods(
        rows, Column("by", "when"), PeriodOptions(parse_by(by), dtype, ask)
    )
    return list(periods.values), [periods.values[at] for at in rows.fetch(rows.frame)["by"]]


FORMS = ["%Y-%m-%d", "%Y/%m/%d 23:59", "%Y-%m-%dT01:02:03Z", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y 9:30"]
FORMS += ["%m/%d/%Y", "%d-%b-%Y", "%B %d, %Y", "%A, %d %B %Y", "%a %d %b %Y"]


@settings(max_examples=40)
@given(
    st.lists(st.dates(datetime.date(1990, 1, 1), datetime.date(2040, 1, 1)), max_size=5),
    st.sampled_from(FORMS),
)
def test_any_way_of_writing_dates_gives_their_months(dates, form):
    dates = [*dates, datetime.date(2020, 3, 25)]
    months = [f"{date:%Y-%m}" for date in dates]
    assert read([date.strftime(form) for date in dates], "when:month") == (
        sorted({*months}),
        months,
    )


@pytest.mark.parametrize(
    ("unit", "periods"),
    [
        ("", ["2020-12-31", "2021-01-03", "2021-04-01"]),
        (":week", ["2020-W53", "2021-W13"]),
        (":quarter", ["2020-Q4", "2021-Q1", "2021-Q2"]),
        (":YEAR", ["2020", "2021"]),
    ],
)
def test_units_of_typed_dates(unit, periods):
    dates = pl.Series(["2021-04-01", None, "2020-12-31", "2021-01-03"]).str.to_date()
    for column in (dates, dates.cast(pl.Datetime("us")).dt.replace_time_zone("Asia/Tokyo")):
        assert read(column, f"when{unit}")[0] == [*periods, None]


def test_dates_that_could_be_read_two_ways_are_a_question():
    dates = ["01/02/2024", "01/03/2024"]
    assert choices(dates) == [["2024-02-01", "2024-03-01"], ["2024-01-02", "2024-01-03"]]
    assert choices(dates, "when:month") == [["2024-02", "2024-03"], ["2024-01"]]
    assert read(dates, "when:year")[0] == ["2024"]


@pytest.mark.parametrize(
    "dates", [["13/02/2024", "02/13/2024"], ["2024-02-30"], ["soon"], [45000], [3]]
)
def test_what_is_no_date_is_refused(dates):
    with pytest.raises(InputError, match=r"'when'.*real dates"):
        read(dates, "when:month")


@pytest.mark.parametrize(
    "labels",
    [
        ["before", "after"],
        ["pre_launch", "post_launch"],
        ["2", "10"],
        ["Jan", "February", "Apr"],
        ["Dec 2019", "Jan 2020"],
        ["Aug 2020", "Sept 2020"],
        ["2019/20", "2020/21"],
        ["2019Q4", "2020Q1"],
        ["11.2019", "01.2020"],
        ["week 9", "week 10"],
        ["Q4 2019", "Q1 2020"],
        ["12/2019", "01/2020"],
        ["2019-12", "2020-01", None],
    ],
)
def test_labels_are_put_in_the_order_of_time(labels):
    assert read(labels[::-1]) == (labels, labels[::-1])


def test_an_order_can_be_given_and_must_be_whole():
    assert read(["AR", "BR"], "when:br,ar")[0] == ["BR", "AR"]
    assert read(pl.Series(["AR", "BR"], dtype=pl.Enum(["BR", "AR"])))[0] == ["BR", "AR"]
    with pytest.raises(InputError, match="must list the values"):
        read(["AR", "BR"], "when:BR,XX")


def test_many_moments_need_a_unit_and_a_total_is_no_period():
    ends = datetime.datetime(2020, 1, 1), datetime.datetime(2021, 12, 31)
    moments = pl.datetime_range(*ends, "1h", eager=True).cast(pl.String)
    assert len(read(moments, "when:month")[0]) == 24
    with pytest.raises(InputError, match="more than 500 periods"):
        read(moments)
    with pytest.raises(InputError, match="a sum of the others"):
        read(["2020", "2021", "Total"])


def test_a_number_that_is_no_date_is_named_by_its_row():
    table = {"sex": [*"FM"], "flag": [1, 0], "day": [20200101, 20201301]}
    with pytest.raises(InputError, match=r"Row 1 .* holds '20201301'"):
        trend(table, protected="sex", flag="flag", by="day:month")


@pytest.mark.parametrize(
    "labels",
    [
        ["Q3-23", "Q4-23", "Q1-24"],
        ["23Q4", "24Q1", "24Q2"],
        ["11/23", "12/23", "01/24"],
        ["11.23", "12.23", "01.24"],
        ["Dec-19", "Jan-20", "Apr-20"],
        ["Feb 2024", "Mär 2024", "Apr 2024", "Mai 2024"],
        ["Summer 2023", "Autumn 2023", "Winter 2023", "Spring 2024"],
    ],
)
def test_other_labels_need_an_order_and_the_right_one_is_a_choice(labels):
    assert choices(labels)[0] == labels
    assert labels in choices(sorted(labels, key=lambda label: label[::-1]))


@pytest.mark.parametrize(
    "labels",
    [["Nov", "Dec", "Jan"], ["Q3", "Q4", "Q1", "Q2"], ["pilot", "live"], ["a, 1", 'b: "2"', "c"]],
)
def test_the_files_own_order_is_the_first_choice(labels):
    assert choices(labels)[0] == labels


def test_years_of_two_digits():
    assert choices(["1/13/21", "12/13/20"], "when:month") == [["2020-12", "2021-01"]]
    assert choices(["01/02/24"], "when:month") == [["2024-02"], ["2024-01"], ["2001-02"]]
    assert read(["31-Dec-99", "01-Jan-00"], "when:year:dmy")[0] == ["1999", "2000"]
    table = {
        "sex": [*"FM"] * 20,
        "flag": [1, 0, 0, 1] * 10,
        "day": ["1/2/21"] * 20 + ["2/2/22"] * 20,
    }
    notes = trend(table, protected="sex", flag="flag", by="day:month:mdy").audit.cells.reading.notes
    assert "In 'day', years of two digits are read as 2021 to 2022." in notes


def test_september_in_four_letters():
    assert read(["15 Sept 2020", "Sept. 30, 2020", "1 Oct 2020"], "when:month")[0] == [
        "2020-09",
        "2020-10",
    ]
