"""Give each row a fine level of its score, for an audit that has no one cut.

About twenty cuts, at quantiles, divide the scores into *bands*. Each band is divided again into
`STEPS` levels of equal width, which takes no more quantiles and only a little arithmetic in the
table's own engine. The cuts serve the gaps, and the levels serve calibration and the AUC.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import narwhals.stable.v2 as nw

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
MOST_VALUES_HELD = 40_000_000  # Rows times columns, which is about half a gigabyte.
SHARE_FOR_COMBINATIONS = 0.25  # Unless the user has a cut, combinations are searched near this one.


def cut_everywhere(rows: Rows, column: Column, roles: Roles) -> tuple[Rows, FlagLevels]:
    """The rows as if cut at the `chosen` level alone, which is the user's own cut if there is one.

    Such rows condense well, and serve to fit the attributes. The `fine` ones are counted after.
    """
    rows = _in_memory(rows)
    numbers = read_scores(rows, column, roles)
    if numbers.low == numbers.high:
        raise InputError(f"Everybody has the same {quoted(column.name)}, so it shows nothing.")
    scores = Distribution(rows, numbers)
    cuts = _grades(scores) or _quantiles(scores)

    own = FlagLevels(numbers.notes, lambda frame: frame)
    if roles.has_a_cut:
        nearby, own = chosen_and_nearby(scores, roles)
        chosen = nearby[own.chosen - 1]
        cuts = sorted({chosen, *_apart_from(chosen, cuts, scores)})
    else:
        [typical] = scores.values_at([round((1 - SHARE_FOR_COMBINATIONS) * scores.total)])
        chosen = min(cuts, key=lambda cut: abs(cut - typical))

    add_level = _levelling(numbers, cuts)
    rows = rows.having(add_level(rows.frame))
    if rows.height is not None:  # Several passes follow, and each would work the levels out anew.
        rows = Rows.of(rows.fetch(rows.frame), rows.weighted)
    chosen_level = STEPS * (cuts.index(chosen) + 1)
    at_one_cut = chosen_level * (nw.col(LEVEL) >= chosen_level).cast(nw.Int32)
    return rows.having(rows.frame.with_columns(at_one_cut.alias(LEVEL))), FlagLevels(
        notes=own.notes,
        added_to=add_level,
        chosen=chosen_level,
        thresholds=list(map(numbers.typed, cuts)),
        questions=own.questions,
        steps=STEPS,
        fine=rows,
        numbers=numbers,
    )


def _in_memory(rows: Rows) -> Rows:
    """Quantiles and medians take several passes, so a file that fits is read only once."""
    if rows.height is not None or not rows.is_polars:
        return rows
    most_rows = MOST_VALUES_HELD // len(rows.frame.collect_schema())
    held = rows.fetch(rows.frame.head(most_rows + 1))
    return Rows.of(held, rows.weighted) if held.height <= most_rows else rows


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


def _apart_from(chosen: float, cuts: Sequence[float], scores: Distribution) -> list[float]:
    """The cuts, less any that flags so nearly the same people as the `chosen` as to add nothing."""
    unflagged = scores.people_below(chosen)
    few = min(FEWEST_BEYOND_A_CUT, scores.total // 100)
    low, high = scores.values_at([unflagged - few, unflagged + few + 1])
    return [cut for cut in cuts if not low < cut <= high]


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
