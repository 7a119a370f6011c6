"""Bytes that Polars can scan: seekable, not compressed, and in UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shutil
import signal
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fairflag.errors import InputError
from fairflag.io.output import expanded

OPENING_BYTES = 16 << 20
CHUNK_BYTES = 2 << 20
# For each ending, how such a file starts and the module that opens it.
COMPRESSIONS: dict[str, tuple[bytes, Any]] = {
    ".gz": (rb"\x1f\x8b", gzip),
    ".bz2": (rb"BZh\d1AY&SY", bz2),
    ".xz": (rb"\xfd7zXZ\0", lzma),
}
# Western text has neither long runs of accents, nor the pairs that UTF-8 makes of them.
_NOT_WESTERN = rb"[\x81\x8d\x8f\x90\x9d]|([^\0-\x7f\xa0])(?!\1)[^\0-\x7f\xa0]{3}|\xc3[\x80-\xbf]"


def open_source(source: str) -> IO[bytes]:
    """A file, a pipe or standard input, as a stream that can be read more than once."""
    if source == "-":
        return _from_pipe(sys.stdin.buffer)
    path = expanded(source)
    if path.is_file():
        return _self_closing(path.open("rb"), path.absolute())
    try:
        pipe = path.open("rb")
    except ValueError:
        raise InputError(f"{source!a} cannot be the name of a file.") from None
    with pipe:
        return _from_pipe(pipe)


def _from_pipe(pipe: IO[bytes]) -> IO[bytes]:
    if sys.platform != "win32":  # Polars' handler restarts reads, so Ctrl-C would wait for input.
        signal.siginterrupt(signal.SIGINT, True)
    return spooled(pipe)


def scratch() -> IO[bytes]:
    """A private file with no name, which the system deletes when the last reader is gone."""
    return _self_closing(tempfile.TemporaryFile())


def _self_closing(file: IO[bytes], path: Path | None = None) -> IO[bytes]:
    """Close a file once nothing refers to it, since a lazy frame outlives any `with` block."""
    raw = io.FileIO(file.fileno(), "r" if path else "r+", closefd=False)
    raw.name = path
    stream = io.BufferedReader(raw) if path else io.BufferedRandom(raw)
    weakref.finalize(stream, file.close)
    return stream


def scannable(stream: IO[bytes]) -> Path | IO[bytes]:
    """The stream's path if it has one, since on Windows Polars loads an open file whole."""
    name: object = stream.name
    return name if isinstance(name, Path) else rewound(stream)


def spooled(stream: IO[bytes] | io.BufferedIOBase) -> IO[bytes]:
    """Copy a stream that can be read only once."""
    copy = scratch()
    shutil.copyfileobj(stream, copy)
    return rewound(copy)


def rewound(stream: IO[bytes]) -> IO[bytes]:
    stream.flush()
    stream.seek(0)
    return stream


def opening(stream: IO[bytes], size: int) -> bytes:
    data = rewound(stream).read(size)
    stream.seek(0)
    return data


@contextmanager
def text_lines(stream: IO[bytes], errors: str = "strict") -> Iterator[IO[str]]:
    """Read UTF-8 from the start with any kind of line end, and leave the stream open."""
    text = io.TextIOWrapper(rewound(stream), "utf-8-sig", errors)
    try:
        yield text
    finally:
        text.detach()


def in_utf8(stream: IO[bytes], encoding: str | None, source: str) -> tuple[IO[bytes], list[str]]:
    """The text in UTF-8, and a note if its encoding had to be guessed."""
    guess = None if encoding else _encoding_of(stream, source)
    try:
        codec = codecs.lookup(encoding or guess or "utf-8").name
        if codec in ("utf-8", "utf-8-sig"):
            return stream, []
        text = io.TextIOWrapper(rewound(stream), codec)
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {encoding} is not known. Try utf-8, utf-16 or windows-1252."
        ) from None
    copy = scratch()
    try:
        shutil.copyfileobj(text, codecs.getwriter("utf-8")(copy))
    except UnicodeError:
        raise _not_encoded_as(codec, source) from None
    finally:
        text.detach()
    note = f"The text was read as {guess}. If letters look wrong, give --encoding."
    return rewound(copy), [note] if codec == "cp1252" and guess else []


def check_utf8(stream: IO[bytes], source: str) -> None:
    """Refuse the first line that is not UTF-8."""
    for number, line in enumerate(rewound(stream), 1):
        try:
            line.decode()
        except UnicodeDecodeError:
            raise _not_encoded_as("UTF-8", f"{source}, line {number:,},") from None


def _encoding_of(stream: IO[bytes], source: str) -> str | None:
    data = opening(stream, OPENING_BYTES)
    if data.isascii():
        return None  # Spares most files the import below.
    from bs4 import UnicodeDammit

    if len(data) == OPENING_BYTES and b"\0" not in data[:4]:
        data = data[: max(data.rfind(b"\n"), data.rfind(b"\r"))]  # Never half a character.
    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    name = found.original_encoding or ""
    # Any other answer is a guess by whichever detector happens to be installed.
    is_sure = found.detector.sniffed_encoding or found.tried_encodings == [("utf-8", "strict")]
    if not is_sure and (name != "windows-1252" or re.search(_NOT_WESTERN, data)):
        raise _not_encoded_as("UTF-8 or Windows-1252", source)
    return name


def _not_encoded_as(codec: str, where: str) -> InputError:
    return InputError(
        f"{where} is not valid {codec}. Name its --encoding, such as windows-1252 or shift-jis."
    )
