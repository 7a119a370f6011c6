"""Each attribute's gap, and the value that its table is shown against."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fairflag.arrays import Counts, Floats, Mask
from fairflag.auditing.estimates import Gap
from fairflag.auditing.groups import Group, word_prices
from fairflag.auditing.measuring import NO_REFERENCE, Measurer
from fairflag.auditing.selection import Chosen
from fairflag.auditing.space import SearchSpace
from fairflag.columns.spelling import find_value
from fairflag.designs.evidence import Evidence, exceeds
from fairflag.errors import InputError, mention
from fairflag.search.groups.pairs import MOST_VALUES_PAIRED
from fairflag.text import as_text, listed, quoted


class AttributeGaps:
    """Each attribute's gap, by its position.

    Attributes
    ----------
    groups, measured, scores
        The gaps as groups, with the burdened value first, and their figures.
    disparities
        Those that are fit to be findings.
    references
        The slot that each attribute's values are shown against.
    """

    def __init__(self, measurer: Measurer, given_references: Mapping[int, int]) -> None:
        self._space = space = measurer.space
        values = space.values
        evidence = space.examine(values.comparisons(values.pairs))
        family = space.pair_family(values.pairs)
        attribute_of = values.attribute_of[values.pairs[:, 0]]
        value_counts = values.assessable_counts[attribute_of]

        strength = evidence.strength(measurer.null.critical[family], measurer.tolerance)
        survives_shrinkage = exceeds(_shrunk_ratios(evidence, value_counts), measurer.tolerance)
        is_disparity = strength.above & (strength.beyond | survives_shrinkage)

        is_turned = (evidence.surplus < 0) != space.cells.design.lower_is_worse
        pairs = np.where(is_turned[:, None], values.pairs[:, ::-1], values.pairs)
        usable = space.is_comparable(evidence)
        usable &= ~values.is_missing[pairs[:, 0]] & ~values.is_passed_over[pairs[:, 1]]
        chosen = _choose_pairs(evidence.scores, attribute_of, usable, is_disparity, strength.beyond)

        self.groups: dict[int, Group] = {}
        self.disparities: dict[int, Chosen] = {}
        self.measured: dict[int, Gap] = {}
        self.scores = {attribute: evidence.scores[pair] for attribute, pair in chosen.items()}
        measured = measurer.pairs(pairs[list(chosen.values())])
        for (attribute, pair), ratios in zip(chosen.items(), measured, strict=True):
            burdened, spared = pairs[pair]
            group = self.groups[attribute] = Group.pair(space.layout, burdened, spared)
            self.measured[attribute] = Gap(
                **vars(ratios),
                value=values.names[burdened],
                against=values.names[spared],
                beyond_tolerance=bool(strength.beyond[pair]),
            )
            if is_disparity[pair]:
                price = 2 * word_prices(value_counts[pair])[1]  # It names two values.
                score = evidence.scores[pair]
                self.disparities[attribute] = Chosen(group, family[pair], score, price)

        self.references = [
            given_references.get(attribute, self._default_reference(attribute))
            for attribute in range(len(space.cells.attributes))
        ]

    def _default_reference(self, attribute: int) -> int:
        """The most selected value, or the lower side of the gap, or the largest value."""
        space = self._space
        slots = _possible_references(space, attribute)
        if len(slots) > MOST_VALUES_PAIRED:  # Only searched pairs allow for a choice.
            slots = slots[np.isin(slots, space.values.pairs[:, 0])]
        if not len(slots):
            return NO_REFERENCE
        if space.cells.design.lower_is_worse:
            return _most_selected(space, slots)
        gap = self.measured.get(attribute)
        # Against a value with no flags, every ratio would be infinite.
        if gap and gap.ratio != np.inf and self.groups[attribute].against in slots:
            return self.groups[attribute].against
        return int(slots[0])


def find_references(space: SearchSpace, reference: Mapping[str, Any]) -> dict[int, int]:
    """The slot that the user names for each attribute. It must be large enough to assess."""
    slots = {}
    for name, value in reference.items():
        attribute = space.values.find_attribute(name, "reference")
        possible = _possible_references(space, attribute)
        names = [space.values.names[slot] or "" for slot in possible]
        place = find_value(value, names)
        if place is None:
            raise InputError(
                f"{mention('reference')} needs a value of "
                f"{quoted(space.cells.attributes[attribute].name)} that {space.min_group:,} or "
                f"more people hold: {listed(map(quoted, names), 'or') or 'there is none'}. "
                f"It got {quoted(as_text(value) or '')}."
            )
        slots[attribute] = int(possible[place])
    return slots


def _shrunk_ratios(evidence: Evidence, value_counts: Counts) -> Floats:
    """The strongest of many pairs overstates its ratio, so it is pulled towards 1.

    Picking among k values gains a score of about log(k / 2) by chance. As in James and Stein's
    estimator, the log ratio keeps the share of its score that is not due to that.
    """
    by_chance = np.log(value_counts / 2)
    share_kept = 1 - by_chance / np.maximum(evidence.scores, np.log(value_counts))
    return np.asarray(evidence.swapped(evidence.surplus < 0).judged ** share_kept)


def _choose_pairs(
    scores: Floats, attribute_of: Counts, usable: Mask, is_disparity: Mask, is_beyond: Mask
) -> dict[int, int]:
    """Each attribute's strongest pair, unless that is no disparity and another surely is."""
    strongest_first = np.argsort(-scores.round(6), kind="stable")
    chosen: dict[int, int] = {}
    for pair in strongest_first[usable[strongest_first]].tolist():
        attribute = int(attribute_of[pair])
        leader = chosen.setdefault(attribute, pair)
        if is_beyond[pair] and not is_disparity[leader]:
            chosen[attribute] = pair
    return chosen


def _possible_references(space: SearchSpace, attribute: int) -> Counts:
    """The values that may be a reference, largest first."""
    slots = space.values.assessable[attribute]
    return slots.compress(~space.values.is_missing[slots])


def _most_selected(space: SearchSpace, slots: Counts) -> int:
    """The value with the most flags for those expected of it, preferring those of some size."""
    evidence = space.screened[space.groups.of_slots(slots)]
    expected = np.maximum(evidence.contrasts.tables["expected_flags"], 1e-9)
    is_small = space.values.is_passed_over[slots]
    return int(slots[np.lexsort((-evidence.surplus / expected, is_small))[0]])
