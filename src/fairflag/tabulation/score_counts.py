"""What an audit of a score needs besides its cells: outcomes by level, means and medians."""

from collections.abc import Sequence

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from fairflag.arrays import Codes, Counts, Floats
from fairflag.cells import ScoreCounts, ScoreMoments
from fairflag.columns.answers import POSITIVE, UNKNOWN
from fairflag.columns.grouping import Grouping
from fairflag.designs.weighted import WEIGHT
from fairflag.io.rows import PEOPLE
from fairflag.tabulation.assembly import distinct_rows
from fairflag.tabulation.counting import ProfileCounter, Profiles, codes_of
from fairflag.tabulation.score_cuts import LEVEL, FlagLevels


def count_scores(
    counter: ProfileCounter, attributes: Sequence[Grouping], people: Profiles, levels: FlagLevels
) -> ScoreCounts:
    """`people` are the profiles that the `counter` gave. A person's score is their highest."""
    numbers = levels.numbers
    assert numbers is not None
    mass = people.extra.get(WEIGHT, people.people)
    middles = [_MiddleLevels(codes, people.level, mass) for codes in people.codes.T]

    # Squares are taken about a typical score, or those of large amounts would lose their digits.
    centre = numbers.stored(levels.thresholds[len(levels.thresholds) // 2])
    wanted = sorted({int(level) for middle in middles for level in middle.levels.flat})
    sums = _sums(counter, attributes, numbers.key, centre, wanted)
    codes = codes_of(attributes, sums)
    medians = tuple(
        numbers.sign * middle.medians(own, sums)
        for middle, own in zip(middles, codes.T, strict=True)
    )

    outcome = people.outcome()
    return ScoreCounts(
        attributes=tuple(grouping.attribute for grouping in attributes),
        codes=people.codes,
        strata=distinct_rows(people.controls)[1],
        level=people.level,
        steps=levels.steps,
        people=people.tally(np.ones(len(outcome), np.bool_), outcome != UNKNOWN),
        outcomes=people.tally(outcome != UNKNOWN, outcome == POSITIVE),
        moments=ScoreMoments(
            codes=codes,
            strata=distinct_rows(codes_of(counter.controls, sums))[1],
            centre=numbers.typed(centre),
            mass=sums["mass"].to_numpy(),
            first=numbers.sign * sums["first"].to_numpy(),
            second=sums["second"].to_numpy(),
        ),
        medians=medians,
    )


def _sums(
    counter: ProfileCounter,
    attributes: Sequence[Grouping],
    key: str,
    centre: float,
    exact_levels: Sequence[int],
) -> pl.DataFrame:
    """One pass gives each cell's moments and, in the `exact_levels`, each score by itself."""
    rows, keys = counter.one_row_each(attributes, highest=[LEVEL, key])
    mass = nw.lit(1.0)
    if WEIGHT in counter.extra or rows.weighted:
        mass = nw.col(WEIGHT if WEIGHT in counter.extra else PEOPLE).cast(nw.Float64)
    deviation = nw.col(key) - centre
    is_exact = nw.col(LEVEL).is_in(exact_levels)
    frame = rows.frame.with_columns(
        mass=mass,
        first=mass * deviation,
        second=mass * deviation * deviation,
        exact=nw.when(is_exact).then(nw.col(key)).otherwise(0.0),
        exact_level=nw.when(is_exact).then(nw.col(LEVEL)).otherwise(-1),
    )
    totals = {name: nw.col(name).sum() for name in ("mass", "first", "second")}
    return rows.fetch(rows.having(frame).grouped([*keys, "exact_level", "exact"], **totals))


class _MiddleLevels:
    """Where the median of each of an attribute's values lies, which leaves few scores to fetch.

    `levels` has a row for the lower middle person and one for the upper. They are the same person
    unless the people divide evenly.
    """

    def __init__(self, codes: Codes, level: Counts, mass: Counts) -> None:
        shape = (int(codes.max()) + 1, int(level.max()) + 1)
        by_level = np.bincount(codes * np.int64(shape[1]) + level, mass, shape[0] * shape[1])
        running = by_level.reshape(shape).cumsum(axis=1)
        self._halves = running[:, -1] / 2
        self.levels = np.array(
            [
                np.argmax(running >= self._halves[:, None], axis=1),
                np.argmax(running > self._halves[:, None], axis=1),
            ]
        )
        lower = self.levels[0]
        self._mass_below = np.where(lower > 0, running[np.arange(shape[0]), lower - 1], 0)

    def medians(self, codes: Codes, sums: pl.DataFrame) -> Floats:
        """From the `sums` that list those levels' scores. NaN for a value that nobody holds."""
        in_middle = (sums["exact_level"].to_numpy() == self.levels[:, codes]).any(axis=0)
        middle = sums.select("exact", "mass", code=codes).filter(in_middle).sort("exact")
        medians = np.full(len(self._halves), np.nan)
        for (code,), own in middle.partition_by("code", as_dict=True).items():
            running = self._mass_below[code] + own["mass"].cum_sum().to_numpy()
            places = [running.searchsorted(self._halves[code], side) for side in ("left", "right")]
            medians[code] = own["exact"].to_numpy().take(places, mode="clip").mean()
        return medians
