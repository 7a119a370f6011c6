"""Dates and labels become periods in the order of time, or are refused by name."""

import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairflag import InputError, trend
from fairflag.columns.periods import read_periods
from fairflag.io.rows import Column, Rows
from fairflag.settings.roles import parse_by


def read(values, by="when"):
    """The periods in order, and each row's own."""
    rows = Rows.of(pl.DataFrame({"by": values}))
    dtype = rows.frame.collect_schema()["by"]
    rows, periods, _ = read_periods(rows, Column("by", "when"), parse_by(by), dtype)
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


def test_dates_that_could_be_read_two_ways_are_refused_until_the_order_is_given():
    dates = ["01/02/2024", "01/03/2024"]
    for by in ("when", "when:month"):
        with pytest.raises(InputError, match=r"'when' holds dates such as '01/02/2024'.*:dmy"):
            read(dates, by)
    assert read(dates, "when:month:dmy")[0] == ["2024-02", "2024-03"]
    assert read(dates, "when:month:mdy")[0] == ["2024-01"]
    assert read(dates, "when:year")[0] == ["2024"]


@pytest.mark.parametrize(
    "dates", [["13/02/2024", "02/13/2024"], ["01/02/24"], ["2024-02-30"], ["soon"], [45000], [3]]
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
        ["Dec-19", "Jan-20", "Apr-20"],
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
    with pytest.raises(InputError, match="counted twice"):
        read(["2020", "2021", "Total"])


def test_a_number_that_is_no_date_is_named_by_its_row():
    table = {"sex": [*"FM"], "flag": [1, 0], "day": [20200101, 20201301]}
    with pytest.raises(InputError, match=r"Row 1 .* holds '20201301'"):
        trend(table, protected="sex", flag="flag", by="day:month")
