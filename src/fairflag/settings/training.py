"""The settings of `compare`, `fit` and `score`."""

from collections.abc import Sequence
from typing import Any

from fairflag.arguments import (
    CONTAMINATION,
    TOLERANCE,
    check_contamination,
    check_number,
    check_tolerance,
)
from fairflag.errors import mention
from fairflag.settings.auditing import EvidenceSettings, SeedSettings
from fairflag.settings.declaring import Settings
from fairflag.settings.inputs import InputSettings
from fairflag.settings.kinds import (
    ColumnName,
    ColumnNames,
    ExactText,
    Proportion,
    RealNumber,
    Switch,
    Unchecked,
    WholeNumber,
)
from fairflag.settings.roles import ColumnSettings

_SAVABLE_METHODS = (
    "autoencoder, fairod, fairod-l, fairod-c, rw, dir, lfr, arl, rescorer, drop-columns, "
    "isolation-forest, lof, distance, isodepth, deviation"
)


def _check_test_share(value: Any) -> float:
    allowed = "1% or more, below 100%"
    return check_number(mention("test_share"), value, lambda share: 0.01 <= share < 1, allowed)


class MethodList(Unchecked):
    """Names of methods, typed with commas or spaces between. In Python, estimators too."""

    def from_text(self, texts: Sequence[str]) -> Any:
        return ",".join(texts).replace(",", " ").split() or None


class FeatureSettings(Settings):
    """Which columns a model may read, and as what."""

    features: ColumnNames = ColumnNames(
        "Use only these columns. By default, all are used but those with a role, and those that "
        "look like identifiers, dates, free text or outcomes."
    )
    ignore: ColumnNames = ColumnNames("Leave these columns out.")
    numeric: ColumnNames = ColumnNames("Use these as numbers, whatever they look like.")
    categorical: ColumnNames = ColumnNames("Use these as categories, whatever they look like.")


class ExtractSettings(ColumnSettings, FeatureSettings):
    """How to read a table for training. The label and the protected columns are never features."""


class TrainingSettings(ExtractSettings, SeedSettings):
    contamination: Proportion = Proportion(
        "The share of the training rows to flag. The threshold that does so is then kept.",
        check_contamination,
        default=CONTAMINATION,
    )
    low_is_outlier: Switch = Switch(f"Low values of {mention('score')} are the suspicious ones.")


class CompareSettings(TrainingSettings, EvidenceSettings):
    methods: MethodList = MethodList(
        f"FairOD and an Isolation Forest unless given. Any of {_SAVABLE_METHODS}, oddball; the "
        "families baselines, classic, all; or in Python, scikit-learn, PyOD and fairflag "
        "detectors. The rescorer infers groups when it scores.",
        takes="NAMES",
        repeats=True,
        aliases=["--method"],
    )
    base: Unchecked = Unchecked(
        "The detector to even out, and to measure all others against. By default it is the first "
        "that ignores groups, or else an Isolation Forest.",
        takes="NAME",
    )
    score: ColumnNames = ColumnNames(
        "An existing score to even out, or two to compare as they are."
    )
    flag: ColumnNames = ColumnNames("Existing flags to compare, such as an old and a new model's.")
    flagged: Unchecked = Unchecked(
        "The values that mean flagged, if they are not 1, true or yes.", takes="VALUE", repeats=True
    )
    test_share: Proportion = Proportion(
        "The share of the rows to hold out.",
        _check_test_share,
        default=0.3,
    )
    unit: ColumnName = ColumnName(
        "Whose each row is. A person's rows stay on one side of the split, and count once."
    )
    tolerance: RealNumber[float | None] = RealNumber(
        "The ratio of flag rates that the rescorer may leave, and that all are judged by. Unless "
        f"it is given, the rescorer aims at 1 and all are judged by {TOLERANCE}.",
        check_tolerance,
        takes="RATIO",
    )


class FitSettings(TrainingSettings):
    method: Unchecked = Unchecked(
        f"FairOD unless given, or the rescorer with {mention('score')}. One of "
        f"{_SAVABLE_METHODS}. The rescorer infers groups when it scores.",
        takes="NAME",
    )
    base: Unchecked = Unchecked("The detector to even out, if not isolation-forest.", takes="NAME")
    score: ColumnName = ColumnName("An existing score to even out.")
    tolerance: RealNumber[float | None] = RealNumber(
        "The ratio that the rescorer may leave, if not 1.", check_tolerance, takes="RATIO"
    )


class ScoreSettings(InputSettings):
    prefix: ExactText = ExactText(
        "The new columns are named with this, and then score and flag.", default="fairflag_"
    )
    reasons: WholeNumber[int] = WholeNumber(
        "Add this many columns that name what raised each flagged row's score, and one that says "
        "whether evening out added or removed a flag.",
        least=0,
        default=0,
    )
