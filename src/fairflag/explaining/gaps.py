"""Explain one gap, on the people drawn for it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from fairflag.arrays import Floats, Integers
from fairflag.auditing.estimates import Interval
from fairflag.explaining.adjustment import adjusted_ratio, e_value, overlap
from fairflag.explaining.encoding import EncodedColumns
from fairflag.explaining.interactions import with_interactions
from fairflag.explaining.learners import FOLDS, CrossFit
from fairflag.explaining.projection import Projection
from fairflag.explaining.result import GapExplanation
from fairflag.explaining.sampling import People
from fairflag.explaining.shares import (
    PAIRS,
    RateGap,
    agreeing_with,
    column_gaps,
    described_shares,
    influence_on_difference,
    share_margins,
    through_model,
)

FEWEST_FLAGS = 2 * FOLDS  # So that each fold has two.
LEAST_OVERLAP = 0.5
# The columns must leave this share of the variance of being a member, or they tell the sides apart.
LEAST_SURPRISE = 0.01
# Nearer to nothing than so many standard errors, a gap's shares would be noise divided by noise.
ERRORS_TO_SHARE_OUT = 2


class GapModels:
    """What the columns say of each person.

    Attributes
    ----------
    chance
        That of being a member.
    surprise
        Being a member less that chance, with no trace of any additive term left in it.
    as_member, as_other
        The chance of a hit on each side.
    """

    def __init__(self, people: People, folds: Integers) -> None:
        self.people = people
        self.folds = folds
        columns = with_interactions(EncodedColumns.of(people.features), people)
        self.chance = CrossFit(columns, people.member, people.weight, folds).chances(columns.codes)
        # Both models shrink a rare value towards the mean, and so miss the same part of it. Taking
        # the terms out exactly, as fixed effects do, keeps that part from passing for a gap.
        additive = Projection(columns.terms(), people.weight)
        self.surprise = additive.residuals(people.member - self.chance)

        # The group is a column too, or its own effect would be credited to those that go with it.
        self.encoded = columns.with_side(people.member)
        self.surrogate = CrossFit(self.encoded, people.hit, people.weight, folds)
        nobody = np.zeros_like(people.member)
        self.as_other = self.surrogate.chances(columns.with_side(nobody).codes)
        self.as_member = self.surrogate.chances(columns.with_side(~nobody).codes)

    def column_parts(self, rng: np.random.Generator) -> Floats:
        """Each column's part in the gap between the rates that the surrogate gives the sides."""
        people = self.people
        parts = np.zeros(self.encoded.codes.shape[1])
        for number in range(FOLDS):
            chances = partial(self.surrogate.chances, fold=number)
            own = self.folds == number
            codes = self.encoded.codes[own]
            steps = column_gaps(
                chances, codes, people.member[own], people.weight[own], PAIRS // FOLDS, rng
            )
            parts += steps / FOLDS
        return parts[:-1]


def has_enough_people(people: People) -> bool:
    """Whether each fold can have both sides, and both answers."""
    counts = [np.count_nonzero(each) for each in (people.hit, people.member)]
    return all(FEWEST_FLAGS <= count <= len(people.hit) - FEWEST_FLAGS for count in counts)


def with_adjusted_ratio(
    explanation: GapExplanation, models: GapModels, critical: float
) -> GapExplanation:
    """Add the ratio among people who are alike, or the reason why there is none."""
    gap = explanation.audited
    people = models.people
    explanation = replace(explanation, overlap=overlap(people, models.chance))
    share_of_members = np.average(people.member, weights=people.weight)
    left = np.average(models.surprise * people.member, weights=people.weight)
    if left < LEAST_SURPRISE * share_of_members * (1 - share_of_members):
        return replace(explanation, status="no_overlap", overlap=0.0)
    if explanation.overlap is not None and explanation.overlap < LEAST_OVERLAP:
        return replace(explanation, status="no_overlap")
    span = adjusted_ratio(people, models.surprise, models.as_other, critical)
    if span is None or min(gap.flagged, gap.other_flagged) < FEWEST_FLAGS:
        return replace(explanation, status="too_few")

    complement = None
    if gap.complement or gap.hit_rate:
        mirrored = replace(people, member=~people.member, hit=~people.hit)
        complement = adjusted_ratio(mirrored, -models.surprise, 1 - models.as_member, critical)
    # A hidden factor would have to account for the wider side of the gap.
    wider = max(span, complement or span, key=lambda side: e_value(side.ratio))
    end_nearest_1 = min(max(1, wider.low), wider.high)
    return replace(
        explanation,
        status="adjusted",
        adjusted_ratio=span.ratio,
        adjusted_low=span.low,
        adjusted_high=span.high,
        adjusted_complement=complement,
        e_value=e_value(wider.ratio),
        e_value_bound=e_value(end_nearest_1),
    )


def with_surrogate_shares(
    explanation: GapExplanation, models: GapModels, critical: float, rng: np.random.Generator
) -> GapExplanation:
    """Add each column's share. Together they leave just what the adjusted ratio does."""
    people = models.people
    predicted = np.where(people.member, models.as_member, models.as_other)
    explanation = replace(explanation, auc=_auc(people, predicted))
    gap = RateGap.of(people)
    if not _is_worth_sharing(gap, people):
        return explanation

    shares = models.column_parts(rng) / gap.difference
    margins = share_margins(models.encoded, people, people.hit, shares, critical)
    names = people.features.columns
    adjusted: Interval | None = explanation.adjusted
    if adjusted is None:
        columns = described_shares(names, shares, margins)
        return replace(explanation, columns=columns, unexplained=float(1 - shares.sum()))
    unexplained = gap.share_left_by(adjusted.ratio)
    low, high = sorted(map(gap.share_left_by, (adjusted.low, adjusted.high)))
    return replace(
        explanation,
        columns=described_shares(names, *agreeing_with(1 - unexplained, shares, margins)),
        unexplained=unexplained,
        unexplained_low=low,
        unexplained_high=high,
    )


def with_detector_shares(
    explanation: GapExplanation,
    people: People,
    detector: Any,
    critical: float,
    rng: np.random.Generator,
) -> GapExplanation:
    """Add each column's share in what a saved detector's scores make of the gap."""
    predicted, parts = through_model(detector, people, rng)
    explanation = replace(explanation, auc=_auc(people, predicted))
    gap = RateGap.of(people)
    if not _is_worth_sharing(gap, people):
        return explanation

    shares = parts / gap.difference
    margins = share_margins(EncodedColumns.of(people.features), people, predicted, shares, critical)
    margins[shares == 0] = 0  # The detector does not read these columns.
    unexplained = float(1 - shares.sum())
    influence = influence_on_difference(people, people.hit - predicted)
    influence -= unexplained * influence_on_difference(people, people.hit)
    margin = people.margin(influence / gap.difference, critical)
    return replace(
        explanation,
        columns=described_shares(people.features.columns, shares, margins),
        unexplained=unexplained,
        unexplained_low=unexplained - margin,
        unexplained_high=unexplained + margin,
    )


def _is_worth_sharing(gap: RateGap, people: People) -> bool:
    influence = influence_on_difference(people, people.hit)
    return abs(gap.difference) > people.margin(influence, ERRORS_TO_SHARE_OUT**2 / 2)


def _auc(people: People, predicted: Floats) -> float:
    return float(roc_auc_score(people.hit, predicted, sample_weight=people.weight))
