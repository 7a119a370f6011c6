"""Bring back rows from any engine, and draw from them the people that a gap is explained on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Floats, Mask, Positions
from fairflag.auditing.estimates import Conditions, Estimate
from fairflag.cells import Cells
from fairflag.columns.grouping import Grouping
from fairflag.io.rows import PEOPLE, Rows, among
from fairflag.io.thinning import thinned
from fairflag.tabulation.counting import OUTCOME, Profiles
from fairflag.tabulation.rates import rate_masks
from fairflag.tabulation.reduction import answered_rows
from fairflag.tabulation.score_cuts import LEVEL
from fairflag.tabulation.source import Source

MOST_IN_CLASS = 15_000  # The four classes of a gap: each side's flagged and unflagged people.
MOST_ROWS = 500_000
HIT = "hit"


class People(NamedTuple):
    """Those drawn for one gap, one to a row. Each stands for `weight` people."""

    features: pl.DataFrame
    member: Mask
    hit: Mask
    weight: Floats


def fetch_rows(
    source: Source, cells: Cells, gaps: Sequence[Estimate], columns: Mapping[str, str], seed: int
) -> pl.DataFrame:
    """The `columns` by key, with `HIT`, `PEOPLE`, the attributes and each row's class in each gap.

    Class 0 is neither side. The others are 2 and 3, and the group 4 and 5: odd if flagged.
    """
    rows, levels = answered_rows(source, columns)
    # Six profiles, one for each flag and outcome, say who is in the audited rate.
    flag, outcome = np.divmod(np.arange(6), 3)
    known = (np.where(outcome == answer, flag, -1) for answer in (2, 1))
    masks = rate_masks(Profiles(*[flag] * 4, *known), cells.design.metric, 1)
    kind = 3 * (nw.col(LEVEL) >= levels.chosen).cast(nw.Int32) + nw.col(OUTCOME)
    counted, hit = (kind.is_in(np.flatnonzero(mask).tolist()) for mask in masks)
    frame = rows.frame.filter(counted).with_columns(hit.cast(nw.Int32).alias(HIT))
    for grouping in cells.groupings:
        frame = grouping.apply(frame)
    classes, chances = {}, []
    for at, gap in enumerate(gaps):
        own = _holds(cells.groupings, gap.group)
        own = ~own if gap.excepted else own
        others = _holds(cells.groupings, gap.against) if gap.against else ~own
        side = 2 * own.cast(nw.Int32) + others.cast(nw.Int32)
        classes[f"class{at}"] = 2 * side + nw.col(HIT) * (side > 0).cast(nw.Int32)
        for code, size in enumerate(_class_sizes(gap), 2):
            in_class = (nw.col(f"class{at}") == code).cast(nw.Float64)
            chances.append(in_class * (2 * MOST_IN_CLASS / max(size, 1)))
    frame = frame.with_columns(**classes, **({} if rows.weighted else {PEOPLE: nw.lit(1)}))
    keys = [*columns, *(grouping.column.key for grouping in cells.groupings), HIT, *classes]
    rows = Rows(frame.select(*keys, PEOPLE), True, rows.height)
    if min(cells.rows.sum(), rows.height or np.inf) > MOST_ROWS:
        rows = thinned(rows, keys, nw.max_horizontal(*chances), seed)
    return rows.fetch(rows.frame)


def draw_people(
    features: pl.DataFrame, kinds: pl.DataFrame, gap: Estimate, rng: np.random.Generator
) -> People:
    """Everyone in each class, or as many as it may have. `kinds` is each row's class and people."""
    sizes, (classes, people) = np.array(_class_sizes(gap)), kinds.to_numpy().T
    counts = np.minimum(sizes, MOST_IN_CLASS)
    rows = np.concatenate(
        [spaced(people * (classes == c), n, rng) for c, n in enumerate(counts, 2)]
    )
    weight = np.repeat(sizes / counts.clip(1), counts)
    return People(features[rows], classes[rows] >= 4, classes[rows] % 2 == 1, weight)


def spaced(weights: Floats, count: int, rng: np.random.Generator) -> Positions:
    """Draw positions in proportion to `weights`, at even steps from a random start.

    >>> spaced(np.array([1.0, 0, 3]), 4, np.random.default_rng(0)).tolist()
    [0, 2, 2, 2]
    """
    ends = np.cumsum(weights)
    steps: Floats = (np.arange(count) + rng.random()) * (ends[-1] / max(count, 1))
    return np.searchsorted(ends, steps)


def _class_sizes(gap: Estimate) -> list[int]:
    sides = (gap.other_rows, gap.other_flagged), (gap.rows, gap.flagged)
    return [size for rows, flagged in sides for size in (rows - flagged, flagged)]


def _holds(groupings: Sequence[Grouping], conditions: Conditions) -> nw.Expr:
    """Whether a row meets the conditions, once the groupings have been applied to it."""
    tests = []
    for grouping in (each for each in groupings if each.column.name in conditions):
        codes = list(map(grouping.attribute.values.index, conditions[grouping.column.name]))
        members = grouping.categories.members
        raws = codes if grouping.numbers else [raw for code in codes for raw in members[code]]
        tests.append(among(grouping.column.key, raws))
    return nw.all_horizontal(*tests, ignore_nulls=True)
