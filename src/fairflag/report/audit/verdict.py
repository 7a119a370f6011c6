"""The verdict in plain sentences: what was found, what was ruled out, and what could still hide."""

import math
from dataclasses import replace

from fairflag.auditing.estimates import Estimate
from fairflag.report import figures
from fairflag.report.audit.findings import statement, sureness
from fairflag.report.audit.values import stricter_clearing
from fairflag.report.audit.view import AuditView, highest
from fairflag.report.blocks import Answer
from fairflag.text import counted

WITHHELD = ("Hidden", "The figure would reveal the flags of very few people.")
TITLES = {
    "disparity": "Disparity found",
    "within_tolerance": "Within tolerance",
    "inconclusive": "Inconclusive",
}


def headline(view: AuditView) -> str:
    """The one sentence that a reader should take away."""
    result, words = view.result, view.words
    if result.findings:
        return statement(view, result.findings[0], view.subject(result.findings[0]))
    if result.verdict == "inconclusive":
        return "No disparity was found, but these data cannot rule one out."
    gap = f"{words.verb} more than {view.tolerance} times as often as everyone else"
    if view.by_complement:
        gap = f"behind everyone else's {words.complement} by more than {view.tolerance} times"
    if view.design.stratified:
        gap += f", among {words.people} with {view.same}"
    return f"No disparity was found, and none of the groups checked is {gap}."


def answers(view: AuditView) -> list[Answer]:
    """A reader's first questions, each with its answer."""
    if view.result.findings:
        return [
            Answer("Who is affected", *_affected(view)),
            Answer("By how much", *_how_much(view)),
            Answer("How sure this is", *_how_sure(view)),
        ]
    return [
        Answer("What was found", *_nothing_found(view)),
        Answer("What was ruled out", *_ruled_out(view)),
        Answer("What could still hide", *_could_hide(view)),
    ]


def _affected(view: AuditView) -> tuple[str, str]:
    result = view.result
    first, *others = result.findings
    if view.design.has_rates:
        short = view.words.headcount(first.rows)
        text = f"That is {figures.percent(first.rows, result.rows)} of those audited."
    elif view.disclosure.shows(first):
        short, text = (
            f"{view.shares(first)[1]} of everyone",
            "That is their share of the random sample.",
        )
    else:
        short, text = WITHHELD
    if others:
        text += f" The audit found {counted(len(others), 'more group')}; they may overlap."
    return short, text


def _how_much(view: AuditView) -> tuple[str, str]:
    first, words = view.result.findings[0], view.words
    if not view.disclosure.shows(first):
        return WITHHELD
    own, other = view.shares(first)
    excess = f"about {first.excess:,.0f} {words.excess}"
    if not view.design.has_rates:
        return f"{own} of the flags", f"That is {excess}."
    rate = words.complement if view.by_complement else words.rate
    text = f"That is their {rate}, and everyone else's. The gap comes to {excess}"
    if view.design.stratified:
        raw = f"raw {view.rate_ratio_name} is {view.ratio(first.raw_ratio)}"
        text += f" after the controls. Without them, the {raw}"
    if per_row := first.per_row:
        text += f". Per row, the ratio is {view.ratio(per_row.ratio)}"
    return f"{own} against {other}", f"{text}."


def _how_sure(view: AuditView) -> tuple[str, str]:
    first = view.result.findings[0]
    text = _chance(view, first.p_value)
    if view.disclosure.shows(first):
        text += f" With {view.confidence} confidence, the ratio is {view.span(first.judged)}."
    return "More than chance", f"{text} {sureness(view, first)}"


def _chance(view: AuditView, p_value: float) -> str:
    deals = view.result.search.deals
    as_uneven = round(p_value * (deals + 1)) - 1  # The data count as one of the p-value's cases.
    # A shuffle counts if it ranks as high in any family of groups, so a few can tie with the data.
    count = f"at most {as_uneven}" if p_value < 0.01 else f"{as_uneven:,}"
    written = figures.p_value(p_value, view.result.confidence)
    shuffles = f"{deals:,} random shuffles of the flags"
    return (
        f"Of {shuffles}, {count if as_uneven else 'none'} gave a group this uneven (p = {written})."
    )


def _nothing_found(view: AuditView) -> tuple[str, str]:
    result = view.result
    chance = _chance(view, result.p_value)
    if minor := result.minor_differences:
        differ = counted(len(minor), "group differs", "groups differ")
        text = f"{differ} by more than chance, at a ratio within the tolerance. {chance}"
        return "Smaller differences", text
    if result.p_value <= 1 - result.confidence + 1e-12:
        text = f"{chance} But no distinct group was shown to be above the tolerance."
        return "Some unevenness", text
    return "Nothing beyond chance", chance


def _ruled_out(view: AuditView) -> tuple[str, str]:
    result, clearance = view.result, view.result.clearance
    if not clearance.groups:
        return "Nothing", "No group is large enough to assess."
    groups = f"each value held by {result.min_group:,} or more people"
    if result.search.depth > 1:
        groups += (
            f", and each group of up to {result.search.depth} conditions that holds 5% of people"
        )
    return (
        f"{clearance.cleared:,} of {counted(clearance.groups, 'group')} cleared",
        f"Cleared means that a ratio above {view.tolerance} is ruled out, with "
        f"{view.confidence} confidence, for a group and for everyone outside it. The groups are "
        f"{groups}.",
    )


def _could_hide(view: AuditView) -> tuple[str, str]:
    clearance = view.result.clearance
    largest = clearance.largest_ratio
    worst = max((g for g in clearance.not_cleared if g.judged), key=highest, default=None)
    sentences = []
    if largest is None:
        short = "A ratio of any size"
    elif worst is not None and not view.disclosure.shows(worst):
        short, sentences = WITHHELD[0], [WITHHELD[1]]
    else:
        size = "of any size" if math.isinf(largest) else f"of up to {view.ratio(largest)}"
        named = worst if worst and math.isclose(highest(worst), largest) else None
        short, sentences = f"A ratio {size}", [f"That is {_where(view, named)}."]
        if worst and not named and view.design.stratified and not clearance.above_per_row:
            sentences.append(f"It is above the ranges shown. {stricter_clearing(view)}")
        single = max(filter(view.disclosure.shows, view.values), key=highest, default=None)
        if named and single and 0 < highest(single) < largest:
            bound = view.ratio(highest(single))
            sentences.append(
                f"The ranges shown for single values reach {bound}, where {view.label(single)}."
            )
    if clearance.no_comparison:
        groups = counted(clearance.no_comparison, "group has", "groups have")
        sentences.append(f"{groups} no comparison among people with the same controls.")
    if clearance.above_per_row:
        groups = counted(clearance.above_per_row, "group")
        sentences.append(f"The per-row ratio is above the tolerance for {groups}.")
        per_row = [
            (group.per_row.ratio or 0, view.label(group))
            for group in clearance.not_cleared
            if group.per_row and view.disclosure.shows(group)
        ]
        if per_row and max(per_row)[0] > view.result.tolerance:
            ratio, label = max(per_row)
            sentences.append(f"It is {view.ratio(ratio)} for this one: {label}.")
    if not view.result.complete:
        sentences.append("Part of the search stopped at its work budget.")
    return short, " ".join([*sentences, "Groups too small to be checked are not cleared."])


def _where(view: AuditView, group: Estimate | None) -> str:
    if group is None:
        return "among the groups checked"
    who = view.subject(replace(group, excepted=False))
    return f"for everyone else against {who}" if group.excepted else f"for {who}"
