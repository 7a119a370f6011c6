"""The one way to write a file: whole or not at all, never over an input, and as private as they."""

import os
import secrets
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path, PurePath

from fairflag.errors import InputError

PathLike = str | os.PathLike[str]

_TABLE_ENDINGS = (
    ".csv .tsv .txt .dat .data .json .jsonl .ndjson .parquet .pq .feather .arrow .xlsx .xlsm .xlsb "
    ".xls .ods .gz .bz2 .xz .zip .zst .dta .sav .sas7bdat .xpt"
)

# All that a command was given to read, such as its settings file and its model.
run_inputs: ContextVar[tuple[str, ...]] = ContextVar("run_inputs", default=())


def expanded(path: PathLike) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's own fails on an unknown user.


def status(path: PathLike) -> os.stat_result | None:
    """What the system knows of an input, if it exists. ``-`` is standard input."""
    try:
        return os.fstat(sys.stdin.fileno()) if path == "-" else expanded(path).stat()
    except (OSError, ValueError):
        return None


def is_table(name: PurePath) -> bool:
    """Whether a file, named from within a folder, is read as part of that folder's table."""
    is_hidden = any(part.startswith((".", "_", "~$")) for part in name.parts)
    is_readme = name.stem.lower() == "readme"
    return name.suffix.lower() in ("", *_TABLE_ENDINGS.split()) and not (is_hidden or is_readme)


def files_in(path: PathLike) -> list[PathLike]:
    """The tables in a folder, the matches of a pattern that the shell left, or else the path."""
    full = expanded(path)
    if path not in ("", "-") and os.path.isdir(full):  # noqa: PTH112 - It never raises.
        inside = (file.relative_to(full) for file in sorted(full.rglob("*")) if file.is_file())
        return [path / name for name in inside if is_table(name)]
    matches = [] if status(path) or "*" not in full.name else sorted(full.parent.glob(full.name))
    return [file for file in matches if not file.name.startswith(".")] or [path]


def check_destination(path: PathLike, inputs: Iterable[PathLike] = ()) -> list[os.stat_result]:
    """Refuse a path that cannot be written or that is an input. Call it before long work.

    Gives the `status` of every input.
    """
    target, statuses = expanded(path).resolve(), []
    if target.is_dir():
        raise InputError(f"Cannot write to {path}: it is a folder. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write to {path}: the folder {target.parent} does not exist.")
    for given in (*inputs, *run_inputs.get()):
        for source in dict.fromkeys([given, *files_in(given)]):
            if found := status(source):
                statuses.append(found)
                if target.is_file() and os.path.samestat(found, target.stat()):
                    name = "on standard input" if source == "-" else source
                    raise InputError(f"Refusing to write over the input {name}. Name another file.")
        folder = expanded(given).resolve()
        if path != "-" and folder in target.parents and is_table(target.relative_to(folder)):
            raise InputError(f"The next run would read {path} as part of {given}. Write elsewhere.")
    return statuses


@contextmanager
def atomic_path(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a private scratch path that replaces `path` only if the block finishes."""
    limits, target = check_destination(path, inputs), expanded(path)
    try:
        if target.exists() and not target.is_file():
            yield target  # A pipe or /dev/null must be written to, never replaced.
            return
        target = target.resolve()
        scratch = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
        with _removed_afterwards(scratch):
            scratch.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666)
            mode, group = scratch.stat().st_mode, scratch.stat().st_gid
            scratch.chmod(0o600)
            yield scratch
            for limit in limits:  # To an input of another group, this file's group are strangers.
                mode &= 0o700 | (limit.st_mode if limit.st_gid == group else limit.st_mode % 8 * 9)
            scratch.chmod(mode & 0o777)
            scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror or error}.") from error


@contextmanager
def _removed_afterwards(scratch: Path) -> Iterator[None]:
    """SIGTERM and SIGHUP end a process without running `finally`, unless they are handled."""

    def remove_and_end(number: int, _: object) -> None:
        scratch.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    is_main = threading.current_thread() is threading.main_thread()
    fatal = (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGQUIT"))
    handled = [each for each in fatal if is_main and signal.getsignal(each) == signal.SIG_DFL]
    try:
        for number in handled:
            signal.signal(number, remove_and_end)
        yield
    finally:
        scratch.unlink(missing_ok=True)
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def cache_folder() -> Path:
    """Where this user's downloads and compiled code are kept."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fairflag"
