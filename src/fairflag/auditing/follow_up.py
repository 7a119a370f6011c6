"""What the results of `explain` and `trend` share."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import polars as pl

from fairflag.auditing.result import AuditResult
from fairflag.cells import Reading
from fairflag.presented import Presented


@dataclass(frozen=True, repr=False)
class FollowUp(Presented):
    """An answer to a question that an `audit` raises. `settings` reproduce it."""

    audit: AuditResult
    settings: Mapping[str, Any]

    @property
    def reading(self) -> Reading:
        return self.audit.reading

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values."""
        figures = {each.name: getattr(self, each.name) for each in fields(self)}
        del figures["audit"]
        return self.audit.cells.document(figures | {"verdict": self.audit.verdict}, self.settings)

    def to_frame(self) -> pl.DataFrame:
        """The figures, unrounded, with a row for each group and each column or period."""
        return pl.DataFrame(self.present("text").records, infer_schema_length=None)

    def plot(self, ax: Any = None, *, index: int = 0) -> Any:
        """Draw the chart of the group at this `index` on Matplotlib axes, and return them."""
        return self._draw_part(index, ax)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.present('text').summary.title}>"
