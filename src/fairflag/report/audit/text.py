"""An audit as terminal text. This path loads neither Matplotlib nor Jinja."""

from collections.abc import Iterator

from fairflag.auditing.result import AuditResult
from fairflag.report.audit.findings import FindingSummary
from fairflag.report.audit.summary import AuditSummary
from fairflag.report.audit.values import legend, rates_table, value_table
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Table
from fairflag.report.console import Block, Line, read_back, show
from fairflag.report.wording import capitalised, flag_count

MOST_ATTRIBUTES = 6
MOST_VALUES = 6
STYLES = {"disparity": "bold red", "within_tolerance": "bold blue", "inconclusive": "bold yellow"}


def print_audit(result: AuditResult, *, descriptors: bool = False) -> None:
    """Print the input as it was read, the verdict, the figures, and perhaps `descriptors` tests."""
    show(audit_blocks(result, descriptors=descriptors))


def audit_blocks(result: AuditResult, *, descriptors: bool = False) -> Iterator[Block]:
    """The text of an audit, for `console.render` or `console.show`."""
    summary = AuditSummary(result)
    yield from read_back(flag_count(result.cells), result.cells.reading)
    yield ""
    yield Line(f"Verdict: {summary.title.lower()}", STYLES[result.verdict])
    yield Line(summary.headline, "bold")
    for question, short, text in summary.answers:
        yield Line(f"{question}: {short[0].lower()}{short[1:]}. {text}", bullet="  - ")
    yield from ("", summary.scorecard)
    for number, finding in enumerate(summary.findings, 1):
        yield from _finding(number, finding)
    for table in summary.tables:
        yield from ("", _narrow(table))
    yield from _values(summary)
    rates = rates_table(summary.view, summary.attributes[:MOST_ATTRIBUTES], MOST_VALUES)
    yield from ("", rates) if rates.rows else ()
    if descriptors:
        yield from _descriptor_tests(summary.view)
    yield from ("", Line("Keep in mind", "bold"))
    yield from (Line(caution, bullet="  - ") for caution in summary.cautions)


def _finding(number: int, finding: FindingSummary) -> Iterator[Block]:
    yield from ("", Line(finding.label, "bold", f"{number}. "), finding.counts)
    facts = "; ".join(f"{name.lower()} {text}" for name, text in finding.figures)
    yield Line(f"{capitalised(facts)}.", bullet="  ")
    yield Line(" ".join(finding.remarks), bullet="  ")


def _values(summary: AuditSummary) -> Iterator[Block]:
    yield from ("", Line("Each value", "bold"))
    listed = summary.attributes[:MOST_ATTRIBUTES]
    for attribute in listed:
        yield from (_narrow(value_table(summary.view, attribute, MOST_VALUES).table), "")
    yield Line(legend(summary.view), bullet="  ")
    if listed != summary.attributes or any(len(a.values) > MOST_VALUES + 1 for a in listed):
        yield Line("The report and the JSON list the other values.", bullet="  ")


def _descriptor_tests(view: AuditView) -> Iterator[Block]:
    from fairflag.report.audit.descriptors import summarise_descriptors

    tests = summarise_descriptors(view, view.result.descriptor_tests)
    yield from ("", Line("Davidson and Ravi's descriptor tests", "bold"))
    yield (
        "A descriptor is an OR of protected values that leaves out at most β of the "
        f"{tests.frontier.words.flagged} and covers at most α others."
    )
    yield from (Line(sentence, bullet="  - ") for sentence in tests.sentences)
    for number, (setting, found) in enumerate(tests.settings, 1):
        asked = f"{setting.title} (α = {setting.alpha:,}, β = {setting.beta:,})"
        text = f"{asked}: {setting.outcome}. {found}".rstrip()
        text += f" By chance: {setting.chance_text}."
        yield Line(text, bullet=f"  {number}. ")


def _narrow(table: Table) -> Table:
    """Make room for a design's own columns by dropping those that the counts imply."""
    crowded = len(table.header) > 7
    return table.without("Rate", "Share of flagged", "Share of sample") if crowded else table
