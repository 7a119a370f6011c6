"""Under `each`: one table and one chart across the values of that column."""

from dataclasses import replace
from typing import Any

from fairflag.report import figures
from fairflag.report.audit.comparisons import Compared
from fairflag.report.audit.parts import PartLine, followed_attributes
from fairflag.report.audit.scorecard import Scorecard
from fairflag.report.audit.view import HIDDEN
from fairflag.report.audit.zeros import doubt_of_zeros
from fairflag.report.blocks import Form, Section, Statement, TextTable
from fairflag.report.charts import RangeChart
from fairflag.report.wording import capitalised, paragraph
from fairflag.text import counted, listed

MOST_ROWS_ON_PAGE_ONE = 9  # With the scorecard's. Any more would need type that is too small.
MOST_PARTS_IN_TEXT = 12
PART_VERDICTS = {
    "disparity": "Disparity found",
    "inconclusive": "Not settled",
    "within_tolerance": "Within the limit",
}


def parts_statement(scorecard: Scorecard) -> Statement:
    """How many of the values gave each verdict, and which."""
    sentences = []
    for verdict, title in PART_VERDICTS.items():
        parts = [part for part in scorecard.parts if part.verdict == verdict]
        if not parts:
            continue
        names = [_name(scorecard, part) for part in parts if _is_named(scorecard, part)]
        which = f" ({listed(names, most=5)})" if len(names) == len(parts) else ""
        sentences.append(f"{title} in {len(parts):,} of {len(scorecard.parts):,}{which}.")
    return Statement(f"Within each {_column(scorecard)}", paragraph(*sentences))


def part_disparities(scorecard: Scorecard) -> list[Compared]:
    """Each part's strongest disparity, the surest first."""
    found = [part.strongest for part in scorecard.parts if part.strongest]
    return sorted(found, key=lambda each: (each.status, -each.estimate.rows))


def parts_chart(scorecard: Scorecard) -> list[RangeChart]:
    """The leading gap across the values, if there is one and they fit on page one."""
    names = followed_attributes(scorecard.parts)
    if not names or len(scorecard.parts) + len(scorecard.on_page_one()) > MOST_ROWS_ON_PAGE_ONE:
        return []
    return [_chart(scorecard, names[0], scorecard.parts)]


def parts_section(scorecard: Scorecard, form: Form) -> Section:
    view = scorecard.view
    parts = [part for part in scorecard.parts if _is_named(scorecard, part)]
    if form == "text" and len(parts) > MOST_PARTS_IN_TEXT:
        parts.sort(key=lambda part: (part.verdict != "disparity", -part.rows))
        parts = parts[:MOST_PARTS_IN_TEXT]
    left_out = len(scorecard.parts) - len(parts)
    table = TextTable.of(
        "",
        [_row(scorecard, part) for part in parts],
        "Verdict",
        "Strongest disparity",
        note=paragraph(
            f"Not listed: {counted(left_out, 'smaller value')}." if left_out else "",
            doubt_of_zeros(view, [part.strongest for part in parts if part.strongest]),
        ),
    )
    blocks: list[Any] = [table] if parts else [table.note]
    names = followed_attributes(parts)
    if form in ("page", "notebook") and parts_chart(scorecard):
        names = names[1:]
    for name in names:
        blocks.append(_chart(scorecard, name, parts))
    lead = (
        f"The audit was repeated within each {_column(scorecard)}. The ranges allow for that, so "
        f"they are wider than an audit of those {view.words.people} alone would give."
    )
    return Section(f"Within each {_column(scorecard)}", blocks, lead, "Parts")


def _row(scorecard: Scorecard, part: PartLine) -> dict[str, str]:
    view = scorecard.view
    size = HIDDEN if view.disclosure.hides_sizes else figures.count(part.rows)
    row = {
        "": _name(scorecard, part),
        capitalised(view.words.people): size,
        "Verdict": PART_VERDICTS[part.verdict],
    }
    if part.strongest:
        estimate = part.strongest.estimate
        others = {
            name: value
            for name, value in (estimate.within or {}).items()
            if name in view.design.controls
        }
        row["Strongest disparity"] = view.names.heading(replace(estimate, within=others), most=2)
        row[view.ratio_name] = view.ratios(estimate)[view.ratio_name]
    return row


def _chart(scorecard: Scorecard, attribute: str, parts: list[PartLine]) -> RangeChart:
    view = scorecard.view
    listed_parts = [part for part in parts if attribute in part.gaps and _is_named(scorecard, part)]
    rows = []
    records = []
    for part in listed_parts:
        gap = part.gaps[attribute]
        row = replace(scorecard.row(gap), label=_name(scorecard, part))
        rows.append(row)
        records.append({"": row.label, **view.ratios(gap.estimate), "Status": row.status})
    example = max(
        (part.gaps[attribute].estimate for part in parts if attribute in part.gaps),
        key=lambda each: min(each.rows, each.other_rows),
    )
    title = f"{view.names.heading(replace(example, within=None))}, by {_column(scorecard)}"
    return replace(view.chart(title, rows), table=TextTable.of(title, records, "Status"))


def _column(scorecard: Scorecard) -> str:
    return scorecard.view.names.column(scorecard.view.result.settings["each"])


def _name(scorecard: Scorecard, part: PartLine) -> str:
    return scorecard.view.names.value(scorecard.view.result.settings["each"], part.value)


def _is_named(scorecard: Scorecard, part: PartLine) -> bool:
    return part.rows >= scorecard.view.result.hide_under
