"""The tables and charts that set a comparison's methods side by side."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from fairflag.arguments import check_choice
from fairflag.metrics import FairnessEstimate
from fairflag.modelling.comparing.judging import LEAST_GAIN, MOST_COST
from fairflag.modelling.comparing.result import Comparison, MethodResult
from fairflag.report import figures
from fairflag.report.blocks import Section, TextTable
from fairflag.report.charts import Axis, Guide, Plot, RangeChart, RangeRow, Series
from fairflag.report.figures import NOT_AVAILABLE, Figure, count, decimal, p_value, percent, ratio
from fairflag.report.wording import text_of

Columns = dict[str, Callable[[Any], str]]
CEILING = "The ceiling is what a perfectly even detector would average"


def score(value: float, places: int = 2) -> str:
    """A measure from 0 to 1, which reads 1 only if it is perfect."""
    return Figure(decimal(value if value == 1 else min(value, 1 - 10**-places), places), value)


def span(found: FairnessEstimate) -> str:
    return NOT_AVAILABLE if math.isnan(found.value) else figures.span(found.low, found.high, ())


def evenness(comparison: Comparison) -> Section:
    """Each method's Fairness, and whether it met the tolerance."""
    columns: Columns = {
        "Method": lambda method: method.title,
        "Flagged": lambda method: count(method.flagged),
        "Fairness": lambda method: score(method.fairness.value),
        "Range": lambda method: span(method.fairness),
        "Ceiling": lambda method: score(method.fairness.ceiling),
        "Crossed": lambda method: score(list(method.fairness_by.values())[-1].value),
        "Tolerance": lambda method: method.tolerance_status,
    }
    note = (
        f"{CEILING} with as many flags, so luck can pass it. The tolerance is a ratio of "
        f"{comparison.tolerance:g} between any two values or intersections."
    )
    if len(comparison.protected) > 1:
        note = f"Fairness is on the worst attribute, and Crossed on all their combinations. {note}"
    else:
        del columns["Crossed"]
    return _table("How evenly each flags", comparison.methods, columns, note)


def costs(comparison: Comparison) -> Section:
    """How far each other method departs from the base."""
    columns: Columns = {
        "Method": lambda method: method.title,
        "Fidelity": lambda method: score(method.group_fidelity, 3),
        "Overlap": lambda method: score(method.top_overlap),
        "Added": lambda method: count(method.added),
        "Removed": lambda method: count(method.removed),
        "Seconds": lambda method: decimal(method.seconds, 1),
    }
    note = (
        "Fidelity (GroupFidelity) is 1 if the order within each group is kept, but even random "
        "scores often pass 0.8. Overlap is stricter: how far each group's top rows stay the same."
    )
    return _table("What each changes", comparison.methods[1:], columns, note)


def detections(comparison: Comparison) -> Section:
    """Each method against the known outcomes. It has no rows without a label."""
    columns: Columns = {
        "Method": lambda method: method.title,
        "AUC": lambda method: score(method.accuracy.auc),
        "Average precision": lambda method: score(method.accuracy.average_precision),
        "Flags right": lambda m: percent(p) if (p := m.accuracy.precision) >= 0 else NOT_AVAILABLE,
        "Caught": lambda method: f"{method.accuracy.detected:,} of {method.accuracy.positives:,}",
        "Lost": lambda method: count(method.accuracy.lost),
        "Gained": lambda method: count(method.accuracy.gained),
    }
    note = "AUC is 0.5 for guessing and 1 for a perfect order. Lost and gained count true cases."
    return _table("What each detects", (m for m in comparison.methods if m.accuracy), columns, note)


def weighing(comparison: Comparison) -> Section:
    """Each other method's gain and cost against the base."""
    (base, *others), confidence = comparison.methods, comparison.reading.settings["confidence"]
    columns: Columns = {
        "Method": lambda method: method.title,
        "Gain": lambda method: decimal(method.change.gain),
        "Gain's p": lambda method: p_value(max(method.change.gain_p_value, 0.001), confidence),
        "Cost": lambda method: Figure(f"{method.change.cost:z.0%}", method.change.cost),
        "Cost's p": lambda method: p_value(max(method.change.cost_p_value, 0.001), confidence),
        "Verdict": lambda method: method.change.verdict,
    }
    lost = "the true cases lost, at no more flags" if comparison.label else "the top rows changed"
    note = (
        f"Against {base.title}, on the same people. Gain is in Fairness, and cost is the share of "
        f"{lost}. A method is worth it if its gain is at least {LEAST_GAIN} and beyond chance, "
        f"allowing for the number tried, and its cost is at most that gain and {MOST_COST:.0%}."
    )
    if not comparison.label:
        del columns["Cost's p"]
    return _table("Is it worth it?", others, columns, note)


def tolerances(comparison: Comparison) -> Section:
    """The rescorer at each tolerance. Without a rescorer it has no rows."""
    kept = "Caught" if comparison.label else "Flags kept"
    columns: Columns = {
        "Tolerance": lambda point: f"{point.tolerance:g}",
        "Ratio": lambda point: ratio(point.ratio),
        kept: lambda point: count(point.caught),
        "Ratio, true groups": lambda point: ratio(point.true_ratio),
        f"{kept}, true groups": lambda point: count(point.true_caught),
    }
    note = (
        "The ratio is what is left on the held-out rows' worst attribute. Thresholds within the "
        "true groups need everyone's group when scoring, and are only a reference."
    )
    return _table("The rescorer at other tolerances", comparison.curve, columns, note)


SIDE_BY_SIDE = evenness, costs, detections, weighing, tolerances


def by_attribute(method: MethodResult) -> TextTable:
    """One method's Fairness on each attribute, and on their crossing."""
    rows = [
        [text_of(name), score(one.value), span(one)] for name, one in method.fairness_by.items()
    ]
    return TextTable("Fairness by attribute", ["Attribute", "Fairness", "Range"], rows)


def fairness_chart(comparison: Comparison) -> RangeChart:
    """Each method's Fairness with its range, beside its noise ceiling."""
    rows = [row for row, _ in _measured(comparison)]
    title, axis = "How evenly each method flags", "Lowest flag rate over the highest"
    note = "Fairness and its range"
    return RangeChart(
        title=title,
        caption="Each dot is the lowest flag rate of any group over the highest.",
        measure=axis,
        rows=rows,
        limit=1,
        limit_name="Even",
        marker_name=CEILING,
        range_name=note,
        logarithmic=False,
    )


def trade_offs(comparison: Comparison) -> dict[str, Plot]:
    """The rescorer's "curve", and Fairness against "fidelity" and "accuracy", where they exist."""
    plots = {"curve": _curve(comparison)} if comparison.curve else {}
    fidelity = [(row, m.group_fidelity) for row, m in _measured(comparison)]
    plots["fidelity"] = _scatter("Fairness against fidelity", fidelity, "GroupFidelity", 0.8)
    aucs = [(row, m.accuracy.auc) for row, m in _measured(comparison) if m.accuracy]
    if any(not math.isnan(auc) for _, auc in aucs):
        plots["accuracy"] = _scatter("Fairness against accuracy", aucs, "AUC", 0.5)
    return plots


def _scatter(title: str, points: list[tuple[RangeRow, float]], axis: str, floor: float) -> Plot:
    """The axis reaches `floor`, about what guessing gives, so that small gaps look small."""
    across = [x for _, x in points]
    series = Series(
        "",
        across,
        [row.value for row, _ in points],
        low=[row.low for row, _ in points],
        high=[row.high for row, _ in points],
        labels=[row.label for row, _ in points],
    )
    return Plot(
        title=title,
        caption="Each dot is one method. Higher is more even, and further right is better.",
        x=Axis.of_numbers(axis, [floor, 1, *across]),
        y=Axis.of_numbers("Fairness (1 is even)", [0, 1]),
        series=[series],
    )


def _curve(comparison: Comparison) -> Plot:
    """What the rescorer catches against the ratio that it leaves. The counts start at zero."""
    base = comparison.methods[0]
    inferred = sorted((point.ratio, point.caught) for point in comparison.curve)
    known = sorted((point.true_ratio, point.true_caught) for point in comparison.curve)
    caught = base.accuracy.detected if base.accuracy else base.flagged
    series = [
        Series("Rescorer", [x for x, _ in inferred], [y for _, y in inferred], "line"),
        Series(
            "Thresholds within true groups",
            [x for x, _ in known],
            [y for _, y in known],
            "dotted",
            "quiet",
        ),
        Series("Base", [1 / (base.fairness.value or math.nan)], [caught], colour="alert"),
    ]
    across = [1, comparison.tolerance, *(x for each in series for x in each.x)]
    up = [0, *(y for each in series for y in each.y)]
    return Plot(
        title="What each ratio costs",
        caption="Each dot is the rescorer at one tolerance. Further left is more even.",
        x=Axis.of_numbers("Highest flag rate over the lowest", across),
        y=Axis.of_numbers("Cases caught" if base.accuracy else "Flags kept", up),
        series=series,
        guides=[Guide("Tolerance", x=comparison.tolerance, dashed=True)],
    )


def plot_comparison(comparison: Comparison, kind: str, ax: Any) -> Any:
    """Draw each method's Fairness, or one of the trade-offs that the comparison has."""
    from fairflag.report.plots import draw

    plots = trade_offs(comparison) | {"fairness": fairness_chart(comparison)}
    check_choice("The plot", kind, plots)
    return draw(plots[kind], ax)


def _table(title: str, items: Iterable[Any], columns: Columns, note: str) -> Section:
    rows = ({heading: cell(item) for heading, cell in columns.items()} for item in items)
    return Section(title, [TextTable.of("", rows, "Tolerance", "Verdict", note=note)], link=title)


def _measured(comparison: Comparison) -> Iterator[tuple[RangeRow, MethodResult]]:
    for method in comparison.methods:
        if not math.isnan((found := method.fairness).value):
            numbers, words = (found.value, found.low, found.high), (score(found.value), span(found))
            yield RangeRow(text_of(method.title), *numbers, *words, marker=found.ceiling), method
