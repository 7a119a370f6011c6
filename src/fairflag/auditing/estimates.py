"""What an audit says about one group."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from fairflag.io.strict_json import json_fields

Conditions = Mapping[str, tuple[str | None, ...]]
Status = Literal["cleared", "not_cleared", "no_comparison", "too_small", "constant"]


@dataclass(frozen=True)
class Interval:
    """A ratio and the range that the data leave open, after allowing for the search."""

    ratio: float
    low: float
    high: float


@dataclass(frozen=True)
class PerRow:
    """Under `unit`: rows for each person, and the ratio of flag rates over rows."""

    rows_per_person: float
    other_rows_per_person: float
    ratio: float | None


@dataclass(frozen=True)
class Outcomes:
    """Reviewed flags and those that proved right, in a group and among everyone else."""

    reviewed: int
    confirmed: int
    other_reviewed: int
    other_confirmed: int


@dataclass(frozen=True)
class RatioAtCutoff:
    """A group's ratio had the score been cut at `threshold`."""

    threshold: float
    share_flagged: float
    chosen: bool
    ratio: float | None


@dataclass(frozen=True)
class Estimate:
    """A group compared with everyone else.

    Attributes
    ----------
    group
        For each attribute named, the values allowed. None is a missing value.
    excepted
        The group is everyone *except* the people whom `group` describes. ``except`` in JSON.
    rows, flagged, other_rows, other_flagged
        The four counts. Under `population_sample`, ``rows - flagged`` is the number sampled.
    ratio, ratio_low, ratio_high
        The group's rate over everyone else's, and its search-adjusted interval. Mantel-Haenszel
        under `controls`. None where there is nobody to compare with.
    raw_ratio
        The ratio of the four counts, which ignores `controls`.
    uncompared
        People of the group whose stratum holds nobody from outside it.
    complement
        Where a labelled rate is above one half overall: everyone else's complementary rate
        (recall, say) over the group's. The tolerance then applies to this.
    per_row
        Under `unit`: the same comparison over rows.
    """

    group: Conditions
    excepted: bool
    rows: int
    flagged: int
    other_rows: int
    other_flagged: int
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    raw_ratio: float | None
    uncompared: int
    complement: Interval | None
    per_row: PerRow | None

    @property
    def judged(self) -> Interval | None:
        """The ratio that the tolerance applies to."""
        if self.ratio is None or self.ratio_low is None or self.ratio_high is None:
            return None
        return self.complement or Interval(self.ratio, self.ratio_low, self.ratio_high)

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON values."""
        return json_fields(self)


@dataclass(frozen=True)
class ValueEstimate(Estimate):
    """One value of one attribute. It is `cleared` if neither side can exceed the tolerance."""

    value: str | None
    status: Status


@dataclass(frozen=True)
class Finding(Estimate):
    """A group flagged more often than chance explains, after allowing for the whole search.

    Attributes
    ----------
    beyond_tolerance
        The whole interval lies above the tolerance.
    excess
        Flags beyond those that everyone else's rate would give the group.
    parts
        For two or more conditions: each condition alone. With `excepted`, whom each leaves out.
    adds_to_parts
        Every condition makes a significant difference given the others. None for one condition.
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
    largest_ratio
        The highest judged ratio that any of them could still have. None if there are none.
    not_cleared
        Up to five groups that could be above the tolerance. The first could be furthest above.
    no_comparison
        How many share no stratum with others in which some but not all are flagged.
    always_flagged
        Under `controls`: people in strata where everyone is flagged. Groups must be cleared
        without them too.
    above_per_row
        Under `unit`: how many have a ratio over rows above the tolerance.
    """

    groups: int
    cleared: int
    largest_ratio: float | None
    not_cleared: tuple[Estimate, ...]
    no_comparison: int
    always_flagged: int
    above_per_row: int


@dataclass(frozen=True)
class BestBox:
    """The box whose rate differs most sharply from everyone else's, in either direction.

    `score` is its log-likelihood ratio, and no box scores above `bound`. Under `controls` it is the
    best that climbing found, with no bound. It is not itself a finding.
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
    groups
        Groups of single-value conditions that were examined.
    depth
        Groups of up to this many conditions were all examined.
    cut_short
        The table was too wide to examine every group of three conditions.
    critical_scores
        For each family of groups, the score that a group must pass to be significant.
    """

    deals: int
    groups: int
    depth: int
    cut_short: bool
    critical_scores: Mapping[str, float]
    best_box: BestBox
