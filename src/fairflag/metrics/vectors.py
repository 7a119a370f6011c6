"""Check the flags, scores and labels that the measures are given."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairflag.arrays import Floats, Mask
from fairflag.errors import InputError
from fairflag.io.frames import check_aligned

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def aligned(measure: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Refuse pandas arguments whose indexes differ, since measures join them by position."""

    @wraps(measure)
    def checked(*given: Arguments.args, **named: Arguments.kwargs) -> Result:
        check_aligned(*given, *named.values())
        return measure(*given, **named)

    return checked


def as_flags(flags: ArrayLike, rows: int) -> Mask:
    """Return flags as Booleans. Signs are refused, since libraries disagree on them."""
    values = _column("flags", flags, rows)
    if values.dtype != np.bool_ and not np.isin(values, (0, 1)).all():
        raise InputError(
            "flags must be true or false, or 1 or 0. "
            "For a scikit-learn detector, pass `detector.predict(X) == -1`."
        )
    return values.astype(np.bool_, copy=False)


def as_scores(scores: ArrayLike, rows: int | None = None) -> Floats:
    """Return scores as finite numbers."""
    values = _numbers("scores", scores, rows)
    if not np.isfinite(values).all():
        raise InputError(f"scores must be finite, but {(~np.isfinite(values)).sum():,} are not.")
    return values


def as_labels(labels: ArrayLike, rows: int) -> tuple[Mask, Mask]:
    """Return which outcomes are positive, and which are known at all."""
    values = _numbers("labels", labels, rows)
    known = ~np.isnan(values)
    if not np.isin(values[known], (0, 1)).all():
        raise InputError("labels must be 1 for a true outlier, 0 for an inlier, or NaN if unknown.")
    return values == 1, known


def _numbers(name: str, values: ArrayLike, rows: int | None) -> Floats:
    column = _column(name, values, rows)
    try:
        return column.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}.") from error


def _column(name: str, values: ArrayLike, rows: int | None) -> NDArray[Any]:
    is_masked = np.ma.is_masked(values)
    column = np.asarray(np.ma.filled(np.ma.asarray(values, float), np.nan) if is_masked else values)
    if column.ndim != 1 or not len(column) or rows not in (None, len(column)):
        wanted = "each row" if rows is None else f"each of the {rows:,} rows"
        raise InputError(f"{name} must hold one value for {wanted}, but has shape {column.shape}.")
    return column
