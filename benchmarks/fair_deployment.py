"""Judge the fair detectors as a team would deploy them: by the cases caught on unseen rows.

Each table is sampled to 5% positives, and each detector is trained on half of it. It then flags
the top 5% of the other half, with ties broken at random, so that all have as many flags. Fairness
is on the worst attribute, over the values that are due 25 flags: a smaller one's rate is chance.

With --older, another version of fairflag is given the very same rows in the same run.
"""

import io
import os
import pickle
import subprocess
import sys
import tarfile
import tempfile
import time
import warnings
from inspect import signature
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import fair_tables
from benchmarks.fair_tables import SHARE, TABLES
from benchmarks.printing import option_parser, print_table
from fairflag import detectors, metrics

ROOT = Path(__file__).parents[1]
FIRST_SEED = 2000  # The defaults were chosen on lower seeds.
FEWEST_FLAGS = 25
DECILES_SHARE = 0.2
METHODS = ("FairOD", "Rescorer", "Boosted score", "Deciles")
MORE_METHODS = ("FairOD, label", "Rescorer, label", "Group thresholds", "DropColumns")


def build(method, seed):
    """An unfitted detector, or None if this version of fairflag lacks it."""
    name = method.removesuffix(", label")
    if name in ("FairOD", "DropColumns"):
        return getattr(detectors, name)(random_state=seed)
    kind = detectors.FairRescorer
    if name == "Group thresholds":
        kind = getattr(detectors, "GroupThresholds", None)
    base = detectors.ScoreColumn("risk") if name in ("Boosted score", "Deciles") else None
    settings = {"contamination": share_of(method), "tolerance": 1.25, "random_state": seed}
    return kind and kind(base, **settings)


def share_of(method):
    return DECILES_SHARE if method == "Deciles" else SHARE


def draw(method, table, seed):
    if method == "Deciles":
        return fair_tables.compas_deciles(seed)
    if method == "Boosted score":
        return fair_tables.boosted_sample(table, seed)
    return fair_tables.sample(table, seed)


def top_flags(scores, share):
    tie_breaks = np.random.default_rng(0).random(len(scores))
    flags = np.zeros(len(scores), bool)
    flags[np.lexsort((tie_breaks, -scores))[: round(share * len(scores))]] = True
    return flags


def judge(scores, unseen, share):
    """The cases caught, and Fairness on the worst attribute."""
    flags = top_flags(scores, share)
    least = FEWEST_FLAGS / share
    by_attribute = [metrics.fairness(flags, each, min_group=least) for each in unseen.groups]
    return int((flags & unseen.y).sum()), float(np.fmin.reduce(by_attribute))


def run(method, table, seed):
    model = build(method, seed)
    if model is None:
        return None
    known, unseen = draw(method, table, seed).halves()
    if method == "Group thresholds":
        known = known._replace(X=known.X.hstack(known.groups))
        unseen = unseen._replace(X=unseen.X.hstack(unseen.groups))
    has_label = method == "Deciles" or method.endswith("label")
    takes_labels = "labels" in signature(model.fit).parameters
    labels = {"labels": known.y} if has_label and takes_labels else {}
    started = time.process_time()
    model.fit(known.X, sensitive_features=known.groups, **labels)
    seconds = time.process_time() - started
    base_cases, base_fairness = judge(model.base_.outlier_score(unseen.X), unseen, share_of(method))
    scores = model.outlier_score(unseen.X)
    cases, fairness = judge(scores, unseen, share_of(method))
    return {
        "Cases, base": base_cases,
        "Cases": cases,
        "Fairness, base": base_fairness,
        "Fairness": fairness,
        "AUC": metrics.roc_auc(unseen.y, scores),
        "CPU seconds": seconds,
    }


def run_all(jobs, seeds):
    """The mean figures of each method on each table."""
    warnings.simplefilter("ignore", UserWarning)
    means = {}
    for method, table in jobs:
        runs = list(filter(None, (run(method, table, seed) for seed in seeds)))
        if runs:
            means[method, table] = pl.DataFrame(runs).fill_nan(None).mean().row(0, named=True)
    return means


def run_older(older, jobs, seeds):
    """`run_all` in another process, on the source in a folder or at a revision of this one."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(older)
        if not folder.is_dir():
            archive = subprocess.check_output(["git", "archive", older, "src"], cwd=ROOT)
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(scratch, filter="data")
            folder = Path(scratch)
        source = (folder / "src").resolve()
        result = Path(scratch, "means.pickle")
        script = (
            "import pickle, fairflag; from benchmarks.fair_deployment import run_all;"
            f"assert fairflag.__file__.startswith({str(source)!r});"
            f"pickle.dump(run_all({jobs!r}, {seeds!r}), open({str(result)!r}, 'wb'))"
        )
        environment = os.environ | {"PYTHONPATH": str(source)}
        subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=environment, check=True)
        return pickle.loads(result.read_bytes())


def print_method(method, tables, versions, seeds):
    """A line for each table and version, and then the total cases and the mean Fairness."""
    rows = []
    for version, means in versions.items():
        own = {table: means[method, table] for table in tables if (method, table) in means}
        if len(own) > 1:
            frame = pl.DataFrame(list(own.values()))
            totals = frame.select(pl.col("^Cases.*$").sum(), pl.exclude("^Cases.*$").mean())
            own["All"] = totals.row(0, named=True)
        for table, figures in own.items():
            cells = [
                f"{value:.1f}" if "Cases" in name else f"{value:.3f}"
                for name, value in figures.items()
            ]
            rows.append([table, version, *cells])
            header = ["Table", "Version", *figures]
    rows.sort(key=lambda row: [*tables, "All"].index(row[0]))
    print_table(header, rows, f"{method}, means of {len(seeds)} seeds")


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS + MORE_METHODS)
    parser.add_argument("--tables", nargs="+", default=TABLES, choices=TABLES)
    parser.add_argument("--older", help="a folder that holds src/, or a revision, to run as well")
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + (1 if options.quick else options.seeds))
    methods = ["Deciles"] if options.quick else options.methods
    tables_of = {
        method: ["COMPAS"] if method == "Deciles" else options.tables for method in methods
    }
    jobs = [(method, table) for method, tables in tables_of.items() for table in tables]
    versions = {"older": run_older(options.older, jobs, seeds)} if options.older else {}
    versions["this"] = run_all(jobs, seeds)
    for method, tables in tables_of.items():
        print_method(method, tables, versions, seeds)


if __name__ == "__main__":
    main()
