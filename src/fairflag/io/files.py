"""Open one file of any supported kind, which its first bytes tell."""

import codecs
import lzma
import re
import signal
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath
from typing import IO, TYPE_CHECKING
from xml.etree.ElementTree import ParseError

import polars as pl

from fairflag.errors import InputError, mention
from fairflag.io.delimited import DelimitedFile
from fairflag.io.json_lines import JsonFile, is_json
from fairflag.io.paths import STANDARD_INPUT, expanded, is_table, skipped_files_note
from fairflag.io.streams import COMPRESSIONS, Content, in_utf8
from fairflag.io.table import Request, Table
from fairflag.text import fold, listed, printable

if TYPE_CHECKING:
    from fairflag.io.workbooks import Workbook

SIGNATURE_BYTES = 512  # A tar file's signature comes last, at byte 257.
TEXT_SAMPLE_BYTES = 4096
# Text has next to no zero bytes. Other files have many, and so has UTF-16.
MOST_ZEROS_IN_TEXT = 0.05
MOST_LAYERS = 2  # As in a zip of a gzip. A zip can hold itself, so there must be a limit.

_ZIP = b"PK\x03\x04"
_EMPTY_ZIP = b"PK\x05\x06"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1"
_FEATHER = b"ARROW1"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}  # Of xlsx, and of ods.
_READ_KINDS = "CSV, TSV, JSON, Parquet, Feather 2 or a workbook"
_UNREAD_KINDS = {
    "a Stata": rb"<stata_dta>|[n-s][\x01\x02]\x01",
    "an SPSS": rb"\$FL[23]",
    "a SAS": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "an R data": rb"RD[XA]\d\n|X\n\0\0\0",
    "a Feather 1": rb"FEA1\0",
    "an Arrow stream": rb"(?s)\xff{4}..\0\0",
    "an Avro": rb"Obj\x01",
    "an ORC": rb"ORC[\0-\x08\x0e-\x1f]",
    "an SQLite": rb"SQLite format 3\0",
    "a PDF": rb"%PDF-",
    "an HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)\b",
    "a Zstandard": rb"\x28\xb5\x2f\xfd",
    "a 7-Zip": rb"7z\xbc\xaf",
    "a RAR": rb"Rar!\x1a",
    "a tar": rb"(?s).{257}ustar[\0 ]",
}
_READING_FAULTS = (
    OSError,
    EOFError,
    RuntimeError,  # An encrypted zip file.
    ParseError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pl.exceptions.PolarsError,
)


@contextmanager
def refusing_unreadable(source: str) -> Iterator[None]:
    """Turn a library's failure to read into an error that names the file."""
    try:
        yield
    except _READING_FAULTS as error:
        first_line, _, _ = str(error).partition("\n")
        reason = getattr(error, "strerror", None) or first_line
        raise InputError(f"Cannot read {source}: {reason}.") from error


class TableFile:
    """One file, which is unpacked, decoded, checked and digested at most once.

    It is read from the `stream` if there is one. Otherwise `source` is its path, or ``-``.
    """

    def __init__(self, source: str, stream: IO[bytes] | None = None) -> None:
        self.source = source
        self._notes: list[str] = []
        self._texts: dict[str | None, TextFile] = {}
        with refusing_unreadable(source):
            self._stored = _content_at(source) if stream is None else Content.copied_from(stream)
            self._version = self._stored.version()
            self.size = self._stored.size
            self.unpacked = self._unpack(self._stored)
            self._signature = self.unpacked.first(SIGNATURE_BYTES)
        for kind, pattern in _UNREAD_KINDS.items():
            if re.match(pattern, self._signature):
                raise InputError(f"{source} is {kind} file. Convert it to {_READ_KINDS}.")

    def table(self, request: Request) -> Table:
        with refusing_unreadable(self.source):
            if self._stored.version() != self._version:
                raise InputError(f"{self.source} has changed since it was opened. Open it again.")
            table = self._table_of_its_kind(request)
        table.match(request.wanted)
        notes = [*self._notes, *table.notes]
        return replace(table, notes=notes, paths=[self.source], size=self.size, digest=self.digest)

    def digest(self) -> str:
        """The SHA-256 of the file as it is stored."""
        with refusing_unreadable(self.source):
            return f"sha256:{self._stored.sha256}"

    @cached_property
    def workbook(self) -> "Workbook | None":
        if not self._signature.startswith((_ZIP, _OLD_EXCEL)):
            return None
        from fairflag.io.workbooks import Workbook  # Other files need not load Calamine.

        return Workbook(self.unpacked, self.source)

    def _table_of_its_kind(self, request: Request) -> Table:
        if self.workbook is not None:
            return self.workbook.table(request)
        if request.sheet is not None:
            raise InputError(f"{mention('sheet')} is for workbooks, and {self.source} is not one.")
        if self._signature.startswith((_PARQUET, _FEATHER)):
            return self._typed_table(request.wanted)
        if request.encoding not in self._texts:
            self._texts[request.encoding] = TextFile(self.unpacked, request.encoding, self.source)
        return self._texts[request.encoding].table(request)

    def _typed_table(self, wanted: Sequence[str]) -> Table:
        scanner = pl.scan_parquet if self._signature.startswith(_PARQUET) else pl.scan_ipc
        raw = self.unpacked.scan(scanner, hive_partitioning=False)
        header = raw.collect_schema().names()

        def place(row: int) -> str:
            return f"{self.source}, row {row + 1:,}"

        return Table(
            self.source, header, _with_intervals_named(raw, wanted), place, is_parquet=True
        )

    def _unpack(self, content: Content) -> Content:
        for _ in range(MOST_LAYERS):
            inside = _decompressed(content) or self._unzipped(content)
            if inside is None:
                break
            content = inside
        return content

    def _unzipped(self, content: Content) -> Content | None:
        """The one table in a zip file. A workbook is a zip file too, and is left whole."""
        if not content.first(len(_ZIP)).startswith((_ZIP, _EMPTY_ZIP)):
            return None
        with content.opened() as file:
            # The list of a zip file's members stands at its end.
            if not zipfile.is_zipfile(file):
                raise InputError(
                    f"{self.source} is a zip file or workbook that was cut short. Copy or download "
                    "it again."
                )
            with zipfile.ZipFile(file) as archive:
                names = [name for name in archive.namelist() if not name.endswith("/")]
                if _WORKBOOK_MEMBERS.intersection(names):
                    return None
                tables = [name for name in names if is_table(PurePath(name))]
                if len(tables) != 1:
                    members = listed(map(printable, names), most=6) or "it has none"
                    raise InputError(
                        f"{self.source} holds {len(tables)} tables and not one. Unpack it, and "
                        f"name the folder or some of its files: {members}."
                    )
                skipped = [name for name in names if name not in tables]
                self._notes += skipped_files_note(skipped, self.source)
                with archive.open(tables[0]) as member:
                    return Content.copied_from(member)


class TextFile:
    """A file that is read as text in one encoding: JSON, or else CSV and its relatives."""

    def __init__(self, content: Content, encoding: str | None, source: str) -> None:
        text, self._notes = in_utf8(content, encoding, source)
        sample = text.first(TEXT_SAMPLE_BYTES)
        self._is_plain_utf8 = text is content and not sample.startswith(codecs.BOM_UTF8)
        opening = sample.decode("utf-8-sig", "replace")
        if opening.count("\0") > MOST_ZEROS_IN_TEXT * len(opening):
            raise InputError(
                f"{source} is not {_READ_KINDS}. If it is text, name its encoding, such as "
                f"{mention('encoding', 'utf-16-le')}."
            )
        kind = JsonFile if is_json(opening, source) else DelimitedFile
        self._reader = kind(text, source)

    def table(self, request: Request) -> Table:
        table = self._reader.table(request)
        notes = [*self._notes, *table.notes]
        return replace(table, notes=notes, plain_utf8=self._is_plain_utf8, is_text=True)


def _content_at(source: str) -> Content:
    if source == STANDARD_INPUT:
        return _drained(sys.stdin.buffer)
    path = expanded(source)
    if path.is_file():
        return Content(path.absolute())
    try:
        pipe = path.open("rb")
    except ValueError:
        raise InputError(f"{source!a} cannot be the name of a file.") from None
    with pipe:
        return _drained(pipe)


def _drained(pipe: IO[bytes]) -> Content:
    if sys.platform != "win32":  # Polars' handler restarts reads, so Ctrl-C would wait for input.
        signal.siginterrupt(signal.SIGINT, True)
    return Content.copied_from(pipe)


def _decompressed(content: Content) -> Content | None:
    signature = content.first(SIGNATURE_BYTES)
    for pattern, module in COMPRESSIONS.values():
        if re.match(pattern, signature):
            with content.opened() as file:
                return Content.copied_from(module.open(file))
    return None


def _with_intervals_named(raw: pl.LazyFrame, columns: Sequence[str]) -> pl.LazyFrame:
    """pandas stores an interval as its two ends. Name those in use as it does: (25, 45]."""
    used = {fold(name) for name in columns}
    for place, (name, dtype) in enumerate(raw.collect_schema().items()):
        is_interval = isinstance(dtype, pl.Extension) and dtype.ext_name() == "pandas.interval"
        if not is_interval or fold(name) not in used:
            continue
        # The type's description ends by saying which ends are closed.
        opener = "[" if re.search('"(left|both)"}', str(dtype)) else "("
        closer = "]" if re.search('"(right|both)"}', str(dtype)) else ")"
        ends = pl.nth(place).ext.storage().struct
        label = pl.format(opener + "{}, {}" + closer, ends[0], ends[1])
        raw = raw.with_columns(label.alias(name))
    return raw
