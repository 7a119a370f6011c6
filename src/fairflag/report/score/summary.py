"""How a score's report opens: what was found, how sure that is, and what to do next."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from fairflag.auditing.estimates import Finding
from fairflag.auditing.unrecorded import MOST_UNRECORDED
from fairflag.report.audit.conclusion import MOST_STATED, meaning_of_probably
from fairflag.report.blocks import VERDICT_TITLES, Answer, Fact, Statement, Summary
from fairflag.report.score.calibration import (
    calibration_statement,
    calibration_status,
    outcome_name,
)
from fairflag.report.score.gaps import MOST_CHARTED, gap_statement, gap_status
from fairflag.report.score.view import ScoreView, attribute_of
from fairflag.report.wording import paragraph
from fairflag.score_auditing.result import Calibration, ScoreGap
from fairflag.text import counted


def score_summary(view: ScoreView) -> Summary:
    result = view.result
    title = VERDICT_TITLES[result.verdict]
    if result.miscalibrated:
        gaps = {
            "disparity": "Disparity found, and",
            "within_tolerance": "The gaps are within the limit, but",
            "inconclusive": "The gaps are not settled, and",
        }
        title = f"{gaps[result.verdict]} a score does not mean the same for everybody"
    figures = _figures(view)
    rests_on_calibration = result.miscalibrated and result.verdict != "disparity"
    return Summary(
        title=title,
        conclusion=paragraph(_of_gaps(view), _of_calibration(view)),
        statements=list(_statements(view)),
        sureness=_sureness(view),
        next_step=_next_step(view),
        figures=figures,
        gist=figures[1] if rests_on_calibration and view.gaps else next(iter(figures), None),
        tone="disparity" if result.miscalibrated else result.verdict,
    )


def score_answers(view: ScoreView) -> Iterator[Answer]:
    """What the search of combinations found, and what calibration can and cannot promise."""
    result = view.result
    finding = _further_finding(view)
    if finding and _with_status(view, "disparity"):  # Or the summary has said it.
        yield Answer("Other groups", "A further gap", str(_finding_statement(view, finding)))
    if result.auc:
        text = (
            "Where positive outcomes are more common in one group, no imperfect score can both "
            "mean the same for everybody and have equal error rates at every cut. Which matters "
            "more is a choice of policy, and passing one test does not answer the other."
        )
        yield Answer("Equal meaning and equal errors", "Not both, if base rates differ", text)


def _with_status(view: ScoreView, status: str) -> list[str]:
    return [line.attribute for line in view.result.scorecard if line.status == status]


def _of_gaps(view: ScoreView) -> str:
    result = view.result
    how_often = view.audit.audited.how_often
    found = [gap for gap in view.leaders if gap.status == "disparity"]
    if found:
        return _of_disparities(view, found)
    if result.verdict == "disparity":
        return (
            f"Where {view.score} is {_chosen(view)}, one group has a gap in {how_often} that is "
            "beyond the limit."
        )
    if result.verdict == "within_tolerance":
        return (
            f"The gaps by {view.names.columns(result.values)} are within the limit, "
            f"{_central_cuts(view)}."
        )
    if not any(cut.interval for gap in result.gaps for cut in gap.by_cut):
        return f"No two groups have enough {view.audit.words.people} to be compared."
    real = [attribute_of(gap) for gap in result.gaps if any(cut.significant for cut in gap.by_cut)]
    found_so_far = f"No gap was found at any cut of {view.score}"
    if real:
        columns = view.names.columns(dict.fromkeys(real))
        found_so_far = f"There is a real gap by {columns} at some cuts of {view.score}"
    elif result.audit.findings:
        found_so_far = f"There are signs of a gap where {view.score} is {_chosen(view)}"
    still_open = _with_status(view, "open")
    which = f"by {view.names.columns(still_open)}" if still_open else "of smaller groups"
    return f"{found_so_far}. These data cannot show that the gaps {which} are within the limit."


def _of_disparities(view: ScoreView, gaps: Sequence[ScoreGap]) -> str:
    """Name the attributes that are surely beyond the limit apart from those that probably are."""
    sure = [gap for gap in gaps if any(cut.beyond_tolerance for cut in gap.by_cut)]
    first = sure or gaps
    share = min(
        fmean(cut.above_tolerance and not view.is_mild(cut) for cut in gap.by_cut) for gap in first
    )
    cuts = "most cuts" if share > 1 / 2 else "some cuts"
    noun, verb = ("gap", "is") if len(first) == 1 else ("gaps", "are")
    said = (
        f"At {'every cut' if share == 1 else cuts} of {view.score}, the {noun} by "
        f"{view.names.columns(map(attribute_of, first))} in {view.audit.audited.how_often} {verb} "
        f"{'' if sure else 'probably '}beyond the limit."
    )
    others = view.names.columns(attribute_of(gap) for gap in gaps if gap not in first)
    return paragraph(said, f"At some cuts, that is probably so by {others} too." if others else "")


def _central_cuts(view: ScoreView) -> str:
    first, last = view.result.central_cuts
    if first == last:
        return f"where {view.score} is {view.cut(first)}"
    return f"at every cut of {view.score} from “{view.cut(first)}” to “{view.cut(last)}”"


def _of_calibration(view: ScoreView) -> str:
    result = view.result
    if "label" not in result.settings:
        return ""
    if not result.calibration:
        return "Too few outcomes are known, or they are all alike, to test what a score means."

    def columns(statuses: Iterable[str]) -> str:
        lines = (line for line in result.calibration if line.status in statuses)
        return view.names.columns(line.attribute for line in lines)

    same = f"With the same score, {outcome_name(view)}"
    if result.miscalibrated:
        return f"{same} differs by {columns(['differs'])}."
    if not columns(["open"]):
        return f"{same} is alike to within the limit."
    if all(line.pairs[0].status == "cleared" for line in result.calibration):
        return f"{same} is alike for the largest groups. For others, a difference is not ruled out."
    return f"{same} was not found to differ, but by {columns(['open'])} that is not ruled out."


def _statements(view: ScoreView) -> Iterator[Statement]:
    found = [gap for gap in view.leaders if gap.status == "disparity"]
    # Of a gap that could be chance, the strongest of many cuts would only mislead.
    real = [gap for gap in view.leaders if any(cut.significant for cut in gap.by_cut)]
    differing = [line for line in view.result.calibration if line.status == "differs"]
    for gap in (found or real)[: MOST_STATED - bool(differing)]:
        yield gap_statement(view, gap)
    if view.result.audit.findings and not found:
        yield _finding_statement(view, _surest_finding(view))
    for line in differing[:1]:
        yield calibration_statement(view, line)


def _surest_finding(view: ScoreView) -> Finding:
    return min(view.result.audit.findings, key=lambda finding: not finding.beyond_tolerance)


def _further_finding(view: ScoreView) -> Finding | None:
    """The strongest that no gap between two values could show."""
    with_disparity = set(_with_status(view, "disparity"))
    for finding in view.result.audit.findings:
        is_of_another_kind = finding.within or not with_disparity.issuperset(finding.group)
        if is_of_another_kind and view.audit.shows(finding):
            return finding
    return None


def _finding_statement(view: ScoreView, finding: Finding) -> Statement:
    subject, text = view.audit.statement(finding)
    return Statement(subject, paragraph(f"This is at {_chosen(view)}.", text))


def _chosen(view: ScoreView) -> str:
    return view.cut(view.result.chosen_cut)


def _sureness(view: ScoreView) -> str:
    result = view.result
    cuts = counted(len(result.thresholds), "cut")
    sentences = [f"The ranges allow for having tried {cuts} and every pair of values."]
    if result.verdict == "inconclusive":
        sentences.insert(0, "This is not a pass.")
    if result.verdict == "within_tolerance":
        if result.central_cuts != (result.thresholds[0], result.thresholds[-1]):
            sentences.append("Rarer cuts show no gap beyond the limit, but are not cleared.")
        sentences.append(
            "The pass does not cover small groups, or combinations at other cuts than "
            f"{_chosen(view)}."
        )
    lines = result.audit.scorecard
    lacking = [line.attribute for line in lines if line.unrecorded_share > MOST_UNRECORDED]
    if lacking and result.verdict == "inconclusive":
        sentences.append(f"Too many have no recorded {view.names.columns(lacking, 'or')}.")
    return paragraph(*sentences, meaning_of_probably(view.audit))


def _next_step(view: ScoreView) -> str:
    result = view.result
    people = view.audit.words.people
    steps = {
        "disparity": (
            "Audit the cut that is in use, and find out whether other facts about these "
            f"{people} account for the gap."
        ),
        "within_tolerance": "Audit the cut that is in use, and look again when the score changes.",
        "inconclusive": (
            f"Audit the cut that is in use, which takes fewer {people} than all cuts do, or "
            "collect more."
        ),
    }
    recording = (
        "Check that outcomes are recorded alike for all groups, and have the score reviewed."
    )
    return paragraph(steps[result.verdict], recording if result.miscalibrated else "")


def _figures(view: ScoreView) -> list[Fact]:
    """The leading gap, then calibration, and then the other gaps."""
    gaps = [(view.heading(gap), _gap_in_short(view, gap)) for gap in view.gaps[:MOST_CHARTED]]
    if view.result.audit.findings and not _with_status(view, "disparity"):
        gaps.insert(0, _finding_statement(view, _surest_finding(view)))
    lines = sorted(view.result.calibration, key=lambda line: line.status != "differs")
    outcomes = [_calibration_in_short(view, line) for line in lines[:MOST_CHARTED]]
    return [*gaps[:1], *outcomes[:1], *gaps[1:], *outcomes[1:]]


def _gap_in_short(view: ScoreView, gap: ScoreGap) -> str:
    status = f"{gap_status(view, gap)}."
    cut = view.leading_cut(gap)
    if cut is None or cut.interval is None:
        return status
    times = view.audit.audited.times(view.audit.ratio(cut.ratio))
    span = view.audit.span(cut.interval)
    # "Where the score is 7 or more" would seem to compare only the people with such scores.
    supposing = f"If {view.score} were cut at “{view.cut(cut.threshold)}”"
    return f"{supposing}, {times} (probably {span}). {status}"


def _calibration_in_short(view: ScoreView, line: Calibration) -> Fact:
    subject, text = calibration_statement(view, line)
    return subject, paragraph(text, f"{calibration_status(line.pairs[0])}.")
