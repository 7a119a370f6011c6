"""What each column of a table holds, for someone who has yet to give the columns their roles."""

from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.columns.categories import categorise
from fairflag.columns.conditions import spelt_as
from fairflag.columns.kinds import Kind, Profile
from fairflag.io.frames import keyed
from fairflag.io.rows import VALUE, Rows
from fairflag.io.table import without_blank_rows
from fairflag.settings.inputs import InputSettings
from fairflag.settings.roles import Roles
from fairflag.tabulation.source import Source, open_input
from fairflag.text import as_text, fold

MOST_VALUES_LISTED = 200  # More than anyone would read through to tick some.
MOST_VALUES_MERGED = 1_000  # Spellings are merged in Python, which is slow beyond this.
MOST_ROWS_HELD = 200_000  # More would make a page wait.
MOST_CELLS_HELD = 5_000_000  # Rows times columns, which bounds the memory of a wide table.


@dataclass(frozen=True)
class ColumnOverview:
    """One column, in the rows that were examined.

    Attributes
    ----------
    kind
        What its values look like. That suggests a role, and never settles one.
    distinct
        The number of its values, with spellings merged and gaps left out.
    missing
        The number of rows with a gap.
    commonest
        Up to 200 values, each with its number of rows, commonest first.
    seems_protected
        Whether it has a name such as sex or age.
    extremes
        The least and the greatest of plain numbers, which show up a code such as 999.
    """

    name: str
    kind: Kind
    distinct: int
    missing: int
    commonest: tuple[tuple[str, int], ...]
    seems_protected: bool = False
    extremes: tuple[str, str] | None = None


@dataclass(frozen=True)
class TableOverview:
    """A table's `rows`, and its `columns` as they are in those that were `examined`."""

    rows: int
    columns: tuple[ColumnOverview, ...]
    examined: int

    @property
    def is_sample(self) -> bool:
        """Whether the columns' counts are of a sample, drawn from the whole of a large table."""
        return self.examined < self.rows

    def column(self, name: str) -> ColumnOverview | None:
        """The column of this name, whatever its case and spacing."""
        return next((each for each in self.columns if fold(each.name) == fold(name)), None)


def overview(data: Any, settings: InputSettings) -> TableOverview:
    """Describe each named column of files or of a frame in memory, as `settings` read them.

    Examples
    --------
    >>> table = {"sex": ["F", "f", "F", "M", None], "year": [20, 20, 20, 20, 20]}
    >>> sex = overview(table, InputSettings()).column("sex")
    >>> sex.kind, sex.commonest, sex.missing
    ('category', (('F', 3), ('M', 1)), 1)
    """
    source = open_input(data, Roles(**settings.given(InputSettings)), every_column=True)
    with source.reading():
        rows, sample = _sample(source)
    named = zip(sample.columns, source.table.header, strict=True)
    columns = [_describe(name, sample[key], settings) for key, name in named if name.strip()]
    return TableOverview(rows, tuple(columns), sample.height)


def counted_in_full(data: Any, settings: InputSettings, column: ColumnOverview) -> ColumnOverview:
    """A sampled column with the values of every row, since a sample can miss a rare one.

    One that has too many values to list comes back as it was.
    """
    if column.distinct > MOST_VALUES_LISTED:
        return column
    source = open_input(data, Roles(protected=[column.name], **settings.given(InputSettings)))
    with source.reading():
        counts = source.select({VALUE: column.name}).tidy().values(VALUE)
    if counts is None:
        return column
    listed = _merged(column.name, dict(counts))
    missing = sum(counts.values()) - sum(count for _, count in listed)
    commonest = tuple(listed[:MOST_VALUES_LISTED])
    return replace(column, distinct=len(listed), missing=missing, commonest=commonest)


def _sample(source: Source) -> tuple[int, pl.DataFrame]:
    """The number of kept rows, and all of them or else some from every part of the table."""
    kept: pl.LazyFrame = keyed(source.scan()).to_native()
    is_file = bool(source.table.paths)  # In a frame, a blank row is a person with gaps.
    most_rows = min(MOST_ROWS_HELD, MOST_CELLS_HELD // len(source.table.header))
    opening = kept.head(most_rows + 1).collect(engine="streaming")
    if opening.height <= most_rows:
        whole = without_blank_rows(opening) if is_file else opening
        return whole.height, whole

    if is_file:
        kept = kept.filter(source.table.filled())
    rows: int = kept.select(pl.len()).collect(engine="streaming").item()
    # Every tenth row would miss values that come round in a cycle, so a hash draws the lots.
    is_drawn = pl.col("row").hash() % rows < most_rows
    sample = kept.with_row_index("row").filter(is_drawn).drop("row")
    return rows, sample.collect(engine="streaming")


def _describe(name: str, values: pl.Series, settings: InputSettings) -> ColumnOverview:
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        return ColumnOverview(name, "other", distinct=0, missing=values.null_count(), commonest=())
    profile = Profile.of(_with_gaps(values, settings.missing_in(name)).alias(name))
    counts = profile.values.drop_nulls().value_counts()
    distinct = counts.height
    commonest = counts.sort("count", VALUE, descending=[True, False])
    if distinct <= MOST_VALUES_MERGED:
        listed = _merged(name, dict(commonest.rows()))
        distinct = len(listed)
    else:
        top = commonest.head(MOST_VALUES_LISTED).rows()
        listed = [(as_text(raw) or "", count) for raw, count in top]
    kind = profile.kind
    return ColumnOverview(
        name,
        kind,
        distinct,
        missing=len(values) - profile.filled,
        commonest=tuple(listed[:MOST_VALUES_LISTED]),
        seems_protected=profile.seems_protected,
        extremes=_extremes(counts[VALUE]) if kind == "number" else None,
    )


def _extremes(values: pl.Series) -> tuple[str, str] | None:
    numbers = values.cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        return None
    in_order = values.gather(numbers.arg_sort())
    return str(as_text(in_order[0])), str(as_text(in_order[-1]))


def _with_gaps(values: pl.Series, words: list[str]) -> pl.Series:
    """The column as text, numbers or Booleans, with null for each of the `words`."""
    rows = Rows.of(values.alias(VALUE).to_frame()).tidy()
    frame = rows.frame
    if words:
        is_missing = spelt_as(VALUE, frame.collect_schema()[VALUE], words)
        frame = frame.with_columns(nw.when(~is_missing).then(nw.col(VALUE)))
    return rows.fetch(frame).to_series()


def _merged(name: str, counts: dict[Any, int]) -> list[tuple[str, int]]:
    """The values as an audit would show them, with their counts and the commonest first."""
    categories = categorise(name, counts)
    listed = []
    for value, members in zip(categories.values, categories.members, strict=True):
        if value is not None:
            listed.append((value, sum(counts[raw] for raw in members)))
    return sorted(listed, key=lambda item: -item[1])
