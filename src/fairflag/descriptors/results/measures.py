"""The paper's two measures."""

from dataclasses import dataclass, field
from typing import Any, Literal

from fairflag.cells import Cells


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
        is_known = self.value is not None and self.cells.design.has_rates
        return (self.value or 0) / int(self.cells.flagged.sum()) if is_known else None

    @property
    def text(self) -> str:
        """The measure in a sentence."""
        from fairflag.report.descriptor_wording import measure_sentence

        return measure_sentence(self)

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("value", "share", "proved", "text")}


def least_alpha(cells: Cells, alpha: int | None, proved: bool) -> Measure:
    return Measure(cells, "alpha", alpha, proved or alpha is None)


def least_beta(cells: Cells, beta: int | None, proved: bool) -> Measure | None:
    return (
        Measure(cells, "beta", beta, proved)
        if cells.design.has_rates and beta is not None
        else None
    )


def as_json(alpha: Measure, beta: Measure | None) -> dict[str, Any]:
    largest = alpha.value - 1 if alpha.proved and alpha.value else None
    return {"least_alpha": alpha, "largest_alpha_without_solution": largest, "least_beta": beta}
