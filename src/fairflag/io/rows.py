"""Rows in any engine, and the few questions that are put to them. Only summaries come back."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import polars as pl

from fairflag.errors import Choice, InputError, Question, needs_answers
from fairflag.limits import MAX_VALUES, cell_limit
from fairflag.text import as_text, quoted

Frame = nw.LazyFrame[Any]
Values = Mapping[Any, int]  # A column's raw values, and the people who hold each.
PEOPLE = "people"
VALUE = "value"
SAMPLE_ROWS = 100_000  # So many rows are held in memory, or looked at to choose a route.
HANDFUL = 5_000  # Python adds up this many rows sooner than an engine plans the query.
MOST_CELLS_HELD = 10_000_000  # Of such rows, in columns that have no role.
FEW_COMBINATIONS = SAMPLE_ROWS // 2  # Bringing back more would save too little.
MOST_STRAYS = 5  # So many odd values are slips. More may be names, which no message shows.
FAULTS_SEEN = 1_000  # The rows at fault that are brought back to count their values.
MOST_EXACT_DIGITS = 15  # A float holds any whole number of this length.


class Column(NamedTuple):
    """A column under a `key` that is safe in every engine, and the `name` that the user knows."""

    key: str
    name: str


class BadValue(InputError):
    """A value that cannot be used.

    `pick` keeps the rows at fault in a frame that holds the column as `VALUE`, so that whoever
    knows the input can name the first of them. Its value is shown only if the `faults`, which are
    the first few distinct ones, are strays. With `choices`, the error is a question.
    """

    def __init__(
        self,
        name: str,
        faults: Sequence[Any],
        advice: str,
        pick: Callable[[Frame], Frame],
        choices: Sequence[Choice] = (),
    ) -> None:
        self.name = name
        self.advice = advice
        self.pick = pick
        self.choices = tuple(choices)
        self.shows_value = len(faults) <= MOST_STRAYS
        error = self._worded(f"The {self._describe(faults[0])}")
        super().__init__(error.message, error.questions)

    def __reduce__(self) -> tuple[type[InputError], tuple[Any, ...]]:
        return InputError, (self.message, self.questions)  # `pick` cannot be pickled.

    def locate(self, rows: Frame, key: str, place: Callable[[int], str]) -> InputError:
        """Name the first at fault among Polars rows that hold their number as ``row``."""
        numbered = Rows(rows.select("row", nw.col(key).alias(VALUE))).tidy()
        first = self.pick(numbered.frame).to_native().head(1).collect()
        if first.is_empty():
            return InputError(self.message, self.questions)
        return self._worded(f"{place(first['row'][0])}: the {self._describe(first[VALUE][0])}")

    def _describe(self, value: object) -> str:
        text = as_text(value)
        if text is None:
            state = "is empty"
        elif self.shows_value:
            state = f"holds {quoted(text)}"
        else:
            state = "holds one of many values that cannot be read"
        return f"column {quoted(self.name)} {state}. {self.advice}"

    def _worded(self, text: str) -> InputError:
        if self.choices:
            return needs_answers([Question(self.name, text, self.choices)])
        return InputError(text)


def among(column: str | nw.Expr, values: Sequence[Any]) -> nw.Expr:
    """Whether a column holds one of `values`, which may include None."""
    column = nw.col(column) if isinstance(column, str) else column
    present = [value for value in values if value is not None]
    # Neither form is ever null, and a bare constant would not have the column's length.
    found = ~column.is_null() & column.is_in(present) if present else column.is_null() & False
    if len(present) < len(values):
        return found | column.is_null()
    return found


def bad_values(
    name: str, values: Sequence[Any], advice: str, choices: Sequence[Choice] = ()
) -> BadValue:
    """The error for the rows that hold any of `values`."""
    column = nw.col(VALUE).cast(nw.String) if isinstance(values[0], str) else VALUE
    return BadValue(name, values, advice, lambda rows: rows.filter(among(column, values)), choices)


def tidied(key: str, dtype: Any) -> nw.Expr:
    """A column as text, numbers or Booleans, with null as the one kind of gap."""
    column = nw.col(key)
    if _is_tidy(dtype):
        return column
    if dtype.is_float():
        return column.fill_nan(None)
    if isinstance(dtype, nw.Decimal) and not _is_long_whole_number(dtype):
        return column.cast(nw.Float64)
    if dtype == nw.Duration:
        return column.dt.total_microseconds() / 1e6
    return column.cast(nw.String)


@dataclass(frozen=True)
class Rows:
    """A lazy frame. If it is `weighted`, a row stands for `PEOPLE` people.

    `height` is known only for rows that are in memory, and may overstate their number. Text that
    is `dictionary_coded`, as in Parquet, is grouped by its codes, in half the time. A file's
    `opening` rows are kept once they have been read, so that `head` need not read them again.
    """

    frame: Frame
    weighted: bool = False
    height: int | None = None
    dictionary_coded: bool = False
    opening: Frame | None = None

    @classmethod
    def of(cls, frame: pl.DataFrame, weighted: bool = False) -> "Rows":
        return cls(nw.from_native(frame.lazy()), weighted, frame.height)

    @property
    def is_small(self) -> bool:
        return self.height is not None and self.height <= SAMPLE_ROWS

    @property
    def is_polars(self) -> bool:
        return self.frame.implementation.is_polars()

    @property
    def people(self) -> nw.Expr:
        """The number of people in a group."""
        return (nw.col(PEOPLE).sum() if self.weighted else nw.len()).alias(PEOPLE)

    @property
    def weights(self) -> list[str]:
        return [PEOPLE] if self.weighted else []

    def people_with(self, test: nw.Expr) -> nw.Expr:
        """The number of people who pass a test."""
        passes = test.cast(nw.Int64)
        return (passes * nw.col(PEOPLE)).sum() if self.weighted else passes.sum()

    def refuse(
        self,
        column: Column,
        pick: Callable[[Frame], Frame],
        advice: str,
        choices: Sequence[Choice] = (),
    ) -> None:
        """Raise a `BadValue` if `pick` keeps any row."""
        values = self.frame.select(nw.col(column.key).alias(VALUE))
        at_fault = self.fetch(pick(values).head(FAULTS_SEEN))[VALUE]
        if not at_fault.is_empty():
            faults = at_fault.unique(maintain_order=True).to_list()
            raise BadValue(column.name, faults, advice, pick, choices)

    def having(self, frame: Frame) -> "Rows":
        return replace(self, frame=frame, opening=None)

    def select(self, columns: Sequence[nw.Expr]) -> "Rows":
        """These columns, and any weights."""
        kept = [*columns, *map(nw.col, self.weights)]
        opening = None if self.opening is None else self.opening.select(kept)
        return replace(self, frame=self.frame.select(kept), opening=opening)

    def head(self, size: int | None = None) -> "Rows":
        """The opening rows. They choose a route or a quick refusal, never a result."""
        size = size or SAMPLE_ROWS
        if self.height is not None and self.height <= size:
            return self
        if self.opening is not None and size <= SAMPLE_ROWS:
            return Rows(self.opening.head(size), self.weighted, height=size)
        height = None if self.height is None else size
        return replace(self.having(self.frame.head(size)), height=height)

    def fetch(self, query: Frame) -> pl.DataFrame:
        """Run a query on these rows."""
        if self.is_polars:
            lazy: pl.LazyFrame = query.to_native()
            return lazy.collect(engine="in-memory" if self.is_small else "streaming")
        result: pl.DataFrame = query.collect(backend="polars").to_native()
        return result

    def summarise(self, **figures: nw.Expr) -> dict[str, Any]:
        return self.fetch(self.frame.select(**figures)).row(0, named=True)

    def total(self) -> int:
        """Count the people."""
        return int(self.summarise(people=self.people)[PEOPLE] or 0)

    def grouped(self, keys: Sequence[str], **figures: nw.Expr) -> Frame:
        """The people in each combination of `keys`, and any other figures."""
        if not self.dictionary_coded:
            return self.frame.group_by(*keys).agg(self.people, **figures)
        schema = self.frame.collect_schema()
        texts = [key for key in keys if schema[key] == nw.String]
        codes = {key: pl.Categorical(pl.Categories.random()) for key in texts}
        coded = nw.from_native(self.frame.to_native().cast(codes))
        counts: Frame = coded.group_by(*keys).agg(self.people, **figures)
        return counts.with_columns(nw.col(key).cast(nw.String) for key in texts)

    def tally(self, keys: Sequence[str], limit: int) -> pl.DataFrame | None:
        """Count the people in each combination of `keys`, unless there are over `limit`."""
        counts = self.fetch(self.grouped(keys).head(limit + 1))
        return counts if counts.height <= limit else None

    def distinct(self, keys: Sequence[str]) -> int:
        """Count the combinations of `keys`."""
        groups = self.having(self.frame.group_by(*keys).agg(nw.len().alias("rows")))
        return int(groups.summarise(groups=nw.len())["groups"])

    def values(self, key: str) -> Values | None:
        """A column's values with their people, unless there are more than `MAX_VALUES`."""
        is_hopeless = not self.is_small and self.head().distinct([key]) > MAX_VALUES
        return None if is_hopeless else self._values(key)

    def survey(self, keys: Sequence[str]) -> dict[str, Values | None]:
        """The `values` of several columns. One pass serves many that have few."""
        if self.height is not None and self.height <= HANDFUL:
            table = self.fetch(self.frame)
            people = table[PEOPLE].to_list() if self.weighted else [1] * table.height
            return {key: _add_up(table[key].to_list(), people) for key in keys}
        if self.height is not None:
            return {key: self.values(key) for key in keys}
        sizes = self.head().summarise(**{key: nw.col(key).n_unique() for key in keys})
        listable = {key: sizes[key] for key in keys if sizes[key] <= MAX_VALUES}
        sources = dict.fromkeys(listable, self)
        for batch in batches_of(listable):
            if len(batch) > 1:
                sources |= dict.fromkeys(batch, self._combinations(batch))
        return {key: sources[key]._values(key) if key in sources else None for key in keys}

    def repeats(self, keys: Sequence[str]) -> bool:
        """Whether the combinations of `keys` look few enough to bring back."""
        return self.is_small or self.head().distinct(keys) <= FEW_COMBINATIONS

    def condensed(self, keys: Sequence[str]) -> "Rows":
        """Bring back one weighted row for each combination of `keys`, if that saves much.

        Later questions then cost no further pass over the data.
        """
        return self._combinations(keys) if self.repeats(keys) else self

    def _combinations(self, keys: Sequence[str]) -> "Rows":
        counts = self.tally(keys, cell_limit(len(keys)))
        return self if counts is None else Rows.of(counts.cast({PEOPLE: pl.Int64}), weighted=True)

    def _values(self, key: str) -> Values | None:
        counts = self.tally([key], MAX_VALUES)
        return None if counts is None else {raw: int(people) for raw, people in counts.rows()}

    def tidy(self, keys: Sequence[str] | None = None) -> "Rows":
        """Leave only text, numbers and Booleans, with null as the one kind of gap."""
        schema = self.frame.collect_schema()
        keys = schema.names() if keys is None else keys
        changes = [tidied(key, schema[key]) for key in keys if not _is_tidy(schema[key])]
        return self.having(self.frame.with_columns(changes)) if changes else self


def no_rows() -> InputError:
    return InputError("The table has no rows, so there is nothing to audit.")


def _is_tidy(dtype: Any) -> bool:
    return bool(dtype.is_integer() or dtype in (nw.String, nw.Boolean))


def _is_long_whole_number(dtype: nw.Decimal) -> bool:
    """Such as an ID, which stays exact only as text."""
    return not dtype.scale and dtype.precision > MOST_EXACT_DIGITS


def batches_of(sizes: Mapping[str, int]) -> list[list[str]]:
    """Divide columns, by their numbers of values, into sets that have few combinations."""
    batches: list[list[str]] = [[]]
    for key in sorted(sizes, key=sizes.__getitem__):
        combinations = math.prod(int(sizes[other]) for other in (*batches[-1], key))
        if combinations > FEW_COMBINATIONS:
            batches.append([])
        batches[-1].append(key)
    return [batch for batch in batches if batch]


def _add_up(raws: Sequence[Any], people: Sequence[int]) -> Values:
    totals: dict[Any, int] = dict.fromkeys(raws, 0)
    for raw, count in zip(raws, people, strict=True):
        totals[raw] += count
    return totals
