"""Time the classic detectors on Adult's numeric columns, beside PyOD where it has the method."""

import tracemalloc

import numpy as np
from pyod.models.knn import KNN
from pyod.models.lmdd import LMDD

from benchmarks.adult import FLAG_RATE, standardised_features
from benchmarks.printing import duration, option_parser, print_table, timed
from fairflag.datasets.public import load_adult
from fairflag.detectors import Deviation, DistanceOutliers, IsoDepth, OddBall


def peak_megabytes(work):
    """The most that Python and NumPy hold at once. Memory inside a k-d tree is not traced."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 1e6)


def alone(name, model, X, larger):
    seconds, _ = timed(lambda: model.fit(X), repeats=3, warm_up=True)
    row = [name, duration(seconds), peak_megabytes(lambda: model.fit(X))]
    if larger is None:
        return [*row, None, None]
    seconds, _ = timed(lambda: model.fit(larger))
    return [*row, duration(seconds), peak_megabytes(lambda: model.fit(larger))]


def beside(name, model, peer, X, repeats):
    ours, _ = timed(lambda: model.fit(X), repeats=3, warm_up=True)
    theirs, _ = timed(lambda: peer.fit(X), repeats)
    return [name, len(X), duration(ours), duration(theirs), f"{theirs / ours:,.1f}×"]


def main():
    quick = option_parser(__doc__).parse_args().quick
    X = standardised_features(load_adult().head(500 if quick else 32_561))
    # Noise keeps the copies distinct, since equal rows are scored once.
    larger = np.tile(X, (10, 1)) + np.random.default_rng(0).normal(0, 0.05, (10 * len(X), 6))
    models = [OddBall(), DistanceOutliers(), IsoDepth(), Deviation()]
    rows = [alone(type(model).__name__, model, X, larger) for model in models]
    rows.append(alone("IsoDepth, exact on two columns", IsoDepth(), X[:, :2], None))
    header = ["Detector", f"{len(X):,} rows", "Peak MB", f"{len(larger):,} rows", "Peak MB"]
    print_table(header, rows, "Fit, and score the training rows")

    knn = KNN(FLAG_RATE, n_neighbors=20, n_jobs=-1)
    # LMDD makes one pass more than n_iter, and its time is quadratic, so it gets fewer rows.
    lmdd = LMDD(FLAG_RATE, n_iter=9, dis_measure="var", random_state=0)
    rows = [
        beside("DistanceOutliers and KNN, 20 neighbours", DistanceOutliers(), knn, X, 3),
        beside("Deviation and LMDD, 10 passes", Deviation(), lmdd, X[: len(X) // 5], 1),
    ]
    print_table(["Work", "Rows", "fairflag", "PyOD", "Speed-up"], rows, "Beside PyOD")


if __name__ == "__main__":
    main()
