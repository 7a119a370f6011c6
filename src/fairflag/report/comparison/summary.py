"""The summary of a comparison that the terminal, the notebook and the page all start from."""

import math

from fairflag.modelling.comparing.result import Comparison, MethodResult
from fairflag.report.audit import verdict
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Answer
from fairflag.report.comparison import moves, tables
from fairflag.report.comparison.tables import score
from fairflag.report.fit import column_facts
from fairflag.report.wording import text_of
from fairflag.text import counted, listed

CAUTIONS = [
    "Fairness is the name of one measure: the lowest group's flag rate over the highest, so 1 is "
    "even. It does not show that flags are justified, or lawful.",
    "The figures come from one split of the rows. Methods whose ranges overlap may swap places "
    "on another.",
]


class MethodSummary:
    """What is said of one method. The base has no `moves`."""

    def __init__(self, method: MethodResult, base: MethodResult, hidden: moves.Hidden) -> None:
        self.title, self.audit, self.moves, self.tables = method.title, _audit(method), "", []
        if method is not base:
            self.moves = f"Against {base.title}, {moves.largest_moves(method, hidden)}"
            self.tables.append(moves.moves_table(method, hidden))
        if len(method.fairness_by) > 1:
            self.tables.append(tables.by_attribute(method))
        # These checks quote the lowest rate of any group, however small.
        quiet = ("D2", "D3", "D4", "D5") if any(hidden.values()) else ()
        self.desiderata = []
        for check in method.desiderata:
            text = f"{check.status.capitalize()}. {'' if check.name in quiet else check.detail}"
            self.desiderata.append((f"{check.name} {check.title}", text.strip()))


class ComparisonSummary:
    """A comparison in words, which lead with the recommended method or else the most even."""

    def __init__(self, comparison: Comparison) -> None:
        base, *others = methods = comparison.methods
        measured = [method for method in others if not math.isnan(method.fairness.value)]
        best = max(measured, key=lambda method: method.fairness.value, default=base)
        best = comparison[comparison.recommended] if comparison.recommended else best
        hidden, trained = moves.hidden_values(comparison), comparison.training_rows
        where = f", on rows held out from the {trained:,} used for training" if trained else ""
        self.opening = f"{base.flagged:,} of {comparison.held_out_rows:,} flagged by {base.title}"
        self.opening += f"{where}."
        self.headline = _headline(comparison, best)
        self.methods = [MethodSummary(method, base, hidden) for method in methods]
        self.answers = _answers(comparison, best, MethodSummary(best, base, hidden))
        self.chart = tables.fairness_chart(comparison)
        self.tables = [table for make in tables.SIDE_BY_SIDE if (table := make(comparison)).rows]
        notes = [f"{method.title}: {note}" for method in methods for note in method.notes]
        self.cautions = [*notes, *CAUTIONS[: 2 if trained else 1]]
        self.columns = column_facts(comparison.features, comparison.left_out)
        self.scope = [
            ("Rows", f"{trained:,} for training, and {comparison.held_out_rows:,} to judge by."),
            ("Protected", listed(map(text_of, comparison.protected), most=6) + "."),
            ("Features", f"{len(comparison.features):,}, listed under The columns."),
        ]


def _headline(comparison: Comparison, best: MethodResult) -> str:
    base = comparison.methods[0]
    own, before = score(best.fairness.value), score(base.fairness.value)
    if best.change is None or base.tolerance_status == "met":
        text = f"{base.title} has a Fairness of {before}, where 1 is even."
        is_met = base.tolerance_status == "met"
        return f"{text} It meets the tolerance, so it needs no evening out." if is_met else text
    gain = f"a Fairness of {own} against {before} for {base.title}"
    if not best.change.gain_p_value < 1 - comparison.reading.settings["confidence"]:
        gain += ", a gap that may be chance"
    cost = f"changes {best.change.cost:.0%} of each group's top rows"
    if best.accuracy and base.accuracy:
        caught = counted(best.accuracy.detected, "true case")
        cost = f"catches {caught} against {base.accuracy.detected:,}"
    if comparison.recommended:
        short = " It still misses the tolerance." if best.tolerance_status == "not met" else ""
        return f"Recommended: {best.title}. It has {gain}, and {cost}.{short}"
    if not comparison.training_rows:
        return f"{best.title} has {gain}. It {cost}."
    if not best.fairness.value > base.fairness.value:
        return f"No method is worth it. None was more even than {base.title}, at {before}."
    return f"No method is worth it. The most even, {best.title}, has {gain}. It {cost}."


def _answers(comparison: Comparison, method: MethodResult, said: MethodSummary) -> list[Answer]:
    status, audit = method.tolerance_status.capitalize(), f"Fresh audit: {said.audit}"
    answers = [Answer(f"A ratio of {comparison.tolerance:g}", status, audit)]
    if not method.change:
        return answers
    cost = (
        f"{method.change.cost:.0%} of top rows",
        "Without outcomes, lost cases are unknown.",
    )
    if found := method.accuracy:
        text = f"Of {counted(found.positives, 'true case')} it catches {found.detected:,}."
        cost = f"{found.lost:,} lost, {found.gained:,} gained", text
    moved = f"{counted(max(method.added, method.removed), 'flag')} moved"
    return [Answer("Who gains or loses", moved, said.moves), Answer("Its cost", *cost), *answers]


def _audit(method: MethodResult) -> str:
    if method.audit is None:
        return "Nothing to audit. It flagged nobody, or everybody."
    text = f"{verdict.TITLES[method.audit.verdict]}. {verdict.headline(AuditView(method.audit))}"
    others = len(method.audit.findings[1:])
    return f"{text} It found {counted(others, 'more group')}." if others else text
