"""Describe each value's outcomes along the score: by band, and by the area under the ROC curve."""

from collections.abc import Sequence

import numpy as np

from fairflag.arrays import Counts
from fairflag.cells import Cells
from fairflag.designs.ranking import area_under_curve
from fairflag.score_auditing.result import BandOutcomes, ValueAuc

MOST_BANDS = 10


def cuts_at_shares(by_band: Counts, shares: Sequence[float]) -> list[int]:
    """The cuts, numbered from 1, that have nearest these shares of some counts below them."""
    below = by_band.cumsum()[:-1] / by_band.sum()
    dividing = np.flatnonzero((below > 0) & (below < 1))
    if not len(dividing):
        return []
    return sorted({1 + int(dividing[abs(below[dividing] - share).argmin()]) for share in shares})


def band_outcomes(cells: Cells, attribute: int) -> tuple[BandOutcomes, ...]:
    """Each value's outcomes in each tenth of the known scores, or in each of a few grades."""
    assert cells.scores is not None
    scores = cells.scores
    thresholds = [cut.threshold for cut in reversed(cells.cutoffs)]
    cuts = list(range(1, len(thresholds) + 1))
    if len(cuts) >= MOST_BANDS:
        known = np.bincount(scores.band, scores.outcomes.rows, len(thresholds) + 1)
        cuts = cuts_at_shares(known, [tenth / MOST_BANDS for tenth in range(1, MOST_BANDS)])
    bounds = [None, *(thresholds[cut - 1] for cut in cuts), None]

    values = scores.attributes[attribute].values
    bands = len(cuts) + 1
    item = scores.codes[:, attribute] * bands + np.searchsorted(cuts, scores.band, "right")
    heads = scores.outcomes.added_up(item, len(values) * bands)
    counts = cells.design.analysed(heads)
    outcomes = []
    for at, rows in enumerate(heads.rows.tolist()):
        code, band = divmod(at, bands)
        rate = float(counts.hits[at] / counts.rows[at]) if rows else None
        outcomes.append(
            BandOutcomes(
                values[code], bounds[band], bounds[band + 1], rows, int(heads.hits[at]), rate
            )
        )
    return tuple(outcomes)


def areas(cells: Cells, min_group: int, confidence: float) -> dict[str, tuple[ValueAuc, ...]]:
    """Each value's area under the ROC curve, by attribute. Empty if no outcome is known."""
    assert cells.scores is not None
    scores = cells.scores
    known = np.flatnonzero(scores.outcomes.rows)
    if not len(known):
        return {}
    found = {}
    for attribute, codes in zip(scores.attributes, scores.codes[known].T, strict=True):
        by_value = np.argsort(codes, kind="stable")
        lines = []
        for own in np.split(by_value, np.flatnonzero(np.diff(codes[by_value])) + 1):
            tally = scores.outcomes.take(known[own])
            rows = int(tally.rows.sum())
            positive = int(tally.hits.sum())
            area: Sequence[float | None] = (None, None, None)
            if min(positive, rows - positive) >= min_group:
                area = area_under_curve(cells.design, tally, scores.level[known[own]], confidence)
            auc, low, high = (None if end is None else round(end, 12) for end in area)
            counts = cells.design.analysed(tally)
            base_rate = float(counts.hits.sum() / counts.rows.sum())
            value = attribute.values[codes[own[0]]]
            lines.append(ValueAuc(value, auc, low, high, rows, positive, base_rate))
        found[attribute.name] = tuple(lines)
    return found
