"""Each gap across the cuts: in sentences, on page one's chart, and cut by cut."""

from dataclasses import replace

from fairflag.columns.ranges import shown
from fairflag.report import figures
from fairflag.report.audit.scorecard import TOO_FEW
from fairflag.report.audit.view import FIGURES_HIDDEN, HIDDEN
from fairflag.report.blocks import Statement, TextTable, Tone
from fairflag.report.charts import Axis, Guide, Plot, RangeChart, RangeRow, Series
from fairflag.report.score.view import ScoreView, as_estimate
from fairflag.report.wording import capitalised, paragraph
from fairflag.score_auditing.result import CutRatio, ScoreGap

MOST_CHARTED = 6  # That many fit on page one.
_OTHER_WAY = "other way"
_TONES: dict[str, Tone] = {
    "disparity": "disparity",
    "cleared": "within_tolerance",
    "open": "inconclusive",
}


def gap_statement(view: ScoreView, gap: ScoreGap) -> Statement:
    """Where the gap is clearest, and how it runs from cut to cut."""
    cut = view.leading_cut(gap)
    if cut is None:
        return Statement(view.heading(gap), FIGURES_HIDDEN)
    at_one_cut = view.audit.statement(as_estimate(gap, cut)).text
    opening = "The gap is clearest" if cut.significant else "It is nearest to a real gap"
    if len(gap.by_cut) == 1:
        opening = "The only cut is"
    where = f"{opening} where {view.score} is {view.cut(cut.threshold)}."
    return Statement(view.heading(gap), paragraph(where, at_one_cut, _course(view, gap)))


def _course(view: ScoreView, gap: ScoreGap) -> str:
    """The extremes among the cuts where the gap is real. Elsewhere they would be mostly noise."""
    real = [cut for cut in view.shown_cuts(gap) if cut.significant and cut.ratio is not None]
    if len(real) < 2:
        return "The gap changes direction between cuts." if gap.crosses else ""
    by_ratio = sorted(real, key=lambda cut: cut.ratio or 0)
    first, last = (
        f"{view.audit.ratio(cut.ratio)} at “{view.cut(cut.threshold)}”"
        for cut in sorted([by_ratio[0], by_ratio[-1]], key=real.index)
    )
    if gap.crosses:
        return f"The gap changes direction: the ratio is {first}, and {last}."
    return f"Where it is more than chance, the ratio runs from {first} to {last}."


def gap_status(view: ScoreView, gap: ScoreGap) -> str:
    """Where a gap stands against the limit, over all cuts."""
    if gap.status == "cleared":
        return "Within the limit"
    if gap.status == "open":
        return TOO_FEW
    [cut] = [cut for cut in gap.by_cut if cut.threshold == gap.strongest]
    is_above = 1 < view.audit.audited.limit < (cut.ratio or 0)
    where = "above the limit" if is_above else "beyond the limit"
    tolerance = view.audit.result.tolerance
    for_other_rate = f"for the {view.audit.words.complement}"
    if view.is_mild(cut):
        where += f" {for_other_rate}"
    elif cut.beyond_tolerance and not (cut.interval and cut.interval.is_beyond(tolerance)):
        return f"Probably {where}, and surely {for_other_rate}"
    return capitalised(where) if cut.beyond_tolerance else f"Probably {where}"


def _cut_status(view: ScoreView, cut: CutRatio) -> str:
    """In a word or two: whether the gap at one cut is beyond the limit."""
    if not cut.above_tolerance:
        return ""
    if view.is_mild(cut):
        return _OTHER_WAY
    tolerance = view.audit.result.tolerance
    return "yes" if cut.interval and cut.interval.is_beyond(tolerance) else "probably"


def gap_row(view: ScoreView, gap: ScoreGap) -> RangeRow:
    """A gap's line on page one, at the cut where it is clearest."""
    cut = view.leading_cut(gap)
    row = RangeRow(view.heading(gap), text=HIDDEN)
    if cut is not None:
        drawn = view.audit.range_row(as_estimate(gap, cut), view.audit.audited)
        row = replace(drawn, detail=f"at {view.cut(cut.threshold)}")
    return replace(row, status=gap_status(view, gap), tone=_TONES[gap.status])


def overview_chart(view: ScoreView) -> RangeChart:
    audit = view.audit
    rows = [gap_row(view, gap) for gap in view.gaps]
    title = "Each gap, at the cut where it is clearest"
    header = ["Comparison", "Cut", "Ratio", audit.range_name, "Status"]
    lines = [
        [row.label, row.detail.removeprefix("at "), row.text, row.range_text, row.status]
        for row in rows
    ]
    chart = audit.chart(title, rows[:MOST_CHARTED], audit.audited)
    return replace(chart, table=TextTable(title, header, lines, words=(0, 1, 4)))


def cut_table(view: ScoreView, gap: ScoreGap) -> TextTable:
    """The ratio and each side's rate, cut by cut."""
    audit = view.audit
    sides = view.names.sides(as_estimate(gap, gap.by_cut[0]))
    cuts = view.shown_cuts(gap)
    ratio_name = "Adjusted ratio" if audit.design.stratified else "Ratio"
    header = ["Cut", "All", sides.own, sides.other, ratio_name, audit.range_name, "Beyond limit"]
    rows = [
        [
            view.cut(cut.threshold),
            view.share(cut),
            figures.percent(cut.rate or 0),
            figures.percent(cut.other_rate or 0),
            audit.ratio(cut.ratio),
            audit.span(cut.interval),
            _cut_status(view, cut),
        ]
        for cut in cuts
    ]
    notes = [f"The percentages are each group's {audit.audited.rate} at that cut."]
    if any(row[-1] == _OTHER_WAY for row in rows):
        notes.append(f"Seen the other way, it is the {audit.words.complement} that is too uneven.")
    if len(cuts) < len(gap.by_cut):
        notes.append("Some cuts are left out, as they would single out a few people.")
    table = TextTable("", header, rows, paragraph(*notes))
    has_shares = audit.design.metric == "flag-rate" and any(row[1] for row in rows)
    if has_shares:
        return table
    return TextTable("", header[:1] + header[2:], [row[:1] + row[2:] for row in rows], table.note)


def gap_plot(view: ScoreView, gap: ScoreGap, titled: bool = True) -> Plot:
    """The ratio at each cut, in its band. Cuts stand evenly, whatever their scores."""
    side = view.audit.audited
    thresholds = view.result.thresholds
    cuts = [(cut, cut.interval) for cut in view.shown_cuts(gap) if cut.interval]
    places = [thresholds.index(cut.threshold) for cut, _ in cuts]
    ratios = [interval.ratio for _, interval in cuts]
    lows = [interval.low for _, interval in cuts]
    highs = [interval.high for _, interval in cuts]
    series = [
        Series("Where it probably lies", places, style="band", low=lows, high=highs),
        Series("Ratio", places, ratios, "line"),
    ]
    if len(cuts) == 1:  # A band needs two ends.
        series = [Series("Ratio", places, ratios, low=lows, high=highs)]

    # Thin cuts at the ends must not squeeze the real gaps, so they may run off the scale.
    real = [interval.ratio for cut, interval in cuts if cut.significant]
    limits = [side.limit, 1 / side.limit]
    scale = Axis.of_ratios(capitalised(side.measure), [*real, *limits], [*lows, *highs])
    is_cut_off = any(scale.clip(ratio) != ratio for ratio in ratios)
    sides = view.names.sides(as_estimate(gap, gap.by_cut[0]))
    beyond = "below" if view.is_low else "above"
    return Plot(
        title=view.heading(gap) if titled else "The gap at each cut",
        caption=paragraph(
            f"Each dot is the {side.rate} for {sides.own} divided by that for {sides.other}, had "
            "the score been cut there. At 1 they are equal. The band holds for all cuts at once.",
            "A dot at the edge lies beyond it." if is_cut_off else "",
        ),
        x=Axis.of_labels(f"The cut: {view.score} at or {beyond} this", [*map(shown, thresholds)]),
        y=scale,
        series=series,
        guides=[
            Guide("", y=1),
            Guide(f"Limit of {side.limit_text}", y=side.limit, dashed=True),
            Guide("", y=1 / side.limit, dashed=True),
        ],
    )
