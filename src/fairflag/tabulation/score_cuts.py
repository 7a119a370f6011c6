"""Say who was flagged by cutting a score, at the chosen point and at a few near it."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import narwhals.stable.v2 as nw
import numpy as np

from fairflag.columns.numerals import NUMBER, Numbers, guess_numbers, read_numbers
from fairflag.columns.quantiles import Distribution, steps_reached
from fairflag.columns.ranges import shown
from fairflag.errors import Choice, InputError, Question, mention, needs_answers
from fairflag.io.rows import Column, Frame, Rows, no_rows
from fairflag.settings.conditions import condition_text
from fairflag.settings.kinds import MEDIAN
from fairflag.settings.roles import Roles
from fairflag.tabulation.sketches import GUIDING_ROWS, MARGIN, Sketch, sketch_scores
from fairflag.text import quoted

LEVEL = "level"
# Nearby cuts flag about these multiples of the people whom the chosen one flags.
FEWER = (0.5, 0.75)
MORE = (1.5, 2.0)
FACTORS = (1, *FEWER, *MORE)
MOST_MOVED_BY_A_TIE = 0.25  # Beyond this, the flagged are not the share that was asked for.


@dataclass(frozen=True)
class FlagLevels:
    """What a row's `LEVEL` means. The row is flagged if that is at least `chosen`.

    With a score, level n means that it reaches the first n `thresholds`, mildest first.
    `added_to` gives other tidy rows of the same table their level.

    In an audit of every cut, each threshold lies so many `steps` above the last, and the `fine`
    rows hold those levels, with the `numbers` of the scores themselves.
    """

    notes: Sequence[str]
    added_to: Callable[[Frame], Frame]
    chosen: int = 1
    thresholds: Sequence[float] = ()
    questions: Sequence[Question] = ()
    steps: int = 1
    fine: Rows | None = None
    numbers: Numbers | None = None


def cut_score(
    rows: Rows, column: Column, others: Sequence[str], roles: Roles
) -> tuple[Rows, FlagLevels]:
    """Flag the scores at or beyond the cut that `top`, `threshold` or `above` gives.

    The rows that come back hold their `LEVEL` and at least the `others` among their columns.
    """
    numbers = None
    if _is_worth_sketching(rows, others, roles):
        numbers = guess_numbers(rows, column, roles.decimal, _sign(roles))
    sketch = _sketch(rows, numbers, others, roles) if numbers else None
    if numbers and sketch:
        scores = Distribution(rows, numbers, sketch.buckets)
    else:
        numbers = read_scores(rows, column, roles)
        scores = Distribution(rows, numbers)

    cuts, levels = chosen_and_nearby(scores, roles)
    already_counted = sketch.rows(numbers.key, cuts) if sketch else None
    rows = already_counted or scores.rows
    level = steps_reached(nw.col(numbers.key), cuts).alias(LEVEL)
    return rows.having(rows.frame.with_columns(level)), levels


def cut_each_period(rows: Rows, column: Column, roles: Roles) -> tuple[Rows, FlagLevels]:
    """Flag the `top` of each period, whose numbers the rows hold as ``by``."""
    numbers = read_scores(rows, column, roles)
    cuts = {}
    asked = 0
    flagged = 0
    for period in rows.values("by") or ():
        scores = Distribution(rows.having(rows.frame.filter(nw.col("by") == period)), numbers)
        if size := top_size(roles.top or "", scores.total):
            [cuts[period]] = _from_top(scores, [size])
        else:
            cuts[period] = math.nextafter(numbers.high, math.inf)  # Nobody reaches it.
        asked += min(size, scores.total)
        flagged += scores.total - scores.people_below(cuts[period])
    cut = nw.col("by").replace_strict(cuts, default=math.inf, return_dtype=nw.Float64)
    level = (nw.col(numbers.key) >= cut).cast(nw.Int32).alias(LEVEL)
    rows = rows.having(numbers.added_to(rows.frame).with_columns(level))

    end = "lowest" if roles.low_is_outlier else "highest"
    note = f"Flagged means the {end} {roles.top} by {quoted(column.name)} in each period, and ties."
    typical_cut = statistics.median_low(cuts.values() or [0.0])
    questions = []
    if _is_moved_by_a_tie(asked, flagged, roles):
        questions.append(_question_on_ties(numbers, typical_cut, asked, flagged, roles))
    levels = FlagLevels([*numbers.notes, note], _levelling(numbers, [typical_cut]))
    return rows, replace(levels, questions=questions)


def _levelling(numbers: Numbers, cuts: Sequence[float]) -> Callable[[Frame], Frame]:
    level = steps_reached(nw.col(numbers.key), cuts).alias(LEVEL)
    return lambda frame: numbers.added_to(frame).with_columns(level)


def _sign(roles: Roles) -> float:
    """Scores are read so that higher is always more suspicious."""
    return -1.0 if roles.low_is_outlier else 1.0


def top_size(top: str, people: int) -> int:
    """How many people `top` asks for, to the nearest one."""
    if not top.endswith("%"):
        return int(top)
    return math.floor(Fraction(top[:-1]) * people / 100 + Fraction(1, 2))


def read_scores(rows: Rows, column: Column, roles: Roles) -> Numbers:
    """How the column reads as scores, which every row must have."""
    numbers = read_numbers(rows, column, roles.decimal, sign=_sign(roles))
    if numbers.unread:
        advice = (
            "Every row needs a finite number as its score. Mend it, or leave out those that are "
            f"empty with {mention('where', [condition_text(column.name, '!=', '')])}."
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
    """Count around the shares that `chosen_and_nearby` would use, were all rows like the first."""
    scored = rows.having(numbers.added_to(rows.frame))
    opening = scored.fetch(scored.head(GUIDING_ROWS).frame.select(numbers.key)).to_series()
    if opening.is_empty() or opening.has_nulls():
        return None
    guide = np.sort(opening.to_numpy())
    shares = []
    if roles.above == MEDIAN:
        cut = math.nextafter(guide[(len(guide) - 1) // 2], math.inf)
    elif roles.above is not None:
        cut = math.nextafter(numbers.stored(float(roles.above)), math.inf)
    elif roles.top is None:
        cut = numbers.stored(roles.threshold or 0.0)
    else:
        people = len(guide) if roles.top.endswith("%") else scored.total()
        share_asked = top_size(roles.top, people) / people
        cut = guide.take(len(guide) - round(share_asked * len(guide)), mode="clip")
        shares.append(share_asked)
    if roles.top is None or np.count_nonzero(guide == cut) > MARGIN:  # A tie flags more people.
        shares.append(float(np.mean(guide >= cut)))
    nearby_shares = [share * factor for share in shares for factor in FACTORS]
    return sketch_scores(scored, numbers.key, others, guide, nearby_shares)


def chosen_and_nearby(scores: Distribution, roles: Roles) -> tuple[list[float], FlagLevels]:
    """The chosen cut and those near it, mildest first, and what they mean."""
    numbers = scores.numbers
    cut, rule = _chosen_cut(scores, roles)
    flagged = scores.total - scores.people_below(cut)
    note = f"Flagged means {rule}."
    questions = []
    if roles.top is not None:
        asked = top_size(roles.top, scores.total)
        note += f" The top {roles.top} would be {asked:,}{' rows' if roles.unit else ''}"
        note += "." if asked == flagged else f", and {flagged:,} are flagged to keep a tie whole."
        beyond_tie = scores.total - scores.people_through(cut)
        if flagged == scores.total and beyond_tie:
            question = _question_on_ties(numbers, cut, asked, flagged, roles, beyond_tie)
            raise needs_answers([replace(question, choices=question.choices[1:])])
        if _is_moved_by_a_tie(asked, flagged, roles):
            questions.append(_question_on_ties(numbers, cut, asked, flagged, roles, beyond_tie))
    if not 0 < flagged < scores.total:
        ends = sorted(map(numbers.typed, scores.values_at([1, scores.total])))
        raise InputError(
            f"{'Everybody' if flagged else 'Nobody'} is flagged by {rule}, so there is nothing to "
            f"audit. The scores run from {' to '.join(map(_rounded, ends))}."
        )
    cuts = sorted({cut, *_nearby(scores, cut, flagged)})
    return cuts, FlagLevels(
        notes=[*numbers.notes, note],
        added_to=_levelling(numbers, cuts),
        chosen=cuts.index(cut) + 1,
        thresholds=list(map(numbers.typed, cuts)),
        questions=questions,
    )


def _chosen_cut(scores: Distribution, roles: Roles) -> tuple[float, str]:
    """The lowest score that is flagged, and the rule in words, such as "'risk' at or above 8"."""
    numbers = scores.numbers
    name = quoted(numbers.column.name)
    side = _side(roles)
    if roles.top is not None:
        cut = _cut_for_top(scores, roles.top)
        return cut, f"{name} at or {side} {_rounded(numbers.typed(cut))}"
    if roles.above is None:
        cut = numbers.stored(roles.threshold or 0.0)
        return cut, f"{name} at or {side} {shown(numbers.typed(cut))}"

    if roles.above == MEDIAN:
        # With an even number of people, the median lies midway between two of them.
        bound, next_up = scores.values_at([(scores.total + 1) // 2, scores.total // 2 + 1])
        median = (numbers.typed(bound) + numbers.typed(next_up)) / 2
        rule = f"{name} {side} its median, which is {_rounded(median)}"
    else:
        bound = numbers.stored(float(roles.above))
        rule = f"{name} {side} {shown(numbers.typed(bound))}"
    unflagged = scores.people_through(bound)
    if unflagged == scores.total:
        return math.nextafter(bound, math.inf), rule
    return scores.values_at([unflagged + 1])[0], rule


def _side(roles: Roles) -> str:
    return "below" if roles.low_is_outlier else "above"


def _cut_for_top(scores: Distribution, top: str) -> float:
    asked = top_size(top, scores.total)
    if not 0 < asked < scores.total:
        raise InputError(
            f"{mention('top', top)} asks for {asked:,} of {scores.total:,}, which flags "
            f"{'everybody' if asked else 'nobody'}. There is nothing to audit."
        )
    # Asking for the nearby ranks now saves a pass over the data later.
    return _from_top(scores, [asked * factor for factor in FACTORS])[0]


def _is_moved_by_a_tie(asked: int, flagged: int, roles: Roles) -> bool:
    return flagged > (1 + MOST_MOVED_BY_A_TIE) * asked and not roles.accepts(roles.score or "")


def _question_on_ties(
    numbers: Numbers,
    cut: float,
    asked: int,
    flagged: int,
    roles: Roles,
    beyond_tie: int | None = None,
) -> Question:
    """Which side the people at the `cut` are on. `beyond_tie` is not known for several periods."""
    name = numbers.column.name
    score = Roles.threshold.to_json(numbers.typed(cut))
    side = _side(roles)
    one_cut: dict[str, None] = {"top": None}
    if beyond_tie is None:
        one_cut["cut_each_period"] = None
        choices = [
            Choice(f"Flag each period's ties too, {flagged:,} in all", {"accept": [name]}),
            Choice(f"Flag {score} and {side}, in every period", {"threshold": score, **one_cut}),
            Choice(f"Flag only {side} {score}, in every period", {"above": score, **one_cut}),
        ]
    else:
        choices = [Choice(f"Flag them too, {flagged:,} in all", {"threshold": score, **one_cut})]
        if beyond_tie:
            text = f"Flag only those {side} it, {beyond_tie:,} in all"
            choices.append(Choice(text, {"above": score, **one_cut}))
    text = (
        f"The top {roles.top} by {quoted(name)} would be {asked:,}, but that line runs through "
        f"many who have the same score, {score}. Which side are they on?"
    )
    return Question(name, text, tuple(choices))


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
