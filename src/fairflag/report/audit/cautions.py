"""What must be read with a verdict: its standing, its design's pitfalls, and who was left out."""

import math
from collections.abc import Iterator

import numpy as np

from fairflag.arguments import TOLERANCE
from fairflag.report.audit.view import AuditView
from fairflag.report.wording import capitalised
from fairflag.text import counted, listed


def cautions(view: AuditView) -> Iterator[str]:
    """Each caution that applies, as a sentence or two."""
    result = view.result
    if result.findings:
        yield "A finding shows a difference. It does not establish the cause."
    yield from _stopped_early(view)
    yield from _design(view)
    yield from _unassessed(view)
    yield from _spared_by_missing(view)
    standing = "a convention" if result.tolerance == TOLERANCE else "a choice"
    gaps = [line.gap for line in result.scorecard if line.gap]
    is_turned = any(map(view.rests_on_complement, (*gaps, *result.findings, *view.values)))
    either = f" It applies to the {view.words.complement} too, the other way round." * is_turned
    yield f"{capitalised(view.limit_name)} is {standing}, not law.{either}"


def _design(view: AuditView) -> Iterator[str]:
    words = view.words
    if view.design.stratified:
        yield (
            f"An adjusted ratio compares only {words.people} with {view.same}, and a raw one "
            "ignores that. Such a control can be a proxy for a group and hide a disparity, so read "
            "both."
        )
        yield from _explained_by_controls(view)
        # The sentence gives their flags away, so a few are not mentioned.
        if (always := view.result.clearance.always_flagged) >= view.result.min_group:
            yield (
                f"For some values of the controls all were {words.verb}: "
                f"{words.headcount(always)}. That pulls adjusted ratios towards 1, so a group is "
                "cleared only if it is also cleared without them."
            )
    if view.design.by_unit:
        yield (
            f"{capitalised(words.people)} count once, as {words.flag} if any of their rows is. "
            "More rows give more chances of that, so read the per-row ratios too."
        )
    if not view.design.has_rates:
        yield f"Those {words.verb} are set beside a sample of all, which gives ratios but no rates."


def _stopped_early(view: AuditView) -> Iterator[str]:
    search = view.result.search
    if search.cut_short:
        yield (
            f"The search stopped early on this wide table. It examined every group of up to "
            f"{counted(search.depth, 'condition')} but only some with more, so it may "
            "have missed one."
        )
    box = search.best_box
    if not box.proved and box.bound is not None:
        yield (
            "The proof that no group of any shape is more uneven stopped at its work budget, so "
            f"one may be. The best found scores {box.score:,.1f}, and none can score above "
            f"{math.ceil(10 * box.bound) / 10:,.1f}. The p-value does not rest on that proof."
        )


def _explained_by_controls(view: AuditView) -> Iterator[str]:
    """Name the largest value whose ratio is above the tolerance only without the controls."""
    explained = [
        value
        for value in filter(view.disclosure.shows, view.values)
        if value.ratio and value.raw_ratio
        if view.burden(value.ratio) <= view.result.tolerance < view.burden(value.raw_ratio)
    ]
    if value := max(explained, key=lambda value: value.rows, default=None):
        yield (
            f"Where {view.label(value)}, the controls take the ratio from "
            f"{view.ratio(value.raw_ratio)} to {view.ratio(value.ratio)}."
        )


def _spared_by_missing(view: AuditView) -> Iterator[str]:
    names = [
        view.name(*value.group)
        for value in filter(view.disclosure.shows, view.values)
        if value.value is None and (gap := value.judged)
        if max(view.burden(gap.low), view.burden(gap.high)) < 1
        if view.burden(gap.ratio) * view.result.tolerance < 1
    ]
    if names:
        yield (
            f"{capitalised(view.words.people)} with no recorded {listed(names, 'or', most=5)} were "
            f"{view.words.verb} {view.spared} often. Check how the data were gathered: a value "
            "may be recorded only once somebody looks at a case."
        )


def _unassessed(view: AuditView) -> Iterator[str]:
    result, cells = view.result, view.cells
    small = [value for value in view.values if value.rows < result.min_group]
    if small:
        holders = np.zeros(len(cells), dtype=np.bool_)
        for codes in cells.codes.T:
            holders |= np.bincount(codes, cells.rows)[codes] < result.min_group
        yield (
            f"Too small to assess: {counted(len(small), 'value')} with fewer than "
            f"{view.words.headcount(result.min_group)}, held by "
            f"{view.words.headcount(int(cells.rows[holders].sum()))} in all."
        )
    constant = [view.name(name) for name, values in result.attributes.items() if len(values) == 1]
    if constant:
        yield f"Everyone has the same {listed(constant, most=5)}, so it shows nothing."
    if alone := [value for value in view.values if value.status == "no_comparison"]:
        groups = listed((view.label(value) for value in alone), most=3)
        yield (
            "Nobody else has the same controls, or all who do were treated alike, "
            f"so not cleared: {groups}."
        )
    elif partly := [value for value in view.values if value.uncompared and value.other_rows]:
        most = max(partly, key=lambda value: value.uncompared)
        yield (
            f"An adjusted ratio leaves out {view.words.people} with nobody to be compared with: "
            f"at most {most.uncompared:,} for one value ({view.label(most)})."
        )
