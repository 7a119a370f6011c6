"""Say which columns raised a flagged row's score."""

from typing import Any

import numpy as np
import polars as pl

from fairflag.arrays import Floats, Mask, Matrix, in_blocks
from fairflag.detectors.base import Detector
from fairflag.detectors.fair import FairDetector
from fairflag.modelling.attribution import column_steps

ORDERS = 12
_CELLS_AT_ONCE = 2**20


def find_reasons(detector: Detector, rows: Any, flags: Mask, count: int) -> list[pl.Series]:
    """The columns that most raised each flagged row's score over a typical row's, best first.

    The typical row holds the training medians, so no reason depends on who else is scored.
    """
    names = pl.Series([*detector.feature_names_in_, None], dtype=pl.String)
    places = np.full((len(flags), count), -1)
    typical = detector.encoder_.scaler.transform(np.full((ORDERS, len(names) - 1), np.nan))

    def score(X: Matrix) -> Floats:
        if isinstance(detector, FairDetector):
            return detector._fair_and_base(X)[0]
        return detector._score(X)

    def shares(X: Matrix) -> Floats:
        return np.asarray(column_steps(score, X[:, None], typical).mean(axis=1))

    if flags.any():
        steps = in_blocks(shares, detector._encode(rows)[flags], _CELLS_AT_ONCE // typical.size)
        best = np.argsort(-steps, axis=1, kind="stable")[:, :count]
        places[flags, : best.shape[1]] = np.where(np.take_along_axis(steps, best, 1) > 0, best, -1)
    return [names.gather(column) for column in places.T]


def find_evening(detector: Any, rows: Any, flags: Mask) -> pl.Series:
    """Whether evening out "added" or "removed" each row's flag."""
    before = detector.base_.predict(rows) == -1 if len(flags) else flags
    return pl.Series([None, "added", "removed"]).gather(flags.astype(int) - before)
