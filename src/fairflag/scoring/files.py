"""Score a file of any size, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from fairflag.cells import Reading
from fairflag.columns.conditions import without_words
from fairflag.columns.number_reader import NumberReader
from fairflag.detectors.base import Detector
from fairflag.io.input_files import InputFiles, PathOrFile
from fairflag.io.output import PathLike, check_destination
from fairflag.io.table import without_blank_rows
from fairflag.modelling.trials import notes_on
from fairflag.progress import advance
from fairflag.scoring import writing
from fairflag.scoring.counts import RunningCounts
from fairflag.scoring.frames import PREFIX, Scorer, features_of, widest
from fairflag.settings.inputs import InputSettings
from fairflag.settings.roles import Roles
from fairflag.tabulation.source import open_input

CELLS_IN_A_BATCH = 1_000_000
FEWEST_ROWS_IN_A_BATCH = 5_000


@dataclass(frozen=True)
class Scored:
    """What `score_file` did. `notes` state each assumption, and any change to the user's text."""

    rows: int
    flagged: int
    score_column: str
    flag_column: str
    notes: tuple[str, ...]
    reading: Reading


def score_file(
    detector: Detector,
    path: PathOrFile | Sequence[PathOrFile] | InputFiles,
    output: PathLike,
    *,
    prefix: str = PREFIX,
    reasons: int = 0,
    **options: Any,
) -> Scored:
    """Copy a file's rows to `output`, with each one's score and flag added.

    Parameters
    ----------
    detector
        A detector from `fairflag.detectors`, fitted on a frame or by ``fairflag fit``.
    path
        Any file or files that `fairflag.tabulate` reads. It need not hold the protected columns.
    output
        A CSV, TSV, JSON Lines or Parquet file, by its ending, or ``-`` for standard output.
        It is written whole or not at all.
    prefix, reasons
        As in `score_frame`.
    where, missing, sheet, encoding, names, decimal
        As in `fairflag.tabulate`.

    Examples
    --------
    >>> from fairflag.detectors import DistanceOutliers
    >>> detector = DistanceOutliers().fit(pl.DataFrame({"amount": range(100)}))
    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "new.csv").write_text("id,amount\\n007,50\\n008,900\\n", encoding="utf-8")
    >>> scored = score_file(detector, folder / "new.csv", folder / "scored.csv")
    >>> scored.rows, scored.flagged
    (2, 1)
    """
    roles = Roles(**InputSettings(**options).given())
    files = path if isinstance(path, InputFiles) else InputFiles(path)
    paths = files.paths
    check_destination(output, paths)
    kind = writing.kind_of(output)
    wanted = features_of(reading_as := widest(detector, reasons))
    source = open_input(files, roles, wanted, every_column=True)
    table = source.table
    scorer = Scorer.for_columns(detector, table.names, prefix, reasons)
    score, flag, *_ = scorer.added
    kinds = zip(wanted, scorer.features, strict=True)
    numbers = [column for name, column in kinds if name not in reading_as.categorical_features_]
    tally = RunningCounts(reading_as)

    def read(column: pl.Series) -> pl.Series:
        is_number = column.name in numbers
        values = without_words(column, roles.missing_in(column.name, general=is_number))
        return reader.read(values) if is_number else values

    def scored() -> Iterator[pl.DataFrame]:
        for rows in _batches(kept):
            features = pl.DataFrame([read(rows[name]) for name in scorer.features])
            added = scorer.new_columns(features)
            tally.add(features, int(added[flag].sum()))
            yield rows.with_columns(**added)

    with source.reading(), writing.opened(output, paths) as file:
        reader = NumberReader(roles.decimal, whole=(kept := source.scan()))
        opening = kept.head(FEWEST_ROWS_IN_A_BATCH).collect()
        for name in numbers:  # The scores are written with the decimal mark that these show.
            read(opening[name])
        comma = "," in (*reader.marks.values(), roles.decimal)
        writer = writing.Writer(file, table, scorer.added, comma)
        writer.write(kind, scored())
        tally.refuse_empty_features()
    reading = source.record([*tally.notes(), *writer.notes(), *notes_on(detector)], digest="")
    return Scored(tally.rows, tally.flagged, score, flag, reading.notes, reading)


def _batches(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    size = max(FEWEST_ROWS_IN_A_BATCH, CELLS_IN_A_BATCH // len(rows.collect_schema()))
    done, total = 0, rows.select(pl.len()).collect().item()
    for batch in rows.collect_batches(chunk_size=size):
        yield without_blank_rows(batch)
        done += batch.height
        advance("Scoring", done, max(1, total))
