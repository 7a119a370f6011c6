"""The settings of `compare`, `fit` and `score`."""

from collections.abc import Sequence
from typing import Any

from fairflag.arguments import (
    CONTAMINATION,
    MIN_GROUP,
    TOLERANCE,
    check_contamination,
    check_number,
    check_tolerance,
)
from fairflag.errors import mention
from fairflag.settings.auditing import (
    EvidenceSettings,
    HidingSettings,
    NamingSettings,
    SeedSettings,
)
from fairflag.settings.declaring import Settings
from fairflag.settings.inputs import InputSettings
from fairflag.settings.kinds import (
    ColumnName,
    ColumnNames,
    CountOrShare,
    ExactText,
    Proportion,
    RealNumber,
    Switch,
    Unchecked,
    WholeNumber,
)
from fairflag.settings.roles import ColumnSettings

_SAVABLE_METHODS = (
    "autoencoder, ensemble, fairod, fairod-l, fairod-c, rw, dir, lfr, arl, rescorer, drop-columns, "
    "group-thresholds, isolation-forest, lof, distance, isodepth, deviation"
)
_USE_OF_GROUPS = (
    "The rescorer infers groups when it scores, and group-thresholds reads them, which many laws "
    "forbid."
)
_MOST_SPLITS = 100  # As many as the smallest share held out needs to reach every row.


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
        "hold identifiers, dates or free text, or are named like an outcome."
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


class CompareSettings(TrainingSettings, EvidenceSettings, HidingSettings, NamingSettings):
    methods: MethodList = MethodList(
        f"FairOD and an Isolation Forest unless given. Any of {_SAVABLE_METHODS}, oddball; the "
        "families baselines, classic, all; or in Python, scikit-learn, PyOD and fairflag "
        f"detectors. {_USE_OF_GROUPS}",
        takes="NAMES",
        repeats=True,
        aliases=["--method"],
    )
    base: Unchecked = Unchecked(
        "The detector to even out, and to measure all others against. By default each method "
        "evens out what it does in `fit`, and the first of those is the base.",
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
        "The share of the rows to hold out from each training.", _check_test_share, default=0.3
    )
    splits: WholeNumber[int] = WholeNumber(
        "The most times to train, each time holding out other rows. It stops once every row has "
        "been judged.",
        least=1,
        most=_MOST_SPLITS,
        default=5,
    )
    unit: ColumnName = ColumnName(
        "Whose each row is. A person's rows stay on one side of the split, and count once."
    )
    tolerance: RealNumber[float] = RealNumber(
        "The ratio of flag rates that the rescorer may leave, and that all are judged by.",
        check_tolerance,
        takes="RATIO",
        default=TOLERANCE,
    )


class FitSettings(TrainingSettings):
    method: Unchecked = Unchecked(
        f"FairOD unless given, or the rescorer with {mention('score')}. One of "
        f"{_SAVABLE_METHODS}. {_USE_OF_GROUPS}",
        takes="NAME",
    )
    base: Unchecked = Unchecked(
        "The detector to even out, if not the ensemble, or for drop-columns an Isolation Forest.",
        takes="NAME",
    )
    score: ColumnName = ColumnName("An existing score to even out.")
    tolerance: RealNumber[float | None] = RealNumber(
        f"The ratio of flag rates that the rescorer may leave, if not {TOLERANCE}.",
        check_tolerance,
        takes="RATIO",
    )
    hide_under: WholeNumber[int] = WholeNumber(
        "The smallest group whose flags are printed.", least=1, most=10**9, default=MIN_GROUP
    )


class AddedColumnSettings(Settings):
    """What scoring adds to a file or a frame."""

    prefix: ExactText = ExactText(
        "The new columns are named with this, and then score and flag.", default="fairflag_"
    )
    reasons: WholeNumber[int] = WholeNumber(
        "Add this many columns that name what raised each flagged row's score, and one that says "
        "whether evening out added or removed a flag.",
        least=0,
        most=100,
        default=0,
    )
    top: CountOrShare = CountOrShare(
        "Flag the highest scores of this batch, in place of the model's own threshold: a number "
        "such as 200, or a share such as 5%."
    )
    any_share: Switch = Switch(
        "Go on even if the model would flag a far larger or smaller share than it did in training."
    )


class ScoreSettings(AddedColumnSettings, InputSettings):
    pass
