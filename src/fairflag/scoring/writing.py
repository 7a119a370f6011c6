"""Write scored rows, a batch at a time, in the format that the file's name asks for."""

import codecs
import gzip
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import polars as pl
from polars.io.plugins import register_io_source

from fairflag.errors import InputError
from fairflag.output import PathLike, atomic_path
from fairflag.report.spreadsheet import FORMULA_STARTS

_KINDS = {
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_REFUSED = (".xlsx", ".xls", ".ods", ".json", ".zip", ".feather", ".arrow")

_SIGNS = re.escape("".join(FORMULA_STARTS))
# Where the list separator is a semicolon, what follows one starts a cell of its own.
_FORMULA = rf"(^|;)(\s*[{_SIGNS}])"
_AMOUNT = r"[-+] ?[$€£¥]? ?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s?[$€£¥%]?"
_HARMLESS = rf"^\s*({_AMOUNT}|-+|\+)\s*$"


def kind_of(path: PathLike) -> str:
    """Tell "csv", "tsv", "parquet" or "jsonl" from a name, which may also end in .gz."""
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in _REFUSED or name.endswith((".parquet.gz", ".pq.gz")):
        raise InputError(
            f"Cannot write {path}. End its name in .csv, .tsv or .jsonl, which may be followed by "
            ".gz, or in .parquet."
        )
    return _KINDS.get(suffix, "csv")


@contextmanager
def opened(path: PathLike, inputs: Sequence[PathLike]) -> Iterator[IO[bytes]]:
    """Standard output for ``-``, or else a file that appears only once it is whole."""
    if str(path) == "-":
        yield sys.stdout.buffer
        return
    with atomic_path(path, inputs) as scratch, scratch.open("wb") as file:
        if str(path).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
                yield cast(IO[bytes], packed)
        else:
            yield file


def write_parquet(file: IO[bytes], batches: Iterator[pl.DataFrame], schema: pl.Schema) -> None:
    register_io_source(lambda *_: batches, schema=schema).sink_parquet(file)


def write_json_lines(file: IO[bytes], batches: Iterator[pl.DataFrame]) -> None:
    for batch in batches:
        file.write(batch.write_ndjson().encode())


@dataclass
class DelimitedWriter:
    """Writes text that a spreadsheet will not run. `guarded` counts the cells changed for that."""

    separator: str
    decimal_comma: bool
    byte_order_mark: bool
    guarded: int = 0

    def write(
        self, file: IO[bytes], batches: Iterator[pl.DataFrame], header: Sequence[str]
    ) -> None:
        file.write(codecs.BOM_UTF8 if self.byte_order_mark else b"")
        file.write(self._text(pl.DataFrame([[name or None] for name in header], orient="col")))
        for batch in batches:
            file.write(self._text(batch))

    def _text(self, batch: pl.DataFrame) -> bytes:
        return (
            pl.DataFrame(map(self._defused, batch))
            .write_csv(
                include_header=False, separator=self.separator, decimal_comma=self.decimal_comma
            )
            .encode()
        )

    def _defused(self, values: pl.Series) -> pl.Series:
        if values.dtype.is_nested() or values.dtype == pl.Binary:
            raise InputError(
                f"The column {values.name!r} holds {values.dtype}, which CSV cannot. "
                "Write a .parquet file."
            )
        if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return values
        text = values.cast(pl.String)
        signed = text.str.contains(_FORMULA).arg_true()
        formulas = signed.filter(~text.gather(signed).str.contains(_HARMLESS))
        if formulas.is_empty():
            return text
        self.guarded += len(formulas)
        return text.scatter(formulas, text.gather(formulas).str.replace_all(_FORMULA, "$1'$2"))
