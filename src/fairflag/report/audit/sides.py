"""The two sides of a decision, such as being selected and being turned down.

The limit applies to both. A report leads with one, and shows the other apart where it matters.
"""

from dataclasses import dataclass
from typing import NamedTuple

from fairflag.auditing.estimates import Interval, Ratios
from fairflag.cells import Cells
from fairflag.report.vocabulary import words_for


@dataclass(frozen=True)
class DecisionSide:
    """One side's `rate`: the share who were `verb`. Every ratio is a group's over the others'.

    Attributes
    ----------
    how_often
        The rate in words that need no explaining.
    limit
        Under 1 where the burden is on those with the lower rate.
    is_complement
        It counts those whom the audited rate does not.
    """

    rate: str
    verb: str
    how_often: str
    ratio_name: str
    limit: float
    is_complement: bool
    counts_events: bool = False

    def interval(self, ratios: Ratios) -> Interval | None:
        """A comparison's ratio on this side, where the audit gives one."""
        if not self.is_complement:
            return ratios.interval
        if ratios.hit_rate is None and ratios.complement is not None:
            return ratios.complement.inverted()
        return ratios.hit_rate

    def hits(self, rows: int, flagged: int) -> int:
        """How many of a group are on this side."""
        return rows - flagged if self.is_complement else flagged

    def own_rate(self, audited_rate: float) -> float:
        """The rate on this side, from the audited one."""
        return 1 - audited_rate if self.is_complement else audited_rate

    def times(self, ratio: str) -> str:
        """Say a ratio. "Not approved 0.75 times as often" would read two ways, so it has a noun."""
        if self.counts_events:
            return f"there were {ratio} times as many {self.verb} per resident"
        if self.is_complement:
            return f"the {self.rate} is {ratio} times as high"
        return f"{self.verb} {ratio} times as often"

    @property
    def measure(self) -> str:
        """The title of an axis."""
        if self.counts_events:
            return f"times as many {self.verb} per resident"
        if self.is_complement:
            return f"the {self.rate}, times as high"
        return f"times as often {self.verb}"

    @property
    def limit_text(self) -> str:
        return f"{self.limit:.3g}" if self.limit < 1 else f"{self.limit:.12g}"


def decision_sides(cells: Cells, tolerance: float) -> tuple[DecisionSide, DecisionSide]:
    """The side that a report leads with, and the other."""
    design = cells.design
    words = words_for(cells)
    people = "true cases" if design.metric == "miss-rate" else words.people
    limit = 1 / tolerance if design.lower_is_worse else tolerance
    is_selection = design.lower_is_worse and design.metric == "flag-rate"
    audited = DecisionSide(
        rate=words.rate,
        verb=words.verb,
        how_often=f"the {words.rate}" if words.events else f"how often {people} were {words.verb}",
        ratio_name="impact ratio" if is_selection else "ratio",
        limit=limit,
        is_complement=False,
        counts_events=bool(words.events),
    )
    is_hit_rate_test = design.metric == "false-discovery-rate"
    decisions = "flags" if words.flag == "flagged" else "the decision"
    complement = DecisionSide(
        rate=words.complement,
        verb="proved right" if is_hit_rate_test else words.complement_verb,
        how_often=(
            f"how often {decisions} proved right (the hit rate)"
            if is_hit_rate_test
            else f"how often {people} were {words.complement_verb}"
        ),
        ratio_name="ratio",
        limit=tolerance if design.lower_is_worse else 1 / tolerance,
        is_complement=True,
    )
    return (complement, audited) if is_hit_rate_test else (audited, complement)


class Reach(NamedTuple):
    """How far a range goes beyond the tolerance, either way round. A graver one sorts later."""

    wholly: bool = False
    in_estimate: bool = False
    at_one_end: bool = False


def reach_of(interval: Interval | None, tolerance: float) -> Reach:
    if interval is None:
        return Reach()
    return Reach(
        wholly=interval.is_beyond(tolerance),
        in_estimate=interval.ratio > tolerance or interval.ratio * tolerance < 1,
        at_one_end=interval.high > tolerance or interval.low * tolerance < 1,
    )
