"""Choose the best subset of one attribute's values, given the tally of each."""

from typing import NamedTuple

from fairflag.arrays import Counts, Mask
from fairflag.kernels import inlined, inner
from fairflag.search.groups.scores import likelihood_ratio
from fairflag.search.groups.tallies import FLAG_BITS, ROWS_SHIFT

# A move must raise the score by more than rounding could, or a climb might go round in circles.
_LEAST_GAIN = 1e-9


class Aim(NamedTuple):
    """Everyone's rows and flags, and the rate sought: high if `sign` is 1, or low if it is -1."""

    rows: float
    flagged: float
    min_rows: float
    sign: int


@inner
def box_score(tally: int, aim: Aim, to_beat: float) -> float:
    """A box's score, or 0 if it is too small, leans the wrong way or surely misses `to_beat`."""
    rows_in = float(tally >> ROWS_SHIFT)
    flagged_in = float(tally & FLAG_BITS)
    rows_out = aim.rows - rows_in
    lead = flagged_in * aim.rows - aim.flagged * rows_in
    if rows_in < aim.min_rows or rows_out < aim.min_rows or aim.sign * lead <= 0:
        return 0.0

    # Each count of the two-by-two table is the same distance d from its expected value e. It adds
    # at most d² / 2e to the score if it is above, and d² / (2e - d) if it is below.
    surplus = lead / aim.rows
    rate = aim.flagged / aim.rows
    excess = surplus if surplus > 0 else 0.0
    shortfall = excess - surplus
    inside = 1 / (2 * rows_in * rate - shortfall) + 1 / (2 * rows_in * (1 - rate) - excess)
    outside = 1 / (2 * rows_out * rate - excess) + 1 / (2 * rows_out * (1 - rate) - shortfall)
    if 0 < (inside + outside) * surplus * surplus < to_beat:
        return 0.0
    return likelihood_ratio(rows_in, flagged_in, aim.rows, aim.flagged)


@inlined
def rank_by_rate(tallies: Counts, start: int, stop: int, sign: int, ranked: Counts) -> int:
    """List in `ranked` the slots that hold anyone, best rate first. Return how many there are."""
    count = 0
    for slot in range(start, stop):
        ranked[count] = slot
        if tallies[slot] > 0:
            count += 1
    # Shell's sort: most attributes have a few values, for which np.argsort's allocations dominate.
    gap = count
    while gap > 1:
        gap = gap // 10 * 3 + 1  # About a third of the last, and 1 for fewer than ten.
        for unsorted in range(gap, count):
            slot = ranked[unsorted]
            signed_rows = sign * (tallies[slot] >> ROWS_SHIFT)
            signed_flags = sign * (tallies[slot] & FLAG_BITS)
            place = unsorted
            while place >= gap:
                # Multiplying across compares the two rates exactly.
                ahead = tallies[ranked[place - gap]]
                if (ahead & FLAG_BITS) * signed_rows >= signed_flags * (ahead >> ROWS_SHIFT):
                    break
                ranked[place] = ranked[place - gap]
                place -= gap
            ranked[place] = slot
    return count


@inner
def improve_subset(
    tallies: Counts,
    start: int,
    range_stop: int,
    stop: int,
    ranked: Counts,
    ranked_count: int,
    aim: Aim,
    score: float,
    mask: Mask,
) -> float:
    """Allow the best run of the slots before `range_stop`, with any of the `ranked` ones after it.

    The score is convex in rows and flags, so whatever the run, the best of the other slots are a
    prefix of them by flag rate (linear-time subset scanning). Return the box's score,
    which is still `score` if the box did not change. A negative `score` is one not yet known.
    """
    current = 0
    for slot in range(start, stop):
        current += tallies[slot] if mask[slot] else 0
    if score < 0:
        score = box_score(current, aim, 0.0)

    best_score = score * (1 + _LEAST_GAIN) + _LEAST_GAIN
    best_run_start = 0
    best_run_stop = 0
    best_prefix = -1
    for run_start in range(start, range_stop + 1):
        run = 0
        for run_stop in range(run_start, range_stop + 1):
            if run_stop > run_start:
                run += tallies[run_stop - 1]
            elif run_start > start:
                continue  # The empty run is tried once.
            candidate = run
            for prefix in range(ranked_count + 1):
                if prefix > 0:
                    candidate += tallies[ranked[prefix - 1]]
                if candidate == current:
                    continue
                candidate_score = box_score(candidate, aim, best_score)
                if candidate_score > best_score:
                    best_score = candidate_score
                    best_run_start = run_start
                    best_run_stop = run_stop
                    best_prefix = prefix
    if best_prefix < 0:
        return score

    for slot in range(start, stop):
        mask[slot] = best_run_start <= slot < best_run_stop
    for place in range(best_prefix):
        mask[ranked[place]] = True
    return best_score
