"""How often `trend` finds a change or raises an alarm in simulated histories, and its speed."""

import numpy as np
import polars as pl

import fairflag
from benchmarks.printing import duration, option_parser, print_table, timed
from fairflag.datasets.public import load_amsterdam

SHARES = {"sex": [0.5, 0.5], "origin": [0.55, 0.3, 0.1, 0.05], "age": [0.3, 0.45, 0.25]}
ROLES = {"protected": list(SHARES), "count": "people", "flagged_count": "flags", "by": "month"}
FIRST_SEED = 1_000  # The method was tuned on lower ones.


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


def course(levels, seed, noise=0.0, value=1):
    """One origin's ratio in each month, with swings of this deviation in its logarithm."""
    swings = np.random.default_rng([seed, 1]).normal(0, noise, len(levels))
    ratios = np.multiply(levels, np.exp(swings))
    return lambda cell: np.where(cell["origin"] == value, ratios[cell["month"]], 1)


def sampled(counts, seed):
    """Every flagged person, beside a random tenth of everyone."""
    sample = np.random.default_rng(seed).binomial(counts["people"], 0.1)
    flagged = counts.with_columns(people="flags", flag=1)
    return pl.concat([flagged, counts.with_columns(people=sample, flag=0)])


def with_ages(seed, months=36, people=2_000):
    """One row a person, with ages in years that ranges must be fitted to. Under 25 is at 1.25."""
    rng = np.random.default_rng(seed)
    size = months * people
    age = rng.integers(18, 80, size)
    month = np.arange(size) // people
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


def false_alarms(seeds):
    seen = {}
    for seed in seeds:
        for name, result in steady(seed):
            seen.setdefault(name, []).append([result.changed, result.alarm is not None])
    rows = [[name, *(f"{x:.1%}" for x in np.mean(found, axis=0))] for name, found in seen.items()]
    print_table(["Steady history", "Changed", "Alarm"], rows, f"False alarms in {len(seeds)} runs")


def reruns(seeds):
    """Run after each month on all the rows so far, which refits the ranges of age each time."""
    alarms = []
    for seed in seeds:
        rows = with_ages(seed)
        roles = {"protected": "age", "flag": "flag", "by": "month"}
        results = (fairflag.trend(rows.filter(pl.col("month") <= m), **roles) for m in range(36))
        alarms.append(any(result.alarm for result in results))
    print_table(["Run each month", "Ever an alarm"], [[f"{len(seeds)} histories", sum(alarms)]])


def power(seeds):
    rows = []
    for name, value, start in (("30%", 1, 18), ("30%", 1, 33), ("10%", 2, 18), ("10%", 2, 33)):
        tables = (history(times(2, value=value, start=start), seed) for seed in seeds)
        results = [fairflag.trend(table, **ROLES) for table in tables]
        months = np.array([int(r.alarm.period) - start + 1 if r.alarm else 99 for r in results])
        found = np.mean([r.changed for r in results]), np.mean((months >= 1) & (months <= 3))
        rows.append([f"{name} of people, from month {start + 1}", *(f"{x:.0%}" for x in found)])
    print_table(
        ["A doubling in", "Changed", "Alarm within three months"], rows, f"{len(seeds)} runs"
    )


def stories(seeds):
    """Histories of 50,000 people a month, whose ratio swings by 10% around these levels."""
    histories = {f"Steady for {months} months": [1.2] * months for months in (3, 6, 12, 36)}
    histories |= {
        "A spike in one month": [1] * 10 + [3] + [1] * 13,
        "A doubling": [1] * 18 + [2] * 18,
        "A doubling in the last three months": [1] * 33 + [2] * 3,
        "A mend": [2] * 18 + [1] * 18,
        "A mend, and a relapse for three months": [2] * 15 + [1] * 18 + [2] * 3,
    }
    rows = []
    for name, levels in histories.items():
        seen = []
        for seed in seeds:
            table = history(course(levels, seed, noise=0.1), seed, 50_000, months=len(levels))
            result = fairflag.trend(table, **ROLES)
            direction = result.groups[0].latest.direction
            wider = direction == "wider"
            seen.append([result.changed, wider, direction == "narrower", result.now == "above"])
        rows.append([name, *percentages(seen)])
    header = ["History", "Changed", "Wider", "Narrower", "Above now"]
    print_table(header, rows, f"Noisy months, {len(seeds)} runs")


def late_records(seeds):
    """In the last three months, origin is recorded for all the flagged but 60% of the others."""
    seen = []
    for seed in seeds:
        table = history(times(1), seed).with_columns(pl.col("origin").cast(pl.String))
        unflagged = (table["people"] - table["flags"]).to_numpy()
        lost = np.random.default_rng(seed).binomial(unflagged, 0.4 * (table["month"] >= 33))
        blank = table.with_columns(origin=pl.lit(None, pl.String), people=lost, flags=0)
        known = table.with_columns(pl.col("people") - lost)
        result = fairflag.trend(pl.concat([known, blank], how="vertical_relaxed"), **ROLES)
        is_noticed = [lapse.periods for lapse in result.lapses] == [("33", "34", "35")]
        seen.append([is_noticed, result.changed, result.alarm is not None])
    print_table(["Not judged", "Changed", "Alarm"], [percentages(seen)], "Late records")


def designed(design, ratios, rng):
    """A year of people under a design, with a ratio for each month, and the roles to read it."""
    size = 36_000
    month = np.arange(size) % 12
    office = rng.integers(0, 30, size)
    member = rng.random(size) < (rng.beta(1, 1, 30)[office] if design == "cluster" else 0.5)
    risk = 0.1 * np.where(member, np.take(ratios, month), 1)
    if design == "cluster":
        risk *= rng.lognormal(-0.08, 0.4, 30)[office]
    flag = rng.random(size) < risk
    table = pl.DataFrame({"month": month, "member": member, "office": office, "flag": flag})
    roles = {"protected": "member", "by": "month", "flag": "flag"}
    if design == "cluster":
        return table, roles | {"cluster": "office"}
    if design == "population":
        residents = {"member": [False, True], "residents": [1_500, 1_500]}
        events = {"flag": None, "population": pl.DataFrame(residents)}
        return table.filter("flag"), roles | events | {"population_count": "residents"}
    if design == "weight":
        chance = np.where(flag, 0.9, 0.3) * rng.uniform(0.2, 1, size)
        sample = table.with_columns(weight=1 / chance).filter(rng.random(size) < chance)
        return sample, roles | {"weight": "weight"}
    counts = table.group_by("month", "member", pl.col("office") % 8, "flag").len()
    written = pl.when(pl.col("len") < 10).then(pl.lit("*")).otherwise(pl.col("len").cast(pl.String))
    return counts.with_columns(len=written), roles | {"count": "len", "withheld": "1-9"}


def designs(seeds):
    rows = []
    for design in ("cluster", "weight", "withheld", "population"):
        for name, ratios in (("1.25", [1.25] * 12), ("1, then 2", [1] * 6 + [2] * 6)):
            seen = []
            for seed in seeds:
                table, roles = designed(design, ratios, np.random.default_rng(seed))
                result = fairflag.trend(table, **roles)
                group = result.groups[0]
                truth = ratios[-1] if group.group == {"member": ("true",)} else 1 / ratios[-1]
                covered = group.latest.ratio_low <= truth <= group.latest.ratio_high
                seen.append([result.changed, bool(result.alarm), result.now == "above", covered])
            rows.append([design, name, *percentages(seen)])
    header = ["Design", "Ratio", "Changed", "Alarm", "Above now", "Latest covered"]
    print_table(header, rows, f"Designs, {len(seeds)} runs")


def percentages(seen):
    return [f"{share:.1%}" for share in np.mean(seen, axis=0)]


def daily(repeats):
    """500 people a day, with a doubling halfway. The time should grow in step with the days."""
    rows = []
    for days in (91, 182, 365):
        table = history(times(2, start=days // 2), 0, people=500, months=days)
        seconds, result = timed(lambda t=table: fairflag.trend(t, **ROLES), repeats, warm_up=True)
        page, _ = timed(result.to_html)
        rows.append([days, duration(seconds), duration(page)])
    print_table(["Days", "Trend", "Page"], rows, "Daily periods, warm")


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
    simulations = [false_alarms, power, stories, late_records, designs, reruns]
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--only", choices=[part.__name__ for part in [*simulations, speed, daily]])
    arguments = parser.parse_args()
    amsterdam()
    if arguments.quick:
        for part in (power, late_records, designs):
            part([arguments.first_seed])
        return
    for part in simulations:
        runs = arguments.runs // 8 if part is reruns else arguments.runs  # Each is 36 trends.
        if arguments.only in (None, part.__name__):
            part(range(arguments.first_seed, arguments.first_seed + runs))
    for part in (speed, daily):
        if arguments.only in (None, part.__name__):
            part(repeats=7)


if __name__ == "__main__":
    main()
