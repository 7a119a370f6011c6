"""The rule for small groups over the cuts of a score, and over the outcomes in its bands.

A value's count at one cut is a count of flags like any other, so `GroupDisclosure` settles which
values may be shown at all. But two cuts differ by the people between them, and those are a group
too: a reader learns what they scored and, from the outcomes, what became of them.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fairflag.arrays import Counts, Mask
from fairflag.report.privacy.disclosure import Disclosure
from fairflag.report.privacy.groups import GroupDisclosure, GroupKey, group_key
from fairflag.score_auditing.result import BandOutcomes, ScoreAudit
from fairflag.tabulation.placing import BAND, KNOWN_OUTCOME

_EVERYONE = -1  # In place of a value's code.


class CutDisclosure:
    """Which cuts and outcomes may be shown of one attribute's values.

    Parameters
    ----------
    groups
        It has settled which values may be shown.
    wanted
        Values, each with the threshold of a cut, that a reader came for. Their other cuts follow.
    """

    def __init__(
        self,
        result: ScoreAudit,
        groups: GroupDisclosure,
        place: int,
        wanted: Sequence[tuple[str | None, float]],
    ) -> None:
        self._groups = groups
        self._thresholds = result.thresholds
        self._attribute = attribute = result.cells.attributes[place]
        self._cuts = self._release_cuts(result, place, wanted)
        self._outcomes: set[tuple[str | None, int, int]] = set()
        if result.auc:
            lines = [line for line in result.calibration if line.attribute == attribute.name]
            leading = [value for line in lines for value in (line.value, line.against)]
            bands = [band for line in lines for band in line.bands if band.value in leading]
            self._release_outcomes(result, place, leading, bands)

    def shows_value(self, value: str | None) -> bool:
        return self._groups.shows_group({self._attribute.name: [value]})

    def shows_cut(self, value: str | None, threshold: float) -> bool:
        """Whether the number of this value's people who reach a cut may be shown."""
        return (self._attribute.values.index(value), threshold) in self._cuts

    def shows_share(self, threshold: float) -> bool:
        """The same for everyone."""
        return (_EVERYONE, threshold) in self._cuts

    def shows_outcomes(self, value: str | None) -> bool:
        """Whether a figure that rests on all of this value's outcomes may be shown."""
        return (value, 0, len(self._thresholds) + 1) in self._outcomes

    def shows_band(self, band: BandOutcomes) -> bool:
        return self._span(band) in self._outcomes

    def _release_cuts(
        self, result: ScoreAudit, place: int, wanted: Sequence[tuple[str | None, float]]
    ) -> set[tuple[int, float]]:
        cells = result.cells
        values = self._attribute.values
        codes = cells.codes[:, place]
        tallies = [cut.tally for cut in reversed(cells.cutoffs)]
        beyond = [np.bincount(codes, each.hits, len(values)) for each in tallies]
        sizes = np.bincount(codes, cells.rows, len(values))
        if cells.design.metric == "miss-rate":  # It counts those who fall short of a cut.
            beyond = [sizes - missed for missed in beyond]
        people = -np.diff([sizes, *beyond, 0 * sizes], axis=0).T

        # Those beyond the last cut, or short of the first, are counted by one cut alone. That is an
        # ordinary count of flags, which may be small, so their bands are padded.
        is_shown = np.array(list(map(self.shows_value, values)))
        hide_under = self._groups.hide_under
        people[:, [0, -1]] += hide_under * is_shown[:, None]
        rule = Disclosure(people.ravel(), people.ravel() / 2, hide_under, with_total=False)
        code_of, band_of = np.indices(people.shape).reshape(2, -1)
        rule.note_small(sizes[code_of] < hide_under)
        rule.record([code_of == code for code in np.flatnonzero(is_shown)])

        def reaching(code: int, threshold: float) -> Mask:
            is_own = (code_of == code) | (code == _EVERYONE)
            return np.asarray(is_own & (band_of > self._thresholds.index(threshold)))

        first = [(values.index(value), threshold) for value, threshold in wanted]
        first = [(code, threshold) for code, threshold in first if is_shown[code]]
        # The ends come before the middle, since they say how far a gap runs.
        in_order = [self._thresholds[-1], *self._thresholds[:-1]]
        asked = [*first, *((code, each) for code in dict(first) for each in in_order)]
        if self._groups.shows_total:
            rule.record([band_of >= 0])
            asked = [*((_EVERYONE, each) for each in in_order), *asked]
        return set(rule.release({key: reaching(*key) for key in asked}, essential=asked))

    def _release_outcomes(
        self,
        result: ScoreAudit,
        place: int,
        leading: Sequence[str | None],
        bands: Sequence[BandOutcomes],
    ) -> None:
        scores = result.cells.scores
        assert scores is not None
        values = scores.attributes[place].values
        band_count = len(self._thresholds) + 1
        leaf: Counts = scores.codes[:, place] * band_count + scores.band
        known = np.bincount(leaf, scores.outcomes.rows, len(values) * band_count)
        positive = np.bincount(leaf, scores.outcomes.hits, len(known))
        rule = Disclosure(known, positive, self._groups.hide_under, with_total=False)
        if self._groups.shows_total:  # The record of the reading counts the outcomes.
            rule.record([np.arange(len(known))])

        wholes = [
            (value, 0, band_count) for value in (*leading, *values) if self.shows_value(value)
        ]
        # A band's size would give away any cut at its ends.
        spans = [self._span(band) for band in bands if self._has_shown_ends(band)]
        leaves = {
            (value, start, stop): values.index(value) * band_count + np.arange(start, stop)
            for value, start, stop in (*wholes, *spans)
        }
        allowed = rule.allowed(leaves, essential=list(leaves))
        keys: Mapping[GroupKey, tuple[str | None, int, int]] = {
            self._key(*span): span for span in allowed
        }
        self._outcomes = {keys[key] for key in self._groups.release_in_document(list(keys))}

    def _has_shown_ends(self, band: BandOutcomes) -> bool:
        ends = [end for end in (band.first, band.stop) if end is not None]
        return self.shows_value(band.value) and all(self.shows_cut(band.value, end) for end in ends)

    def _span(self, band: BandOutcomes) -> tuple[str | None, int, int]:
        """A band as its value, and the range of the numbers of cuts that its people reach."""
        reached = {threshold: number for number, threshold in enumerate(self._thresholds, 1)}
        start = 0 if band.first is None else reached[band.first]
        return band.value, start, len(reached) + 1 if band.stop is None else reached[band.stop]

    def _key(self, value: str | None, start: int, stop: int) -> GroupKey:
        bands = list(map(str, range(start, stop)))
        known = ["negative", "positive"]
        return group_key({self._attribute.name: [value], BAND: bands, KNOWN_OUTCOME: known})
