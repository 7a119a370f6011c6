"""The one search, which the data and every permutation get alike."""

from typing import NamedTuple

import numpy as np

from fairflag.arrays import Counts, Floats, Indices
from fairflag.auditing.space import FAMILIES, FREE, PAIRS, SINGLE, SearchSpace
from fairflag.search.bits import Bits
from fairflag.search.groups.climbing import climb, start_masks
from fairflag.search.groups.contrasts import Members, contrast
from fairflag.search.groups.landscape import Landscape, climbing_rows
from fairflag.search.groups.permutations import Batch
from fairflag.search.groups.scanning import LANES, FlagCounter, best_groups, cheaper_counter
from fairflag.search.groups.scores import table_scores

EVERYONE = -1  # The group with no conditions.


class _Start(NamedTuple):
    """Where a climb starts in each lane, and whether it seeks a high rate (1) or a low one (-1)."""

    group: Counts
    direction: Counts


class Scanner:
    """Finds each family's best score in a batch of permutations.

    Scores are the same for either outcome, and the rarer is less work to shuffle. So `rarer` has
    each cell's count of that outcome, and `sign` is 1 if it is the flag and -1 otherwise.
    """

    def __init__(self, space: SearchSpace) -> None:
        self.space = space
        cells = space.cells
        design = cells.design
        counts = design.shuffled(cells.tally)
        self.rows = counts.rows
        self._min_rows = design.shuffled_rows(space.min_group)
        if counts is cells.tally and design.shuffles_what_it_analyses:
            contrasts = space.screened.contrasts
        else:
            contrasts = space.groups.comparisons().contrast(counts.rows, counts.hits)
        if 2 * counts.hits.sum() <= counts.rows.sum():
            self.sign = 1
            self.rarer = counts.hits
        else:
            self.sign = -1
            self.rarer = counts.rows - counts.hits
            contrasts = contrasts.complement().swapped()
        self._tables = contrasts.tables.copy()
        self._tables[~space.is_large_enough(space.screened)] = 0  # Those never score.

        weights = climbing_rows(self.rows, self.rarer, cells.strata, self._min_rows)
        self.landscape = Landscape.of(space.layout, space.values.ordered, *weights)
        self._entry_rows = space.values.margins.by_entry(self.rows).astype(np.int32)
        pairs = space.values.pairs
        self._pairs = pairs[space.pair_family(pairs) == PAIRS]

    def landscape_within(self, strata: Indices) -> Landscape:
        """The cells laid out for climbing within other strata."""
        weights = climbing_rows(self.rows, self.rarer, strata, self._min_rows)
        return self.landscape.with_rows(*weights)

    def best_scores(self, batch: Batch) -> Floats:
        """A row for each lane of the rarer outcome, and a column for each family."""
        groups = self.space.groups
        count = cheaper_counter(groups.levels, batch)
        scores = np.zeros((LANES, len(FAMILIES)))
        # Climbs start from everyone, in both directions, and from the best groups of two and three.
        everyone = np.full(LANES, EVERYONE)
        starts = [_Start(everyone, np.full(LANES, 1)), _Start(everyone, np.full(LANES, -1))]
        for family, level in enumerate(groups.levels):
            tables = self._tables[groups.span(family)]
            best = best_groups(count(level), tables)
            scores[:, family] = best.score
            if family != SINGLE and len(level):
                group = np.where(best.group < 0, EVERYONE, best.group + groups.bounds[family])
                is_high = best.flags > tables["expected_flags"][best.group]
                starts.append(_Start(group, np.where(is_high, 1, -1)))
        # The last two families also hold the simpler groups.
        scores[:, FREE] = np.maximum(scores.max(axis=1), self._best_boxes(batch, starts))
        scores[:, PAIRS] = np.maximum(scores[:, SINGLE], self._best_pairs(batch, count))
        return scores

    def _best_boxes(self, batch: Batch, starts: list[_Start]) -> Floats:
        groups = np.column_stack([start.group for start in starts])
        directions = np.column_stack([start.direction for start in starts])
        masks = start_masks(self.space.layout, self.space.groups.conditions[groups])
        scores, boxes = climb(self.landscape, batch, masks, directions)
        if self.space.cells.strata.any():
            return self._scores_within_strata(boxes, batch)
        return np.asarray(scores.max(axis=1))

    def _scores_within_strata(self, boxes: Bits, batch: Batch) -> Floats:
        """Score each lane's box again, since climbs ignore the variances of strata."""
        holds_merged = np.unpackbits(boxes.view(np.uint8), axis=1, bitorder="little").view(np.bool_)
        holds = holds_merged.take(self.landscape.merged, axis=1)
        contrasts = contrast(Members.of(holds), self.rows, self.rarer, self.space.cells.strata)
        flags = (np.take_along_axis(holds, batch.cells, axis=1) * batch.flags).sum(1, float)
        smaller_side = np.minimum(contrasts.inside.rows, contrasts.outside.rows)
        scores = table_scores(flags, contrasts.tables)
        return np.where(smaller_side >= self._min_rows, scores, 0)

    def _best_pairs(self, batch: Batch, count: FlagCounter) -> Floats:
        if not len(self._pairs):
            return np.zeros(LANES)
        values = self.space.values
        if self.space.cells.strata.any():
            entry_flags = values.margins.add_up(batch)
        else:  # The entries are single values, which are quicker to count.
            singles = self.space.groups.levels[SINGLE]
            entry_flags = np.zeros((len(values), LANES), np.int32)
            entry_flags[singles.conditions[:, 0]] = np.vstack(list(count(singles)))
        return values.margins.best_scores(self._pairs, self._entry_rows, entry_flags)
