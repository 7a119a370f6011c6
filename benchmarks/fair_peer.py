"""Even out one boosted score with the rescorer and with OxonFair, both inferring four groups.

OxonFair gets its most thorough search, the training labels, and the task of catching the most at
a ratio of 0.8 within 5% flagged. Each time includes the fit of the tool's model of the groups.
It needs `pip install oxonfair==0.3`.
"""

import time
import warnings
from functools import partial

import numpy as np
from oxonfair import DataDict, FairPredictor, group_metrics
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.fair_deployment import FIRST_SEED, build
from benchmarks.fair_tables import SHARE, as_matrix, boosted_sample
from benchmarks.printing import option_parser, print_table
from fairflag import metrics


def fairflag_flags(X, groups, y, half, seed, tolerance=1.25):
    model = build("Boosted score", seed).set_params(tolerance=tolerance)
    return model.fit(X[:half], sensitive_features=groups[:half]).predict(X[half:]) == -1


def oxonfair_flags(X, groups, y, half, seed):
    matrix = as_matrix(X)
    codes = metrics.as_groups(groups).codes
    inferred = HistGradientBoostingClassifier(random_state=seed).fit(matrix[:half], codes[:half])
    predictor = FairPredictor(
        lambda rows: np.column_stack([1 - rows[:, -1], rows[:, -1]]),
        DataDict(y[:half].astype(int), matrix[:half], codes[:half]),
        inferred_groups=inferred,
        use_fast="hybrid",
    )
    rate = group_metrics.pos_pred_rate
    budget = [(rate, SHARE, "<")]
    predictor.fit(group_metrics.recall, rate.min_ratio, 0.8, additional_constraints=budget)
    return predictor.predict({"data": matrix[half:]}) == 1


def run(name, seed):
    X, groups, y = boosted_sample(name, seed)
    if name == "Adult":
        groups = groups.with_columns(groups["race"] == "White")
    half = len(y) // 2
    # OxonFair's inferred groups often leave more than the ratio, so a looser one is set beside it.
    tools = {f"fairflag, {ratio}": partial(fairflag_flags, tolerance=ratio) for ratio in (1.25, 2)}
    for tool, even_out in {**tools, "OxonFair, 1.25": oxonfair_flags}.items():
        started = time.perf_counter()
        cpu = time.process_time()
        flags = even_out(X, groups, y, half, seed)
        seconds = time.perf_counter() - started, time.process_time() - cpu
        worst = min(metrics.fairness(flags, each) for each in groups[half:])
        crossed = metrics.fairness(flags, groups[half:])
        counts = int(flags.sum()), int((flags & y[half:]).sum())
        yield [name, str(seed), tool, *counts, worst, crossed, *seconds]


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    X, groups, y = boosted_sample("COMPAS", 0)
    fairflag_flags(X, groups, y, 1000, 0)  # Loads the compiled code.
    names = ["COMPAS"] if options.quick else ["Adult", "Credit", "COMPAS"]
    seeds = range(FIRST_SEED, FIRST_SEED + (1 if options.quick else options.seeds))
    header = ["Set", "Seed", "Tool", "Flagged", "Caught", "Fairness", "Crossed", "Seconds", "CPU"]
    for name in names:
        print_table(header, [row for seed in seeds for row in run(name, seed)], name)


if __name__ == "__main__":
    main()
