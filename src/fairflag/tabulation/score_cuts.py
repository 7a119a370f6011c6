"""Say who was flagged by cutting a score, at the chosen point and at a few near it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import narwhals.stable.v2 as nw
import numpy as np

from fairflag.columns.numerals import NUMBER, Numbers, guess_numbers, read_numbers
from fairflag.columns.quantiles import Distribution, steps_reached
from fairflag.columns.ranges import shown
from fairflag.errors import InputError, mention
from fairflag.io.rows import Column, Rows, no_rows
from fairflag.io.totals import leaving_out
from fairflag.settings.roles import Roles
from fairflag.tabulation.sketches import GUIDING_ROWS, MARGIN, Sketch, sketch_scores
from fairflag.text import quoted

LEVEL = "level"
# Nearby cuts flag about these multiples of the people whom the chosen one flags.
FEWER = (0.5, 0.75)
MORE = (1.5, 2.0)
FACTORS = (1, *FEWER, *MORE)


@dataclass(frozen=True)
class FlagLevels:
    """What a row's `LEVEL` means. The row is flagged if that is at least `chosen`.

    With a score, level n means that it reaches the first n `thresholds`, mildest first.
    """

    notes: Sequence[str]
    chosen: int = 1
    thresholds: Sequence[float] = ()


def cut_score(
    rows: Rows, column: Column, others: Sequence[str], roles: Roles
) -> tuple[Rows, FlagLevels]:
    """Flag the scores at or beyond the cut that `top` or `threshold` gives.

    The rows that come back hold their `LEVEL` and at least the `others` among their columns.
    """
    numbers = None
    if _is_worth_sketching(rows, others, roles):
        numbers = guess_numbers(rows, column, roles.decimal, _sign(roles))
    sketch = _sketch(rows, numbers, others, roles) if numbers else None
    if numbers and sketch:
        scores = Distribution(rows, numbers, sketch.buckets)
    else:
        numbers = _read_scores(rows, column, roles)
        scores = Distribution(rows, numbers)

    cuts, levels = _choose_cuts(scores, roles)
    already_counted = sketch.rows(numbers.key, cuts) if sketch else None
    rows = already_counted or scores.rows
    level = steps_reached(nw.col(numbers.key), cuts).alias(LEVEL)
    return rows.having(rows.frame.with_columns(level)), levels


def cut_each_period(rows: Rows, column: Column, roles: Roles) -> tuple[Rows, FlagLevels]:
    """Flag the `top` of each period, whose numbers the rows hold as ``by``."""
    numbers = _read_scores(rows, column, roles)
    cuts = {}
    for period in rows.values("by") or ():
        scores = Distribution(rows.having(rows.frame.filter(nw.col("by") == period)), numbers)
        if asked := _top_size(roles.top or "", scores.total):
            [cuts[period]] = _from_top(scores, [asked])
        else:
            cuts[period] = math.nextafter(numbers.high, math.inf)  # Nobody reaches it.
    cut = nw.col("by").replace_strict(cuts, default=math.inf, return_dtype=nw.Float64)
    level = (nw.col(numbers.key) >= cut).cast(nw.Int32).alias(LEVEL)
    end = "lowest" if roles.low_is_outlier else "highest"
    note = f"Flagged means the {end} {roles.top} by {quoted(column.name)} in each period, and ties."
    rows = rows.having(numbers.added_to(rows.frame).with_columns(level))
    return rows, FlagLevels([*numbers.notes, note])


def _sign(roles: Roles) -> float:
    """Scores are read so that higher is always more suspicious."""
    return -1.0 if roles.low_is_outlier else 1.0


def _top_size(top: str, people: int) -> int:
    """How many people `top` asks for, to the nearest one."""
    if not top.endswith("%"):
        return int(top)
    return math.floor(Fraction(top[:-1]) * people / 100 + Fraction(1, 2))


def _read_scores(rows: Rows, column: Column, roles: Roles) -> Numbers:
    numbers = read_numbers(rows, column, roles.decimal, sign=_sign(roles))
    if numbers.unread:
        advice = (
            "Every row needs a finite number as its score. "
            f"Mend it, or leave out those that are empty with {leaving_out(column.name, [None])}."
        )
        numbers.refuse(rows, NUMBER.is_null(), advice)
    if numbers.low > numbers.high:
        raise no_rows()
    return numbers


def _is_worth_sketching(rows: Rows, others: Sequence[str], roles: Roles) -> bool:
    """Whether one pass would spare several. Other engines bring back no more than they must."""
    is_large = rows.is_polars and not (rows.is_small or rows.weighted or roles.keeps_rows_apart)
    return is_large and rows.repeats(others)


def _sketch(rows: Rows, numbers: Numbers, others: Sequence[str], roles: Roles) -> Sketch | None:
    """Count around the shares that `_choose_cuts` would ask for, were all rows like the first."""
    scored = rows.having(numbers.added_to(rows.frame))
    opening = scored.fetch(scored.head(GUIDING_ROWS).frame.select(numbers.key)).to_series()
    if opening.is_empty() or opening.has_nulls():
        return None
    guide = np.sort(opening.to_numpy())
    shares = []
    if roles.top is None:
        cut = numbers.stored(roles.threshold or 0.0)
    else:
        people = len(guide) if roles.top.endswith("%") else scored.total()
        share_asked = _top_size(roles.top, people) / people
        cut = guide.take(len(guide) - round(share_asked * len(guide)), mode="clip")
        shares.append(share_asked)
    if roles.top is None or np.count_nonzero(guide == cut) > MARGIN:  # A tie flags more people.
        shares.append(float(np.mean(guide >= cut)))
    nearby_shares = [share * factor for share in shares for factor in FACTORS]
    return sketch_scores(scored, numbers.key, others, guide, nearby_shares)


def _choose_cuts(scores: Distribution, roles: Roles) -> tuple[list[float], FlagLevels]:
    """The chosen cut and those near it, mildest first, and what they mean."""
    numbers = scores.numbers
    if roles.top is None:
        cut = numbers.stored(roles.threshold or 0.0)
    else:
        cut = _cut_for_top(scores, roles.top)
    flagged = scores.total - scores.people_below(cut)
    if not 0 < flagged < scores.total:
        raise _nothing_to_audit(scores, cut, flagged, roles)

    note = f"Flagged means {_rule(numbers, cut, roles)}."
    if roles.top is not None:
        asked = _top_size(roles.top, scores.total)
        note += f" {mention('top', roles.top)} asks for {asked:,}{' rows' if roles.unit else ''}"
        note += "." if asked == flagged else f", and {flagged:,} are flagged to keep a tie whole."
    cuts = sorted({cut, *_nearby(scores, cut, flagged)})
    thresholds = list(map(numbers.typed, cuts))
    return cuts, FlagLevels([*numbers.notes, note], cuts.index(cut) + 1, thresholds)


def _cut_for_top(scores: Distribution, top: str) -> float:
    asked = _top_size(top, scores.total)
    if not 0 < asked < scores.total:
        raise InputError(
            f"{mention('top', top)} asks for {asked:,} of {scores.total:,}, which flags "
            f"{'everybody' if asked else 'nobody'}. There is nothing to audit."
        )
    # Asking for the nearby ranks now saves a pass over the data later.
    return _from_top(scores, [asked * factor for factor in FACTORS])[0]


def _rule(numbers: Numbers, cut: float, roles: Roles) -> str:
    """Who is flagged, such as "'risk' at or above 8"."""
    score = numbers.typed(cut)
    side = "below" if roles.low_is_outlier else "above"
    bound = shown(score) if roles.top is None else _rounded(score)
    return f"{quoted(numbers.column.name)} at or {side} {bound}"


def _nothing_to_audit(scores: Distribution, cut: float, flagged: int, roles: Roles) -> InputError:
    numbers = scores.numbers
    ends = sorted(map(numbers.typed, scores.values_at([1, scores.total])))
    message = (
        f"{'Everybody' if flagged else 'Nobody'} is flagged by {_rule(numbers, cut, roles)}, so "
        f"there is nothing to audit. The scores run from {' to '.join(map(_rounded, ends))}."
    )
    tied = scores.people_through(cut)
    if roles.top is not None and tied < scores.total:
        next_score = Roles.threshold.to_json(numbers.typed(scores.values_at([tied + 1])[0]))
        message += (
            f" {mention('top', roles.top)} falls in a tie of {tied:,}, which is kept whole. "
            f"{mention('threshold', next_score)} flags the other {scores.total - tied:,}."
        )
    return InputError(message)


def _from_top(scores: Distribution, sizes: Sequence[float]) -> list[float]:
    """The lowest score among the top so many people, for each of these sizes."""
    return scores.values_at([scores.total + 1 - round(size) for size in sizes])


def _nearby(scores: Distribution, cut: float, flagged: int) -> list[float]:
    """Cuts that flag fewer and more people, reaching past a tie where it is large."""
    [lowest_flagged] = _from_top(scores, [flagged])
    above_tie = scores.total - scores.people_through(lowest_flagged)
    fewer = [max(1, min(above_tie, flagged * factor)) for factor in FEWER] if above_tie else []
    more = [flagged * factor for factor in MORE]

    def spare_somebody(sizes: Sequence[float]) -> list[float]:
        return [near for near in _from_top(scores, sizes) if scores.people_below(near)]

    cuts = spare_somebody([*fewer, *more])
    if not any(near < cut for near in cuts):
        cuts += spare_somebody([flagged + 1])
    return cuts


def _rounded(score: float) -> str:
    short = float(f"{score:.6g}")
    return shown(score) if short == score else f"about {shown(short)}"
