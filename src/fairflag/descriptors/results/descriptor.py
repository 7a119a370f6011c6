"""The answer for one setting of α and β."""

from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from fairflag.descriptors.results.base import Result
from fairflag.descriptors.terms import AND_SIGN, Descriptor
from fairflag.io.strict_json import jsonable

DescriptorStatus = Literal["optimal", "feasible", "infeasible", "unknown"]

# The attributes of a result that its JSON has, in order.
_FIGURES = (
    "status",
    "descriptor",
    "size",
    "flagged_covered",
    "unflagged_covered",
    "alpha",
    "beta",
    "objective",
    "bound",
    "gap",
    "f_cover",
    "g_anti_cover",
    "rate_covered",
    "rate_overall",
    "chance",
    "excluded",
    "notes",
)


@dataclass(frozen=True)
class ChanceCount:
    """In how many `shuffles` of the flags a descriptor was `found`, or left `unknown`."""

    shuffles: int
    found: int
    unknown: int

    def __str__(self) -> str:
        unsettled = f" (with {self.unknown} of the others not settled)" if self.unknown else ""
        return f"{self.found} of {self.shuffles} shuffles{unsettled}"


@dataclass(frozen=True, repr=False)
class DescriptorResult(Result):
    """The answer for one setting of α and β. Print it for plain sentences.

    Attributes
    ----------
    status
        ``optimal``: found, and none is better. ``feasible``: found, and the budget ran out before
        it was proved the best. ``infeasible``: none exists. ``unknown``: the budget ran out first.
    descriptor, flagged_covered, unflagged_covered
        None unless one was found.
    bound
        No descriptor is smaller than this (or larger, for ``objective="max"``).
    excluded
        The descriptors that were ruled out as harmless.
    """

    status: DescriptorStatus
    alpha: int
    beta: int
    objective: str
    descriptor: Descriptor | None = None
    flagged_covered: int | None = None
    unflagged_covered: int | None = None
    bound: int | None = None
    excluded: tuple[Descriptor, ...] = ()
    chance: ChanceCount | None = None
    notes: tuple[str, ...] = ()

    @property
    def outcome(self) -> str:
        """``found``, ``none exists`` or ``unknown``."""
        return {"infeasible": "none exists", "unknown": "unknown"}.get(self.status, "found")

    @property
    def size(self) -> int | None:
        """The number of terms."""
        return None if self.descriptor is None else len(self.descriptor)

    @property
    def gap(self) -> int | None:
        """By how many terms the best descriptor could differ from this one."""
        return None if self.size is None or self.bound is None else abs(self.size - self.bound)

    @property
    def f_cover(self) -> float | None:
        """The share of the flagged that it covers."""
        return None if self.flagged_covered is None else self.flagged_covered / self.flagged

    @property
    def g_anti_cover(self) -> float | None:
        """The share of the unflagged that it covers."""
        return None if self.unflagged_covered is None else self.unflagged_covered / self.unflagged

    @property
    def rate_covered(self) -> float | None:
        """P(flagged | descriptor). A population sample cannot estimate it."""
        flagged = self.flagged_covered or 0
        covered = flagged + (self.unflagged_covered or 0)
        if covered == 0 or not self.cells.design.has_rates:
            return None
        return flagged / covered

    @property
    def rate_overall(self) -> float | None:
        """P(flagged). A population sample cannot estimate it."""
        return self.flagged / int(self.cells.rows.sum()) if self.cells.design.has_rates else None

    def figures(self) -> dict[str, Any]:
        """The answer as JSON values, without the settings and the input."""
        return {name: jsonable(getattr(self, name)) for name in _FIGURES}

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values."""
        return self.cells.document(self.figures(), self.options)

    def to_frame(self) -> pl.DataFrame:
        """One row for each term of the descriptor, with the people that it covers by itself."""
        descriptor = self.descriptor or Descriptor(())
        rows = []
        for term, covered in zip(descriptor.terms, descriptor.term_covers(self.cells), strict=True):
            flagged = int(self.cells.flagged @ covered)
            unflagged = int(self.cells.rows @ covered) - flagged
            rows.append((AND_SIGN.join(term.attributes), list(term.values), flagged, unflagged))
        schema = {"attribute": str, "values": list[str], "flagged": int, "unflagged": int}
        return pl.DataFrame(rows, schema, orient="row")

    def __repr__(self) -> str:
        return f"DescriptorResult(status={self.status!r}, size={self.size})"
