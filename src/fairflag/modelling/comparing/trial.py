"""Train one method, and score the rows that were held out."""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import polars as pl

from fairflag.arrays import Floats, Mask
from fairflag.errors import TradeOffWarning
from fairflag.modelling.methods import Method


@dataclass(frozen=True, eq=False)
class Split:
    """The rows to train on, with their groups, and the features alone of the others."""

    features: pl.DataFrame
    protected: pl.DataFrame
    held_out: pl.DataFrame


@dataclass(frozen=True, eq=False)
class Trial:
    """What a method made of the held-out rows."""

    method: Method
    scores: Floats
    flags: Mask
    seconds: float
    warnings: tuple[str, ...] = ()


def run_trial(method: Method, detector: Any, split: Split) -> Trial:
    """The threshold is the one fixed in training, as it would be in use."""
    started = time.perf_counter()
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", TradeOffWarning)
        if method.scores_new_rows:
            detector.fit(split.features, sensitive_features=split.protected)
            scores = detector.outlier_score(split.held_out)
        else:
            scores = detector.fit(split.held_out).outlier_scores_
    said = dict.fromkeys(str(w.message) for w in raised if issubclass(w.category, UserWarning))
    seconds = time.perf_counter() - started
    return Trial(method, scores, scores > detector.threshold_, seconds, tuple(said))
