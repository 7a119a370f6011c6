"""The files that a user gave as one table, opened once for any number of commands."""

import io
import os
import sys
import threading
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PureWindowsPath
from typing import IO, Any

import polars as pl

from fairflag.errors import InputError, mention
from fairflag.io.copies import ask_about_copies
from fairflag.io.files import TableFile, refusing_unreadable
from fairflag.io.joining import PartitionedFile, joined, partition_values, tables_of
from fairflag.io.paths import (
    STANDARD_INPUT,
    PathLike,
    expanded,
    is_folder,
    list_folder,
    matches_of,
    real_path,
    refuse_managed_tables,
    skipped_files_note,
    starting_in,
)
from fairflag.io.table import Request, Table
from fairflag.text import counted, listed, printable, quoted

PathOrFile = PathLike | IO[bytes]

UNNAMED = "(open file)"
# A file that was unpacked or decoded stays open as a private copy, and Polars opens each again.
HANDLES_FOR_A_FILE = 4
SPARE_HANDLES = 256
MOST_BYTES_PARSED_ONCE = 250_000_000  # Parsed, text takes about four times its size.


@dataclass(frozen=True)
class ChosenFiles:
    """The `parts` of a table, and `notes` on what was left out."""

    parts: list[PartitionedFile]
    notes: list[str]


class InputFiles:
    """Files that are opened once, to be the `data` of several commands.

    Each file is unpacked, decoded, checked and digested once, and a workbook's sheet is read once.
    Results and their records are those that the paths would give. Rows of text and Parquet are not
    kept in memory, but stream again for each command, unless `parse_once` is called.

    Parameters
    ----------
    data
        A path, a folder, ``-`` for standard input, an open binary file, or a list of these. An
        open file is read at once and from its start, so it may then be closed.
    name
        What to call a single open file in results and errors, in place of its own name.

    Attributes
    ----------
    paths
        The paths as they were given, and the names of open files.

    Examples
    --------
    >>> import fairflag
    >>> upload = io.BytesIO(b"sex,held,checked\\nF,1,1\\nF,0,1\\nM,0,0\\n")
    >>> files = fairflag.InputFiles(upload, name="alerts.csv")
    >>> files.column_names()
    ['sex', 'held', 'checked']
    >>> for flag in ("held", "checked"):
    ...     cells = fairflag.tabulate(files, protected=["sex"], flag=flag)
    ...     print(cells.reading.source, cells.flagged.tolist())
    alerts.csv [1, 0]
    alerts.csv [2, 0]
    """

    def __init__(self, data: PathOrFile | Sequence[PathOrFile], name: str | None = None) -> None:
        items: list[Any] = _as_list(data)
        if not _are_files(items):
            raise InputError(f"Expected paths or open files, but got {type(data).__name__}.")
        if name is not None and (len(items) > 1 or _is_path(items[0])):
            raise InputError("`name` is for a single open file. A path is its own name.")
        self._files: dict[str, TableFile] = {}  # All that have been opened, by their names.
        self._uploads: set[str] = set()
        self._selections: dict[tuple[str, ...], ChosenFiles] = {}
        self._turn = threading.Lock()
        self._parsed: dict[object, pl.DataFrame] | None = None
        self._folder = expanded("")  # Relative paths start here, wherever the files are used.
        given_paths = {os.fspath(item) for item in items if _is_path(item)}
        self.paths = tuple(
            os.fspath(item) if _is_path(item) else self._take(item, name, given_paths)
            for item in items
        )

    def __repr__(self) -> str:
        return f"InputFiles({list(self.paths)!r})"

    @property
    def locations(self) -> list[str]:
        """Where those of the `paths` lead that are on disk."""
        on_disk = (path for path in self.paths if path not in {*self._uploads, STANDARD_INPUT})
        with starting_in(self._folder):
            return [str(expanded(path)) for path in on_disk]

    def parse_once(self) -> None:
        """From now on keep the rows of text in memory, unless the files have over 250 MB."""
        self._parsed = self._parsed or {}

    def sheet_names(self, *, skip_files: Sequence[str] = ()) -> list[str]:
        """The sheets of a workbook, in its order. Other files have none."""
        names = []
        with self._turn:
            for part in self._select(skip_files).parts:
                with refusing_unreadable(part.file.source):
                    workbook = part.file.workbook
                names += [] if workbook is None else workbook.sheet_names
        return list(dict.fromkeys(names))

    def column_names(
        self,
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        names: Sequence[str] = (),
        skip_files: Sequence[str] = (),
    ) -> list[str]:
        """The names in the header, which is the first row that is nearly full.

        The keywords are those of `fairflag.tabulate`. A column with no name is left out.
        """
        request = Request("", every_column=True, names=names, sheet=sheet, encoding=encoding)
        with self._turn:
            selection = self._select(skip_files)
            table = self._as_one(tables_of(selection.parts, request), selection)
        return [name for name in table.header if name.strip()]

    def table(
        self,
        wanted: Sequence[str] = (),
        *,
        skip_files: Sequence[str] = (),
        accept: Sequence[str] = (),
        **options: Any,
    ) -> Table:
        """For the package's own use: the rows of every file, which must all hold `wanted`.

        The other `options` are those of a `Request`.
        """
        with self._turn:
            selection = self._select(skip_files)
            tables = tables_of(selection.parts, Request("", wanted, **options))
            notes = ask_about_copies(selection.parts, tables, accept)
            table = self._as_one(tables, selection)
            if self._parsed is not None and table.is_text and table.size <= MOST_BYTES_PARSED_ONCE:
                # The wanted columns settle where the header is, and so which rows there are.
                ways = [(each.source, *each.header, each.separator, *each.notes) for each in tables]
                table = _in_memory(table, self._parsed, (options.get("encoding"), *ways))
        return replace(table, notes=[*table.notes, *notes])

    def _as_one(self, tables: Sequence[Table], selection: ChosenFiles) -> Table:
        sources = tuple(table.source for table in tables)
        if len(tables) == 1 and sources == self.paths:
            return tables[0]
        names = listed(map(printable, sources), most=6)
        notes = [f"{counted(len(tables), 'file')} made one table: {names}.", *selection.notes]
        notes += dict.fromkeys(note for table in tables for note in table.notes)
        source = listed(self.paths, most=3)
        with refusing_unreadable(source):
            return replace(joined(tables), source=source, paths=self.paths, notes=notes)

    def _take(self, file: Any, name: str | None, given_paths: Collection[str]) -> str:
        """Take an open file, and give the name that stands for it."""
        path = _path_on_disk(file)
        if path is not None and name is None:
            return path
        source = _plain_name(name or _own_name(file))
        if source in self._uploads or source in given_paths:
            source = f"{source} ({len(self._uploads) + 2})"
        self._files[source] = _read_open_file(file, source)
        self._uploads.add(source)
        return source

    def _select(self, skip_files: Sequence[str]) -> ChosenFiles:
        patterns = tuple(skip_files)
        if patterns not in self._selections:
            with starting_in(self._folder):
                self._selections[patterns] = self._open_all_but(patterns)
        return self._selections[patterns]

    def _open_all_but(self, patterns: Sequence[str]) -> ChosenFiles:
        skipper = _Skipper(patterns)
        notes = []
        partitions: list[tuple[str, dict[str, str]]] = []
        for path in self.paths:
            if path in self._uploads or not is_folder(path):
                matches = [path] if path in self._uploads else matches_of(path)
                partitions += [(match, {}) for match in matches if skipper.keeps(match)]
            else:
                files, folder_notes = _tables_in(path, skipper)
                notes += folder_notes
                partitions += [(str(file), partition_values(file, path)) for file in files]
        notes += skipper.checked_note()
        if not partitions:
            raise InputError(f"{mention('skip_files')} leaves no file to read.")

        sources = [source for source, _ in partitions]
        if len(sources) > 1:
            on_disk = [source for source in sources if source not in self._uploads]
            refuse_managed_tables(on_disk)  # As when a shell has listed a folder's files.
            _refuse_repeats(on_disk)
            _allow_open_files(HANDLES_FOR_A_FILE * len(sources) + SPARE_HANDLES)
        for source in sources:
            if source not in self._files:
                self._files[source] = TableFile(source)
        parts = [PartitionedFile(self._files[source], values) for source, values in partitions]
        return ChosenFiles(parts, notes)


def _in_memory(table: Table, parsed: dict[object, pl.DataFrame], key: object) -> Table:
    if key not in parsed:
        # A broken file stays as it is, to fail where the fault can be named.
        with suppress(pl.exceptions.PolarsError):
            parsed[key] = table.raw.collect()
    return replace(table, raw=parsed[key].lazy()) if key in parsed else table


class _Skipper:
    """Applies the patterns of `skip_files`, and remembers what each left out."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._skipped: dict[str, list[str]] = {pattern: [] for pattern in patterns}

    def keeps(self, file: PathLike) -> bool:
        path = PurePath(file)
        is_kept = True
        for pattern, skipped in self._skipped.items():
            if any(_is_named(each, pattern) for each in (path, *path.parents)):
                skipped.append(printable(str(path)))
                is_kept = False
        return is_kept

    def checked_note(self) -> list[str]:
        names = []
        for pattern, skipped in self._skipped.items():
            if not skipped:
                raise InputError(
                    f"{mention('skip_files')} names {quoted(pattern)}, but no file of the table "
                    "is called that."
                )
            names += skipped
        return [f"Left out, as asked: {listed(dict.fromkeys(names))}."] if names else []


def _is_named(path: PurePath, pattern: str) -> bool:
    """A name may hold brackets, so it is first tried as it stands."""
    parts = PurePath(pattern).parts
    return bool(parts) and (path.parts[-len(parts) :] == parts or path.match(pattern))


def as_input_files(data: Any) -> InputFiles | None:
    """The files that `data` is. A frame is none."""
    if isinstance(data, InputFiles):
        return data
    return InputFiles(data) if _are_files(_as_list(data)) else None


def _as_list(data: Any) -> list[Any]:
    return list(data) if isinstance(data, list | tuple) else [data]


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def _are_files(items: Sequence[Any]) -> bool:
    def is_file(item: Any) -> bool:
        # A frame offers each column as an attribute, so merely having `read` would not tell.
        return _is_path(item) or callable(getattr(item, "read", None))

    return bool(items) and all(map(is_file, items))


def _path_on_disk(file: Any) -> str | None:
    """The path of a file from `open`, which need not be copied, and must not be written over."""
    if not isinstance(file, io.BufferedReader) or not isinstance(file.name, str):
        return None
    with suppress(OSError, ValueError):
        path = Path(file.name)
        if path.is_file() and os.path.samestat(path.stat(), os.fstat(file.fileno())):
            return file.name
    return None


def _own_name(file: Any) -> object:
    """In Flask, an upload's `name` is that of the form's field, and its own is `filename`."""
    attributes = getattr(file, "__dict__", {})  # Asking gzip for its `filename` would warn.
    return attributes.get("filename") or getattr(file, "name", None)


def _plain_name(name: object) -> str:
    """An upload's name comes from its sender, so it must not pass for a path on this machine."""
    last_part = PureWindowsPath(name).name if isinstance(name, str) else ""  # After / or \.
    return UNNAMED if last_part in ("", "..", STANDARD_INPUT) else printable(last_part)


def _read_open_file(file: Any, source: str) -> TableFile:
    """It is read from its start and left where it was, so that it can be given again."""
    if getattr(file, "closed", False):
        raise InputError(f"Cannot read {source}: it is closed.")
    with refusing_unreadable(source):
        if not isinstance(file.read(0), bytes):
            raise InputError(
                f"{source} does not give bytes. Open it with 'rb', or wrap them in io.BytesIO."
            )
        if not (hasattr(file, "seekable") and file.seekable()):
            return TableFile(source, file)
        position = file.tell()
        file.seek(0)
        try:
            return TableFile(source, file)
        finally:
            file.seek(position)


def _tables_in(folder: str, skipper: _Skipper) -> tuple[list[Path], list[str]]:
    """The tables in a folder, and notes that name all else."""
    listing = list_folder(folder)
    refuse_managed_tables(listing.tables)
    for subfolder, reason in listing.unreadable.items():
        if skipper.keeps(subfolder):
            raise InputError(
                f"Cannot read the folder {printable(str(subfolder))}: {reason}. Its people would "
                f"be missing. If it has none, give {mention('skip_files', [str(subfolder)])}."
            )
    notes = skipped_files_note([name.relative_to(folder) for name in listing.skipped], folder)
    if not listing.tables:
        raise InputError(f"The folder {folder} holds no table, such as a .csv or .parquet file.")
    if listing.repeated:
        links = listed(printable(str(link)) for link in listing.repeated)
        notes.append(f"Skipped, as they are links that lead back to the same files: {links}.")
    return [file for file in listing.tables if skipper.keeps(file)], notes


def _refuse_repeats(sources: Iterable[str]) -> None:
    seen = set()
    for source in sources:
        real = real_path(source)
        if real in seen and os.path.exists(real):  # noqa: PTH110 - It never raises.
            raise InputError(f"{source} is given twice, so its people would be counted twice.")
        seen.add(real)


def _allow_open_files(count: int) -> None:
    """Raise the process's limit, which is 256 on a Mac, as far as the system lets it."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))
