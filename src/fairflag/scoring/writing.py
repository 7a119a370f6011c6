"""Write scored rows, a batch at a time, in the format that the file's name asks for."""

import codecs
import gzip
import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain, takewhile
from pathlib import Path
from threading import Event
from typing import IO, Any

import polars as pl
from polars.io.plugins import register_io_source

from fairflag.errors import InputError
from fairflag.io.output import PathLike, atomic_path
from fairflag.io.spreadsheet import defused
from fairflag.io.streams import COMPRESSIONS
from fairflag.io.table import Table
from fairflag.text import counted
from fairflag.threads import stoppable

_PARQUET = (".parquet", ".pq")
JSON_LINES = (".jsonl", ".ndjson")
# Endings that promise a format which is not written. Any other ending gets CSV.
_REFUSED = ".xlsx .xls .ods .json .feather .arrow .zip .zst .7z .rar .lz4 .tar .tgz .dta .sav"


def kind_of(path: PathLike) -> str:
    """The ending that gives a file's format. One that says to compress it may follow."""
    name = Path(str(path).lower())
    is_packed = name.suffix in COMPRESSIONS
    suffix = Path(name.stem).suffix if is_packed else name.suffix
    if suffix in _REFUSED.split() or (is_packed and suffix in _PARQUET):
        raise InputError(
            f"Cannot write {path}. End its name in .csv, .tsv or .jsonl, which may be followed by "
            ".gz, .bz2 or .xz, or in .parquet."
        )
    return suffix


@contextmanager
def opened(path: PathLike, inputs: Sequence[PathLike]) -> Iterator[IO[bytes]]:
    """Standard output for ``-``, or else a file that appears only once it is whole."""
    if str(path) == "-":
        yield sys.stdout.buffer
        return
    with atomic_path(path, inputs) as scratch, scratch.open("wb") as file:
        packed: Any = nullcontext(file)
        suffix = Path(path).suffix.lower()
        if suffix == ".gz":  # With no name or date inside, the same rows are the same bytes.
            packed = gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0)
        elif suffix in COMPRESSIONS:
            packed = COMPRESSIONS[suffix][1].open(file, "wb")
        with packed as stream:
            yield stream


@dataclass
class Writer:
    """Writes the rows of `table` with the `added` columns.

    Delimited text follows the input's separator and decimal mark, so that the spreadsheet that made
    the input reads the result. `guarded` counts the cells changed so that it will not run them.
    Where the input was JSON, the column named by `objects` holds each row's own text.
    """

    file: IO[bytes]
    table: Table
    added: Mapping[str, pl.DataType]
    decimal_comma: bool
    objects: str | None = None
    guarded: int = 0

    def write(self, kind: str, batches: Iterator[pl.DataFrame]) -> None:
        if kind in _PARQUET:
            self._parquet(batches)
        elif kind in JSON_LINES:
            self.file.writelines(self._json_lines(batch).encode() for batch in batches)
        else:
            own = (self.table.separator or ",").replace(" ", ",")
            self._delimited(batches, "\t" if kind == ".tsv" else own)

    def notes(self) -> Iterator[str]:
        if self.guarded:
            yield (
                f"An apostrophe was put before {counted(self.guarded, 'value')} that a spreadsheet "
                "would run as a formula. Parquet output keeps them as they were."
            )

    def _json_lines(self, batch: pl.DataFrame) -> str:
        """A JSON row keeps its own text, so nested objects and long numbers come back unchanged."""
        if self.objects is None:
            return batch.write_ndjson()
        parts = pl.DataFrame({"own": batch[self.objects], "added": _as_json(batch, self.added)})
        opened = pl.col("own").str.strip_chars().str.strip_suffix("}")
        comma = pl.when(opened.str.contains(r"^\{\s*$")).then(pl.lit("")).otherwise(pl.lit(","))
        line = pl.concat_str(opened, comma, pl.col("added").str.strip_prefix("{"), pl.lit("\n"))
        return str(parts.select(line.str.join()).item())

    def _parquet(self, batches: Iterator[pl.DataFrame]) -> None:
        failures = []
        stopped = Event()

        # Polars would turn a failure that passed through it into an error of its own.
        def source(*_: object) -> Iterator[pl.DataFrame]:
            try:
                yield from takewhile(lambda _: not stopped.is_set(), batches)
            except BaseException as failure:
                failures.append(failure)

        schema = pl.Schema({**self.table.raw.collect_schema(), **self.added})
        rows = register_io_source(source, schema=schema)
        try:
            stoppable(lambda: rows.sink_parquet(self.file), stopped.set)
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error)) from error
        if failures:
            raise failures[0]

    def _delimited(self, batches: Iterator[pl.DataFrame], separator: str) -> None:
        # Without the mark, Excel reads UTF-8 as the local code page.
        self.file.write(b"" if self.table.plain_utf8 else codecs.BOM_UTF8)
        names = [name or None for name in (*self.table.header, *self.added)]
        comma = self.decimal_comma and separator != ","
        for batch in chain([pl.DataFrame([names], orient="row")], batches):
            text = io.BytesIO()
            safe = pl.DataFrame([self._defused(values) for values in batch])
            safe.write_csv(text, include_header=False, separator=separator, decimal_comma=comma)
            self.file.write(text.getbuffer())

    def _defused(self, values: pl.Series) -> pl.Series:
        if values.dtype.is_nested() or values.dtype == pl.Binary:
            raise InputError(
                f"The column {values.name!r} holds {values.dtype}, which CSV cannot. "
                "Write a .parquet file."
            )
        safe, guarded = defused(values)
        self.guarded += guarded
        return safe


def _as_json(batch: pl.DataFrame, names: Iterable[str]) -> pl.Series:
    """Some columns as a JSON object for each row."""
    return pl.DataFrame([batch[name] for name in names]).to_struct().struct.json_encode()
