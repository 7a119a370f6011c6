"""How an audit's report opens: what was found, how sure that is, and what to do next."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairflag.auditing.clearance import LARGE_SHARE
from fairflag.auditing.estimates import Estimate, inverse
from fairflag.errors import mention
from fairflag.report.audit.comparisons import Compared, LimitStatus
from fairflag.report.audit.each import part_disparities, parts_statement
from fairflag.report.audit.next_steps import after_a_disparity, after_no_verdict
from fairflag.report.audit.scorecard import Scorecard
from fairflag.report.audit.sides import reach_of
from fairflag.report.audit.statements import brief_statements, full_statements
from fairflag.report.audit.view import AuditView
from fairflag.report.audit.zeros import doubt_of_zeros
from fairflag.report.blocks import VERDICT_TITLES, Summary
from fairflag.report.wording import capitalised, paragraph
from fairflag.text import counted, listed

MOST_STATED = 3
ROUND_ODDS = (1000, 500, 200, 100, 50, 20, 10, 5, 2, 1)


def audit_summary(scorecard: Scorecard) -> Summary:
    view = scorecard.view
    if view.result.findings:
        summary = _disparity(scorecard)
    elif view.result.verdict == "disparity":
        summary = _disparity_in_parts(scorecard)
    elif view.result.verdict == "within_tolerance":
        summary = _within_the_limit(scorecard)
    elif is_anyone_compared(view):
        summary = _inconclusive(scorecard)
    else:
        summary = _no_comparison(view)
    by_part = [parts_statement(scorecard)] if scorecard.parts else []
    figures, gist = brief_statements(scorecard, by_part)
    return replace(
        summary,
        title=VERDICT_TITLES[view.result.verdict],
        statements=[*summary.statements, *by_part],
        figures=figures,
        gist=gist,
        tone=view.result.verdict,
    )


def audit_hints(view: AuditView) -> list[str]:
    """What to try where the controls leave nobody to compare."""
    if view.design.stratified and view.result.clearance.groups and not is_anyone_compared(view):
        return [f"Use fewer {mention('controls')}, or `explain`, which adjusts for many columns."]
    return []


def is_anyone_compared(view: AuditView) -> bool:
    assessed = (value for value in view.values if value.ratio is not None)
    return any(value.rows - value.uncompared >= view.result.min_group for value in assessed)


def _disparity(scorecard: Scorecard) -> Summary:
    view = scorecard.view
    comparisons = scorecard.comparisons
    names = view.names
    found = [
        each
        for each in comparisons.disparities
        if not comparisons.is_about_unrecorded(each.estimate)
    ]
    if not found:
        columns = names.columns(
            _columns_of(each.estimate for each in comparisons.disparities), "or"
        )
        return Summary(
            title="",
            conclusion=(
                f"There is a real gap in {view.lead.how_often}, but it was found only for "
                f"{view.words.people} with no recorded {columns}."
            ),
            statements=full_statements(scorecard, comparisons.references[:MOST_STATED]),
            sureness=_chance(view, comparisons.disparities),
            next_step=(
                f"Find out when {columns} goes unrecorded, and which groups those "
                f"{view.words.people} belong to. The gap may come from how the data were gathered."
            ),
        )

    # The comparisons that the user asked for come first, and then any stronger gap.
    stated = comparisons.references[:MOST_STATED]
    asked_for = {each.sides for each in comparisons.references}
    others = [each for each in found if each.sides not in asked_for]
    stated += others[: max(1, MOST_STATED - len(stated))]

    unsure = ""
    if any(each.status == LimitStatus.PROBABLY_BEYOND for each in stated):
        unsure = (
            "Where a range reaches back inside the limit, the gap is real but may be within it."
        )
    return Summary(
        title="",
        conclusion=_real_gaps(view, [each.estimate for each in found]),
        statements=full_statements(scorecard, stated),
        sureness=paragraph(
            _chance(view, comparisons.disparities),
            meaning_of_probably(view),
            unsure,
            doubt_of_zeros(view, stated),
        ),
        next_step=after_a_disparity(view, stated),
    )


def _real_gaps(view: AuditView, found: list[Estimate]) -> str:
    """Say by what people differ. Narrower gaps get a sentence of their own, or lists would nest."""
    first_of_kind: dict[tuple[str, ...], Estimate] = {}
    for estimate in found:
        first_of_kind.setdefault(tuple(estimate.group), estimate)
    kinds = list(first_of_kind.values())
    plain = [kind_of_gap(view, each) for each in kinds if len(each.group) == 1 and not each.within]
    narrower = [each for each in kinds if len(each.group) > 1 or each.within]

    gaps = "is a real gap" if len(found) == 1 else "are real gaps"
    opening = f"There {gaps} in {view.lead.how_often}"
    if not narrower:
        return f"{opening}, {listed(plain, most=3)}."
    if not plain:
        return f"{opening}, {_narrower_kinds(view, narrower)}."
    others = "Another is" if len(narrower) == 1 else "Others are"
    return f"{opening}, {listed(plain, most=3)}. {others} {_narrower_kinds(view, narrower)}."


def _narrower_kinds(view: AuditView, estimates: list[Estimate]) -> str:
    """Gaps in combinations of attributes, and then those inside single strata."""
    combined = [each for each in estimates if not each.within]
    in_strata = [each for each in estimates if each.within]
    kinds = []
    if len(combined) == 1:
        kinds.append(kind_of_gap(view, combined[0]))
    elif combined:
        kinds.append(f"in combinations of {view.names.columns(_columns_of(combined))}")
    if len(in_strata) == 1:
        kinds.append(kind_of_gap(view, in_strata[0]))
    elif in_strata:
        columns = view.names.columns(_columns_of(in_strata))
        controls = view.names.columns(view.design.controls)
        kinds.append(f"by {columns}, each within at least one {controls}")
    return ", and ".join(kinds)


def _disparity_in_parts(scorecard: Scorecard) -> Summary:
    """Under `each`, where the whole shows no disparity and some part does."""
    view = scorecard.view
    column = view.names.column(view.result.settings["each"])
    stated = part_disparities(scorecard)[:MOST_STATED]
    return Summary(
        title="",
        conclusion=(
            f"Taken together, these {view.words.people} show no disparity. Taken by {column}, "
            f"there is a real gap in {view.lead.how_often}."
        ),
        statements=full_statements(scorecard, stated),
        sureness=paragraph(_chance(view, stated), meaning_of_probably(view)),
        next_step=after_a_disparity(view, stated),
    )


def _columns_of(estimates: Iterable[Estimate]) -> list[str]:
    return list(dict.fromkeys(name for estimate in estimates for name in estimate.group))


def kind_of_gap(view: AuditView, estimate: Estimate) -> str:
    kind = f"by {view.names.columns(estimate.group)}"
    if len(estimate.group) > 1:
        kind += " together"
    if estimate.within:
        kind += f" within at least one {view.names.columns(estimate.within)}"
    return kind


def _chance(view: AuditView, found: Sequence[Compared]) -> str:
    """The p-value of the strongest finding, in words. A hidden one's would track its flags."""
    p_values = (
        each.finding.p_value for each in found if each.finding and view.shows(each.estimate)
    )
    p_value = min(p_values, default=1 - view.result.confidence)
    audits = next(n for n in ROUND_ODDS if n * p_value <= 1 + 1e-9)
    return (
        "If all groups were treated alike, chance would give a gap this clear in at most 1 audit "
        f"in {audits:,}."
    )


def meaning_of_probably(view: AuditView) -> str:
    return f"“Probably” gives the range of the true figure, with {view.confidence} confidence."


def _within_the_limit(scorecard: Scorecard) -> Summary:
    view = scorecard.view
    clearance = view.result.clearance
    stated = _worth_stating(scorecard)
    context = f", {view.context()}" if view.context() else ""
    conclusion = f"No gap in {view.lead.how_often} is beyond {view.limit_name}{context}."
    if any(each.is_real for each in stated) or view.result.minor_differences:
        conclusion += " There are real differences, but they are smaller than that."
    return Summary(
        title="",
        conclusion=conclusion,
        statements=full_statements(scorecard, stated),
        sureness=paragraph(
            f"This holds with {view.confidence} confidence for the "
            f"{counted(clearance.groups, 'group')} checked.",
            f"It does not cover {_not_covered(view)}.",
        ),
        next_step=(
            f"These figures call for no change. Audit again when the system or the "
            f"{view.words.people} change, and review separately any small group that is a concern."
        ),
    )


def _not_covered(view: AuditView) -> str:
    """Whom a pass says nothing of."""
    result = view.result
    people = view.words.people
    gaps = [f"groups of fewer than {view.words.headcount(result.min_group)}"]
    if len(result.attributes) > 1:
        gaps.append(f"combinations that hold under {LARGE_SHARE:.0%} of the {people}")
    with_blanks = [
        attribute.name
        for attribute in view.cells.attributes
        if not all(map(attribute.is_recorded, attribute.values))
    ]
    if with_blanks:
        columns = view.names.columns(with_blanks, "or")
        gaps.append(f"the true groups of {people} with no recorded {columns}")
    return listed([*gaps, "any attribute that was not audited"], "or")


def _worth_stating(scorecard: Scorecard) -> list[Compared]:
    """Without a disparity: the comparisons asked for, and the gaps that are real or wide."""
    comparisons = scorecard.comparisons
    real = [
        gap
        for gap in comparisons.gaps.values()
        if gap.is_real or gap.estimate.is_above(scorecard.view.result.tolerance)
    ]
    distinct: dict[object, Compared] = {}
    for each in (*comparisons.references[:MOST_STATED], *real):
        if scorecard.view.shows(each.estimate):
            distinct.setdefault(each.sides, each)
    return list(distinct.values())[: MOST_STATED + 1]


def _inconclusive(scorecard: Scorecard) -> Summary:
    view = scorecard.view
    clearance = view.result.clearance
    stated = _worth_stating(scorecard)
    conclusion = (
        f"No gap in {view.lead.how_often} stands out from chance, but these data cannot rule out "
        f"one beyond {view.limit_name}."
    )
    if view.result.minor_differences or any(each.is_real for each in stated):
        conclusion = (
            f"There are real differences in {view.lead.how_often}. These data cannot show whether "
            f"all are within {view.limit_name}."
        )
    unsettled = [
        each
        for each in stated
        if each.is_real and each.status == LimitStatus.OPEN
        if reach_of(each.estimate.judged, view.result.tolerance).at_one_end
    ]
    if unsettled:
        estimate = unsettled[0].estimate
        side = view.other_side if view.needs_other_side(estimate) else view.lead
        interval = side.interval(estimate)
        assert interval is not None
        conclusion = (
            f"There is a real gap in {side.how_often}, of about {view.ratio(interval.ratio)}. "
            f"These data cannot show whether it is within the limit of {side.limit_text}."
        )
    cleared = f"{clearance.cleared:,}" if clearance.cleared else "none"
    is_all_cleared = clearance.cleared == clearance.groups
    checked = (
        f"Of the {counted(clearance.groups, 'group')} checked, {cleared} could be "
        "shown to be within the limit."
    )
    return Summary(
        title="",
        conclusion=conclusion,
        statements=full_statements(scorecard, stated),
        sureness=paragraph(
            "This is not a pass.",
            "" if is_all_cleared else checked,
            *_obstacles(scorecard),
            _could_hide(view, stated),
            meaning_of_probably(view) if stated else "",
        ),
        next_step=after_no_verdict(scorecard),
    )


def _obstacles(scorecard: Scorecard) -> Iterator[str]:
    """What stands in the way of a pass, other than too few people."""
    view = scorecard.view
    names = view.names
    lines = scorecard.comparisons.lines
    if scorecard.too_often_unrecorded:
        columns = names.columns(scorecard.too_often_unrecorded)
        yield (
            f"Too many {view.words.people} have no recorded {columns}, and a gap could hide among "
            "them."
        )
    uneven = [line.attribute for line in lines if line.varies_by_stratum]
    if uneven or view.result.clearance.uneven:
        by = f" by {names.columns(uneven)}" if uneven else ""
        yield (
            f"The gap{by} differs too much from one {names.columns(view.design.controls)} to "
            "another for its average to settle it."
        )
    if any(part.verdict == "inconclusive" for part in scorecard.parts):
        yield f"A pass must also hold within each {names.column(view.result.settings['each'])}."


def _could_hide(view: AuditView, stated: list[Compared]) -> str:
    """The widest gap that the data leave open, and any other reason for there being no pass."""
    clearance = view.result.clearance
    sentences = []
    if clearance.not_cleared and view.shows(clearance.not_cleared[0]):
        worst = clearance.not_cleared[0]
        largest = clearance.largest_ratio or math.inf
        if largest > view.result.tolerance:
            # That bound is one-sided, and so less than the end of the range that stands beside it.
            largest = max(largest, *map(_far_end, [worst, *(each.estimate for each in stated)]))
            size = "of any size" if math.isinf(largest) else f"of up to {view.ratio(largest)} times"
            sentences.append(f"A gap {size} could have gone unseen.")
        sentences.append(f"The least certain comparison is “{view.names.heading(worst, 3)}”.")
        if worst.per_row:
            sentences.append(f"Per row, the ratio there is {view.ratio(worst.per_row.ratio)}.")
    if clearance.no_comparison:
        groups = counted(clearance.no_comparison, "group has", "groups have")
        sentences.append(f"{groups} nobody with {view.names.alike} to be compared with.")
    if clearance.above_per_row:
        groups = counted(clearance.above_per_row, "group")
        sentences.append(f"Counted row by row, the ratio is beyond the limit for {groups}.")
    return paragraph(*sentences)


def _far_end(estimate: Estimate) -> float:
    """The widest gap in a comparison's range, whichever way round."""
    interval = estimate.judged
    return max(interval.high, inverse(interval.low)) if interval else 1.0


def _no_comparison(view: AuditView) -> Summary:
    people = view.words.people
    controls = view.names.columns(view.design.controls)
    reason = "No attribute has two values that are large enough to assess."
    next_step = f"Collect more {people}, or merge small values into larger groups."
    if view.design.stratified and _controls_decide(view):
        reason = (
            f"The decision follows from {controls} alone: {people} with {view.names.alike} were "
            "all treated alike."
        )
        next_step = (
            f"Audit again without allowing for {controls}, to see on whom that rule falls, and "
            "review whether the rule is justified."
        )
    elif view.design.stratified and view.result.clearance.groups:
        reason = f"Too few {people} of different groups have {view.names.alike}."
        next_step = "Audit again, allowing for fewer columns or for broader values of them."
    return Summary(
        title="",
        conclusion=f"No comparison was possible. {reason}",
        sureness=(
            f"This is not a pass. {capitalised(view.lead.how_often)} may still differ by group."
        ),
        next_step=next_step,
    )


def _controls_decide(view: AuditView) -> bool:
    """Every stratum is all flagged or all unflagged, and not just because each is one person."""
    cells = view.cells
    people = np.bincount(cells.strata, cells.rows)
    flagged = np.bincount(cells.strata, cells.flagged)
    is_uniform = (flagged == 0) | (flagged == people)
    return bool(is_uniform.all() and people.max() >= view.result.min_group)
