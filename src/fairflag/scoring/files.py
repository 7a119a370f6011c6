"""Score a file of any size, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from fairflag.cells import Reading
from fairflag.columns.conditions import without_words
from fairflag.columns.number_reader import NumberReader
from fairflag.detectors.base import Detector
from fairflag.errors import InputError
from fairflag.io.frames import keyed
from fairflag.io.input_files import InputFiles, PathOrFile
from fairflag.io.output import PathLike, check_destination
from fairflag.io.table import unique_names, without_blank_rows
from fairflag.modelling.trials import notes_on
from fairflag.progress import advance
from fairflag.scoring import writing
from fairflag.scoring.checks import FlagCounts, RunningCounts, queue_notes, strange_share
from fairflag.scoring.scorer import Decisions, Scorer, features_of, widest
from fairflag.settings.inputs import InputSettings
from fairflag.settings.roles import Roles
from fairflag.settings.training import ScoreSettings
from fairflag.tabulation.source import Source, open_input

# A batch bounds the memory. With fewer rows than this, the work around each would dominate.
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
    **keywords: Any,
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
    prefix, reasons, top
        As in `score_frame`. `top` reads the file twice, and holds every score in memory.
    any_share
        Go on even if the model flags a far larger or smaller share than it did in training. That
        is otherwise refused, since it usually means that a column has changed its scale.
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
    settings = ScoreSettings(**keywords)
    files = path if isinstance(path, InputFiles) else InputFiles(path)
    check_destination(output, files.paths)
    kind = writing.kind_of(output)
    roles = Roles(**settings.given(InputSettings))
    source = open_input(files, roles, features_of(widest(detector, settings)), every_column=True)
    table = source.table
    scorer = Scorer.for_columns(detector, table.names, settings)
    objects = None
    if kind in writing.JSON_LINES and table.json_objects is not None:
        source, objects = _with_column(source, table.json_objects)

    with source.reading(), writing.opened(output, files.paths) as file:
        run = _Run(scorer, source, objects)
        writer = writing.Writer(file, table, scorer.added, run.has_decimal_comma(), objects)
        writer.write(kind, run.queued(settings.top) if settings.top else run.by_threshold())

    notes = [*run.counts.notes(), *run.notes, *writer.notes(), *notes_on(detector)]
    reading = source.record(notes, digest="")
    score_column, flag_column, *_ = scorer.added
    return Scored(run.counts.rows, run.flagged, score_column, flag_column, reading.notes, reading)


class _Run:
    """One file's way through a scorer. `carried` names a column that is not the file's own."""

    def __init__(self, scorer: Scorer, source: Source, carried: str | None) -> None:
        self.scorer = scorer
        self.roles = source.roles
        self.carried = carried
        self.kept = source.scan()
        self.reader = NumberReader(self.roles.decimal, whole=self.kept)
        detector = widest(scorer.detector, scorer.settings)
        kinds = zip(scorer.features, detector.encoder_.is_category, strict=False)
        self.numbers = [name for name, is_category in kinds if not is_category]
        self.counts = RunningCounts(detector)
        self.by_thresholds = FlagCounts()
        self.flagged = 0
        self.notes: list[str] = []

    def has_decimal_comma(self) -> bool:
        """Whether the opening rows write their numbers so, as the scores then will."""
        opening = self.kept.head(FEWEST_ROWS_IN_A_BATCH).collect()
        for name in self.numbers:
            self._read(opening[name])
        return "," in (*self.reader.marks.values(), self.roles.decimal)

    def by_threshold(self) -> Iterator[pl.DataFrame]:
        """Each batch with its new columns, flagged by the model's threshold."""
        for rows, features in self._batches("Scoring"):
            decisions = self._decide(features)
            yield rows.with_columns(**self.scorer.new_columns(features, decisions))
        self._check_the_whole()
        self.flagged = self.by_thresholds.flagged

    def queued(self, top: str) -> Iterator[pl.DataFrame]:
        """Each batch with its new columns, once a first pass has found the `top` scores."""
        parts = [self._decide(features) for _, features in self._batches("Scoring")]
        self._check_the_whole()
        if not parts:
            return
        queue = Decisions.joined(parts).queued(top)
        self.flagged = int(queue.flags.sum())
        self.notes += queue_notes(self.scorer.detector, queue)
        done = 0
        for rows, features in self._batches("Writing"):
            decisions = queue.part(slice(done, done + rows.height))
            yield rows.with_columns(**self.scorer.new_columns(features, decisions))
            done += rows.height

    def _decide(self, features: pl.DataFrame) -> Decisions:
        decisions = self.scorer.decide(features, is_whole=False)
        self.counts.add(features)
        self.by_thresholds.add(decisions)
        return decisions

    def _check_the_whole(self) -> None:
        """Refuse what only the whole file shows. Any one batch may be sorted, and so be extreme."""
        self.counts.refuse_blank_features()
        problem = strange_share(self.scorer.detector, self.by_thresholds)
        if problem and not self.scorer.settings.any_share:
            raise InputError(problem)

    def _batches(self, task: str) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """The rows as the file has them, and their features as the detector reads them."""
        size = max(FEWEST_ROWS_IN_A_BATCH, CELLS_IN_A_BATCH // len(self.kept.collect_schema()))
        total = self.kept.select(pl.len()).collect().item()
        done = 0
        for batch in self.kept.collect_batches(chunk_size=size):
            # A JSON object that holds nothing is still a row, and comes back as one.
            rows = batch if self.carried else without_blank_rows(batch)
            yield rows, pl.DataFrame([self._read(rows[name]) for name in self.scorer.features])
            done += batch.height
            advance(task, done, max(1, total))

    def _read(self, column: pl.Series) -> pl.Series:
        is_number = column.name in self.numbers
        values = without_words(column, self.roles.missing_in(column.name, general=is_number))
        return self.reader.read(values) if is_number else values


def _with_column(source: Source, column: pl.LazyFrame) -> tuple[Source, str]:
    """A source whose rows carry one more column through `where`, and that column's name."""
    table = source.table
    name = unique_names([*table.names, ""])[-1]
    raw = pl.concat([table.raw, column.select(pl.first().alias(name))], how="horizontal")
    table = replace(table, header=[*table.header, name], raw=raw)
    return replace(source, table=table, frame=keyed(raw)), name
