"""Say how each column that nobody named goes with the group and with the flag.

No test can tell a cause from a column that was filled in after the decision. So these are only
listed, for the user to choose from.
"""

from collections.abc import Mapping

import numpy as np

from fairflag.arrays import Floats, Integers, Mask
from fairflag.explaining.encoding import Coding, as_numbers, coarse_classes
from fairflag.explaining.learners import FOLDS
from fairflag.explaining.result import ColumnLead, LeadWarning
from fairflag.explaining.sampling import People

_CLASSES = 10  # Deciles show a bend, and leave enough people in each.
_PRIOR_PEOPLE = 1  # It breaks the tie between a value that was never seen and one that was.


def column_leads(
    people: People, warnings: Mapping[str, LeadWarning], folds: Integers
) -> tuple[ColumnLead, ...]:
    """Each column, with those that could account for most of the gap first."""
    leads = []
    for column in people.features:
        values = as_numbers(column)
        is_amount = column.dtype.is_numeric()
        coding = Coding.of(values, is_category=not is_amount)
        codes = coding.codes(values)
        classes = codes
        if is_amount:
            is_gap = codes == len(coding.levels)
            classes = np.where(is_gap, _CLASSES, coarse_classes(coding, codes, _CLASSES)[codes])

        # The flag is looked at within each side, or any proxy would go with it through the gap.
        sides = [people.weight * people.member, people.weight * ~people.member]
        flags = [side @ people.hit for side in sides]
        with_flag = [separation(classes, people.hit, side, folds) for side in sides]
        ranks = np.where(codes < len(coding.levels), codes, np.nan)
        flag_slope = sum(_covariance(ranks, people.hit, side) for side in sides)
        lead = ColumnLead(
            column=column.name,
            with_group=separation(classes, people.member, people.weight, folds),
            with_flag=float(np.average(with_flag, weights=flags)),
            higher_in_group=_covariance(ranks, people.member, people.weight) > 0
            if is_amount
            else None,
            higher_if_flagged=flag_slope > 0 if is_amount else None,
            warning=warnings.get(column.name),
        )
        leads.append(lead)
    return tuple(sorted(leads, key=lambda lead: -lead.with_group * lead.with_flag))


def separation(classes: Integers, yes: Mask, weight: Floats, folds: Integers) -> float:
    """How well classes tell a yes from a no in unseen rows, from 0 for not at all to 1.

    This is Somers' D, which is twice the area under the ROC curve less 1.
    """
    size = int(classes.max()) + 1
    place = folds * size + classes
    positives = np.bincount(place, weight * yes, FOLDS * size).reshape(FOLDS, size)
    negatives = np.bincount(place, weight * ~yes, FOLDS * size).reshape(FOLDS, size)
    pairs = positives.sum(axis=1) @ negatives.sum(axis=1)
    if not pairs:
        return 0.0

    prior = _PRIOR_PEOPLE * weight[weight > 0].mean()
    overall_rate = positives.sum() / (positives.sum() + negatives.sum())
    concordance = 0.0
    for fold in range(FOLDS):
        seen_positives = positives.sum(axis=0) - positives[fold]
        seen_people = seen_positives + negatives.sum(axis=0) - negatives[fold]
        rates = (seen_positives + prior * overall_rate) / (seen_people + prior)
        _, rank = np.unique(rates.round(12), return_inverse=True)
        yeses = np.bincount(rank, positives[fold])
        noes = np.bincount(rank, negatives[fold])
        noes_below = np.cumsum(noes) - noes
        noes_above = noes.sum() - np.cumsum(noes)
        concordance += yeses @ (noes_below - noes_above)
    return max(float(concordance / pairs), 0.0)


def _covariance(ranks: Floats, yes: Mask, weight: Floats) -> float:
    """The weighted sum of products about the means, among those whose rank is known."""
    weight = weight * np.isfinite(ranks)
    if not weight.any():
        return 0.0
    return float(np.sum(weight * np.nan_to_num(ranks) * (yes - np.average(yes, weights=weight))))
