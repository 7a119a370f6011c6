"""Measure how evenly and how well the fair detectors flag, as means over seeds.

Each seed draws a new sample, a new 70/30 split and new starting weights. The reference on unseen
rows thresholds the base detector within the true groups, at cuts fitted on the training rows.
"""

import numpy as np
from sklearn.ensemble import IsolationForest

from benchmarks.fairod_sets import REAL, SETS, StudySet
from benchmarks.printing import option_parser, print_table
from fairflag import metrics
from fairflag.datasets import public
from fairflag.detectors import FairOD, FairRescorer, Wrapped
from fairflag.detectors.base import threshold_for

SHARE = 0.05
FIRST_SEED = 100  # The defaults were chosen on seeds below this.


def on_training_rows(data, seed):
    X, y, group = data
    model = FairOD(random_state=seed).fit(X, sensitive_features=group)
    base = model.base_
    scores = model.outlier_score(X)
    base_scores = base.outlier_score(X)
    flags = scores > model.threshold_
    forest = Wrapped(IsolationForest(), random_state=seed).fit(X)
    return {
        "Fairness, BASE": metrics.fairness(base_scores > base.threshold_, group),
        "Fairness": metrics.fairness(flags, group),
        "Flags from parity": abs(flags @ group - flags.sum() * group.mean()),
        "GroupFidelity": metrics.group_fidelity(model.fair_score(X), base_scores, group),
        "AUC, Isolation Forest": metrics.roc_auc(y, forest.outlier_score(X)),
        "AUC, BASE": metrics.roc_auc(y, base_scores),
        "AUC": metrics.roc_auc(y, scores),
    }


def on_unseen_rows(model, data):
    train, test = data.split()
    model.fit(train.X, sensitive_features=train.group)
    base = model.base_
    known = base.outlier_score(train.X)
    base_scores = base.outlier_score(test.X)
    cuts = [threshold_for(known[train.group == code], SHARE) for code in np.unique(data.group)]
    scores = model.outlier_score(test.X)
    fairness = metrics.fairness(scores > model.threshold_, test.group)
    reference = metrics.fairness(base_scores > np.array(cuts)[test.group], test.group)
    return {
        "Fairness, base": metrics.fairness(base_scores > base.threshold_, test.group),
        "Fairness": fairness,
        "Within true groups": reference,
        "Shortfall": reference - fairness,
        "Top overlap": metrics.top_overlap(scores, base_scores, test.group),
    }


def adult_by_sex_and_race(seed):
    """All of Adult, shuffled, with sex crossed with White, Black or another race as the groups.

    Apart, the three rarest races have so few unseen flags that chance alone sets the worst ratio.
    """
    frame = public.load_adult("all")
    frame = frame[np.random.default_rng(seed).permutation(len(frame))]
    race = frame["race"].replace_strict({"White": 0, "Black": 1}, default=2)
    group = metrics.as_groups({"sex": frame["sex"], "race": race}).codes
    return StudySet(frame.drop("sex", "race", "income"), frame["income"] == ">50K", group)


def means(runs):
    return {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}


def training_row(name, seeds):
    row = means([on_training_rows(SETS[name](seed), seed) for seed in seeds])
    targets = {
        "Fairness": row["Fairness"] >= 0.95 or row["Flags from parity"] <= 1,
        "GroupFidelity": row["GroupFidelity"] >= 0.98,
        "AUC of BASE": name not in ("Adult", "Credit")
        or row["AUC, BASE"] >= row["AUC, Isolation Forest"],
        "AUC": name not in REAL or row["AUC"] >= row["AUC, BASE"] - 0.02,
    }
    return {"Set": name, **row, "Misses": misses(targets)}


def unseen_row(name, make_model, make_data, seeds, least_overlap=0.75):
    runs = [on_unseen_rows(make_model(random_state=seed), make_data(seed)) for seed in seeds]
    row = means(runs)
    error = np.std([run["Shortfall"] for run in runs], ddof=1) / np.sqrt(len(runs))
    row["Allowed"] = float(max(0.03, 2 * error))
    row["Top overlap"] = row.pop("Top overlap")
    targets = {
        "Fairness": row["Shortfall"] <= row["Allowed"],
        "top overlap": row["Top overlap"] >= least_overlap,
    }
    return {"Set": name, **row, "Misses": misses(targets)}


def misses(targets):
    return ", ".join(name for name, met in targets.items() if not met) or "none"


def show(title, rows):
    cells = [[f"{v:.3f}" if isinstance(v, float) else v for v in row.values()] for row in rows]
    print_table(list(rows[0]), cells, title)


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + (2 if options.quick else options.seeds))
    names = ["Synth1"] if options.quick else list(SETS)
    show(
        f"FairOD on the training rows, {len(seeds)} seeds", [training_row(n, seeds) for n in names]
    )
    show("FairOD on unseen rows", [unseen_row(n, FairOD, SETS[n], seeds) for n in names])
    sets = {name: SETS[name] for name in names}
    if not options.quick:
        sets["Adult, sex × race"] = adult_by_sex_and_race
    rows = [unseen_row(n, FairRescorer, make, seeds, least_overlap=0) for n, make in sets.items()]
    show("FairRescorer around an Isolation Forest, on unseen rows", rows)


if __name__ == "__main__":
    main()
