"""The summary of an audit that the terminal, the notebook and the page all start from."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairflag.auditing.estimates import Estimate
from fairflag.auditing.result import AuditResult
from fairflag.cells import Cells
from fairflag.columns.attribute import Attribute
from fairflag.report import figures
from fairflag.report.audit import verdict
from fairflag.report.audit.cautions import cautions
from fairflag.report.audit.design import TERMS, Design, highest
from fairflag.report.audit.findings import FindingSummary, arithmetic, summarise_finding
from fairflag.report.audit.values import concern
from fairflag.report.blocks import Answer, RangeChart, Table

MOST_CHARTED = 5


@dataclass(frozen=True)
class AuditSummary:
    """What is said of an audit.

    Attributes
    ----------
    minor_differences, not_cleared
        Where there is no finding: groups that differ within the tolerance, and those that could
        hide the most.
    attributes
        Those that matter most come first.
    """

    design: Design
    opening: str
    title: str
    headline: str
    answers: list[Answer]
    cautions: list[str]
    chart: RangeChart
    findings: list[FindingSummary]
    arithmetic: str
    minor_differences: Table
    not_cleared: Table
    attributes: list[Attribute]


def summarise(result: AuditResult) -> AuditSummary:
    """Put an audit into words."""
    design = Design(result)
    quiet = not result.findings
    return AuditSummary(
        design,
        opening(result.cells),
        verdict.TITLES[result.verdict],
        verdict.headline(design),
        verdict.answers(design),
        list(cautions(design)),
        _chart(design),
        [summarise_finding(design, finding) for finding in result.findings],
        arithmetic(design),
        _groups(
            design, "Real differences, at a ratio within the tolerance", result.minor_differences
        ),
        _groups(
            design,
            "Not cleared: the groups that could hide the most",
            result.clearance.not_cleared if quiet else (),
        ),
        _by_importance(design),
    )


def opening(cells: Cells) -> str:
    """The line that reads the input back: how many were flagged, and of how many."""
    rows, flagged, terms = int(cells.rows.sum()), int(cells.flagged.sum()), TERMS[cells.metric]
    counts, share = f"{flagged:,} of {rows:,}", figures.percent(flagged, rows)
    if cells.population_sample:
        return f"{counts} flagged. The other {rows - flagged:,} are a random sample of everyone."
    if not terms.among:
        return f"{counts} flagged ({share})."
    if cells.metric == "false-positive-rate":
        return f"{counts} flagged among {terms.among}: a {terms.rate} of {share}."
    return f"{counts} {terms.among} were {terms.verb}: a {terms.rate} of {share}."


def _groups(design: Design, title: str, groups: Sequence[Estimate]) -> Table:
    """A table of the `groups` that may be shown. It has no rows if there are none."""
    titles = [name for name, _ in design.ratios(design.values[0])]
    rows = [
        [design.label(group), *design.counts(group.rows, group.flagged)]
        + [text for _, text in design.ratios(group)]
        for group in groups
        if design.disclosure.shows(group)
    ]
    return Table(title, ["Group", *design.count_titles, *titles], rows)


def _charted(design: Design) -> tuple[str, Sequence[Estimate]]:
    """The groups that bear most on the verdict, under a title."""
    result = design.result
    if result.findings:
        return "The groups found" if len(
            result.findings
        ) > 1 else "The group found", result.findings
    if result.clearance.not_cleared:
        return "Not findings: the groups that could hide the most", result.clearance.not_cleared
    ranked = sorted(filter(design.disclosure.shows, design.values), key=highest, reverse=True)
    distinct = {design.label(group): group for group in (*result.minor_differences, *ranked)}
    return "Where the ratios are highest", list(distinct.values())


def _chart(design: Design) -> RangeChart:
    result, terms = design.result, design.terms
    title, groups = _charted(design)
    labelled = [(design.label(group), group) for group in groups[:MOST_CHARTED]]
    if len(result.findings) > 1:
        labelled = [(f"{n}. {label}", group) for n, (label, group) in enumerate(labelled, 1)]
    rows = [design.range_row(label, group, bool(result.findings)) for label, group in labelled]
    if len(result.findings) == 1 and 0 < len(parts := result.findings[0].parts) < MOST_CHARTED:
        title = "The group found, and each of its conditions by itself"
        rows += [design.range_row(design.label(part), part, False) for part in parts]
    axis = f"Times as often {terms.verb} as everyone else"
    if design.by_complement:
        axis = f"Everyone else's {terms.complement} over the group's"
    return RangeChart(
        title,
        axis,
        [row for row in rows if row],
        result.tolerance,
        f"Tolerance ({design.tolerance})",
        design.marker_name,
        f"{design.ratio_name} and its {design.range_name}",
    )


def _by_importance(design: Design) -> list[Attribute]:
    """Attributes in the order that findings name them, then by their value of most concern."""
    result = design.result
    found = sorted(result.findings or result.minor_differences, key=lambda f: len(f.group) < 2)
    named = [name for finding in found for name in finding.group]

    def rank(attribute: Attribute) -> tuple[int, float]:
        place = named.index(attribute.name) if attribute.name in named else len(named)
        return place, -max(concern(design, value) for value in result.attributes[attribute.name])

    return sorted(design.cells.attributes, key=rank)
