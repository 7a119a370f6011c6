"""The file in which a review keeps its decisions, for later runs to read."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal

from fairflag.cells import Cells
from fairflag.descriptors.matching import read_descriptor
from fairflag.descriptors.terms import Descriptor
from fairflag.errors import InputError, mention
from fairflag.io.output import PathLike, atomic_path, expanded

_DECISIONS_FORMAT = "fairflag-decisions"
_DECISIONS_VERSION = 1

Judgement = Literal["harmless", "concern"]


@dataclass(frozen=True)
class Decision:
    """One person's judgement of one descriptor, with the setting and input that it arose from."""

    descriptor: dict[str, list[Any]]
    judgement: Judgement
    reason: str
    alpha: int
    beta: int
    digest: str


def record_decision(path: PathLike, decision: Decision) -> None:
    """Add a decision to a file, or start the file with it."""
    fresh = {"format": _DECISIONS_FORMAT, "format_version": _DECISIONS_VERSION, "decisions": []}
    document: dict[str, Any] = _read_decisions(path) if expanded(path).exists() else fresh
    document["decisions"] = [*document["decisions"], asdict(decision)]
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", "utf-8")


def judged_harmless(path: PathLike, cells: Cells) -> tuple[list[Descriptor], list[str]]:
    """The descriptors whose latest judgement is harmless, and notes on what was passed over."""
    latest: dict[frozenset[Any], tuple[Descriptor, str]] = {}
    notes = []
    for number, decision in enumerate(_read_decisions(path)["decisions"], 1):
        try:
            descriptor = read_descriptor(decision["descriptor"], cells)
        except InputError as error:
            # Part of a descriptor is not what was judged, so none of it is applied.
            notes.append(f"Decision {number} in {path} does not apply to this table. {error}")
        else:
            latest[frozenset(descriptor.terms)] = descriptor, decision["judgement"]

    harmless = []
    for descriptor, judgement in latest.values():
        if judgement == "concern":
            notes.append(f"Judged a concern in {path}: {descriptor}.")
        elif descriptor:  # One with no terms rules nothing out.
            harmless.append(descriptor)
    return harmless, notes


def _read_decisions(path: PathLike) -> dict[str, Any]:
    try:
        document = json.loads(expanded(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the decisions in {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"The decisions in {path} are not valid JSON: {error}.") from error
    is_ours = isinstance(document, dict) and document.get("format") == _DECISIONS_FORMAT
    if is_ours and document.get("format_version") != _DECISIONS_VERSION:
        raise InputError(
            f"{path} has format version {document.get('format_version')!r}, and this fairflag "
            f"reads version {_DECISIONS_VERSION}. Upgrade fairflag."
        )
    if not is_ours or not isinstance(document.get("decisions"), list):
        raise InputError(
            f"{path} is not a file of review decisions. Name another in {mention('decisions')}."
        )
    for number, decision in enumerate(document["decisions"], 1):
        has_descriptor = isinstance(decision, dict) and isinstance(decision.get("descriptor"), dict)
        if not has_descriptor or decision.get("judgement") not in ("harmless", "concern"):
            raise InputError(
                f'Decision {number} in {path} needs a "descriptor", and a "judgement" of '
                '"harmless" or "concern".'
            )
    return dict(document)
