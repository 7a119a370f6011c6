"""The summary of an audit that the terminal, the notebook and the page all start from."""

from collections.abc import Sequence

from fairflag.auditing.estimates import Estimate
from fairflag.auditing.result import AuditResult
from fairflag.columns.attribute import Attribute
from fairflag.report.audit import verdict
from fairflag.report.audit.cautions import cautions
from fairflag.report.audit.findings import FindingSummary, arithmetic
from fairflag.report.audit.values import concern
from fairflag.report.audit.view import AuditView, highest
from fairflag.report.blocks import RangeChart, Table

MOST_CHARTED = 5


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
        not_cleared = () if result.findings else result.clearance.not_cleared
        self.tables = [
            Table.of(title, [{"Group": view.label(group), **view.row(group)} for group in shown])
            for title, groups in [
                ("Real differences, at a ratio within the tolerance", result.minor_differences),
                ("Not cleared: the groups that could hide the most", not_cleared),
            ]
            if (shown := list(filter(view.disclosure.shows, groups)))
        ]


def _charted(view: AuditView) -> tuple[str, Sequence[Estimate]]:
    """The groups that bear most on the verdict, under a title."""
    result = view.result
    if result.findings:
        return f"The group{'s' * (len(result.findings) > 1)} found", result.findings
    if result.clearance.not_cleared:
        return "Not findings: the groups that could hide the most", result.clearance.not_cleared
    ranked = sorted(filter(view.disclosure.shows, view.values), key=highest, reverse=True)
    distinct = {view.label(group): group for group in (*result.minor_differences, *ranked)}
    return "Where the ratios are highest", list(distinct.values())


def _chart(view: AuditView) -> RangeChart:
    result, words = view.result, view.words
    title, groups = _charted(view)
    labelled = [(view.label(group), group) for group in groups[:MOST_CHARTED]]
    if len(result.findings) > 1:
        labelled = [(f"{n}. {label}", group) for n, (label, group) in enumerate(labelled, 1)]
    rows = [view.range_row(label, group, bool(result.findings)) for label, group in labelled]
    if len(result.findings) == 1 and 0 < len(parts := result.findings[0].parts) < MOST_CHARTED:
        title = "The group found, and each of its conditions by itself"
        rows += [view.range_row(view.label(part), part, False) for part in parts]
    axis = f"Times as often {words.verb} as everyone else"
    if view.by_complement:
        axis = f"Everyone else's {words.complement} over the group's"
    return RangeChart(
        title,
        axis,
        [row for row in rows if row],
        result.tolerance,
        f"Tolerance ({view.tolerance})",
        view.marker_name,
        f"{view.ratio_name} and its {view.range_name}",
    )


def _by_importance(view: AuditView) -> list[Attribute]:
    """Attributes in the order that findings name them, then by their value of most concern."""
    result = view.result
    found = sorted(result.findings or result.minor_differences, key=lambda f: len(f.group) < 2)
    named = [name for finding in found for name in finding.group]

    def rank(attribute: Attribute) -> tuple[int, float]:
        place = named.index(attribute.name) if attribute.name in named else len(named)
        return place, -max(concern(view, value) for value in result.attributes[attribute.name])

    return sorted(view.cells.attributes, key=rank)
