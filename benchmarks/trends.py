"""How often `trend` finds a change or raises an alarm in simulated histories, and its speed."""

import numpy as np
import polars as pl

import fairflag
from benchmarks.printing import duration, option_parser, print_table, timed
from fairflag.datasets.public import load_amsterdam

SHARES = {"sex": [0.5, 0.5], "origin": [0.55, 0.3, 0.1, 0.05], "age": [0.3, 0.45, 0.25]}
ROLES = {"protected": list(SHARES), "count": "people", "flagged_count": "flags", "by": "month"}


def history(risk, seed, people=5_000, rate=0.05, months=36, strata=1, mix=None):
    """Counts by month, with an overall rate that wanders between about half and twice `rate`.

    `risk` and `mix` multiply the flag rate and the number of people, given a dict of arrays.
    """
    rng = np.random.default_rng(seed)
    sizes = {"month": months, "office": strata} | {name: len(s) for name, s in SHARES.items()}
    cell = dict(zip(sizes, np.indices(sizes.values()).reshape(len(sizes), -1), strict=True))
    share = np.prod([np.take(shares, cell[name]) for name, shares in SHARES.items()], axis=0)
    rows = rng.poisson(people * share / strata * (mix(cell) if mix else 1))
    drift = np.exp(0.5 * np.sin(np.arange(months) / 5 + seed) + rng.normal(0, 0.1, months))
    base = rate * drift[cell["month"]] * np.linspace(1, 2 - 1 / strata, strata)[cell["office"]]
    flags = rng.binomial(rows, np.minimum(base * risk(cell), 1))
    return pl.DataFrame(cell | {"people": rows, "flags": flags})


def times(factor, attribute="origin", value=1, start=0):
    return lambda cell: np.where((cell[attribute] == value) & (cell["month"] >= start), factor, 1)


def sampled(counts, seed):
    """Every flagged person, beside a random tenth of everyone."""
    sample = np.random.default_rng(seed).binomial(counts["people"], 0.1)
    flagged = counts.with_columns(people="flags", flag=1)
    return pl.concat([flagged, counts.with_columns(people=sample, flag=0)])


def with_ages(seed, months=36, people=2_000):
    """One row a person, with ages in years that ranges must be fitted to. Under 25 is at 1.25."""
    rng, size = np.random.default_rng(seed), months * people
    age, month = rng.integers(18, 80, size), np.arange(size) // people
    score = rng.random(size) / np.where(age < 25, 1.25, 1)
    return pl.DataFrame({"month": month, "age": age, "flag": score < 0.1})


def steady(seed):
    """Histories in which no ratio changes, and none is above 1.25."""

    def trend(risk, roles=None, **table):
        return fairflag.trend(history(risk, seed, **table), **ROLES | (roles or {}), seed=seed)

    def crossed(cell):
        return np.where((cell["origin"] == 1) & (cell["sex"] == 1), 1.25, 1)

    def growing(cell):
        return np.where(cell["origin"] == 1, 0.3 + cell["month"] / 18, 1)

    yield "Even", trend(times(1))
    yield "A large group at 1.25", trend(times(1.25))
    yield "One sex at 1.25, audited alone", trend(times(1.25, "sex"), {"protected": ["sex"]})
    yield "An intersection at 1.25", trend(crossed)
    yield "The same, at a million people a month", trend(crossed, people=10**6)
    yield "200 people a month", trend(times(1.25), people=200)
    yield "Two periods", trend(times(1.25), months=2)
    yield "A growing group, by itself", trend(times(1.25), {"protected": ["origin"]}, mix=growing)
    yield "300 strata", trend(times(1.25), {"controls": ["office"]}, strata=300, people=1_000)
    sample = {"flag": "flag", "flagged_count": None, "population_sample": True}
    counts = sampled(history(times(1.25), seed), seed)
    yield "A population sample", fairflag.trend(counts, **ROLES | sample, seed=seed)


def false_alarms(runs):
    seen = {}
    for seed in range(runs):
        for name, result in steady(seed):
            seen.setdefault(name, []).append([result.changed, result.alarm is not None])
    rows = [[name, *(f"{x:.1%}" for x in np.mean(found, axis=0))] for name, found in seen.items()]
    print_table(["Steady history", "Changed", "Alarm"], rows, f"False alarms in {runs} runs")


def reruns(runs):
    """Run after each month on all the rows so far, which refits the ranges of age each time."""
    alarms = []
    for seed in range(runs):
        rows, roles = with_ages(seed), {"protected": "age", "flag": "flag", "by": "month"}
        results = (fairflag.trend(rows.filter(pl.col("month") <= m), **roles) for m in range(36))
        alarms.append(any(result.alarm for result in results))
    print_table(["Run each month", "Ever an alarm"], [[f"{runs} histories", sum(alarms)]])


def power(runs):
    rows = []
    for name, value, start in (("30%", 1, 18), ("30%", 1, 33), ("10%", 2, 18)):
        tables = (history(times(2, value=value, start=start), seed) for seed in range(runs))
        results = [fairflag.trend(table, **ROLES) for table in tables]
        months = np.array([int(r.alarm.period) - start + 1 if r.alarm else 99 for r in results])
        found = np.mean([r.changed for r in results]), np.mean((months >= 1) & (months <= 3))
        rows.append([f"{name} of people, from month {start + 1}", *(f"{x:.0%}" for x in found)])
    print_table(["A doubling in", "Changed", "Alarm within three months"], rows, f"{runs} runs")


def prepilot(table):
    return fairflag.trend(
        table,
        where=["Dataset=Prepilot", "Feature=IsNederlands"],
        by="Model:BR,AR",
        protected="Feature_Value",
        flag="Metric",
        flagged=["TP", "FP"],
        count="Value",
    )


def amsterdam():
    result = prepilot(load_amsterdam())
    ratios = [each.ratio for each in result.groups[0].by_period]
    print_table(["City", "Before", "After", "p"], [["Amsterdam", *ratios, result.p_value]])


def speed(repeats):
    """180,000 people, one to a row, with a date each."""
    counts = history(times(2, start=18), 0)
    person = pl.int_ranges("people").alias("person")
    table = counts.with_columns(person).explode("person").drop_nulls()
    table = table.sample(fraction=1, shuffle=True, seed=0).with_columns(
        flag=pl.col("person") < pl.col("flags"),
        date=pl.date(
            2021 + pl.col("month") // 12, pl.col("month") % 12 + 1, pl.col("person") % 28 + 1
        ),
        region=pl.int_range(pl.len()) % 6,
        years=pl.int_range(pl.len()) % 61 + 18,
    )
    rows = []
    for protected in (list(SHARES), [*SHARES, "region", "years"]):
        roles = {"protected": protected, "flag": "flag"}
        audit, _ = timed(lambda r=roles: fairflag.audit(table, **r), repeats, warm_up=True)
        for by in ("month", "date:month"):
            trend, _ = timed(lambda r=roles, b=by: fairflag.trend(table, by=b, **r), repeats, True)
            rows.append([by, len(protected), duration(audit), duration(trend), trend / audit])
    print_table(["By", "Attributes", "Audit", "Trend", "Audits"], rows, "36 months, warm")


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", choices=["false_alarms", "reruns", "power", "speed"])
    arguments = parser.parse_args()
    runs = 1 if arguments.quick else arguments.runs
    amsterdam()
    parts = [(false_alarms, runs), (power, runs), (speed, runs // 28), (reruns, runs // 8)]
    for part, size in parts:
        if size and arguments.only in (None, part.__name__):
            part(size)


if __name__ == "__main__":
    main()
