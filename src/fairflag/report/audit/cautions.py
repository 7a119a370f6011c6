"""What must be read with a verdict: its standing, its design's pitfalls, and who was left out."""

from collections.abc import Iterator

import numpy as np

from fairflag.auditing.values import LEAST_SHARE_TO_LEAD
from fairflag.report.audit.conclusion import is_anyone_compared
from fairflag.report.audit.impact import lowest_impact_ratio
from fairflag.report.audit.scorecard import Scorecard
from fairflag.report.audit.view import AuditView
from fairflag.report.figures import percent
from fairflag.report.wording import capitalised
from fairflag.text import counted, listed, quoted

NOTABLE_SHARE = 0.01  # A smaller share of unrecorded values is not worth a line on page one.
MOST_UNRECORDED_TOLD = 2


def audit_cautions(scorecard: Scorecard) -> Iterator[str]:
    """Each caution that applies, as a sentence or two."""
    view = scorecard.view
    if view.result.verdict == "disparity":
        yield "A finding shows a difference. It does not establish the cause."
    yield from possible_totals(view)
    yield from _stopped_early(view)
    if view.design.stratified and is_anyone_compared(view):
        yield from _of_controls(scorecard)
    yield from _of_design(view)
    yield from _unrecorded(scorecard)
    yield from _passed_over(scorecard)
    yield from lowest_impact_ratio(view)
    yield from unassessed(view)
    yield from _spared_by_missing(view)


def possible_totals(view: AuditView) -> Iterator[str]:
    for column, value in view.cells.reading.possible_totals:
        name = quoted(value) if value else "the empty value"
        yield (
            f"In {view.names.columns([column])}, {name} is about as large as all the other values "
            "together. It was read as a group. If it is their total, everyone is counted twice."
        )


def _stopped_early(view: AuditView) -> Iterator[str]:
    search = view.result.search
    if search.cut_short:
        yield (
            "The search stopped early on this wide table. It examined every group of up to "
            f"{counted(search.depth, 'condition')} but only some with more, so it may have missed "
            "one."
        )
    box = search.best_box
    if "budget" in view.result.settings and not box.proved and box.bound is not None:
        yield (
            "The work allowed did not suffice to prove that no group of any shape is more uneven "
            "than those found. The verdict does not rest on that proof."
        )


def _of_controls(scorecard: Scorecard) -> Iterator[str]:
    view = scorecard.view
    words = view.words
    controls = view.names.columns(view.design.controls)
    yield (
        f"An adjusted ratio compares only {words.people} with {view.names.alike}, and a raw one "
        f"compares them all. Allowing for {controls} can also hide a disparity, if it stands in "
        "for a group, so read both."
    )
    yield from _explained_by_controls(scorecard)
    always = view.result.clearance.always_flagged
    if always:
        # Their number is a count of flags, which the rule for small groups has not seen.
        yield (
            f"For some values of {controls}, all {words.people} were {words.verb}. That pulls "
            "adjusted ratios towards 1, so a group is within the limit only if it is also within "
            "it without them."
        )


def _explained_by_controls(scorecard: Scorecard) -> Iterator[str]:
    """Name the largest gap that is beyond the limit only without the controls."""
    view = scorecard.view
    tolerance = view.result.tolerance
    comparisons = scorecard.comparisons
    on_page_one = [each.estimate for each in scorecard.on_page_one()]
    largest_first = sorted(view.values, key=lambda value: -value.rows)
    for each in (*on_page_one, *largest_first):
        if not (each.ratio and each.raw_ratio and view.shows(each)):
            continue
        is_explained = view.burden(each.ratio) <= tolerance < view.burden(each.raw_ratio)
        if is_explained and view.lead is view.audited and not comparisons.is_about_unrecorded(each):
            yield (
                f"{view.names.heading(each)}: allowing for "
                f"{view.names.columns(view.design.controls)} takes the ratio from "
                f"{view.ratio(each.raw_ratio)} to {view.ratio(each.ratio)}."
            )
            return


def _of_design(view: AuditView) -> Iterator[str]:
    words = view.words
    if view.lead.is_complement:
        yield (
            f"This is the hit-rate test. A lower hit rate can mean that a group is {words.flag} on "
            "weaker evidence. Equal hit rates do not show that groups are treated alike."
        )
    if view.design.by_unit:
        yield (
            f"{capitalised(words.people)} count once, as {words.flag} if any of their rows is. "
            "More rows give more chances of that, so read the per-row ratios too."
        )
    if words.events:
        yield (
            "The residents may not be the people who are present, or who could be among the "
            f"{words.events}."
        )
    if words.events and not view.design.cluster:
        yield f"If one person can be in several {words.events}, the ranges are too narrow."
    if not view.design.has_rates:
        yield (
            f"Those {words.verb} are set beside a random sample of everyone, which gives ratios "
            "but no rates."
        )


def _unrecorded(scorecard: Scorecard) -> Iterator[str]:
    """How many have no recorded value, and what among them would overturn the result."""
    view = scorecard.view
    lines = [line for line in scorecard.comparisons.lines if line.unrecorded_share >= NOTABLE_SHARE]
    lines.sort(key=lambda line: -line.unrecorded_share)
    for line in lines[:MOST_UNRECORDED_TOLD]:
        name = line.attribute
        said = (
            f"{capitalised(view.names.column(name))} is not recorded for "
            f"{percent(line.unrecorded_share)} of the {view.words.events or view.words.people}."
        )
        gap = scorecard.comparisons.gaps.get(name)
        # That ratio is worked out from the flags of the unrecorded.
        is_all_shown = all(view.shows(value) for value in view.result.attributes[name])
        if line.overturning_ratio is None or not (
            gap and is_all_shown and view.lead is view.audited
        ):
            yield said
            continue
        sides = view.names.sides(gap.estimate)
        yield (
            f"{said} If among them the ratio of {sides.own} to {sides.other} were "
            f"{view.ratio(line.overturning_ratio)}, the whole gap would be at the limit."
        )


def _passed_over(scorecard: Scorecard) -> Iterator[str]:
    view = scorecard.view
    groups = [
        view.names.group({line.attribute: line.passed_over})
        for line in scorecard.comparisons.lines
        if line.passed_over
    ]
    if groups:
        yield (
            f"No ratio is set against a value that under {LEAST_SHARE_TO_LEAD:.0%} of the "
            f"{view.words.people} hold. That passes over the most {view.words.verb} of all "
            f"({listed(groups, most=3)})."
        )


def _spared_by_missing(view: AuditView) -> Iterator[str]:
    names = []
    for attribute in view.cells.attributes:
        for value in view.result.attributes[attribute.name]:
            gap = value.judged
            if attribute.is_recorded(value.value) or gap is None or not view.shows(value):
                continue
            is_surely_spared = max(view.burden(gap.low), view.burden(gap.high)) < 1
            if is_surely_spared and view.burden(gap.ratio) * view.result.tolerance < 1:
                names.append(attribute.name)
    if names:
        how = "higher" if view.design.lower_is_worse else "lower"
        yield (
            f"{capitalised(view.words.people)} with no recorded "
            f"{view.names.columns(dict.fromkeys(names), 'or')} have a {how} {view.words.rate}. "
            "Check how the data were gathered: a value may be recorded only once somebody looks at "
            "a case."
        )


def unassessed(view: AuditView) -> Iterator[str]:
    result = view.result
    words = view.words
    small = [value for value in view.values if value.rows < result.min_group]
    if small:
        values = (
            f"{counted(len(small), 'value')} with fewer than {words.headcount(result.min_group)}"
        )
        held = "" if view.disclosure.hides_sizes else f", held by {_holders_of_small_values(view)}"
        yield f"Too small to assess: {values}{held}."
    constant = [name for name, values in result.attributes.items() if len(values) == 1]
    if constant:
        yield f"Everyone has the same {view.names.columns(constant)}, so it shows nothing."
    if not is_anyone_compared(view):
        return

    alone = [value for value in view.values if value.status == "no_comparison"]
    partly = [value for value in view.values if value.uncompared and value.other_rows]
    if alone:
        groups = listed((view.names.group(value.group) for value in alone), most=3)
        yield (
            f"Nobody else has {view.names.alike}, or all who do were treated alike, so these could "
            f"not be compared: {groups}."
        )
    elif partly and not view.disclosure.hides_sizes:
        most = max(partly, key=lambda value: value.uncompared)
        yield (
            f"An adjusted ratio leaves out {words.people} with nobody to be compared with: at most "
            f"{most.uncompared:,} for one value ({view.names.group(most.group)})."
        )


def _holders_of_small_values(view: AuditView) -> str:
    cells = view.cells
    holds_one = np.zeros(len(cells), np.bool_)
    for codes in cells.codes.T:
        holds_one |= np.bincount(codes, cells.rows)[codes] < view.result.min_group
    return f"{view.words.headcount(int(cells.rows[holds_one].sum()))} in all"
