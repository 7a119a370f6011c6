"""Weighted least squares on the terms of an additive model, of which there may be thousands."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from fairflag.arrays import Floats, Mask, Matrix

# The terms of each column add up to a constant, so they are collinear. A ridge of this share of the
# mean weight makes the equations solvable, and moves no fitted value visibly.
_RIDGE = 1e-6


class Projection:
    """Fits any outcome on the same `terms`, at the cost of one factorisation."""

    def __init__(self, terms: Matrix, weight: Floats) -> None:
        self._terms = terms
        self._weight = weight
        gram = terms.T @ sparse.diags_array(weight) @ terms
        ridge = sparse.eye_array(terms.shape[1]) * (_RIDGE * weight.mean())
        # This ordering suits a symmetric matrix, and keeps a postcode's many terms sparse.
        self._factors = splu((gram + ridge).tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)

    def coefficients(self, outcome: Floats | Mask) -> Floats:
        return np.asarray(self._factors.solve(self._terms.T @ (self._weight * outcome)))

    def residuals(self, outcome: Floats | Mask) -> Floats:
        """What no combination of the terms accounts for."""
        return np.asarray(outcome - self._terms @ self.coefficients(outcome))

    def leverage_on(self, contrast: Floats) -> Floats:
        """How far each person's outcome moves this combination of the coefficients."""
        return np.asarray(self._weight * (self._terms @ self._factors.solve(contrast)))
