"""Find a public file in FAIRFLAG_DATA or the cache, downloading it once, and check its digest."""

import hashlib
import os
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from fairflag.errors import InputError
from fairflag.io.output import atomic_path, cache_folder

_TIMEOUT_SECONDS = 60
_MOST_BYTES = 64 * 2**20  # The largest file has 4 MB. A longer answer fails its checksum.
_SPOILT = "It was cut short or has changed, and was not kept."


class PublicFile(NamedTuple):
    """A file's place in the data folder, its address, and the SHA-256 digests that it may have."""

    path: str
    url: str
    digests: tuple[str, ...]
    downloadable: bool = True


def fetch(source: PublicFile) -> bytes:
    """Return the file's checked content. With FAIRFLAG_DATA set, nothing is downloaded."""
    own_folder = os.environ.get("FAIRFLAG_DATA")
    path = Path(own_folder or cache_folder()).expanduser() / source.path
    if path.is_file():
        advice = f"Delete it, or replace it from {source.url}."
        return _checked(path.read_bytes(), source, path, advice)
    by_hand = f"Save {source.url} as {path}."
    if not source.downloadable:
        raise InputError(f"{source.path} is not downloaded automatically. {by_hand}")
    if own_folder:
        raise InputError(f"FAIRFLAG_DATA holds no {source.path}. {by_hand}")
    try:
        with urlopen(source.url, timeout=_TIMEOUT_SECONDS) as response:
            content: bytes = response.read(_MOST_BYTES)
    except (OSError, HTTPException) as error:
        raise InputError(f"Cannot download {source.path}: {error}. {by_hand}") from error
    _store(_checked(content, source, source.url, _SPOILT), path)
    return content


def _checked(content: bytes, source: PublicFile, origin: str | Path, advice: str) -> bytes:
    digest = hashlib.sha256(content).hexdigest()
    if digest not in source.digests:
        raise InputError(
            f"{origin} has the SHA-256 checksum {digest}, not {source.digests[0]}. {advice}"
        )
    return content


def _store(content: bytes, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the cache folder {path.parent}: {error.strerror}. "
            "Set XDG_CACHE_HOME to a folder that you can write to."
        ) from error
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)
