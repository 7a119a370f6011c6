"""Choose the columns that a detector may read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from fairflag.columns.kinds import SAMPLE_VALUES, Profile, is_plain
from fairflag.errors import InputError
from fairflag.text import listed, quoted


@dataclass(frozen=True)
class FeatureOptions:
    """What the user said of the columns, under the names that the table gives them."""

    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()

    @property
    def forced(self) -> set[str]:
        return {*self.features, *self.numeric, *self.categorical}


@dataclass(frozen=True)
class Choice:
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
) -> Choice:
    """Take every column that no rule speaks against, and any that the user insists on.

    `protected` holds each protected column's groups, and `label` the outcomes as 1, 0 and NaN.
    `outputs` are existing scores and flags, which need no feature beside them.
    """
    left_out = _by_role(frame, list(protected), label, options)
    for name in outputs:
        if name in protected or (label is not None and name == label.name):
            raise InputError(f"The column {quoted(name)} is named twice. Give it one role.")
        left_out[name] = "an existing score or flag"
    # Age gives away an age band, and a band derived from age gives away part of that.
    protected_columns = [
        Profile.of(values)
        for name, groups in protected.items()
        for values in (
            [groups] if groups.cast(pl.String).equals(frame[name]) else [groups, frame[name]]
        )
    ]
    kinds, notes = {}, []
    for name in [name for name in frame.columns if name not in left_out]:
        profile = Profile.of(frame[name])
        if name not in options.forced and (reason := _objection(profile, protected_columns, label)):
            left_out[name] = reason
            continue
        is_amount = profile.is_amount and name not in options.categorical
        kinds[name] = "number" if is_amount or name in options.numeric else "category"
        if profile.seems_protected and name not in options.forced:
            notes.append(
                f"{quoted(name)} is a feature, since it is not in --protected. If it must not be, "
                "name it there or in --ignore."
            )
    left_out = {name: left_out[name] for name in frame.columns if name in left_out}
    if not kinds and not outputs:
        reasons = listed((f"{quoted(name)} ({why})" for name, why in left_out.items()), most=30)
        raise InputError(
            f"No column is left to be a feature: {reasons}. Name some with --features."
        )
    return Choice(kinds, left_out, notes)


def _by_role(
    frame: pl.DataFrame, protected: list[str], label: pl.Series | None, options: FeatureOptions
) -> dict[str, str]:
    """The columns that can never be features. Insisting on one is an error."""
    unreadable = ((name, kind) for name, kind in frame.schema.items() if not is_plain(kind))
    barred = {
        **{name: f"holds {kind.base_type()} values" for name, kind in unreadable},
        **dict.fromkeys(options.ignore, "ignored, as asked"),
        **({} if label is None else {label.name: "the label"}),
        **dict.fromkeys(protected, "protected"),
    }
    for name in sorted(options.forced & barred.keys()):
        raise InputError(f"The column {quoted(name)} cannot be a feature ({barred[name]}).")
    for name in sorted({*options.numeric} & {*options.categorical}):
        raise InputError(f"The column {quoted(name)} cannot be both --numeric and --categorical.")
    unnamed = set(frame.columns) - options.forced if options.features else ()
    return {**dict.fromkeys(unnamed, "not in --features"), **barred}


def _objection(
    profile: Profile, protected_columns: list[Profile], label: pl.Series | None
) -> str | None:
    if reason := profile.unfitness():
        return reason
    for protected in protected_columns:
        if protected.determines(profile) or profile.determines(protected):
            return f"restates {quoted(protected.name)}"
    if names := _joint_sources(profile, protected_columns):
        return f"restates {listed(map(quoted, names))} together"
    if label is not None and profile.predicts(label):
        return "nearly repeats the label"
    return None


def _joint_sources(profile: Profile, protected_columns: list[Profile]) -> list[str]:
    """Protected columns that give this one between them, as two one-hot columns give a third."""

    def determine(sources: list[Profile]) -> bool:
        pairs = pl.DataFrame({str(at): one.values for at, one in enumerate([profile, *sources])})
        for part in (pairs.head(SAMPLE_VALUES), pairs):  # The opening rows settle most columns.
            if (combinations := part.drop("0").n_unique()) < part.n_unique():
                return False
        return 10 * combinations <= pairs.height

    # Those with the fewest values come first, so that a fine one cannot hide what the rest give.
    ranked = sorted(protected_columns, key=lambda one: len(one.distinct))
    sources = next(filter(determine, (ranked[:end] for end in range(2, len(ranked) + 1))), [])
    for one in sources:
        if len(sources) > 2 and determine(rest := [other for other in sources if other is not one]):
            sources = rest
    return list(dict.fromkeys(one.name for one in sources))
