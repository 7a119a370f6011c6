"""How reports name their totals, and how a total or note in the last row is told from a person."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fairflag.errors import Choice, InputError, Question, needs_answers
from fairflag.settings.conditions import condition_text
from fairflag.text import fold, quoted

TextRows = Sequence[Sequence[str]]

SUM_WORD = "(totals?|totaal|totale|totalt|gesamt|insgesamt|zusammen|summe|summa|sum)"
_TOTAL = re.compile(rf"(grand |sub-? ?)?{SUM_WORD}:?")
_SUMMARY = re.compile(r"(grand )?(total|sum|average|mean)\b")
_FIGURE = re.compile(r"[\W\d]*")
# A colon, a leading mark or four words. A shorter cell may be somebody's name.
_SURELY_A_NOTE = re.compile(r":|^\W|(\S+\s+){3}\S")
_NARROW = 3  # In a table of so few columns, a person's row may well have only its first cell.


def is_total(value: object) -> bool:
    """Whether this is how a report names a row that adds up others."""
    return isinstance(value, str) and _TOTAL.fullmatch(fold(value)) is not None


def leaving_out(column: str, values: Sequence[str]) -> dict[str, list[str]]:
    """The setting that leaves out the rows with these values. An empty one is missing."""
    return {"where": [condition_text(column, "!=", value) for value in values]}


class Ending(NamedTuple):
    """A table's `last` row, and some `others` above it. `place` names its line."""

    header: Sequence[str]
    last: Sequence[str]
    others: TextRows
    place: Callable[[], str]

    def cell(self, column: str) -> str:
        pairs = zip(self.header, self.last, strict=False)
        return next((cell for name, cell in pairs if fold(name) == fold(column)), "")

    @property
    def fault(self) -> bool:
        """Whether the last row looks like a summary or a note, and not like a person."""
        if not self._filled or self._label in self._values_above(self._first):
            return False
        return self.is_summary or self._is_note

    @property
    def column(self) -> str:
        """The column of the last row's first cell that is not empty."""
        return self.header[self._first]

    @property
    def is_summary(self) -> bool:
        if self.has_gaps:
            return is_total(self._label) or _SUMMARY.match(fold(self._label)) is not None
        later_places = list(self._filled)[1:]
        return is_total(self._label) and not any(map(self._is_like_a_person, later_places))

    def error(self) -> InputError:
        """The question about a last row that is at `fault`."""
        label = self._label
        if self.is_summary:
            looks = f"starts with {quoted(label)}, as a row that sums up the others does"
        elif _SURELY_A_NOTE.search(label):
            looks = f"holds only {quoted(label)}, so it looks like a note"
        else:
            return InputError(
                f"{self.place()}: the last row holds only its first cell, so it looks like a note "
                "and not a person. Delete it, or fill it in."
            )
        choices = (
            Choice("It is not a person: leave it out", leaving_out(self.column, [label])),
            Choice("It is a row like the others", {"accept": [self.column]}),
        )
        text = f"{self.place()}: the last row {looks}. What is it?"
        return needs_answers([Question(self.column, text, choices)])

    @property
    def _filled(self) -> dict[int, str]:
        return {place: cell.strip() for place, cell in enumerate(self.last) if cell.strip()}

    @property
    def _first(self) -> int:
        return min(self._filled)

    @property
    def _label(self) -> str:
        return self._filled[self._first]

    @property
    def _width(self) -> int:
        return max(map(len, self.others), default=0)

    @property
    def has_gaps(self) -> bool:
        return len(self._filled) < self._width

    @property
    def _is_note(self) -> bool:
        if list(self._filled) != [0] or not self.has_gaps:
            return False
        is_word = self._width > _NARROW and not _FIGURE.fullmatch(self._label)
        return is_word or re.search(r"[\s:]|^\W+$", self._label) is not None

    def _is_like_a_person(self, place: int) -> bool:
        """Whether a cell holds one of several words that people above have too."""
        cell = self._filled[place]
        above = self._values_above(place)
        return len(above) > 1 and cell in above and not _FIGURE.fullmatch(cell)

    def _values_above(self, place: int) -> set[str]:
        return {row[place].strip() for row in self.others if place < len(row)}
