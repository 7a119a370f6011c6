"""Time a warm audit of Adult beside its peers, and the first audit after installing.

The peers are in benchmarks/requirements.txt.
"""

import logging
import statistics
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import fairflag
from benchmarks.adult import FIVE, NINE, flagged_adult
from benchmarks.interfaces import run
from benchmarks.printing import duration, option_parser, print_table, timed

ROOT = Path(__file__).parents[1]
AUDITS_IN_A_TURN = 7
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


class Peer(NamedTuple):
    """`prepare` gives the call that is timed, in so many `turns` on each of its `tables`."""

    name: str
    prepare: Any
    turns: int
    tables: tuple[list[str], ...]


# Fairlearn builds the full product of the values, which on nine attributes has 229 million rows.
PEERS = [
    Peer("AIF360 `bias_scan`", bias_scan, 3, (FIVE, NINE)),
    Peer("Fairlearn `MetricFrame`", metric_frame, 3, (FIVE,)),
    Peer("DivExplorer, support 0.1%", divexplorer, 3, (FIVE, NINE)),
    Peer(f"Fairlearn with {BOOTSTRAPS} bootstraps", bootstrap, 1, (FIVE,)),
    Peer(f"humancompatible-detect, {SOLVER_SECONDS} s limit", humancompatible, 1, (FIVE,)),
]


def in_turns(frame, protected, peer, turns):
    """The median seconds of a warm audit and of the peer. Turns share any load on the machine."""

    def audit():
        return fairflag.audit(frame, protected=protected, flag="flag")

    ours = []
    theirs = []
    for _ in range(turns):
        ours.append(timed(audit, repeats=AUDITS_IN_A_TURN, warm_up=True)[0])
        theirs.append(timed(peer.prepare(frame, protected))[0])
    return statistics.median(ours), statistics.median(theirs)


def warm_audits(frame, peers, quick):
    rows = []
    for peer in peers:
        for protected in peer.tables:
            ours, theirs = in_turns(frame, protected, peer, turns=1 if quick else peer.turns)
            rows.append(
                [peer.name, len(protected), duration(theirs), duration(ours), theirs / ours]
            )
    header = ["Tool", "Attributes", "Its time", "fairflag `audit`", "Ratio"]
    print_table(header, rows, "A warm audit of Adult with LOF's flags")


FIRST_AUDITS = {
    "Command": [
        "-m",
        "fairflag",
        "audit",
        "adult.csv",
        "--protected",
        ",".join(FIVE),
        "--flag=flag",
    ],
    "Python": [
        "-c",
        f"import fairflag; fairflag.audit('adult.csv', protected={FIVE}, flag='flag')",
    ],
}


def first_audit(words, checkout, folder):
    """The seconds of a new process, with nothing compiled."""
    with tempfile.TemporaryDirectory() as cache:
        return run(words, folder, PYTHONPATH=str(checkout / "src"), NUMBA_CACHE_DIR=cache)[0]


def first_audits(frame, beside, quick):
    checkouts = [ROOT, beside.resolve()] if beside else [ROOT]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder) / "adult.csv", index=False)
        for name, words in FIRST_AUDITS.items():
            turns = [
                [first_audit(words, checkout, folder) for checkout in checkouts]
                for _ in range(1 if quick else 3)
            ]
            medians = np.median(turns, axis=0).tolist()
            rows.append([name, *map(duration, medians)])
            if beside:
                rows[-1].append(medians[1] / medians[0])
    header = ["From", "This checkout", "The other", "Ratio"] if beside else ["From", "Time"]
    print_table(header, rows, "The first audit after installing, on five attributes")


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--beside", type=Path, help="another checkout, to time its first audit too")
    parser.add_argument("--only-aif360", action="store_true", help="leave out the other peers")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    columns = flagged_adult().select(*NINE, "flag").fill_null("?").to_dict(as_series=False)
    frame = pd.DataFrame(columns).astype({"flag": int})

    warm_audits(frame, PEERS[:1] if options.quick or options.only_aif360 else PEERS, options.quick)
    first_audits(frame, options.beside, options.quick)


if __name__ == "__main__":
    main()
