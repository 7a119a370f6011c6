"""The detectors that can be asked for by name. Nothing heavy loads until one is built."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any, Literal

from fairflag.arguments import TOLERANCE, check_contamination, check_tolerance, check_whole
from fairflag.errors import InputError, mention

# From the least use of people's groups to the most.
GroupUse = Literal["never", "in training", "inferred", "when scoring"]

AUTOENCODER = "autoencoder"
ENSEMBLE = "ensemble"
FOREST = "isolation-forest"
FAIROD = "fairod"
RESCORER = "rescorer"
GROUP_THRESHOLDS = "group-thresholds"
DROPPER = "drop-columns"
TAKE_A_TOLERANCE = (RESCORER, GROUP_THRESHOLDS)  # These can also even out an existing score.

_LARGEST_SEED = 2**32 - 1  # As much as scikit-learn takes.


@dataclass(frozen=True)
class Method:
    """A detector that can be built afresh.

    Attributes
    ----------
    source
        Where its class is, as ``module:Class``, or the user's own estimator.
    holds_rows
        Whether the fitted detector, and so its file, holds the training rows' features.
    starts_from
        The name of the plain method that it evens out, unless it `takes_a_base` and is given one.
    base
        The method that it was given to even out.
    column
        The existing score or flag that it reads.
    """

    name: str
    title: str
    source: Any
    uses_groups: GroupUse = "never"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    scores_new_rows: bool = True
    holds_rows: bool = False
    starts_from: str | None = None
    base: "Method | None" = None
    column: str | None = None

    @property
    def takes_a_base(self) -> bool:
        return self.name in _TITLES_AROUND_A_BASE

    @property
    def is_existing(self) -> bool:
        """Whether it is a score or flag that the table already holds."""
        return self.column is not None and self.base is None

    def around(self, base: "Method | None") -> "Method":
        """This way to even out a base, or else its usual one. Any other method stays as it is."""
        if not self.takes_a_base or self.is_existing:
            return self
        base = base or METHODS[str(self.starts_from)]
        if not base.scores_new_rows:
            raise InputError(f"{self.name} needs a base that scores new rows, unlike {base.name}.")
        title = f"{base.title}, {_TITLES_AROUND_A_BASE[self.name]}"
        return replace(self, title=title, holds_rows=base.holds_rows, base=base, column=base.column)

    def build(self, contamination: float, seed: int, tolerance: float = TOLERANCE) -> Any:
        """An unfitted detector with the interface of `fairflag.detectors.Detector`."""
        from fairflag.detectors import Detector

        check_contamination(contamination)
        check_whole(mention("seed"), seed, 0, _LARGEST_SEED)
        detector = self._estimator(seed)
        if self.scores_new_rows and not isinstance(detector, Detector):
            from fairflag.detectors import Wrapped  # Only now, since it loads much.

            detector = Wrapped(detector, random_state=seed)
        if self.name in TAKE_A_TOLERANCE and not self.is_existing:
            detector.set_params(tolerance=check_tolerance(tolerance))
        return detector.set_params(contamination=contamination)

    def _estimator(self, seed: int) -> Any:
        from sklearn.base import clone

        if isinstance(self.source, str):
            base = {"estimator": self.base._estimator(seed)} if self.base else {}
            estimator = resolve_name(self.source)(**base, **self.parameters)
            keeps_its_seed = False
        else:
            estimator = clone(self.source)
            keeps_its_seed = getattr(estimator, "random_state", None) is not None
        if "random_state" in estimator.get_params() and not keeps_its_seed:
            estimator.set_params(random_state=seed)
        return estimator


def _ours(name: str, title: str, class_name: str, **details: Any) -> Method:
    return Method(name, title, f"fairflag.detectors:{class_name}", **details)


def _fair_network(name: str, title: str, class_name: str, **parameters: Any) -> Method:
    details = {"uses_groups": "in training", "starts_from": AUTOENCODER, "parameters": parameters}
    return _ours(name, title, class_name, **details)


_TITLES_AROUND_A_BASE = {
    RESCORER: "rescored",
    GROUP_THRESHOLDS: "a threshold for each group",
    DROPPER: "fewer columns",
}
_FAIR = (
    _fair_network(FAIROD, "FairOD", "FairOD"),
    _fair_network("fairod-l", "FairOD-L", "FairOD", fidelity=None),
    _fair_network("fairod-c", "FairOD-C", "FairOD", fidelity="correlation"),
    _fair_network("rw", "RW", "RW"),
    _fair_network("dir", "DIR", "DIR"),
    _fair_network("lfr", "LFR", "LFR"),
    _fair_network("arl", "ARL", "ARL"),
    _ours(RESCORER, "Rescorer", "FairRescorer", uses_groups="inferred", starts_from=ENSEMBLE),
    _ours(DROPPER, "Fewer columns", "DropColumns", uses_groups="in training", starts_from=FOREST),
    _ours(
        GROUP_THRESHOLDS,
        "Group thresholds",
        "GroupThresholds",
        uses_groups="when scoring",
        starts_from=ENSEMBLE,
    ),
)
_CLASSIC = (
    Method(FOREST, "Isolation Forest", "sklearn.ensemble:IsolationForest"),
    Method("lof", "LOF", "sklearn.neighbors:LocalOutlierFactor", holds_rows=True),
    _ours("distance", "Distance", "DistanceOutliers", holds_rows=True),
    _ours("isodepth", "IsoDepth", "IsoDepth", holds_rows=True),
    _ours("deviation", "Deviation", "Deviation"),
    _ours("oddball", "OddBall", "OddBall", scores_new_rows=False),
)
_BASES = (_ours(AUTOENCODER, "Autoencoder", "AutoEncoder"), _ours(ENSEMBLE, "Ensemble", "Ensemble"))
METHODS = {method.name: method for method in (*_BASES, *_FAIR, *_CLASSIC)}
METHOD_FAMILIES = {
    "baselines": ("rw", "dir", "lfr", "arl"),
    "classic": tuple(method.name for method in _CLASSIC),
    # Many laws forbid group thresholds, so only their own name brings them in.
    "all": tuple(name for name in METHODS if name != GROUP_THRESHOLDS),
}
_ALIASES = {"base": AUTOENCODER, "iforest": FOREST}


def find_method(wanted: Any) -> Method:
    """The method of a name, whatever its case and hyphens, or of the user's own estimator."""
    if not isinstance(wanted, str):
        return _own_method(wanted)
    spelt = _letters(wanted)
    if spelt in _ALIASES:
        return METHODS[_ALIASES[spelt]]
    for method in METHODS.values():
        _, _, class_name = method.source.partition(":")
        if spelt in (_letters(method.name), _letters(class_name)):
            return method
    raise InputError(f"There is no method {wanted!r}. Choose from {', '.join(METHODS)}.")


def find_base(wanted: Any) -> Method:
    """As `find_method`, for the detector that others are measured against or built on."""
    method = find_method(wanted)
    if method.uses_groups != "never":
        plain = ", ".join(name for name, other in METHODS.items() if other.uses_groups == "never")
        raise InputError(f"{mention('base')} is a detector that ignores groups: one of {plain}.")
    return method


def column_method(name: str, low_is_outlier: bool = False) -> Method:
    """An existing score or flag, as a method."""
    parameters = {"column": name, "low_is_outlier": low_is_outlier}
    return _ours(name, name, "ScoreColumn", parameters=parameters, column=name)


def _own_method(estimator: Any) -> Method:
    from fairflag.detectors import FairRescorer, GroupThresholds, OddBall

    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise InputError(f"A method is a name or a scikit-learn or PyOD detector: {estimator!r}.")
    uses_groups: GroupUse = "never"
    if isinstance(estimator, GroupThresholds):
        uses_groups = "when scoring"
    elif isinstance(estimator, FairRescorer):
        uses_groups = "inferred"
    elif getattr(estimator, "needs_groups", False):
        uses_groups = "in training"
    name = type(estimator).__name__
    scores_new_rows = not isinstance(estimator, OddBall)
    return Method(name, name, estimator, uses_groups, scores_new_rows=scores_new_rows)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
