"""What a score means for each group: calibration, and how well it ranks them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fairflag.auditing.estimates import Interval
from fairflag.columns.ranges import shown
from fairflag.report import figures
from fairflag.report.audit.scorecard import TOO_FEW
from fairflag.report.audit.view import FIGURES_HIDDEN, HIDDEN
from fairflag.report.blocks import Form, Section, Statement, TextTable
from fairflag.report.charts import Axis, Plot, RangeChart, RangeRow, Series
from fairflag.report.score.averages import MOST_VALUES
from fairflag.report.score.view import ScoreView
from fairflag.report.wording import capitalised, paragraph
from fairflag.score_auditing.result import BandOutcomes, Calibration, OutcomeRatio, PairRatio

COIN = 0.5  # The area of a score that ranks at random.


def outcome_name(view: ScoreView) -> str:
    return view.names.column(view.result.settings["label"])


def calibration_statement(view: ScoreView, line: Calibration) -> Statement:
    """How the leading pair's outcomes compare, among people of the same score."""
    subject = view.pair_heading(line.attribute, line)
    if not view.shows_pair(line.attribute, line):
        return Statement(subject, FIGURES_HIDDEN)
    if line.interval is None:
        return Statement(subject, "Too few of them share a score to be compared.")
    alike = f", and {view.names.alike}" if view.audit.design.stratified else ""
    sentences = [f"With the same score{alike}, {_times(view, line)}."]
    tail = line.tail
    if tail and min(tail.rows, tail.other_rows) >= view.audit.result.hide_under:
        scores = (view.cut if tail.among == "flagged" else view.short_of)(tail.threshold)
        sentences.append(f"Among only the scores of {scores}, {_times(view, tail)}.")
    elif tail:
        sentences.append("They differ more at one end of the scores.")
    return Statement(subject, paragraph(*sentences))


def _times(view: ScoreView, pair: PairRatio) -> str:
    def said(interval: Interval) -> str:
        ratio = view.audit.ratio(interval.ratio)
        times = "infinitely more often" if math.isinf(interval.ratio) else f"{ratio} times as often"
        return f"{times} (probably {view.audit.span(interval)})"

    assert pair.interval is not None
    text = f"{outcome_name(view)} was positive {said(pair.interval)}"
    if pair.complement and pair.above_tolerance and view.is_mild(pair):
        return f"{text}, and negative {said(pair.complement.inverted())}"
    return text


def calibration_status(pair: OutcomeRatio) -> str:
    if pair.status == "cleared":
        return "Differs, within the limit" if pair.significant else "Within the limit"
    if pair.status == "open":
        return TOO_FEW
    return "Differs" if pair.significant else "Differs at one end"


def calibration_section(view: ScoreView, form: Form) -> Section:
    lines = view.result.calibration
    blocks: list[Any] = [_pairs_table(view)]
    for line in lines:
        subject, text = calibration_statement(view, line)
        if form == "workbook":
            blocks.append(_bands_table(view, line))
        elif form != "text":
            blocks.append(Section(subject, [text, calibration_plot(view, line, titled=False)]))
        elif line.tail:  # The table has the rest.
            blocks.append([f"{subject}. {text}"])
    return Section("Does a score mean the same for everybody?", blocks, link="Calibration")


def _pairs_table(view: ScoreView) -> TextTable:
    rows = []
    for line in view.result.calibration:
        for pair in line.pairs[:MOST_VALUES]:
            ratios = [HIDDEN, ""]
            if view.shows_pair(line.attribute, pair):
                ratios = [view.audit.ratio(pair.ratio), view.audit.span(pair.interval)]
            if min(pair.rows, pair.other_rows) >= view.audit.result.hide_under:
                heading = view.pair_heading(line.attribute, pair)
                rows.append([heading, *ratios, calibration_status(pair)])
    header = ["Comparison", "Ratio", view.audit.range_name, "Status"]
    note = (
        f"Each ratio is how often {outcome_name(view)} was positive on one side over the other, "
        "for the same score. Where they differ, the score overstates the side with fewer."
    )
    return TextTable("", header, rows, note, words=(0, 3))


def _shown_bands(
    view: ScoreView, line: Calibration, value: str | None
) -> list[BandOutcomes | None]:
    """One value's bands in order, with None for those that are hidden."""
    shows = view.cuts[line.attribute].shows_band
    return [band if shows(band) else None for band in line.bands if band.value == value]


def _band_names(view: ScoreView, line: Calibration) -> list[str]:
    """Each band by the cut at which it starts."""
    bands = [band for band in line.bands if band.value == line.value]
    return [
        view.short_of(band.stop or 0) if band.first is None else shown(band.first) for band in bands
    ]


def calibration_plot(view: ScoreView, line: Calibration, titled: bool = True) -> Plot | None:
    """The leading pair's outcomes along the score, unless too little may be shown."""
    own, other = (
        [band.rate if band and band.rate is not None else math.nan for band in bands]
        for bands in (_shown_bands(view, line, value) for value in (line.value, line.against))
    )
    if all(map(math.isnan, own)) or all(map(math.isnan, other)):
        return None
    labels = _band_names(view, line)
    places = range(len(labels))
    rates = Axis.of_numbers("", [0, *(100 * rate for rate in (*own, *other))], "{:g}%")
    names = [view.names.value(line.attribute, value) for value in (line.value, line.against)]
    return Plot(
        title=view.pair_heading(line.attribute, line) if titled else "Outcomes by score",
        caption=(
            f"How often {outcome_name(view)} was positive, in each band of {view.score}. If a "
            "score means the same for both, the lines lie together. The test uses finer bands."
        ),
        x=Axis.of_labels(f"Where each band of {view.score} starts", labels),
        y=Axis("Share with a positive outcome", rates.low, rates.high, rates.ticks),
        series=[
            Series(names[0], places, [100 * rate for rate in own], "line"),
            Series(names[1], places, [100 * rate for rate in other], "dotted", "quiet"),
        ],
    )


def _bands_table(view: ScoreView, line: Calibration) -> TextTable:
    rows = []
    for value in (line.value, line.against):
        bands = _shown_bands(view, line, value)
        for start, band in zip(_band_names(view, line), bands, strict=True):
            if band and band.rate is not None:
                counts = [figures.count(band.rows), figures.percent(band.rate)]
                rows.append([view.names.value(line.attribute, value), start, *counts])
    column = capitalised(view.names.column(line.attribute))
    header = [column, "Band from", "Known outcomes", "Positive"]
    return TextTable(f"Outcomes by band: {column}", header, rows, words=(0, 1))


def auc_charts(view: ScoreView) -> Iterator[RangeChart]:
    """How well the score ranks each attribute's values."""
    for attribute, areas in view.result.auc.items():
        rows = []
        lines = []
        for area in sorted(areas, key=lambda area: -area.rows)[:MOST_VALUES]:
            if not view.cuts[attribute].shows_outcomes(area.value):
                continue
            row = RangeRow(view.names.value(attribute, area.value), text="too few")
            if area.auc is not None and area.auc_low is not None and area.auc_high is not None:
                ends = f"{area.auc_low:.3f} to {area.auc_high:.3f}"
                span = figures.Figure(ends, low=area.auc_low, high=area.auc_high)
                text = figures.decimal(area.auc, 3)
                row = RangeRow(row.label, area.auc, area.auc_low, area.auc_high, text, span)
            counts = [figures.count(area.rows), figures.percent(area.base_rate or 0)]
            rows.append(replace(row, detail=f"{counts[1]} of {counts[0]} were positive"))
            lines.append([row.label, *counts, row.text, row.range_text])
        column = capitalised(view.names.column(attribute))
        header = [column, "Known outcomes", "Positive", "AUC", view.audit.range_name]
        if rows:
            yield RangeChart(
                title=column,
                caption="Each dot is how well the score ranks those within one group.",
                measure="AUC",
                rows=rows,
                limit=COIN,
                limit_name="Tossing a coin",
                range_name="AUC, and where it probably lies",
                logarithmic=False,
                table=TextTable("", header, lines),
            )


def auc_section(view: ScoreView) -> Section:
    end = "lower" if view.is_low else "higher"
    meaning = (
        f"The AUC is the chance that, of two in one group, the one with a positive outcome has the "
        f"{end} score. It is 0.5 for a coin and 1 for a perfect score."
    )
    return Section("How well the score ranks", [*auc_charts(view), meaning], link="AUC")
