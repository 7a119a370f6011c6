"""Count what passes while a file is scored, and notice rows that the model cannot judge well."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from fairflag.columns.spelling import category_key
from fairflag.detectors.base import Detector
from fairflag.errors import InputError
from fairflag.io.table import without_blank_rows
from fairflag.text import counted, listed, quoted


@dataclass
class RunningCounts:
    """Running counts. `unseen` holds, for each category, the rows with a value that is new."""

    detector: Detector
    rows: int = 0
    flagged: int = 0
    featureless: int = 0
    gaps: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def add(self, features: pl.DataFrame, flagged: int) -> None:
        """Count a batch, whose `features` are in the detector's order."""
        self.rows += features.height
        self.flagged += flagged
        self.featureless += features.height - without_blank_rows(features).height
        for values, known in zip(features, self.detector.encoder_.rarities, strict=True):
            if known is None or category_key(None) not in known:
                self.gaps[values.name] += values.null_count()
            if known is not None:
                texts = values.alias("value").cast(pl.String).fill_null("")
                for value, rows in texts.value_counts().sort("value").iter_rows():
                    if category_key(value) not in known:
                        self.unseen[values.name] += rows
                        self.examples.setdefault(values.name, value)

    def refuse_empty_features(self) -> None:
        if empty := [quoted(name) for name, gaps in self.gaps.items() if 0 < gaps == self.rows]:
            raise InputError(f"The model needs {listed(empty)}, but every row is empty there.")

    def notes(self) -> Iterator[str]:
        if self.featureless:
            rows = counted(self.featureless, "row")
            yield f"Every feature is empty in {rows}, so those scores mean little."
        if gaps := listed(f"{quoted(name)} ({n:,})" for name, n in self.gaps.items() if n):
            yield f"Some rows lack a feature, so their scores may be too low or too high: {gaps}."
        for name, count in self.unseen.items():
            yield (
                f"In {counted(count, 'row')}, {quoted(name)} holds a value that was rare or absent "
                f"in training, such as {quoted(self.examples[name])}. That raises their scores."
            )
