"""Write files whole or not at all, and never over an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fairflag.errors import InputError

PathLike = str | os.PathLike[str]


def check_destination(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse a path that cannot be written or that is an input. Call it before long work."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"Cannot write to {target}: it is a folder. Name a file.")
    if not target.absolute().parent.is_dir():
        raise InputError(f"Cannot write to {target}: the folder {target.parent} does not exist.")
    for source in inputs:
        if source and target.exists() and Path(source).exists() and target.samefile(source):
            raise InputError(f"Refusing to write over the input {source}. Name another file.")


@contextmanager
def atomic_path(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes."""
    check_destination(path, inputs)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        yield target  # A pipe or /dev/null must be written to, never replaced.
        return
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    try:
        scratch.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror or error}.") from error
    finally:
        scratch.unlink(missing_ok=True)
