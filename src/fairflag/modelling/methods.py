"""The detectors that can be asked for by name. Nothing heavy loads until one is built."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any, Literal

from fairflag.arguments import check_contamination, check_tolerance, check_whole
from fairflag.errors import InputError, mention

GroupUse = Literal["never", "in training", "inferred"]

AUTOENCODER = "autoencoder"
FOREST = "isolation-forest"
RESCORER = "rescorer"
DROPPER = "drop-columns"


@dataclass(frozen=True)
class Method:
    """A detector that can be built afresh.

    Attributes
    ----------
    source
        Where its class is, as ``module:Class``, or the user's own estimator.
    holds_rows
        Whether the fitted detector, and so its file, holds the training rows' features.
    base
        The method that it evens out, if it is the rescorer or drops columns.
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
    base: "Method | None" = None
    column: str | None = None

    def around(self, base: "Method") -> "Method":
        """This way to even out a base, for the two that take one. Any other stays as it is."""
        if self.name not in (RESCORER, DROPPER):
            return self
        if not base.scores_new_rows:
            raise InputError(f"{self.name} needs a base that scores new rows, unlike {base.name}.")
        title = f"{base.title}, {'rescored' if self.name == RESCORER else 'fewer columns'}"
        return replace(self, title=title, holds_rows=base.holds_rows, base=base, column=base.column)

    def build(self, contamination: float, seed: int, tolerance: float | None = None) -> Any:
        """An unfitted detector with the interface of `fairflag.detectors.Detector`."""
        from fairflag.detectors import Detector

        check_contamination(contamination)
        check_whole(mention("seed"), seed, 0, 2**32 - 1)  # As much as scikit-learn takes.
        detector = self._estimator(seed)
        if self.scores_new_rows and not isinstance(detector, Detector):
            from fairflag.detectors import Wrapped  # Only now, since it loads much.

            detector = Wrapped(detector, random_state=seed)
        if self.name == RESCORER and tolerance is not None:
            detector.set_params(tolerance=check_tolerance(tolerance))
        return detector.set_params(contamination=contamination)

    def _estimator(self, seed: int) -> Any:
        from sklearn.base import clone

        if isinstance(self.source, str):
            inner = [self.base._estimator(seed)] if self.base else []
            estimator = resolve_name(self.source)(*inner, **self.parameters)
        else:
            estimator = clone(self.source)
        if "random_state" in (settings := estimator.get_params()):
            is_seeded = settings["random_state"] is not None and not isinstance(self.source, str)
            estimator.set_params(random_state=settings["random_state"] if is_seeded else seed)
        return estimator


def _ours(name: str, title: str, source: str, *details: Any, **more: Any) -> Method:
    return Method(name, title, f"fairflag.detectors:{source}", *details, **more)


_FAIR = (
    _ours("fairod", "FairOD", "FairOD", "in training"),
    _ours("fairod-l", "FairOD-L", "FairOD", "in training", {"fidelity": None}),
    _ours("fairod-c", "FairOD-C", "FairOD", "in training", {"fidelity": "correlation"}),
    _ours("rw", "RW", "RW", "in training"),
    _ours("dir", "DIR", "DIR", "in training"),
    _ours("lfr", "LFR", "LFR", "in training"),
    _ours("arl", "ARL", "ARL", "in training"),
    _ours(RESCORER, "Rescorer", "FairRescorer", "inferred"),
    _ours(DROPPER, "Fewer columns", "DropColumns", "in training"),
)
_CLASSIC = (
    Method(FOREST, "Isolation Forest", "sklearn.ensemble:IsolationForest"),
    Method("lof", "LOF", "sklearn.neighbors:LocalOutlierFactor", holds_rows=True),
    _ours("distance", "Distance", "DistanceOutliers", holds_rows=True),
    _ours("isodepth", "IsoDepth", "IsoDepth", holds_rows=True),
    _ours("deviation", "Deviation", "Deviation"),
    _ours("oddball", "OddBall", "OddBall", scores_new_rows=False),
)
METHODS = {
    method.name: method
    for method in (_ours(AUTOENCODER, "Autoencoder", "AutoEncoder"), *_FAIR, *_CLASSIC)
}
FAMILIES = {
    "baselines": ("rw", "dir", "lfr", "arl"),
    "classic": tuple(method.name for method in _CLASSIC),
    "all": tuple(METHODS),
}
_ALIASES = {"base": AUTOENCODER, "iforest": FOREST, "fairrescorer": RESCORER}


def find_method(wanted: Any) -> Method:
    """The method of a name, whatever its case and hyphens, or of the user's own estimator."""
    if not isinstance(wanted, str):
        return _own_method(wanted)
    spelt = _letters(wanted)
    for method in METHODS.values():
        spellings = (method.name, method.source.rpartition(":")[2])
        if spelt in map(_letters, spellings) or _ALIASES.get(spelt) == method.name:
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
    from fairflag.detectors import FairRescorer, OddBall

    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise InputError(f"A method is a name or a scikit-learn or PyOD detector: {estimator!r}.")
    name = type(estimator).__name__
    uses_groups: GroupUse = "in training" if getattr(estimator, "needs_groups", False) else "never"
    if isinstance(estimator, FairRescorer):
        uses_groups = "inferred"
    is_static = isinstance(estimator, OddBall)
    return Method(name, name, estimator, uses_groups, scores_new_rows=not is_static)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
