"""The settings that say what a table's columns mean."""

import csv
import re
from typing import Any, Literal, NamedTuple, get_args

from fairflag.errors import InputError, mention
from fairflag.limits import MAX_ATTRIBUTES
from fairflag.settings.inputs import InputSettings
from fairflag.settings.kinds import (
    ArrayName,
    ColumnName,
    ColumnNames,
    ColumnOrArray,
    CountOrShare,
    CountRange,
    CutsByColumn,
    FileOrObject,
    OneOf,
    ScoreOrMedian,
    ScoreValue,
    Switch,
    ValueList,
    as_list,
)
from fairflag.text import fold, listed, quoted

Metric = Literal["flag-rate", "false-positive-rate", "false-discovery-rate", "miss-rate"]
METRICS: tuple[Metric, ...] = get_args(Metric)

# In these, 999 is never a code for missing.
COUNTING_ROLES = ("count", "flagged_count", "unit", "cluster", "weight")
_SINGLE_ROLES = ("flag", "score", "label", *COUNTING_ROLES)

_SAY_WHO = "say who was flagged"
_CUT_THE_SCORE = "cut the score"


class By(NamedTuple):
    """The `column` of periods: dates with a `unit` and how they are `written`, or an `order`."""

    column: str
    unit: str = ""
    written: str = ""
    order: tuple[str, ...] = ()
    cut_each: bool = False

    def __str__(self) -> str:
        """The setting that `parse_by` reads back."""
        order = ",".join(_quoted_label(label) for label in self.order)
        return ":".join(filter(None, [self.column, self.unit, self.written, order]))


def _quoted_label(label: str) -> str:
    return '"' + label.replace('"', '""') + '"' if re.search('[,:"]', label) else label


def parse_by(text: str) -> By:
    """Read ``month``, ``date:month``, ``date:month:dmy`` or ``model:old,new``."""
    dates = re.fullmatch(r"(?i)(.+?) *: *(day|week|month|quarter|year)(?::(dmy|mdy|ymd))?", text)
    if dates:
        return By(dates[1], unit=dates[2].lower(), written=(dates[3] or "").lower())
    # Labels are a line of CSV, with quotes around any that holds a comma or a colon.
    labels = re.fullmatch(r'(.+?) *:((?:[^:"]|"[^"]*")+)', text)
    if labels and "," in labels[2]:
        [order] = csv.reader([labels[2]], skipinitialspace=True)
        return By(labels[1], order=tuple(label.strip() for label in order))
    return By(text)


class ColumnSettings(InputSettings):
    """The roles that auditing and training share."""

    protected: ColumnNames = ColumnNames(
        "The protected attributes, such as sex, race and age.", main=True
    )
    bins: CutsByColumn = CutsByColumn(
        f"Cut points for a numeric attribute, such as {mention('bins', {'age': [25, 45, 65]})}. "
        f"{mention('bins', {'zip': 'none'})} keeps numbers as categories."
    )
    label: ColumnOrArray = ColumnOrArray(
        "The outcome, such as confirmed fraud. Empty means unknown."
    )
    positive: ValueList = ValueList(
        "The labels that confirm a flag, if they are not 1, true or yes.", needs="label"
    )
    negative: ValueList = ValueList(
        'The labels that clear a person, with "" for an empty one. All others are then unknown.',
        needs="label",
    )


class Roles(ColumnSettings):
    """All that turns a table into cells."""

    flag: ColumnOrArray = ColumnOrArray(
        "The decision: who was flagged.", main=True, way_to=_SAY_WHO
    )
    flagged: ValueList = ValueList(
        "The values that mean flagged, if they are not 1, true or yes.", main=True, needs="flag"
    )
    blank_flag: OneOf = OneOf(
        "Leave out the rows with no flag, or read them as not flagged.",
        ("skip", "no"),
        needs="flag",
        or_needs="flagged_count",
    )
    score: ColumnOrArray = ColumnOrArray(
        f"A risk score, in place of {mention('flag')}. It needs {mention('top')}, "
        f"{mention('threshold')} or {mention('above')}.",
        main=True,
        way_to=_SAY_WHO,
    )
    top: CountOrShare = CountOrShare(
        "Flag the highest scores: a number such as 200, or a share such as 5%.",
        main=True,
        needs="score",
        way_to=_CUT_THE_SCORE,
    )
    threshold: ScoreValue = ScoreValue(
        "Flag scores at or above this.", main=True, needs="score", way_to=_CUT_THE_SCORE
    )
    above: ScoreOrMedian = ScoreOrMedian(
        "Flag scores strictly above this number, or above their median.",
        needs="score",
        way_to=_CUT_THE_SCORE,
    )
    low_is_outlier: Switch = Switch("Flag low scores, not high ones.", needs="score")
    count: ColumnName = ColumnName(
        "How many people each row stands for.",
        conflicts={"unit": "A row stands for several people or for part of one, never both."},
    )
    flagged_count: ColumnName = ColumnName(
        f"How many of those were flagged, in place of {mention('flag')}.",
        needs="count",
        way_to=_SAY_WHO,
    )
    unit: ColumnName = ColumnName(
        "Whose each row is. A person counts once, as flagged if any of their rows is."
    )
    skip_changing: Switch = Switch(
        "Leave out, and count, the people whose attributes or controls differ between their rows.",
        needs="unit",
    )
    cluster: ColumnName = ColumnName(
        "Rows that share this are not independent: an office, a household, one patient's visits."
    )
    weight: ColumnName = ColumnName(
        "A sampling weight. Each row is still one person.",
        conflicts={
            "population_sample": "Weights already say how many people each row stands for.",
            "withheld": "A withheld count has no known weight.",
        },
    )
    withheld: CountRange = CountRange(
        "What a withheld count, such as *, could be. A finding or a pass must then hold for every "
        "way to fill them in.",
        needs="count",
        conflicts={"population_sample": "Withheld counts can be bounded only for a whole table."},
    )
    controls: ColumnNames = ColumnNames(
        "Legitimate factors. People are compared only with others who share them."
    )
    metric: OneOf = OneOf(
        f"The rate to audit: {listed(METRICS, 'or')}.",
        METRICS,
        default="flag-rate",
        takes="RATE",
        needs="label",
    )
    population_sample: Switch = Switch(
        "The rows that are not flagged are a random sample of everyone.",
        conflicts={"score": "Rows below a cut are not a random sample of everyone."},
    )

    population: FileOrObject = FileOrObject(
        "A second table, with the residents of each group. Every row of the data is then an event, "
        "such as a stop, and rates are of events for each resident.",
        is_input=True,
        needs="population_count",
        way_to=_SAY_WHO,
        conflicts={
            "label": "Residents have no outcome. Audit the events' outcomes by themselves.",
            "unit": "Events are counted, not people. Name whose they are as the cluster.",
            "weight": "Events and residents are both counted in full.",
            "withheld": "Withheld counts can be bounded only within one table.",
            "population_sample": "Each is a way to say who could have been flagged.",
        },
    )
    population_count: ColumnName = ColumnName(
        "The column of that table that says how many residents each row stands for.",
        needs="population",
    )

    @property
    def periods(self) -> By | None:
        """The column of periods, which only a trend has."""
        return None

    @property
    def parts_column(self) -> str | None:
        """The column within each of whose values an audit is repeated."""
        return None

    @property
    def takes_every_cut(self) -> bool:
        """Whether the score is audited across its cuts, and so needs none."""
        return False

    @property
    def has_a_cut(self) -> bool:
        return not (self.top is None and self.threshold is None and self.above is None)

    @property
    def keeps_rows_apart(self) -> bool:
        """Whether rows that are alike in their values still differ, and so cannot be merged."""
        return bool(self.unit or self.weight or self.withheld)

    @property
    def columns(self) -> list[tuple[str, str]]:
        """Each column in use, after its role."""
        columns = [("protected", name) for name in self.protected]
        columns += [("controls", name) for name in self.controls]
        for role in _SINGLE_ROLES:
            if (name := getattr(self, role)) is not None:
                columns.append((role, str(name)))
        if self.periods:
            columns.append(("by", self.periods.column))
        if self.parts_column:
            columns.append(("each", self.parts_column))
        return columns

    @property
    def arrays(self) -> dict[str, Any]:
        """The arrays that were given in place of columns, by the names that stand for them."""
        names = (getattr(self, role) for role in _SINGLE_ROLES)
        return {str(name): name.array for name in names if isinstance(name, ArrayName)}

    def check(self) -> None:
        super().check()
        self._check_columns()
        self._match_bins()

    def check_auditable(self) -> None:
        """Refuse roles that do not say whom to compare, and on what."""
        if not self.protected:
            raise InputError(
                f"Name the attributes to audit, as in {mention('protected', ['sex', 'age'])}."
            )
        self.check_decision()
        if self.population_sample and self.metric in ("false-positive-rate", "miss-rate"):
            raise InputError(
                f"{mention('population_sample')} cannot estimate the {self.metric}: the flagged "
                "cases and the sample were drawn at different rates. Audit the flag-rate or "
                "false-discovery-rate."
            )

    def check_decision(self) -> None:
        """Refuse roles that do not say who was flagged."""
        if not (self.flag or self.score or self.flagged_count or self.population_count):
            raise InputError(
                f"Say who was flagged: name a {mention('flag')} column, or a {mention('score')} "
                f"with {mention('top')} or {mention('threshold')}."
            )
        if self.score and not (self.has_a_cut or self.takes_every_cut):
            raise InputError(
                f"{mention('score')} needs a cut: {mention('top')} (such as 5% or 200), "
                f"{mention('threshold')} or {mention('above')}. audit-score needs none."
            )

    def _check_columns(self) -> None:
        width = len(self.protected) + len(self.controls)
        if width > MAX_ATTRIBUTES:
            raise InputError(
                f"{mention('protected')} and {mention('controls')} name {width:,} columns. "
                f"The limit is {MAX_ATTRIBUTES:,}."
            )
        role_of: dict[str, str] = {}
        for role, name in self.columns:
            earlier = role_of.get(fold(name))
            if earlier == role:
                raise InputError(f"{mention(role)} names {quoted(name)} twice.")
            if earlier and not self._may_share_a_column(earlier, role):
                raise InputError(
                    f"The column {quoted(name)} is in both {mention(earlier)} and {mention(role)}. "
                    "Give it one role."
                )
            role_of[fold(name)] = role

    def _may_share_a_column(self, first: str, second: str) -> bool:
        # One column of TP, FP, TN and FN holds both the decision and the outcome.
        if (first, second) == ("flag", "label"):
            return self.flagged != self.positive
        # An office may be compared within, followed apart, and taken as one cluster.
        roles = {first, second}
        return roles in ({"controls", "by"}, {"controls", "each"}, {"controls", "cluster"})

    def _match_bins(self) -> None:
        """Spell the columns in `bins` as their roles do."""
        grouped = [*self.protected, *self.controls, *as_list(self.parts_column)]
        spelling = {fold(name): name for name in grouped}
        for name in self.bins:
            if fold(name) not in spelling:
                raise InputError(
                    f"{mention('bins')} names {quoted(name)}, which is not protected or a control."
                )
        self.bins = {spelling[fold(name)]: cuts for name, cuts in self.bins.items()}
