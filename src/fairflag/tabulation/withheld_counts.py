"""Bound the people in rows whose counts were withheld, and written as a mark such as ``*``."""

import re
from typing import NamedTuple

import narwhals.stable.v2 as nw

from fairflag.columns.numerals import Numbers
from fairflag.designs.withheld import FEWEST, MOST
from fairflag.errors import InputError, mention
from fairflag.io.rows import PEOPLE, Rows, bad_values
from fairflag.limits import MAX_VALUES
from fairflag.text import as_text, quoted

_UPPER_BOUND = re.compile(r"(?P<sign><=|≤|<|under|less than|fewer than) *(?P<most>[0-9]+)")
_BOTH_BOUNDS = re.compile(r"(?P<least>[0-9]+) *(-|–|to) *(?P<most>[0-9]+)")


class CountBounds(NamedTuple):
    """The fewest and the most people that a row may stand for, and the number that is shown."""

    fewest: nw.Expr
    middle: nw.Expr
    most: nw.Expr

    def columns(self) -> dict[str, nw.Expr]:
        return {FEWEST: self.fewest, PEOPLE: self.middle, MOST: self.most}


def check_marks(rows: Rows, numbers: Numbers, least: int, most: int) -> None:
    """Refuse a value that is neither a count nor a mark that fits the stated range."""
    column = numbers.column
    unread = rows.having(numbers.added_to(rows.frame).filter(nw.col(numbers.key).is_null()))
    marks = unread.values(column.key)
    if marks is None:
        raise InputError(f"{quoted(column.name)} has over {MAX_VALUES:,} values that are no count.")
    for mark in marks:
        text = (as_text(mark) or "").casefold()
        stated = stated_range(text, least)
        if stated is None and re.search("[0-9]", text):
            advice = "That is neither a count, nor a mark for one that was withheld."
            raise bad_values(column.name, [mark], advice)
        if stated and not least <= stated[0] <= stated[1] <= most:
            advice = f"That reaches beyond {mention('withheld', f'{least}-{most}')}. Widen it."
            raise bad_values(column.name, [mark], advice)


def stated_range(mark: str, least: int) -> tuple[int, int] | None:
    if bounds := _BOTH_BOUNDS.fullmatch(mark):
        return int(bounds["least"]), int(bounds["most"])
    if bound := _UPPER_BOUND.fullmatch(mark):
        is_included = bound["sign"] in ("<=", "≤")
        return least, int(bound["most"]) if is_included else int(bound["most"]) - 1
    return None


def withheld_parts(
    count: nw.Expr, flagged_count: nw.Expr | None, least: int, most: int
) -> list[dict[str, nw.Expr]]:
    """The columns of a row's people or, with a `flagged_count`, of its flagged and unflagged."""
    if flagged_count is None:
        return [_bounds_of(count, least, most).columns()]
    return [part.columns() for part in _split_bounds(count, flagged_count, least, most)]


def _bounds_of(count: nw.Expr, least: int, most: int) -> CountBounds:
    """A count, which is null where it was withheld."""
    fewest = count.fill_null(least)
    highest = count.fill_null(most)
    return CountBounds(fewest, (fewest + highest + 1) // 2, highest)


def _split_bounds(
    count: nw.Expr, flagged_count: nw.Expr, least: int, most: int
) -> tuple[CountBounds, CountBounds]:
    """The flagged and the unflagged, where either count may be withheld. Each limits the other."""
    everyone = _bounds_of(count, least, most)
    stated = _bounds_of(flagged_count, least, most)
    # A total that was withheld only to hide another count is at least the flagged whom it holds.
    most_people = nw.max_horizontal(everyone.most, flagged_count.fill_null(0))
    fewest_flagged = nw.min_horizontal(stated.fewest, most_people)
    most_flagged = nw.min_horizontal(stated.most, most_people)
    fewest_people = nw.max_horizontal(everyone.fewest, fewest_flagged)

    # With both unknown, the middle of each would show everyone as flagged.
    between = (fewest_flagged + most_flagged + 1) // 2
    has_count = (~count.is_null()).cast(nw.Int64)  # Dask refuses a `when` on these columns.
    shown_flagged = fewest_flagged + has_count * (between - fewest_flagged)
    shown_people = (fewest_people + most_people + 1) // 2
    flagged = CountBounds(fewest_flagged, shown_flagged, most_flagged)
    unflagged = CountBounds(
        fewest=(fewest_people - most_flagged).clip(lower_bound=0),
        middle=shown_people - shown_flagged,
        most=most_people - fewest_flagged,
    )
    return flagged, unflagged
