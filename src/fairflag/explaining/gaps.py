"""Explain one gap, on the people drawn for it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from fairflag.arrays import Floats, Integers
from fairflag.auditing.estimates import Estimate
from fairflag.explaining.adjustment import adjusted_ratio, e_value, overlap
from fairflag.explaining.encoding import as_numbers, encode
from fairflag.explaining.learners import FOLDS, CrossFit
from fairflag.explaining.result import ColumnShare, GapExplanation
from fairflag.explaining.sampling import People
from fairflag.explaining.shares import PAIRS, column_gaps, through_model
from fairflag.text import fold

FEWEST_FLAGS = 2 * FOLDS  # So that each fold has two.
LEAST_OVERLAP = 0.5
# Nearer to nothing than so many standard errors, a gap's shares would be noise divided by noise.
ERRORS_TO_SHARE_OUT = 2


class GapModels:
    """The chance of being a `member`, and of a hit `as_member` and `as_other`, for each person."""

    def __init__(self, people: People, names: list[str], rng: np.random.Generator) -> None:
        self.people = people
        # The group is a column too, or its own effect would be credited to those that go with it.
        columns = [as_numbers(people.features[name]) for name in names]
        is_category = [not people.features[name].dtype.is_numeric() for name in names]
        self.encoded = encode(
            [*columns, people.member.astype(float)], np.array([*is_category, False])
        )
        self.folds = _stratified_folds(people, rng)

        self.surrogate = CrossFit(self.encoded, people.hit, people.weight, self.folds)
        blind = self.encoded.without_last()
        self.member = CrossFit(blind, people.member, people.weight, self.folds).chances(blind.codes)
        other_code, member_code = np.unique(self.encoded.codes[:, -1])
        self.as_other = self._chances_on_side(other_code)
        self.as_member = self._chances_on_side(member_code)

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

    def _chances_on_side(self, code: int) -> Floats:
        codes = self.encoded.codes.copy()
        codes[:, -1] = code
        return self.surrogate.chances(codes)


def explain_gap(
    gap: Estimate, people: People, critical: float, detector: Any, rng: np.random.Generator
) -> GapExplanation:
    """Adjust a gap, and share it out. `critical` is the score that the audit set for it."""
    explanation = GapExplanation(gap.group, gap.excepted, gap.against, gap.raw_ratio, gap)
    own_attributes = set(map(fold, gap.group))
    names = [name for name in people.features.columns if fold(name) not in own_attributes]
    if not names:
        return replace(explanation, status="no_columns")
    if min(people.hit.sum(), (~people.hit).sum(), gap.rows, gap.other_rows) < FEWEST_FLAGS:
        return replace(explanation, status="too_few")

    models = GapModels(people, names, rng)
    explanation = _adjusted(explanation, models, critical)
    if detector is None:
        predicted = np.where(people.member, models.as_member, models.as_other)
        parts = models.column_parts(rng)
    else:
        names = people.features.columns
        predicted, parts = through_model(detector, people, rng)
    auc = float(roc_auc_score(people.hit, predicted, sample_weight=people.weight))
    explanation = replace(explanation, auc=auc, people_used=len(people.hit))

    difference = gap.flagged / gap.rows - gap.other_flagged / gap.other_rows
    rate = np.average(people.hit, weights=people.weight)
    variance = rate * (1 - rate) * (1 / gap.rows + 1 / gap.other_rows)
    if difference**2 <= ERRORS_TO_SHARE_OUT**2 * variance:
        return explanation
    shares = map(ColumnShare, names, (parts / difference).tolist())
    return replace(
        explanation,
        columns=tuple(sorted(shares, key=lambda column: -column.share)),
        unexplained=float(1 - parts.sum() / difference),
    )


def _adjusted(explanation: GapExplanation, models: GapModels, critical: float) -> GapExplanation:
    gap = explanation.audited
    people = models.people
    share_overlapping = overlap(people, models.member)
    explanation = replace(explanation, overlap=share_overlapping)
    if share_overlapping < LEAST_OVERLAP:
        return replace(explanation, status="no_overlap")
    span = adjusted_ratio(
        people.member, people.hit, people.weight, models.member, models.as_other, critical
    )
    if span is None or min(gap.flagged, gap.other_flagged) < FEWEST_FLAGS:
        return replace(explanation, status="too_few")

    complement = None
    if gap.complement:
        is_other = ~people.member
        complement = adjusted_ratio(
            is_other, ~people.hit, people.weight, 1 - models.member, 1 - models.as_member, critical
        )
    # A hidden factor would have to account for the wider side of the gap.
    wider = max(span, complement or span, key=lambda side: e_value(side.ratio))
    end_nearest_1 = min(max(1, wider.low), wider.high)
    return replace(
        explanation,
        adjusted_ratio=span.ratio,
        adjusted_low=span.low,
        adjusted_high=span.high,
        adjusted_complement=complement,
        e_value=e_value(wider.ratio),
        e_value_bound=e_value(end_nearest_1),
    )


def _stratified_folds(people: People, rng: np.random.Generator) -> Integers:
    """Deal each class of people out evenly, in random order."""
    order = np.lexsort((rng.random(len(people.hit)), people.hit, people.member))
    return order.argsort() % FOLDS
