"""What `fit` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fairflag.cells import Reading
from fairflag.io.output import PathLike
from fairflag.modelling.extract import Extract
from fairflag.modelling.trials import Trial


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """A trained detector, with an account of what it read and whom it flags. Print it for that.

    Attributes
    ----------
    detector
        It scores new rows, by `fairflag.scoring.score_frame` or its own `predict`.
    features
        Each column that it reads, as a "number" or a "category".
    left_out
        Each other column, with the reason.
    notes
        What anyone who uses it must know.
    reading
        The source, its digest, and what was assumed.
    """

    trial: Trial = field(repr=False)
    extract: Extract = field(repr=False)
    hide_under: int

    @property
    def detector(self) -> Any:
        return self.trial.detector

    @property
    def features(self) -> Mapping[str, str]:
        read = set(self.detector.feature_names_in_)
        return {name: kind for name, kind in self.extract.selection.kinds.items() if name in read}

    @property
    def left_out(self) -> Mapping[str, str]:
        reasons = dict(self.extract.selection.left_out)
        read = self.features
        for name in self.extract.selection.kinds:
            if name in getattr(self.detector, "dropped_", ()):
                reasons[name] = "skews the flags"
            elif name not in read:  # The detector refuses these even if the user insists.
                reasons[name] = "gives away a protected attribute"
        return reasons

    @property
    def notes(self) -> tuple[str, ...]:
        return self.trial.notes

    @property
    def reading(self) -> Reading:
        return self.extract.reading

    def save(self, path: PathLike) -> None:
        """Write the model file, which `fairflag.detectors.load` and ``fairflag score`` read."""
        self.detector.save(path)

    def __str__(self) -> str:
        from fairflag.report.console import render
        from fairflag.report.fit import fit_blocks

        return render(fit_blocks(self))

    def __repr__(self) -> str:
        return f"<FittedModel: {self.trial.method.name} on {self.extract.rows:,} rows>"
