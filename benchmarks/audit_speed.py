"""Time a whole audit of Adult beside its peers. They are in benchmarks/requirements.txt."""

import logging
import warnings

import pandas as pd

import fairflag
from benchmarks.adult import FIVE, NINE, flagged_adult
from benchmarks.printing import duration, option_parser, print_table, timed

BOOTSTRAPS = 100
SOLVER_SECONDS = 60


def bias_scan(frame, protected):
    from aif360.detectors import bias_scan

    return lambda: bias_scan(
        frame[protected], frame["flag"], favorable_value=1, overpredicted=False
    )


def metric_frame(frame, protected, **options):
    from fairlearn.metrics import MetricFrame, selection_rate

    flags = {"y_true": frame["flag"], "y_pred": frame["flag"]}
    groups = frame[protected]
    return lambda: MetricFrame(
        metrics=selection_rate, sensitive_features=groups, **flags, **options
    )


def bootstrap(frame, protected):
    options = {"n_boot": BOOTSTRAPS, "ci_quantiles": [0.025, 0.975], "random_state": 0}
    return metric_frame(frame, protected, **options)


def divexplorer(frame, protected):
    from divexplorer import DivergenceExplorer

    return lambda: DivergenceExplorer(frame).get_pattern_divergence(
        min_support=0.001, boolean_outcomes=["flag"], attributes=protected
    )


def humancompatible(frame, protected):
    from humancompatible.detect import most_biased_subgroup

    limit = {"time_limit": SOLVER_SECONDS}
    return lambda: most_biased_subgroup(
        frame[protected], frame[["flag"]], protected, seed=0, verbose=0, method_kwargs=limit
    )


# Fairlearn builds the full product of the values, which on nine attributes has 229 million rows.
PEERS = [
    ("AIF360 `bias_scan`", bias_scan, 3, (FIVE, NINE)),
    ("Fairlearn `MetricFrame`", metric_frame, 3, (FIVE,)),
    ("DivExplorer, support 0.1%", divexplorer, 3, (FIVE, NINE)),
    (f"Fairlearn with {BOOTSTRAPS} bootstraps", bootstrap, 1, (FIVE,)),
    (f"humancompatible-detect, {SOLVER_SECONDS} s limit", humancompatible, 1, (FIVE,)),
]


def main():
    quick = option_parser(__doc__).parse_args().quick
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    columns = flagged_adult().select(*NINE, "flag").fill_null("?").to_dict(as_series=False)
    frame = pd.DataFrame(columns).astype({"flag": int})

    def audit(protected):
        return lambda: fairflag.audit(frame, protected=protected, flag="flag")

    ours = [timed(audit(protected), repeats=7, warm_up=True)[0] for protected in (FIVE, NINE)]
    rows = [["fairflag `audit`", *map(duration, ours)]]
    for name, prepare, repeats, runs_on in PEERS[: 1 if quick else None]:
        row = [name]
        for protected, own in zip((FIVE, NINE), ours, strict=True):
            if protected in runs_on:
                seconds, _ = timed(prepare(frame, protected), repeats=1 if quick else repeats)
                row.append(f"{duration(seconds)} ({seconds / own:.1f}×)")
            else:
                row.append(None)
        rows.append(row)
    print_table(["Tool", "Five attributes", "Nine attributes"], rows, "Adult with LOF's flags")


if __name__ == "__main__":
    main()
