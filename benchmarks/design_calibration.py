"""False alarms, coverage and power under clusters, weights and incomplete or uneven tables.

`calibration` runs all of this too. Here, `--only` picks one table.
"""

from functools import partial
from statistics import mean

import numpy as np
import polars as pl

import fairflag
from benchmarks.printing import duration, option_parser, percents, print_table, timed_in_turns

AUDITS = 400
PEOPLE = 30_000
SHARES = {"sex": (0.65, 0.35), "age": (0.3, 0.45, 0.25), "origin": (0.5, 0.2, 0.15, 0.1, 0.05)}
PLANTED = 1.5  # For the second value of `sex`.
ROLES = {"protected": list(SHARES), "flag": "flag"}


def population(size, rng, cluster=None, concentration=None):
    """People's attributes. The lower the `concentration`, the more their clusters differ in mix."""
    columns = {}
    for name, shares in SHARES.items():
        if concentration is None:
            columns[name] = rng.choice(len(shares), size, p=shares)
        else:
            mixes = rng.dirichlet(concentration * np.array(shares), cluster.max() + 1)
            columns[name] = (rng.random((size, 1)) > mixes.cumsum(axis=1)[cluster, :-1]).sum(axis=1)
    return pl.DataFrame(columns)


def lift(people, ratio):
    return np.where(people["sex"] == 1, ratio, 1.0)


def in_offices(offices, concentration, ratio, rng):
    """Offices' flag rates differ by a log deviation of 0.5."""
    office = rng.integers(offices, size=PEOPLE)
    people = population(PEOPLE, rng, office, concentration)
    rate = 0.07 * rng.lognormal(0, 0.5, offices)[office] * lift(people, ratio)
    table = people.with_columns(office=office, flag=rng.random(PEOPLE) < rate)
    return table, ROLES | {"cluster": "office"}


def in_households(ratio, rng):
    """A household of one to six shares its attributes and its flag."""
    households = population(PEOPLE // 3, rng).with_row_index("household")
    flag = rng.random(len(households)) < 0.06 * lift(households, ratio)
    sizes = 1 + rng.binomial(5, 0.4, len(households))
    table = households.with_columns(flag=flag)[np.repeat(np.arange(len(households)), sizes)]
    return table, ROLES | {"cluster": "household"}


def weighted(kind, ratio, rng):
    size = 10 * PEOPLE if "oversampled" in kind else PEOPLE // 2
    people = population(size, rng)
    weight = rng.lognormal(0, 1.4 if kind == "very uneven" else 0.6, size)
    risk = np.clip(weight, 0.3, 3) if kind == "heavier for the risky" else 1
    flag = rng.random(size) < 0.06 * risk * lift(people, ratio)
    table = people.with_columns(flag=flag, weight=weight)
    if "oversampled" in kind:
        favoured = flag if kind == "the flagged oversampled" else people["origin"].to_numpy() > 2
        chance = np.where(favoured, 0.2, 0.02)
        table = table.with_columns(weight=1 / chance).filter(rng.random(size) < chance)
    return table, ROLES | {"weight": "weight"}


def by_district(size, districts, rng):
    """People counted by attributes, in districts whose sizes span a factor of about 50."""
    shares = rng.lognormal(0, 1, districts)
    district = rng.choice(districts, size, p=shares / shares.sum())
    people = population(size, rng, district, concentration=20).with_columns(district=district)
    return people.group_by(pl.all()).len("people").sort(pl.all())


def with_withheld_counts(ratio, rng):
    counts = by_district(10 * PEOPLE, 12, rng)
    flags = rng.binomial(counts["people"], 0.07 * lift(counts, ratio))
    published = np.where((flags > 0) & (flags < 10), "*", flags.astype(str))
    roles = {"protected": list(SHARES), "count": "people", "flagged_count": "flags"}
    return counts.with_columns(flags=published), roles | {"withheld": "1-9"}


def among_residents(repeats, ratio, rng):
    """Districts differ in their rates of events. With `repeats`, a person has three on average."""
    residents = by_district(3 * PEOPLE, 10, rng)
    level = rng.lognormal(0, 1, 10)[residents["district"]]
    involved = rng.poisson(0.03 * residents["people"] * level * lift(residents, ratio))
    events = residents.drop("people")[np.repeat(np.arange(len(residents)), involved)]
    # A small district may have no events, which would otherwise be asked about.
    roles = {"protected": list(SHARES), "controls": "district", "accept": "district"}
    roles |= {"population": residents, "population_count": "people"}
    if not repeats:
        return events, roles
    times = rng.geometric(1 / 3, len(events))
    events = events.with_row_index("person")[np.repeat(np.arange(len(events)), times)]
    return events, roles | {"cluster": "person"}


KINDS_OF_WEIGHT = [
    "uneven",
    "very uneven",
    "heavier for the risky",
    "the flagged oversampled",
    "small groups oversampled",
]
DESIGNS = {
    **{f"{count} segregated offices": partial(in_offices, count, 5) for count in (8, 30, 300)},
    "30 sharply segregated offices": partial(in_offices, 30, 0.7),
    **{f"{count} mixed offices": partial(in_offices, count, None) for count in (8, 30, 300)},
    "households": in_households,
    **{f"weights: {kind}": partial(weighted, kind) for kind in KINDS_OF_WEIGHT},
    "withheld counts": with_withheld_counts,
    "population table": partial(among_residents, False),
    "population table, people recur": partial(among_residents, True),
}


def audit(table, roles, rng):
    return fairflag.audit(table, **roles, seed=int(rng.integers(2**31)))


def design_rates(draw, audits, rng):
    """False alarms, the share in which all ranges cover 1, coverage at 1.5, and power at 1.5."""
    even = [audit(*draw(1, rng), rng) for _ in range(audits)]
    planted = [audit(*draw(PLANTED, rng), rng) for _ in range(max(audits // 2, 1))]

    def cover(values, ratio):
        return all(
            value.ratio_low <= ratio <= value.ratio_high for value in values if value.interval
        )

    outcomes = [
        [result.verdict == "disparity" for result in even],
        [all(cover(values, 1) for values in result.attributes.values()) for result in even],
        [cover(result.attributes["sex"][1:], PLANTED) for result in planted],
        [any("sex" in finding.group for finding in result.findings) for result in planted],
    ]
    return [float(mean(outcome)) for outcome in outcomes]


def print_designs(audits, rng):
    rows = []
    # With its own generator, a design's figures do not move when another design changes.
    for (name, draw), own_rng in zip(DESIGNS.items(), rng.spawn(len(DESIGNS)), strict=True):
        rows.append([name, *percents(design_rates(draw, audits, own_rng))])
    header = ["Design", "False alarms", "All ranges cover 1", "Range covers 1.5", "Power at 1.5"]
    print_table(header, rows, "Clusters, weights and incomplete tables")


# Each stratum's share of the people, its flag rate, and the ratio of the first value to the others.
UNEVEN = {
    "2 and 0.5 in two offices": ([1, 1], [0.04, 0.06], [2, 0.5]),
    "One office in twenty at 3": ([1] * 20, 0.04, [3] + [1] * 19),
    "2 in a low-risk band with 80% of people": ([4, 1], [0.01, 0.4], [2, 1]),
    "1.5 and 0.67 by turns in 500 offices": ([1] * 500, 0.05, [1.5, 1 / 1.5] * 250),
}
EVEN = {
    f"Even, {count} strata": ([1] * count, np.linspace(0.03, 0.08, count), 1)
    for count in (2, 20, 500)
}


def strata_rates(sizes, rates, ratios, shares, audits, rng):
    """The shares of audits of 100,000 people that are cleared, and that name a stratum."""
    sizes, rates, ratios = np.broadcast_arrays(sizes, rates, ratios)
    stratum, value = np.indices((len(sizes), len(shares))).reshape(2, -1)
    chance = rates[stratum] * np.where(value == 0, ratios[stratum], 1)
    table = pl.DataFrame({"stratum": [f"s{each}" for each in stratum], "group": value})
    roles = {"protected": "group", "controls": "stratum", "count": "n", "flagged_count": "flags"}
    results = []
    for _ in range(audits):
        people = rng.multinomial(100_000, np.outer(sizes / sizes.sum(), shares).ravel())
        drawn = table.with_columns(n=people, flags=rng.binomial(people, chance))
        results.append(audit(drawn, roles, rng).to_dict())
    cleared = mean(result["verdict"] == "within_tolerance" for result in results)
    named = mean(any(found.get("within") for found in result["findings"]) for result in results)
    return [float(cleared), float(named)]


def print_strata(audits, rng):
    rows = []
    for name, strata in (UNEVEN | EVEN).items():
        two = strata_rates(*strata, (0.5, 0.5), audits, rng)
        five = strata_rates(*strata, SHARES["origin"], audits, rng)
        rows.append([name, *percents([*two, *five])])
    header = ["Table", "Two values: cleared", "A stratum named", "Five values: cleared", "Named"]
    print_table(header, rows, "Gaps within strata")


def print_cluster_speed(size, rng):
    household = rng.permutation(size) // 2
    table = population(size, rng)
    table = table.with_columns(flag=rng.random(size) < 0.05 * lift(table, PLANTED))
    rows = []
    for kind, names in (("numbers", household), ("text", np.char.add("h", household.astype(str)))):
        frame = table.with_columns(household=names)
        plain, clustered = timed_in_turns(
            partial(fairflag.audit, frame, **ROLES),
            partial(fairflag.audit, frame, **ROLES, cluster="household"),
        )
        rows.append([kind, duration(plain), duration(clustered), clustered / plain])
    title = f"{size:,} rows in {size // 2:,} clusters"
    print_table(["Clusters named by", "Without", "With cluster", "Times"], rows, title)


def print_all(quick, rng, only=None, audits=AUDITS):
    audits = 1 if quick else audits
    if only in (None, "designs"):
        print_designs(audits, rng)
    if only in (None, "strata"):
        print_strata(audits, rng)
    if only in (None, "speed"):
        print_cluster_speed(10_000 if quick else 1_000_000, rng)


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["designs", "strata", "speed"])
    parser.add_argument("--audits", type=int, default=AUDITS, help="for each row of a table")
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    print_all(arguments.quick, rng, arguments.only, arguments.audits)


if __name__ == "__main__":
    main()
