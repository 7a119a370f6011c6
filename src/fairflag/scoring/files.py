"""Score a file of any size, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from fairflag.detectors.base import Detector
from fairflag.fitting.casts import OPENING_ROWS, as_category, with_numbers
from fairflag.fitting.methods import INFERS_GROUPS
from fairflag.output import PathLike, check_destination
from fairflag.progress import advance
from fairflag.report.figures import counted
from fairflag.scoring import writing
from fairflag.scoring.frames import PREFIX, Scorer, features_of
from fairflag.tables import Table, open_table

CELLS_IN_A_BATCH = 1_000_000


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
    table = open_table(path, features_of(detector), sheet=sheet, encoding=encoding, names=names)
    with table.reading():
        stream = _Stream(detector, table, prefix, decimal, missing)
        delimited = stream.writer("\t" if kind == "tsv" else None)
        with writing.opened(output, [path]) as file:
            if kind == "parquet":
                writing.write_parquet(file, stream.batches(), stream.schema)
            elif kind == "jsonl":
                writing.write_json_lines(file, stream.batches())
            else:
                delimited.write(file, stream.batches(), [*table.header, *stream.scorer.added])
    notes = (*table.notes, *_notes(detector, stream.featureless, delimited.guarded))
    return Scored(stream.rows, stream.flagged, stream.scorer.score, stream.scorer.flag, notes)


class _Stream:
    """A table's rows as they were, with scores, and counts of what has passed so far."""

    def __init__(
        self,
        detector: Detector,
        table: Table,
        prefix: str,
        decimal: str | None,
        missing: Sequence[str],
    ) -> None:
        self.table = table
        self.rows = self.flagged = self.featureless = 0
        self.own = table.raw.collect_schema()
        self.scorer = Scorer.for_columns(detector, self.own.names(), prefix)
        self.schema = pl.Schema({**self.own, **self.scorer.added})
        columns = dict(zip(features_of(detector), self.scorer.features, strict=True))
        self.numbers = [columns[n] for n in columns if n not in detector.categorical_features_]
        # The cast replaces a column, so its text travels beside it under another name.
        self.kept = {name: f"{self.scorer.score} of {at}" for at, name in enumerate(self.numbers)}
        places = {name: place for place, name in enumerate(self.own)}
        copies = {self.kept[name]: pl.nth(places[name]) for name in self.numbers}
        self.cast = with_numbers(table.rows.with_columns(**copies), self.numbers, decimal, missing)

    def batches(self) -> Iterator[pl.DataFrame]:
        total = self.table.raw.select(pl.len()).collect().item()
        size = max(100, CELLS_IN_A_BATCH // len(self.own))
        for batch in self.cast.collect_batches(chunk_size=size):
            features = pl.DataFrame(
                batch[name] if name in self.kept else as_category(batch[name])
                for name in self.scorer.features
            )
            added = self.scorer.new_columns(features)
            self.rows += batch.height
            self.flagged += int(added[self.scorer.flag].sum())
            self.featureless += features.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
            advance("Scoring", self.rows, max(1, total))
            own = (batch[self.kept.get(name, name)].alias(name) for name in self.own)
            yield pl.DataFrame(own).with_columns(**added)

    def writer(self, separator: str | None) -> writing.DelimitedWriter:
        """Write as the input was written, so that the spreadsheet that made it reads the result."""
        table = self.table
        separator = separator or (table.separator or ",").replace(" ", ",")
        commas = (
            values.str.contains(r"\d,(\d{1,2}|\d{4,})(\D|$)").any()
            for values in table.rows.head(OPENING_ROWS).collect()[self.numbers]
            if values.dtype == pl.String
        )
        return writing.DelimitedWriter(
            separator,
            decimal_comma=separator != "," and any(commas),
            byte_order_mark=not getattr(table, "plain_utf8", True),
        )


def _notes(detector: Detector, featureless: int, guarded: int) -> Iterator[str]:
    if featureless:
        yield f"Every feature is empty in {counted(featureless, 'row')}, whose scores mean little."
    if guarded:
        yield (
            f"An apostrophe was put before {counted(guarded, 'value')} that a spreadsheet would "
            "run as a formula. Parquet output keeps them as they were."
        )
    if type(detector).__name__ == "FairRescorer":
        yield INFERS_GROUPS
