"""Each value's mean and median score."""

import math

from fairflag.report import figures
from fairflag.report.blocks import Section, TextTable
from fairflag.report.score.view import ScoreView
from fairflag.report.wording import capitalised, paragraph
from fairflag.text import counted

MOST_VALUES = 30  # Of one attribute, from the largest.


def averages_section(view: ScoreView) -> Section:
    notes = [
        "A difference is a value's mean less its reference's. The standardised one is in standard "
        "deviations, so it can be compared between scores. These figures have no test of their own."
    ]
    if view.audit.design.stratified:
        notes.append(f"The adjusted difference compares only those with {view.names.alike}.")
    if view.audit.is_weighted:
        notes.append("They are weighted.")
    tables = [_table(view, line.attribute, line.reference) for line in view.result.scorecard]
    blocks = [*(table for table in tables if table.rows), paragraph(*notes)]
    return Section(f"Mean and median {view.score}", blocks, link="Averages")


def _table(view: ScoreView, attribute: str, reference: str | None) -> TextTable:
    every = view.result.values[attribute]
    values = [each for each in every if view.cuts[attribute].shows_value(each.value)]
    largest = sorted(values, key=lambda each: -each.rows)[:MOST_VALUES]
    places = _places(max((each.standard_deviation for each in values), default=1))
    has_reference = reference is not None and view.cuts[attribute].shows_value(reference)
    rows = []
    for each in values:
        if each not in largest:
            continue
        row = {
            capitalised(view.names.column(attribute)): view.names.value(attribute, each.value),
            capitalised(view.audit.words.people): figures.count(each.rows),
            "Mean": figures.decimal(each.mean, places),
            "Median": figures.decimal(each.median, places),
        }
        if has_reference and each.value == reference:
            row["Difference"] = "reference"
        elif has_reference:
            row["Difference"] = figures.decimal(each.difference, places)
            if view.audit.design.stratified:
                row["Adjusted"] = figures.decimal(each.adjusted_difference, places)
            row["Standardised"] = figures.decimal(each.standardised_difference)
        rows.append(row)
    left_out = len(every) - len(rows)
    why = "to protect a small group" if len(rows) == len(values) else "as the smallest"
    note = f"Left out, {why}: {counted(left_out, 'value')}." if left_out else ""
    return TextTable.of("", rows, note=note)


def _places(deviation: float) -> int:
    """Enough decimals for a hundredth of the scores' spread."""
    if not 0 < deviation < math.inf:
        return 2
    return min(max(2 - math.floor(math.log10(deviation)), 0), figures.MOST_DECIMALS)
