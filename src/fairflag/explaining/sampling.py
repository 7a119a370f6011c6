"""Bring back rows from any engine, and draw from them the people that a gap is explained on.

A gap has four *classes* of people: each side's flagged and unflagged. A large class is sampled, and
a small one is kept whole, as in a case-control study.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Floats, Mask, Positions
from fairflag.auditing.estimates import Conditions, Estimate
from fairflag.cells import Cells
from fairflag.columns.answers import NEGATIVE, POSITIVE, UNKNOWN
from fairflag.columns.grouping import Grouping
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
# A row's class is twice its side, plus 1 for a hit. The rows of neither side are all in class 0.
OTHER_SIDE = 1
OWN_SIDE = 2
CLASSES = range(2 * OTHER_SIDE, 2 * OWN_SIDE + 2)


@dataclass(frozen=True, eq=False)
class People:
    """Those drawn for one gap, one to a row. Each stands for `weight` people."""

    features: pl.DataFrame
    member: Mask
    hit: Mask
    weight: Floats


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
    frame = frame.with_columns(**classes)

    keys = [*columns, *(grouping.column.key for grouping in cells.groupings), HIT, *classes]
    rows = Rows(frame.select(*keys, PEOPLE), True, rows.height)
    if min(cells.rows.sum(), rows.height or np.inf) > MOST_ROWS:
        rows = thinned(rows, keys, _chance_of_being_needed(gaps), seed)
    return rows.fetch(rows.frame)


def draw_people(
    features: pl.DataFrame, rows: pl.DataFrame, number: int, gap: Estimate, rng: np.random.Generator
) -> People:
    """Everyone in each class of the gap with this `number`, or as many as a class may have."""
    classes = rows[class_key(number)].to_numpy()
    people = rows[PEOPLE].to_numpy()
    sizes = np.array(_class_sizes(gap))
    counts = np.minimum(sizes, MOST_IN_CLASS)
    samples = [
        systematic_sample(people * (classes == own_class), count, rng)
        for own_class, count in zip(CLASSES, counts, strict=True)
    ]
    drawn = np.concatenate(samples)
    side, hit = np.divmod(classes[drawn], 2)
    weight = np.repeat(sizes / counts.clip(1), counts)
    return People(features[drawn], member=side == OWN_SIDE, hit=hit == 1, weight=weight)


def systematic_sample(weights: Floats, count: int, rng: np.random.Generator) -> Positions:
    """Draw positions in proportion to `weights`, at even steps from a random start.

    >>> systematic_sample(np.array([1.0, 0, 3]), 4, np.random.default_rng(0)).tolist()
    [0, 2, 2, 2]
    """
    ends = np.cumsum(weights)
    steps: Floats = (np.arange(count) + rng.random()) * (ends[-1] / max(count, 1))
    return np.searchsorted(ends, steps)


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


def _class_sizes(gap: Estimate) -> list[int]:
    """The people in each of the `CLASSES`."""
    other_unflagged = gap.other_rows - gap.other_flagged
    return [other_unflagged, gap.other_flagged, gap.rows - gap.flagged, gap.flagged]


def _chance_of_being_needed(gaps: Sequence[Estimate]) -> nw.Expr:
    """A person is kept as often as the smallest of their classes calls for."""
    chances = []
    for number, gap in enumerate(gaps):
        for own_class, size in zip(CLASSES, _class_sizes(gap), strict=True):
            is_in_class = (nw.col(class_key(number)) == own_class).cast(nw.Float64)
            chances.append(is_in_class * (_SPARE * MOST_IN_CLASS / max(size, 1)))
    return nw.max_horizontal(*chances)
