"""Check the flags, scores and labels that the measures are given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairflag.arrays import Floats, Mask
from fairflag.errors import InputError
from fairflag.io.frames import to_series


def as_flags(flags: ArrayLike, rows: int) -> Mask:
    """Return flags as Booleans. Signs are refused, since libraries disagree on them."""
    values = _column("flags", flags, rows)
    if values.dtype != np.bool_ and not np.isin(values, (0, 1)).all():
        raise InputError(
            "flags must be true or false, or 1 or 0, with no gaps. "
            "For a scikit-learn detector, pass `detector.predict(X) == -1`."
        )
    return values.astype(np.bool_, copy=False)


def as_scores(scores: ArrayLike, rows: int | None = None) -> Floats:
    """Return scores as finite numbers."""
    values = _column("scores", scores, rows).astype(np.float64, copy=False)
    if not np.isfinite(values).all():
        raise InputError(f"scores must be finite, but {(~np.isfinite(values)).sum():,} are not.")
    return values


def as_labels(labels: ArrayLike, rows: int) -> Floats:
    """Return outcomes as 1, 0 or NaN."""
    values = _column("labels", labels, rows).astype(np.float64, copy=False)
    if not np.isin(values[~np.isnan(values)], (0, 1)).all():
        raise InputError("labels must be 1 for a true outlier, 0 for an inlier, or NaN if unknown.")
    return values


def _column(name: str, values: ArrayLike, rows: int | None) -> NDArray[Any]:
    """Numbers or Booleans, with NaN for every kind of gap."""
    column = np.asarray(values)
    if column.ndim != 1 or not len(column) or rows not in (None, len(column)):
        wanted = "each row" if rows is None else f"each of the {rows:,} rows"
        raise InputError(f"{name} must hold one value for {wanted}, but has shape {column.shape}.")
    if column.dtype.kind in "biuf" and not np.ma.is_masked(values):
        return column
    try:
        return to_series(values).to_numpy().astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}.") from error
