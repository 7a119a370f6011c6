"""Train one method on a table, and score its rows."""

import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fairflag.arrays import Floats, Mask
from fairflag.errors import InputError, TradeOffWarning
from fairflag.modelling.extract import Extract
from fairflag.modelling.methods import Method
from fairflag.text import listed, quoted


@dataclass(frozen=True, eq=False)
class Trial:
    """What a method made of some rows."""

    method: Method
    scores: Floats
    flags: Mask
    seconds: float
    notes: tuple[str, ...] = ()
    detector: Any = None


def run_trial(method: Method, detector: Any, extract: Extract, known: Mask, scored: Mask) -> Trial:
    """Train on the `known` rows, and keep that threshold for the `scored` ones, as in use."""
    started = time.perf_counter()
    table = extract.inputs(method.column)
    if method.column and table[method.column].is_in([0.0, 1.0]).all():
        if method.base:
            raise InputError(f"{quoted(method.column)} is a flag. Evening out needs a score.")
        flags = table[method.column].to_numpy()[scored] != detector.low_is_outlier
        return Trial(method, 1.0 * flags, flags, 0)
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", TradeOffWarning)
        if method.scores_new_rows:
            groups = extract.protected.filter(known) if extract.groups else None
            detector.fit(table.filter(known), sensitive_features=groups)
            scores = detector.outlier_score(table.filter(scored))
        else:
            scores = detector.fit(table.filter(scored)).outlier_scores_
    said = [str(one.message) for one in raised if issubclass(one.category, UserWarning)]
    notes = dict.fromkeys([*said, *notes_on(detector)])
    seconds = time.perf_counter() - started
    return Trial(method, scores, scores > detector.threshold_, seconds, tuple(notes), detector)


def notes_on(detector: Any) -> Iterator[str]:
    """What anyone who uses a fitted detector must know of it."""
    if not hasattr(detector, "predict"):
        yield "It cannot score new rows, so it was run on the rows it flags."
    if getattr(detector, "membership_", None):
        yield (
            "The rescorer is not told anyone's group when it scores, but it infers the group from "
            "the other columns. Some laws treat that as using it."
        )
    elif hasattr(detector, "membership_"):
        yield (
            f"On the training rows the base is within a ratio of {detector.tolerance:g}, but for "
            "small groups that differ by chance. The rescorer left it alone, and infers nothing."
        )
    if dropped := getattr(detector, "dropped_", None):
        names = (f"{quoted(name)} (the best in {share:.0%})" for name, share in dropped.items())
        yield f"Over trials with other seeds and rows, it chose to leave out {listed(names)}."
    elif dropped is not None:
        yield "No column's absence made the flags clearly more even, so all were kept."
