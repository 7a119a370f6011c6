"""The groups that an audit searches, and the one search for the data and every permutation."""

import numpy as np

from fairflag.arrays import Counts, Floats, Indices, Mask
from fairflag.auditing.groups import Group
from fairflag.auditing.ratios import Scale
from fairflag.cells import Cells
from fairflag.search.groups.climbing import climb, start_masks
from fairflag.search.groups.conjunctions import DEPTH, SlotIndex, enumerate_levels
from fairflag.search.groups.contrasts import Contrasts, Members, contrast, plain_contrast
from fairflag.search.groups.landscape import Landscape, weigh
from fairflag.search.groups.pairs import Margins, pair_up
from fairflag.search.groups.permutations import Batch
from fairflag.search.groups.scanning import LANES, best_groups, cheaper_counter
from fairflag.search.groups.scores import table_scores

FAMILIES = ("one condition", "two conditions", "three conditions", "free boxes", "pairs of values")
FREE, PAIRS = DEPTH, DEPTH + 1
LARGE_SHARE = 0.05
"""A group that holds this share of people must be cleared for `within_tolerance`."""


class SearchSpace:
    """The enumerated groups of some cells, numbered level after level, and their pairs of values.

    Family f has the groups from ``bounds[f]`` up to ``bounds[f + 1]``. `conditions` has each one's
    slots, padded with -1, and an extra last row: group -1 is everyone. `values` has each slot's
    value, and `assessable` each attribute's slots of `min_group` people, largest first.
    """

    def __init__(self, cells: Cells, min_group: int) -> None:
        self.cells, self.min_group = cells, min_group
        self.layout = layout = SlotIndex.of(cells.codes, cells.sizes)
        self.scale = Scale(odds=not cells.design.has_rates)
        everyone, flagged = int(cells.rows.sum()), int(cells.flagged.sum())
        # Scores are the same for either outcome, and the rarer is less work to shuffle.
        self.sign = 1 if 2 * flagged <= everyone else -1
        self.rarer = cells.flagged if self.sign > 0 else cells.rows - cells.flagged
        ordered = np.array([attribute.ordered for attribute in cells.attributes], np.int32)
        weights = weigh(cells.rows, self.rarer, cells.strata, min_group)
        self.landscape = Landscape.of(layout, ordered, *weights)

        self.levels = list(enumerate_levels(layout, cells.rows, cells.flagged, min_group))
        self.cut_short = len(self.levels) < min(DEPTH, len(cells.attributes))
        self.bounds = np.cumsum([0, *map(len, self.levels)])
        self.family = np.repeat(np.arange(len(self.levels)), np.diff(self.bounds))
        self.conditions = np.full((self.bounds[-1] + 1, DEPTH), -1, np.int32)
        for depth, (level, start) in enumerate(zip(self.levels, self.bounds, strict=False), 1):
            self.conditions[start : start + len(level), :depth] = level.conditions
        if cells.strata.any():
            groups = np.arange(self.bounds[-1])
            self.contrasts = self.contrast(groups, cells.rows, cells.flagged, cells.strata)
        else:
            rows, flags = np.hstack([(level.rows, level.flagged) for level in self.levels])
            self.contrasts = plain_contrast(rows, flags, everyone, flagged)
        searched = self.contrasts if self.sign > 0 else self.contrasts.complement().swapped()
        self._tables = searched.tables.copy()
        self._tables[~self.is_large_enough(self.contrasts)] = 0

        self.values = [value for attribute in cells.attributes for value in attribute.values]
        self.missing = np.array([value is None for value in self.values])
        self.margins = Margins.of(layout, cells.strata)
        self._margin_rows = self.margins.add_up(Batch.of(cells.rows))[:, 0]
        rows = self.margins.by_slot(self._margin_rows)
        ranked = np.split(np.lexsort((-rows, layout.attribute_of)), layout.offsets[1:-1])
        self.assessable: list[Counts] = [slots[rows[slots] >= min_group] for slots in ranked]
        self.pairs = np.concatenate(list(map(pair_up, self.assessable)))

    def pair_family(self, pairs: Counts) -> Counts:
        """Where an attribute has just two values, their pair is one value against everyone else."""
        return np.where(self.cells.sizes[self.layout.attribute_of[pairs[:, 0]]] > 2, PAIRS, 0)

    def is_large_enough(self, contrasts: Contrasts) -> Mask:
        return np.minimum(contrasts.inside.rows, contrasts.outside.rows) >= self.min_group

    def is_comparable(self, contrasts: Contrasts) -> Mask:
        """Whether enough people share strata, in which some but not all of them are flagged."""
        compared = np.minimum(contrasts.inside.compared_rows, contrasts.outside.compared_rows)
        return (compared >= self.min_group) & (contrasts.effective_rows[0] > 0)

    def contrast(self, groups: Counts, rows: Counts, flagged: Counts, strata: Indices) -> Contrasts:
        """Compare enumerated `groups`, in rising order, on any counts and strata."""
        by_level = np.split(groups, np.searchsorted(groups, self.bounds[1:-1]))
        parts = zip(self.levels, by_level, self.bounds, strict=False)
        return Contrasts.join(
            [level.contrast(own - start, rows, flagged, strata) for level, own, start in parts]
        )

    def compare(self, groups: list[Group], strata: Indices | None = None) -> Contrasts:
        """Compare any groups with everyone else, in the audit's strata unless others are given."""
        strata = self.cells.strata if strata is None else strata
        members = Members.of(group.holds for group in groups)
        return contrast(members, self.cells.rows, self.cells.flagged, strata)

    def compare_on(self, groups: list[Group], rows: Counts, flagged: Counts) -> Contrasts:
        """Compare a few groups, or pairs, on any counts."""
        parts = []
        for group in groups:
            counts = rows, flagged.astype(np.int64, copy=False)
            if group.against >= 0:
                compared = group.holds | group.others
                counts = rows * compared, flagged * compared
            parts.append(contrast(Members.of([group.holds]), *counts, self.cells.strata))
        return Contrasts.join(parts)

    def family_of(self, group: Group) -> int:
        """The first family that holds the group or its opposite."""
        if group.against >= 0:
            return int(self.pair_family(np.array([[group.against]]))[0])
        allowed, sizes = group.allowed[group.named], self.cells.sizes[group.named]
        single = (allowed == 1) | ((len(allowed) == 1) & (allowed == sizes - 1))
        return len(allowed) - 1 if single.all() and 0 < len(allowed) <= len(self.levels) else FREE

    def search(self, batch: Batch) -> Floats:
        """Each family's best score in each lane of the `rarer` outcome."""
        scores, count = np.zeros((LANES, len(FAMILIES))), cheaper_counter(self.levels, batch)
        # Climbs start from everyone, in both directions, and from the best groups of two and three.
        starts, signs = [np.full(LANES, -1)] * 2, [np.full(LANES, 1), np.full(LANES, -1)]
        for family, level in enumerate(self.levels):
            tables = self._tables[self.bounds[family] : self.bounds[family + 1]]
            scores[:, family], group, flags = best_groups(count(level), tables)
            if family > 0 and len(level):
                starts.append(np.where(group < 0, -1, group + self.bounds[family]))
                signs.append(np.where(flags > tables["expected_flags"][group], 1, -1))
        masks = start_masks(self.layout, self.conditions[np.column_stack(starts)])
        climbed, optima = climb(self.landscape, batch, masks, np.column_stack(signs))
        scores[:, FREE] = climbed.max(axis=1)
        if self.cells.strata.any():  # Climbs follow a score that ignores the strata's variances.
            merged = np.unpackbits(optima.view(np.uint8), axis=1, bitorder="little").view(np.bool_)
            holds = merged.take(self.landscape.merged, axis=1)
            boxes = contrast(Members.of(holds), self.cells.rows, self.rarer, self.cells.strata)
            held = (np.take_along_axis(holds, batch.cells, 1) * batch.flags).sum(1, float)
            scores[:, FREE] = table_scores(held, boxes.tables) * self.is_large_enough(boxes)
        scores[:, FREE], scores[:, PAIRS] = scores.max(axis=1), scores[:, 0]
        if len(pairs := self.pairs[self.pair_family(self.pairs) == PAIRS]):
            if self.cells.strata.any():
                entries = self.margins.add_up(batch)
            else:  # The entries are single values, which are quicker to count.
                entries = np.zeros((len(self.values), LANES), np.int32)
                entries[self.levels[0].conditions[:, 0]] = np.vstack([*count(self.levels[0])])
            paired = self.margins.best_scores(pairs, self._margin_rows, entries)
            scores[:, PAIRS] = np.maximum(paired, scores[:, 0])
        return scores
