"""Cells: a table reduced to one count of people and of flags for each combination of values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fairflag import __version__
from fairflag.arrays import Codes, Counts, Floats
from fairflag.columns.attribute import Attribute
from fairflag.io.strict_json import jsonable
from fairflag.naming import Naming
from fairflag.tallies import Tally

if TYPE_CHECKING:
    from fairflag.columns.grouping import Grouping
    from fairflag.designs.design import Design

SCHEMA_VERSION = 1


@dataclass(frozen=True, eq=False)
class Cutoff:
    """The audited rate's counts in each cell, had the score been cut at `threshold`."""

    threshold: float
    share_flagged: float
    tally: Tally
    chosen: bool = False


@dataclass(frozen=True)
class Share:
    """One value's `rate`, with the head counts of its denominator and its numerator."""

    value: str | None
    rows: int
    flagged: int
    rate: float | None


Rates = Mapping[str, Mapping[str, tuple[Share, ...]]]


@dataclass(frozen=True, eq=False)
class History:
    """The audited rate by period: entry i counts the people of ``cell[i]`` in ``period[i]``.

    `recurrence` is the number of periods in which the person behind a typical entry appears.
    """

    periods: tuple[str, ...]
    period: Codes
    cell: Counts
    tally: Tally
    recurrence: float = 1.0

    def during(self, periods: Sequence[int], cells: int) -> Tally:
        """The counts of these periods together, for each of so many cells."""
        entries = np.isin(self.period, periods)
        return self.tally.take(entries).added_up(self.cell[entries], cells)


class RateCounts(NamedTuple):
    """The denominator and numerator of each of the `Rates`, for each row of `codes`."""

    codes: Codes
    counts: Sequence[Counts]


class ScoreMoments(NamedTuple):
    """For each row of `codes` and `strata`: the sums of the powers 0, 1 and 2 of score - `centre`.

    Under `weight`, they are weighted.
    """

    codes: Codes
    strata: Counts
    centre: float
    mass: Floats
    first: Floats
    second: Floats


@dataclass(frozen=True, eq=False)
class ScoreCounts:
    """Everyone by their values, their stratum and the fine `level` of their score.

    Attributes
    ----------
    steps
        The levels from one cut to the next. Level ``n * steps`` is the first to reach cut n.
    people
        Everyone, and those of them whose outcome is known.
    outcomes
        Those whose outcome is known, and those for whom it is positive.
    medians
        For each attribute, the median score of each value.
    """

    attributes: tuple[Attribute, ...]
    codes: Codes
    strata: Counts
    level: Counts
    steps: int
    people: Tally
    outcomes: Tally
    moments: ScoreMoments
    medians: tuple[Floats, ...]

    @property
    def band(self) -> Counts:
        """How many of the cuts each entry reaches."""
        return self.level // self.steps

    @property
    def unknown_share(self) -> float:
        """The share of people whose outcome is not known."""
        return float(1 - self.people.hits.sum() / self.people.rows.sum())


@dataclass(frozen=True)
class Reading:
    """How the input became cells.

    Attributes
    ----------
    source
        The file as the user named it, or None for a frame.
    digest
        Identifies the input, with the method in front, such as ``sha256:...``.
    reconciliation
        Labelled counts that lead from the rows read to the people audited.
    notes
        Each assumption made in reading, as a sentence.
    settings
        The keywords of `tabulate` that were given, as JSON values.
    doubtful_zeros
        A table of counts has zeros and nothing from 1 to 9, as if small counts were withheld.
    paths
        Each file or folder, as the user named it.
    possible_totals
        Each column and value that could be a total, and was read as a group. Empty is missing.
    """

    source: str | None = None
    digest: str = ""
    reconciliation: tuple[tuple[str, int], ...] = ()
    notes: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    doubtful_zeros: bool = False
    paths: tuple[str, ...] = ()
    possible_totals: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, eq=False)
class Cells:
    """The counts behind every audit, descriptor and frontier. `fairflag.tabulate` makes them.

    Cells are distinct and sorted by stratum and then by codes, and attributes are sorted by name,
    so the order of the input's rows and columns leaves no trace.

    Attributes
    ----------
    codes
        One row for each cell and one column for each attribute.
    tally
        The audited rate's counts in each cell.
    strata
        Each cell's combination of `controls`, numbered from 0. All 0 without controls.
    design
        How the counts are to be read.
    naming
        The user's own words for them.
    controls, stratum_codes
        The controls' values, and a row of their codes for each stratum.
    outcomes
        With a label and flag rates: reviewed flags, and those that proved right.
    records
        Under `unit`: the input's rows, and those that were flagged.
    cutoffs
        With a score: the chosen cut and those near it, from fewest flags to most.
    rates
        With a label: by attribute, each rate that the known outcomes allow, whatever is audited.
    groupings, further_groupings
        How each attribute's column became its values, and how the controls and `each` did.
    columns
        The names of all the table's columns, in use or not. Empty where they are not known.
    scores
        In an audit of every cut, which are then all among the `cutoffs`.
    parts
        Under `each`: every value of that column, with its own cells.
    """

    attributes: tuple[Attribute, ...]
    codes: Codes
    tally: Tally
    strata: Codes
    design: "Design"
    naming: Naming = field(default_factory=Naming)
    controls: tuple[Attribute, ...] = ()
    stratum_codes: Codes | None = None
    outcomes: Tally | None = None
    records: Tally | None = None
    cutoffs: tuple[Cutoff, ...] = ()
    rates: Rates = field(default_factory=dict)
    rate_counts: RateCounts | None = None
    reading: Reading = field(default_factory=Reading)
    groupings: tuple["Grouping", ...] = field(default=(), repr=False)
    further_groupings: tuple["Grouping", ...] = field(default=(), repr=False)
    history: History | None = None
    scores: ScoreCounts | None = None
    parts: tuple[tuple[str | None, "Cells"], ...] = ()
    columns: tuple[str, ...] = field(default=(), repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def rows(self) -> Counts:
        """The people in the audited rate's denominator, in each cell."""
        return self.tally.rows

    @property
    def flagged(self) -> Counts:
        """Those in its numerator. Under `population_sample`, the rest are the sample."""
        return self.tally.hits

    @property
    def sizes(self) -> Codes:
        """The number of values of each attribute."""
        return np.array([len(attribute.values) for attribute in self.attributes], dtype=np.int32)

    def stratum_values(self, stratum: int) -> dict[str, str | None]:
        """The value of each control in one stratum."""
        assert self.stratum_codes is not None
        codes = zip(self.controls, self.stratum_codes[stratum], strict=True)
        return {control.name: control.values[code] for control, code in codes}

    def document(self, figures: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
        """A result's `figures` as strict JSON values, between the keys that every result has."""
        reading = vars(self.reading) | {"reconciliation": dict(self.reading.reconciliation)}
        document = {
            "schema_version": SCHEMA_VERSION,
            "version": __version__,
            "metric": self.design.metric,
            "rows": int(self.rows.sum()),
            "flagged": int(self.flagged.sum()),
            **figures,
            "settings": {**reading.pop("settings"), **settings},
            "input": reading,
        }
        return dict(jsonable(document))
