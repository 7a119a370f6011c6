"""The one way to write a file: whole or not at all, never over an input, and as private as they."""

import os
import secrets
import signal
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PurePath

from fairflag.errors import InputError
from fairflag.io.paths import (
    STANDARD_INPUT,
    is_folder,
    is_table,
    list_folder,
    matches_of,
    real_path,
)
from fairflag.io.paths import PathLike as PathLike
from fairflag.io.paths import expanded as expanded

ALL_PERMISSIONS = 0o777
USUAL_PERMISSIONS = 0o666  # The system takes the user's umask from these.
OWNER_ONLY = 0o600
# These end a process without running `finally`, unless they are handled.
FATAL_SIGNALS = ("SIGTERM", "SIGHUP", "SIGQUIT")

# All that a command was given to read, such as its settings file and its model.
run_inputs: ContextVar[tuple[str, ...]] = ContextVar("run_inputs", default=())


def check_destination(path: PathLike, inputs: Iterable[PathLike] = ()) -> list[os.stat_result]:
    """Refuse a path that cannot be written or that is an input. Call it before long work.

    Gives what the system knows of every input, for its permissions.
    """
    target = expanded(path).resolve()
    if target.is_dir():
        raise InputError(f"Cannot write to {path}: it is a folder. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write to {path}: the folder {target.parent} does not exist.")
    statuses = []
    for given in (*inputs, *run_inputs.get()):
        listing = list_folder(given) if is_folder(given) else None
        files = matches_of(given) if listing is None else [given, *listing.tables]
        for file in files:
            status = _status(file)
            if status is None:
                continue
            if _is_same_file(file, status, target):
                name = "on standard input" if file == STANDARD_INPUT else file
                raise InputError(f"Refusing to write over the input {name}. Name another file.")
            statuses.append(status)
        is_in_input = listing is not None and target.parent in listing.real_folders
        if is_in_input and path != "-" and is_table(PurePath(target.name)):
            raise InputError(f"The next run would read {path} as part of {given}. Write elsewhere.")
    return statuses


def _status(path: PathLike) -> os.stat_result | None:
    try:
        return os.fstat(sys.stdin.fileno()) if path == STANDARD_INPUT else expanded(path).stat()
    except (OSError, ValueError):
        return None


def _is_same_file(file: PathLike, status: os.stat_result, target: Path) -> bool:
    if not target.is_file():
        return False
    # Some network and cloud drives give every file the inode 0, so only names can be compared.
    if status.st_ino == 0:
        return real_path(file) == target
    return os.path.samestat(status, target.stat())


@contextmanager
def atomic_path(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a private scratch path that replaces `path` only if the block finishes."""
    input_statuses = check_destination(path, inputs)
    target = expanded(path)
    try:
        if target.exists() and not target.is_file():
            yield target  # A pipe or /dev/null must be written to, never replaced.
            return
        target = target.resolve()
        scratch = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
        with _removed_afterwards(scratch):
            # Making the file shows what the umask allows, and which group it belongs to.
            scratch.touch(
                target.stat().st_mode & ALL_PERMISSIONS if target.exists() else USUAL_PERMISSIONS
            )
            permissions = no_more_permissive_than(input_statuses, scratch.stat())
            _set_permissions(scratch, OWNER_ONLY)
            yield scratch
            _set_permissions(scratch, permissions)
            scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror or error}.") from error


def write_new_file(path: PathLike, content: bytes) -> None:
    """Write a file that must not exist yet, even if another program has just made it."""
    try:
        expanded(path).touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror or error}.") from error
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def no_more_permissive_than(inputs: Iterable[os.stat_result], output: os.stat_result) -> int:
    """The output's permissions, less any that would let in someone whom an input keeps out."""
    permissions = output.st_mode & ALL_PERMISSIONS
    for status in inputs:
        for_others = status.st_mode & stat.S_IRWXO
        for_group = status.st_mode & stat.S_IRWXG
        if status.st_gid != output.st_gid:
            # To this input, the output's group are others. A group's bits are three to the left.
            for_group = for_others << 3
        permissions &= stat.S_IRWXU | for_group | for_others
    return permissions


def _set_permissions(file: Path, permissions: int) -> None:
    # A drive that refuses, such as FAT or a Windows share, has one rule for all of its files.
    with suppress(OSError):
        file.chmod(permissions)


@contextmanager
def _removed_afterwards(scratch: Path) -> Iterator[None]:
    def remove_and_end(number: int, _: object) -> None:
        scratch.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    unhandled = _unhandled_fatal_signals()
    try:
        for number in unhandled:
            signal.signal(number, remove_and_end)
        yield
    finally:
        scratch.unlink(missing_ok=True)
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _unhandled_fatal_signals() -> list[signal.Signals]:
    if threading.current_thread() is not threading.main_thread():
        return []  # Only the main thread may set a handler.
    fatal = [number for number in signal.Signals if number.name in FATAL_SIGNALS]
    return [number for number in fatal if signal.getsignal(number) == signal.SIG_DFL]


def cache_folder() -> Path:
    """Where this user's downloads and compiled code are kept."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fairflag"
