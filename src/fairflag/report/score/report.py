"""The report of a score, which the terminal, the notebook, the page and the workbook lay out."""

from collections.abc import Iterator
from typing import Any, get_args

from fairflag.arguments import check_choice, check_whole
from fairflag.errors import InputError, mention
from fairflag.report.audit.cautions import possible_totals, unassessed
from fairflag.report.audit.report import begin_report
from fairflag.report.audit.view import FIGURES_HIDDEN
from fairflag.report.blocks import Form, Report, Section
from fairflag.report.charts import Chart
from fairflag.report.figures import percent
from fairflag.report.score.averages import averages_section
from fairflag.report.score.calibration import (
    COIN,
    auc_charts,
    auc_section,
    calibration_plot,
    calibration_section,
)
from fairflag.report.score.gaps import (
    MOST_CHARTED,
    cut_table,
    gap_plot,
    gap_statement,
    overview_chart,
)
from fairflag.report.score.summary import score_answers, score_summary
from fairflag.report.score.view import ScoreView, score_view
from fairflag.report.wording import capitalised
from fairflag.score_auditing.calibration import MOST_UNKNOWN
from fairflag.score_auditing.result import ScoreAudit, ScorePlotName
from fairflag.text import counted

# The gaps that each form gives cut by cut. A workbook has all that are reported.
MOST_IN_FULL = {"text": 2, "notebook": 4, "page": 12}


def score_report(result: ScoreAudit, form: Form) -> Report:
    """What is said in this `form`."""
    view = score_view(result)
    report = begin_report(view.audit, "audit-score", form, result.settings)
    report.opening = _opening(view)
    if form != "text":  # The audit's first facts are of one cut.
        words = view.audit.words
        of_one_cut = (capitalised(words.people), capitalised(words.flag))
        terms = [fact for fact in report.scope if fact[0] not in of_one_cut]
        report.scope = [(of_one_cut[0], report.opening), *terms]
    report.summary = score_summary(view)
    report.answers += score_answers(view)
    report.cautions += _cautions(view)
    report.hints += _hints(view)

    if view.gaps:
        overview = overview_chart(view)
        report.charts = [overview]
        if form in ("page", "notebook") and len(view.gaps) > MOST_CHARTED:
            report.sections.append(Section("All the gaps", [overview.table], link="All gaps"))
        report.sections.append(_by_cut(view, form))
    report.sections.append(averages_section(view))
    if result.calibration:
        report.sections.append(calibration_section(view, form))
    if result.auc:
        report.sections.append(auc_section(view))
    return report


def score_chart(result: ScoreAudit, kind: str, index: int) -> Chart:
    """One of the report's pictures. They hide what the report hides."""
    check_choice("kind", kind, get_args(ScorePlotName))
    view = score_view(result)
    charts: list[Chart]
    if kind == "gap":
        charts = [gap_plot(view, gap) for gap in view.gaps if view.shown_cuts(gap)]
    elif "label" not in result.settings:
        raise InputError(f"That chart needs outcomes. Give {mention('label')}.")
    elif kind == "calibration":
        charts = [plot for line in result.calibration if (plot := calibration_plot(view, line))]
    else:
        charts = list(auc_charts(view))
    if not charts:
        raise InputError("There is no such chart, since the groups are too small to show.")
    return charts[check_whole("index", index, 0, len(charts) - 1)]


def _opening(view: ScoreView) -> str:
    """How many were audited, and at which cuts."""
    audit = view.audit
    thresholds = view.result.thresholds
    people = audit.words.among or audit.words.people
    who = capitalised(people)
    if audit.disclosure.shows_total or not audit.disclosure.hides_sizes:
        who = f"{audit.result.rows:,} {people}"
    cuts = f"from “{view.cut(thresholds[0])}” to “{view.cut(thresholds[-1])}”"
    if len(thresholds) == 1:
        cuts = f"“{view.cut(thresholds[0])}”"
    return f"{who}, with {view.score} tried at {counted(len(thresholds), 'cut')}: {cuts}."


def _by_cut(view: ScoreView, form: Form) -> Section:
    gaps = view.gaps
    if form in MOST_IN_FULL:
        telling = [gap for gap in gaps if gap.status == "disparity" or gap in view.leaders]
        gaps = telling[: MOST_IN_FULL[form]]
    parts = []
    for gap in gaps:
        blocks: list[Any] = [[FIGURES_HIDDEN]]
        if view.shown_cuts(gap):
            blocks = [cut_table(view, gap)]
        if view.shown_cuts(gap) and form in ("page", "notebook"):
            blocks = [gap_statement(view, gap).text, gap_plot(view, gap, titled=False), *blocks]
        parts.append(Section(view.heading(gap), blocks))
    title = "Cut by cut" if len(gaps) == len(view.gaps) else "The strongest gaps, cut by cut"
    return Section(title, parts, link="Cut by cut")


def _cautions(view: ScoreView) -> Iterator[str]:
    audit = view.audit
    result = view.result
    people = audit.words.people
    if result.verdict == "disparity":
        yield "A gap shows a difference. It does not establish the cause."
    yield from possible_totals(audit)
    if audit.design.stratified:
        controls = view.names.columns(audit.design.controls)
        yield f"Allowing for {controls} can also hide a disparity, if it stands in for a group."
    if audit.design.by_unit:
        yield f"{capitalised(people)} count once, with their most extreme score."
    lacking = [line.attribute for line in result.audit.scorecard if line.unrecorded]
    if lacking:
        yield (
            f"{capitalised(people)} with no recorded {view.names.columns(lacking, 'or')} are "
            f"compared only at {view.cut(result.chosen_cut)}."
        )
    yield from unassessed(audit)
    if result.calibration:
        yield (
            "Recorded outcomes can be uneven too. If one group is checked more closely, more of "
            "its cases come to light, and an unfair score can look right."
        )
    if result.auc and result.unknown_share > MOST_UNKNOWN:
        share = percent(result.unknown_share) if audit.disclosure.shows_total else "many"
        yield (
            f"The outcome is unknown for {share} of the {people}. What a score means, and the AUC, "
            "are only of those whose outcome is known, who may have been picked."
        )


def _hints(view: ScoreView) -> Iterator[str]:
    result = view.result
    if "label" not in result.settings:
        yield f"With {mention('label')}, this also tests whether a score means the same for all."
    ends = [area.auc_high for areas in result.auc.values() for area in areas if area.auc_high]
    if ends and max(ends) < COIN:
        yield (
            "The score ranks worse than a coin, so it may be reversed. "
            f"See {mention('low_is_outlier')}."
        )
