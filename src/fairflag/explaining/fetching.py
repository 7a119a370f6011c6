"""Bring back, from any engine, the rows that the gaps are explained on.

A gap has four *classes* of people: each side's flagged and unflagged. A large class is sampled, and
a small one is kept whole, as in a case-control study.
"""

from collections.abc import Mapping, Sequence

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.auditing.estimates import Conditions, Estimate
from fairflag.cells import Cells
from fairflag.columns.answers import NEGATIVE, POSITIVE, UNKNOWN
from fairflag.columns.grouping import Grouping
from fairflag.designs.weighted import WEIGHT
from fairflag.explaining.encoding import as_numbers
from fairflag.io.rows import PEOPLE, Rows, among
from fairflag.io.thinning import thinned
from fairflag.settings.roles import Metric
from fairflag.tabulation.counting import OUTCOME, Profiles
from fairflag.tabulation.rates import rate_masks
from fairflag.tabulation.reduction import answered_rows
from fairflag.tabulation.score_cuts import LEVEL
from fairflag.tabulation.source import Source

MOST_IN_CLASS = 15_000  # That pins a ratio down to about 2%, in a second or two.
MOST_ROWS = 500_000  # Any more are thinned in their own engine before they are fetched.
_SPARE = 2  # Thinning is random, so it aims at this many times what each class needs.

HIT = "hit"
FETCHED = "fetched"  # A row's people before any thinning.
OWN_WEIGHT = "own_weight"  # The sampling weight of each of them.
CLUSTER = "cluster"
CONTENT = "content"
# A row's class is twice its side, plus 1 for a hit. The rows of neither side are all in class 0.
OTHER_SIDE = 1
OWN_SIDE = 2
CLASSES = range(2 * OTHER_SIDE, 2 * OWN_SIDE + 2)


def class_key(gap: int) -> str:
    """The column that holds each row's class in the gap with this number."""
    return f"class{gap}"


def fetch_rows(
    source: Source, cells: Cells, gaps: Sequence[Estimate], columns: Mapping[str, str], seed: int
) -> pl.DataFrame:
    """The `columns` by key, with `HIT`, `PEOPLE`, the attributes and each gap's classes."""
    rows, levels = answered_rows(source, columns)
    is_counted, is_hit = _rate_conditions(cells.design.metric, levels.chosen)
    frame = rows.frame.filter(is_counted).with_columns(is_hit.cast(nw.Int32).alias(HIT))
    for grouping in cells.groupings:
        frame = grouping.apply(frame)
    if not rows.weighted:
        frame = frame.with_columns(nw.lit(1).alias(PEOPLE))
    classes = {class_key(at): _class_of(cells.groupings, gap) for at, gap in enumerate(gaps)}
    frame = frame.with_columns(**classes, **{FETCHED: nw.col(PEOPLE)})

    keys = [*columns, *(grouping.column.key for grouping in cells.groupings)]
    keys += [HIT, FETCHED, *classes]
    if source.roles.weight:
        frame = frame.with_columns((nw.col(WEIGHT) / nw.col(PEOPLE)).alias(OWN_WEIGHT))
        keys.append(OWN_WEIGHT)
    if source.roles.cluster:
        keys.append(CLUSTER)
    rows = Rows(frame.select(*keys, PEOPLE), True, rows.height)
    if min(cells.rows.sum(), rows.height or np.inf) > MOST_ROWS:
        rows = thinned(rows, keys, _chance_of_being_needed(gaps), seed)
    return rows.fetch(rows.frame)


def with_content_numbers(features: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Number the rows in the order of their `CONTENT`: features, flag, weight and cluster."""
    keys = [rows[key].to_numpy() for key in (OWN_WEIGHT, CLUSTER, HIT) if key in rows]
    keys += [np.nan_to_num(as_numbers(column), nan=np.inf) for column in features]
    order = np.lexsort(keys)
    is_new = np.zeros(len(order), np.bool_)
    for key in keys:
        is_new[1:] |= key[order[1:]] != key[order[:-1]]
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(is_new)
    return rows.with_columns(pl.Series(CONTENT, numbers))


def _rate_conditions(metric: Metric, flagged_from: int) -> tuple[nw.Expr, nw.Expr]:
    """Whether a row is in the audited rate's denominator, and in its numerator.

    The audit's own rule is asked about one person with each flag and each outcome.
    """
    outcomes = max(UNKNOWN, NEGATIVE, POSITIVE) + 1
    flag, outcome = np.divmod(np.arange(2 * outcomes), outcomes)
    no_columns = np.empty((len(flag), 0), np.int32)
    examples = Profiles(
        controls=no_columns,
        codes=no_columns,
        people=np.ones_like(flag),
        level=flag,
        positive_level=np.where(outcome == POSITIVE, flag, -1),
        unknown_level=np.where(outcome == UNKNOWN, flag, -1),
    )
    counted, hit = rate_masks(examples, metric, level=1)
    example = outcomes * (nw.col(LEVEL) >= flagged_from).cast(nw.Int32) + nw.col(OUTCOME)
    return example.is_in(counted.nonzero()[0].tolist()), example.is_in(hit.nonzero()[0].tolist())


def _class_of(groupings: Sequence[Grouping], gap: Estimate) -> nw.Expr:
    is_own = _meets(groupings, gap.group)
    if gap.excepted:
        is_own = ~is_own
    is_other = _meets(groupings, gap.against) if gap.against else ~is_own
    side = OWN_SIDE * is_own.cast(nw.Int32) + OTHER_SIDE * is_other.cast(nw.Int32)
    return 2 * side + nw.col(HIT) * (side > 0).cast(nw.Int32)


def _meets(groupings: Sequence[Grouping], conditions: Conditions) -> nw.Expr:
    """Whether a row meets the conditions, once the groupings have been applied to it."""
    tests = []
    for grouping in groupings:
        if grouping.column.name not in conditions:
            continue
        codes = list(map(grouping.attribute.values.index, conditions[grouping.column.name]))
        if grouping.numbers:  # Numbers have become codes, while text keeps its spellings.
            tests.append(among(grouping.column.key, codes))
        else:
            spellings = [raw for code in codes for raw in grouping.categories.members[code]]
            tests.append(among(grouping.column.key, spellings))
    return nw.all_horizontal(*tests, ignore_nulls=True)


def class_sizes(gap: Estimate) -> list[int]:
    """The people in each of the `CLASSES`."""
    other_unflagged = gap.other_rows - gap.other_flagged
    return [other_unflagged, gap.other_flagged, gap.rows - gap.flagged, gap.flagged]


def _chance_of_being_needed(gaps: Sequence[Estimate]) -> nw.Expr:
    """A person is kept as often as the smallest of their classes calls for."""
    chances = []
    for number, gap in enumerate(gaps):
        for own_class, size in zip(CLASSES, class_sizes(gap), strict=True):
            is_in_class = (nw.col(class_key(number)) == own_class).cast(nw.Float64)
            chances.append(is_in_class * (_SPARE * MOST_IN_CLASS / max(size, 1)))
    return nw.max_horizontal(*chances)
