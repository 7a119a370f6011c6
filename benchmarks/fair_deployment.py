"""Measure the fair detectors as a team would deploy them: on unseen rows, over several attributes.

Adult, Credit and COMPAS are sampled to 5% positives. Fairness is on the worst attribute, over the
values that are due 25 unseen flags or more: a smaller group's rate is mostly chance.
"""

import time
import warnings
from functools import cache

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.printing import option_parser, print_table
from fairflag import detectors, metrics
from fairflag.datasets import public

SHARE = 0.05
FIRST_SEED = 2000  # The defaults were chosen on lower seeds.
FEWEST_FLAGS = 25


@cache
def whole_set(name):
    """Features, protected attributes and labels."""
    if name == "Adult":
        frame = public.load_adult("all")
        race = frame["race"].replace_strict({"White": "White", "Black": "Black"}, default="Other")
        groups = frame.select("sex", race)
        return frame.drop("sex", "race", "income"), groups, frame["income"] == ">50K"
    if name == "Credit":
        frame = public.load_credit()
        groups = frame.select("sex", young=pl.col("age") <= 25)
        return frame.drop("sex", "age", "default"), groups, frame["default"] == 1
    frame = public.load_compas()
    features = frame.select("age", "^juv_.*$", "priors_count", "c_charge_degree", "^days_b.*$")
    groups = frame.select("sex", black=pl.col("race") == "African-American")
    return features, groups, frame["two_year_recid"] == 1


def sample(name, seed):
    X, groups, y = whole_set(name)
    rng, y = np.random.default_rng(seed), y.to_numpy()
    negatives = np.flatnonzero(~y)
    positives = rng.choice(np.flatnonzero(y), len(negatives) // 19, replace=False)
    rows = rng.permutation(np.concatenate([negatives, positives]))
    return X[rows], groups[rows], y[rows]


def as_matrix(X):
    return X.with_columns(pl.col(pl.String).fill_null("").rank("dense")).to_numpy().astype(float)


def boosted_sample(name, seed):
    """A boosted model learns from 30% of the rows. The others come back with its `risk`."""
    X, groups, y = sample(name, seed)
    used, matrix = round(0.3 * len(y)), as_matrix(X)
    model = HistGradientBoostingClassifier(max_iter=60, max_leaf_nodes=8, random_state=seed)
    risk = model.fit(matrix[:used], y[:used]).predict_proba(matrix)[:, 1]
    return X.with_columns(risk=risk)[used:], groups[used:], y[used:]


def worst_fairness(flags, groups, due=FEWEST_FLAGS):
    """NaN if no attribute has two values that are large enough."""
    found = [metrics.fairness(flags, each, min_group=due / SHARE) for each in groups]
    return np.fmin.reduce(found)


def most_flags_lost(model, X):
    """The largest share of flags lost when one column moves by a thousandth of its deviation."""
    flagged = X.filter(model.predict(X) == -1)
    moves = [
        flagged.with_columns(pl.col(column.name) + sign * column.std() / 1000)
        for column in X
        for sign in (-1, 1)
        if column.dtype.is_numeric()
    ]
    return max((model.predict(moved) == 1).mean() for moved in moves)


def measure(model, X, groups, y):
    """Train on half of the rows, and judge on the rest with the cuts that training fixes."""
    half = len(y) // 2
    model.fit(X[:half], sensitive_features=groups[:half])
    known = model.outlier_score(X[:half])
    X, groups, y = X[half:], groups[half:], y[half:]
    scores, base = model.outlier_score(X), model.base_.outlier_score(X)
    flags, base_flags = scores > model.threshold_, base > model.base_.threshold_
    return {
        "AUC, base": metrics.roc_auc(y, base),
        "AUC": metrics.roc_auc(y, scores),
        "Fairness, base": worst_fairness(base_flags, groups),
        "Fairness": worst_fairness(flags, groups),
        "Due 50": worst_fairness(flags, groups, due=50),
        "At half": worst_fairness(scores > np.quantile(known, 1 - SHARE / 2), groups),
        "At twice": worst_fairness(scores > np.quantile(known, 1 - SHARE * 2), groups),
        "Caught, base": (y & base_flags).sum(),
        "Caught": (y & flags).sum(),
        "Flags lost": most_flags_lost(model, X),
    }


def build(method, seed):
    if method == "Boosted, 1.25":
        return detectors.FairRescorer(
            detectors.ScoreColumn("risk"), tolerance=1.25, random_state=seed
        )
    return getattr(detectors, method)(random_state=seed)


def summary(method, name, seeds):
    draw = boosted_sample if method.startswith("Boosted") else sample
    runs = pl.DataFrame(measure(build(method, seed), *draw(name, seed)) for seed in seeds)
    row = runs.fill_nan(None).mean().row(0, named=True)
    row["Most lost"] = runs["Flags lost"].max()
    row["Under 0.5"] = runs.filter(pl.col("AUC") < 0.5, pl.col("AUC, base") >= 0.5).height
    return {"Method": method, "Set": name, **row}


def thirty_groups(seed):
    """Adult by sex, three races and five age bands: the seconds, and Fairness before and after."""
    X, groups, _ = boosted_sample("Adult", seed)
    groups = groups.with_columns(age=X["age"].qcut(5))
    model, started = build("Boosted, 1.25", seed), time.perf_counter()
    model.fit(X.drop("age"), sensitive_features=groups)
    seconds = time.perf_counter() - started
    found = (worst_fairness(each.predict(X) == -1, groups) for each in (model.base_, model))
    return [len(metrics.as_groups(groups)), len(X), seconds, *found]


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    methods = ["FairOD", "FairRescorer", "DropColumns", "Boosted, 1.25"]
    parser.add_argument("--methods", nargs="+", default=methods)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    seeds = range(FIRST_SEED, FIRST_SEED + (1 if options.quick else options.seeds))
    names = ["Credit"] if options.quick else ["Adult", "Credit", "COMPAS"]
    for method in methods[-1:] if options.quick else options.methods:
        rows = [summary(method, name, seeds) for name in names]
        cells = [[f"{v:.3f}" if isinstance(v, float) else v for v in row.values()] for row in rows]
        print_table(list(rows[0]), cells, f"{method}, means of {len(seeds)} seeds")
    if methods[-1] in options.methods and not options.quick:
        header = ["Crossed groups", "Rows", "Seconds", "Fairness, base", "Fairness"]
        print_table(header, [thirty_groups(FIRST_SEED)], "Many groups, on the training rows")


if __name__ == "__main__":
    main()
