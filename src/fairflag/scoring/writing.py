"""Write scored rows, a batch at a time, in the format that the file's name asks for."""

import codecs
import gzip
import io
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, cast

import polars as pl
from polars.io.plugins import register_io_source

from fairflag.errors import InputError
from fairflag.io.output import PathLike, atomic_path
from fairflag.io.spreadsheet import FORMULA_STARTS
from fairflag.io.table import Table
from fairflag.text import counted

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


@dataclass
class Writer:
    """Writes the rows of `table` with the `added` columns.

    Delimited text follows the input's separator and decimal mark, so that the spreadsheet that made
    the input reads the result. `guarded` counts the cells changed so that it will not run them.
    """

    file: IO[bytes]
    table: Table
    added: Mapping[str, pl.DataType]
    decimal_comma: bool
    guarded: int = 0

    def write(self, kind: str, batches: Iterator[pl.DataFrame]) -> None:
        if kind == "parquet":
            self._parquet(batches)
        elif kind == "jsonl":
            self.file.writelines(batch.write_ndjson().encode() for batch in batches)
        else:
            own = (self.table.separator or ",").replace(" ", ",")
            self._delimited(batches, "\t" if kind == "tsv" else own)

    def notes(self) -> Iterator[str]:
        if self.guarded:
            yield (
                f"An apostrophe was put before {counted(self.guarded, 'value')} that a spreadsheet "
                "would run as a formula. Parquet output keeps them as they were."
            )

    def _parquet(self, batches: Iterator[pl.DataFrame]) -> None:
        refusals = []

        # Polars would turn a refusal that passed through it into an error of its own.
        def source(*_: object) -> Iterator[pl.DataFrame]:
            try:
                yield from batches
            except InputError as refusal:
                refusals.append(refusal)

        schema = pl.Schema({**self.table.raw.collect_schema(), **self.added})
        register_io_source(source, schema=schema).sink_parquet(self.file)
        if refusals:
            raise refusals[0]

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
        if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return values
        text = values.alias("text").cast(pl.String)
        signed = text.str.contains(_FORMULA).arg_true()
        formulas = signed.filter(~text.gather(signed).str.contains(_HARMLESS))
        if formulas.is_empty():
            return values
        self.guarded += len(formulas)
        defused = text.gather(formulas).str.replace_all(_FORMULA, "$1'$2")
        return text.scatter(formulas, defused).alias(values.name)
