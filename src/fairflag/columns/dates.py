"""Recognise dates in text, and read them without guessing the order of day and month."""

import re

import narwhals.stable.v2 as nw
import polars as pl

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH = f"(?:{'|'.join(month[:3] for month in MONTHS)})[a-z]*"
YEAR = "(?:1[89]|20)[0-9][0-9]"
_MARK = "[-/.] ?"
TIME = r"[ T,:]+\d\d?:\d\d.*"

# The forms of a date once its marks have become spaces. %B reads a month's name or its three first
# letters, and %y two digits as a year from 1970 to 2069.
_CLEAR_FORMS = ("%Y %m %d", "%Y%m%d", "%d %B %Y", "%B %d %Y", "%Y %B %d", "%Y %m", "%m %Y", "%B %Y")
FORMS_BY_ORDER = {
    "dmy": ("%d %m %Y", "%d %m %y", "%d %B %y"),
    "mdy": ("%m %d %Y", "%m %d %y", "%B %d %y"),
    "ymd": ("%y %m %d", "%y %B %d"),
}


def _date(year: str) -> str:
    """A pattern for a date with this `year`, which may have a weekday before and a time after."""
    day = r"\d\d?[a-z]{0,2}"
    named = rf"(?:[a-z]+,? )?(?:{day}[ ./-]*{_MONTH}|{_MONTH}[ .]+{day})[ .,/-]*"
    year_first = rf"{YEAR}{_MARK}\d\d?{_MARK}\d\d?"
    year_last = rf"(?:\d\d?{_MARK}\d\d?{_MARK}|{named}){year}"
    return rf"(?i)^\s*(?:{year_first}|{year_last})(?:$|[\sT,:])"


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


def date_digits(key: str) -> nw.Expr:
    """A typed date as a number such as 20200630, which is far faster to make than its text."""
    date = nw.col(key).dt
    year, month, day = (
        part.fill_null(0).cast(nw.Int32) for part in (date.year(), date.month(), date.day())
    )
    return nw.when(year > 0).then(year * 10_000 + month * 100 + day)


def month_named(word: str) -> int:
    """The number of the month that an English word names, such as Sep or Sept, or else 0."""
    word = word.lower()
    for number, month in enumerate(MONTHS, 1):
        if word in (month, month[:3]) or (word, number) == ("sept", 9):
            return number
    return 0


def read_dates(texts: pl.Series, order: str) -> pl.Series:
    """Each text as a date, or null. The `order` settles those that could be read in several."""
    words = (
        texts.str.replace(TIME, "")
        .str.replace_all(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(st|nd|rd|th)", "$2")
        .str.replace_all(r"(?i)\bsept\b", "sep")
        .str.replace_all(r"\W+", " ")
        .str.strip_chars()
    )
    forms = (*FORMS_BY_ORDER[order], *_CLEAR_FORMS)
    dates = (pl.lit(words).str.to_date(form, strict=False) for form in forms)
    # %Y would also read 21, as a year of the Roman Empire.
    real = (pl.when(date.dt.year().is_between(1800, 2099)).then(date) for date in dates)
    return pl.select(pl.coalesce(real)).to_series()


def has_short_year(text: str) -> bool:
    return re.search(ANY_DATE, text) is not None and re.search(FULL_DATE, text) is None
