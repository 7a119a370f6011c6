"""How often the audit raises a false alarm, misses a planted group, or misstates a ratio."""

from dataclasses import dataclass, replace
from statistics import mean

import numpy as np
import polars as pl
from scipy import stats

import fairflag
from benchmarks import design_calibration
from benchmarks.adult import FIVE
from benchmarks.printing import option_parser, percents, print_table
from fairflag.datasets.public import load_adult
from fairflag.tallies import Tally

# Rows, the number of values of each attribute, and the share flagged.
SHAPES = [
    (600, (2, 3, 4), 0.10),
    (3_000, (2, 2, 3, 5, 8), 0.05),
    (10_000, (2, 3, 6, 12), 0.005),
    (20_000, (2, 2, 3, 3, 4, 5, 9), 0.02),
    (50_000, (2, 2, 2, 2, 2, 3, 3, 3, 4, 6), 0.01),
]
DESIGNS = {
    "controls, 5 strata": {"controls": ["office"]},
    "controls, 500 strata": {"controls": ["street"], "bins": {"street": "none"}},
    "unit": {"unit": "person"},
    "false-positive rate": {"label": "fraud", "metric": "false-positive-rate"},
    "false-discovery rate": {"label": "fraud", "metric": "false-discovery-rate"},
    "miss rate": {"label": "fraud", "metric": "miss-rate"},
    "population sample": {"population_sample": True},
    "population sample, controls": {"population_sample": True, "controls": ["office"]},
}
# A faint group is this many standard errors above chance: about the edge of what can be found.
FAINTNESS = (3.5, 4.0, 4.5)

FIVE_SHARES, TAILS, ROOT = (50, 20, 15, 10, 5), (10, 80, 10), 1.25**0.5
SPAN = 0.05 * np.geomspace(1, 1.15, 8)
SPREAD = 0.05 * np.array([1 / ROOT, 1, ROOT])
# One attribute: people, the values' shares, their flag rates, and the options of `table_trials`.
FAIR = {
    "100,000 people in shares of 50, 20, 15, 10 and 5%": (100_000, FIVE_SHARES, 0.05, {}),
    "The same, 95% flagged": (100_000, FIVE_SHARES, 0.95, {}),
    "The same, 200 uneven strata": (100_000, FIVE_SHARES, 0.05, {"strata": 200}),
    "The same, population sample": (100_000, FIVE_SHARES, 0.05, {"sample": 0.2}),
    "3,000 people, 99% flagged": (3000, FIVE_SHARES, 0.99, {}),
    "30,000 people, 300 values": (30_000, 1 / np.arange(1, 301), 0.05, {}),
}
AT_THE_TOLERANCE = {
    "Two values": (100_000, (70, 30), (0.05, 0.0625), {}),
    "The ends of three values": (500_000, TAILS, SPREAD, {}),
    "The same, in the rates of not being flagged": (500_000, TAILS, 1 - SPREAD, {}),
    "The same, 200 uneven strata": (500_000, TAILS, SPREAD, {"strata": 200}),
    "The same, population sample": (500_000, TAILS, SPREAD, {"sample": 0.2}),
}
MILD = {
    f"{size:,} people": (size, [1] * 8, SPAN, {})
    for size in (10_000, 30_000, 60_000, 100_000, 300_000)
}


def people(rows, sizes, rng):
    """Uneven attributes that are correlated through a hidden class."""
    hidden, columns = rng.integers(0, 3, rows), {}
    for index, size in enumerate(sizes):
        shares = rng.dirichlet(np.full(size, 4.0), 3).cumsum(axis=1)
        columns[f"a{index}"] = (rng.random((rows, 1)) > shares[hidden, :-1]).sum(axis=1)
    return pl.DataFrame(columns).cast(pl.String)


def cells_of(frame):
    alternate = np.arange(len(frame)) % 2
    return fairflag.tabulate(frame, protected=frame.columns, flag=alternate)


def holds(cells, group, excepted=False):
    inside = np.ones(len(cells), bool)
    for codes, attribute in zip(cells.codes.T, cells.attributes, strict=True):
        if attribute.name in group:
            inside &= np.array([value in group[attribute.name] for value in attribute.values])[
                codes
            ]
    return inside ^ excepted


def with_flags(cells, flagged):
    return replace(cells, tally=Tally(cells.rows, flagged))


def audit_at(cells, rates, rng):
    drawn = with_flags(cells, rng.binomial(cells.rows, rates))
    return fairflag.audit(drawn, seed=int(rng.integers(2**31)))


def faint_group(cells, rate, faintness, rng):
    """A random intersection of two or three values that holds 2% to 8% of people, and its ratio."""
    while True:
        chosen = rng.choice(len(cells.attributes), rng.integers(2, 4), replace=False)
        attributes = [cells.attributes[index] for index in chosen]
        group = {a.name: (a.values[rng.integers(len(a.values))],) for a in attributes}
        size = cells.rows[holds(cells, group)].sum()
        if 0.02 <= size / cells.rows.sum() <= 0.08:
            # On the arcsine scale a rate's standard error does not depend on the rate.
            error = 0.5 * np.sqrt(1 / size + 1 / (cells.rows.sum() - size))
            return group, np.sin(np.arcsin(np.sqrt(rate)) + faintness * error) ** 2 / rate


def bonferroni_finds(result, group):
    """Whether a part of `group` is above the tolerance and passes Fisher's test with Bonferroni."""
    values = [value for values in result.attributes.values() for value in values]
    return any(
        value.ratio > result.tolerance
        and 2 * stats.hypergeom.sf(value.flagged - 1, result.rows, result.flagged, value.rows)
        <= 0.05 / len(values)
        for value in values
        if value.group.items() <= group.items()
    )


@dataclass
class Trial:
    conditions: int
    found: bool
    exact: bool
    bonferroni: bool
    covered: list


def planted_trial(cells, rate, group, ratio, rng):
    rates = np.where(holds(cells, group), ratio * rate, rate)
    result = audit_at(cells, rates, rng)

    def covers(finding):
        inside = holds(cells, finding.group, finding.excepted)
        outside = holds(cells, finding.against) if finding.against else ~inside
        own, other = (
            np.average(rates[side], weights=cells.rows[side]) for side in (inside, outside)
        )
        return bool(finding.ratio_low <= own / other <= finding.ratio_high)

    boxes = [finding.group for finding in result.findings if not finding.excepted]
    return Trial(
        conditions=len(group),
        found=any(box.items() & group.items() for box in boxes),
        exact=any(np.array_equal(holds(cells, box), holds(cells, group)) for box in boxes),
        bonferroni=bonferroni_finds(result, group),
        covered=[covers(finding) for finding in result.findings],
    )


def power(trials):
    """The shares found, found exactly and found by Bonferroni, and of intervals that cover."""
    covered = [cover for trial in trials for cover in trial.covered]
    shares = (mean(getattr(t, name) for t in trials) for name in ("found", "exact", "bonferroni"))
    return [*map(float, shares), float(mean(covered or [np.nan]))]


def false_alarms(cells, rate, audits, rng):
    return float(mean(audit_at(cells, rate, rng).verdict == "disparity" for _ in range(audits)))


def design_trial(frame, options, ratio, rng):
    """Audit under a design, with the audited rate `ratio` times as high where a0 is 0."""
    size, lift = len(frame), np.where(frame["a0"] == "0", ratio, 1.0)
    # The controls and the label depend on the attributes, so ignoring them would show.
    office = (frame["a0"].cast(int) + frame["a1"].cast(int) + rng.integers(0, 2, size)).to_numpy()
    fraud = rng.random(size) < (
        0.2 if "discovery" in options.get("metric", "") else 0.1 + 0.1 * office
    )
    rate = lift * (0.02 + 0.02 * office if "controls" in options else 0.05)
    flag = rng.random(size) < rate
    match options.get("metric"):
        case "false-positive-rate":
            flag = np.where(fraud, rng.random(size) < 0.6, flag)
        case "miss-rate":
            flag = np.where(fraud, rng.random(size) > 3 * rate, flag)
        case "false-discovery-rate":
            flag, fraud = rng.random(size) < 0.1 + 0.1 * office, rng.random(size) > 3 * rate
    street = 100 * office + rng.integers(0, 100, size)
    data = frame.with_columns(
        flag=flag, fraud=fraud, office=office, street=street, person=np.arange(size)
    )
    if "unit" in options:
        data = data[np.repeat(np.arange(size), 1 + rng.poisson(2, size))]
    if "population_sample" in options:
        # With controls, offices are sampled very unevenly, as in a stratified sample.
        share = 0.8 / 3.0**office if "controls" in options else 1 / 8
        sample = data.filter(rng.random(size) < share).with_columns(flag=False)
        data = pl.concat([data.filter("flag"), sample])
    seed = int(rng.integers(2**31))
    return fairflag.audit(data, protected=frame.columns, flag="flag", seed=seed, **options)


def design_rates(frame, options, audits, rng):
    """False alarms, and how often ranges cover: all of a2's even pairs, and a0 at 1.3."""
    fair = [design_trial(frame, options, 1, rng) for _ in range(audits)]
    pairs = [[value.against_reference for value in result.attributes["a2"]] for result in fair]
    uneven = [design_trial(frame, options, 1.3, rng) for _ in range(max(audits // 4, 1))]
    values = [result.attributes["a0"][0] for result in uneven]
    outcomes = (
        [result.verdict == "disparity" for result in fair],
        [all(pair.ratio_low <= 1 <= pair.ratio_high for pair in each if pair) for each in pairs],
        [value.ratio_low <= 1.3 <= value.ratio_high for value in values],
    )
    return [float(mean(outcome)) for outcome in outcomes]


def table_trials(size, shares, rates, audits, rng, strata=1, sample=None):
    """Audits of one attribute, each with whether all of its pairs' ranges hold their true ratios.

    Strata differ in their mix of values, and by up to five times in their flag rates.
    """
    rates, mix = np.broadcast_to(rates, len(shares)), np.divide(shares, sum(shares))
    mixes = rng.dirichlet(10 * mix, strata) if strata > 1 else mix[None]
    level = 1 / 3 + (4 / 3) * mixes[:, 0].argsort().argsort() / strata if strata > 1 else np.ones(1)
    stratum, value = np.indices(mixes.shape).reshape(2, -1)
    counts = rng.multinomial(size, mixes.ravel() / strata)
    names = {"stratum": [f"s{at:04}" for at in stratum], "a": [f"v{at}" for at in value]}
    table = pl.DataFrame({**names, "n": counts, "flag": value % 2})
    roles = {"controls": ["stratum"] if strata > 1 else None, "population_sample": bool(sample)}
    cells = fairflag.tabulate(table, protected="a", flag="flag", count="n", **roles)
    true = {f"v{at}": rate for at, rate in enumerate(rates)}
    chance = np.array([true[v] for v in cells.attributes[0].values])[cells.codes[:, 0]]
    chance = chance * level[cells.strata]
    for _ in range(audits):
        flagged = rng.binomial(cells.rows, chance)
        rows = flagged + rng.binomial(cells.rows, sample) if sample else cells.rows
        drawn = replace(cells, tally=Tally(rows, flagged))
        result = fairflag.audit(drawn, seed=int(rng.integers(2**31)))
        (line,) = result.scorecard
        pairs = [(v.against_reference, v.value, line.reference) for v in result.attributes["a"]]
        pairs += [(line.gap, line.gap.value, line.gap.against)] if line.gap else []
        yield (
            result,
            all(r.ratio_low <= true[a] / true[b] <= r.ratio_high for r, a, b in pairs if r),
        )


def verdict_rates(size, shares, rates, options, audits, rng):
    """The shares called a disparity and cleared, and the share in which all pairs' ranges cover."""
    trials = list(table_trials(size, shares, rates, audits, rng, **options))
    verdicts = [result.verdict for result, _ in trials]
    shares = [verdicts.count(verdict) / audits for verdict in ("disparity", "within_tolerance")]
    return [*shares, float(mean(covered for _, covered in trials))]


def reversal_agreement(audits, rng):
    """How often a borderline table keeps its verdict with a new seed, and when reversed."""
    cells, same = cells_of(people(20_000, (2, 3, 5), rng)), []
    for _ in range(audits):
        lifts = [
            rng.lognormal(0, 0.06, size)[codes]
            for size, codes in zip(cells.sizes, cells.codes.T, strict=True)
        ]
        rates = np.minimum(rng.choice([0.05, 0.2, 0.5]) * np.prod(lifts, axis=0), 1)
        flagged = rng.binomial(cells.rows, rates)
        first, *others = (
            fairflag.audit(with_flags(cells, flags), seed=seed).verdict
            for seed, flags in enumerate([flagged, flagged, cells.rows - flagged])
        )
        same.append([verdict == first for verdict in others])
    return np.mean(same, axis=0).tolist()


def print_shapes(audits, rng):
    rows, by_faintness = [], {faintness: [] for faintness in FAINTNESS}
    for size, sizes, rate in SHAPES:
        cells, trials = cells_of(people(size, sizes, rng)), []
        for faintness in FAINTNESS * (audits // 5):
            trials.append(
                planted_trial(cells, rate, *faint_group(cells, rate, faintness, rng), rng)
            )
            by_faintness[faintness].append(trials[-1])
        shares = [false_alarms(cells, rate, audits, rng), *power(trials)]
        name = f"{size:,} rows, {len(sizes)} attributes, {rate:.1%} flagged"
        rows.append([name, *percents(shares)])
    cells, women = cells_of(load_adult().select(FIVE)), {"race": ("Black",), "sex": ("Female",)}
    trials = [planted_trial(cells, 0.05, women, 1.5, rng) for _ in range(audits)]
    shares = [false_alarms(cells, 0.05, audits, rng), *power(trials)]
    rows.append(["Adult, Black women at 1.5", *percents(shares)])
    found = ["Found", "Found exactly", "Bonferroni", "Intervals cover"]
    print_table(["Table", "False alarms", *found], rows, "Table shapes")

    rows = [[f"{faint} standard errors", *percents(power(t))] for faint, t in by_faintness.items()]
    trials = [trial for trials in by_faintness.values() for trial in trials]
    for count in (2, 3):
        shares = power([trial for trial in trials if trial.conditions == count])
        rows.append([f"{count} conditions", *percents(shares)])
    rows.append(["All", *percents(power(trials))])
    print_table(["Planted group", *found], rows, "Faint groups, over the five simulated shapes")


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    audits, rng = 5 if arguments.quick else 400, np.random.default_rng(arguments.seed)
    print_shapes(audits, rng)
    frame = people(20_000, (2, 3, 5), rng)
    rows = [[name, *percents(design_rates(frame, o, audits, rng))] for name, o in DESIGNS.items()]
    header = ["Design", "False alarms", "Pairs' ranges cover", "Range covers 1.3"]
    print_table(header, rows, "Study designs")
    header = ["Table", "Disparity", "Cleared", "Pairs' ranges cover"]
    for title, tables in [
        ("Even flags", FAIR),
        ("A true ratio of exactly 1.25", AT_THE_TOLERANCE),
        ("Eight equal values whose rates span 1.15", MILD),
    ]:
        rows = [[name, *percents(verdict_rates(*t, audits, rng))] for name, t in tables.items()]
        print_table(header, rows, title)
    rows = [percents(reversal_agreement(audits, rng))]
    print_table(["With another seed", "With the flag reversed"], rows, "The verdict is the same")
    design_calibration.print_all(arguments.quick, rng)


if __name__ == "__main__":
    main()
