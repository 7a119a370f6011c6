"""The summary of a comparison that the terminal, the notebook and the page all start from."""

import math
from dataclasses import dataclass

from fairflag.modelling.comparing.result import Comparison, MethodResult
from fairflag.report.audit import verdict
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Answer, Fact, RangeChart, Table
from fairflag.report.comparison import moves, tables
from fairflag.report.comparison.tables import score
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
    """Put a comparison into words, leading with the other method that flags most evenly."""
    base, *others = comparison.methods
    hidden = moves.hidden_values(comparison)
    measured = [method for method in others if not math.isnan(method.fairness.value)]
    best = max(measured, key=lambda method: method.fairness.value, default=base)
    side_by_side = [tables.evenness, tables.costs, tables.detections]
    notes = dict.fromkeys(note for method in comparison.methods for note in method.notes)
    rows = f"{comparison.training_rows:,} for training, and {comparison.held_out_rows:,} held out."
    return ComparisonSummary(
        f"{base.flagged:,} of {comparison.held_out_rows:,} flagged by {base.title}, on rows held "
        f"out from the {comparison.training_rows:,} used for training.",
        _headline(base, best),
        _answers(comparison, best, hidden),
        tables.fairness_chart(comparison),
        [table for make in side_by_side if (table := make(comparison)).rows],
        [_method(comparison, method, hidden) for method in comparison.methods],
        [*notes, *CAUTIONS],
        [("Rows", rows), *_columns(comparison, most=6)],
        _columns(comparison, most=50),
    )


def _headline(base: MethodResult, best: MethodResult) -> str:
    own, before = score(best.fairness.value), score(base.fairness.value)
    if not best.fairness.value > base.fairness.value:
        lead = "" if best is base else "No other method was more even. "
        return f"{lead}{base.title} has a Fairness of {before}, where 1 is even."
    text = f"Most even: {best.title}, at a Fairness of {own} against {before} for {base.title}."
    clear = best.fairness.low > base.fairness.high
    return text if clear else f"{text} That gap may be chance."


def _moves(comparison: Comparison, method: MethodResult, hidden: moves.Hidden) -> str:
    if method.against == method.name:
        return ""
    against = comparison[method.against].title
    return f"Against {against}, {moves.largest_moves(method, hidden)}"


def _answers(comparison: Comparison, method: MethodResult, hidden: moves.Hidden) -> list[Answer]:
    audit = Answer(f"Fresh audit of {method.title}", *_audit(method))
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


def _columns(comparison: Comparison, most: int) -> list[Fact]:
    """What became of each column, so that a reader can see one that was misread."""
    kinds = comparison.features.items()
    roles = {*comparison.protected, comparison.label}
    lists = {
        "Protected": comparison.protected,
        "Outcome": [comparison.label] if comparison.label else [],
        "Read as numbers": [name for name, kind in kinds if kind == "number"],
        "Read as categories": [name for name, kind in kinds if kind != "number"],
        "Left out": [
            f"{name} ({why})" for name, why in comparison.left_out.items() if name not in roles
        ],
    }
    return [
        (title, listed(map(text_of, names), most=most) + ".")
        for title, names in lists.items()
        if names
    ]
