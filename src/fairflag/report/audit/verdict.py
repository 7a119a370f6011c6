"""The verdict in plain sentences: what was found, what was ruled out, and what could still hide."""

import math
from dataclasses import replace

from fairflag.report import figures
from fairflag.report.audit.findings import statement, sureness
from fairflag.report.audit.values import stricter_clearing
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Answer
from fairflag.report.wording import text_of
from fairflag.text import counted, listed

WITHHELD = ("Hidden", "The figure would reveal the flags of very few people.")
TITLES = {
    "disparity": "Disparity found",
    "within_tolerance": "Within tolerance",
    "inconclusive": "Inconclusive",
}


def headline(view: AuditView) -> str:
    """What a reader should take away."""
    result, words = view.result, view.words
    if result.findings:
        first = result.findings[0]
        text = f"{statement(view, first)} {sureness(view, first)}"
        is_surest = first.beyond_tolerance or not result.beyond_tolerance
        return text if is_surest else f"{text} Another gap is surely {view.beyond} it."
    if not _any_compared(view):
        why = "No attribute has two values that are large enough to assess."
        if view.design.stratified and result.clearance.groups:
            why = (
                f"Too few {words.people} of different groups have {view.same}. Use fewer "
                "controls, or try `fairflag explain`, which can adjust for many columns."
            )
        return f"No comparison was possible. {why}"
    if result.verdict == "inconclusive":
        return "No disparity was found, but these data cannot rule one out."
    among = f", among {words.people} with {view.same}" if view.design.stratified else ""
    return (
        f"No disparity was found, and none of the groups checked is {words.verb} more than "
        f"{view.tolerance} times as often as those it was compared with{among}."
    )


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


def what_would_settle(view: AuditView) -> str:
    """Why an inconclusive verdict is one: the attributes cleared, and what the rest would take."""
    lines, people = view.result.scorecard, view.words.people
    cleared = [text_of(line.attribute) for line in lines if line.status == "cleared"]
    sizes = {text_of(line.attribute): line.more_people for line in lines if line.status == "open"}
    overall = view.result.clearance.more_people
    if overall and overall not in sizes.values():
        sizes["the intersections"] = overall
    needs = listed((f"{more:,} for {name}" for name, more in sizes.items() if more), most=5)
    text = f"Inconclusive is not a pass. Cleared: {listed(cleared, most=5) or 'no attribute'}."
    if needs:
        text += f" If the rates are as they seem, clearing takes more {people}: about {needs}."
    if stuck := [name for name, more in sizes.items() if not more]:
        text += f" More {people} alone may not clear {listed(stuck, 'or', most=5)}."
    return text


def _any_compared(view: AuditView) -> bool:
    assessed = (value for value in view.values if value.ratio is not None)
    return any(value.rows - value.uncompared >= view.result.min_group for value in assessed)


def _affected(view: AuditView) -> tuple[str, str]:
    result = view.result
    first, *others = result.findings
    short, text = WITHHELD
    if view.design.has_rates:
        short = view.words.headcount(first.rows)
        text = f"That is {figures.percent(first.rows, result.rows)} of those audited."
    elif view.disclosure.shows(first):
        short = f"{view.shares(first)[1]} of everyone"
        text = "That is their share of the random sample."
    if others:
        text += f" The audit found {counted(len(others), 'more group')}; they may overlap."
    return short, text


def _how_much(view: AuditView) -> tuple[str, str]:
    first, words = view.result.findings[0], view.words
    if not view.disclosure.shows(first):
        return WITHHELD
    own, other = view.shares(first)
    excess = f"about {abs(first.excess):,.0f} {words.excess}"
    if not view.design.has_rates:
        return f"{own} of the flags", f"That is {excess}."
    text = f"That is their {words.rate}, and the others'. The gap comes to {excess}"
    if view.design.stratified:
        text += f" after the controls. Without them, the raw ratio is {view.ratio(first.raw_ratio)}"
    if per_row := first.per_row:
        text += f". Per row, the ratio is {view.ratio(per_row.ratio)}"
    return f"{own} against {other}", f"{text}."


def _how_sure(view: AuditView) -> tuple[str, str]:
    first = view.result.findings[0]
    text, name, interval = _chance(view, first.p_value), "ratio", first.interval
    if view.rests_on_complement(first):
        name, interval = view.complement_name, first.complement
    if view.disclosure.shows(first):
        text += f" With {view.confidence} confidence, the {name} is {view.span(interval)}."
    return "More than chance", text


def _chance(view: AuditView, p_value: float) -> str:
    shuffles = view.result.search.deals
    as_uneven = round(p_value * (shuffles + 1)) - 1  # The data count as one of the p-value's cases.
    # A shuffle counts if it ranks as high in any family of groups, so a few can tie with the data.
    count = f"at most {as_uneven}" if p_value < 0.01 else f"{as_uneven:,}"
    return (
        f"Of {shuffles:,} random shuffles of the flags, {count if as_uneven else 'none'} gave a "
        f"group this uneven (p = {figures.p_value(p_value, view.result.confidence)})."
    )


def _nothing_found(view: AuditView) -> tuple[str, str]:
    result = view.result
    chance = _chance(view, result.p_value)
    if minor := result.minor_differences:
        differ = counted(len(minor), "group differs", "groups differ")
        text = f"{differ} by more than chance, at a ratio within the tolerance. {chance}"
        return "Smaller differences", text
    if result.p_value <= 1 - result.confidence + 1e-12:
        text = f"{chance} But no distinct group was shown to be beyond the tolerance."
        return "Some unevenness", text
    return "Nothing beyond chance" if _any_compared(view) else "Nothing could be tested", chance


def _ruled_out(view: AuditView) -> tuple[str, str]:
    result, clearance = view.result, view.result.clearance
    if not clearance.groups:
        return "Nothing", "No group is large enough to assess."
    text = f"The groups are each value held by {result.min_group:,} or more {view.words.people}"
    if result.search.depth > 1:
        text += f", and each group of up to {result.search.depth} conditions that holds 5% of them"
    if clearance.pairs:
        text += f". Pairs of values cleared: {clearance.pairs_cleared:,} of {clearance.pairs:,}"
    return (
        f"{clearance.cleared:,} of {counted(clearance.groups, 'group')} cleared",
        f"Cleared means that a ratio above {view.tolerance}, either way round, is ruled out with "
        f"{view.confidence} confidence. {text}.",
    )


def _could_hide(view: AuditView) -> tuple[str, str]:
    clearance, shows = view.result.clearance, view.disclosure.shows
    largest = math.inf if clearance.largest_ratio is None else clearance.largest_ratio
    size = f"of up to {figures.ratio(largest, (view.result.tolerance,))}"
    short, sentences = f"A ratio {'of any size' if math.isinf(largest) else size}", list[str]()
    if clearance.not_cleared and not shows(clearance.not_cleared[0]):
        short, *sentences = WITHHELD
    elif clearance.not_cleared:
        worst = clearance.not_cleared[0]
        who, others = view.subject(replace(worst, excepted=False)), view.others(worst)
        sentences.append(f"The gap could be widest between {who} and {others}.")
        if worst.per_row:
            sentences.append(f"Per row, the ratio there is {view.ratio(worst.per_row.ratio)}.")
    if clearance.not_cleared and view.design.stratified:
        sentences.append(stricter_clearing(view))
    if clearance.no_comparison:
        groups = counted(clearance.no_comparison, "group has", "groups have")
        sentences.append(f"{groups} no comparison among people with the same controls.")
    if clearance.above_per_row:
        groups = counted(clearance.above_per_row, "group")
        sentences.append(f"The per-row ratio is above the tolerance for {groups}.")
    if not view.result.complete:
        sentences.append("Part of the search stopped at its work budget.")
    return short, " ".join([*sentences, "Groups too small to be checked are not cleared."])
