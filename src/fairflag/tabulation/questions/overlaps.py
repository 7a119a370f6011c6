"""Find the values of one column that add up others, by their arithmetic and with their names.

A name lowers the evidence that is needed. Without one, a real value that holds half of the people
must not be taken for a total, so a match must be too close or too often repeated for that.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairflag.arrays import Mask
from fairflag.columns.identifiers import words_of
from fairflag.io.totals import SUM_WORD
from fairflag.tabulation.questions.sums import LEAST_SHARED, NEAR, CrossTable, Match

NEAR_WITH_A_NAME = 0.15
MANY_PARTS = 7  # Beside so many others, a real value seldom holds just half of the people.
LEAST_COVER = 0.3  # A total is given for at least this share of the others' people.
FEWEST_IN_A_SUBTOTAL = 50  # Smaller numbers add up by chance.
MOST_SUBTOTALS = 60  # Only the largest values are tried, which is enough to raise the question.
MOST_FITTED = 6  # Each regression costs more than all the other searches for one value.
MOST_IN_ONE_PART = 0.8  # Women are not the total of men and a few people of unknown sex.
# The chances of a coincidence below which a match is believed: on the evidence of exact sums, of
# sums that are only near, and where the name or the column's other totals already suggest it.
EXACT_BY_CHANCE = 1e-3
NEAR_BY_CHANCE = 1e-6
SUGGESTED_BY_CHANCE = 0.3

# Each is matched in lower-case words. A value's own name is ever more likely to be among them.
_SUBTOTAL = re.compile(rf"(.+ |sub|grand){SUM_WORD}")
_EVERYONE = re.compile(rf"{SUM_WORD}|(all|alle|alla)( (?!other)\w+)?|both \w+s|overall|everyone")
_BLOC = re.compile(r".*\b(union|(eu|ea) ?\d\d|euro area|oecd|world|\w+wide|whole|entire)\b.*")
_TELLING = re.compile(
    rf"(?!.*\bother)(.*\b({SUM_WORD}|all|alle|alla|both|any|combined|overall|national|excl\w*"
    rf"|minorit\w+|ensemble|tous|todos|ambos)\b.*|{_BLOC.pattern}|t|persons|people|(not|non) .*)"
)


@dataclass
class Overlaps:
    """Values by their place. `sure` and `probable` ones add up others, which are in `parts`.

    A `possible` one cannot be told from a real value that holds half of the people. Each of the
    `breakdowns` holds everybody once, as races and then sexes do under one heading.
    """

    sure: set[int] = field(default_factory=set)
    probable: set[int] = field(default_factory=set)
    possible: set[int] = field(default_factory=set)
    parts: dict[int, Mask] = field(default_factory=dict)
    breakdowns: list[list[int]] = field(default_factory=list)


def find_overlaps(labels: Sequence[str], views: Sequence[CrossTable]) -> Overlaps:
    """`labels` are in the file's order, with an empty one for missing.

    The `views` cross the column with ever fewer others. A value is judged in the first where it
    occurs together with other values.
    """
    return _Search(labels, views).run()


class _Search:
    def __init__(self, labels: Sequence[str], views: Sequence[CrossTable]) -> None:
        self.labels = labels
        self.searchable = pl.Series(labels)
        self.views = views
        self.sizes = views[0].sizes
        self.found = Overlaps()
        by_size = np.argsort(-self.sizes, kind="stable")[: np.count_nonzero(self.sizes)].tolist()
        self.largest = by_size[:MOST_SUBTOTALS]
        # Splitting thousands of labels into words would take longer than all the arithmetic.
        named = [value for value in by_size if re.search("(?i)tot|sum|samt", labels[value])]
        self.words = {value: words_of(labels[value]) for value in {*self.largest, *named}}

    def run(self) -> Overlaps:
        self._by_name()
        suggested = self._subtotals()
        self._grand_total()
        if not self.found.sure:
            self.found.breakdowns = self.views[-1].equal_runs(self.sizes > 0)
        elif not self._all_adds_up():
            self.found.probable |= suggested - self.found.sure
            self.found.breakdowns = self._breakdowns_of_the_total()
        return self.found

    def _pool(self, value: int, also_without: Sequence[int] = ()) -> Mask:
        """The other values, less those that are known to be totals."""
        pool = self.sizes > 0
        pool[[value, *self.found.sure, *also_without]] = False
        return pool

    def _view(self, value: int, pool: Mask) -> CrossTable:
        for view in self.views:
            if (
                view.people[value, view.shared(value, pool)].sum()
                > LEAST_SHARED * self.sizes[value]
            ):
                return view
        return self.views[-1]

    def _is_named(self, value: int) -> bool:
        return _TELLING.fullmatch(self.words[value]) is not None

    def _by_name(self) -> None:
        """Margins often fail to add up, so "Total" only has to be too large for a part."""
        if len(self.largest) < 2:
            return
        self.found.sure |= {at for at, words in self.words.items() if _SUBTOTAL.fullmatch(words)}
        named = [at for at, words in self.words.items() if _EVERYONE.fullmatch(words)]
        for value in named:
            pool = self._pool(value, named)
            if not pool.any():
                continue
            view = self._view(value, pool)
            shared = view.shared(value, pool)
            largest_part = view.people[pool][:, shared].sum(axis=1).max()
            is_larger = view.people[value, shared].sum() > (1 + NEAR) * largest_part
            if is_larger or view.match(value, pool).miss <= NEAR:
                self.found.sure.add(value)
        # Too many countries could make up a union to try them all, but it outweighs each of them.
        blocs = [value for value, words in self.words.items() if _BLOC.fullmatch(words)]
        for value in blocs:
            others = self.sizes[self._pool(value, blocs)]
            if len(others) >= MANY_PARTS and self.sizes[value] > others.max():
                self.found.sure.add(value)

    def _subtotals(self) -> set[int]:
        """Find the sums of some of the values. Gives those that chance could have made."""
        chances: dict[int, float] = {}
        for value in reversed(self.largest):  # A subtotal is then no part of a larger one.
            match = self._best_match(value, self._pool(value, list(chances)))
            if match is None:
                continue
            self.found.parts[value] = match.parts
            is_believed = self._is_named(value) or match.chance < NEAR_BY_CHANCE
            if is_believed and match.chance < SUGGESTED_BY_CHANCE:
                self.found.sure.add(value)
            elif match.is_exact and match.chance < SUGGESTED_BY_CHANCE:
                chances[value] = match.chance
        # Any of the values could have matched, but several matches bear each other out.
        expected = {value: chance * len(self.largest) for value, chance in chances.items()}
        surprising = {value: number for value, number in expected.items() if number < 1}
        if math.prod(surprising.values()) < EXACT_BY_CHANCE:
            self.found.sure |= surprising.keys()
        return set(chances)

    def _best_match(self, value: int, pool: Mask) -> Match | None:
        pool = pool & (self.sizes <= self.sizes[value])
        if self.sizes[value] < FEWEST_IN_A_SUBTOTAL or pool.sum() < 2:
            return None
        view = self._view(value, pool)
        candidates = list(view.likely_parts(value, pool))
        if value in self.largest[:MOST_FITTED]:
            candidates += view.fitted_parts(value, pool)
        matches = [
            view.match(value, parts, tries)
            for parts, tries in candidates
            if not view.is_far_off(value, parts)
        ]
        children = self._children(value, pool)
        if children.sum() > 1:
            # Codes such as DE1 and DE2 under DE leave no choice, and so nothing to chance.
            family = view.match(value, children)
            matches.append(family._replace(chance=0.0) if family.is_exact else family)
        fitting = [
            match
            for match in matches
            if match.miss <= NEAR and view.needs_every_part(value, match.parts)
        ]
        return min(fitting, key=lambda match: match.chance, default=None)

    def _children(self, value: int, pool: Mask) -> Mask:
        """The values whose names carry on from this one's."""
        label = self.labels[value]
        if not re.search(r"[^\W\d]", label):  # 10 and 11 are no kinds of 1.
            return np.zeros_like(pool)
        children: Mask = pool & self.searchable.str.starts_with(label).to_numpy()
        return children

    def _grand_total(self) -> None:
        """Try the largest values that are left, in all or row for row, against all the others."""
        left = [value for value in self.largest if value not in self.found.sure]
        row_sizes = self.sizes / np.count_nonzero(self.views[0].people, axis=1).clip(1)
        by_row_size = sorted(left, key=lambda value: -row_sizes[value])
        for value in dict.fromkeys([*by_row_size[:2], *left[:2]]):
            pool = self._pool(value)
            if pool.sum() < 2:
                return
            view = self._view(value, pool)
            if not view.needs_every_part(value, pool):
                continue
            match = view.match(value, pool)
            if match.miss > NEAR_WITH_A_NAME:
                continue
            if self._is_believed(value, view, match):
                self.found.sure.add(value)
                self.found.parts[value] = pool
            elif (
                match.miss <= NEAR and self.sizes[pool].max() < MOST_IN_ONE_PART * self.sizes[value]
            ):
                self.found.possible.add(value)

    def _is_believed(self, value: int, view: CrossTable, match: Match) -> bool:
        if self._is_named(value):
            return True
        if match.miss > NEAR:
            return False
        shared = view.shared(value, match.parts)
        summands = view.people[match.parts]
        if summands[:, shared].sum() < LEAST_COVER * summands.sum():
            return match.chance < (EXACT_BY_CHANCE if match.is_exact else NEAR_BY_CHANCE)
        if (
            not self.labels[value]
            or np.count_nonzero(summands[:, shared].any(axis=1)) >= MANY_PARTS
        ):
            return True
        if self._is_a_corner(value, match.parts):
            return True
        return bool(shared.sum() > 1) and (match.is_exact or match.chance < NEAR_BY_CHANCE)

    def _is_a_corner(self, value: int, parts: Mask) -> bool:
        """Whether it is a lone row beside values that are crossed with another column."""
        combinations = np.count_nonzero(self.views[0].people, axis=1)
        return bool(combinations[value] == 1 and (combinations[parts] > 1).all())

    def _all_adds_up(self) -> bool:
        """Whether a total equals all that is left, which then holds nobody twice."""
        value = max(self.found.sure, key=lambda value: self.sizes[value])
        pool = self._pool(value)
        return not pool.any() or self._view(value, pool).match(value, pool).is_exact

    def _breakdowns_of_the_total(self) -> list[list[int]]:
        """The runs of values that each add up to the largest total, unless that is a subtotal."""
        value = max(self.found.sure, key=lambda value: self.sizes[value])
        is_grand = _EVERYONE.fullmatch(self.words[value]) or self.words[value].startswith("grand")
        pool = self._pool(value, list(self.found.probable))
        view = self._view(value, pool)
        if view.match(value, pool).miss <= NEAR:
            return []
        runs: list[list[int]] = []
        for parts in view.runs_as_large_as(value, pool):
            places = np.flatnonzero(parts).tolist()
            is_apart = not runs or runs[-1][-1] < places[0]
            if is_apart and view.match(value, parts).is_exact:
                runs.append(places)
        return runs if is_grand or len(runs) > 1 else []
