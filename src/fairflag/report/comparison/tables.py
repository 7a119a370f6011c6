"""The tables and charts that set a comparison's methods side by side."""

import math
from dataclasses import replace

from fairflag.metrics import FairnessEstimate
from fairflag.modelling.comparing.result import Comparison, MethodResult
from fairflag.report import figures
from fairflag.report.audit.verdict import TITLES
from fairflag.report.blocks import RangeChart, RangeRow, Scatter, Table
from fairflag.report.wording import text_of


def score(value: float, places: int = 2) -> str:
    """A measure from 0 to 1, which reads 1 only if it is perfect."""
    return figures.decimal(value, places, (0, 1))


def span(estimate: FairnessEstimate) -> str:
    """The range of a Fairness."""
    known = not math.isnan(estimate.value)
    return f"{score(estimate.low)} to {score(estimate.high)}" if known else figures.UNKNOWN


def evenness(comparison: Comparison) -> Table:
    """Each method's Fairness, and the verdict of a fresh audit of its flags."""
    rows = [
        [
            method.title,
            f"{method.flagged:,}",
            score(method.fairness.value),
            span(method.fairness),
            score(method.fairness.ceiling),
            score(list(method.fairness_by.values())[-1].value),
            TITLES[method.audit.verdict].split(" found")[0].lower() if method.audit else "none",
        ]
        for method in comparison.methods
    ]
    header = ["Method", "Flagged", "Fairness", "Range", "Ceiling", "Crossed", "Fresh audit"]
    note = "The ceiling is what a perfectly even detector would average on this many rows."
    table = Table("How evenly each flags", header, rows, note, words=(0, 6))
    if len(comparison.protected) == 1:
        return table.without("Crossed")
    several = "Fairness is on the worst attribute, and Crossed on all their combinations."
    return replace(table, note=f"{several} {note}")


def costs(comparison: Comparison) -> Table:
    """How far each method departs from the one that it is measured against. One has no rows."""
    rows = []
    for method in comparison.methods:
        moved = [score(method.group_fidelity, 3), score(method.top_overlap)]
        moved += [f"{method.added:,}", f"{method.removed:,}"]
        cells = [comparison[method.against].title, *moved]
        is_base = method.against == method.name
        rows.append([method.title, *([""] * 5 if is_base else cells), f"{method.seconds:,.1f}"])
    header = ["Method", "Against", "Fidelity", "Overlap", "Added", "Removed", "Seconds"]
    note = (
        "Fidelity (GroupFidelity) is 1 if the order within each group is kept, but even random "
        "scores often pass 0.8. Overlap is stricter: how far each group's top rows stay the same."
    )
    return Table("What each changes", header, rows if rows[1:] else [], note, words=(0, 1))


def detections(comparison: Comparison) -> Table:
    """Each method against the known outcomes. It has no rows without a label."""
    rows = [
        [
            method.title,
            score(found.auc),
            score(found.average_precision),
            figures.UNKNOWN if math.isnan(found.precision) else figures.percent(found.precision),
            f"{found.detected:,} of {found.positives:,}",
            f"{found.lost:,}",
            f"{found.gained:,}",
        ]
        for method in comparison.methods
        if (found := method.accuracy)
    ]
    header = ["Method", "AUC", "Average precision", "Flags right", "Caught", "Lost", "Gained"]
    note = (
        "AUC is 0.5 for guessing and 1 for a perfect order. Lost and gained count true cases, "
        "against the method that each is measured against."
    )
    return Table("What each detects", header, rows, note)


def by_attribute(method: MethodResult) -> Table:
    """One method's Fairness on each attribute, and on their crossing."""
    rows = [
        [text_of(name), score(estimate.value), span(estimate), score(estimate.ceiling)]
        for name, estimate in method.fairness_by.items()
    ]
    return Table("Fairness by attribute", ["Attribute", "Fairness", "Range", "Ceiling"], rows)


def fairness_chart(comparison: Comparison) -> RangeChart:
    """Each method's Fairness with its range, beside its noise ceiling."""
    return RangeChart(
        "How evenly each method flags",
        "Lowest flag rate over the highest",
        [_range_row(method) for method in _measured(comparison)],
        1,
        "Even",
        "What a perfectly even detector would average",
        "Fairness and its range",
        logarithmic=False,
    )


def trade_offs(comparison: Comparison) -> dict[str, Scatter]:
    """Fairness against "fidelity" and, where there are labels, against "accuracy"."""
    methods = _measured(comparison)
    fidelity = [(_range_row(method), method.group_fidelity) for method in methods]
    accuracy = [(_range_row(m), m.accuracy.auc) for m in methods if m.accuracy]
    plots = {"fidelity": Scatter("Fairness against fidelity", "GroupFidelity", 0.8, fidelity)}
    if any(not math.isnan(auc) for _, auc in accuracy):
        plots["accuracy"] = Scatter("Fairness against accuracy", "AUC", 0.5, accuracy)
    return plots


def _measured(comparison: Comparison) -> list[MethodResult]:
    return [method for method in comparison.methods if not math.isnan(method.fairness.value)]


def _range_row(method: MethodResult) -> RangeRow:
    estimate = method.fairness
    return RangeRow(
        label=text_of(method.title),
        value=estimate.value,
        low=estimate.low,
        high=estimate.high,
        text=score(estimate.value),
        range_text=span(estimate),
        marker=estimate.ceiling,
    )
