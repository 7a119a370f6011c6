"""What an audit says about one group."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from fairflag.io.strict_json import json_fields

Conditions = Mapping[str, tuple[str | None, ...]]
Standing = Literal["disparity", "cleared", "open"]
ValueStatus = Literal["cleared", "not_cleared", "no_comparison", "too_small", "constant"]


@dataclass(frozen=True)
class Interval:
    """A ratio and the range that the data leave open, after allowing for the search."""

    ratio: float
    low: float
    high: float

    def is_beyond(self, tolerance: float) -> bool:
        """The whole range is above the tolerance, or below its inverse."""
        return self.low > tolerance or self.high * tolerance < 1

    def inverted(self) -> "Interval":
        """The same comparison, with its sides swapped."""
        return Interval(inverse(self.ratio), low=inverse(self.high), high=inverse(self.low))


def inverse(ratio: float) -> float:
    return 1 / ratio if ratio else math.inf


@dataclass(frozen=True)
class PerRow:
    """Under `unit`: rows for each person, and the ratio of flag rates over rows."""

    rows_per_person: float
    other_rows_per_person: float
    ratio: float | None


@dataclass(frozen=True)
class Outcomes:
    """Reviewed flags and those that proved right, in a group and among everyone else.

    Each rate is the confirmed over the reviewed. Under `weight`, it is weighted.
    """

    reviewed: int
    confirmed: int
    other_reviewed: int
    other_confirmed: int
    rate: float | None = None
    other_rate: float | None = None


@dataclass(frozen=True)
class RatioAtCutoff:
    """A group's ratio had the score been cut at `threshold`. The audit's own cut is `chosen`."""

    threshold: float
    share_flagged: float
    chosen: bool
    ratio: float | None


@dataclass(frozen=True)
class Ratios:
    """One side of a comparison over the other.

    Attributes
    ----------
    ratio, ratio_low, ratio_high
        The ratio of rates and its search-adjusted interval. Mantel-Haenszel under `controls`.
        None where there is nobody to compare with.
    raw_ratio
        The ratio of the four counts, which ignores `controls`.
    complement
        The others' rate of *not* being flagged over the group's, where that is the wider gap.
        The tolerance applies to both.
    per_row
        Under `unit`: the same comparison over rows.
    rate, other_rate
        Each side's raw rate, which under `weight` is weighted. None beside a population sample.
    withheld_span
        Under `withheld`: the lowest and the highest that the ratio could be, chance aside.
    hit_rate
        For the false-discovery rate: the share that proved right, in the group over the others.
    within
        Each control's value, where both sides are limited to one stratum.
    """

    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    raw_ratio: float | None
    complement: Interval | None
    per_row: PerRow | None
    rate: float | None = field(default=None, kw_only=True)
    other_rate: float | None = field(default=None, kw_only=True)
    withheld_span: tuple[float, float] | None = field(default=None, kw_only=True)
    hit_rate: Interval | None = field(default=None, kw_only=True)
    within: Mapping[str, str | None] | None = field(default=None, kw_only=True)

    @property
    def interval(self) -> Interval | None:
        """The ratio of rates, with its ends."""
        if self.ratio is None or self.ratio_low is None or self.ratio_high is None:
            return None
        return Interval(self.ratio, self.ratio_low, self.ratio_high)

    @property
    def judged(self) -> Interval | None:
        """The wider of the two gaps."""
        return self.complement or self.interval

    def is_above(self, tolerance: float) -> bool:
        """The estimate itself is beyond the tolerance, on either side."""
        ratios = (side.ratio for side in (self.interval, self.complement) if side)
        return any(ratio > tolerance or ratio * tolerance < 1 for ratio in ratios)

    def is_beyond(self, tolerance: float) -> bool:
        """The whole range is beyond the tolerance, on either side."""
        return any(side.is_beyond(tolerance) for side in (self.interval, self.complement) if side)

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON values."""
        return json_fields(self)


def ratio_fields(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of some `values` that are fields of `Ratios`."""
    return {each.name: values[each.name] for each in fields(Ratios) if each.name in values}


@dataclass(frozen=True)
class Gap(Ratios):
    """An attribute's strongest pair: the burdened `value`, `against` another."""

    value: str | None
    against: str | None
    beyond_tolerance: bool


@dataclass(frozen=True)
class ScorecardLine:
    """One attribute.

    Attributes
    ----------
    reference
        The value that the attribute's others are shown against.
    more_people
        About so many would clear an open attribute, if its rates are as they seem.
    people_to_confirm
        Or, where its gap looks too wide to clear, about so many would make that a finding.
    varies_by_stratum
        Its gaps differ so much between strata that it cannot be cleared.
    unrecorded, unrecorded_share
        The people whose value is not recorded. Past a tenth, the attribute is not cleared.
    overturning_ratio
        The ratio among them that would bring the gap to the tolerance, if any would.
    passed_over
        For a favourable flag: the most selected values that hold under 2% of people.
    """

    attribute: str
    status: Standing
    reference: str | None
    gap: Gap | None
    more_people: int | None
    people_to_confirm: int | None = None
    varies_by_stratum: bool = False
    unrecorded: int = 0
    unrecorded_share: float = 0.0
    overturning_ratio: float | None = None
    passed_over: tuple[str | None, ...] = ()


@dataclass(frozen=True)
class ImpactRatio:
    """A selection `rate` over the highest. A crossed `value` has one item for each attribute.

    The `value` None holds everyone who lacks a recorded one. It has no ratio, and neither has a
    value under `min_group`.
    """

    value: str | tuple[str | None, ...] | None
    rows: int
    flagged: int
    rate: float | None
    impact_ratio: float | None


@dataclass(frozen=True, kw_only=True)
class Estimate(Ratios):
    """A group compared with everyone else, or with the value that it is `against`.

    Attributes
    ----------
    group
        For each attribute named, the values allowed. None is a missing value.
    excepted
        The group is everyone *except* the people whom `group` describes. ``except`` in JSON.
    against
        The other side, in the form of `group`. None stands for everyone else.
    rows, flagged, other_rows, other_flagged
        The four counts. Under `population_sample`, ``rows - flagged`` is the number sampled.
    uncompared
        People of the group whose stratum holds nobody from the other side.
    """

    group: Conditions
    excepted: bool = False
    against: Conditions | None = None
    rows: int
    flagged: int
    other_rows: int
    other_flagged: int
    uncompared: int


@dataclass(frozen=True)
class ValueEstimate(Estimate):
    """One value. It is `cleared` against everyone else and each other value, or not at all."""

    value: str | None
    status: ValueStatus
    against_reference: Ratios | None


@dataclass(frozen=True)
class Finding(Estimate):
    """A group burdened more than chance explains, after allowing for the whole search.

    Attributes
    ----------
    beyond_tolerance
        The whole interval lies beyond the tolerance, on either side.
    p_value
        How often shuffled flags give any group or pair as uneven as this one.
    excess
        Flags beyond those that the others' rate would give. Negative for a favourable flag.
    parts
        For two or more conditions: each condition alone. With `excepted`, whom each leaves out.
    adds_to_parts
        Every condition makes a significant difference given the others. None for one condition.
    outcomes
        With a label: how often the flags on each side proved right.
    cutoffs
        With a score: the ratio at the chosen cut, and at those near it.
    """

    beyond_tolerance: bool
    p_value: float
    excess: float
    parts: tuple[Estimate, ...]
    adds_to_parts: bool | None
    outcomes: Outcomes | None
    cutoffs: tuple[RatioAtCutoff, ...]


@dataclass(frozen=True)
class Clearance:
    """What was ruled out, among the groups that a `within_tolerance` verdict must clear.

    Those are the single values held by `min_group` people and the groups of up to three conditions
    that hold 5% of people. Each counts once, and is cleared only with its complement.

    Attributes
    ----------
    groups, cleared
        The number of those groups, and how many of them are cleared.
    pairs, pairs_cleared
        The same for pairs of such values, in attributes that have more than two.
    largest_ratio
        The highest one-sided bound of any of them, on either side.
    not_cleared
        Up to five that are not cleared. The first could be furthest above the tolerance.
    no_comparison
        The number of groups that share no stratum in which some but not all are flagged.
    always_flagged
        The people in strata where all are flagged. Groups must be cleared without them too.
    above_per_row
        Under `unit`: the number of groups whose ratio over rows is above the tolerance.
    more_people
        About how many people would clear the rest, if more of the same would.
    uneven
        The number of groups and pairs whose gaps vary too much between strata to be cleared.
    """

    groups: int
    cleared: int
    pairs: int
    pairs_cleared: int
    largest_ratio: float | None
    not_cleared: tuple[Estimate, ...]
    no_comparison: int
    always_flagged: int
    above_per_row: int
    more_people: int | None
    uneven: int = 0


@dataclass(frozen=True)
class BestBox:
    """The box whose rate differs most sharply from everyone else's, in either direction.

    `score` is its log-likelihood ratio, and no box scores above `bound`. Without a `budget`, or
    under `controls` or another design, it is the best that climbing found, with no bound. It is not
    itself a finding.
    """

    group: Conditions
    score: float
    bound: float | None
    proved: bool


@dataclass(frozen=True)
class Search:
    """How far the search went.

    Attributes
    ----------
    deals
        The number of permutations of the flags.
    groups
        The number of groups examined in which each condition is a single value.
    depth
        Groups of up to this many conditions were all examined.
    cut_short
        The table was too wide to examine every group of three conditions.
    critical_scores
        The score that a group of each family needs to be significant.
    """

    deals: int
    groups: int
    depth: int
    cut_short: bool
    critical_scores: Mapping[str, float]
    best_box: BestBox
