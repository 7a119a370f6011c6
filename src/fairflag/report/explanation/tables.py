"""An explanation's charts and tables: the shares, the candidates and the logistic regression."""

import math
from collections.abc import Sequence

from fairflag.explaining.result import ColumnLead, GapExplanation, LogisticTable, LogisticTerm
from fairflag.report import figures
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import TextTable
from fairflag.report.charts import Bar, BarChart
from fairflag.report.figures import Figure
from fairflag.report.wording import capitalised, paragraph, text_of
from fairflag.text import counted

UNEXPLAINED = "(unexplained)"
MOST_BARS = 8
MOST_ROWS = 30  # Of candidates or terms, on a page or in a terminal. A workbook has them all.
# Somers' D from which a tie earns each word. They are areas of 0.75, 0.65 and 0.55 under the curve.
STRENGTHS = {"strongly": 0.5, "moderately": 0.3, "weakly": 0.1, "hardly": 0.0}


def share_bars(view: AuditView, gap: GapExplanation) -> BarChart:
    """The largest shares, the rest together, and what none of them accounts for."""
    largest = sorted(gap.columns, key=lambda column: -abs(column.share))[:MOST_BARS]
    shares: list[tuple[str, float, float | None, float | None]] = [
        (view.names.column(each.column), each.share, each.share_low, each.share_high)
        for each in gap.columns
        if each in largest
    ]
    if rest := [each.share for each in gap.columns if each not in largest]:
        shares.append((f"({counted(len(rest), 'other column')})", sum(rest), None, None))
    shares.append((UNEXPLAINED, gap.unexplained, gap.unexplained_low, gap.unexplained_high))

    bars = []
    rows = []
    for name, share, low, high in shares:
        text = Figure(f"{share:z.0%}", share)
        span = ""
        if low is not None and high is not None:
            span = Figure(f"{low:z.0%} to {high:z.0%}", low=low, high=high)
        rows.append([name, text, span])
        label = f"{name}, probably {span}" if span else name
        bars.append(Bar(label, share, text, "quiet" if name == UNEXPLAINED else "main"))
    return BarChart(
        title="What goes with the gap",
        caption=(
            "Each bar is a column's share of the difference between the two rates. One below zero "
            "narrows the gap. Together they make 100%."
        ),
        measure="Share of the gap",
        bars=bars,
        table=TextTable("", ["Column", "Share of the gap", view.range_name], rows),
    )


def candidate_table(view: AuditView, leads: Sequence[ColumnLead], most: int | None) -> TextTable:
    """The columns that were not named, with how each goes with the group and with the flag."""
    verb = view.audited.verb
    warnings = {
        "restates_flag": "nearly repeats the decision",
        "empty_if_flagged": f"empty for nearly all who were {verb}",
        "empty_unless_flagged": f"empty for nearly all who were not {verb}",
    }
    rows = []
    for lead in leads[:most]:
        row = {
            "Column": view.names.column(lead.column),
            "With the group": _tie(lead.with_group, lead.higher_in_group),
            f"With being {verb}": _tie(lead.with_flag, lead.higher_if_flagged),
        }
        if lead.warning:
            row["Take care"] = warnings[lead.warning]
        rows.append(row)
    note = paragraph(
        "Each figure says how closely a column goes with it, from 0 to 1. A column can account for "
        "a gap only if it goes with both.",
        f"Another {len(leads) - len(rows):,} are weaker." if len(leads) > len(rows) else "",
    )
    headings = {heading for row in rows for heading in row}
    return TextTable.of("Columns that were not adjusted for", rows, *headings, note=note)


def logistic_sentence(view: AuditView, table: LogisticTable) -> str:
    span = figures.span(table.low, table.high, (1,))
    return (
        f"A plain logistic regression gives an odds ratio of {figures.ratio(table.odds_ratio)} "
        f"(probably {span}). It compares odds and not rates, so it is usually further from 1."
    )


def regression_table(view: AuditView, table: LogisticTable, most: int | None) -> TextTable:
    """The terms that rest on enough people to be shown."""
    everyone = table.terms[0].rows
    hide_under = view.result.hide_under
    shown = [
        term
        for term in table.terms
        if term.rows >= hide_under and not 0 < everyone - term.rows < hide_under
    ]
    # Where a column has too many values to list, those of the other columns come first.
    largest = sorted(shown, key=lambda term: (term.kind == "value", -term.rows))[:most]
    rows = [_term_row(view, term) for term in shown if term in largest]
    left_out = len(table.terms) - len(rows)
    note = paragraph(
        "The errors allow for the design." if table.robust else "",
        "The ranges do not allow for the audit's search.",
        f"Not listed, as they are the smallest: {counted(left_out, 'term')}." if left_out else "",
    )
    header = ["Term", "Coefficient", "Standard error", "p", "Odds ratio", view.range_name]
    return TextTable("Logistic regression", header, rows, note)


def _term_row(view: AuditView, term: LogisticTerm) -> list[str]:
    column = view.names.column(term.column or "")
    label = {
        "intercept": "(intercept)",
        "group": "(being in the group)",
        "amount": f"{column}, for each 1 more",
        "missing": f"{column}: not recorded",
        "value": f"{column}: {text_of(term.value)}, against {text_of(term.against)}",
    }[term.kind]
    if term.coefficient is None or term.standard_error is None:
        return [label, figures.NOT_AVAILABLE, "", "", "", ""]
    assert term.odds_ratio is not None and term.low is not None and term.high is not None
    p_value = math.nan if term.p_value is None else term.p_value
    return [
        label,
        Figure(f"{term.coefficient:z.3g}", term.coefficient),
        Figure(f"{term.standard_error:.3g}", term.standard_error),
        Figure("<0.001" if p_value < 0.001 else f"{p_value:.3f}", p_value),
        Figure(_digits(term.odds_ratio), term.odds_ratio),
        Figure(f"{_digits(term.low)} to {_digits(term.high)}", low=term.low, high=term.high),
    ]


def _digits(odds: float) -> str:
    """Two decimals, and as many more as show which side of 1 it is on.

    >>> _digits(1.3), _digits(0.918), _digits(0.99962), _digits(4e-9)
    ('1.30', '0.92', '0.9996', '4e-09')
    """
    return figures.decimal(odds, 2, (1,)) if 0.1 <= odds < 100 else f"{odds:.3g}"


def _tie(strength: float, is_higher: bool | None) -> str:
    word = next(word for word, least in STRENGTHS.items() if strength >= least)
    text = f"{capitalised(word)} ({strength:.2f})"
    if is_higher is None or strength < STRENGTHS["weakly"]:
        return Figure(text, strength)
    return Figure(f"{text}, {'higher' if is_higher else 'lower'}", strength)
