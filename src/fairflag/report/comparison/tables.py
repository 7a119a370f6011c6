"""The tables that set a comparison's methods side by side, and those of each method."""

import math
from collections.abc import Iterator

from fairflag.metrics.parity import PERMUTATIONS
from fairflag.modelling.comparing.result import Accuracy, GainAndCost, GroupFlags, MethodResult
from fairflag.modelling.comparing.weighing import LEAST_GAIN, MOST_COST
from fairflag.report.blocks import Section, TextTable
from fairflag.report.comparison.view import WITHHELD, ComparisonView, measure_text, whole_percent
from fairflag.report.figures import NOT_AVAILABLE, Figure, count, decimal, p_value, percent, ratio
from fairflag.report.wording import capitalised, paragraph, pooled
from fairflag.text import counted

_MOST_LINES = 60  # Of one method's groups, over all attributes.
_LIMIT_WORDS = {"met": "Within", "not met": "Beyond", "cannot be told": "Cannot tell"}


def side_by_side(view: ComparisonView) -> Iterator[Section]:
    """A section for each table that has rows."""
    for title, rows, note in (
        _evenness(view),
        _weighing(view),
        _detections(view),
        _changes(view),
        _tolerances(view),
    ):
        if rows:
            table = TextTable.of("", rows, "Limit", "Verdict", note=note)
            yield Section(title, [table], link=title)


def shows_curve(view: ComparisonView) -> bool:
    """Its ratios are of the groups that count towards Fairness, so all of those must be shown."""
    counted_groups = (group for group in view.base.groups if group.in_fairness)
    all_shown = all(view.shown.shows(group.attribute, group.value) for group in counted_groups)
    return bool(view.comparison.curve) and view.shown.shows_total and all_shown


def by_attribute(view: ComparisonView, method: MethodResult) -> TextTable:
    """One method's Fairness on each attribute, and on their crossing."""
    protected = view.comparison.protected
    rows = [
        [
            view.column(name) if name in protected else "All their combinations",
            view.fairness(method, name),
            view.fairness_range(method, name),
        ]
        for name in method.fairness_by
    ]
    return TextTable("Fairness by attribute", ["Attribute", "Fairness", "Range"], rows)


def moves_table(view: ComparisonView, method: MethodResult) -> TextTable:
    """Each group's flags before and after, from the group that gains most."""
    most = max(2, _MOST_LINES // len(view.comparison.protected))
    rows = []
    left_out = len(method.groups)
    for attribute in view.comparison.protected:
        groups = [group for group in shown_groups(view, method) if group.attribute == attribute]
        moving_most = sorted(groups, key=lambda group: -abs(net_change(group)))[:most]
        lines = [[group] for group in sorted(moving_most, key=net_change, reverse=True)]
        pool = set(view.shown.pool_of(attribute))
        if pool:
            own = (group for group in method.groups if group.attribute == attribute)
            lines.append([group for group in own if group.value in pool])
        rows += [_move(view, line) for line in lines]
        left_out -= sum(map(len, lines))
    note = f"{counted(left_out, 'group is', 'groups are')} not shown." if left_out else ""
    header = ["Group", capitalised(view.people), "Rate before", "Rate after"]
    return TextTable(
        "Who gains or loses flags", [*header, "Added", "Removed", "Change"], rows, note
    )


def shown_groups(view: ComparisonView, method: MethodResult) -> list[GroupFlags]:
    return [group for group in method.groups if view.shown.shows(group.attribute, group.value)]


def group_name(view: ComparisonView, group: GroupFlags) -> str:
    return f"{view.column(group.attribute)}: {view.value(group.attribute, group.value)}"


def net_change(group: GroupFlags) -> int:
    return group.added - group.removed


Contents = tuple[str, list[dict[str, str]], str]  # A table's title, its rows and its note.


def _evenness(view: ComparisonView) -> Contents:
    is_crossed = len(view.comparison.protected) > 1
    rows = []
    for method in view.comparison.methods:
        row = {
            "Method": view.title(method),
            capitalised(view.flagged): view.total(count(method.flagged)),
            "Fairness": view.fairness(method),
            "Range": view.fairness_range(method),
            "Ceiling": view.total(measure_text(method.fairness.ceiling)),
        }
        if is_crossed:
            row["Combined"] = view.fairness(method, list(method.fairness_by)[-1])
        rows.append(row | {"Limit": _LIMIT_WORDS[method.tolerance_status]})
    crossing = "Fairness is on the worst attribute, and Combined on all their combinations."
    note = paragraph(
        crossing if is_crossed else "",
        "The ceiling is what a perfectly even detector would average with as many flags, so luck "
        f"can pass it. The limit is a ratio of {view.comparison.tolerance:g} between groups.",
    )
    return "How evenly each flags", rows, note


def _weighing(view: ComparisonView) -> Contents:
    rows = [_weighed(view, method, method.change) for method in view.others if method.change]
    lost = "the true cases lost" if view.comparison.label else "each group's top rows that change"
    note = (
        f"Each is set against {view.title(view.base)}, on the same {view.people}. The gain is in "
        "Fairness, and p is how often chance alone would give so large a one. The cost is the "
        f"share of {lost}. A method is worth it if its gain is at least {LEAST_GAIN} and beyond "
        "chance, allowing for the number tried, and the whole range of its cost is under that gain "
        f"and under {MOST_COST:.0%}. If only part of the range is, it is too close to call."
    )
    return "Is it worth it?", rows, note


def _weighed(view: ComparisonView, method: MethodResult, change: GainAndCost) -> dict[str, str]:
    # No permutation test can show a smaller chance than one in its permutations.
    chance = p_value(max(change.gain_p_value, 2 / PERMUTATIONS), view.confidence)
    is_shown = view.shows_gain(method) or math.isnan(change.gain)
    return {
        "Method": view.title(method),
        "Gain": decimal(change.gain) if is_shown else WITHHELD,
        "p": chance if is_shown else WITHHELD,
        "Cost": view.total(whole_percent(change.cost)),
        "Range": view.cost_range(change),
        "Verdict": capitalised(change.verdict),
    }


def _detections(view: ComparisonView) -> Contents:
    methods = view.comparison.methods if view.shown.shows_total else ()
    rows = [_detected(view, method, method.accuracy) for method in methods if method.accuracy]
    note = (
        "Lost and gained count true cases. AUC is the chance that a true case scores above someone "
        "who is none, so guessing gives 0.5. It hardly moves when the top of the list changes. "
        "Average precision is the share of flags that are right, averaged over every cut."
    )
    return "What each detects", rows, note


def _detected(view: ComparisonView, method: MethodResult, found: Accuracy) -> dict[str, str]:
    return {
        "Method": view.title(method),
        "Caught": f"{found.detected:,} of {found.positives:,}",
        "Lost": count(found.lost),
        "Gained": count(found.gained),
        "Flags right": NOT_AVAILABLE if math.isnan(found.precision) else percent(found.precision),
        "AUC": measure_text(found.auc),
        "Average precision": measure_text(found.average_precision),
    }


def _changes(view: ComparisonView) -> Contents:
    # Both measures average over every group, however small.
    all_shown = len(shown_groups(view, view.base)) == len(view.base.groups)
    rows = [
        {
            "Method": view.title(method),
            "Added": view.total(count(method.added)),
            "Removed": view.total(count(method.removed)),
            "Overlap": measure_text(method.top_overlap) if all_shown else WITHHELD,
            "Fidelity": measure_text(method.group_fidelity, 3) if all_shown else WITHHELD,
        }
        for method in view.others
    ]
    note = (
        "Overlap is 1 if each group's top rows stay the same. Fidelity (GroupFidelity) is 1 if the "
        "whole order within each group is kept, but even random scores often pass 0.8."
    )
    return "What each changes", rows, note


def _tolerances(view: ComparisonView) -> Contents:
    caught = "Caught" if view.comparison.label else "Flags kept"
    rows = [
        {
            "Aimed at": f"{point.tolerance:g}",
            "Ratio": ratio(point.ratio),
            caught: count(point.caught),
            "Ratio, true groups": ratio(point.true_ratio),
            f"{caught}, true groups": count(point.true_caught),
        }
        for point in (view.comparison.curve if shows_curve(view) else ())
    ]
    note = (
        "Every line has as many flags. The ratio is the highest flag rate over the lowest, on the "
        "worst attribute. Thresholds within the true groups need everyone's group when scoring, "
        "which many laws forbid."
    )
    return "The rescorer at other limits", rows, note


def _move(view: ComparisonView, groups: list[GroupFlags]) -> list[str]:
    """The line of one group, or of several that are too small or too telling to stand alone."""
    attribute = groups[0].attribute
    labels = view.naming.values(attribute, [group.value for group in groups])
    is_named = [len(groups) == 1 or group.rows >= view.shown.hide_under for group in groups]
    rows = sum(group.rows for group in groups)
    flagged = sum(group.flagged for group in groups)
    change = sum(map(net_change, groups))
    return [
        f"{view.column(attribute)}: {pooled(list(zip(labels, is_named, strict=True)))}",
        count(rows),
        percent(flagged - change, rows),
        percent(flagged, rows),
        count(sum(group.added for group in groups)),
        count(sum(group.removed for group in groups)),
        Figure(f"{change:+,}" if change else "0", change),
    ]
