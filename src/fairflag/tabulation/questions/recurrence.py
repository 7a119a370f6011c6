"""Notice that people have several rows, without going by any column's name.

An unused column is their key if rows that share a value agree on a protected attribute and are
also flagged together. Every range would then be too narrow. Only the opening rows are looked at.
"""

import math
from collections.abc import Mapping, Sequence

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Floats, Positions
from fairflag.columns.dates import ANY_DATE
from fairflag.columns.grouping import Grouping
from fairflag.columns.identifiers import FEW_VALUES, OLDEST, named_as_identifier
from fairflag.columns.spelling import GAP_PATTERN
from fairflag.errors import Choice, Question
from fairflag.io.rows import MOST_CELLS_HELD, SAMPLE_ROWS
from fairflag.tabulation.questions.uncounted import ask_about_uncounted
from fairflag.tabulation.score_cuts import LEVEL, FlagLevels
from fairflag.tabulation.source import Source
from fairflag.text import quoted

FIRST_ROWS = 2_000  # These rule out nearly every column, so that few are read further.
SHARE_SAMPLED = 1 / 50  # Of a table that is too large for `SAMPLE_ROWS` to show people twice.
MOST_ROWS_TO_A_KEY = 20
LEAST_AGREEMENT = 0.8  # Cohen's kappa, which is 0 by chance and 1 if a key never changes its value.
# A census weight is worked out from sex, race and age, so rows that share one mostly agree too.
LEAST_AGREEMENT_OF_AMOUNTS = 0.95
LONG_TAIL = 3  # Assigned numbers spread evenly, so that the largest is about twice their median.
LEAST_DISAGREEMENTS = 10  # By chance. With fewer, full agreement is no surprise.
LEAST_DESIGN_EFFECT = 1.2  # The variance of the flags' sum, over that of independent rows.
LEAST_Z = 3.0
FEWEST_KEYS_IN_A_CELL = 20  # With fewer, a cell's rate is that of the people under suspicion.

_NO_KEY = f"(?i)^({GAP_PATTERN})?$"
_FRACTION = r"^[-+$€£]?[\d,]*[.,]\d*[1-9]"


def ask_about_recurrence(
    source: Source,
    columns: Mapping[str, str],
    attributes: Sequence[Grouping],
    controls: Sequence[Grouping],
    levels: FlagLevels,
    table_rows: int,
) -> None:
    """`columns` has the names of those with a role, by key."""
    unused = [name for name in source.unused_names() if not source.roles.accepts(name)]
    suspects = {f"key{place}": name for place, name in enumerate(unused)}
    if not suspects:
        return

    def read(size: int, suspects: Mapping[str, str]) -> pl.DataFrame:
        rows = source.opening_rows(size, {**columns, **suspects})
        frame = levels.added_to(rows.frame)
        for grouping in (*controls, *attributes):
            frame = grouping.apply(frame)
        return rows.fetch(frame.with_columns(nw.col(LEVEL) >= levels.chosen))

    size = max(SAMPLE_ROWS, int(table_rows * SHARE_SAMPLED))
    # Text is parsed in large blocks and in all its columns, so one reading costs less than two.
    fits_memory = size * len(suspects) <= MOST_CELLS_HELD
    is_read_once = table_rows <= FIRST_ROWS or (source.table.is_text and fits_memory)
    sample = read(size if is_read_once else FIRST_ROWS, suspects)
    # Rows that stand for several people show in the same sample, and cannot also be one's several.
    opening = sample.head(FIRST_ROWS).drop(LEVEL)
    if not source.roles.weight and ask_about_uncounted(source, opening, suspects):
        return
    suspects = _not_ruled_out(sample.head(FIRST_ROWS), suspects, attributes)
    if suspects and not is_read_once:
        sample = read(size, suspects)
    for key, name in suspects.items():
        column = sample[key].drop_nulls()
        if column.n_unique() == len(column) or not _may_be_keys(column, name):
            continue
        keys = _Keys(sample[key])
        protected = _traits(sample, attributes)
        least = LEAST_AGREEMENT_OF_AMOUNTS if _is_like_an_amount(column, name) else LEAST_AGREEMENT
        if keys.agreement(protected) > least:
            flags = sample[LEVEL].cast(pl.Float64).fill_null(0).to_numpy()
            residuals = keys.residuals(flags, [*protected, *_traits(sample, controls)])
            if keys.are_flagged_together(residuals, table_rows / sample.height):
                source.ask(_question(name))
                return  # A second key, such as a name beside a number, is for the same people.


def _not_ruled_out(
    sample: pl.DataFrame, suspects: Mapping[str, str], attributes: Sequence[Grouping]
) -> dict[str, str]:
    protected = _traits(sample, attributes)
    left = {}
    for key, name in suspects.items():
        if key in sample and _may_be_keys(sample[key], name):
            agreement = _Keys(sample[key]).agreement(protected)
            if math.isnan(agreement) or agreement > LEAST_AGREEMENT / 2:
                left[key] = name
    return left


def _traits(sample: pl.DataFrame, groupings: Sequence[Grouping]) -> list[Positions]:
    return [_codes(sample[grouping.column.key]) for grouping in groupings]


def _may_be_keys(column: pl.Series, name: str) -> bool:
    """Amounts, ages and dates repeat too, and go with attributes and flags, but name nobody."""
    distinct = column.n_unique()
    if named_as_identifier(name):
        return distinct > FEW_VALUES
    if distinct * MOST_ROWS_TO_A_KEY < len(column) or distinct <= FEW_VALUES:
        return False
    texts = column.drop_nulls().head(FIRST_ROWS // 10).cast(pl.String)
    if texts.str.contains(f"{_FRACTION}|{ANY_DATE}").sum() > len(texts) / 2:
        return False
    numbers = texts.cast(pl.Float64, strict=False)
    return distinct > OLDEST or not numbers.is_between(0, OLDEST).fill_null(False).all()


def _is_like_an_amount(column: pl.Series, name: str) -> bool:
    texts = column.head(FIRST_ROWS).cast(pl.String).str.strip_chars()
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    return not named_as_identifier(name) and bool(numbers.max() > LONG_TAIL * np.median(numbers))


def _codes(column: pl.Series) -> Positions:
    """Number the distinct values, with 0 for a gap."""
    if column.dtype == pl.String:  # Hashing is several times faster than sorting text.
        numbers = column.cast(pl.Categorical(pl.Categories.random())).to_physical() + 1
    else:
        numbers = column.rank("dense")
    return numbers.fill_null(0).to_numpy().astype(np.intp)


class _Keys:
    """The rows that have a key, and which of them share one."""

    def __init__(self, column: pl.Series) -> None:
        has_key = column.is_not_null()
        if column.dtype == pl.String:
            has_key &= ~column.str.strip_chars().str.contains(_NO_KEY)
        self.rows = has_key.arg_true().to_numpy()
        self.codes = _codes(column.filter(has_key))
        self.sizes = np.bincount(self.codes)

    def agreement(self, attributes: Sequence[Positions]) -> float:
        """The highest kappa of two rows that share a key, or NaN if too few do to tell.

        Each key counts once, so that a placeholder on many rows cannot drown the others.
        """
        is_shared = self.sizes > 1
        pairs = (self.sizes * (self.sizes - 1))[is_shared]
        repeats = (self.sizes[is_shared] - 1).sum()
        sharing = is_shared[self.codes]
        kappas = []
        for attribute in attributes:
            by_chance = np.sum((np.bincount(attribute) / len(attribute)) ** 2)
            if repeats * (1 - by_chance) >= LEAST_DISAGREEMENTS:
                values = attribute.max() + 1
                combined = self.codes[sharing] * values + attribute[self.rows[sharing]]
                combinations, alike = np.unique(combined, return_counts=True)
                agreeing = np.bincount(combinations // values, alike * (alike - 1), len(self.sizes))
                observed = np.mean(agreeing[is_shared] / pairs)
                kappas.append(float((observed - by_chance) / (1 - by_chance)))
        return max(kappas, default=math.nan)

    def residuals(self, flags: Floats, traits: Sequence[Positions]) -> Floats:
        """Each row's flag less the rate of its cell, so that a real gap is not taken for a key."""
        cells = _codes(pl.DataFrame([*traits]).hash_rows())[self.rows]
        flags = flags[self.rows]
        rates = np.bincount(cells, flags) / np.bincount(cells).clip(1)
        keys_in_cell = np.bincount(cells, 1 / self.sizes[self.codes])
        rates[keys_in_cell < FEWEST_KEYS_IN_A_CELL] = flags.mean()
        return np.asarray(flags - rates[cells])

    def are_flagged_together(self, residuals: Floats, table_to_sample: float) -> bool:
        squares = residuals**2
        # Twice the sum of r_i r_j over the pairs that share a key, and its variance by chance.
        covariance = np.sum(np.bincount(self.codes, residuals) ** 2) - squares.sum()
        variance = 2 * (np.sum(np.bincount(self.codes, squares) ** 2) - np.sum(squares**2))
        if variance <= 0 or covariance < LEAST_Z * math.sqrt(variance):
            return False
        # A sample of scattered rows holds a smaller share of the pairs than it does of the rows.
        repeats = len(self.codes) - np.count_nonzero(self.sizes)
        is_sorted_by_key = np.count_nonzero(np.diff(self.codes) == 0) > repeats / 2
        scale = 1.0 if is_sorted_by_key else max(1.0, table_to_sample)
        return bool(1 + scale * covariance / squares.sum() > LEAST_DESIGN_EFFECT)


def _question(name: str) -> Question:
    text = (
        f"Rows with the same {quoted(name)} are alike, and are flagged together, as if they "
        "belonged to one person or household. Counted apart, a few of those could make a gap look "
        "sure. What are they?"
    )
    choices = (
        Choice("They belong together: count every row, and allow for that", {"cluster": name}),
        Choice("They are one person, who counts once, as flagged if any row is", {"unit": name}),
        Choice("They have nothing to do with each other", {"accept": [name]}),
    )
    return Question(name, text, choices)
