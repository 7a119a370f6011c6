"""Ask what a column of counts holds, where that is not simply whole numbers of people."""

import re
from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.columns.identifiers import NEARLY_ALL, words_of
from fairflag.columns.numerals import Numbers
from fairflag.columns.spelling import is_gap
from fairflag.errors import Choice, Question
from fairflag.io.rows import MOST_STRAYS, Rows, bad_values
from fairflag.io.totals import leaving_out
from fairflag.settings.conditions import condition_text
from fairflag.tabulation.source import Source
from fairflag.tabulation.withheld_counts import stated_range
from fairflag.text import as_text, quoted

LARGEST_WITHHELD = 9  # Publishers commonly withhold the counts below ten.
FEWEST_RESPONDENTS = 50  # A survey has more rows than this.
MOST_CROSSED_COLUMNS = 6  # Nobody publishes large counts for each combination of more.

_NEGATIVE_CODE = re.compile(r"-\d+")
_WEIGHT = re.compile(
    r"\b(\w*(wgt|wght)\w*|\w*weights?|\w{2,}wt\d*|wt\w{0,4}|\w*gewicht\w*|weging\w*|poids|pond\w*"
    r"|peso|vikt|hochrechnung\w*|(expansion|grossing|raising) factor|fexp)\b"
)


def ask_about_marks(source: Source, rows: Rows, numbers: Numbers) -> bool:
    """Ask what stands in place of a count. Says whether every such mark has been asked about."""
    column = numbers.column
    unread = numbers.added_to(rows.frame).filter(nw.col(numbers.key).fill_null(-1) < 0)
    raws = rows.having(unread).values(column.key)
    spellings: dict[str, list[Any]] = {}
    for raw in raws or ():
        spellings.setdefault(as_text(raw) or "", []).append(raw)
    # A mark with a digit in it, other than a bound or a code such as -9, is a slip in typing.
    are_marks = all(
        _bounds(mark) or _NEGATIVE_CODE.fullmatch(mark) or not re.search(r"\d", mark)
        for mark in spellings
    )
    if not (are_marks and 0 < len(spellings) <= MOST_STRAYS) or numbers.low > numbers.high:
        return False
    bounds = [bound for bound in map(_bounds, spellings) if bound] or [(1, LARGEST_WITHHELD)]
    least = min(low for low, _ in bounds)
    most = max(high for _, high in bounds)
    for mark, alike in sorted(spellings.items()):
        if source.roles.withheld and not _NEGATIVE_CODE.fullmatch(mark):
            continue
        starred = (
            {"derive": _becomes(column.name, mark, "*")} if _NEGATIVE_CODE.fullmatch(mark) else {}
        )
        choices = [
            Choice(
                f"A withheld count, from {low} to {most}", {**starred, "withheld": f"{low}-{most}"}
            )
            for low in dict.fromkeys([least, 0] if least == 1 else [least])
        ]
        if not _bounds(mark):
            others = _other_meanings(source, column.name, mark)
            choices = [*others, *choices] if is_gap(mark or None) else [*choices, *others]
        source.ask(bad_values(column.name, alike, "What does that stand for?", choices))
    return True


def _bounds(mark: str) -> tuple[int, int] | None:
    """The least and the most that a mark such as <10 or 1-4 allows."""
    return stated_range(mark.casefold(), least=1)


def _becomes(name: str, mark: str, value: str) -> list[str]:
    return [f"{condition_text(name, '=', value)} if {condition_text(name, '=', mark)}"]


def _other_meanings(source: Source, name: str, mark: str) -> list[Choice]:
    none = Choice("Nobody: it is a count of 0", {"derive": _becomes(name, mark, "0")})
    if name != source.roles.flagged_count:
        return [Choice("A row with no figure: leave it out", leaving_out(name, [mark])), none]
    settings = {} if is_gap(mark or None) else {"derive": _becomes(name, mark, "")}
    unknown = "Their outcome is not known: leave these people out, and count them"
    return [Choice(unknown, {**settings, "blank_flag": "skip"}), none]


def ask_about_fractions(source: Source, numbers: Numbers) -> None:
    name = numbers.column.name
    choices = [Choice("Counts worked out from rates: round each", {"accept": [name]})]
    text = (
        f"The counts in {quoted(name)} have fractions. Percentages or amounts cannot be used. "
        "Are they numbers of people?"
    )
    if may_be_weights(source):
        choices.insert(0, _as_weight(name))
        text = f"{quoted(name)} has fractions, which a number of people does not. What is it?"
    source.ask(Question(name, text, tuple(choices)))


def ask_about_weights(
    source: Source, table: pl.DataFrame, count: Numbers, labels: Mapping[str, str]
) -> bool:
    """Says whether the counts may be a survey's weights. `labels` names the other columns."""
    name = count.column.name
    if not may_be_weights(source) or source.roles.accepts(name):
        return False
    if not count.whole:
        return True  # That has been asked already.
    if not (
        _WEIGHT.search(words_of(name))
        or _has_a_row_for_each_person(source, table, count.key, labels)
    ):
        return False
    text = (
        f"{quoted(name)} looks like a survey's weight. Read as a number of people, it would make "
        "one respondent count as the evidence of many. What is it?"
    )
    people = Choice("The number of real people in the row", {"accept": [name]})
    source.ask(Question(name, text, (_as_weight(name), people)))
    return True


def may_be_weights(source: Source) -> bool:
    roles = source.roles
    return not (roles.flagged_count or roles.weight or roles.withheld or roles.population_sample)


def _as_weight(name: str) -> Choice:
    return Choice("A weight: each row is one person", {"weight": name, "count": None})


def _has_a_row_for_each_person(
    source: Source, table: pl.DataFrame, count: str, labels: Mapping[str, str]
) -> bool:
    """A table of counts has each combination once, and most of them with each value of the flag."""
    if table.height < FEWEST_RESPONDENTS or (table[count] <= 1).sum() > table.height / 10:
        return False
    crossed = [
        key
        for key, name in labels.items()
        # An unused column that differs on every row names the respondent.
        if source.has_role(name) or table[key].n_unique() < NEARLY_ALL * table.height
    ]
    repeats = table.group_by(crossed).len()["len"]
    # Tables of several months, put one under another, repeat each combination equally often.
    if len(repeats) < table.height / 2 and repeats.n_unique() > 1:
        return True
    others = [key for key in crossed if key not in ("flag", "label")]
    is_unpaired = bool(others) and table.n_unique(others) > NEARLY_ALL * table.height
    return is_unpaired and len(others) > MOST_CROSSED_COLUMNS
