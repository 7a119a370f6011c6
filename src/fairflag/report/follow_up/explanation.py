"""An explanation in words."""

from collections.abc import Iterator

from fairflag.auditing.estimates import Interval
from fairflag.explaining.features import DECIDES
from fairflag.explaining.result import Explanation, GapExplanation
from fairflag.report.audit.verdict import TITLES
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import Bars, RangeChart, RangeRow
from fairflag.report.follow_up.story import HIDDEN, Story
from fairflag.report.wording import capitalised, text_of
from fairflag.text import counted, listed

MOST_BARS = 8
UNEXPLAINED = "(unexplained)"
RATIOS = ("ratio", "adjusted_ratio", "adjusted_low", "adjusted_high")
CAUTIONS = [
    "A column that is associated with a gap may be a proxy for the group, and not a justification.",
    "A column can take the share of one that is not in the table. What is unexplained may belong "
    "to such a column, or to the group itself.",
]
UNADJUSTED = {
    "no_overlap": "The two sides do not overlap enough to compare: the columns tell them apart.",
    "too_few": "There are too few flags among people who can be compared to adjust the ratio.",
    "no_columns": "No column is left to adjust for.",
}


def explanation_story(result: Explanation) -> Story:
    view, sections, rows, records = AuditView(result.audit), [], [], []
    for gap in result.gaps:
        label, shown = view.label(gap.audited), view.disclosure.allows(gap.audited)
        sentences = list(_sentences(view, result, gap)) if shown else HIDDEN
        sections.append((label, sentences, _bars(gap) if shown and gap.columns else None))
        ratios = {name: getattr(gap, name) for name in RATIOS}
        if shown and gap.adjusted_ratio:
            span, raw = Interval(*[*ratios.values()][1:]), f"raw {view.ratio(gap.ratio)}"
            texts = view.ratio(span.ratio), view.span(span), gap.ratio, raw
            rows.append(RangeRow(label, span.ratio, span.low, span.high, *texts))
        shares = [*((c.column, c.share) for c in gap.columns), (UNEXPLAINED, gap.unexplained)]
        named = {"group": view.label(gap.audited, None), **ratios}
        records += [named | {"column": column, "share": share} for column, share in shares]
    axis, note = f"Times as often {view.words.verb}", f"Adjusted ratio and its {view.range_name}"
    limit = view.limit, "Tolerance", "Raw ratio"
    chart = RangeChart("Each gap, adjusted for the columns", axis, rows, *limit, note)
    cautions = list(CAUTIONS)
    if scores := listed(text_of(name) for name, why in result.left_out.items() if why == DECIDES):
        cautions.append(f"Left out as likely scores: {scores}. Name any true input in --features.")
    if result.more_gaps:
        cautions.append(f"Not explained: {counted(result.more_gaps, 'weaker gap')}. See --group.")
    left_out = (f"{text_of(name)} ({why})" for name, why in result.left_out.items())
    scope = [("Columns", listed(map(text_of, result.features), most=30))]
    scope.append(("Left out", listed(left_out, most=30) or "none"))
    verdict, headline = result.audit.verdict, " ".join(sections[0][1][:2])
    title = f"{TITLES[verdict]}: what goes with each gap"
    return Story("explain", title, verdict, headline, scope, sections, cautions, records, chart)


def _sentences(view: AuditView, result: Explanation, gap: GapExplanation) -> Iterator[str]:
    audited, ratio = gap.audited, f"{view.ratio(gap.ratio)} times as often"
    is_real = view.design.stratified or (audited.judged and audited.judged.is_beyond(1))
    yield (
        f"{capitalised(view.subject(audited))} were {view.words.verb} {ratio} as "
        f"{view.others(audited)} ({' against '.join(view.shares(audited))})"
        f"{'.' if is_real else ', which could be chance.'}"
    )
    if gap.adjusted_ratio and gap.adjusted_low and gap.adjusted_high:
        own = Interval(gap.adjusted_ratio, gap.adjusted_low, gap.adjusted_high)
        sides = {"ratio": own, view.complement_name: gap.adjusted_complement}.items()
        told = (f"the {n} is {view.ratio(s.ratio)} (about {view.span(s)})" for n, s in sides if s)
        yield f"Among people who are alike in the other columns, {listed(told)}."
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
        yield f"Comparing people with {view.same}, the audit gave {view.ratio(audited.ratio)}."
    if gap.overlap is not None and gap.overlap < 0.9:
        yield f"Only {gap.overlap:.0%} of the group have counterparts on the other side."
    if gap.columns:
        large = (f"{text_of(c.column)} ({c.share:.0%})" for c in gap.columns if c.share >= 0.1)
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
        yield f"{gap.people_used:,} of the {everyone:,} people were sampled, and weighted back."


def _bars(gap: GapExplanation) -> Bars:
    largest = sorted(gap.columns, key=lambda column: -abs(column.share))[:MOST_BARS]
    bars = [(text_of(column.column), column.share) for column in gap.columns if column in largest]
    if rest := [column.share for column in gap.columns if column not in largest]:
        bars.append((f"({counted(len(rest), 'other column')})", sum(rest)))
    return Bars("Share of the gap", [*bars, (UNEXPLAINED, gap.unexplained)])
