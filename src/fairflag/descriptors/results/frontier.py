"""The least α at every β, and the paper's two measures, which are points of it."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl

from fairflag.cells import Cells
from fairflag.descriptors.results.base import Result
from fairflag.descriptors.terms import Descriptor
from fairflag.io.strict_json import jsonable

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class FrontierPoint:
    """A descriptor that misses `beta` flagged people and covers `alpha` unflagged."""

    beta: int
    alpha: int
    descriptor: Descriptor
    beyond_chance: bool | None = None


@dataclass(frozen=True)
class ChanceBand:
    """The least α that shuffled flags give, on a grid of β.

    The frontier of flags that fall at random dips below `low`, anywhere at all, in at most one
    table of twenty. `p_value` ranks the data's deepest dip among those of the shuffles.
    """

    shuffles: int
    p_value: float
    beta: tuple[int, ...]
    low: tuple[int, ...]
    median: tuple[int, ...]
    high: tuple[int, ...]

    def median_at(self, beta: int) -> int:
        """The shuffles' typical least α, between the steps of the grid too."""
        return round(float(np.interp(beta, self.beta, self.median)))


@dataclass(frozen=True)
class Measure:
    """The least α at β = 0, or the least β at α = |O|.

    Unless it is `proved`, the true value may be lower. It is None if no α is enough.
    """

    cells: Cells = field(compare=False, repr=False)
    kind: Literal["alpha", "beta"]
    value: int | None
    proved: bool

    @property
    def share(self) -> float | None:
        """The value over the number flagged. Beside a sample, of any size, it means nothing."""
        if self.value is None or not self.cells.design.has_rates:
            return None
        return self.value / int(self.cells.flagged.sum())

    @property
    def text(self) -> str:
        """The measure in a sentence."""
        from fairflag.report.descriptors.wording import measure_sentence

        return measure_sentence(self)

    def to_dict(self) -> dict[str, Any]:
        """The measure as strict JSON values."""
        return {name: getattr(self, name) for name in ("value", "share", "proved", "text")}


def measures_as_json(alpha: Measure, beta: Measure | None) -> dict[str, Any]:
    """The two measures, and the paper's own form of the first, which is one less."""
    largest = alpha.value - 1 if alpha.proved and alpha.value else None
    return {"least_alpha": alpha, "largest_alpha_without_solution": largest, "least_beta": beta}


@dataclass(frozen=True, repr=False)
class Frontier(Result):
    """The least α at every β. Print it for plain sentences.

    Attributes
    ----------
    points
        Each β at which the least α falls, in rising order.
    complete
        Whether the points are proved. Otherwise each is real, and a lower α may exist.
    """

    points: tuple[FrontierPoint, ...]
    complete: bool
    chance: ChanceBand | None = None

    def point_at(self, beta: int) -> FrontierPoint | None:
        """The point with the least α among those that miss at most `beta` flagged people."""
        position = bisect_right(self.points, beta, key=lambda point: point.beta)
        return self.points[position - 1] if position else None

    def alpha_at(self, beta: int) -> int | None:
        """The least α at `beta`, or None if no descriptor misses so few."""
        point = self.point_at(beta)
        return point.alpha if point else None

    def beta_at(self, alpha: int) -> int | None:
        """The least β at `alpha`."""
        return next((point.beta for point in self.points if point.alpha <= alpha), None)

    @property
    def least_alpha(self) -> Measure:
        """The least α at β = 0. The paper's largest α with no solution is one less."""
        alpha = self.alpha_at(0)
        return Measure(self.cells, "alpha", alpha, self.complete or alpha is None)

    @property
    def least_beta(self) -> Measure | None:
        """The least β at α = |O|, except under `population_sample`."""
        beta = self.beta_at(self.flagged) if self.cells.design.has_rates else None
        return None if beta is None else Measure(self.cells, "beta", beta, self.complete)

    def figures(self) -> dict[str, Any]:
        """The frontier as JSON values, without the settings and the input."""
        return {name: jsonable(getattr(self, name)) for name in ("complete", "points", "chance")}

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values."""
        least = measures_as_json(self.least_alpha, self.least_beta)
        return self.cells.document(least | self.figures(), self.options)

    def to_frame(self) -> pl.DataFrame:
        """One row for each point."""
        rows = []
        for point in self.points:
            size = len(point.descriptor)
            rows.append((point.beta, point.alpha, size, str(point.descriptor), point.beyond_chance))
        schema = {"beta": int, "alpha": int, "size": int, "descriptor": str, "beyond_chance": bool}
        return pl.DataFrame(rows, schema, orient="row")

    def plot(self, ax: "Axes | None" = None, *, min_group: int | None = None) -> "Axes":
        """Draw the frontier beside chance.

        It is rounded if a value has fewer people than `min_group`, or by default `hide_under`.
        """
        from fairflag.report.descriptors.frontier_plot import frontier_plot
        from fairflag.report.descriptors.wording import rounding_step
        from fairflag.report.plots import draw

        step = rounding_step(self.cells, min_group or self.hide_under)
        return draw(frontier_plot(self, step), ax)

    def __repr__(self) -> str:
        return f"Frontier(points={len(self.points)}, complete={self.complete})"
