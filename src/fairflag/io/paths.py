"""Which files a path stands for: itself, the matches of a pattern, or the tables in a folder."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from fairflag.errors import InputError
from fairflag.text import listed, printable

PathLike = str | os.PathLike[str]

STANDARD_INPUT = "-"
MOST_SKIPPED_NAMED = 100  # A folder of a million scans must not fill the report.

# Spark and Hive write parts with no ending. The last line's kinds are not read, but are surely
# tables, so they are refused and not skipped.
_TABLE_ENDINGS = {
    *("", ".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", ".json", ".jsonl", ".ndjson"),
    *(".parquet", ".parq", ".pq", ".feather", ".arrow", ".ipc"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".gz", ".bz2", ".xz", ".zip"),
    *(".zst", ".dta", ".sav", ".sas7bdat", ".xpt", ".avro", ".orc"),
}
_HIDDEN_STARTS = (".", "_", "~$")  # Of the system, of Spark's markers, and of Excel's locks.

_starting_folder: ContextVar[PathLike] = ContextVar("starting_folder", default="")


@dataclass
class Listing:
    """What is in a folder and its subfolders. Each entry is named from the folder as given."""

    tables: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    repeated: list[Path] = field(default_factory=list)  # Links to what is listed by another name.
    unreadable: dict[Path, str] = field(default_factory=dict)  # With the system's reason.
    real_folders: set[Path] = field(default_factory=set)  # Those that were entered.


@contextmanager
def starting_in(folder: PathLike | None) -> Iterator[None]:
    """Look for relative paths in this absolute folder. Results still name them as they were given.

    Unlike a change of the working folder, this leaves other threads alone.
    """
    token = _starting_folder.set(folder or "")
    try:
        yield
    finally:
        _starting_folder.reset(token)


def expanded(path: PathLike) -> Path:
    """Where a path that a user gave leads."""
    whole = os.path.expanduser(path)  # noqa: PTH111 - Path's own fails on an unknown user.
    return Path(_starting_folder.get(), whole)


def real_path(path: PathLike) -> Path:
    """A file's one name, whatever links lead to it. Inodes would not do: some drives give all 0."""
    return Path(os.path.realpath(expanded(path)))


def is_folder(path: PathLike) -> bool:
    if path in ("", STANDARD_INPUT):
        return False
    return os.path.isdir(expanded(path))  # noqa: PTH112 - Unlike Path's own, it never raises.


def is_table(name: PurePath) -> bool:
    """Whether a file, named from within a folder, is read as part of that folder's table."""
    is_hidden = any(part.startswith(_HIDDEN_STARTS) for part in name.parts)
    is_readme = name.stem.lower() == "readme"
    return name.suffix.lower() in _TABLE_ENDINGS and not (is_hidden or is_readme)


def without_table_endings(name: str) -> str:
    """What is left of a file's name without its kind.

    >>> without_table_endings("2020.01.csv.gz")
    '2020.01'
    """
    path = PurePath(name)
    while path.suffix and path.suffix.lower() in _TABLE_ENDINGS:
        path = path.with_suffix("")
    return str(path)


def matches_of(path: PathLike) -> list[str]:
    """The matches of a pattern that the shell left, as on Windows, or else the path itself."""
    pattern = expanded(path)
    is_pattern = "*" in pattern.name and not os.path.lexists(pattern)
    matches = sorted(pattern.parent.glob(pattern.name)) if is_pattern else []
    visible = [match.name for match in matches if not match.name.startswith(".")]
    return [str(Path(path).with_name(name)) for name in visible] or [os.fspath(path)]


def list_folder(folder: PathLike) -> Listing:
    """Links are followed last, so that what has a name of its own in the folder goes by that."""
    listing = Listing()
    links = deque[Path]()
    # A link to a folder above would bring in everything beside this one.
    seen = set(real_path(folder).parents)

    def visit(path: Path) -> None:
        real = real_path(path)
        if real in seen:
            listing.repeated.append(path)
            return
        seen.add(real)
        if not is_folder(path):
            listing.tables.append(path)
            return
        listing.real_folders.add(real)
        try:
            with os.scandir(expanded(path)) as entries:
                for entry in sorted(entries, key=lambda entry: entry.name):
                    if not _is_entered(entry):
                        listing.skipped.append(path / entry.name)
                    elif entry.is_symlink():
                        links.append(path / entry.name)
                    else:
                        visit(path / entry.name)
        except OSError as error:
            listing.unreadable[path] = error.strerror or str(error)

    visit(Path(folder))
    while links:
        visit(links.popleft())
    listing.tables.sort()
    return listing


def _is_entered(entry: os.DirEntry[str]) -> bool:
    has_tables_name = is_table(PurePath(entry.name))
    # A broken link may stand for a drive that is not mounted, so it is left to fail when opened.
    if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110 - It never raises.
        return has_tables_name
    if entry.is_dir():
        return not entry.name.startswith(_HIDDEN_STARTS)
    return entry.is_file() and has_tables_name


def skipped_files_note(names: Sequence[PathLike], where: str) -> list[str]:
    """Name what a folder or a zip file holds besides its tables."""
    if not names:
        return []

    def is_hidden(name: PathLike) -> bool:
        return PurePath(name).name.startswith(_HIDDEN_STARTS)

    # Hidden files are the least likely to have been meant, so they are the first to go unnamed.
    shown = (printable(os.fspath(name)) for name in sorted(names, key=is_hidden))
    return [
        f"Skipped in {printable(where)}, as their names are not those of tables: "
        f"{listed(shown, most=MOST_SKIPPED_NAMED)}."
    ]


def refuse_managed_tables(files: Iterable[PathLike]) -> None:
    """Refuse files of a table whose log says which of them are current. The others are still there.

    Every folder above the files is looked at, as a user may name one partition.
    """
    existing = filter(is_folder, {Path(file).parent for file in files})
    folders = {real_path(folder) for folder in existing}
    for folder in sorted(folders.union(*(folder.parents for folder in folders))):
        if is_folder(folder / "_delta_log"):
            kind = "a Delta Lake"
            reader = "polars.scan_delta"
        elif is_folder(folder / "metadata") and any(folder.glob("metadata/*.metadata.json*")):
            kind = "an Iceberg"
            reader = "polars.scan_iceberg"
        elif is_folder(folder / ".hoodie"):
            kind = "a Hudi"
            reader = "Spark"
        else:
            continue
        raise InputError(
            f"{printable(str(folder))} is {kind} table, whose files also hold rows that were "
            f"changed or deleted. Export its current rows to Parquet or, in Python, pass the frame "
            f"that {reader} reads."
        )
