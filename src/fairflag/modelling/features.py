"""Choose the columns that a detector may read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from fairflag.columns.kinds import Profile
from fairflag.errors import InputError
from fairflag.text import listed, quoted


@dataclass(frozen=True)
class Wishes:
    """What the user said of the columns, under the names that the table gives them."""

    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()

    @property
    def insisted(self) -> set[str]:
        return {*self.features, *self.numeric, *self.categorical}


@dataclass(frozen=True)
class Choice:
    """Each feature's kind, "number" or "category", and the reason against each other column."""

    kinds: dict[str, str]
    left_out: dict[str, str]
    notes: list[str]


def choose_features(
    frame: pl.DataFrame, protected: Mapping[str, pl.Series], label: pl.Series | None, wishes: Wishes
) -> Choice:
    """Take every column that no rule speaks against, and any that the user insists on.

    `protected` holds each protected column's groups, and `label` the outcomes as 1, 0 and NaN.
    """
    left_out = _by_role(frame, list(protected), label, wishes)
    # Age gives away an age band, and a band derived from age gives away part of that.
    secrets = [
        Profile.of(values)
        for name, groups in protected.items()
        for values in ([groups] if groups.equals(frame[name]) else [groups, frame[name]])
    ]
    kinds, notes = {}, []
    for name in [name for name in frame.columns if name not in left_out]:
        profile = Profile.of(frame[name])
        if name not in wishes.insisted and (reason := _objection(profile, secrets, label)):
            left_out[name] = reason
            continue
        is_amount = profile.is_numeric and not profile.is_code and name not in wishes.categorical
        kinds[name] = "number" if is_amount or name in wishes.numeric else "category"
        if profile.seems_protected and name not in wishes.insisted:
            notes.append(
                f"{quoted(name)} is a feature, since it is not in --protected. If it must not be, "
                "name it there or in --ignore."
            )
    left_out = {name: left_out[name] for name in frame.columns if name in left_out}
    if not kinds:
        reasons = listed((f"{quoted(name)} ({why})" for name, why in left_out.items()), most=30)
        raise InputError(
            f"No column is left to be a feature: {reasons}. Name some with --features."
        )
    return Choice(kinds, left_out, notes)


def _by_role(
    frame: pl.DataFrame, protected: list[str], label: pl.Series | None, wishes: Wishes
) -> dict[str, str]:
    """The columns that can never be features. Insisting on one is an error."""
    barred = {
        **{name: f"holds {kind.base_type()} values" for name, kind in _unreadable(frame)},
        **dict.fromkeys(wishes.ignore, "ignored, as asked"),
        **({} if label is None else {label.name: "the label"}),
        **dict.fromkeys(protected, "protected"),
    }
    for name in sorted(wishes.insisted & barred.keys()):
        raise InputError(f"The column {quoted(name)} cannot be a feature ({barred[name]}).")
    for name in sorted({*wishes.numeric} & {*wishes.categorical}):
        raise InputError(f"The column {quoted(name)} cannot be both --numeric and --categorical.")
    unnamed = set(frame.columns) - wishes.insisted if wishes.features else ()
    return {**dict.fromkeys(unnamed, "not in --features"), **barred}


def _unreadable(frame: pl.DataFrame) -> Iterable[tuple[str, pl.DataType]]:
    plain = (pl.String, pl.Boolean, pl.Categorical, pl.Enum, pl.Null)
    return (
        (n, kind) for n, kind in frame.schema.items() if not (kind.is_numeric() or kind in plain)
    )


def _objection(profile: Profile, secrets: list[Profile], label: pl.Series | None) -> str | None:
    if reason := profile.unfitness():
        return reason
    for secret in secrets:
        if secret.determines(profile) or profile.determines(secret):
            return f"restates {quoted(secret.name)}"
    if label is not None and profile.predicts(label):
        return "nearly repeats the label"
    return None
