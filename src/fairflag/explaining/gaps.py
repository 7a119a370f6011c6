"""Explain one gap, on the people drawn for it."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import roc_auc_score

from fairflag.arrays import Floats, Integers
from fairflag.auditing.estimates import Estimate
from fairflag.explaining.estimators import adjusted_ratio, column_gaps, e_value, overlap
from fairflag.explaining.features import as_numbers
from fairflag.explaining.learners import FOLDS, CrossFit, encode
from fairflag.explaining.result import ColumnShare
from fairflag.explaining.sampling import People
from fairflag.text import fold

FEWEST = 2 * FOLDS
LEAST_OVERLAP = 0.5
PAIRS = 6_000


def explain_gap(
    gap: Estimate, people: People, critical: float, model: Any, rng: np.random.Generator
) -> dict[str, Any]:
    """The fields of a `GapExplanation`. `critical` is the score that the audit set for it."""
    features, member, hit, weight = people
    if not (names := [name for name in features.columns if fold(name) not in map(fold, gap.group)]):
        return {"status": "no_columns"}
    if min(hit.sum(), (~hit).sum(), gap.rows, gap.other_rows) < FEWEST:
        return {"status": "too_few"}
    # The group is a column too, or its own effect would be credited to those that go with it.
    kinds = np.array([*(not features[name].dtype.is_numeric() for name in names), False])
    codes, basis = encode(np.array([*map(as_numbers, features[names]), member]), kinds)
    folds = np.lexsort((rng.random(len(hit)), hit, member)).argsort() % FOLDS
    blind, surrogate = codes[:, :-1], CrossFit(codes, basis, kinds, hit, weight, folds)
    chance = CrossFit(blind, basis, kinds[:-1], member, weight, folds).chances(blind)
    as_other, as_member = (
        surrogate.chances(np.insert(blind, len(names), code, 1)) for code in np.unique(codes[:, -1])
    )
    found: dict[str, Any] = {"people_used": len(hit), "overlap": overlap(people, chance)}
    span = adjusted_ratio(member, hit, weight, chance, as_other, critical)
    if found["overlap"] < LEAST_OVERLAP or not span or min(gap.flagged, gap.other_flagged) < FEWEST:
        found["status"] = "no_overlap" if found["overlap"] < LEAST_OVERLAP else "too_few"
    else:
        found |= {f"adjusted_{end}": figure for end, figure in vars(span).items()}
        turned = ~member, ~hit, weight, 1 - chance, 1 - as_member
        found["adjusted_complement"] = gap.complement and adjusted_ratio(*turned, critical)
        # A hidden factor would have to account for the wider side of the gap.
        wider = max(span, found["adjusted_complement"] or span, key=lambda s: e_value(s.ratio))
        found["e_value"] = e_value(wider.ratio)
        found["e_value_bound"] = e_value(min(max(1, wider.low), wider.high))

    if model is None:
        predicted, parts = np.where(member, as_member, as_other), np.zeros(len(names))
        for at in range(FOLDS):
            chances, own = partial(surrogate.chances, fold=at), folds == at
            steps = column_gaps(chances, codes[own], member[own], weight[own], PAIRS // FOLDS, rng)
            parts += steps[:-1] / FOLDS
    else:
        names = features.columns
        predicted, parts = _through_model(model, people, rng)
    found["auc"] = float(roc_auc_score(hit, predicted, sample_weight=weight))
    difference = gap.flagged / gap.rows - gap.other_flagged / gap.other_rows
    rate = np.average(hit, weights=weight)
    # Within two standard errors, shares would be noise divided by noise.
    if difference**2 > 4 * rate * (1 - rate) * (1 / gap.rows + 1 / gap.other_rows):
        shares = map(ColumnShare, names, (parts / difference).tolist())
        found["columns"] = tuple(sorted(shares, key=lambda column: -column.share))
        found["unexplained"] = float(1 - parts.sum() / difference)
    return found


def _through_model(model: Any, people: People, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each person's chance of a hit at their score, and each column's part in the gap in that."""
    features, member, hit, weight = people

    def score(rows: Integers) -> Any:
        mixed = (column[own] for column, own in zip(features, rows.T, strict=True))
        return model.outlier_score(pl.DataFrame(mixed))

    table = np.indices(features.shape)[0]
    link = IsotonicRegression(increasing="auto", out_of_bounds="clip")
    predicted = link.fit_transform(score(table), hit, sample_weight=weight)
    parts = column_gaps(lambda rows: link.predict(score(rows)), table, member, weight, PAIRS, rng)
    return predicted, parts
