"""All of the paper's tests on one table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from fairflag.descriptors.results.base import Result
from fairflag.descriptors.results.descriptor import DescriptorResult
from fairflag.descriptors.results.frontier import Frontier, Measure, measures_as_json

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class SettingTest:
    """One of the paper's settings, and its answer."""

    name: str
    result: DescriptorResult

    @property
    def title(self) -> str:
        """A few words for it."""
        from fairflag.report.descriptors.presets import PRESET_TITLES

        return PRESET_TITLES[self.name]

    @property
    def explanation(self) -> str:
        """What it asks of a descriptor."""
        from fairflag.report.descriptors.presets import preset_explanation

        return preset_explanation(self.name, self.result.words)

    @property
    def alpha(self) -> int:
        return self.result.alpha

    @property
    def beta(self) -> int:
        return self.result.beta

    @property
    def outcome(self) -> str:
        """``found``, ``none exists`` or ``unknown``."""
        return self.result.outcome

    @property
    def chance_text(self) -> str:
        """How often shuffled flags give a descriptor too."""
        return str(self.result.chance or "not computed")

    def to_dict(self) -> dict[str, Any]:
        """The setting and its answer as strict JSON values."""
        names = "name", "title", "explanation", "outcome"
        return {**{name: getattr(self, name) for name in names}, **self.result.figures()}


@dataclass(frozen=True, repr=False)
class DescriptorTests(Result):
    """All of Davidson and Ravi's tests on one table. Print it for plain sentences."""

    frontier: Frontier
    settings: tuple[SettingTest, ...]
    least_alpha: Measure
    least_beta: Measure | None

    @property
    def notes(self) -> list[str]:
        """What to keep in mind, in sentences."""
        from fairflag.report.descriptors.wording import cautions_on_descriptors

        notes = cautions_on_descriptors(self.cells.design)
        if self.frontier.chance:
            return notes
        return [*notes, "This table is too large to shuffle here. `fairflag frontier` does it."]

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values."""
        figures = {
            **measures_as_json(self.least_alpha, self.least_beta),
            "tests": self.settings,
            "frontier": self.frontier.figures(),
            "notes": self.notes,
        }
        return self.cells.document(figures, self.options)

    def to_frame(self) -> pl.DataFrame:
        """One row for each of the paper's settings."""
        schema = {"name": str, "alpha": int, "beta": int, "outcome": str, "chance_text": str}
        rows = [[getattr(setting, name) for name in schema] for setting in self.settings]
        return pl.DataFrame(rows, schema, orient="row").rename({"chance_text": "by_chance"})

    def plot(self, ax: "Axes | None" = None, *, min_group: int | None = None) -> "Axes":
        """As `Frontier.plot`, with the paper's settings marked."""
        from fairflag.report.descriptors.frontier_plot import frontier_plot
        from fairflag.report.descriptors.wording import rounding_step
        from fairflag.report.plots import draw

        step = rounding_step(self.cells, min_group or self.hide_under)
        return draw(frontier_plot(self.frontier, step, self.settings), ax)

    def __repr__(self) -> str:
        outcomes = ", ".join(f"{setting.name}: {setting.outcome}" for setting in self.settings)
        return f"DescriptorTests({outcomes})"
