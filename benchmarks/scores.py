"""False alarms, coverage, power and speed of `audit-score`, on simulated scores."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

import fairflag
from benchmarks.printing import duration, option_parser, percents, print_table, timed_in_turns

SHARES = {"sex": (0.6, 0.4), "origin": (0.55, 0.3, 0.1, 0.04, 0.01)}
ROLES = {"protected": list(SHARES), "score": "score", "label": "outcome"}
# At this tolerance, every gap that is found counts as an alarm.
ANY_GAP = {"tolerance": 1}
SHAPES = {
    "Normal": lambda risk: risk,
    "A long tail": lambda risk: np.exp(2 * risk),
    "Deciles": lambda risk: np.ceil(10 * ndtr(risk)),
}


def population(size, rng):
    return {name: rng.choice(len(shares), size, p=shares) for name, shares in SHARES.items()}


def scored(people, risk, rng, extra_odds=0, shape="Normal"):
    """The outcome follows the score alone, but for any `extra_odds`."""
    score = SHAPES[shape](risk)
    known = (score - 5.5) / 3 if shape == "Deciles" else risk
    outcome = rng.random(len(risk)) < expit(1.5 * known - 1.5 + extra_odds)
    return pl.DataFrame(people | {"score": score, "outcome": outcome})


def shifted(size, shift, seed, shape="Normal"):
    """One sex scores so many standard deviations higher, and rightly so."""
    rng = np.random.default_rng(seed)
    people = population(size, rng)
    return scored(people, rng.normal(shift * people["sex"]), rng, shape=shape), {}


def in_offices(size, shift, seed):
    """Thirty offices differ in their people, their scores and their outcomes."""
    rng = np.random.default_rng(seed)
    office = rng.integers(30, size=size)
    people = population(size, rng)
    people["sex"] = (rng.random(size) < rng.beta(2, 3, 30)[office]).astype(int)
    risk = rng.normal(shift * people["sex"] + rng.normal(0, 0.3, 30)[office])
    table = scored(people, risk, rng, extra_odds=rng.normal(0, 0.3, 30)[office])
    return table.with_columns(office=office), {"cluster": "office"}


def within_offices(size, shift, seed):
    return in_offices(size, shift, seed)[0], {"controls": "office"}


def weighted(size, shift, seed):
    """High scores are sampled four times as often."""
    rng = np.random.default_rng([seed, 1])
    table, _ = shifted(3 * size, shift, seed)
    chance = np.where(table["score"] > 0.8, 0.8, 0.2)
    table = table.with_columns(weight=1 / chance).filter(rng.random(len(table)) < chance)
    return table, {"weight": "weight"}


def rate_of(holds, table_of, seeds, **settings):
    """The share of runs in which each thing holds."""
    found = []
    for seed in seeds:
        table, design = table_of(seed)
        found.append(holds(fairflag.audit_score(table, **ROLES, **design, **settings)))
    return np.mean(found, axis=0)


def false_alarms(seeds, sizes):
    cases = [(shape, size, partial(shifted, shape=shape)) for shape in SHAPES for size in sizes]
    cases.insert(0, ("Normal", 1_000, shifted))
    designs = {"Clusters": in_offices, "Controls": within_offices, "Weights": weighted}
    cases += [(name, 2 * sizes[0], table) for name, table in designs.items()]
    rows = []
    for name, size, table in cases:
        even = partial(table, size, 0)
        apart = partial(table, size, 1)
        runs = seeds if size < 1_000_000 else seeds[::2]  # The largest take most of the time.
        band = rate_of(lambda result: result.verdict == "disparity", even, runs, **ANY_GAP)
        calibration = rate_of(lambda result: result.miscalibrated, apart, runs, **ANY_GAP)
        rows.append([name, size, len(runs), *percents([band, calibration])])
    header = ["Score", "People", "Runs", "A gap in even scores", "Calibrated, but said to differ"]
    print_table(header, rows, "False alarms")


def crossing(size, seed):
    """One sex has scores that spread further, around a centre that leaves the top 5% even."""
    rng = np.random.default_rng(seed)
    people = population(size, rng)
    spread = 1 + 0.3 * people["sex"]
    return scored(people, rng.normal(1.645 * (1 - spread), spread), rng), {}


def spread_out(size, seed):
    """The same, around one median."""
    rng = np.random.default_rng(seed)
    people = population(size, rng)
    return scored(people, rng.normal(0, 1 + 0.2 * people["sex"]), rng), {}


def miscalibrated(size, level, slope, seed):
    rng = np.random.default_rng(seed)
    people = population(size, rng)
    risk = rng.normal(size=size)
    return scored(people, risk, rng, people["sex"] * (level + slope * (risk - 0.6))), {}


def power(seeds, sizes):
    size = sizes[0] // 2
    gaps = {
        "Curves cross at the top 5%": (partial(crossing, size), {"top": "5%"}),
        "Curves cross at the median": (partial(spread_out, size), {"above": "median"}),
        "A shift of 0.15 deviations": (partial(shifted, size, 0.15), {"top": "5%"}),
    }
    rows = []
    for name, (table, cut) in gaps.items():
        found = rate_of(lambda result: result.verdict == "disparity", table, seeds)
        audits = (fairflag.audit(table(seed)[0], **ROLES, **cut) for seed in seeds)
        at_one_cut = np.mean([audit.verdict == "disparity" for audit in audits])
        rows.append([name, size, *percents([found, at_one_cut])])
    for name, level, slope in (("Odds of 1.5 at every score", 0.4, 0), ("Another slope", 0, -0.5)):
        table = partial(miscalibrated, sizes[0], level, slope)
        found = rate_of(lambda result: result.miscalibrated, table, seeds)
        rows.append([name, sizes[0], *percents([found]), None])
    print_table(["Truth", "People", "Found", "By one cut"], rows, f"Power in {len(seeds)} runs")


def coverage(seeds, sizes):
    """The truths are worked out from the normal curves."""
    grid = np.linspace(-7, 8, 30_001)
    density = np.exp(-((grid - 0.5) ** 2) / 2)
    positive = density * expit(1.5 * grid - 1.5)
    negative = density - positive
    true_auc = positive @ (negative.cumsum() - negative / 2) / positive.sum() / negative.sum()

    def covers(result):
        [gap] = [gap for gap in result.gaps if "sex" in gap.group]
        band = all(
            cut.ratio_low <= ndtr(0.5 - cut.threshold) / ndtr(-cut.threshold) <= cut.ratio_high
            for cut in gap.by_cut
        )
        area = result.auc["sex"][1]
        return band, area.auc_low <= true_auc <= area.auc_high

    rows = []
    for name, size, table in (("Plain", 1_000, shifted), ("Weights", sizes[0], weighted)):
        settings = {"reference": {"sex": "0"}}
        covered = rate_of(covers, partial(table, size, 0.5), seeds, **settings)
        rows.append([name, size, *percents(covered)])
    print_table(["Design", "People", "The whole band", "AUC"], rows, "Ranges that hold the truth")


def speed(seeds, sizes):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for size in sizes:
            table, _ = shifted(size, 0, seeds[0])
            table = table.with_columns(age=np.random.default_rng(0).integers(18, 80, size))
            table.write_csv(path := Path(folder, "scores.csv"))
            roles = ROLES | {"protected": [*SHARES, "age"]}
            for name, data in (("A frame", table), ("CSV", path)):
                one, every = timed_in_turns(
                    partial(fairflag.audit, data, **roles, top="5%"),
                    partial(fairflag.audit_score, data, **roles),
                    turns=min(len(seeds), 9),
                )
                rows.append([name, size, duration(one), duration(every), every / one])
    print_table(["Input", "People", "audit", "audit-score", "Audits' time"], rows, "Speed")


def main():
    parser = option_parser(__doc__)
    parts = [false_alarms, power, coverage, speed]
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--only", choices=[part.__name__ for part in parts])
    arguments = parser.parse_args()
    runs = 1 if arguments.quick else arguments.runs
    for part in parts:
        if arguments.only in (None, part.__name__):
            seeds = range(arguments.first_seed, arguments.first_seed + runs)
            part(seeds, [3_000] if arguments.quick else arguments.sizes)


if __name__ == "__main__":
    main()
