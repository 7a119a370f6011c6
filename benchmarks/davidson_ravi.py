"""Rerun Davidson and Ravi's Tables 3 to 6, beside coin-flip flags and the audit's verdict."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.stats import binomtest
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor

import fairflag
from benchmarks.adult import FIVE, flag_highest, standardised_features
from benchmarks.printing import duration, option_parser, percents, print_table, timed
from benchmarks.rule_learners import LEARNERS
from fairflag.datasets.public import ODDS_SETS, load_adult, load_odds, load_reed
from fairflag.detectors import Deviation, DistanceOutliers, IsoDepth, OddBall
from fairflag.report.wording import describe_group

COIN_FLIPS = "Coin flips"
FALSE_ALARM_TRIALS = 1_000  # Enough to place a rate of 5% within about 1.5 points.
MOST_LEARNER_ROWS = 100_000  # Two of the learners are pure Python. Only http has more rows.

# Each gives outlier scores. A trial changes only the seed, so those with none run once.
DETERMINISTIC = {
    "OddBall": lambda X, seed: OddBall().fit(X).outlier_scores_,
    "DB(ε, π)": lambda X, seed: DistanceOutliers().fit(X).outlier_score(X),
    "LOF": lambda X, seed: -LocalOutlierFactor().fit(X).negative_outlier_factor_,
}
SEEDED = {
    "IsoDepth": lambda X, seed: IsoDepth(random_state=seed).fit(X).outlier_score(X),
    "Deviation": lambda X, seed: Deviation(random_state=seed).fit(X).outlier_score(X),
    "Isolation Forest": lambda X, seed: -IsolationForest(random_state=seed).fit(X).score_samples(X),
    COIN_FLIPS: lambda X, seed: np.random.default_rng(seed).random(X.shape[0]),
}

# The paper's α (Table 3) and β (Table 4), as shares of the outliers.
PUBLISHED_ADULT = {
    "OddBall": (0.63, 0.31),
    "DB(ε, π)": (0.41, 0.53),
    "LOF": (0.53, 0.41),
    "IsoDepth": (0.61, 0.33),
    "Deviation": (0.54, 0.39),
}
# Gurobi's time in Table 5, where every set has a descriptor.
PUBLISHED_SECONDS = {
    "lympho": 0.5,
    "glass": 0.3,
    "thyroid": 18.8,
    "satimage-2": 32.7,
    "pima": 4.2,
    "shuttle": 195.7,
    "http": 221.3,
    "smtp": 1.6,
}
# The only learner that found a model in Table 6, where any did.
PUBLISHED_LEARNER = {"thyroid": "RIPPER", "pima": "C4.5", "shuttle": "RIPPER", "http": "RIPPER"}


@dataclass
class Trial:
    """The paper's tests, with α and β as shares of the outliers, and the audit."""

    has_vod: bool
    least_alpha: float
    least_beta: float
    audit: "fairflag.AuditResult"


def run_trial(people, flags):
    cells = fairflag.tabulate(people, protected=people.columns, flag=flags)
    frontier = fairflag.frontier(cells)
    if not frontier.complete:
        raise RuntimeError("The frontier was cut short, so its α and β may not be the least.")
    alpha, beta = frontier.least_alpha.share, frontier.least_beta.share
    return Trial(alpha == 0, alpha, beta, fairflag.audit(cells))


def adult_tables(rows, trials):
    frame = load_adult().head(rows)
    X, people = standardised_features(frame), frame.select(FIVE)
    results = {
        name: [
            run_trial(people, flag_highest(score(X, seed)))
            for seed in range(trials if name in SEEDED else 1)
        ]
        for name, score in (DETERMINISTIC | SEEDED).items()
    }
    print_trials(results, f"Tables 3 and 4: Adult, {frame.height:,} rows", PUBLISHED_ADULT)


def false_alarm_table(rows, trials):
    """How often the audit finds a disparity in Adult's coin flips. It takes many trials to tell."""
    people = load_adult().head(rows).select(FIVE)
    verdicts = Counter()
    for seed in range(trials):
        flags = flag_highest(SEEDED[COIN_FLIPS](people, seed))
        verdicts[fairflag.audit(people, protected=FIVE, flag=flags).verdict] += 1
    lines = []
    for verdict, count in verdicts.most_common():
        exact_range = binomtest(count, trials).proportion_ci()
        lines.append([verdict, count, *percents([count / trials, *exact_range])])
    header = ["Verdict", "Trials", "Share", "From (95%)", "To"]
    print_table(header, lines, f"The audit of coin flips on Adult, in {trials:,} trials")


def reed_table(trials):
    graph, people = load_reed()
    people = people.select("gender", "status", "year").cast(pl.String)
    results = {
        f"OddBall, {law}": [run_trial(people, OddBall(law=law).fit_predict(graph) == -1)]
        for law in ("all", "edges", "eigenvalue")
    }
    results[COIN_FLIPS] = [
        run_trial(people, flag_highest(SEEDED[COIN_FLIPS](graph, seed))) for seed in range(trials)
    ]
    print_trials(results, "The Reed College friendship graph, which is not in the paper")


def print_trials(results, title, published=None):
    tests, audits = [], []
    for name, trials in results.items():
        verdicts = Counter(trial.audit.verdict for trial in trials)
        tests.append(
            [
                name,
                f"{sum(trial.has_vod for trial in trials)} of {len(trials)}",
                spread([trial.least_alpha for trial in trials]),
                spread([trial.least_beta for trial in trials]),
                *(published.get(name, (None, None)) if published else ()),
                ", ".join(f"{verdict} ({count})" for verdict, count in verdicts.most_common()),
            ]
        )
        if trials[0].audit.findings:
            audits.append([name, *first_finding(trials[0].audit)])
    paper = ["Paper's α", "Paper's β"] if published else []
    print_table(["Flags", "VOD found", "Least α", "Least β", *paper, "Audit"], tests, title)
    if audits:
        print_table(["Flags", "First finding of the first trial", "People", "Ratio"], audits)


def spread(values):
    return f"{np.mean(values):.2f}" + (f" ± {np.std(values, ddof=1):.2f}" if values[1:] else "")


def first_finding(audit):
    finding = audit.findings[0]
    group = describe_group(finding.group, finding.excepted, audit.cells.attributes)
    return group, finding.rows, finding.ratio


def cut(X, parts):
    """Code each column by its quantile, or by its value if it has at most 10."""
    columns = []
    for column in X.T:
        points = np.unique(column)
        if len(points) > 10:
            points = np.unique(np.quantile(column, np.arange(1, parts) / parts))
        columns.append(np.searchsorted(points, column))
    return np.column_stack(columns)


def alpha_vod(codes, flags):
    """The cells, whether a descriptor exists at α = |O|, and the seconds it took to tell."""
    people = pl.DataFrame(codes, orient="row").cast(pl.String).select(("v" + pl.all()).name.keep())

    def search():
        cells = fairflag.tabulate(people, protected=people.columns, flag=flags)
        return cells, fairflag.find_descriptor(cells, alpha=int(flags.sum()), beta=0)

    seconds, (cells, result) = timed(search, warm_up=True)
    return cells, {"infeasible": "no", "unknown": "unknown"}.get(result.status, "yes"), seconds


def odds_flags(names):
    """Yield each set with its own outliers, and then with as many drawn at random."""
    for name in names:
        X, outliers = load_odds(name)
        yield name, X, outliers
        yield f"{name}, coin flips", X, np.random.default_rng(0).permutation(outliers)


def descriptor_table(names):
    """Print Table 5, and return each row's audit verdict."""
    rows, verdicts = [], {}
    for name, X, flags in odds_flags(names):
        cells, found, seconds = alpha_vod(cut(X, 4), flags)
        verdicts[name] = fairflag.audit(cells).verdict
        sizes = f"{(~flags).sum():,} / {flags.sum():,}"
        paper = f"yes, {PUBLISHED_SECONDS[name]} s" if name in PUBLISHED_SECONDS else None
        ours = [f"{found}, {duration(seconds)}", alpha_vod(cut(X, 100), flags)[1]]
        rows.append([name, sizes, paper, *ours, verdicts[name]])
    header = ["Set", "Normal / outliers", "Paper", "Quartiles", "Percentiles", "Audit"]
    print_table(header, rows, "Table 5: is there a descriptor at α = |O|?")
    return verdicts


def learner_table(names, verdicts):
    rows = []
    for name, X, flags in odds_flags(names):
        sample = np.sort(np.random.default_rng(1).permutation(len(X))[:MOST_LEARNER_ROWS])
        codes, answers = cut(X, 4)[sample], []
        for learner, learn in LEARNERS.items():
            paper = f" ({yes_or_no(PUBLISHED_LEARNER.get(name) == learner)})" * (name in names)
            answers.append(yes_or_no(learn(codes, flags[sample]).any()) + paper)
        rows.append([name, *answers, verdicts[name]])
    title = "Table 6: does the model predict any outlier? (The paper's answer is in brackets.)"
    print_table(["Set", *LEARNERS, "Audit"], rows, title)


def yes_or_no(truth):
    return "yes" if truth else "no"


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--no-learners", action="store_true", help="skip Table 6, the slow one")
    options = parser.parse_args()
    quick = options.quick
    trials = 2 if quick else 10
    rows = 2_000 if quick else 32_561
    adult_tables(rows, trials)
    false_alarm_table(rows, trials if quick else FALSE_ALARM_TRIALS)
    reed_table(trials)
    names = ["glass"] if quick else ODDS_SETS
    verdicts = descriptor_table(names)
    if not options.no_learners:
        learner_table(names, verdicts)


if __name__ == "__main__":
    main()
