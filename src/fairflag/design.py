"""All that a study design changes: who is compared, how a ratio is formed, and the words."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fairflag.settings.roles import Metric
from fairflag.text import MISSING, counted, fold


class Words(NamedTuple):
    """The `rate` is the share of `among` who were `verb`, and `complement` that of the rest.

    `flagged` and `unflagged` name those two sides. `among` is empty where it is everyone. `flag`
    is the verb for the flag itself, whatever the rate.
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
    flag: str = "flagged"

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
# Patterns to replace, in order. {0} is the user's word for a flag, and {1} that for a row.
_OWN_FLAG = {
    r"(\w+ly )?unflagged people": r"people \1not {0}",
    r"(\w+ly )?flagged people": r"people \1{0}",
    "left unflagged": "not {0}",
    "flagged": "{0}",
    "flag rate": "share {0}",
    "pass rate": "share not {0}",
    "excess flags": "extra people {0}",
    "excess wrong flags": "extra people wrongly {0}",
}
_OWN_ROW = {"people": "{1}", "person": "of the {1}"}
_FAVOURABLE = {"left unflagged": "turned down", "flagged": "selected", "flag": "selection"}
_FAVOURABLE |= {"pass": "rejection", "excess|extra": "fewer"}


@dataclass(frozen=True, eq=False)
class Naming:
    """The user's own words, as `fairflag.audit` explains them. The labels' keys are folded."""

    title: str = ""
    flag_word: str = ""
    row_word: str = ""
    column_labels: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def column(self, name: str) -> str:
        return self.column_labels.get(fold(name), name)

    def values(self, name: str, values: Any) -> tuple[str | None, ...]:
        labels = self.value_labels.get(fold(name))
        return tuple(labels.get(fold(v or MISSING), v) if labels else v for v in values)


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
    >>> Design(naming=Naming(flag_word="frisked", row_word="stops")).words.unflagged
    'stops not frisked'
    >>> float(Design(population_sample=True).ratio(100, 20, 100, 10))
    2.25
    """

    metric: Metric = "flag-rate"
    controls: tuple[str, ...] = ()
    population_sample: bool = False
    by_unit: bool = False
    favourable: bool = False
    naming: Naming = field(default=Naming(), compare=False)

    @cached_property
    def words(self) -> Words:
        """What the flags, the people and the rate are called."""
        words, own = WORDS[self.metric], (self.naming.flag_word, self.naming.row_word)
        words = words if self.has_rates else words._replace(unflagged="sampled people")
        stages = (_OWN_FLAG, own[0]), (_FAVOURABLE, self.lower_is_worse), (_OWN_ROW, own[1])
        for old, new in (pair for stage, applies in stages if applies for pair in stage.items()):
            words = Words(*(re.sub(old, new, word) for word in words))
        return Words(*(word.format(*own) for word in words))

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
