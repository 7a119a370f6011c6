"""The plain logistic regression of the flag on the group and the columns, as examiners expect it.

An amount enters as a straight line, and a category with a term for each value but its commonest.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.special import expit, stdtr, stdtrit

from fairflag.arrays import Floats, Mask, Matrix, dense
from fairflag.explaining.encoding import as_numbers
from fairflag.explaining.result import LogisticTable, LogisticTerm
from fairflag.explaining.sampling import Records

MOST_TERMS = 1_000  # Each step inverts a matrix of this size, and nobody reads a longer table.
_MOST_STEPS = 40  # Newton's method takes under ten, unless a coefficient is heading for infinity.
_SETTLED = 1e-10  # A step that improves the log-likelihood by less is the last.
# A term is dropped if those before it leave less than this share of its sum of squares.
_ALIASED = 1e-10
# On the scale of its own term, only a coefficient with no finite value has so large an error.
_SEPARATED = 100
_GROUP = 1  # The group's place among the terms, after the intercept.


class _Terms(NamedTuple):
    """The model's `matrix`, and each column's description, `centre` and `scale`."""

    matrix: Matrix
    described: list[LogisticTerm]
    centres: Floats
    scales: Floats


def logistic_table(records: Records, confidence: float) -> LogisticTable | None:
    """The regression, unless it has too many terms or the columns decide every flag."""
    terms = _terms_of(records)
    if len(terms.described) > MOST_TERMS:
        return None
    weight = records.people * records.weight
    is_kept = _independent(dense(terms.matrix.T @ sparse.diags_array(weight) @ terms.matrix))
    matrix = terms.matrix[:, is_kept]
    coefficients, covariance = _fit(matrix, records.hit, weight)
    is_finite = np.diag(covariance) < _SEPARATED**2
    if not (is_kept[_GROUP] and is_finite[_GROUP]):
        return None

    freedom = np.inf
    if not records.are_independent_people:
        residuals = weight * (records.hit - expit(matrix @ coefficients))
        meat, freedom = _variance_of_scores(matrix, residuals, records)
        covariance = covariance @ meat @ covariance  # Huber's sandwich.

    # Amounts were standardised to keep the equations well conditioned. Return to their own units.
    to_own_units = np.diag(1 / terms.scales[is_kept])
    to_own_units[0] -= (terms.centres / terms.scales)[is_kept]
    coefficients = to_own_units @ coefficients
    errors = np.sqrt(np.diag(to_own_units @ covariance @ to_own_units.T))

    described = list(terms.described)
    for place, term in enumerate(np.flatnonzero(is_kept)):
        if is_finite[place]:
            figures = _figures(coefficients[place], errors[place], freedom, confidence)
            described[term] = replace(described[term], **figures)
    group = described[_GROUP]
    assert group.odds_ratio is not None and group.low is not None and group.high is not None
    return LogisticTable(
        odds_ratio=group.odds_ratio,
        low=group.low,
        high=group.high,
        p_value=group.p_value,
        robust=not records.are_independent_people,
        terms=tuple(described),
    )


def _figures(coefficient: float, error: float, freedom: float, confidence: float) -> dict[str, Any]:
    """Wald's test and range."""
    margin = stdtrit(freedom, (1 + confidence) / 2) * error
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        return {
            "coefficient": float(coefficient),
            "standard_error": float(error),
            "p_value": float(2 * stdtr(freedom, -abs(np.divide(coefficient, error)))),
            "odds_ratio": float(np.exp(coefficient)),
            "low": float(np.exp(coefficient - margin)),
            "high": float(np.exp(coefficient + margin)),
        }


def _terms_of(records: Records) -> _Terms:
    people = records.people
    everyone = round(people.sum())
    blocks = [sparse.csr_array(np.column_stack([np.ones(len(people)), records.member]))]
    described = [
        LogisticTerm("intercept", rows=everyone),
        LogisticTerm("group", rows=round(people[records.member].sum())),
    ]
    standardised = {}
    for column in records.features:
        values = as_numbers(column)
        if not column.dtype.is_numeric():
            block, terms = _dummies(column, values, people)
            blocks.append(block)
            described += terms
            continue
        is_known = np.isfinite(values)
        if is_known.any():
            centre = values[is_known].mean()
            scale = values[is_known].std() or 1.0
            standardised[len(described)] = (centre, scale)
            # A gap counts as 0, and its own term below makes up for that.
            amounts = (np.where(is_known, values, 0) - centre) / scale
            blocks.append(sparse.csr_array(amounts[:, None]))
            # A slope rests on those who differ from the commonest amount.
            holders = np.bincount(
                np.unique(values[is_known], return_inverse=True)[1], people[is_known]
            )
            differing = round(holders.sum() - holders.max())
            described.append(LogisticTerm("amount", column.name, rows=differing))
        if not is_known.all():
            blocks.append(sparse.csr_array(~is_known[:, None], dtype=np.float64))
            described.append(
                LogisticTerm("missing", column.name, rows=round(people[~is_known].sum()))
            )
    units = [standardised.get(term, (0.0, 1.0)) for term in range(len(described))]
    centres, scales = np.transpose(units)
    return _Terms(sparse.hstack(blocks, "csr"), described, centres, scales)


def _dummies(
    column: pl.Series, values: Floats, people: Floats
) -> tuple[Matrix, list[LogisticTerm]]:
    _, examples, codes = np.unique(values, return_index=True, return_inverse=True)
    names = column.cast(pl.String)[examples].to_list()
    sizes = np.bincount(codes, people)
    commonest = int(sizes.argmax())
    others = [code for code in range(len(names)) if code != commonest]
    terms = [
        LogisticTerm("value", column.name, names[code], names[commonest], rows=round(sizes[code]))
        for code in others
    ]
    return sparse.eye_array(len(names), format="csr")[codes][:, others], terms


def _independent(gram: Floats) -> Mask:
    """Which terms add something to those before them: a Cholesky factorisation that skips."""
    is_kept = np.zeros(len(gram), np.bool_)
    factor = np.zeros_like(gram)
    kept = 0
    for term in range(len(gram)):
        known = gram[is_kept, term]
        if kept:  # SciPy 1.13 refuses an empty system.
            known = solve_triangular(factor[:kept, :kept], known, lower=True)
        left = gram[term, term] - known @ known
        if left > _ALIASED * gram[term, term]:
            factor[kept, : kept + 1] = [*known, np.sqrt(left)]
            is_kept[term] = True
            kept += 1
    return is_kept


def _fit(matrix: Matrix, hit: Mask, weight: Floats) -> tuple[Floats, Floats]:
    """The coefficients of greatest likelihood, and the inverse of their information."""

    def loss(coefficients: Floats) -> float:
        logits = matrix @ coefficients
        return float(np.logaddexp(0, np.where(hit, -logits, logits)) @ weight)

    coefficients = np.zeros(matrix.shape[1])
    coefficients[0] = np.log((weight @ hit) / (weight @ ~hit))
    is_settled = False
    for _ in range(_MOST_STEPS):
        chances = expit(matrix @ coefficients)
        information = dense(
            matrix.T @ sparse.diags_array(weight * chances * (1 - chances)) @ matrix
        )
        # The ridge is too small to see, and keeps a separated term from making it singular.
        covariance = np.linalg.inv(information + np.eye(len(information)) * _ALIASED)
        if is_settled:
            break
        gradient = matrix.T @ (weight * (hit - chances))
        step = covariance @ gradient
        is_settled = gradient @ step < _SETTLED
        before = loss(coefficients)
        while not is_settled and loss(coefficients + step) > before and np.abs(step).max() > 1e-9:
            step /= 2
        coefficients = coefficients + step
    return coefficients, np.asarray(covariance, np.float64)


def _variance_of_scores(
    matrix: Matrix, residuals: Floats, records: Records
) -> tuple[Floats, float]:
    """The middle of the sandwich, and its degrees of freedom. `residuals` are whole rows'."""
    if records.cluster is None:
        # A row's people vary independently, but were kept or dropped together by any thinning.
        kept = records.fetched_people / records.people
        spread = residuals**2 * (1 / records.people + 1 - kept)
        return dense(matrix.T @ sparse.diags_array(spread) @ matrix), np.inf

    clusters = int(records.cluster.max()) + 1
    by_cluster = sparse.csr_array((residuals, (records.cluster, np.arange(len(residuals)))))
    scores = by_cluster @ matrix
    people = records.people.sum()
    # The small-sample correction of Stata and statsmodels.
    correction = clusters / max(clusters - 1, 1) * (people - 1) / max(people - matrix.shape[1], 1)
    return correction * dense(scores.T @ scores), max(clusters - 1, 1)
