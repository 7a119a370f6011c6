"""What `explain` and `trend` share: they start from an audit, and their results read alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from fairflag.arguments import check_confidence, check_whole
from fairflag.auditing.procedure import audit
from fairflag.auditing.result import AuditResult
from fairflag.cells import Reading
from fairflag.columns.options import By
from fairflag.presented import Presented
from fairflag.tabulation.procedure import tabulate_source
from fairflag.tabulation.roles import check_columns, read_roles
from fairflag.tabulation.source import Source, open_input
from fairflag.tabulation.splitting import Splitter

_DEFAULTS = audit.__kwdefaults__ or {}


def open_for_audit(
    data: Any, options: dict[str, Any], others: Sequence[str] | None = (), by: By | None = None
) -> Source:
    """Open an input for the audit's `options`. It holds the `others`, or with None every column."""
    roles = replace(read_roles({k: v for k, v in options.items() if k not in _DEFAULTS}), by=by)
    check_columns(roles)
    return open_input(data, roles, others or (), others is None or bool(roles.count))


def audit_source(source: Source, options: dict[str, Any]) -> AuditResult:
    own = {name: options.get(name, default) for name, default in _DEFAULTS.items()}
    limits = check_confidence(own["confidence"]), check_whole("--min-group", own["min_group"])
    return audit(tabulate_source(source, Splitter(*limits)), **own)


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
        figures = {key: value for key, value in vars(self).items() if key != "audit"}
        return self.audit.cells.document(figures | {"verdict": self.audit.verdict}, self.settings)

    def to_frame(self) -> pl.DataFrame:
        """The figures, unrounded, with a row for each group and each column or period."""
        return pl.DataFrame(self.present("text").records, infer_schema_length=None)

    def plot(self, ax: Any = None, *, index: int = 0) -> Any:
        """Draw the chart of the group at this `index` on Matplotlib axes, and return them."""
        return self.present("text").plot(index, ax)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.present('text').verdict.title}>"
