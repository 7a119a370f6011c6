"""From a table's rows to the columns that scoring adds: scores, flags and their reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairflag.arrays import Floats, Mask, Matrix, in_blocks
from fairflag.detectors.base import Detector
from fairflag.detectors.fair import FairDetector
from fairflag.errors import InputError, mention
from fairflag.io.names import locate
from fairflag.modelling.attribution import column_steps
from fairflag.settings.training import AddedColumnSettings
from fairflag.tabulation.score_cuts import top_size
from fairflag.text import fold

ORDERS = 12  # The orders of the columns over which a Shapley value is averaged.
_CELLS_AT_ONCE = 2**20  # Bounds the memory of the rows that are tried for the reasons.
_NO_SCORES_OR_FLAGS = (np.empty(0), np.empty(0, np.bool_))


class Decisions(NamedTuple):
    """Some rows' scores and flags. `base_scores` and `base_flags` are from before evening out.

    Those two are empty unless the output is to say what evening out changed, or the base is a
    supplied score whose scale is watched.
    """

    scores: Floats
    flags: Mask
    base_scores: Floats
    base_flags: Mask

    @classmethod
    def joined(cls, parts: Sequence["Decisions"]) -> "Decisions":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def part(self, rows: slice) -> "Decisions":
        return Decisions._make(values[rows] for values in self)

    def queued(self, top: str) -> "Decisions":
        """These decisions with the `top` scores flagged, whatever the model's threshold."""
        count = top_size(top, len(self.scores))
        return self._replace(
            flags=_highest(self.scores, count), base_flags=_highest(self.base_scores, count)
        )


@dataclass(frozen=True)
class Scorer:
    """A detector, with the names of the columns that it reads and adds in one table."""

    detector: Any
    features: list[str]
    settings: AddedColumnSettings

    @classmethod
    def for_columns(
        cls, detector: Detector, columns: Sequence[str], settings: AddedColumnSettings
    ) -> "Scorer":
        """Check the columns at once, since a lazy engine would only fail in a worker."""
        wanted = features_of(widest(detector, settings))
        scorer = cls(detector, [columns[at] for at in locate(wanted, columns)], settings)
        taken = set(map(fold, scorer.added))
        for column in columns:
            if fold(column) in taken:
                raise InputError(
                    f"The data already have a column named {column!r}, which would be lost. "
                    f"Give the new columns other names, as with {mention('prefix', 'new_')}."
                )
        return scorer

    @property
    def added(self) -> dict[str, pl.DataType]:
        """The names and types of the new columns."""
        kinds: dict[str, pl.DataType] = {"score": pl.Float64(), "flag": pl.Int8()}
        for place in range(self.settings.reasons):
            kinds[f"reason_{place + 1}"] = pl.String()
        if self._shows_evening:
            kinds["evening"] = pl.String()
        return {self.settings.prefix + name: kind for name, kind in kinds.items()}

    def decide(self, rows: Any, *, is_whole: bool = True) -> Decisions:
        """Score rows, of which a partition may have none, and flag by the model's threshold."""
        if not len(rows):
            return Decisions(*_NO_SCORES_OR_FLAGS, *_NO_SCORES_OR_FLAGS)
        detector = self.detector
        encoded = detector._encode(rows, is_whole=is_whole)
        scores = detector._score(encoded)
        flags = scores > detector.threshold_
        if watches_supplied_score(detector):
            base_scores = detector._base_scores(encoded)  # It need not be encoded again.
        elif self._shows_evening:
            base_scores = detector.base_._score(detector.base_._encode(rows, is_whole=is_whole))
        else:
            return Decisions(scores, flags, *_NO_SCORES_OR_FLAGS)
        return Decisions(scores, flags, base_scores, base_scores > detector.base_.threshold_)

    def new_columns(self, rows: Any, decisions: Decisions) -> dict[str, pl.Series]:
        """The `added` columns for the rows."""
        flags = decisions.flags
        columns = [pl.Series(decisions.scores), pl.Series(flags, dtype=pl.Int8)]
        if self.settings.reasons:
            columns += _reasons(self.detector, rows, flags, self.settings.reasons)
        if self._shows_evening:
            before = decisions.base_flags
            change = np.select([flags & ~before, before & ~flags], [1, 2], default=0)
            columns.append(pl.Series([None, "added", "removed"]).gather(change))
        return dict(zip(self.added, columns, strict=True))

    @property
    def _shows_evening(self) -> bool:
        return bool(self.settings.reasons and self.detector.needs_groups)


def widest(detector: Any, settings: AddedColumnSettings) -> Any:
    """The detector whose columns are read. Reasons need its base's, which may be more."""
    if settings.reasons and detector.needs_groups:
        return max(detector, detector.base_, key=lambda each: len(features_of(each)))
    return detector


def features_of(detector: Detector) -> list[str]:
    """The columns that a detector needs."""
    if not hasattr(detector, "feature_names_in_"):
        raise InputError(
            "The detector knows no column names, so it cannot find its features in a table. "
            "Fit it on a data frame with named columns."
        )
    return list(detector.feature_names_in_)


def watches_supplied_score(detector: Any) -> bool:
    """Whether the detector evens out a column, and knows what share that flagged in training.

    Evening out and refitting soften a change in the column's scale, so the model's own share of
    flags may not show one.
    """
    knows_the_share = getattr(detector, "base_flagged_share_", None) is not None
    return knows_the_share and detector.encoder_.score is not None


def _highest(scores: Floats, count: int) -> Mask:
    """Exactly so many flags. Of rows that tie for the last places, the earlier ones get them."""
    flags = np.zeros(len(scores), np.bool_)
    flags[np.argsort(-scores, kind="stable")[:count]] = True
    return flags


def _reasons(detector: Detector, rows: Any, flags: Mask, count: int) -> list[pl.Series]:
    """The columns that most raised each flagged row's score over a typical row's, best first.

    The typical row holds the training medians, so no reason depends on who else is scored.
    """
    names = pl.Series([*detector.feature_names_in_, None], dtype=pl.String)
    no_reason = len(names) - 1
    places = np.full((len(flags), count), no_reason)
    typical = np.repeat(detector._typical_row(), ORDERS, axis=0)

    def score(X: Matrix) -> Floats:
        if isinstance(detector, FairDetector):  # Its own score, which has no jump at the splice.
            return detector._fair_and_base(X)[0]
        return detector._score(X)

    def shapley_values(X: Matrix) -> Floats:
        return np.asarray(column_steps(score, X[:, None], typical).mean(axis=1))

    if flags.any():
        flagged = detector._encode(rows, is_whole=False)[flags]
        values = in_blocks(shapley_values, flagged, _CELLS_AT_ONCE // typical.size)
        best = np.argsort(-values, axis=1, kind="stable")[:, :count]
        raises_the_score = np.take_along_axis(values, best, axis=1) > 0
        places[flags, : best.shape[1]] = np.where(raises_the_score, best, no_reason)
    return [names.gather(column) for column in places.T]
