"""The summary of an audit that the terminal, the notebook and the page all start from."""

from collections.abc import Sequence
from dataclasses import replace

from fairflag.auditing.estimates import Estimate
from fairflag.auditing.result import AuditResult
from fairflag.columns.attribute import Attribute
from fairflag.report.audit import verdict
from fairflag.report.audit.cautions import cautions
from fairflag.report.audit.findings import FindingSummary, arithmetic, title
from fairflag.report.audit.values import concern, scorecard
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import RangeChart, Table
from fairflag.text import counted

MOST_CHARTED = 5
MOST_LINES = 200


class AuditSummary:
    """What is said of an audit. Its `attributes` that matter most come first."""

    def __init__(self, result: AuditResult) -> None:
        self.view = view = AuditView(result)
        self.title = verdict.TITLES[result.verdict]
        self.headline = verdict.headline(view)
        self.answers = verdict.answers(view)
        self.cautions = list(cautions(view))
        self.chart = _chart(view)
        self.findings = [FindingSummary(view, finding) for finding in result.findings]
        self.arithmetic = arithmetic(view)
        self.attributes = _by_importance(view)
        notes = [verdict.what_would_settle(view)] if result.verdict == "inconclusive" else []
        if left := len(self.attributes[MOST_LINES:]):
            notes.append(f"The JSON has the lines of {counted(left, 'more attribute')}.")
        lines = scorecard(view, self.attributes[:MOST_LINES])
        self.scorecard = replace(lines, note=" ".join(notes))
        not_cleared = () if result.findings else result.clearance.not_cleared
        self.tables = [
            Table.of(heading, [_row(view, group) for group in shown])
            for heading, groups in [
                ("Real differences, at a ratio within the tolerance", result.minor_differences),
                ("Not cleared: the groups that could hide the most", not_cleared),
            ]
            if (shown := list(filter(view.disclosure.shows, groups)))
        ]


def _row(view: AuditView, group: Estimate) -> dict[str, str]:
    counts = view.counts(group.rows, group.flagged)
    return {"Group": view.label(group), **counts, **view.ratios(group)}


def _charted(view: AuditView) -> tuple[str, Sequence[Estimate]]:
    """The groups that bear most on the verdict, under a title."""
    result = view.result
    if result.findings:
        return f"The group{'s' * (len(result.findings) > 1)} found", result.findings
    if result.clearance.not_cleared:
        return "Not findings: the groups that could hide the most", result.clearance.not_cleared
    ranked = sorted(filter(view.disclosure.shows, view.values), key=lambda v: -concern(view, v))
    distinct = {view.label(group): group for group in (*result.minor_differences, *ranked)}
    return "The groups most surely burdened", list(distinct.values())


def _chart(view: AuditView) -> RangeChart:
    findings, (heading, groups) = view.result.findings, _charted(view)
    labels = [title(view, finding) for finding in findings] or list(map(view.label, groups))
    if len(findings) > 1:
        labels = [f"{number}. {label}" for number, label in enumerate(labels, 1)]
    labelled = zip(labels[:MOST_CHARTED], groups, strict=False)
    rows = [view.range_row(label, group, bool(findings)) for label, group in labelled]
    if len(findings) == 1 and 0 < len(parts := findings[0].parts) < MOST_CHARTED:
        heading = "The group found, and each of its conditions by itself"
        rows += [view.range_row(view.label(part), part, False) for part in parts]
    marker = "Raw ratio, without controls" if view.design.stratified else ""
    return RangeChart(
        heading,
        f"Times as often {view.words.verb} as the others",
        [row for row in rows if row],
        view.limit,
        view.limit_name.removeprefix("the ").capitalize(),
        "Per-row ratio" if view.design.by_unit else marker,
        f"{view.ratio_name} and its {view.range_name}",
    )


def _by_importance(view: AuditView) -> list[Attribute]:
    """Attributes in the order that findings name them, then by status and by their worst value."""
    result = view.result
    found = sorted(result.findings or result.minor_differences, key=lambda f: len(f.group) < 2)
    named = [name for finding in found for name in finding.group]
    statuses = {line.attribute: line.status for line in result.scorecard}

    def rank(attribute: Attribute) -> tuple[int, int, float]:
        place = named.index(attribute.name) if attribute.name in named else len(named)
        worst = max(concern(view, value) for value in result.attributes[attribute.name])
        return place, ["disparity", "open", "cleared"].index(statuses[attribute.name]), -worst

    return sorted(view.cells.attributes, key=rank)
