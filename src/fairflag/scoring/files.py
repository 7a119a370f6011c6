"""Score a file of any size, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from fairflag.columns.number_reader import NumberReader
from fairflag.columns.options import parse_decimal
from fairflag.detectors.base import Detector
from fairflag.io.files import open_table
from fairflag.io.output import PathLike, check_destination
from fairflag.io.table import Table, without_blank_rows
from fairflag.modelling.methods import INFERS_GROUPS
from fairflag.progress import advance
from fairflag.scoring import writing
from fairflag.scoring.counts import RunningCounts
from fairflag.scoring.frames import PREFIX, Scorer, features_of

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


def score_file(
    detector: Detector,
    path: PathLike,
    output: PathLike,
    *,
    prefix: str = PREFIX,
    missing: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    names: Sequence[str] | None = None,
    decimal: str | None = None,
) -> Scored:
    """Copy a file's rows to `output`, with each one's score and flag added.

    Parameters
    ----------
    detector
        A detector from `fairflag.detectors`, fitted on a frame or by ``fairflag fit``.
    path
        Any file that `fairflag.tabulate` reads. It need not hold the protected columns.
    output
        A CSV, TSV, JSON Lines or Parquet file, by its ending, or ``-`` for standard output.
        It is written whole or not at all.
    prefix
        The new columns are named with this, and then ``score`` and ``flag``.
    missing
        Words that stand for a missing number, beyond NA and its like.
    sheet, encoding, names, decimal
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
    check_destination(output, [path])
    kind = writing.kind_of(output)
    wanted = features_of(detector)
    table = open_table(path, wanted, sheet=sheet, encoding=encoding, names=names, every_column=True)
    scorer = Scorer.for_columns(detector, table.raw.collect_schema().names(), prefix)
    kinds = zip(wanted, scorer.features, strict=True)
    numbers = [column for name, column in kinds if name not in detector.categorical_features_]
    tally = RunningCounts(detector)

    reader = NumberReader(decimal, missing, whole=table.raw)

    def scored() -> Iterator[pl.DataFrame]:
        for rows in _batches(table):
            features = pl.DataFrame(
                reader.read(rows[name]) if name in numbers else rows[name]
                for name in scorer.features
            )
            added = scorer.new_columns(features)
            tally.add(features, int(added[scorer.flag].sum()))
            yield rows.with_columns(**added)

    with table.reading(), writing.opened(output, [path]) as file:
        opening = table.raw.head(FEWEST_ROWS_IN_A_BATCH).collect()
        for name in numbers:  # The scores are written with the decimal mark that these show.
            reader.read(opening[name])
        comma = "," in (*reader.marks.values(), decimal and parse_decimal(decimal))
        writer = writing.Writer(file, table, scorer.added, comma)
        writer.write(kind, scored())
    caveats = [INFERS_GROUPS] if type(detector).__name__ == "FairRescorer" else []
    notes = (*table.notes, *tally.notes(), *writer.notes(), *caveats)
    return Scored(tally.rows, tally.flagged, scorer.score, scorer.flag, notes)


def _batches(table: Table) -> Iterator[pl.DataFrame]:
    size = max(FEWEST_ROWS_IN_A_BATCH, CELLS_IN_A_BATCH // len(table.header))
    done, total = 0, table.raw.select(pl.len()).collect().item()
    for batch in table.raw.collect_batches(chunk_size=size):
        yield without_blank_rows(batch)
        done += batch.height
        advance("Scoring", done, max(1, total))
