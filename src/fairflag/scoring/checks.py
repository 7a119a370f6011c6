"""Notice rows that the model cannot judge well, and batches that are not what it was made for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from scipy.special import bdtr, bdtrc

from fairflag.columns.spelling import category_key
from fairflag.detectors.preprocessing.encoding import BLANK
from fairflag.errors import mention
from fairflag.io.table import without_blank_rows
from fairflag.scoring.scorer import Decisions, watches_supplied_score
from fairflag.text import counted, listed, quoted

# Ordinary drift may move the odds of a flag by this factor: from 5% to between 1.3% and 17%.
DRIFT = 4
# A batch is stopped only if chance, on top of that much drift, is less likely than this.
BEYOND_CHANCE = 1e-4
# Evening out was fitted for one share. It holds roughly from half of that to twice.
_EVEN_WITHIN = 2


@dataclass
class FlagCounts:
    """How many of a batch's rows the model's threshold flags, and how many its base's does."""

    rows: int = 0
    flagged: int = 0
    flagged_by_base: int = 0

    def add(self, decisions: Decisions) -> None:
        self.rows += len(decisions.flags)
        self.flagged += int(decisions.flags.sum())
        self.flagged_by_base += int(decisions.base_flags.sum())


def strange_share(detector: Any, counts: FlagCounts) -> str | None:
    """What is wrong, if a batch's share of flags is far beyond what chance and drift allow."""
    rows = counts.rows
    go_on = f"If these rows really are that different, go on with {mention('any_share')}."
    # Ties can keep a model from the share that it was asked for. Older files know only the latter.
    asked = detector.contamination
    usual = getattr(detector, "flagged_share_", asked)
    if _is_far(counts.flagged, rows, (usual, asked)):
        return (
            f"The model's threshold flags {counts.flagged:,} of these {rows:,} rows "
            f"({counts.flagged / rows:.1%}), but it flagged {usual:.1%} in training. A column may "
            f"have changed its scale, its unit or its codes. {go_on}"
        )
    if not watches_supplied_score(detector):
        return None
    usual = detector.base_flagged_share_
    if _is_far(counts.flagged_by_base, rows, (usual, asked)):
        name = detector.feature_names_in_[detector.encoder_.score]
        return (
            f"By itself, {quoted(name)} would flag {counts.flagged_by_base:,} of these {rows:,} "
            f"rows ({counts.flagged_by_base / rows:.1%}), but it flagged {usual:.1%} in training. "
            f"It may have changed its scale. {go_on}"
        )
    return None


def _is_far(flagged: int, rows: int, usual_shares: tuple[float, float]) -> bool:
    """A binomial test on each side, against the furthest share that drift allows."""
    highest = _with_odds_times(max(usual_shares), DRIFT)
    lowest = _with_odds_times(min(usual_shares), 1 / DRIFT)
    chance_of_as_many = bdtrc(flagged - 1, rows, highest)
    chance_of_as_few = bdtr(flagged, rows, lowest)
    return bool(rows and min(chance_of_as_many, chance_of_as_few) < BEYOND_CHANCE)


def queue_notes(detector: Any, queue: Decisions) -> Iterator[str]:
    """What a queue of fixed size leaves to chance."""
    if not queue.flags.any():
        return
    is_tied = queue.scores == queue.scores[queue.flags].min()
    if (is_tied & ~queue.flags).any():
        places = counted(int((is_tied & queue.flags).sum()), "place")
        yield (
            f"{is_tied.sum():,} rows tie for {places} at the end of the queue. The earliest in the "
            "file were flagged."
        )
    share = queue.flags.mean()
    trained_for = detector.contamination
    if detector.needs_groups and not 1 / _EVEN_WITHIN <= share / trained_for <= _EVEN_WITHIN:
        yield (
            f"The queue holds {share:.1%} of the rows, but the model was evened out for "
            f"{trained_for:.1%}. Its flags may be uneven, so audit them or fit it for this share."
        )


@dataclass
class RunningCounts:
    """Counts over a file's batches. By feature, `gaps` counts blanks and `unseen` new values.

    `examples` has the new value that was commonest in any batch, after its count there.
    """

    detector: Any
    rows: int = 0
    featureless: int = 0
    gaps: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    examples: dict[str, tuple[int, str]] = field(default_factory=dict)
    unknown_groups: Counter[str] = field(default_factory=Counter)

    def add(self, columns: pl.DataFrame) -> None:
        """Count a batch, whose columns are in the detector's order."""
        self.rows += columns.height
        self.featureless += columns.height - without_blank_rows(columns).height
        all_rarities = self.detector.encoder_.rarities
        for values, rarities in zip(columns, all_rarities, strict=False):
            if rarities is None:
                self.gaps[values.name] += values.null_count()
            else:
                self._add_categories(values, rarities)
        protected = columns.get_columns()[len(all_rarities) :]
        for values, lookup in zip(protected, getattr(self.detector, "lookups_", ()), strict=True):
            self.unknown_groups[values.name] += int((lookup.find(values) < 0).sum())

    def refuse_blank_features(self) -> None:
        """Refuse features that were blank in every batch."""
        if self.rows:
            counts = self.gaps.values()  # In the detector's order, as `add` met them.
            self.detector.encoder_.refuse_blank(at for at, n in enumerate(counts) if n == self.rows)

    def notes(self) -> Iterator[str]:
        if self.featureless:
            rows = counted(self.featureless, "row")
            yield f"Every feature is empty in {rows}, so those scores mean little."
        gaps = [f"{quoted(name)} ({count:,})" for name, count in self.gaps.items() if count]
        if gaps:
            yield (
                "Some rows lack a feature, so their scores may be too low or too high: "
                f"{listed(gaps)}."
            )
        if self.detector.encoder_.categories is None:
            effect = "This model takes that for a rare value, so it is best fitted again."
        else:
            effect = "It counts as not known, so the row's other columns stand in for it."
        for name, count in self.unseen.items():
            _, example = self.examples[name]
            yield (
                f"In {counted(count, 'row')}, {quoted(name)} holds a value that was rare or absent "
                f"in training, such as {quoted(example)}. {effect}"
            )
        for name, count in self.unknown_groups.items():
            if count:
                yield (
                    f"In {counted(count, 'row')}, {quoted(name)} holds no group that training saw, "
                    "so the common threshold applies."
                )

    def _add_categories(self, values: pl.Series, known: dict[str, float]) -> None:
        name = values.name
        self.gaps[name] += 0
        texts = values.alias("value").cast(pl.String).fill_null("")
        for value, rows in texts.value_counts().iter_rows():
            key = category_key(value)
            if key in known:
                continue
            if key == BLANK:
                self.gaps[name] += rows
            else:
                self.unseen[name] += rows
                self.examples[name] = max(self.examples.get(name, (0, "")), (rows, value))


def _with_odds_times(share: float, factor: float) -> float:
    return factor * share / (factor * share + 1 - share)
