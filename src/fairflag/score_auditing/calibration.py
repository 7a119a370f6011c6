"""Test whether people with the same score have the same outcomes, whatever their group.

Outcomes are compared within fine levels of the score, as flags are within controls. Coarse bands
would not do: the group with the higher scores is also higher within each band. Differences that
change sign along the score cancel in the whole, so its upper and lower tails are tested too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairflag.arrays import Counts, Floats
from fairflag.auditing.measuring import Measurer
from fairflag.auditing.space import SearchSpace
from fairflag.cells import Cells, ScoreCounts
from fairflag.score_auditing.clearing import cleared_attributes, cleared_pairs
from fairflag.score_auditing.outcomes import band_outcomes, cuts_at_shares
from fairflag.score_auditing.result import (
    Calibration,
    CalibrationStatus,
    OutcomeRatio,
    TailRatio,
)
from fairflag.score_auditing.sweeps import Pairs, Sweep, critical_of_chains
from fairflag.tabulation.assembly import distinct_rows, without_unused_values

SHARE_FOR_THE_WHOLE = 0.6  # Of the error rate. The tails have the rest.
TAILS = (0.1, 0.3, 0.5, 0.7, 0.9)  # They part the positive outcomes at about these shares.
# A stratum of n people has n - 1 to compare, so this many lose a fifth of the information.
FEWEST_IN_A_STRATUM = 5
# The bias of a level grows with the square of its width, and the test's sight with the root of the
# number of people. Up to so many, the bias of a whole band does not show.
MOST_FOR_WHOLE_BANDS = 10_000
# If more outcomes are unknown, those that are known may have been picked, and nothing is cleared.
MOST_UNKNOWN = 0.1


def calibration(
    cells: Cells, references: Mapping[str, str | None], measurer: Measurer
) -> tuple[Calibration, ...]:
    """A line for each attribute that has two values with enough known outcomes."""
    assert cells.scores is not None
    scores = cells.scores
    positives = scores.outcomes.hits.sum()
    if not 0 < positives < scores.outcomes.rows.sum():
        return ()
    by_level, band = _cells_by_level(cells, scores)
    space = SearchSpace(by_level, measurer.space.min_group)
    pairs = Pairs(space, _reference_slots(space, references))
    if not len(pairs):
        return ()
    thresholds = [cut.threshold for cut in reversed(cells.cutoffs)]
    test = _CalibrationTest(pairs, band, thresholds, measurer)
    return test.lines(cells, may_clear=scores.unknown_share <= MOST_UNKNOWN)


class _CalibrationTest:
    """`band` has the number of `thresholds` that each cell's score reaches."""

    def __init__(
        self, pairs: Pairs, band: Counts, thresholds: Sequence[float], measurer: Measurer
    ) -> None:
        self._pairs = pairs
        self._measurer = measurer
        tally = pairs.space.cells.tally
        positives = np.bincount(band, tally.hits, len(thresholds) + 1)
        cuts = cuts_at_shares(positives, TAILS)
        # Lower tails grow and then upper tails shrink, so that each nearly repeats the last.
        self._tails = [("unflagged", thresholds[cut - 1]) for cut in cuts]
        self._tails += [("flagged", thresholds[cut - 1]) for cut in cuts]
        masks = [*(band < cut for cut in cuts), *(band >= cut for cut in cuts)]
        self._tallies = [tally, *map(tally.only, masks)]
        self._halves = [tally]
        for cut in cuts_at_shares(positives, [0.5]):
            self._halves += [tally.only(band < cut), tally.only(band >= cut)]

        null = measurer.null
        error_rate = 1 - null.confidence
        self._whole = whole = Sweep(pairs, [tally])
        share = SHARE_FOR_THE_WHOLE if cuts else 1
        critical = critical_of_chains(np.zeros(0), whole.is_tested.sum(), share * error_rate)
        whole.judge(critical, null.lone_critical, measurer.tolerance)
        self._sweeps = [whole]
        if cuts:
            tails = Sweep(pairs, self._tallies[1:])
            critical = tails.critical_score(_correlations(tails), (1 - share) * error_rate)
            tails.judge(critical, null.lone_critical, measurer.tolerance)
            self._sweeps.append(tails)

    def lines(self, cells: Cells, may_clear: bool) -> tuple[Calibration, ...]:
        pairs = self._pairs
        whole = self._whole
        looks_too_wide = np.vstack([each.looks_too_wide for each in self._sweeps]).any(axis=0)
        hopeful = ~(whole.is_wide[0] | looks_too_wide) & may_clear
        is_cleared = cleared_pairs(pairs, hopeful, reversed(self._halves), self._measurer)
        is_real = np.vstack([each.significant & each.is_tested for each in self._sweeps])
        scores = np.vstack([each.scores for each in self._sweeps]).round(6)
        strength = (scores * is_real).max(axis=0)
        differs = is_real.any(axis=0) & ~is_cleared

        def status(is_different: Any, is_within: Any) -> CalibrationStatus:
            if is_different:
                return "differs"
            return "cleared" if is_within else "open"

        shown: dict[int, dict[int, bool]] = {}
        for attribute in np.unique(pairs.attribute).tolist():
            own = dict(pairs.against_reference(attribute))
            # The largest value leads, unless some pair differs: first of all with the reference.
            candidates = np.flatnonzero(pairs.attribute == attribute).tolist()
            different = [pair for pair in candidates if differs[pair]]
            leader = next(iter(own), candidates[0])
            if different:
                leader = max(different, key=lambda pair: (pair in own, strength[pair]))
            shown[attribute] = {leader: own.get(leader, not whole.is_higher[0, leader]), **own}

        every = [item for own in shown.values() for item in own.items()]
        figures = zip(*(each.figures(every) for each in self._sweeps), strict=True)
        ratios = {
            pair: self._ratio(pair, is_turned, own, status(differs[pair], is_cleared[pair]))
            for (pair, is_turned), own in zip(every, figures, strict=True)
        }
        attribute_is_cleared = cleared_attributes(pairs, is_cleared)
        lines = []
        for attribute, own in shown.items():
            leading = ratios[next(iter(own))]
            overall = status(leading.status == "differs", attribute_is_cleared[attribute])
            line = Calibration(
                **vars(replace(leading, status=overall)),
                attribute=pairs.space.cells.attributes[attribute].name,
                pairs=tuple(ratios[pair] for pair in own),
                bands=band_outcomes(cells, attribute),
            )
            lines.append(line)
        return tuple(lines)

    def _ratio(
        self,
        pair: int,
        is_turned: bool,
        figures: Sequence[list[dict[str, Any]]],
        status: CalibrationStatus,
    ) -> OutcomeRatio:
        """`figures` has those of each sweep."""
        records = [record for of_sweep in figures for record in of_sweep]
        for record in records:
            del record["flagged"], record["other_flagged"]
        value, against = self._pairs.names(pair, is_turned)
        tail = None
        if (place := self._telling_tail(pair)) is not None:
            among: Any = self._tails[place][0]
            tail = TailRatio(**records[1 + place], among=among, threshold=self._tails[place][1])
        return OutcomeRatio(**records[0], status=status, value=value, against=against, tail=tail)

    def _telling_tail(self, pair: int) -> int | None:
        """The surest tail that is real, or beyond the tolerance, where the whole is not so."""
        whole = self._whole
        tails = self._sweeps[-1]
        is_opposite = tails.is_higher[:, pair] != whole.is_higher[0, pair]
        tells_more = tails.significant[:, pair] & (is_opposite | ~whole.significant[0, pair])
        tells_more |= tails.above[:, pair] & ~whole.above[0, pair]
        return int(np.argmax(tails.scores[:, pair] * tells_more)) if tells_more.any() else None


def _correlations(tails: Sweep) -> Floats:
    """A tail adds independent strata to the one inside it, so they share that one's variance."""
    variances = tails.variances
    lesser = np.minimum(variances[1:], variances[:-1])
    greater = np.maximum(variances[1:], variances[:-1])
    correlations = np.sqrt(np.divide(lesser, greater, np.zeros_like(lesser), where=greater > 0))
    correlations[len(variances) // 2 - 1] = 0  # The last lower tail and the first upper one.
    return np.asarray(correlations)


def _cells_by_level(cells: Cells, scores: ScoreCounts) -> tuple[Cells, Counts]:
    """The known outcomes as cells, whose strata are the controls and a level. And each one's band.

    Neighbouring levels are merged while the strata are too thin, as far as that is safe.
    """
    known = np.flatnonzero(scores.outcomes.rows)
    outcomes = scores.outcomes.take(known)
    most_merged = scores.steps * min(MOST_FOR_WHOLE_BANDS / outcomes.rows.sum(), 1) ** (1 / 4)
    merged = 1
    while True:
        keys = np.column_stack([scores.strata[known], scores.level[known] // merged])
        examples, strata = distinct_rows(keys)
        if 2 * merged > most_merged or outcomes.rows.sum() >= FEWEST_IN_A_STRATUM * len(examples):
            break
        merged *= 2
    examples, cell = distinct_rows(np.column_stack([strata, scores.codes[known]]))
    attributes, codes = without_unused_values(scores.attributes, scores.codes[known[examples]])
    by_level = Cells(
        attributes=attributes,
        codes=codes,
        tally=outcomes.added_up(cell, len(examples)),
        strata=strata[examples].astype(np.int32),
        design=replace(cells.design, metric="flag-rate", favourable=False),
    )
    return by_level, scores.band[known[examples]]


def _reference_slots(space: SearchSpace, references: Mapping[str, str | None]) -> dict[int, int]:
    """The references that have enough known outcomes."""
    slots = {}
    for place, attribute in enumerate(space.cells.attributes):
        reference = references[attribute.name]
        if reference and (slot := space.values.assessable_slot(place, reference)) is not None:
            slots[place] = slot
    return slots
