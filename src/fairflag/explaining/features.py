"""Choose the columns that may account for a gap, and read them."""

import re
from dataclasses import replace

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Positions
from fairflag.cells import Cells
from fairflag.columns.by_row import Grouped
from fairflag.columns.identifiers import words_of
from fairflag.columns.kinds import Profile
from fairflag.columns.restatements import share_of_errors_left
from fairflag.errors import InputError, mention
from fairflag.explaining.encoding import as_numbers
from fairflag.explaining.sampling import HIT, systematic_sample
from fairflag.io.rows import PEOPLE
from fairflag.modelling.extract import cast_features
from fairflag.modelling.features import FeatureOptions, FeatureSelection, choose_features
from fairflag.tabulation.source import Source
from fairflag.text import quoted

CHOSEN_ON = 20_000  # People. That is plenty to tell what kind of column each is.
# A column that leaves less than this part of the mistakes made without it restates the flag.
ANY_COLUMN = 0.05
NAMED_AS_SCORE = 0.6
DECIDES = "largely restates the flag"
_SCORE = re.compile(r"\b(score|risk|rank|decile|prob|probability|pred|prediction|anomaly)s?\b")
_ROLES_THAT_MAY_EXPLAIN = ("protected", "controls", "label")


def columns_to_fetch(source: Source, options: FeatureOptions) -> dict[str, str]:
    """The names of the columns to bring back, by key."""
    table = source.table
    roles = {table.match([name])[0]: role for role, name in source.roles.columns}
    names = []
    for name, dtype in zip(table.header, source.frame.collect_schema().values(), strict=True):
        role = roles.get(name)
        if name in options.forced and role not in (None, *_ROLES_THAT_MAY_EXPLAIN):
            raise InputError(f"The column {quoted(name)} is the {role}, so it is no feature.")
        is_plain = not (dtype.is_nested() or dtype in (nw.Binary, nw.Object, nw.Duration))
        has_own_name = bool(name.strip()) and table.header.count(name) == 1
        # The protected columns come too, so that those which restate them can be told.
        is_possible = is_plain and has_own_name and role in (None, "protected")
        if name in options.forced or role == "controls" or (is_possible and not options.features):
            names.append(name)
    return {f"feature{place}": name for place, name in enumerate(sorted(names))}


def read_features(
    frame: pl.DataFrame, rows: pl.DataFrame, source: Source, cells: Cells, options: FeatureOptions
) -> tuple[pl.DataFrame, FeatureSelection]:
    """Choose among the columns of `frame` as training does, but keep controls and drop scores."""
    drawn = _some_people(rows)
    options = _with_controls(options, frame[drawn], source)
    protected = {}
    for grouping in cells.groupings:
        [name] = source.table.match([grouping.column.name])
        if name in frame and name not in options.forced:
            codes = grouping.codes(rows[grouping.column.key][drawn])
            protected[name] = Grouped(grouping.attribute, codes, []).values
    selection = choose_features(frame[drawn], protected, None, options)
    frame = cast_features(frame, selection, source.roles)

    unforced = [column for column in frame if column.name not in options.forced]
    copies = [column.name for column in unforced if _restates_flag(column, rows)]
    kinds = {name: kind for name, kind in selection.kinds.items() if name not in copies}
    if not kinds:
        raise InputError(
            f"{quoted(copies[0])} {DECIDES}. If it is no score, name it in {mention('features')}."
        )
    left_out = selection.left_out | dict.fromkeys(copies, DECIDES)
    return pl.DataFrame(frame[name] for name in kinds), FeatureSelection(kinds, left_out, [])


def _some_people(rows: pl.DataFrame) -> Positions:
    """The rules for columns expect a row for each person, in no special order."""
    rng = np.random.default_rng(0)
    order = rows.hash_rows().arg_sort().to_numpy()
    people = rows[PEOPLE].to_numpy()[order]
    count = min(int(people.sum()), CHOSEN_ON)
    return rng.permutation(order[systematic_sample(people, count, rng)])


def _with_controls(options: FeatureOptions, frame: pl.DataFrame, source: Source) -> FeatureOptions:
    """A control is always used. Giving its kind says so, without shutting other columns out."""
    controls = set(source.table.match(source.roles.controls)) - options.forced
    amounts = {name for name in controls if Profile.of(frame[name]).is_amount}
    return replace(
        options,
        numeric=[*options.numeric, *amounts],
        categorical=[*options.categorical, *(controls - amounts)],
    )


def _restates_flag(column: pl.Series, rows: pl.DataFrame) -> bool:
    """Whether it is the score, or a copy of the flag, which would explain any gap away."""
    people = rows[PEOPLE].to_numpy()
    hit = rows[HIT].to_numpy()
    errors_left = share_of_errors_left(
        as_numbers(column), people * hit, people * (1 - hit), by_threshold=column.dtype.is_numeric()
    )
    return errors_left < (NAMED_AS_SCORE if _SCORE.search(words_of(column.name)) else ANY_COLUMN)
