"""Audits of every design, and a way to read their pages, for the tests of reports."""

from functools import cache

import numpy as np
import polars as pl
from bs4 import BeautifulSoup
from populations import proxied

import fairflag
from benchmarks.trends import ROLES, history, times
from fairflag.report import page
from fairflag.studies import Part, Plan

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "=SUM(A1)",
    "$0-$25k\\frac{",
    "[bold]{{ 7*7 }}",
    "\x1b[31mred\u202e",
]


def from_counts(columns, *lines, **settings):
    """Audit lines of values that each end with their flagged and unflagged people."""
    rows = [(*line[:-2], flag, line[-1 - flag]) for line in lines for flag in (0, 1)]
    frame = pl.DataFrame(rows, [*columns, "flag", "people"], orient="row").filter(
        pl.col("people") > 0
    )
    roles = {*settings.get("controls", ()), settings.get("label"), settings.get("each")}
    protected = [column for column in columns if column not in roles]
    return fairflag.audit(frame, protected=protected, flag="flag", count="people", **settings)


def _people(rows, seed=0):
    rng = np.random.default_rng(seed)
    sex, region = rng.choice(["F", "M"], rows), rng.choice(["North", "South", "East"], rows)
    return rng, {"sex": sex, "region": region, "age": rng.integers(18, 80, rows)}


def intersection():
    rng, people = _people(12_000)
    score = rng.normal(size=12_000) + 0.6 * ((people["sex"] == "F") & (people["region"] == "East"))
    frame = pl.DataFrame({**people, "risk": score, "fraud": rng.random(12_000) < 0.3})
    return fairflag.audit(frame, protected=list(people), score="risk", top="8%", label="fraud")


def coin_flips():
    rng, people = _people(2000, seed=1)
    frame = pl.DataFrame({**people, "flag": rng.random(2000) < 0.05})
    return fairflag.audit(frame, protected=list(people), flag="flag")


def within():
    return from_counts(["sex"], ("F", 108_000, 892_000), ("M", 100_000, 900_000), (None, 0, 7))


def controlled():
    return from_counts(
        ["origin", "risk"],
        *[("abroad", "high", 400, 1600), ("home", "high", 50, 450)],
        *[("abroad", "low", 20, 480), ("home", "low", 80, 3920), ("abroad", "own", 7, 30)],
        controls=["risk"],
    )


def by_unit():
    rng, people = _people(3000)
    owner = np.repeat(np.arange(3000), np.where(people["sex"] == "F", 12, 6))
    rows = {"id": owner, "sex": people["sex"][owner], "flag": rng.random(len(owner)) < 0.02}
    return fairflag.audit(pl.DataFrame(rows), protected=["sex"], flag="flag", unit="id")


def sampled():
    lines = [("F", "old", 900, 150), ("F", "young", 1500, 250), ("M", "old", 600, 300)]
    return from_counts(["sex", "age"], *lines, ("M", "young", 700, 330), population_sample=True)


def misses():
    lines = [("F", 1, 50, 950), ("M", 1, 150, 850), ("F", 0, 90, 9000), ("M", 0, 90, 9000)]
    return from_counts(["sex", "fraud"], *lines, label="fraud", metric="miss-rate")


def hostile():
    lines = [
        (value, other, 300 if at < 2 else 100, 2000)
        for at, value in enumerate(HOSTILE)
        for other in ("日本語", "العربية")
    ]
    return from_counts(["<b>$x$</b>", "国籍"], *lines)


def crowded():
    """Twelve attributes, one with 200 long values, several findings and a control."""
    rng, rows = np.random.default_rng(0), 6000
    towns = np.array([f"Δήμος {'πολύ μακρύ όνομα ' * 4}{'Ω' * 30} {n}" for n in range(200)])
    people = {f"a rather long column name {n}": rng.choice(["ja", "nee"], rows) for n in range(11)}
    people["town"] = rng.choice(towns, rows, p=np.r_[[0.1] * 3, [0.7 / 197] * 197])
    causes = [people[name] == "ja" for name in list(people)[:4]]
    chance = (
        0.02 * 1.8 ** np.sum(causes, axis=0) * np.where(np.isin(people["town"], towns[:3]), 3, 1)
    )
    frame = pl.DataFrame(
        {**people, "band": rng.integers(0, 2, rows), "flag": rng.random(rows) < chance}
    )
    return fairflag.audit(frame, protected=list(people), flag="flag", controls=["band"])


def hiring():
    """A favourable flag, a named reference, and gaps on both sides of the decision."""
    races = {"Asian": 880, "Black or African American": 660, "Hispanic": 780, "White": 900}
    lines = [
        (race, sex, "2019-2020", hired - fewer, 1000 - hired + fewer)
        for race, hired in races.items()
        for sex, fewer in (("F", 40), ("M", 0))
    ]
    settings = {"reference": {"race": "White"}, "favourable": True, "title": "Hiring in 2019-2020"}
    return from_counts(["race", "sex", "round"], *lines, **settings)


def frontier():
    return fairflag.frontier(result_of(intersection).cells, chance=True)


def comparison(rare=20):
    rng, people = _people(4000)
    region = np.where(np.arange(4000) < rare, HOSTILE[0], people["region"])
    hours = rng.normal(40, np.where(people["sex"] == "F", 9, 5))
    fraud = rng.random(4000) < 0.04
    table = {"sex": people["sex"], "region": region, "hours": hours, "fraud": fraud}
    table["amount"] = rng.normal(3 * fraud)
    return fairflag.compare(
        pl.DataFrame(table),
        protected=["sex", "region"],
        label="fraud",
        methods=["isolation-forest", "deviation"],
    )


def rescoring():
    rng, people = _people(6000)
    hours = rng.normal(np.where(people["sex"] == "F", 30, 40), 5)
    fraud = rng.random(6000) < 0.04
    table = {"sex": people["sex"], "part": rng.choice(np.float32([0.6, 0.8]), 6000, p=[0.2, 0.8])}
    table |= {"hours": hours, "fraud": fraud, "risk": rng.normal(3 * fraud - hours / 10)}
    roles = {"protected": ["sex", "part"], "label": "fraud", "score": "risk"}
    return fairflag.compare(pl.DataFrame(table), tolerance=np.float32(1.2), **roles)


def explanation():
    table = proxied(1.4, 2_000).rename({"proxy": HOSTILE[0], "decoy": "^d.*$", "town": "$x^2$"})
    table = table.with_columns(pl.col("sex").replace({"F": HOSTILE[1]}))
    return fairflag.explain(table, protected="sex", flag="flag", features=table.columns[2:])


def trend():
    table = history(times(3, start=4), 0, months=len(HOSTILE))
    names = {code: f"{code} {text}" for code, text in enumerate(HOSTILE)}
    return fairflag.trend(
        table.with_columns(pl.col("month", "origin").replace_strict(names)), accept="month", **ROLES
    )


def study():
    rng = np.random.default_rng(0)
    table = {"origin": rng.choice(HOSTILE, 3000), "desk": rng.choice([*"abc"], 3000)}
    table["alert"] = rng.random(3000) < np.where(table["origin"] == HOSTILE[0], 0.3, 0.1)
    parts = [
        Part(title=HOSTILE[0], comment=HOSTILE[1] * 9),
        Part(title=HOSTILE[4] * 9, keywords={"each": "desk"}),
        Part("frontier"),
    ]
    roles = {"protected": "origin", "flag": "alert"}
    plan = Plan((), *HOSTILE[:4], keywords=roles, parts=tuple(parts))
    return fairflag.study(plan, table)


def score():
    rng = np.random.default_rng(0)
    value = rng.integers(3, size=6_000)
    risk = rng.normal(0.4 * (value == 0))
    table = {"<b>$x$</b>": np.array(HOSTILE)[value], HOSTILE[1]: risk}
    table[HOSTILE[2]] = rng.normal(risk) > 1 + 0.5 * (value == 1)
    return fairflag.audit_score(table, protected="<b>$x$</b>", score=HOSTILE[1], label=HOSTILE[2])


AUDITS = [intersection, coin_flips, within, controlled, by_unit, sampled, misses, hostile, hiring]


@cache
def result_of(case):
    return case()


def page_of(result, **shown):
    return page.html(result.present("page", **shown))


@cache
def html_of(case):
    return page_of(result_of(case))


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def words(text):
    return " ".join(str(text).split())


def visible(html, part="main"):
    return words(parsed(html).select_one(part).get_text(" "))


def rows_of(table):
    """A table's rows, each as a dict under its headings, by label."""
    header, *rows = ([cell.text for cell in row.select("th, td")] for row in table.select("tr"))
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}
