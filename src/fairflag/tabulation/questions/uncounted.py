"""Notice a table of counts whose column of counts was not named, whatever that is called.

Single people would often agree in everything else. In a table of counts no two rows do, and yet
many differ only in their decision. Read as people, such rows make every group look alike.
"""

import math
from collections.abc import Mapping

import polars as pl

from fairflag.columns.identifiers import named_as_identifier
from fairflag.errors import Choice, Question
from fairflag.tabulation.source import Source
from fairflag.text import quoted

# Where so many pairs of single people should be alike, chance leaves none in 1 table in 20.
LEAST_PAIRS_EXPECTED = 3
LEAST_SHARE_PAIRED = 0.25  # Of the rows. In a sparse table, many groups have only one decision.
MOST_COLUMNS = 30  # With more, no two people would be alike either.


def ask_about_uncounted(source: Source, sample: pl.DataFrame, unused: Mapping[str, str]) -> bool:
    """Whether a question was raised. `unused` names columns by their keys in the `sample`."""
    if sample.height < 2 or sample.width > MOST_COLUMNS:
        return False
    for key, name in unused.items():
        if key not in sample or not _may_be_counts(sample[key], name):
            continue
        others = sample.drop(key)
        groups = others.drop("flag", "score", strict=False)
        is_paired = groups.is_duplicated().sum() >= LEAST_SHARE_PAIRED * sample.height
        if is_paired and _is_strangely_unique(others):
            source.ask(_question(name))
            return True
    return False


def _may_be_counts(column: pl.Series, name: str) -> bool:
    """Whole numbers, other than those that merely number the rows."""
    texts = column.drop_nulls().cast(pl.String).str.replace_all(r"[,\s]|\.0$", "")
    numbers = texts.cast(pl.UInt32, strict=False).drop_nulls().to_numpy()
    if named_as_identifier(name) or len(numbers) <= len(column) / 2 or numbers.max() < 2:
        return False
    spread = numbers.max() - numbers.min()
    return bool(spread >= 2 * len(numbers) or len(set(numbers)) < len(numbers))


def _is_strangely_unique(table: pl.DataFrame) -> bool:
    """No two rows are alike, although several pairs would be if the columns were independent."""
    if table.is_duplicated().any():
        return False
    pairs_alike = float(math.comb(table.height, 2))
    for column in table:
        shares = column.unique_counts() / table.height
        pairs_alike *= float((shares**2).sum())
    return pairs_alike >= LEAST_PAIRS_EXPECTED


def _question(name: str) -> Question:
    text = (
        f"No two rows are alike but for {quoted(name)}, as in a table of counts. Does it say how "
        "many people each row stands for?"
    )
    choices = (
        Choice("Yes, it counts the people of each row", {"count": name}),
        Choice("No, each row is one person", {"accept": [name]}),
    )
    return Question(name, text, choices)
