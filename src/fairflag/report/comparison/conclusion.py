"""Page one of a comparison: whether there is a disparity, what to do about it, and how sure."""

import math
from collections.abc import Iterator

from fairflag.modelling.comparing.result import GainAndCost, MethodResult
from fairflag.modelling.comparing.weighing import LEAST_GAIN, MOST_COST, MOST_FLAGS
from fairflag.report.blocks import Fact, Statement, Summary, Tone
from fairflag.report.comparison.view import ComparisonView, whole_percent
from fairflag.report.figures import percent
from fairflag.report.wording import capitalised, origin_of_limit, paragraph
from fairflag.text import counted, listed

_AS_MANY = 0.02  # Counts of flags that differ by less than this share are as many.
_AUDIT_VERDICTS = {
    "disparity": "has a real gap between groups",
    "within_tolerance": "is within the limit",
    "inconclusive": "shows no clear gap between groups, though these data cannot rule one out",
}
_WORTH = {
    "worth it": "The gain is worth its cost.",
    "too close to call": "Whether the gain is worth its cost is too close to call.",
    "costs too much": "The gain costs too much.",
    "no clear gain": "It is not clearly more even.",
}


def comparison_summary(view: ComparisonView) -> Summary:
    title, advice, next_step = _advice(view)
    tone: Tone = view.base.audit.verdict if view.base.audit else ""
    return Summary(
        title=title,
        conclusion=paragraph(_today(view), advice),
        statements=list(_statements(view)),
        sureness=_sureness(view),
        next_step=next_step,
        figures=[_figure(view, method) for method in _leader_second(view)],
        gist=_figure(view, view.leader or view.base),
        tone=tone,
    )


def comparison_limit(view: ComparisonView) -> str:
    """What the limit is, and who chose it."""
    tolerance = view.comparison.tolerance
    return paragraph(
        f"The limit is that no group should be {view.flagged} more than {tolerance:g} times as "
        f"often as another, which is a Fairness of {1 / tolerance:.2f}.",
        origin_of_limit(tolerance),
        "The limit does not decide whether any law is kept.",
    )


def _today(view: ComparisonView) -> str:
    """Whether the base has a disparity."""
    name = view.title(view.base)
    if view.base.name in view.existing:
        subject = f"The system in use ({name})"
    else:
        subject = f"The plain detector ({name}), which ignores groups,"
    if view.base.audit is None:
        return f"{subject} {view.flagged} nobody or everybody, so there is nothing to audit."
    return f"{subject} {_AUDIT_VERDICTS[view.base.audit.verdict]}."


def _advice(view: ComparisonView) -> tuple[str, str, str]:
    """The title, the sentence that gives the recommendation, and the next step."""
    comparison = view.comparison
    leader = view.leader
    if view.base.tolerance_status == "met":
        return (
            "No evening out is needed",
            "It needs no evening out.",
            "Audit it again as new cases come in, since a gap can open later.",
        )
    if leader is None or leader.change is None:
        return (
            "Nothing to set against it",
            "No other method could be compared with it.",
            "Compare it with a method that evens out its flags.",
        )
    name = view.title(leader)
    if comparison.recommended:
        advice = f"We recommend {_quoted(name)}, which is more even at a cost that is worth it."
        if leader.added_flags and leader.added_flags.against_chance != "better":
            advice += " But the flags that it adds may be no better than flags given at random."
        if comparison.as_good:
            others = listed(_quoted(view.title(comparison[other])) for other in comparison.as_good)
            advice += f" Against {others} it is too close to call."
        return f"Recommended: {name}", advice, _before_use(view, leader)
    if leader.change.verdict == "too close to call":
        evidence = "known outcomes" if comparison.label else "rows"
        return (
            "Too close to call",
            f"{_quoted(name)} is more even, but its cost may or may not be worth it.",
            f"Gather more {evidence} and compare again, or decide what cost can be accepted.",
        )
    if leader.change.verdict == "costs too much":
        return (
            "No change is recommended",
            f"{_quoted(name)} is the most even of the others, but it costs too much.",
            "Find out which columns go with the gap, and whether each of them is justified.",
        )
    return (
        "No change is recommended",
        "No other method is clearly more even.",
        "Find out which columns go with any gap, or compare again with more rows.",
    )


def _quoted(name: str) -> str:
    """A method's name may hold a comma, so a sentence sets it apart."""
    return f"“{name}”"


def _before_use(view: ComparisonView, method: MethodResult) -> str:
    step = (
        "Try it beside the present system on new cases, and audit its flags before relying on it."
    )
    if method.uses_groups == "inferred":
        return f"{step} It infers each person's group, so have that reviewed first."
    if method.uses_groups == "when scoring":
        return f"{step} It reads each person's group, which many laws forbid."
    return step


def _statements(view: ComparisonView) -> Iterator[Statement]:
    base_audit = view.shown.audit_summary(view.base)
    if base_audit and base_audit.tone == "disparity" and base_audit.statements:
        first = base_audit.statements[0]
        yield Statement(f"Before any change. {first.subject}", first.text)
    yield Statement("How even", _evenness(view))
    leader = view.leader
    if leader is None or leader.change is None or not view.shown.shows_total:
        return
    yield Statement("The cost", _cost(view, leader, leader.change))
    if leader.added:
        yield Statement("The flags that move", _moved_flags(view, leader))


def _evenness(view: ComparisonView) -> str:
    meaning = (
        f"Fairness is the share {view.flagged} in the group with the lowest, divided by that in "
        "the group with the highest, so 1 is even."
    )
    methods = [method for method in (view.base, view.leader) if method and view.estimate(method)]
    if not methods:
        return f"{meaning} Here it is unknown, or would tell of very few {view.people}."
    values = [f"{view.fairness(method)} for {_quoted(view.title(method))}" for method in methods]
    remaining = ""
    leader = view.leader
    if leader and leader.tolerance_status == "not met":
        remaining = f"{_quoted(view.title(leader))} is still beyond the limit."
    elif leader and leader.audit and leader.audit.verdict == "disparity":
        remaining = f"An audit of {_quoted(view.title(leader))} still finds a gap."
    return paragraph(meaning, f"It is {', and '.join(values)}.", remaining)


def _cost(view: ComparisonView, method: MethodResult, change: GainAndCost) -> str:
    base = view.base
    flags = f"With {counted(method.flagged, 'flag')} against {base.flagged:,}"
    if math.isclose(method.flagged, base.flagged, rel_tol=_AS_MANY):
        flags = "With as many flags"
    too_many = ""
    if method.flagged > MOST_FLAGS * base.flagged:
        too_many = "Any rates can be evened by flagging so many."
    if not (method.accuracy and base.accuracy and base.accuracy.detected):
        return paragraph(
            f"{flags}, it replaces {whole_percent(change.cost)} of the most suspect "
            f"{view.people} within a group (probably {view.cost_range(change)}).",
            "Without known outcomes, nobody can say how many true cases that loses.",
            too_many,
        )
    caught = f"{counted(method.accuracy.detected, 'true case')} against {base.accuracy.detected:,}"
    return paragraph(
        f"{flags}, it catches {caught}.",
        f"Flag for flag, that is {_fewer_or_more(change.cost)} (probably from "
        f"{_fewer_or_more(change.cost_high)} to {_fewer_or_more(change.cost_low)}).",
        too_many,
    )


def _fewer_or_more(cost: float) -> str:
    return f"{whole_percent(abs(cost))} {'more' if cost < 0 else 'fewer'}"


def _moved_flags(view: ComparisonView, method: MethodResult) -> str:
    moves = f"It adds {counted(method.added, 'flag')} and removes {method.removed:,}."
    added = method.added_flags
    if added is None:
        return f"{moves} With no outcomes for those added, they may be no better than chance."
    verdicts = {
        "better": "So they are right more often than chance.",
        "worse": "So they are right less often than chance.",
        "unclear": "So they may be right no more often than chance.",
    }
    known = "" if added.known == method.added else " with a known outcome"
    return paragraph(
        moves,
        f"Of those added{known}, {percent(added.right, added.known)} are true cases. Picking at "
        f"random among the others would find {percent(added.chance_rate)}.",
        verdicts[added.against_chance],
    )


def _sureness(view: ComparisonView) -> str:
    comparison = view.comparison
    rows = f"{comparison.held_out_rows:,} rows"
    if comparison.splits > 1:
        basis = (
            f"Each method was trained {comparison.splits} times, and each of {rows} was judged by "
            "a model that had not seen it."
        )
    elif comparison.splits:
        basis = f"Each method was trained once, and judged on {rows} that it had not seen."
    else:
        basis = f"Nothing was trained, so all {rows} were compared as they are."
    change = view.leader.change if view.leader else None
    if change is None:
        return basis
    gain = "The gain in Fairness is more than chance would give."
    if change.verdict == "no clear gain":
        gain = f"Any gain in Fairness is under {LEAST_GAIN}, or may be chance."
    return paragraph(
        basis,
        gain,
        f"We call a cost worth it if its whole range is under the gain and under {MOST_COST:.0%}.",
        f"“Probably” means with {100 * view.confidence:g}% confidence.",
    )


def _leader_second(view: ComparisonView) -> list[MethodResult]:
    """A study shows only the first few figures, and the advice rests on these two."""
    fair_first = sorted(view.others, key=lambda method: method.uses_groups == "never")
    return [view.base, *sorted(fair_first, key=lambda method: method is not view.leader)]


def _figure(view: ComparisonView, method: MethodResult) -> Fact:
    line = f"Fairness is {view.fairness(method)}, where 1 is even."
    if method.accuracy and view.shown.shows_total:
        line += f" It catches {counted(method.accuracy.detected, 'true case')}."
    if method.change:
        line += f" {_WORTH[method.change.verdict]}"
    return capitalised(view.title(method)), line
