"""All that a study design changes: who is compared, how a ratio is formed, and the words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from fairflag.text import counted

Metric = Literal["flag-rate", "false-positive-rate", "false-discovery-rate", "miss-rate"]


class Words(NamedTuple):
    """The `rate` is the share of `among` who were `verb`, and `complement` that of the rest.

    `flagged` and `unflagged` name those two sides. `among` is empty where it is everyone.
    """

    rate: str = "flag rate"
    among: str = ""
    verb: str = "flagged"
    complement: str = "pass rate"
    complement_verb: str = "left unflagged"
    flagged: str = "flagged people"
    unflagged: str = "unflagged people"
    excess: str = "excess flags"
    person: str = "person"
    people: str = "people"

    def headcount(self, number: int) -> str:
        """A number of people, with its noun."""
        return counted(number, self.person, self.people)


_WRONG = Words(
    verb="wrongly flagged", flagged="wrongly flagged people", excess="excess wrong flags"
)
WORDS: dict[Metric, Words] = {
    "flag-rate": Words(),
    "false-positive-rate": _WRONG._replace(
        rate="false-positive rate",
        among="people who were not true cases",
        complement="specificity",
        complement_verb="rightly left unflagged",
        unflagged="rightly unflagged people",
    ),
    "false-discovery-rate": _WRONG._replace(
        rate="false-discovery rate",
        among="flagged people with a known outcome",
        complement="precision",
        complement_verb="rightly flagged",
        unflagged="rightly flagged people",
    ),
    "miss-rate": Words(
        "miss rate", "true cases", "missed", "recall", "caught", "missed cases", "caught cases"
    )._replace(excess="excess misses"),
}
_FAVOURABLE = {"left unflagged": "turned down", "flagged": "selected", "flag": "selection"}
_FAVOURABLE |= {"pass": "rejection", "excess": "fewer"}


@dataclass(frozen=True)
class Design:
    """How the counts in `Cells` are to be read. The methods take numbers or arrays.

    Attributes
    ----------
    controls
        Flags are shuffled, and people compared, only among those who share these columns.
    population_sample
        The rows that are not flagged are a random sample of everyone.
    by_unit
        A person may have several rows, and counts once.
    favourable
        The flag is a good outcome.

    Examples
    --------
    >>> float(Design().ratio(100, 20, 100, 10)), Design(metric="miss-rate").words.verb
    (2.0, 'missed')
    >>> float(Design(population_sample=True).ratio(100, 20, 100, 10))
    2.25
    """

    metric: Metric = "flag-rate"
    controls: tuple[str, ...] = ()
    population_sample: bool = False
    by_unit: bool = False
    favourable: bool = False

    @cached_property
    def words(self) -> Words:
        """What the flags, the people and the rate are called."""
        words = WORDS[self.metric]
        for old, new in _FAVOURABLE.items() if self.lower_is_worse else ():
            words = Words(*(word.replace(old, new) for word in words))
        return words if self.has_rates else words._replace(unflagged="sampled people")

    @property
    def lower_is_worse(self) -> bool:
        """The burden is on those with the lower rate. A miss is a burden whatever was missed."""
        return self.favourable and self.metric != "miss-rate"

    @property
    def stratified(self) -> bool:
        """Ratios are adjusted within strata, and the raw ratio stands beside each."""
        return bool(self.controls)

    @property
    def has_rates(self) -> bool:
        """False beside a sample, where the odds ratio gives a ratio of rates but no rate."""
        return not self.population_sample

    def population(self, rows: Any, flagged: Any) -> Any:
        """How many of these rows stand for the people who could have been flagged."""
        return rows if self.has_rates else rows - flagged

    def ratio(self, rows: Any, flagged: Any, other_rows: Any, other_flagged: Any) -> Any:
        """The raw ratio of one side's rate to the other's. NaN where both are 0."""
        own, other = self.population(rows, flagged), self.population(other_rows, other_flagged)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.divide(flagged * other, other_flagged * own)
