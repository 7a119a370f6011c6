"""The tables and charts that set a comparison's methods side by side."""

import math
from dataclasses import replace

from fairflag.metrics import FairnessEstimate
from fairflag.modelling.comparing.judging import LEAST_GAIN, MOST_COST
from fairflag.modelling.comparing.result import Comparison, MethodResult
from fairflag.report import figures
from fairflag.report.blocks import Curve, RangeChart, RangeRow, Scatter, Table
from fairflag.report.figures import ratio
from fairflag.report.wording import text_of

CEILING = "The ceiling is what a perfectly even detector would average"


def score(value: float, places: int = 2) -> str:
    """A measure from 0 to 1, which reads 1 only if it is perfect."""
    return figures.decimal(value, places, (0, 1))


def span(estimate: FairnessEstimate) -> str:
    """The range of a Fairness."""
    known = not math.isnan(estimate.value)
    return f"{score(estimate.low)} to {score(estimate.high)}" if known else figures.UNKNOWN


def evenness(comparison: Comparison) -> Table:
    """Each method's Fairness, and whether it met the tolerance."""
    rows = [
        [
            method.title,
            f"{method.flagged:,}",
            score(method.fairness.value),
            span(method.fairness),
            score(method.fairness.ceiling),
            score(list(method.fairness_by.values())[-1].value),
            method.tolerance_status,
        ]
        for method in comparison.methods
    ]
    header = ["Method", "Flagged", "Fairness", "Range", "Ceiling", "Crossed", "Tolerance"]
    note = (
        f"{CEILING} on these rows, so luck can pass it. The tolerance is a ratio of "
        f"{comparison.tolerance:g} between any two values or intersections."
    )
    table = Table("How evenly each flags", header, rows, note, words=(0, 6))
    if len(comparison.protected) == 1:
        return table.without("Crossed")
    several = "Fairness is on the worst attribute, and Crossed on all their combinations."
    return replace(table, note=f"{several} {note}")


def costs(comparison: Comparison) -> Table:
    """How far each method departs from the base. With only the base, it has no rows."""
    rows = []
    for method in comparison.methods:
        moved = [score(method.group_fidelity, 3), score(method.top_overlap)]
        moved += [f"{method.added:,}", f"{method.removed:,}"]
        rows.append(
            [method.title, *(moved if method.change else [""] * 4), f"{method.seconds:,.1f}"]
        )
    header = ["Method", "Fidelity", "Overlap", "Added", "Removed", "Seconds"]
    note = (
        "Fidelity (GroupFidelity) is 1 if the order within each group is kept, but even random "
        "scores often pass 0.8. Overlap is stricter: how far each group's top rows stay the same."
    )
    return Table("What each changes", header, rows if rows[1:] else [], note)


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
        "against the base."
    )
    return Table("What each detects", header, rows, note)


def weighing(comparison: Comparison) -> Table:
    """Each method's gain and cost against the base."""
    confidence = comparison.reading.settings["confidence"]
    rows = [
        [
            method.title,
            figures.decimal(change.gain),
            figures.p_value(max(change.gain_p_value, 0.001), confidence),
            f"{change.cost:.0%}",
            figures.p_value(max(change.cost_p_value, 0.001), confidence),
            change.verdict,
        ]
        for method in comparison.methods
        if (change := method.change)
    ]
    lost = "the true cases lost, at no more flags" if comparison.label else "the top rows changed"
    note = (
        f"Against {comparison.methods[0].title}, on the same people. Gain is in Fairness, and cost "
        f"is the share of {lost}. A method is worth it if its gain is at least {LEAST_GAIN} and "
        "beyond chance, allowing for the number tried, and its cost is at most that gain and at "
        f"most {MOST_COST:.0%}."
    )
    header = ["Method", "Gain", "Gain's p", "Cost", "Cost's p", "Verdict"]
    table = Table("Is it worth it?", header, rows, note, words=(0, 5))
    return table if comparison.label else table.without("Cost's p")


def tolerances(comparison: Comparison) -> Table:
    """The rescorer at each tolerance. Without a rescorer it has no rows."""
    rows = [
        [
            f"{p.tolerance:g}",
            ratio(p.ratio),
            f"{p.caught:,}",
            ratio(p.true_ratio),
            f"{p.true_caught:,}",
        ]
        for p in comparison.curve
    ]
    count = "Caught" if comparison.label else "Flags kept"
    header = ["Tolerance", "Ratio", count, "Ratio, true groups", f"{count}, true groups"]
    note = (
        "The ratio is what is left on the held-out rows' worst attribute. Thresholds within the "
        "true groups need everyone's group when scoring, and are only a reference."
    )
    return Table("The rescorer at other tolerances", header, rows, note)


def by_attribute(method: MethodResult) -> Table:
    """One method's Fairness on each attribute, and on their crossing."""
    rows = [
        [text_of(name), score(estimate.value), span(estimate)]
        for name, estimate in method.fairness_by.items()
    ]
    return Table("Fairness by attribute", ["Attribute", "Fairness", "Range"], rows)


def fairness_chart(comparison: Comparison) -> RangeChart:
    """Each method's Fairness with its range, beside its noise ceiling."""
    return RangeChart(
        "How evenly each method flags",
        "Lowest flag rate over the highest",
        [_range_row(method) for method in _measured(comparison)],
        1,
        "Even",
        CEILING,
        "Fairness and its range",
        logarithmic=False,
    )


def trade_offs(comparison: Comparison) -> dict[str, Scatter | Curve]:
    """Fairness against "fidelity", against "accuracy" if there are labels, and the "curve"."""
    methods = _measured(comparison)
    fidelity = [(_range_row(method), method.group_fidelity) for method in methods]
    accuracy = [(_range_row(m), m.accuracy.auc) for m in methods if m.accuracy]
    plots: dict[str, Scatter | Curve] = {}
    if points := comparison.curve:
        base, axis = comparison.methods[0], "Cases caught" if comparison.label else "Flags kept"
        caught = base.accuracy.detected if base.accuracy else base.flagged
        lines = {
            "Rescorer": [(point.ratio, point.caught) for point in points],
            "Thresholds within true groups": [(p.true_ratio, p.true_caught) for p in points],
            "Base": [(1 / base.fairness.value if base.fairness.value else math.inf, caught)],
        }
        plots["curve"] = Curve(f"{axis} against the ratio", axis, comparison.tolerance, lines)
    plots["fidelity"] = Scatter("Fairness against fidelity", "GroupFidelity", 0.8, fidelity)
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
