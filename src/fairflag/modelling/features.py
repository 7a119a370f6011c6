"""Choose the columns that a detector may read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairflag.arrays import Floats
from fairflag.columns.identifiers import FEW_VALUES
from fairflag.columns.kinds import Profile, is_plain
from fairflag.columns.restatements import (
    ProtectedValues,
    find_giveaways,
    find_restatements,
    is_finer_than,
    share_of_errors_left,
)
from fairflag.errors import InputError, mention
from fairflag.text import listed, quoted

# A column of few values that leaves less than this share of the errors made without it was most
# likely filled in after the outcome was known.
_LEAKS_THE_LABEL = 0.2
_ROWS_TO_A_VALUE = 10  # With fewer, a column would seem to predict any label.
_MOST_REASONS_LISTED = 30


@dataclass(frozen=True)
class FeatureOptions:
    """What the user said of the columns, under the names that the table gives them."""

    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()

    @property
    def forced(self) -> set[str]:
        """The columns that are features whatever they look like."""
        return {*self.features, *self.numeric, *self.categorical}


@dataclass(frozen=True)
class FeatureSelection:
    """Each feature's kind, "number" or "category", and the reason against each other column."""

    kinds: dict[str, str]
    left_out: dict[str, str]
    notes: list[str]


def choose_features(
    frame: pl.DataFrame,
    protected: Mapping[str, pl.Series],
    label: pl.Series | None,
    options: FeatureOptions,
    outputs: Collection[str] = (),
    ingredients: Collection[str] = (),
) -> FeatureSelection:
    """Take every column that no rule speaks against, and any that the user insists on.

    `protected` holds each protected column's groups, and `label` the outcomes as 1, 0 and NaN.
    `outputs` are existing scores and flags, which need no feature beside them. `ingredients` are
    the columns from which any of those were derived, and which would give them away.
    """
    reasons = _barred_by_role(frame, list(protected), label, options)
    for name in outputs:
        if name in protected or (label is not None and name == label.name):
            raise InputError(f"The column {quoted(name)} is named twice. Give it one role.")
        reasons[name] = "an existing score or flag"
    for name in set(ingredients) - options.forced:
        reasons.setdefault(name, "a column with a role was made from it")

    profiles = [Profile.of(column) for column in frame if column.name not in reasons]
    unforced = [profile for profile in profiles if profile.name not in options.forced]
    attributes = [ProtectedValues(name, groups, frame[name]) for name, groups in protected.items()]
    reasons |= _objections(unforced, attributes, label)

    kinds = {one.name: _kind(one, options) for one in profiles if one.name not in reasons}
    left_out = {name: reasons[name] for name in frame.columns if name in reasons}
    if not kinds and not outputs:
        each = (f"{quoted(name)} ({why})" for name, why in left_out.items())
        raise InputError(
            f"No column is left to be a feature: {listed(each, most=_MOST_REASONS_LISTED)}. "
            f"Name some with {mention('features')}."
        )
    doubts = (_doubt(profile, kinds[profile.name]) for profile in unforced if profile.name in kinds)
    return FeatureSelection(kinds, left_out, list(filter(None, doubts)))


def _doubt(profile: Profile, kind: str) -> str | None:
    """A note on a feature whose name suggests that it should not be one. A name decides nothing."""
    name = quoted(profile.name)
    if profile.seems_protected:
        return (
            f"{name} is a feature, since it was not named as protected. If it must not be, name it "
            "as protected or ignore it."
        )
    if kind == "number" and profile.seems_to_be_no_amount:
        return f"{name} is read as an amount. If it is an identifier or a date, ignore it."
    return None


def _barred_by_role(
    frame: pl.DataFrame, protected: list[str], label: pl.Series | None, options: FeatureOptions
) -> dict[str, str]:
    """The columns that can never be features. Insisting on one is an error."""
    barred = {
        name: f"holds {dtype.base_type()} values"
        for name, dtype in frame.schema.items()
        if not is_plain(dtype)
    }
    barred |= dict.fromkeys(options.ignore, "ignored, as asked")
    if label is not None:
        barred[label.name] = "the label"
    barred |= dict.fromkeys(protected, "protected")
    for name in sorted(options.forced):
        if name in barred:
            raise InputError(f"The column {quoted(name)} cannot be a feature ({barred[name]}).")
        if name in options.numeric and name in options.categorical:
            raise InputError(
                f"The column {quoted(name)} cannot be both {mention('numeric')} and "
                f"{mention('categorical')}."
            )
    if options.features:
        for name in set(frame.columns) - options.forced:
            barred.setdefault(name, "not among the features named")
    return barred


def _kind(profile: Profile, options: FeatureOptions) -> str:
    if profile.name in options.numeric:
        return "number"
    if profile.name in options.categorical:
        return "category"
    return "number" if profile.is_amount else "category"


def _objections(
    profiles: list[Profile], attributes: list[ProtectedValues], label: pl.Series | None
) -> dict[str, str]:
    """The reason against each column that has one."""
    reasons = {}
    for profile in profiles:
        unfitness = profile.unfitness()
        if unfitness:
            reasons[profile.name] = unfitness
    usable = [profile for profile in profiles if profile.name not in reasons]
    if not usable:
        return reasons
    matrix = np.array([_as_numbers(profile) for profile in usable]).T
    restatements = find_restatements(matrix, attributes)
    for position, profile in enumerate(usable):
        values = matrix[:, position]
        given_away = [one.name for one in attributes if is_finer_than(values, one)]
        sources = restatements.get(position) or given_away[:1]
        if len(sources) == 1:
            reasons[profile.name] = f"restates {quoted(sources[0])}"
        elif sources:
            reasons[profile.name] = f"restates {listed(map(quoted, sources))} together"
        elif label is not None and _leaks(profile, values, label.to_numpy()):
            reasons[profile.name] = "nearly repeats the label"
    remaining = np.flatnonzero([profile.name not in reasons for profile in usable])
    for position, attribute in find_giveaways(matrix, attributes, remaining).items():
        reasons[usable[position].name] = f"helps to spell out {quoted(attribute)}"
    return reasons


def _as_numbers(profile: Profile) -> Floats:
    """Numbers as they are, and anything else by the rank of its text. A gap is NaN."""
    values = profile.values
    if values.dtype == pl.String:
        numbers = values.cast(pl.Float64, strict=False)
        values = numbers if numbers.null_count() == values.null_count() else values.rank("dense")
    return values.to_physical().cast(pl.Float64).to_numpy()


def _leaks(profile: Profile, values: Floats, labels: Floats) -> bool:
    if len(profile.distinct) > min(FEW_VALUES, len(labels) / _ROWS_TO_A_VALUE):
        return False
    known = ~np.isnan(labels)
    return share_of_errors_left(values[known], labels[known], 1 - labels[known]) < _LEAKS_THE_LABEL
