"""Bytes that can be read any number of times, and their text in UTF-8."""

import bz2
import codecs
import gzip
import hashlib
import io
import lzma
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from fairflag.errors import InputError, mention
from fairflag.limits import MAX_LINE_LENGTH

# The bytes that decide a text's encoding. Reading all of a large file would take a pass of its own.
OPENING_BYTES = 16 << 20
# Small enough to stay in a processor's cache while it is searched several times.
CHUNK_BYTES = 2 << 20
# For each ending, how such a file starts and the module that opens it.
COMPRESSIONS: dict[str, tuple[bytes, Any]] = {
    ".gz": (rb"\x1f\x8b", gzip),
    ".bz2": (rb"BZh\d1AY&SY", bz2),
    ".xz": (rb"\xfd7zXZ\0", lzma),
}
_WESTERN = "windows-1252"


class Content:
    """The bytes of the file at `path`, or else of a new private file that has no name.

    A private file is closed, and so deleted, once nothing refers to it. A `with` block would not
    do, since a lazy frame outlives it.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        if path is None:
            self._private = tempfile.TemporaryFile()  # noqa: SIM115
            self._turn = threading.RLock()  # Threads share the private file's position.
            weakref.finalize(self, self._private.close)

    @classmethod
    def copied_from(cls, stream: IO[bytes] | io.BufferedIOBase) -> "Content":
        """Keep what can be read only once."""
        copy = cls()
        with copy.opened() as file:
            shutil.copyfileobj(stream, file)
        return copy

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """The bytes, from their start. Only a private file can be written to."""
        if self._path is not None:
            with self._path.open("rb") as file:
                yield file
            return
        with self._turn:
            self._private.flush()  # Polars sees only what the system has, and its position.
            self._private.seek(0)
            yield self._private

    @contextmanager
    def as_text(self, encoding: str = "utf-8-sig", errors: str = "strict") -> Iterator[IO[str]]:
        """The text, in which every kind of line end is read as a line feed."""
        with self.opened() as file:
            text = io.TextIOWrapper(file, encoding, errors)
            try:
                yield text
            finally:
                text.detach()  # Or it would close the file.

    @property
    def size(self) -> int:
        with self.opened() as file:
            return file.seek(0, io.SEEK_END)

    @cached_property
    def sha256(self) -> str:
        with self.opened() as file:
            return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()

    def version(self) -> tuple[int, int] | None:
        """What changes when another program writes to the file."""
        if self._path is None:
            return None
        status = self._path.stat()
        return status.st_size, status.st_mtime_ns

    def first(self, count: int) -> bytes:
        with self.opened() as file:
            return file.read(count)

    def last(self, count: int) -> bytes:
        start = max(0, self.size - count)
        with self.opened() as file:
            file.seek(start)
            return file.read()

    def scan(self, scanner: Callable[..., pl.LazyFrame], **options: Any) -> pl.LazyFrame:
        """Call one of Polars' ``scan_`` functions, which keeps a handle of its own."""
        if self._path is not None:  # On Windows, Polars loads an open file whole.
            return scanner(self._path, glob=False, **options)
        with self.opened() as file:
            return scanner(file, **options)


def chunks_of_lines(file: IO[bytes]) -> Iterator[bytes]:
    """The rest of a file, in pieces that end with a line unless `has_endless_line` says not."""
    while chunk := file.read(CHUNK_BYTES):
        yield chunk + file.readline(MAX_LINE_LENGTH)


def has_endless_line(chunk: bytes) -> bool:
    """Whether `chunks_of_lines` gave up looking for this chunk's last line feed."""
    return len(chunk) == CHUNK_BYTES + MAX_LINE_LENGTH


def bounded_lines(text: IO[str], source: str) -> Iterator[str]:
    """The lines of a text. One that is too long is refused before it can fill the memory."""
    number = 0
    while line := text.readline(MAX_LINE_LENGTH + 1):
        number += 1
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(
                f"{source}, line {number:,} has over {MAX_LINE_LENGTH:,} characters, which is the "
                "limit. Export the table with each row on a line of its own."
            )
        yield line


def in_utf8(content: Content, encoding: str | None, source: str) -> tuple[Content, list[str]]:
    """The text in UTF-8, and a note if another encoding could have been meant."""
    chosen = encoding or _encoding_of(content.first(OPENING_BYTES))
    try:
        if codecs.lookup(chosen).name in ("utf-8", "utf-8-sig"):
            return content, []
        copy = Content()
        with content.as_text(chosen) as text, copy.opened() as file:
            shutil.copyfileobj(text, codecs.getwriter("utf-8")(file))
    except UnicodeError:
        raise _not_encoded_as(encoding or "UTF-8, UTF-16 or Windows-1252", source) from None
    except (LookupError, ValueError):
        raise InputError(
            f"{mention('encoding', encoding)} is not known. Try utf-8, utf-16 or {_WESTERN}."
        ) from None
    if encoding is None and chosen == _WESTERN:
        note = f"The text was read as {chosen}. If letters look wrong, give {mention('encoding')}."
        return copy, [note]
    return copy, []


def check_utf8(content: Content, source: str) -> None:
    """Refuse the first line that is not UTF-8."""
    with content.opened() as file:
        for number, line in enumerate(file, 1):
            try:
                line.decode()
            except UnicodeDecodeError:
                raise _not_encoded_as("UTF-8", f"{source}, line {number:,},") from None


def _encoding_of(opening: bytes) -> str:
    """The first character beyond ASCII decides. A later one in another encoding is then refused.

    No statistical detector is asked: on short labels they take valid UTF-8 for something else.
    """
    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if opening.isascii():  # The usual case, and quicker to see than by decoding.
        return "utf-8"
    try:
        codecs.utf_8_decode(opening)  # Unlike `decode`, it lets the last character be cut in two.
    except UnicodeDecodeError as error:
        if opening[: error.start].isascii():
            return _WESTERN
    return "utf-8"


def _not_encoded_as(encoding: str, where: str) -> InputError:
    return InputError(
        f"{where} is not valid {encoding}. Name its {mention('encoding')}, such as {_WESTERN} or "
        "shift-jis."
    )
