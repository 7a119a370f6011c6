"""Model files: a zip of one JSON document and NumPy arrays. docs/detectors.md has the format."""

import json
import math
import os
import zipfile
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import IO, Any

import numpy as np
from scipy import sparse

from fairflag import __version__
from fairflag.detectors.base import Detector
from fairflag.errors import InputError
from fairflag.io.output import PathLike, atomic_path, expanded

MODEL_FORMAT = "fairflag model"
VERSION = 3
DOCUMENT = "model.json"
_MOST_EXPANSION = 200  # A zip that unpacks to more times its size than this is a zip bomb.
_LONGEST_REASON = 200  # A library's message can quote much of a damaged file.
_SUPPORTED = (
    "fairflag's own detectors; scikit-learn's IsolationForest, LocalOutlierFactor, OneClassSVM "
    "and EllipticEnvelope; and PyOD's IForest, LOF, KNN, OCSVM, MCD, ECOD and COPOD, with "
    "Euclidean distances and named kernels"
)

# The only classes that a file can name, under their modules. These names, and the names of their
# fields and fitted attributes, are the format: a change to one needs a new VERSION and an upgrade.
# Each version only adds to the last, and the classes' defaults stand for what older files lack.
_CLASSES = {
    "arl": ["ARL", "Encoded"],
    "autoencoder": ["AutoEncoder"],
    "deviation": ["Deviation"],
    "dir": ["DIR", "Repaired"],
    "distance": ["DistanceOutliers"],
    "preprocessing.categories": ["CategoricalColumns"],
    "preprocessing.encoding": ["Encoder"],
    "ensemble": ["Ensemble", "LinearAutoEncoder"],
    "group_thresholds": ["GroupLookup", "GroupThresholds"],
    "algorithms.outcomes": ["OutcomeModel"],
    "dropping": ["DropColumns"],
    "fair": ["Splice"],
    "fairod": ["FairOD"],
    "algorithms.forest": ["Forest"],
    "isodepth": ["IsoDepth"],
    "lfr": ["LFR", "Prototyped"],
    "algorithms.membership": ["Classifier", "Membership"],
    "networks.network": ["Network", "View", "Weights"],
    "storage.portable": ["Ellipsoid", "Isolation", "Neighbors", "SupportVectors", "Tails"],
    "algorithms.offsets": ["TailCurve"],
    "rescorer": ["FairRescorer"],
    "score_column": ["ScoreColumn"],
    "rw": ["RW"],
    "preprocessing.scaling": ["Scaler"],
    "wrapped": ["Nested", "Wrapped"],
}
_HOMES = {
    name: f"fairflag.detectors.{module}" for module, names in _CLASSES.items() for name in names
}


def write_model(model: Detector, path: PathLike) -> None:
    """Write a fitted detector, whole or not at all."""
    arrays: list[Any] = []
    document = {
        "format": MODEL_FORMAT,
        "version": VERSION,
        "written_by": f"fairflag {__version__}",
        "model": _pack(model, arrays),
    }
    # Members have no dates, so the same model is always the same bytes.
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document, indent=1, allow_nan=False))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: PathLike | IO[bytes]) -> Detector:
    """Read a detector that `save` wrote. No code in the file is run, and JAX is not needed.

    It takes a path or an open binary file. A file that is missing, damaged, not a model, or from a
    newer release raises `InputError`.
    """
    if not isinstance(path, str | os.PathLike):
        return _read_model(path, getattr(path, "name", "The model file"))
    try:
        with expanded(path).open("rb") as file:
            return _read_model(file, str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _read_model(file: IO[bytes], name: str) -> Detector:
    try:
        size = file.seek(0, os.SEEK_END)
        with zipfile.ZipFile(file) as archive:
            document = _read_document(archive, size)
            if document["version"] <= VERSION:
                return _checked(_unpack(document["model"], archive, set()))
    except Exception as error:  # A bad file can fail in any way, and each means the same.
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        reason = reason[:_LONGEST_REASON].rstrip(".")
        raise InputError(f"{name} is damaged, or is not a fairflag model: {reason}.") from error
    raise InputError(
        f"{name} is in model format {document['version']}, from a newer release. This one reads "
        f"up to format {VERSION}: pip install --upgrade fairflag."
    )


def _read_document(archive: zipfile.ZipFile, size: int) -> Any:
    if sum(member.file_size for member in archive.infolist()) > _MOST_EXPANSION * size:
        raise ValueError("it would unpack to far more than its size")
    document = json.loads(archive.read(DOCUMENT))
    if document["format"] != MODEL_FORMAT or type(document["version"]) is not int:
        raise ValueError("it has another format")
    return document


def _checked(model: Any) -> Detector:
    """Score one typical row, so that parts which do not fit together fail now."""
    if not isinstance(model, Detector):
        raise ValueError("it holds no detector")
    with np.errstate(all="ignore"):
        row = model._typical_row()
        categories = model.encoder_.categories
        if categories is not None:
            features = row[:, : len(model.encoder_.positions)]
            categories.fill(features, unknown=np.ones((1, len(categories.columns)), np.bool_))
        scores = model._score(row)
    if scores.shape != (1,) or not math.isfinite(scores[0] + float(model.threshold_)):
        raise ValueError("it gives scores that are not numbers")
    return model


def _pack(value: Any, arrays: list[Any]) -> Any:
    """The value as JSON. Whatever JSON lacks becomes a mapping with one key, which says what."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OU":
            return {"names": value.tolist()}
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if sparse.issparse(value):
        return {"csr": _pack([value.data, value.indices, value.indptr, value.shape], arrays)}
    if type(value) is list:
        return [_pack(item, arrays) for item in value]
    if type(value) is tuple:
        return {"tuple": _pack(list(value), arrays)}
    if type(value) is dict:
        return {"dict": {name: _pack(item, arrays) for name, item in value.items()}}
    kind = type(value)
    if _HOMES.get(kind.__name__) != kind.__module__:
        raise InputError(
            f"Cannot save {value!r} in a file that runs no code when it is loaded. "
            f"These can be saved: {_SUPPORTED}."
        )
    return {kind.__name__: {name: _pack(item, arrays) for name, item in _state(value).items()}}


def _state(value: Any) -> dict[str, Any]:
    """What is stored of a detector, a data class or a named tuple."""
    if isinstance(value, Detector):
        settings = {name: _setting(item) for name, item in value.get_params(deep=False).items()}
        return settings | {name: item for name, item in vars(value).items() if _is_fitted(name)}
    names = [one.name for one in fields(value)] if is_dataclass(value) else value._fields
    return {name: getattr(value, name) for name in names}


def _setting(value: Any) -> Any:
    """Scoring needs neither the generator nor the unfitted estimator among the settings."""
    if isinstance(value, np.random.RandomState):
        return None
    if isinstance(value, range):
        return list(value)
    return repr(value) if hasattr(value, "get_params") else value


def _is_fitted(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _unpack(node: Any, archive: zipfile.ZipFile, used: set[int]) -> Any:
    """The reverse of `_pack`. `used` gathers the numbers of the arrays that have been read."""
    if isinstance(node, list):
        return [_unpack(item, archive, used) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    match kind:
        case "float":
            return float(content)
        case "names":
            return np.array([str(name) for name in content], dtype=object)
        case "array":
            return _read_array(int(content), archive, used)
        case "tuple":
            return tuple(_unpack(content, archive, used))
        case "csr":
            *parts, shape = _unpack(content, archive, used)
            matrix = sparse.csr_array(tuple(parts), shape)
            matrix.check_format(full_check=True)
            return matrix
    state = {name: _unpack(item, archive, used) for name, item in content.items()}
    return state if kind == "dict" else _build(kind, state)


def _read_array(number: int, archive: zipfile.ZipFile, used: set[int]) -> Any:
    if number in used:  # Or a small file could fill the memory.
        raise ValueError("it uses an array twice")
    used.add(number)
    with archive.open(f"{number}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        has_more = member.read(1)  # Reading to the end also checks the member's CRC.
        if has_more or array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise ValueError("it has an array that is not of plain, finite numbers")
    if not array.size and any(array.shape):
        raise ValueError("it has an array that claims a size but holds nothing")
    return array


def _build(name: str, state: dict[str, Any]) -> Any:
    if name not in _HOMES:
        raise ValueError(f"it names {name!r}, which is no part of a model")
    kind = getattr(import_module(_HOMES[name]), name)
    built = kind(**{key: item for key, item in state.items() if not _is_fitted(key)})
    if isinstance(built, Detector):
        built.__dict__.update({key: item for key, item in state.items() if _is_fitted(key)})
    return built
