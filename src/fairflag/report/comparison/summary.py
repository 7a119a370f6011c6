"""The summary of a comparison that the terminal, the notebook and the page all start from."""

import math
from dataclasses import dataclass

from fairflag.modelling.comparing.result import Comparison, MethodResult
from fairflag.report.audit import verdict
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Answer, Fact, RangeChart, Table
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


@dataclass(frozen=True)
class MethodSummary:
    """What is said of one method. The base has no `moves`."""

    title: str
    audit: str
    moves: str
    tables: list[Table]
    desiderata: list[Fact]


@dataclass(frozen=True)
class ComparisonSummary:
    """What is said of a comparison."""

    opening: str
    headline: str
    answers: list[Answer]
    chart: RangeChart
    tables: list[Table]
    methods: list[MethodSummary]
    cautions: list[str]
    scope: list[Fact]
    columns: list[Fact]


def summarise(comparison: Comparison) -> ComparisonSummary:
    """Put a comparison into words, leading with the recommended method or else the most even."""
    base, *others = comparison.methods
    hidden = moves.hidden_values(comparison)
    measured = [method for method in others if not math.isnan(method.fairness.value)]
    best = max(measured, key=lambda method: method.fairness.value, default=base)
    best = comparison[comparison.recommended] if comparison.recommended else best
    side_by_side = [tables.evenness, tables.costs, tables.detections]
    side_by_side += [tables.weighing, tables.tolerances]
    notes = [f"{method.title}: {note}" for method in comparison.methods for note in method.notes]
    rows = f"{comparison.training_rows:,} for training, and {comparison.held_out_rows:,} held out."
    where = f", on rows held out from the {comparison.training_rows:,} used for training"
    if not comparison.training_rows:
        rows, where = "All of them, since nothing was trained.", ""
    return ComparisonSummary(
        f"{base.flagged:,} of {comparison.held_out_rows:,} flagged by {base.title}{where}.",
        _headline(comparison, best),
        _answers(comparison, best, hidden),
        tables.fairness_chart(comparison),
        [table for make in side_by_side if (table := make(comparison)).rows],
        [_method(comparison, method, hidden) for method in comparison.methods],
        [*notes, *CAUTIONS[: 2 if comparison.training_rows else 1]],
        [
            ("Rows", rows),
            ("Protected", listed(map(text_of, comparison.protected), most=6) + "."),
            ("Features", f"{len(comparison.features):,}, listed under The columns."),
        ],
        column_facts(comparison.features, comparison.left_out),
    )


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


def _moves(comparison: Comparison, method: MethodResult, hidden: moves.Hidden) -> str:
    if method.against == method.name:
        return ""
    against = comparison[method.against].title
    return f"Against {against}, {moves.largest_moves(method, hidden)}"


def _answers(comparison: Comparison, method: MethodResult, hidden: moves.Hidden) -> list[Answer]:
    status, found = method.tolerance_status.capitalize(), ". ".join(_audit(method))
    audit = Answer(
        f"A ratio of {comparison.tolerance:g}", status, f"Fresh audit of {method.title}: {found}"
    )
    if method.against == method.name:
        return [audit]
    moved = f"{counted(max(method.added, method.removed), 'flag')} moved"
    return [
        Answer("Who gains or loses", moved, _moves(comparison, method, hidden)),
        Answer("What it costs", *_cost(method, comparison[method.against])),
        audit,
    ]


def _cost(method: MethodResult, against: MethodResult) -> tuple[str, str]:
    if method.accuracy is None or against.accuracy is None:
        return (
            f"Overlap of {score(method.top_overlap)}",
            f"That is how far each group's top rows match those of {against.title}. Without known "
            "outcomes, lost detections cannot be counted.",
        )
    caught, before = method.accuracy.detected, against.accuracy.detected
    change = f"{abs(caught - before):,} {'fewer' if caught < before else 'more'} caught"
    return (
        change if caught != before else "As many caught",
        f"Of {counted(method.accuracy.positives, 'true case')} it catches {caught:,}, "
        f"against {before:,} for {against.title}.",
    )


def _audit(method: MethodResult) -> tuple[str, str]:
    if method.audit is None:
        return "Nothing to audit", "It flagged nobody, or everybody."
    view = AuditView(method.audit)
    sentences = [verdict.headline(view)]
    if others := method.audit.findings[1:]:
        sentences.append(f"It found {counted(len(others), 'more group')}.")
    return verdict.TITLES[method.audit.verdict], " ".join(sentences)


def _method(comparison: Comparison, method: MethodResult, hidden: moves.Hidden) -> MethodSummary:
    moved = _moves(comparison, method, hidden)
    details = [moves.moves_table(method, hidden)] if moved else []
    if len(method.fairness_by) > 1:
        details.append(tables.by_attribute(method))
    # These checks quote the lowest rate of any group, however small.
    quiet = ("D3", "D4", "D5") if any(hidden.values()) else ()
    checks = [
        (
            f"{check.name} {check.title}",
            f"{check.status.capitalize()}. {'' if check.name in quiet else check.detail}".strip(),
        )
        for check in method.desiderata
    ]
    return MethodSummary(method.title, ". ".join(_audit(method)), moved, details, checks)
