"""An explanation in words."""

from collections.abc import Iterator
from dataclasses import replace

from fairflag.auditing.estimates import Interval
from fairflag.errors import mention
from fairflag.explaining.features import DECIDES
from fairflag.explaining.result import Explanation, GapExplanation
from fairflag.report.audit.conclusion import VERDICT_TITLES
from fairflag.report.audit.records import label_of
from fairflag.report.audit.report import begin_report
from fairflag.report.audit.view import FIGURES_HIDDEN, AuditView, view_of
from fairflag.report.blocks import Form, Report, Section, Summary, TextTable
from fairflag.report.charts import Bar, BarChart, RangeRow
from fairflag.report.figures import Figure
from fairflag.text import counted, listed

MOST_BARS, LONGEST_BAR = 8, 24
UNEXPLAINED = "(unexplained)"
RATIOS = ("ratio", "adjusted_ratio", "adjusted_low", "adjusted_high")
CAUTIONS = [
    "A column that is associated with a gap may be a proxy for the group, and not a justification.",
    "A column can take the share of one that is not in the table. What is unexplained may belong "
    "to such a column, or to the group itself.",
]
UNADJUSTED = {
    "no_overlap": "The two sides do not overlap enough to compare: the columns tell them apart.",
    "too_few": "Too few cases can be compared to adjust the ratio.",
    "no_columns": "No column is left to adjust for.",
}


def explanation_report(result: Explanation, form: Form) -> Report:
    view, parts, rows, lines = (
        view_of(result, result.audit, [gap.audited for gap in result.gaps]),
        [],
        [],
        [],
    )
    report = begin_report(view, "explain", form, result.settings)
    for number, gap in enumerate(result.gaps, 1):
        named = {"group": label_of(gap.audited, result.audit)} | {n: vars(gap)[n] for n in RATIOS}
        shares = [*((c.column, c.share) for c in gap.columns), (UNEXPLAINED, gap.unexplained)]
        report.records += [named | {"column": column, "share": share} for column, share in shares]
        label = f"{number}. {view.names.heading(gap.audited)}"
        if not view.shows(gap.audited):
            parts.append(Section(label, [[FIGURES_HIDDEN]]))
            continue
        bars = [_bars(view, label, gap, form)] if gap.columns else []
        parts.append(Section(label, [list(_sentences(view, result, gap)), *bars]))
        if span := _adjusted(gap):
            raw, texts = view.ratio(gap.ratio), (view.ratio(span.ratio), view.span(span))
            numbers = span.ratio, span.low, span.high
            rows.append(RangeRow(label, *numbers, *texts, gap.ratio, f"raw {raw}"))
            lines.append([label, raw, *texts])
    report.sections.append(Section("Each gap", parts, link="Each gap"))
    tone, said = result.audit.verdict, " ".join(parts[0].blocks[0][:2])
    report.summary = Summary(
        title=f"{VERDICT_TITLES[tone]}: what goes with each gap",
        conclusion=said,
        sureness="",
        next_step="",
        tone=tone,
    )
    if rows and form != "text":
        title = "Each gap, adjusted for the columns"
        table = TextTable(title, ["Gap", "Raw ratio", "Adjusted ratio", view.range_name], lines)
        key = f"Adjusted ratio and its {view.range_name}"
        chart = view.chart(title, rows, view.audited)
        report.charts = [replace(chart, marker_name="Raw ratio", range_name=key, table=table)]
    report.cautions += CAUTIONS
    if scores := listed(
        view.names.column(name) for name, why in result.left_out.items() if why == DECIDES
    ):
        report.cautions.append(f"Left out as likely scores: {scores}.")
        report.hints.append(f"Name any true input in {mention('features')}.")
    if result.more_gaps:
        report.cautions.append(f"Not explained: {counted(result.more_gaps, 'weaker gap')}.")
        report.hints.append(f"{mention('group')} chooses the gap to explain.")
    left_out = (f"{view.names.column(name)} ({why})" for name, why in result.left_out.items())
    for heading, names in [
        ("Columns", map(view.names.column, result.features)),
        ("Left out", left_out),
    ]:
        report.scope.append((heading, f"{listed(names, most=30) or 'none'}."))
    return report


def _adjusted(gap: GapExplanation) -> Interval | None:
    ratio, low, high = gap.adjusted_ratio, gap.adjusted_low, gap.adjusted_high
    return Interval(ratio, low, high) if ratio and low and high else None


def _sentences(view: AuditView, result: Explanation, gap: GapExplanation) -> Iterator[str]:
    audited = gap.audited
    is_real = view.design.stratified or (audited.judged and audited.judged.is_beyond(1))
    yield str(view.statement(audited, "" if is_real else "That could be chance."))
    people = view.words.people
    if own := _adjusted(gap):
        sides = {
            "ratio": own,
            f"ratio for the {view.words.complement}": gap.adjusted_complement,
        }.items()
        told = (f"the {n} is {view.ratio(s.ratio)} (about {view.span(s)})" for n, s in sides if s)
        yield f"Among {people} who are alike in the other columns, {listed(told)}."
        yield (
            f"The E-value is {gap.e_value:.2f}: to give that ratio, something not in the table "
            "would have to be that many times as common on one side, and raise the rate as much. "
            f"For the range to include 1, {gap.e_value_bound:.2f} would do."
            if own.is_beyond(1)
            else "That range includes 1, so what is left could be chance, or anything within it."
        )
    else:
        yield UNADJUSTED[gap.status]
    if view.design.stratified:
        yield (
            f"Comparing {people} with {view.names.alike}, the audit gave "
            f"{view.ratio(audited.ratio)}."
        )
    if gap.overlap is not None and gap.overlap < 0.9:
        yield f"Only {gap.overlap:.0%} of the group have counterparts on the other side."
    if gap.columns:
        large = (
            f"{view.names.column(c.column)} ({c.share:.0%})" for c in gap.columns if c.share >= 0.1
        )
        yield f"The gap is associated with {listed(large, most=3) or 'no column by much'}. " + (
            f"{gap.unexplained:z.0%} of it is unexplained."
            if gap.unexplained > -0.005
            else "The columns alone would give a wider gap than there is."
        )
        used = f"the saved {result.model}" if result.model else "a surrogate model"
        yield f"The shares come from {used}, whose AUC is {gap.auc:.2f} (0.5 is guessing)."
    elif gap.auc:
        yield "The raw gap is too small to share out among the columns."
    if 0 < gap.people_used < (everyone := audited.rows + audited.other_rows):
        yield f"{gap.people_used:,} of the {everyone:,} {people} were sampled, and weighted back."


def _bars(view: AuditView, label: str, gap: GapExplanation, form: Form) -> BarChart:
    largest = sorted(gap.columns, key=lambda column: -abs(column.share))[:MOST_BARS]
    bars = [(view.names.column(each.column), each.share) for each in gap.columns if each in largest]
    if rest := [column.share for column in gap.columns if column not in largest]:
        bars.append((f"({counted(len(rest), 'other column')})", sum(rest)))
    bars.append((UNEXPLAINED, gap.unexplained))
    unit = LONGEST_BAR * (form == "text") / max(1, *(abs(share) for _, share in bars))
    rows = [[name, Figure(f"{x:z.0%}", x), "#-"[x < 0] * round(abs(x) * unit)] for name, x in bars]
    table = TextTable("", ["Column", "Share of the gap", ""], rows, words=(0, 2))
    drawn = [
        Bar(name, x, f"{x:z.0%}", "quiet" if name == UNEXPLAINED else "main") for name, x in bars
    ]
    caption = f"How much of the gap goes with each column: {label}."
    return BarChart(
        title="Shares", caption=caption, measure="Share of the gap", bars=drawn, table=table
    )
