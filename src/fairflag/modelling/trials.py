"""Train one method on a table, and score its rows."""

import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from fairflag.arrays import Floats, Mask
from fairflag.errors import InputError, TradeOffWarning
from fairflag.modelling.extract import Extract
from fairflag.modelling.methods import Method
from fairflag.text import listed, quoted


@dataclass(frozen=True, eq=False)
class Trial:
    """What a method made of some rows. An existing flag has no `detector`."""

    method: Method
    scores: Floats
    flags: Mask
    seconds: float
    notes: tuple[str, ...] = ()
    detector: Any = None


def inputs_of(method: Method, extract: Extract) -> pl.DataFrame:
    """The columns that a method may read: the features, and its own score if it has one."""
    columns = list(extract.features)
    if method.column:
        columns.append(extract.outputs[method.column])
    if method.uses_groups == "when scoring":
        columns += extract.protected_columns
    return pl.DataFrame(columns)


def run_trial(method: Method, detector: Any, extract: Extract, known: Mask, scored: Mask) -> Trial:
    """Train on the `known` rows, and keep that threshold for the `scored` ones, as in use."""
    started = time.perf_counter()
    table = inputs_of(method, extract)
    if method.column and table[method.column].is_in([0.0, 1.0]).all():
        if method.base:
            raise InputError(f"{quoted(method.column)} is a flag. Evening out needs a score.")
        flagged_value = 0 if detector.low_is_outlier else 1
        flags = table[method.column].to_numpy()[scored] == flagged_value
        return Trial(method, flags.astype(float), flags, seconds=0)

    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", TradeOffWarning)
        if method.scores_new_rows:
            groups = extract.protected.filter(known) if extract.groups else None
            labels = None if extract.labels is None else extract.labels.filter(known)
            detector.fit(table.filter(known), sensitive_features=groups, labels=labels)
            scores = detector.outlier_score(table.filter(scored))
        else:
            scores = detector.fit(table.filter(scored)).outlier_scores_
    warned = [str(one.message) for one in raised if issubclass(one.category, UserWarning)]
    has_outcomes = extract.labels is not None
    notes = dict.fromkeys([*warned, *notes_on(detector), *_training_notes(detector, has_outcomes)])
    seconds = time.perf_counter() - started
    return Trial(method, scores, scores > detector.threshold_, seconds, tuple(notes), detector)


def notes_on(detector: Any) -> Iterator[str]:
    """What anyone who uses a fitted detector must know of it."""
    if not hasattr(detector, "predict"):
        yield "It cannot score new rows, so it was run on the rows it flags."
    if hasattr(detector, "lookups_"):
        yield (
            "It reads each person's protected attributes when it scores, and sets a threshold for "
            "each group. Many laws forbid that."
        )
    elif getattr(detector, "membership_", None):
        yield (
            "The rescorer is not told anyone's group when it scores, but it infers the group from "
            "the other columns. Some laws treat that as using it."
        )
    if hasattr(detector, "offsets_") and not detector.offsets_.size:
        yield (
            f"On the training rows the score is within a ratio of {detector.tolerance:g}, but for "
            "small groups that differ by chance. So it was not evened out, and nothing is inferred."
        )


def _training_notes(detector: Any, has_outcomes: bool) -> Iterator[str]:
    """The choices that training made."""
    if getattr(detector, "refit_cases_", None):
        if detector.refit_ is None:
            yield "Refitting the score to the known outcomes did not clearly help, so it was kept."
        else:
            yield (
                "The score was refitted to the known outcomes, since that caught more in a test. "
                "If some groups' cases are more often found or recorded, it learns that too."
            )
    elif has_outcomes and len(getattr(detector, "offsets_", ())):
        yield "Too few outcomes are known to refit the score to them."
    if not hasattr(detector, "dropped_"):
        return
    if not detector.dropped_:
        yield "No column could be left out that made the flags clearly more even, so all were kept."
        return
    names = listed(map(quoted, detector.dropped_))
    yield f"It leaves out {names}, which changes {detector.share_changed_:.0%} of the top rows."
    if not has_outcomes:
        yield "Without known outcomes, nobody can tell whether those columns found the true cases."
