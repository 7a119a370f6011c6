"""Ask about the rows of a table of counts that hold other rows' people again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairflag.arguments import MIN_GROUP
from fairflag.arrays import Floats, Mask, Positions
from fairflag.columns.spelling import value_key
from fairflag.errors import Choice, Question
from fairflag.io.totals import SUM_WORD, is_total, leaving_out
from fairflag.settings.conditions import condition_text
from fairflag.tabulation.questions.overlaps import Overlaps, find_overlaps
from fairflag.tabulation.questions.sums import NEAR, CrossTable
from fairflag.tabulation.questions.twins import find_twins
from fairflag.tabulation.source import Source
from fairflag.text import as_text, listed, quoted

FLAG = "flag"
MOST_COUNTS = 200_000  # The size of one `CrossTable`. Fewer columns are crossed to stay within it.
MOST_FLAG_VALUES = 12  # With more, each is too small to be compared by itself.
MOST_CODE_COLUMNS = 8
MOST_STACKED_TABLES = 20
# Each view keeps the other columns in which at least this share of people are in a value that they
# share with other values of this one. A column of levels or of codes for this one has few.
SHARES_FOR_VIEWS = (0.3, 0.9, 2.0)
_NUMBER = r"^[-+<>$€£]?[\d\s.,]+%?$"
_REALLY_MISSING = "\0"  # Stands for the smaller of two blank rows, where the larger is a total.


@dataclass(frozen=True, eq=False)
class Labels:
    """A column's `texts` in the file's order, and each row's place among them."""

    key: str
    name: str
    texts: list[str]
    codes: Positions

    @classmethod
    def of(cls, column: pl.Series, name: str) -> "Labels":
        values = column.cast(pl.String).str.strip_chars().fill_null("")
        texts = values.unique(maintain_order=True)
        codes = values.cast(pl.Enum(texts)).to_physical().to_numpy().astype(np.intp)
        return cls(column.name, name, texts.to_list(), codes)

    @property
    def are_numbers(self) -> bool:
        return bool(pl.Series(self.texts).str.contains(_NUMBER).sum() > len(self.texts) / 2)

    @property
    def names_a_total(self) -> bool:
        return bool(pl.Series(self.texts).str.contains(rf"(?i)\b{SUM_WORD}\b").any())


def ask_about_totals(
    source: Source, table: pl.DataFrame, names: Mapping[str, str], counts: Sequence[str]
) -> dict[str, list[str]]:
    """Look at each column of labels, whose `names` are by key. Gives the totals found, by key.

    `counts` has the key of the people, and then of the flagged if they have a column of their own.
    """
    figures = table.select(counts).cast(pl.Float64).to_numpy()
    columns = _dimensions(source, [Labels.of(table[key], name) for key, name in names.items()])
    # A grand total is best asked about by its name, and a total of the flags spoils other sums.
    columns.sort(key=lambda column: (not column.names_a_total, column.key != FLAG))
    kept = np.ones(table.height, bool)
    found = {}
    stacked = None
    for column in columns:
        if source.roles.accepts(column.name) or column.key == "score" or len(column.texts) < 2:
            continue
        others = [other for other in columns if other is not column]
        people = np.nan_to_num(figures[:, 0]) * kept
        column = _with_blanks_apart(column, others, figures[:, 0])
        views = list(_views(column, others, figures, kept))
        overlaps = _sparing_the_flagged(source, column, find_overlaps(column.texts, views))
        _record_doubts(source, column, overlaps)
        totals = overlaps.sure | overlaps.probable
        if overlaps.breakdowns:
            source.ask(_question_on_breakdowns(column, overlaps))
            totals = set(range(len(column.texts))) - set(overlaps.breakdowns[0])
        elif totals:
            source.ask(_question(column, overlaps))
        if totals:
            found[column.key] = [column.texts[at] for at in sorted(totals)]
            # The other columns are judged without these rows, so no total is asked about twice.
            kept &= ~np.isin(column.codes, list(totals))
        elif not source.has_role(column.name) and _stacks_tables(column, others, people):
            source.ask(_question_on_stacks(column))
            stacked = column
            break
    for column in columns:
        if column is not stacked and column.key not in found:
            others = [other for other in columns if other is not column]
            _ask_about_twins(source, column, others, np.nan_to_num(figures[:, 0]) * kept)
    return found


def _dimensions(source: Source, columns: list[Labels]) -> list[Labels]:
    """Numbers with no role are further counts or rates, unless it takes them to tell rows apart."""
    numeric = [each for each in columns if not source.has_role(each.name) and each.are_numbers]
    dimensions = [each for each in columns if each not in numeric]
    if not numeric or not columns[0].codes.size:
        return dimensions
    length = len(columns[0].codes)

    def distinct(columns: Sequence[Labels]) -> int:
        return int(_combinations(columns, length).max()) + 1

    if distinct(dimensions) == length:
        return dimensions
    codes = sorted(numeric, key=lambda each: len(each.texts))[:MOST_CODE_COLUMNS]
    most = distinct([*dimensions, *codes])
    for column in codes[::-1]:
        rest = [other for other in codes if other is not column]
        if distinct([*dimensions, *rest]) == most:
            codes = rest
    return [*dimensions, *codes]


def _combinations(columns: Sequence[Labels], length: int) -> Positions:
    """Number each row's combination of values, from 0."""
    numbers = np.zeros(length, np.intp)
    for column in columns:
        numbers = numbers * len(column.texts) + column.codes
        if numbers.max(initial=0) > 10 * length:
            numbers = np.unique(numbers, return_inverse=True)[1]
    occurs = np.bincount(numbers) > 0
    return np.asarray((occurs.cumsum() - 1)[numbers])


def _with_blanks_apart(column: Labels, others: Sequence[Labels], people: Floats) -> Labels:
    """SQL's ROLLUP writes a total as it writes a missing value, so two rows can look the same."""
    if "" not in column.texts:
        return column
    rows = _combinations([column, *others], len(people))
    is_repeated = np.bincount(rows)[rows] > 1
    is_blank = column.codes == column.texts.index("")
    if not is_repeated[is_blank].any() or is_repeated[~is_blank].mean() > 0.5:
        return column
    largest = np.zeros(rows.max() + 1)
    np.fmax.at(largest, rows, people)
    codes = np.where(is_blank & (people < largest[rows]), len(column.texts), column.codes)
    return replace(column, texts=[*column.texts, _REALLY_MISSING], codes=codes)


def _views(
    column: Labels, others: Sequence[Labels], figures: Floats, kept: Mask
) -> Iterator[CrossTable]:
    people = np.nan_to_num(figures[:, 0]) * kept
    measures = np.where(kept[:, None], figures, 0.0)
    flags = [
        other for other in others if other.key == FLAG and len(other.texts) <= MOST_FLAG_VALUES
    ]
    for flag in flags:  # The people with each value of the flag are a measure.
        measures = np.where(flag.codes[:, None] == np.arange(len(flag.texts)), measures, 0.0)

    crossable = sorted((each for each in others if each not in flags), key=lambda x: len(x.texts))
    shares = [_share_crossed(column, other, people) for other in crossable]
    previous = None
    for least in SHARES_FOR_VIEWS:
        crossed = [other for other, share in zip(crossable, shares, strict=True) if share >= least]
        if crossed != previous:
            yield _cross_table(column, crossed, measures, people)
        previous = crossed


def _share_crossed(column: Labels, other: Labels, people: Floats) -> float:
    """The share of people whose value of `other` occurs with several values of the column."""
    occurs = people > 0
    example = np.zeros(len(other.texts), np.intp)
    example[other.codes[occurs]] = column.codes[occurs]
    differs = occurs & (column.codes != example[other.codes])
    is_shared = np.bincount(other.codes[differs], minlength=len(other.texts)) > 0
    return float(people[is_shared[other.codes]].sum() / max(1.0, people.sum()))


def _cross_table(
    column: Labels, crossed: Sequence[Labels], measures: Floats, people: Floats
) -> CrossTable:
    combinations = _combinations(crossed, len(people))
    shape = len(column.texts), int(combinations.max()) + 1
    if crossed and shape[0] * shape[1] > MOST_COUNTS:
        return _cross_table(column, crossed[:-1], measures, people)
    cells = np.ravel_multi_index((column.codes, combinations), shape)

    def added_up(figures: Floats) -> Floats:
        return np.bincount(cells, figures, shape[0] * shape[1]).reshape(shape).astype(np.float64)

    return CrossTable(np.stack([added_up(each) for each in measures.T], axis=2), added_up(people))


def _sparing_the_flagged(source: Source, column: Labels, overlaps: Overlaps) -> Overlaps:
    """Where the flagged are a subtotal, such as all refusals, it is its parts that must go."""
    if column.key != FLAG:
        return overlaps
    overlaps.breakdowns = []  # Only the user's own `flagged` can say which of them is meant.
    flagged = set(map(value_key, source.roles.flagged))
    for value in [*overlaps.sure, *overlaps.probable]:
        if value_key(column.texts[value]) in flagged:
            overlaps.sure.discard(value)
            overlaps.probable.discard(value)
            if value in overlaps.parts:
                overlaps.sure |= set(np.flatnonzero(overlaps.parts[value]).tolist())
    return overlaps


def _record_doubts(source: Source, column: Labels, overlaps: Overlaps) -> None:
    for value in overlaps.possible:
        source.possible_totals.append((column.name, column.texts[value]))
        source.notes.append(
            f"In {quoted(column.name)}, {_shown(column.texts[value])} has about as many people and "
            "flags as all the other values together. It is read as a group of its own. If it is "
            "their total, everyone is counted twice."
        )
    for value, text in enumerate(column.texts if column.names_a_total else ()):
        if is_total(text) and value not in overlaps.sure:
            source.notes.append(
                f"In {quoted(column.name)}, {quoted(text)} is read as a group, since it is too "
                "small to be the total of the others."
            )


def _question(column: Labels, overlaps: Overlaps) -> Question:
    def texts_of(values: set[int]) -> list[str]:
        return [as_text(column.texts[at]) or "" for at in sorted(values)]

    totals = texts_of(overlaps.sure | overlaps.probable)
    names = listed(map(_shown, totals))
    accept = {"accept": [column.name]}
    if len(totals) > 1:
        text = f"{names} seem to hold the same people as other rows, who would be counted twice"
        choices = [Choice("They overlap: leave them out", leaving_out(column.name, totals))]
    else:
        text = f"{names} seems to add up other rows, whose people would be counted twice"
        choices = [Choice("It is a total: leave it out", leaving_out(column.name, totals))]
    if overlaps.probable and overlaps.sure:
        sure = texts_of(overlaps.sure)
        settings = {**leaving_out(column.name, sure), **accept}
        choices.append(Choice(f"Leave out only {listed(map(_shown, sure))}", settings))
    choices.append(Choice("No rows overlap: each holds people of its own", accept))
    if "" in totals and _REALLY_MISSING in column.texts:
        text += ". Some empty rows seem to be people with no value, who would be left out with them"
    return Question(column.name, f"In {quoted(column.name)}, {text}. Is that so?", tuple(choices))


def _question_on_breakdowns(column: Labels, overlaps: Overlaps) -> Question:
    choices = []
    for values in overlaps.breakdowns:
        names = listed(_shown(column.texts[value]) for value in values)
        others = [text for value, text in enumerate(column.texts) if value not in values]
        choices.append(Choice(f"Audit only {names}", leaving_out(column.name, others)))
    if len(overlaps.breakdowns) == 1:  # The total may only lack some people, such as the unknown.
        totals = [column.texts[value] for value in sorted(overlaps.sure)]
        names = listed(map(_shown, totals))
        choices.append(Choice(f"Leave out only {names}", leaving_out(column.name, totals)))
    choices.append(
        Choice("No rows overlap: each holds people of its own", {"accept": [column.name]})
    )
    text = (
        f"The values of {quoted(column.name)} seem to divide up the same people more than once, so "
        "that they would be counted again. Which hold everybody once?"
    )
    return Question(column.name, text, tuple(choices))


def _shown(text: str) -> str:
    return quoted(text) if text else "the empty value"


def _stacks_tables(column: Labels, others: Sequence[Labels], people: Floats) -> bool:
    """Whether each value holds the same people, whom it divides by an attribute of its own."""
    sizes = np.bincount(column.codes, people)
    sizes = np.sort(sizes[sizes > 0])
    if not 1 < len(sizes) <= MOST_STACKED_TABLES or sizes[0] < MIN_GROUP:
        return False
    # Real regions may be about as large, but seldom exactly so. Withheld counts move a few tables.
    two_are_equal = np.diff(sizes).min() <= NEAR / 10 * sizes[0]
    if not two_are_equal or sizes[-1] > (1 + 3 * NEAR) * sizes[0]:
        return False
    for other in others:
        value_sizes = np.bincount(other.codes, people)
        is_even_example = np.ptp(value_sizes[value_sizes > 0]) == 0
        is_divided = other.key.startswith("protected") and not is_even_example
        if is_divided and _share_crossed(column, other, people) < SHARES_FOR_VIEWS[1]:
            return len(other.texts) > 2
    return False


def _question_on_stacks(column: Labels) -> Question:
    text = (
        f"Each value of {quoted(column.name)} has about the same number of people, so each"
        " may be a table of the same people, who would be counted again. Is that so?"
    )
    return Question(column.name, text, _one_value_or_all(column))


def _ask_about_twins(
    source: Source, column: Labels, others: Sequence[Labels], people: Floats
) -> None:
    """A column with no role is added up, which counts people twice if its values share them."""
    if source.has_role(column.name) or source.roles.accepts(column.name):
        return
    if not 1 < len(column.texts) <= MOST_STACKED_TABLES:
        return
    # Two models divide the same people by other flags and scores, but into the same groups.
    lasting = [other for other in others if other.key not in (FLAG, "score")]
    protected = [other for other in others if other.key.startswith("protected")]
    for crossed in (protected, lasting):
        twins = find_twins(_cross_table(column, crossed, people[:, None], people).people)
        if twins:
            names = listed(_shown(column.texts[value]) for value in twins)
            text = (
                f"In {quoted(column.name)}, {names} have the same number of people in group after "
                "group. They may be the same people, who would be counted twice. Is that so?"
            )
            source.ask(Question(column.name, text, _one_value_or_all(column)))
            return


def _one_value_or_all(column: Labels) -> tuple[Choice, ...]:
    choices = [
        Choice(f"Audit only {_shown(text)}", {"where": [condition_text(column.name, "=", text)]})
        for text in column.texts
    ]
    return (*choices, Choice("They are different people", {"accept": [column.name]}))
