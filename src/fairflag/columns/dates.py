"""Recognise dates in text, and read them without guessing the order of day and month."""

import re

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.errors import InputError, mention
from fairflag.io.rows import bad_values
from fairflag.text import quoted

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"({'|'.join(_MONTHS)})[a-z]*"
YEAR = "(1[89]|20)[0-9][0-9]"
_MARK = "[-/.] ?"
TIME = r"[ T,:]+\d\d?:\d\d.*"
_ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y"}
_CLEAR = ("%Y %m %d", "%Y%m%d", "%d %B %Y", "%B %d %Y", "%Y %m", "%B %Y")


def _date(year: str) -> str:
    named = (
        rf"([a-z]+,? )?(\d\d?[a-z]{{0,2}}[ ./-]*{_MONTH}|{_MONTH}[ .]+\d\d?[a-z]{{0,2}})[ .,/-]*"
    )
    year_last = rf"(\d\d?{_MARK}\d\d?{_MARK}|{named}){year}"
    return rf"(?i)^\s*({YEAR}{_MARK}\d\d?{_MARK}\d\d?|{year_last})($|[\sT,:])"


FULL_DATE = _date(YEAR)
ANY_DATE = _date(r"(\d\d){1,2}")
DATE_OR_TIME = (
    rf"{ANY_DATE}|^({YEAR}([-/](0\d|1[0-2])|(0[1-9]|1[0-2])[0-3]\d)$|\d\d?:\d\d|{_MONTH}[ .,-]+\d)"
)


def year_of(key: str) -> nw.Expr:
    """The four digits of a date's year, or null for any other text."""
    text = nw.col(key).fill_null("")
    year = text.str.replace_all(r"^(\D*\d\d?\D){0,2}\D*", "").str.slice(0, 4)
    return nw.when(text.str.contains(FULL_DATE)).then(year)


def month_in(text: str) -> int:
    """The number of the month that is named, or 0."""
    named = re.search(rf"(?<![a-z]){_MONTH}", text.lower())
    return _MONTHS.index(named[1]) + 1 if named else 0


def read_periods_of(name: str, texts: pl.Series, written: str, form: str) -> pl.Series:
    """Each date in the `form` of `strftime`. It is `written` "dmy" or "mdy", or "" if unknown."""
    words = texts.str.replace(TIME, "").str.replace_all(
        r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(st|nd|rd|th)", "$2"
    )
    words = words.str.replace_all(r"\W+", " ").str.strip_chars()
    readings = []
    for own in [_ORDERS[written]] if written else _ORDERS.values():
        dates = (pl.lit(words).str.to_date(each, strict=False) for each in (own, *_CLEAR))
        real = (pl.when(date.dt.year().is_between(1800, 2099)).then(date) for date in dates)
        readings.append(pl.select(pl.coalesce(real).dt.strftime(form)).to_series())
    best, *others = sorted(readings, key=pl.Series.null_count)
    if best.has_nulls():
        advice = "Periods need real dates, written one way, with four digits for the year."
        raise bad_values(name, texts.filter(best.is_null()).sort().to_list(), advice)
    if others and not others[0].has_nulls() and (best != others[0]).any():
        raise InputError(
            f"The column {quoted(name)} holds dates such as "
            f"{quoted(min(texts.filter(best != others[0])))}, where the day or the month could be "
            f"first. Say which, as in {mention('by', f'{name}:month:dmy')} or :mdy."
        )
    return best
