"""The verdict in plain sentences: what was found, what was ruled out, and what could still hide."""

import math
from collections.abc import Iterator

import numpy as np

from fairflag.report import figures
from fairflag.report.audit.design import Design, highest
from fairflag.report.audit.findings import statement, sureness
from fairflag.report.blocks import Fact
from fairflag.report.wording import listed, text_of

TITLES = {
    "disparity": "Disparity found",
    "within_tolerance": "Within tolerance",
    "inconclusive": "Inconclusive",
}


def headline(design: Design) -> str:
    """The one sentence that a reader should take away."""
    result, terms = design.result, design.terms
    if result.findings:
        return statement(design, result.findings[0])
    if result.verdict == "inconclusive":
        return "No disparity was found, but these data cannot rule one out."
    gap = f"{terms.verb} more than {design.tolerance} times as often as everyone else"
    if design.by_complement:
        gap = f"behind everyone else's {terms.complement} by more than {design.tolerance} times"
    return f"No disparity was found, and none of the groups checked is {gap}."


def answers(design: Design) -> list[Fact]:
    """A reader's first questions, each with its answer."""
    if design.result.findings:
        return [
            ("Who is affected", _affected(design)),
            ("By how much", _how_much(design)),
            ("How sure this is", _how_sure(design)),
        ]
    return [
        ("What was found", _nothing_found(design)),
        ("What was ruled out", _ruled_out(design)),
        ("What could still hide", " ".join(_could_hide(design))),
    ]


def cautions(design: Design) -> Iterator[str]:
    """What must be read with the verdict."""
    result, cells, terms = design.result, design.cells, design.terms
    if result.findings:
        yield "A finding shows a difference. It does not establish the cause."
    yield from _stopped_early(design)
    if cells.controls:
        yield (
            f"People were compared only within the same {listed(map(text_of, cells.controls))}. "
            "A control can itself be a proxy for a protected attribute and hide a real "
            "disparity, so read the raw ratios too."
        )
    if design.by_complement:
        yield (
            f"The {terms.rate} is above one half, where its ratios look mild. So the tolerance "
            f"applies to the {terms.complement} ratio: everyone else's {terms.complement} over "
            "the group's."
        )
    if cells.records is not None:
        yield (
            "A person counts once, as flagged if any of their rows is. More rows give more "
            "chances of a flag, so read the per-row ratios too."
        )
    if design.sampled:
        yield "Flagged cases and a sample of everyone show ratios of flag rates, but not the rates."
    yield from _unassessed(design)
    default = (
        " is a convention, not law" if result.tolerance == 1.25 else " was chosen, and is not law"
    )
    yield f"The tolerance of {design.tolerance}{default}."


def _affected(design: Design) -> str:
    result = design.result
    first, *others = result.findings
    if not design.sampled:
        share = figures.percent(first.rows, result.rows)
        text = f"The group holds {figures.people(first.rows)}, {share} of those audited."
    elif design.disclosure.shows(first):
        share = figures.percent(first.rows - first.flagged, result.rows - result.flagged)
        text = f"By the random sample, the group is {share} of everyone."
    else:
        text = "The group's share is hidden."
    if others:
        text += (
            f" The audit found {figures.counted(len(others), 'more group')}, which may overlap it."
        )
    return text


def _how_much(design: Design) -> str:
    first, terms = design.result.findings[0], design.terms
    if not design.disclosure.shows(first):
        return "The figures are hidden, since they would reveal those of very few people."
    excess = f"That is about {first.excess:,.0f} {terms.excess}"
    if design.sampled:
        share = figures.percent(first.flagged, design.result.flagged)
        return f"The group received {share} of the flags. {excess}."
    own = figures.percent(first.flagged, first.rows)
    rest = figures.percent(first.other_flagged, first.other_rows)
    rates = f"Of them, {own} were {terms.verb}, against {rest} of everyone else"
    if design.cells.controls:
        raw = design.ratio(first.raw_ratio)
        return (
            f"{rates}: a raw ratio of {raw}. After the controls, {excess[0].lower() + excess[1:]}."
        )
    return f"{rates}. {excess}."


def _how_sure(design: Design) -> str:
    first = design.result.findings[0]
    text = f"More than chance explains: {_chance(design, first.p_value)}."
    if design.disclosure.shows(first):
        text += f" With {design.confidence} confidence, the ratio is {design.span(first.judged)}."
    return f"{text} {sureness(design, first)}"


def _chance(design: Design, p_value: float) -> str:
    often = (
        f"about 1 time in {1 / p_value:,.0f}" if p_value <= 0.1 else f"{p_value:.0%} of the time"
    )
    written = figures.p_value(p_value, design.result.confidence)
    return f"randomly shuffled flags give some group this uneven {often} (p = {written})"


def _nothing_found(design: Design) -> str:
    result = design.result
    chance = _chance(design, result.p_value)
    if result.minor_differences:
        groups = figures.counted(len(result.minor_differences), "group differs", "groups differ")
        return f"{groups} by more than chance explains, but within the tolerance: {chance}."
    if result.p_value <= 1 - result.confidence + 1e-12:
        return (
            f"The flags are not spread evenly: {chance}. But no distinct group of "
            f"{result.min_group:,} or more was shown to be above the tolerance."
        )
    return f"Nothing beyond chance: {chance}."


def _ruled_out(design: Design) -> str:
    clearance = design.result.clearance
    if not clearance.groups:
        return "Nothing: no group is large enough to assess."
    cleared = f"{clearance.cleared:,}" if clearance.cleared else "none"
    share = "all" if clearance.cleared == clearance.groups else f"{cleared} of the"
    return (
        f"A ratio above {design.tolerance} is ruled out, with {design.confidence} confidence, for "
        f"{share} {figures.counted(clearance.groups, 'group')} checked. Those are each value held "
        f"by {design.result.min_group:,} or more people, and each group of up to "
        f"{figures.counted(design.result.search.depth, 'condition')} that holds 5% of people, "
        "along with everyone outside it."
    )


def _could_hide(design: Design) -> Iterator[str]:
    clearance = design.result.clearance
    largest = clearance.largest_ratio
    listed_groups = (group for group in clearance.not_cleared if group.judged)
    worst = max(listed_groups, key=highest, default=None)
    if worst is not None and not design.disclosure.shows(worst):
        yield "The largest ratio that could hide is withheld: it rests on very few people."
    elif largest is not None:
        size = "of any size" if math.isinf(largest) else f"as high as {design.ratio(largest)}"
        named = worst if worst and math.isclose(highest(worst), largest) else None
        where = f"for {design.subject(named)}" if named else "among the groups checked"
        yield f"A ratio {size}, {where}."
    if clearance.no_comparison:
        groups = figures.counted(clearance.no_comparison, "group")
        yield f"Any ratio in {groups} with nobody of the same controls to be compared with."
    if clearance.above_per_row:
        groups = figures.counted(clearance.above_per_row, "group")
        yield f"The per-row ratio is above the tolerance in {groups}."
    yield "Groups too small to be checked are not cleared."


def _stopped_early(design: Design) -> Iterator[str]:
    search = design.result.search
    if search.cut_short:
        yield (
            f"The search stopped early on this wide table. It examined every group of up to "
            f"{figures.counted(search.depth, 'condition')} but only some with more, so it may "
            "have missed one."
        )
    box = search.best_box
    if not box.proved and box.bound is not None:
        yield (
            "The proof that no group of any shape is more uneven stopped at its work budget, so "
            f"one may be. The best found scores {box.score:,.1f}, and none can score above "
            f"{math.ceil(10 * box.bound) / 10:,.1f}. The p-value does not rest on that proof."
        )


def _unassessed(design: Design) -> Iterator[str]:
    result, cells = design.result, design.cells
    small = [value for value in design.values if value.rows < result.min_group]
    if small:
        holders = np.zeros(len(cells), dtype=np.bool_)
        for codes in cells.codes.T:
            holders |= np.bincount(codes, cells.rows)[codes] < result.min_group
        yield (
            f"Too small to assess: {figures.counted(len(small), 'value')} with fewer than "
            f"{figures.people(result.min_group)}, held by "
            f"{figures.people(int(cells.rows[holders].sum()))} in all."
        )
    constant = [text_of(name) for name, values in result.attributes.items() if len(values) == 1]
    if constant:
        yield f"Everyone has the same {listed(constant, most=5)}, so it shows nothing."
    if alone := [value for value in design.values if value.status == "no_comparison"]:
        groups = listed((design.label(value) for value in alone), most=3)
        yield f"Nobody has the same controls to compare with, so not cleared: {groups}."
    elif (most := max(design.values, key=lambda value: value.uncompared)).uncompared:
        yield (
            "People with nobody of the same controls to be compared with are left out of an "
            f"adjusted ratio: at most {most.uncompared:,} for one value ({design.label(most)})."
        )
