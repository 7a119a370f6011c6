"""Exact histories for the tests of trends."""

import polars as pl

from benchmarks.trends import ROLES
from fairflag import trend


def by_sex(female, male, people=10_000, **options):
    """Exact counts from each sex's flag rate in each period."""
    rows = [
        {"month": month, "sex": sex, "people": people, "flags": round(people * rate)}
        for month, rates in enumerate(zip(female, male, strict=True))
        for sex, rate in zip("FM", rates, strict=True)
    ]
    return trend(pl.DataFrame(rows), **ROLES | {"protected": "sex"} | options)


def said(result):
    return " ".join(str(result).split())
