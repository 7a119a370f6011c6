"""Recognise dates in text, and read their years, which no order of day and month can change."""

import narwhals as nw

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = "(1[89]|20)[0-9][0-9]"
_MARK = "[-/.] ?"


def _date(year: str) -> str:
    named = (
        rf"([a-z]+,? )?(\d\d?[a-z]{{0,2}}[ ./-]*{_MONTH}|{_MONTH}[ .]+\d\d?[a-z]{{0,2}})[ .,/-]*"
    )
    year_last = rf"(\d\d?{_MARK}\d\d?{_MARK}|{named}){year}"
    return rf"(?i)^\s*({_YEAR}{_MARK}\d\d?{_MARK}\d\d?|{year_last})($|[\sT,:])"


FULL_DATE = _date(_YEAR)
ANY_DATE = _date(r"(\d\d){1,2}")
DATE_OR_TIME = (
    rf"{ANY_DATE}|^({_YEAR}([-/](0\d|1[0-2])|(0[1-9]|1[0-2])[0-3]\d)$|\d\d?:\d\d|{_MONTH}[ .,-]+\d)"
)


def year_of(key: str) -> nw.Expr:
    """The four digits of a date's year, or null for any other text."""
    text = nw.col(key).fill_null("")
    year = text.str.replace_all(r"^(\D*\d\d?\D){0,2}\D*", "").str.slice(0, 4)
    return nw.when(text.str.contains(FULL_DATE)).then(year)
