"""The verdict in plain sentences: what was found, what was ruled out, and what could still hide."""

import math

from fairflag.auditing.estimates import Estimate
from fairflag.report import figures
from fairflag.report.audit.findings import doubts, gap_of, preface, statement
from fairflag.report.audit.scorecard import Scorecard
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Answer, Verdict
from fairflag.text import counted, listed

MOST_STATED = 3
TITLES = {
    "disparity": "Disparity found",
    "within_tolerance": "Within tolerance",
    "inconclusive": "Inconclusive",
}


def verdict(scorecard: Scorecard) -> Verdict:
    """The findings and then the gaps that only echo them, or else why there are none."""
    view, gaps = scorecard.view, scorecard.disparities
    found = [gap_of(finding, gaps) or finding for finding in view.result.findings]
    found = [*{id(each): each for each in (*found, *gaps.values())}.values()]
    tone, stated = view.result.verdict, found[:MOST_STATED]
    if not found:
        return Verdict(TITLES[tone], [_no_disparity(view)], tone)
    closing = [_chance(view, min(finding.p_value for finding in view.result.findings))]
    closing += [_sureness(view, stated), *doubts(view, stated)]
    if left := len(found) - len(stated):
        closing.append(f"{counted(left, 'more disparity is', 'more disparities are')} below.")
    sentences = [statement(view, each) for each in stated]
    return Verdict(TITLES[tone], sentences, tone, preface(view), " ".join(closing))


def hints(view: AuditView) -> list[str]:
    """What to try where the controls leave nobody to compare."""
    is_stuck = view.design.stratified and view.result.clearance.groups and not _any_compared(view)
    return ["Use fewer --controls, or `fairflag explain`, which adjusts for many."] * bool(is_stuck)


def answers(view: AuditView) -> list[Answer]:
    """Without a finding: a reader's first questions, each with its answer."""
    if view.result.findings:
        return []
    return [
        Answer("What was found", *_nothing_found(view)),
        Answer("What was ruled out", *_ruled_out(view)),
        Answer("What could still hide", *_could_hide(view)),
    ]


def _no_disparity(view: AuditView) -> str:
    result, words = view.result, view.words
    if not _any_compared(view):
        why = "No attribute has two values that are large enough to assess."
        if view.design.stratified and result.clearance.groups:
            why = f"Too few {words.people} of different groups have {view.same}."
        return f"No comparison was possible. {why}"
    if result.verdict == "inconclusive":
        return "No disparity was found, but these data cannot rule one out."
    among = f", among {words.people} with {view.same}" if view.design.stratified else ""
    return (
        f"No disparity was found, and none of the groups checked is {words.verb} more than "
        f"{result.tolerance:.12g} times as often as those it was compared with{among}."
    )


def _sureness(view: AuditView, stated: list[Estimate]) -> str:
    """Whether the data put the ratios beyond the tolerance, or only beyond 1."""
    places = zip(("first", "second", "third"), stated, strict=False)
    unsure = [place for place, gap in places if not gap.is_beyond(view.result.tolerance)]
    each = "Each" if stated[1:] else "The"
    if not unsure:
        return f"{each} gap is surely beyond {view.limit_name}."
    which = f"the {listed(unsure)}" if stated[1:] else "it"
    return f"{each} gap is real, but {which} may lie within {view.limit_name}."


def _any_compared(view: AuditView) -> bool:
    assessed = (value for value in view.values if value.ratio is not None)
    return any(value.rows - value.uncompared >= view.result.min_group for value in assessed)


def _chance(view: AuditView, p_value: float) -> str:
    shuffles = view.result.search.deals
    as_uneven = round(p_value * (shuffles + 1)) - 1  # The data count as one of the p-value's cases.
    # A shuffle counts if it ranks as high in any family of groups, so a few can tie with the data.
    count = f"at most {as_uneven}" if p_value < 0.01 else f"{as_uneven:,}"
    return (
        f"Of {shuffles:,} random shuffles of who was {view.words.verb}, "
        f"{count if as_uneven else 'none'} looked this uneven "
        f"(p = {figures.p_value(p_value, view.result.confidence)})."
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
    text = f"The groups are each value with {view.words.headcount(result.min_group)} or more"
    if result.search.depth > 1:
        text += ", and each combination that holds 5% of them"
    if clearance.pairs:
        text += f". Pairs of values cleared: {clearance.pairs_cleared:,} of {clearance.pairs:,}"
    return (
        f"{clearance.cleared:,} of {counted(clearance.groups, 'group')} cleared",
        f"A cleared group is within the tolerance, with {view.confidence} confidence. {text}.",
    )


def _could_hide(view: AuditView) -> tuple[str, str]:
    clearance, shows = view.result.clearance, view.disclosure.shows
    largest = math.inf if clearance.largest_ratio is None else clearance.largest_ratio
    size = f"of up to {figures.ratio(largest, (view.result.tolerance,))}"
    short, sentences = f"A ratio {'of any size' if math.isinf(largest) else size}", list[str]()
    if clearance.not_cleared and not shows(clearance.not_cleared[0]):
        short, *sentences = "Hidden", f"It would tell of very few {view.words.people}."
    elif clearance.not_cleared:
        worst = clearance.not_cleared[0]
        who, others = view.people(worst.group), view.others(worst.against)
        sentences.append(f"The gap could be widest between {who} and {others}.")
        if worst.per_row:
            sentences.append(f"Per row, the ratio there is {view.ratio(worst.per_row.ratio)}.")
    if clearance.not_cleared and view.design.stratified:
        sentences.append("With controls, clearing takes more than a narrow range: see the method.")
    if clearance.no_comparison:
        groups = counted(clearance.no_comparison, "group has", "groups have")
        sentences.append(f"{groups} nobody with {view.same} to be compared with.")
    if clearance.above_per_row:
        groups = counted(clearance.above_per_row, "group")
        sentences.append(f"The per-row ratio is above the tolerance for {groups}.")
    if not view.result.complete:
        sentences.append("Part of the search stopped at its work budget.")
    return short, " ".join([*sentences, "Groups too small to be checked are not cleared."])
