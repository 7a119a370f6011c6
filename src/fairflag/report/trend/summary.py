"""How a trend's report opens: where things stand now, how sure that is, and what to do next."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairflag.report.audit.conclusion import kind_of_gap, meaning_of_probably
from fairflag.report.audit.view import HIDDEN
from fairflag.report.blocks import VERDICT_TITLES, Answer, Summary, TextTable, Tone
from fairflag.report.charts import RangeChart, RangeRow
from fairflag.report.trend.story import Movement, Story
from fairflag.report.trend.view import URGENCY, TrendView
from fairflag.report.wording import capitalised, paragraph
from fairflag.trends.result import Alarm, Lapse

MOST_CHARTED = 5  # That many fit on page one.
_BEYOND = ("above", "probably_above")


def trend_summary(view: TrendView, stories: Sequence[Story]) -> Summary:
    """`stories` start with the most pressing."""
    audit = view.audit
    if not stories:
        return Summary(
            title="No gap could be followed",
            conclusion=f"No two groups have enough {audit.words.people} in the same periods.",
            sureness="This is not a pass: there may still be gaps.",
            next_step="Use longer periods, or merge small values into larger groups.",
            tone="inconclusive",
        )
    lead = stories[0]
    gravest = min(stories, key=lambda story: URGENCY[story.latest.status])
    is_outdone = URGENCY[gravest.latest.status] < URGENCY[lead.latest.status]
    second = gravest if is_outdone else _news_of_other_attributes(stories)
    subject = f"The gap {kind_of_gap(audit, lead.group)} in {audit.audited.how_often}"
    another = ""
    if is_outdone:
        another = f"Another gap, {kind_of_gap(audit, gravest.group)}, is {gravest.standing}."
    statements = [lead.statement(with_course=False)]
    if second:
        statements.append(second.statement(with_course=True))
    return Summary(
        title=_title(lead, gravest if is_outdone else None),
        conclusion=paragraph(f"{subject} {lead.course()}.", lead.verdict(), another),
        statements=statements,
        sureness=paragraph(
            lead.sureness(),
            *(lapse_sentence(view, lapse) for lapse in _current_lapses(view)),
            meaning_of_probably(audit),
        ),
        next_step=_next_step(view, gravest),
        figures=[(each.heading, _in_short(view, each)) for each in stories[:MOST_CHARTED]],
        tone=_tone(view, gravest),
    )


def present_chart(view: TrendView, stories: Sequence[Story]) -> RangeChart:
    """Each gap's latest ratio, beside the one before it."""
    audit = view.audit
    rows = [_present_row(view, story) for story in stories]
    lines = [
        [row.label, capitalised(row.detail), row.text, row.range_text, row.status] for row in rows
    ]
    title = "Where each gap stands now"
    header = ["Comparison", "Course", "Ratio", audit.range_name, "Status"]
    chart = audit.chart(title, rows[:MOST_CHARTED], audit.audited)
    return replace(
        chart,
        caption=f"{chart.caption} Each counts only the periods since its last change.",
        marker_name="Before that change",
        table=TextTable(title, header, lines, words=(0, 1, 4)),
    )


def history_answers(view: TrendView) -> Iterator[Answer]:
    """What is true of the past, whatever holds now."""
    result = view.result
    question = "In the past"
    if result.alarm:
        yield Answer(question, "Beyond the limit", alarm_sentence(view, result.alarm))
    elif result.people_recur:
        people = view.audit.words.people
        text = (
            f"Some {people} appear in several periods, and one lasting decision would count as new "
            "evidence each time."
        )
        yield Answer(question, "Not tested", text)
    else:
        text = "An alarm takes strong evidence that a gap was beyond the limit, so this is no pass."
        yield Answer(question, "No alarm", text)
    text = "That is an average, which can hide a recent change."
    yield Answer("All periods together", VERDICT_TITLES[result.audit.verdict], text)


def alarm_sentence(view: TrendView, alarm: Alarm) -> str:
    [group] = [each for each in view.result.groups if each.alarm is alarm]
    burdened = replace(group, group=alarm.group, excepted=alarm.excepted, against=alarm.against)
    side = f", in the {view.audit.words.complement}" if alarm.complement else ""
    return (
        f"The first alarm came in {view.period(alarm.period)}. By then the gap for "
        f"“{view.audit.names.heading(burdened, most=3)}” had surely been beyond the limit{side}."
    )


def lapse_sentence(view: TrendView, lapse: Lapse) -> str:
    """Which periods were not judged, and why."""
    first = lapse.periods[0]
    last = lapse.periods[-1]
    when = view.span(first, last)
    if view.place(last) - view.place(first) >= len(lapse.periods):
        when = f"in {len(lapse.periods)} of the periods {when}"
    column = view.audit.names.column(lapse.attribute)
    shares = f": for {lapse.share:.0%}, against {lapse.usual_share:.0%} at other times"
    if view.audit.disclosure.hides_sizes:
        shares = ""
    return (
        f"Gaps by {column} are not judged {when}, because it went unrecorded much more often "
        f"then{shares}."
    )


def _current_lapses(view: TrendView) -> list[Lapse]:
    return [lapse for lapse in view.result.lapses if view.result.periods[-1] in lapse.periods]


def _news_of_other_attributes(stories: Sequence[Story]) -> Story | None:
    """The first gap that moved or is beyond the limit, and shares no attribute with the lead."""
    for story in stories[1:]:
        is_news = story.latest.status in _BEYOND or story.before is not None
        if is_news and set(story.group.group).isdisjoint(stories[0].group.group):
            return story
    return None


def _title(lead: Story, graver: Story | None) -> str:
    if graver:
        return f"One gap {lead.moved}, and another is {graver.standing}"
    if lead.movement == Movement.UNTESTED:
        return "A change could not be tested" + (
            f", but a gap is {lead.standing}" if lead.latest.status in _BEYOND else ""
        )
    if lead.latest.status == "open":
        return f"The gap {lead.moved}"
    if lead.movement == Movement.NARROWED and lead.latest.status in _BEYOND:
        return f"The gap {lead.moved}, but is still {lead.standing}"
    return f"The gap {lead.moved}, and is {lead.standing}"


def _tone(view: TrendView, gravest: Story) -> Tone:
    if gravest.latest.status in _BEYOND:
        return "disparity"
    # Only an audit checks every group, so only its pass earns the colour of one.
    is_passed = view.result.now == "within" and view.result.audit.verdict == "within_tolerance"
    return "within_tolerance" if is_passed else "inconclusive"


def _next_step(view: TrendView, lead: Story) -> str:
    people = view.audit.words.people
    start = view.period(lead.latest.first)
    review = "have a sample of the latest decisions on both sides reviewed"
    if lead.latest.status in _BEYOND and lead.latest.direction == "wider":
        step = (
            f"Find out what changed around {start} in the system, the {people} or the records, "
            f"and {review}."
        )
    elif lead.latest.status in _BEYOND:
        step = (
            f"Find out whether other facts about these {people} account for the gap, and {review}."
        )
    elif lead.before:
        step = (
            f"Audit the periods from {start} on their own, which checks every group, and look "
            "again as more come in."
        )
    else:
        step = "Look again as more periods come in."
    if lapses := _current_lapses(view):
        columns = view.audit.names.columns(lapse.attribute for lapse in lapses)
        return f"Have {columns} filled in for the latest periods, and run this again. {step}"
    return step


def _present_row(view: TrendView, story: Story) -> RangeRow:
    audit = view.audit
    moved = {
        Movement.STEADY: "no lasting change",
        Movement.UNSTEADY: "up and down",
        Movement.UNTESTED: "not tested for a change",
    }.get(story.movement, f"{story.latest.direction} {view.when(story.latest)}")
    if story.movement == Movement.REVERSED:
        moved = f"reversed {view.when(story.latest)}"
    row = RangeRow(
        story.heading,
        detail=moved,
        status=capitalised(story.standing),
        tone="disparity" if story.latest.status in _BEYOND else "",
    )
    now = view.interval(story.group, story.latest)
    if now is None:
        return replace(row, text=HIDDEN if story.latest.interval else "")
    row = replace(row, value=now.ratio, low=now.low, high=now.high)
    row = replace(row, text=audit.ratio(now.ratio), range_text=audit.span(now))
    then = view.interval(story.group, story.before) if story.before else None
    if then is None:
        return row
    return replace(row, marker=then.ratio, marker_text=f"was {audit.ratio(then.ratio)}")


def _in_short(view: TrendView, story: Story) -> str:
    now = view.interval(story.group, story.latest)
    span = ""
    if now:
        span = (
            f"The latest ratio is {view.audit.ratio(now.ratio)} (probably {view.audit.span(now)})."
        )
    when = "" if story.before is None else f" {view.when(story.latest)}"
    return paragraph(f"This gap {story.moved}{when}.", span, story.verdict())
