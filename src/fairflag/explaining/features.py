"""Choose the columns that may account for a gap, and read them."""

import re
from dataclasses import replace

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Floats
from fairflag.cells import Cells
from fairflag.columns.by_row import Grouped
from fairflag.columns.identifiers import words_of
from fairflag.columns.kinds import Profile
from fairflag.columns.restatements import share_of_errors_left
from fairflag.columns.spelling import category_key
from fairflag.errors import InputError
from fairflag.explaining.sampling import HIT, spaced
from fairflag.io.frames import map_values
from fairflag.io.rows import PEOPLE
from fairflag.modelling.extract import cast_features
from fairflag.modelling.features import FeatureOptions, FeatureSelection, choose_features
from fairflag.tabulation.source import Source
from fairflag.text import quoted

CHOSEN_ON = 20_000
# A column that leaves less than this part of the mistakes made without it restates the flag.
ANY_COLUMN, NAMED_AS_SCORE = 0.05, 0.6
DECIDES = "largely restates the flag"
_SCORE = re.compile(r"\b(score|risk|rank|decile|prob|probability|pred|prediction|anomaly)s?\b")


def candidates(source: Source, options: FeatureOptions) -> dict[str, str]:
    """The names of the columns to bring back, by key."""
    table, names = source.table, []
    roles = {table.match([name])[0]: role for role, name in source.roles.columns}
    for name, dtype in zip(table.header, source.frame.collect_schema().values(), strict=True):
        role, is_asked = roles.get(name, "protected"), name in options.forced
        if is_asked and role not in ("protected", "controls", "label"):
            raise InputError(f"The column {quoted(name)} is the {role}, so it is no feature.")
        is_plain = not (dtype.is_nested() or dtype in (nw.Binary, nw.Object, nw.Duration))
        is_free = is_plain and name.strip() and table.header.count(name) == 1
        by_default = is_free and role == "protected" and not options.features
        if is_asked or role == "controls" or by_default:
            names.append(name)
    return {f"feature{at}": name for at, name in enumerate(sorted(names))}


def read_features(
    frame: pl.DataFrame, rows: pl.DataFrame, source: Source, cells: Cells, options: FeatureOptions
) -> tuple[pl.DataFrame, FeatureSelection]:
    """Choose among the columns of `frame` as training does, but keep controls and drop scores."""
    # The rules expect a row for each person, in no special order.
    order, rng = rows.hash_rows().arg_sort().to_numpy(), np.random.default_rng(0)
    people = rows[PEOPLE].to_numpy()[order]
    drawn = rng.permutation(order[spaced(people, min(int(people.sum()), CHOSEN_ON), rng)])
    for name in set(source.table.match(source.roles.controls)) - options.forced:
        kind = "numeric" if Profile.of(frame[name][drawn]).is_amount else "categorical"
        options = replace(options, **{kind: [*getattr(options, kind), name]})
    protected = {
        name: Grouped(each.attribute, each.codes(rows[each.column.key][drawn]), []).values
        for each in cells.groupings
        for name in source.table.match([each.column.name])
        if name in frame and name not in options.forced
    }
    choice = choose_features(frame[drawn], protected, None, options)
    frame = cast_features(frame, choice, source.roles)
    copies = [c.name for c in frame if c.name not in options.forced and _restates_flag(c, rows)]
    kinds = {name: kind for name, kind in choice.kinds.items() if name not in copies}
    left_out = choice.left_out | dict.fromkeys(copies, DECIDES)
    if not kinds:
        raise InputError(
            f"{quoted(copies[0])} {DECIDES}. If it is no score, name it in --features."
        )
    return pl.DataFrame(frame[name] for name in kinds), FeatureSelection(kinds, left_out, [])


def as_numbers(column: pl.Series) -> Floats:
    """Amounts as they are, and categories by the place of their names in the alphabet."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy()
    keys = sorted(set(map(category_key, [*column.unique(), None])))
    places = {key: float(at) for at, key in enumerate(keys)}
    return map_values(column.cast(pl.String), lambda raw: places[category_key(raw)])


def _restates_flag(column: pl.Series, rows: pl.DataFrame) -> bool:
    """Whether it is the score, or a copy of the flag, which would explain any gap away."""
    people = rows[PEOPLE].to_numpy()
    hit = rows[HIT].to_numpy()
    errors_left = share_of_errors_left(
        as_numbers(column), people * hit, people * (1 - hit), by_threshold=column.dtype.is_numeric()
    )
    return errors_left < (NAMED_AS_SCORE if _SCORE.search(words_of(column.name)) else ANY_COLUMN)
