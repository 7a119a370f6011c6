"""FairOD's five desiderata, each checked as far as the data allow."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from fairflag.arguments import CONFIDENCE, TOLERANCE, check_tolerance
from fairflag.arrays import Floats, Mask
from fairflag.io.frames import check_aligned
from fairflag.metrics.groups import Groups, as_groups
from fairflag.metrics.parity import worst_ratio
from fairflag.metrics.ranking import group_fidelity
from fairflag.metrics.vectors import as_flags, as_labels

DesideratumStatus = Literal["met", "not met", "unclear", "not checked", "by construction"]
AgainstChance = Literal["better", "worse", "unclear"]

# From Shekhar, Shah and Akoglu, "FairOD: Fairness-aware Outlier Detection" (2021).
DESIDERATA = {
    "D1": "Detection effectiveness",
    "D2": "Treatment parity",
    "D3": "Statistical parity",
    "D4": "Group fidelity",
    "D5": "Base rate preservation",
}


@dataclass(frozen=True)
class Desideratum:
    """One check. `status` is "met" or "not met" only where chance is ruled out."""

    name: str
    title: str
    status: DesideratumStatus
    value: float
    detail: str


class _Check(NamedTuple):
    """A `Desideratum` that has yet to be given its name."""

    status: DesideratumStatus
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
    """Check FairOD's five aims, which its paper calls D1 to D5.

    D1 is met if a flag is right more often than a random row would be. D2 is met if no flag depends
    on the protected columns. D3, D4 and D5 ask that the groups be within the tolerance in their
    flag rate, their recall, and their precision over their base rate. The paper prints D5 as
    precision equal to the base rate, which would contradict D1.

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
    rates = _RateComparison(groups, tolerance, confidence)

    no_outcomes = _not_checked("It needs outcomes for flagged and unflagged rows.")
    checks = dict.fromkeys(DESIDERATA, no_outcomes)
    checks["D2"] = _treatment_parity(flagged, blind_flags)
    if flagged.all():
        checks["D3"] = _not_checked("Everybody is flagged.")
    else:
        checks["D3"] = rates.check("flag rate", flagged, groups.sizes)
    if scores is not None and base_scores is not None:
        proxy = group_fidelity(scores, base_scores, groups)
        detail = f"Only its proxy is known: GroupFidelity is {proxy:.3f}."
        checks["D4"] = _Check("unclear", proxy, detail)
    if labels is not None:
        checks |= _checks_by_outcome(flagged, as_labels(labels, len(flagged)), rates)
    return tuple(Desideratum(name, title, *checks[name]) for name, title in DESIDERATA.items())


@dataclass(frozen=True)
class _RateComparison:
    """Checks that a rate is the same in all `groups`, to within the `tolerance`."""

    groups: Groups
    tolerance: float
    confidence: float

    def check(self, rate_name: str, events: Mask, exposure: NDArray[Any]) -> _Check:
        """A group's rate is its count of the rows in `events`, over its `exposure`."""
        rate = f"{rate_name} by {self.groups.name}"
        counts = self.groups.count(events)
        measured = exposure > 0
        if measured.sum() < 2 or not counts.any():
            return _not_checked(f"There are no two groups to compare on {rate}.")
        value, low, high = worst_ratio(counts[measured], exposure[measured], self.confidence)
        detail = f"The lowest {rate} is {value:.2f} of the highest ({low:.2f} to {high:.2f})."
        if not measured.all():
            detail += f" It is unknown for {(~measured).sum():,} of {len(measured):,} groups."
        limit = 1 / self.tolerance
        if low >= limit and measured.all():
            return _Check("met", value, detail)
        return _Check("not met" if high < limit else "unclear", value, detail)


def _checks_by_outcome(
    flagged: Mask, outcomes: Floats, rates: _RateComparison
) -> dict[str, _Check]:
    """D1, D4 and D5, if outcomes are known for both flagged and unflagged rows."""
    positive = outcomes == 1
    known = ~np.isnan(outcomes)
    if not (positive.any() and (known & flagged).any() and (known & ~flagged).any()):
        return {}
    groups = rates.groups
    caught = flagged & positive
    # As printed, D5 asks each precision to equal its base rate, which D1 forbids. So it is the
    # ratio of the two that must be the same in every group.
    base_rates = groups.count(positive) / np.maximum(groups.count(known), 1)
    caught_by_chance = groups.count(flagged & known) * base_rates
    return {
        "D1": _effectiveness(flagged[known], positive[known], rates.confidence),
        "D4": rates.check("recall", caught, groups.count(positive)),
        "D5": rates.check("ratio of precision to base rate", caught, caught_by_chance),
    }


def against_chance(flagged: Mask, positive: Mask, confidence: float) -> AgainstChance:
    """Fisher's exact test of the flags against as many drawn at random, in each direction."""
    caught = (flagged & positive).sum()
    by_chance = scipy.stats.hypergeom(len(flagged), positive.sum(), flagged.sum())
    tail = (1 - confidence) / 2
    if by_chance.sf(caught - 1) < tail:
        return "better"
    return "worse" if by_chance.cdf(caught) < tail else "unclear"


def _effectiveness(flagged: Mask, positive: Mask, confidence: float) -> _Check:
    precision = positive[flagged].mean()
    base_rate = positive.mean()
    statuses: dict[str, DesideratumStatus] = {"better": "met", "worse": "not met"}
    status = statuses.get(against_chance(flagged, positive, confidence), "unclear")
    detail = f"{precision:.1%} of flags are right, against {base_rate:.1%} of all rows."
    return _Check(status, float(precision / base_rate), detail)


def _treatment_parity(flagged: Mask, blind_flags: ArrayLike | None) -> _Check:
    if blind_flags is None:
        return _not_checked("It needs the flags made without the protected columns.")
    changed = flagged != as_flags(blind_flags, len(flagged))
    detail = f"{changed.sum():,} flags depend on the protected columns."
    return _Check("not met" if changed.any() else "met", float(1 - changed.mean()), detail)


def _not_checked(reason: str) -> _Check:
    return _Check("not checked", math.nan, reason)
