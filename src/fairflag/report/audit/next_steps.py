"""What to do after an audit. A next step is about evidence or review, and is never legal advice."""

from collections.abc import Iterator, Sequence

from fairflag.report.audit.comparisons import Compared
from fairflag.report.audit.scorecard import Scorecard
from fairflag.report.audit.view import AuditView
from fairflag.report.wording import paragraph
from fairflag.text import listed

REVIEW = "have a sample of the decisions on both sides reviewed"


def after_a_disparity(view: AuditView, stated: Sequence[Compared]) -> str:
    found = [each.estimate for each in stated if each.is_disparity]
    if found and all(estimate.within for estimate in found):
        return f"Find out what is done differently where these gaps lie, and {REVIEW}."
    if view.lead.is_complement:
        return f"Find out on what evidence each group was {view.words.flag}, and {REVIEW}."
    if view.design.stratified:
        controls = view.names.columns(view.design.controls)
        return (
            f"Allowing for {controls} does not remove the gap. Find out whether other facts "
            f"account for it, and {REVIEW}."
        )
    subject = view.words.events or view.words.people
    return f"Find out whether other facts about these {subject} account for the gap, and {REVIEW}."


def after_no_verdict(scorecard: Scorecard) -> str:
    """What would settle an inconclusive audit."""
    view = scorecard.view
    more_people = list(_more_people(scorecard))
    cluster = view.result.settings.get("cluster")
    if more_people and cluster:
        column = view.names.column(cluster)
        more_people.append(f"More from the same {column} would count for less than that assumes.")
    steps = paragraph(*_other_than_more_people(scorecard), *more_people)
    if steps:
        return steps
    if any(part.verdict == "inconclusive" for part in scorecard.parts):
        column = view.names.column(view.result.settings["each"])
        return f"Collect more data for each {column} that is not settled, and audit again."
    return (
        f"More {view.words.people} alone may not settle it. Have a sample of the decisions "
        "reviewed for the groups that are least certain."
    )


def _other_than_more_people(scorecard: Scorecard) -> Iterator[str]:
    view = scorecard.view
    constant = [name for name, values in view.result.attributes.items() if len(values) == 1]
    if constant:
        yield f"Audit again without {view.names.columns(constant)}, which has only one value."
    unrecorded = [name for name in scorecard.too_often_unrecorded if name not in constant]
    if unrecorded:
        columns = view.names.columns(unrecorded)
        yield (
            f"Find the missing {columns} of a random sample of those who lack it, and audit again."
        )
    if view.result.clearance.uneven:
        controls = view.names.columns(view.design.controls)
        yield f"Audit each {controls} by itself, to see where the gap is widest."


def _more_people(scorecard: Scorecard) -> Iterator[str]:
    """More people would clear a gap that looks small, and confirm one that looks too wide."""
    view = scorecard.view
    result = view.result
    people = view.words.people
    gaps = scorecard.comparisons.gaps
    # A figure for a hidden gap would move with its flags.
    lines = [
        line
        for line in scorecard.comparisons.lines
        if line.attribute in gaps and view.shows(gaps[line.attribute].estimate)
    ]
    too_wide = [line for line in lines if line.gap and line.gap.is_above(result.tolerance)]
    if too_wide:
        columns = view.names.columns(line.attribute for line in too_wide)
        fewest = min(filter(None, (line.people_to_confirm for line in too_wide)), default=0)
        amount = f"About {fewest:,} more {people}" if fewest else "More data"
        yield (
            f"The widest gap by {columns} looks to be beyond the limit. {amount} would confirm a "
            "disparity, if it is as wide as it looks. Meanwhile, have a sample of those decisions "
            "reviewed."
        )
    elif result.clearance.more_people and not result.each:
        yield (
            f"Collect about {result.clearance.more_people:,} more {people} and audit again. If the "
            "rates stay as they are, that should settle it."
        )
        return
    amounts = [
        f"{line.more_people:,} for {view.names.column(line.attribute)}"
        for line in lines
        if line.more_people
    ]
    if amounts:
        yield (
            f"If the rates stay as they are, more {people} would show that the gaps are within the "
            f"limit: about {listed(amounts, most=3)}."
        )
