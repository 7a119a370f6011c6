"""Find pairs of columns that matter only together, as a price and a quantity may.

Neither shows anything alone, so trees are slow to find them and an additive model never does.
"""

from dataclasses import replace

import numpy as np

from fairflag.arrays import Floats, Integers
from fairflag.explaining.encoding import Coding, EncodedColumns, Interaction, coarse_classes
from fairflag.explaining.projection import Projection
from fairflag.explaining.sampling import People

MOST_INTERACTIONS = 4  # Each costs as much as a column. The trees pick up weaker ones.
# A pair's best cell must be this many standard errors from the additive model. By chance, one pair
# in a thousand has such a cell.
LEAST_DEVIATE = 4
_SCREENED_CLASSES = 4  # Quartiles show a product well, and keep the screen quick.
_CROSSED_CLASSES = 8  # So a crossed pair has at most 64 values.


def with_interactions(encoded: EncodedColumns, people: People) -> EncodedColumns:
    """Add the pairs that best account for what an additive model leaves of the side or the flag."""
    if len(encoded.codings) < 2:
        return encoded
    additive = Projection(encoded.terms(), people.weight)
    indicators = _centred_indicators(encoded, people.weight)
    deviates = np.maximum(
        _deviates_of_pairs(indicators, people.weight * additive.residuals(people.member)),
        _deviates_of_pairs(indicators, people.weight * additive.residuals(people.hit)),
    )
    firsts, seconds = np.triu_indices(len(deviates), k=1)
    strongest = np.argsort(-deviates[firsts, seconds], kind="stable")[:MOST_INTERACTIONS]
    pairs = zip(firsts[strongest].tolist(), seconds[strongest].tolist(), strict=True)
    found = [_interaction(encoded, *pair) for pair in pairs if deviates[pair] > LEAST_DEVIATE]
    return replace(encoded, interactions=tuple(found))


def _centred_indicators(encoded: EncodedColumns, weight: Floats) -> Floats:
    """For each person, column and class: whether they are in it, less the share who are."""
    indicators = np.empty((len(weight), len(encoded.codings), _SCREENED_CLASSES), np.float32)
    for column, coding in enumerate(encoded.codings):
        codes = encoded.codes[:, column]
        classes = coarse_classes(coding, codes, _SCREENED_CLASSES)[codes]
        shares = np.bincount(classes, weight, _SCREENED_CLASSES) / weight.sum()
        indicators[:, column] = (np.eye(_SCREENED_CLASSES) - shares)[classes]
    return indicators.astype(np.float32, copy=False)


def _deviates_of_pairs(indicators: Floats, residuals: Floats) -> Floats:
    """For each two columns, the largest score statistic of the product of a class from each."""
    people, columns, classes = indicators.shape
    flat = indicators.reshape(people, -1)
    weighted = flat * residuals.astype(np.float32)[:, None]
    sums = flat.T @ weighted
    variances = np.square(flat).T @ np.square(weighted)
    deviates = np.divide(abs(sums), np.sqrt(variances), np.zeros_like(sums), where=variances > 0)
    return np.asarray(deviates.reshape(columns, classes, columns, classes).max(axis=(1, 3)))


def _interaction(encoded: EncodedColumns, first: int, second: int) -> Interaction:
    """The product of two amounts about their medians, or else the two columns crossed."""
    codings = [encoded.codings[first], encoded.codings[second]]
    codes = [encoded.codes[:, first], encoded.codes[:, second]]
    is_crossed = any(coding.is_category for coding in codings)
    if is_crossed:
        rows, columns = map(coarse_classes, codings, codes, [_CROSSED_CLASSES] * 2)
        values = np.add.outer(rows * _CROSSED_CLASSES, columns).astype(np.float64)
    else:
        values = np.outer(*map(_centred_levels, codings, codes))
    coding = Coding.of(values[codes[0], codes[1]], is_category=is_crossed)
    return Interaction(first, second, coding.codes(values), coding)


def _centred_levels(coding: Coding, codes: Integers) -> Floats:
    """For each code, its amount less the median. A gap counts as the median."""
    median = np.median(coding.levels[codes[codes < len(coding.levels)]])
    return np.append(coding.levels - median, 0)
