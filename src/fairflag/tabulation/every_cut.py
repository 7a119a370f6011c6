"""Give each row a fine level of its score, for an audit that has no one cut.

About twenty cuts, at quantiles, divide the scores into *bands*. Each band is divided again into
`STEPS` levels of equal width, which takes no more quantiles and only a little arithmetic in the
table's own engine. The cuts serve the gaps, and the levels serve calibration and the AUC.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import narwhals.stable.v2 as nw
import numpy as np

from fairflag.columns.numerals import Numbers
from fairflag.columns.quantiles import Distribution, steps_reached
from fairflag.columns.ranges import cuts_below_top
from fairflag.errors import InputError
from fairflag.io.rows import HANDFUL, Column, Frame, Rows
from fairflag.settings.roles import Roles
from fairflag.tabulation.score_cuts import LEVEL, FlagLevels, chosen_and_nearby, read_scores
from fairflag.text import quoted

# The shares of people that the cuts flag. They are closer at the top, where systems do cut.
SHARES = [0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]
SHARES += [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]
FEWEST_BEYOND_A_CUT = 30  # A cut with fewer on one side could show nothing, and widens the band.
MOST_GRADES = 25  # A score with no more values, such as deciles, is cut at every one.
# With some 300 levels, people of one level are alike enough for a test on a million of them.
STEPS = 16
SHARE_FOR_COMBINATIONS = 0.25  # Unless the user has a cut, combinations are searched near this one.


def cut_everywhere(rows: Rows, column: Column, roles: Roles) -> tuple[Rows, FlagLevels]:
    """The rows with their `LEVEL`. The `chosen` cut is the user's own, if there is one."""
    numbers = read_scores(rows, column, roles)
    if numbers.low == numbers.high:
        raise InputError(f"Everybody has the same {quoted(column.name)}, so it shows nothing.")
    scores = Distribution(rows, numbers)
    cuts = _grades(scores) or _quantiles(scores)

    own = FlagLevels(numbers.notes, lambda frame: frame)
    if roles.has_a_cut:
        nearby, own = chosen_and_nearby(scores, roles)
        chosen = nearby[own.chosen - 1]
        cuts = sorted({chosen, *(cut for cut in cuts if not _are_alike(scores, cut, chosen))})
    else:
        flagged = [1 - scores.people_below(cut) / scores.total for cut in cuts]
        chosen = cuts[int(np.argmin(abs(np.array(flagged) - SHARE_FOR_COMBINATIONS)))]

    add_level = _levelling(numbers, cuts)
    rows = rows.having(add_level(rows.frame))
    return rows, FlagLevels(
        notes=own.notes,
        added_to=add_level,
        chosen=STEPS * (cuts.index(chosen) + 1),
        thresholds=list(map(numbers.typed, cuts)),
        questions=own.questions,
        steps=STEPS,
        scored=(rows, numbers),
    )


def _grades(scores: Distribution) -> list[float]:
    """Every value but the lowest, if there are only a few."""
    key = scores.numbers.key
    if scores.rows.head(HANDFUL).distinct([key]) > MOST_GRADES:
        return []
    grades = scores.rows.tally([key], MOST_GRADES)
    return [] if grades is None else sorted(grades[key])[1:]


def _quantiles(scores: Distribution) -> list[float]:
    least = min(FEWEST_BEYOND_A_CUT / scores.total, 1 / 4)
    shares = [share for share in SHARES if least <= share <= 1 - least]
    numbers = scores.numbers
    cuts = [numbers.stored(numbers.sign * cut) for cut in cuts_below_top(scores, shares)]
    # With only a handful of people, no share may have a score of its own.
    return cuts or [numbers.high]


def _are_alike(scores: Distribution, cut: float, chosen: float) -> bool:
    """Whether two cuts flag so nearly the same people that one of them is enough."""
    between = abs(scores.people_below(cut) - scores.people_below(chosen))
    return between < FEWEST_BEYOND_A_CUT and between < scores.total / 100


def _levelling(numbers: Numbers, cuts: Sequence[float]) -> Callable[[Frame], Frame]:
    starts = [numbers.low, *cuts]
    # Dividing first keeps a width from overflowing. A band of one value takes any width.
    widths = [high / STEPS - low / STEPS or 1.0 for low, high in pairwise([*starts, numbers.high])]
    score = nw.col(numbers.key)
    band = nw.col(LEVEL)

    def of_band(figures: Sequence[float]) -> nw.Expr:
        return band.replace_strict(dict(enumerate(figures)), default=1.0, return_dtype=nw.Float64)

    step = ((score - of_band(starts)) / of_band(widths)).clip(0, STEPS - 1).floor()
    level = band * STEPS + step.fill_null(0).cast(nw.Int32)

    def add_level(frame: Frame) -> Frame:
        banded = numbers.added_to(frame).with_columns(steps_reached(score, cuts).alias(LEVEL))
        return banded.with_columns(level.alias(LEVEL))

    return add_level
