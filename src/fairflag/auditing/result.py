"""The result of an audit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from fairflag.arguments import check_choice
from fairflag.auditing.estimates import (
    Clearance,
    Estimate,
    Finding,
    ImpactRatio,
    ScorecardLine,
    Search,
    ValueEstimate,
)
from fairflag.auditing.shuffles import NullDistribution
from fairflag.cells import Cells, Rates, Reading
from fairflag.io.output import PathLike
from fairflag.presented import Presented

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fairflag.descriptors import DescriptorTests
    from fairflag.report.blocks import Form, Report

AuditVerdict = Literal["disparity", "within_tolerance", "inconclusive"]
PlotName = Literal["findings", "values", "heat_map", "frontier"]
TableName = Literal["findings", "minor_differences", "not_cleared", "values", "scorecard", "rates"]


@dataclass(frozen=True)
class PartAudit:
    """The audit within one `value` of the column of `each`.

    `overall_gaps` are the whole audit's gaps, measured here. `audit` is the part's whole result,
    unless it has too few people, or all or none of them are flagged.
    """

    value: str | None
    verdict: AuditVerdict
    rows: int
    flagged: int
    scorecard: tuple[ScorecardLine, ...] = ()
    findings: tuple[Finding, ...] = ()
    overall_gaps: tuple[Estimate, ...] = ()
    audit: "AuditResult | None" = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, repr=False)
class AuditResult(Presented):
    """A verdict and its evidence. Print it for plain sentences.

    Attributes
    ----------
    p_value
        How often shuffled flags give some group as uneven as the data's most uneven one.
    scorecard
        A line for each attribute, with its strongest pair of values.
    findings
        Distinct groups above the tolerance, strongest evidence first.
    minor_differences
        Groups that differ significantly, at a ratio within the tolerance.
    attributes
        Every value of every attribute.
    settings
        The keywords that reproduce this audit.
    impact_ratios
        For a favourable flag: a table for each attribute, and for each pair of them.
    each
        The audit within each value of that column. The `verdict` is then the worst of them all.
    """

    verdict: AuditVerdict
    p_value: float
    scorecard: tuple[ScorecardLine, ...]
    findings: tuple[Finding, ...]
    minor_differences: tuple[Finding, ...]
    attributes: Mapping[str, tuple[ValueEstimate, ...]]
    clearance: Clearance
    search: Search
    settings: dict[str, Any]
    cells: Cells = field(compare=False)
    null: NullDistribution = field(compare=False)
    impact_ratios: Mapping[str, tuple[ImpactRatio, ...]] = field(default_factory=dict)
    each: tuple[PartAudit, ...] = ()

    @property
    def reading(self) -> Reading:
        return self.cells.reading

    @property
    def rows(self) -> int:
        """People audited, or the denominator of a labelled rate."""
        return int(self.cells.rows.sum())

    @property
    def flagged(self) -> int:
        """People flagged, or the numerator of a labelled rate."""
        return int(self.cells.flagged.sum())

    @property
    def beyond_tolerance(self) -> bool:
        """Some finding or gap has its whole range beyond the tolerance."""
        gaps = [line.gap for line in self.scorecard if line.gap]
        parts = [part.audit for part in self.each if part.audit]
        return any(
            found.beyond_tolerance for each in (self.findings, gaps, parts) for found in each
        )

    @property
    def rates(self) -> Rates:
        """With a label: each value's base rate, flag rate, error rates and precision."""
        return self.cells.rates

    @property
    def complete(self) -> bool:
        """No part of the search stopped at its work budget."""
        box = self.search.best_box
        return not self.search.cut_short and (box.proved or box.bound is None)

    @property
    def tolerance(self) -> float:
        return float(self.settings["tolerance"])

    @property
    def confidence(self) -> float:
        return float(self.settings["confidence"])

    @property
    def min_group(self) -> int:
        return int(self.settings["min_group"])

    @property
    def hide_under(self) -> int:
        """The smallest group that a report shows."""
        return int(self.settings.get("hide_under", self.min_group))

    @property
    def seed(self) -> int:
        return int(self.settings["seed"])

    @property
    def reference(self) -> Mapping[str, str]:
        """The references that the user named."""
        return dict(self.settings.get("reference", {}))

    @cached_property
    def descriptor_tests(self) -> "DescriptorTests":
        """Davidson and Ravi's tests on the same cells, computed on first use."""
        from fairflag.descriptors import descriptor_tests

        return descriptor_tests(self.cells, seed=self.seed)

    def fails(self, gate: str) -> bool:
        """Whether the result is this word of `fail_on`, or worse."""
        failures = {
            "beyond-tolerance": self.beyond_tolerance,
            "disparity": self.verdict == "disparity",
            "inconclusive": self.verdict != "within_tolerance",
        }
        return failures[check_choice("gate", gate, failures)]

    def present(self, form: "Form", **shown: bool) -> "Report":
        from fairflag.report.audit.report import audit_report

        return audit_report(self, form, **shown)

    def to_dict(self, *, descriptors: bool = False) -> dict[str, Any]:
        """The result as strict JSON values. `descriptors` adds Davidson and Ravi's tests."""
        names = ["verdict", "beyond_tolerance", "p_value", "complete", "scorecard", "findings"]
        names += ["minor_differences", "clearance", "attributes", "rates", "search"]
        figures = {name: getattr(self, name) for name in names}
        if self.impact_ratios:
            figures["impact_ratios"] = self.impact_ratios
        if self.each:
            figures["each"] = [
                {name: value for name, value in vars(part).items() if name != "audit"}
                for part in self.each
            ]
        if descriptors:
            figures["descriptor_tests"] = self.descriptor_tests
        return self.cells.document(figures, self.settings)

    def to_frame(self, table: TableName = "findings") -> pl.DataFrame:
        """One of the result's tables as a Polars frame, with nothing rounded or hidden."""
        from fairflag.report.audit.records import audit_records

        schema, rows = audit_records(self, table)
        return pl.DataFrame(rows, schema=schema)

    def plot(self, ax: "Axes | None" = None, *, kind: PlotName = "findings") -> "Axes":
        """Draw one of the report's pictures on `ax`, or on new axes, and return the axes."""
        from fairflag.report.audit.plotting import audit_chart
        from fairflag.report.plots import draw

        return draw(audit_chart(self, kind), ax)

    def save_csv(self, path: PathLike) -> None:
        """Write the findings as a file that is safe to open in a spreadsheet."""
        from fairflag.io.spreadsheet import save_csv
        from fairflag.report.audit.records import audit_records

        schema, rows = audit_records(self, "findings")
        save_csv(path, list(schema), rows, inputs=self.cells.reading.paths)

    def __repr__(self) -> str:
        figures = f"p_value={self.p_value:.3g}, findings={len(self.findings)}"
        return f"AuditResult(verdict={self.verdict!r}, {figures})"
