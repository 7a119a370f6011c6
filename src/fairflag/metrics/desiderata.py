"""FairOD's five desiderata, each checked as far as the data allow."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from fairflag.arguments import CONFIDENCE, TOLERANCE, check_tolerance
from fairflag.arrays import Mask
from fairflag.io.frames import check_aligned
from fairflag.metrics.groups import as_groups
from fairflag.metrics.parity import worst_ratio
from fairflag.metrics.ranking import group_fidelity
from fairflag.metrics.vectors import as_flags, as_labels

Status = Literal["met", "not met", "unclear", "not checked"]
Outcome = tuple[Status, float, str]

TITLES = {
    "D1": "Detection effectiveness",
    "D2": "Treatment parity",
    "D3": "Statistical parity",
    "D4": "Group fidelity",
    "D5": "Base rate preservation",
}
ALL_FLAGGED: Outcome = ("not checked", math.nan, "Everybody is flagged.")
NO_LABELS: Outcome = ("not checked", math.nan, "It needs outcomes for flagged and unflagged rows.")


@dataclass(frozen=True)
class Desideratum:
    """One check. `status` is "met" or "not met" only where chance is ruled out."""

    name: str
    title: str
    status: Status
    value: float
    detail: str


def check_desiderata(
    flags: ArrayLike,
    sensitive_features: Any,
    *,
    labels: ArrayLike | None = None,
    blind_flags: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    base_scores: ArrayLike | None = None,
    tolerance: float = TOLERANCE,
    confidence: float = CONFIDENCE,
) -> tuple[Desideratum, ...]:
    """Check D1 to D5.

    Parameters
    ----------
    labels
        True outcomes, NaN where unknown. D1, D4 and D5 need them.
    blind_flags
        The same detector's flags with the protected columns shuffled or withheld, for D2.
    scores, base_scores
        Without labels, D4 reports their GroupFidelity, which is only a proxy.
    tolerance
        D3, D4 and D5 are met when no group's rate can be more than this many times another's.

    Examples
    --------
    >>> flags = [1] * 20 + [0] * 780 + [1] * 30 + [0] * 170
    >>> parity = check_desiderata(flags, ["a"] * 800 + ["b"] * 200)[2]
    >>> parity.title, parity.status
    ('Statistical parity', 'not met')
    """
    check_aligned(flags, sensitive_features, labels, blind_flags, scores, base_scores)
    check_tolerance(tolerance)
    groups = as_groups(sensitive_features)
    flagged = as_flags(flags, len(groups.codes))
    found = dict.fromkeys(TITLES, NO_LABELS)

    def equal(rate: str, hits: Mask, exposure: NDArray[Any]) -> Outcome:
        rate = f"{rate} by {groups.name}"
        return _equal_rates(rate, groups.count(hits), exposure, tolerance, confidence)

    found["D2"] = _treatment_parity(flagged, blind_flags)
    found["D3"] = ALL_FLAGGED if flagged.all() else equal("flag rate", flagged, groups.sizes)
    if scores is not None and base_scores is not None:
        proxy = group_fidelity(scores, base_scores, groups)
        found["D4"] = ("unclear", proxy, f"Only its proxy is known: GroupFidelity is {proxy:.3f}.")
    if labels is not None:
        outcomes = as_labels(labels, len(flagged))
        positive, known = outcomes == 1, ~np.isnan(outcomes)
        if positive.any() and (known & flagged).any() and (known & ~flagged).any():
            base_rates = groups.count(positive) / np.maximum(groups.count(known), 1)
            found["D1"] = _effectiveness(flagged[known], positive[known], confidence)
            found["D4"] = equal("recall", flagged & positive, groups.count(positive))
            # As printed, D5 asks each precision to equal its base rate, which D1 forbids.
            expected = groups.count(flagged & known) * base_rates
            found["D5"] = equal("ratio of precision to base rate", flagged & positive, expected)
    return tuple(Desideratum(name, TITLES[name], *found[name]) for name in TITLES)


def _effectiveness(flagged: Mask, positive: Mask, confidence: float) -> Outcome:
    caught = (flagged & positive).sum()
    by_chance = scipy.stats.hypergeom(len(flagged), positive.sum(), flagged.sum())
    precision, base_rate = caught / flagged.sum(), positive.mean()
    tail = (1 - confidence) / 2
    status = _status(by_chance.sf(caught - 1) < tail, by_chance.cdf(caught) < tail)
    detail = f"{precision:.1%} of flags are right, against {base_rate:.1%} of all rows."
    return status, float(precision / base_rate), detail


def _treatment_parity(flagged: Mask, blind_flags: ArrayLike | None) -> Outcome:
    if blind_flags is None:
        return "not checked", math.nan, "It needs the flags made without the protected columns."
    changed = flagged != as_flags(blind_flags, len(flagged))
    detail = f"{changed.sum():,} flags depend on the protected columns."
    return "not met" if changed.any() else "met", float(1 - changed.mean()), detail


def _equal_rates(
    rate: str, hits: NDArray[Any], exposure: NDArray[Any], tolerance: float, confidence: float
) -> Outcome:
    measured = exposure > 0
    if measured.sum() < 2 or not hits.any():
        return "not checked", math.nan, f"There are no two groups to compare on {rate}."
    value, low, high = worst_ratio(hits[measured], exposure[measured], confidence)
    detail = f"The lowest {rate} is {value:.2f} of the highest ({low:.2f} to {high:.2f})."
    if not measured.all():
        detail += f" It is unknown for {(~measured).sum():,} of {len(measured):,} groups."
    return _status(low >= 1 / tolerance and measured.all(), high < 1 / tolerance), value, detail


def _status(shown: bool | np.bool_, refuted: bool | np.bool_) -> Status:
    return "met" if shown else "not met" if refuted else "unclear"
