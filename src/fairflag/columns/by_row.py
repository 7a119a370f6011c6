"""The readings that `tabulate` makes, for callers that need them row by row."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairflag.arrays import Codes, Floats
from fairflag.columns.answers import NEGATIVE, POSITIVE, read_flag, read_outcome
from fairflag.columns.attribute import Attribute
from fairflag.columns.grouping import Grouping, GroupOptions, fit_grouping
from fairflag.io.frames import to_series
from fairflag.io.rows import VALUE, Column, Rows
from fairflag.settings.kinds import parse_values
from fairflag.settings.roles import Roles


class Grouped(NamedTuple):
    """How a column was grouped, and each row's position in the attribute's values."""

    grouping: Grouping
    codes: Codes

    @property
    def attribute(self) -> Attribute:
        return self.grouping.attribute

    @property
    def notes(self) -> list[str]:
        """What was assumed."""
        return self.grouping.notes

    @property
    def values(self) -> pl.Series:
        """Each row's value, as a categorical, so that grouping it again changes nothing."""
        labels = self.attribute.values
        levels = pl.Enum([label for label in labels if label is not None])
        return pl.Series(self.attribute.name, labels, levels).gather(self.codes)


def read_groups(
    values: Any, bins: Any = None, decimal: str | None = None, accepted: bool = False
) -> Grouped:
    """Group one column as an audit would. `bins` are cut points, or ``"none"`` for categories.

    Examples
    --------
    >>> grouped = read_groups(pl.Series("sex", ["F", "m", "M ", "M", None]))
    >>> grouped.attribute.values, grouped.codes.tolist()
    (('F', 'M', None), [0, 1, 1, 1, 2])
    """
    rows, column, dtype = _alone(values, "protected")
    cuts = () if bins is None else Roles.bins.check_cuts(bins)
    mark = Roles.decimal.check(decimal) if decimal else None
    grouping = fit_grouping(
        rows, column, rows.values(VALUE), GroupOptions(cuts, mark, dtype, accepted=accepted)
    )
    codes = grouping.codes(rows.fetch(grouping.apply(rows.frame))[VALUE])
    return Grouped(grouping, codes)


def read_flags(values: Any, flagged: Any = None) -> tuple[Floats, list[str]]:
    """Read flags as an audit would: 1 is flagged and 0 is not. Gives notes too."""
    rows, column, _ = _alone(values, "flag")
    expression, notes = read_flag(rows.values(VALUE), column, parse_values(flagged))
    flags = rows.fetch(rows.frame.select(flag=expression))["flag"]
    return flags.to_numpy().astype(np.float64), notes


def read_labels(
    values: Any, positive: Any = None, negative: Any = None
) -> tuple[Floats, list[str]]:
    """Read outcomes as an audit would: 1 is positive, 0 negative and NaN unknown. Gives notes too.

    Examples
    --------
    >>> read_labels(["Yes", "no", "", "pending"])[0].tolist()
    [1.0, 0.0, nan, nan]
    """
    rows, column, _ = _alone(values, "label")
    expression, notes = read_outcome(
        rows.values(VALUE), column, parse_values(positive), parse_values(negative)
    )
    outcome = rows.fetch(rows.frame.select(outcome=expression))["outcome"].to_numpy()
    return np.select([outcome == POSITIVE, outcome == NEGATIVE], [1.0, 0.0], np.nan), notes


def _alone(values: Any, role: str) -> tuple[Rows, Column, Any]:
    """One column as tidy rows, with the type that it came in."""
    name = str(getattr(values, "name", None) or f"<{role} array>")
    rows = Rows.of(to_series(values).to_frame(VALUE))
    return rows.tidy(), Column(VALUE, name), rows.frame.collect_schema()[VALUE]
