"""The comparison, from a table to its result."""

import hashlib
import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairflag import __version__
from fairflag.arrays import Mask
from fairflag.errors import InputError, mention
from fairflag.modelling.comparing.judging import HeldOutJudge
from fairflag.modelling.comparing.lineup import fit_settings, lineup_for
from fairflag.modelling.comparing.result import Comparison, CurvePoint
from fairflag.modelling.comparing.splitting import (
    Split,
    audit_held_out,
    joined_trials,
    owners_of,
    split_by_turns,
    top_flags,
    turns_of,
)
from fairflag.modelling.comparing.weighing import recommend
from fairflag.modelling.extract import Extract, read_extract
from fairflag.modelling.methods import Method
from fairflag.modelling.trials import Trial, run_trial
from fairflag.progress import advance
from fairflag.settings.auditing import EvidenceSettings, HidingSettings, NamingSettings
from fairflag.settings.declaring import takes
from fairflag.settings.kinds import as_list
from fairflag.settings.training import CompareSettings
from fairflag.text import fold

_NEAR_ENOUGH = 0.1  # An existing base may flag this much more or less than was asked for.
_LARGEST_SHARE = 0.5  # No detector can be trained to flag more.


@takes(CompareSettings)
def compare(data: Any, settings: CompareSettings) -> Comparison:
    """Show on rows that they were not trained on how evenly detectors flag, and at what cost.

    Parameters
    ----------
    data
        A path or any data frame. It is read into memory.
    settings

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> sex = rng.choice(["F", "M"], 4000, p=[0.2, 0.8])
    >>> table = {"sex": sex, "hours": rng.normal(np.where(sex == "F", 25, 40), 5)}
    >>> forest = compare(table, protected=["sex"], methods=["isolation-forest"])["isolation-forest"]
    >>> forest.fairness.high < 0.5, forest.audit.findings[0].group
    (True, {'sex': ('F',)})
    """
    return compare_on(read_to_compare(data, settings), settings)


def read_to_compare(data: Any, settings: CompareSettings) -> Extract:
    """The step of `compare` that may raise questions."""
    if not settings.protected:
        example = mention("protected", ["sex", "age"])
        raise InputError(f"Name the attributes to compare by, as in {example}.")
    return read_extract(
        data,
        settings,
        unit=settings.unit,
        scores=settings.score,
        flags=settings.flag,
        flagged=settings.flagged,
        trains=not all(method.is_existing for method in lineup_for(settings)),
    )


def compare_on(extract: Extract, settings: CompareSettings) -> Comparison:
    """`compare`, once the table has been read."""
    lineup = lineup_for(settings)
    to_train = [method for method in lineup if not method.is_existing]
    everyone = np.ones(extract.rows, np.bool_)
    splits = [Split(training=~everyone, judged=everyone)]
    if to_train:
        splits = split_by_turns(extract, settings.test_share, settings.splits, settings.seed)
    turns = turns_of(splits)
    judged = turns >= 0

    existing = [_as_it_is(method, extract, settings) for method in lineup if method.is_existing]
    share = _share_to_flag(settings, existing)
    by_split = _train(to_train, extract, splits, share, settings, existing)
    trials = [_among(trial, judged) for trial in existing]
    trials += [joined_trials(own, turns) for own in by_split]
    base = trials[0]

    judge = HeldOutJudge(
        attributes=extract.attributes(judged),
        labels=None if extract.labels is None else extract.labels.to_numpy()[judged],
        audit=partial(audit_held_out, extract, judged, **_audit_settings(settings)),
        contamination=share,
        tolerance=settings.tolerance,
        confidence=settings.confidence,
        seed=settings.seed,
        owners=owners_of(extract)[judged],
        rivals=max(1, len(lineup) - 1),
        min_group=settings.min_group,
        turns=turns[judged],
    )
    results = [
        replace(judge.judge(trial, base), fit_settings=fit_settings(trial.method, settings, share))
        for trial in trials
    ]
    best = recommend(results, [method.name for method in lineup if not method.scores_new_rows])

    return Comparison(
        methods=tuple(results),
        recommended=best[0] if best else None,
        as_good=tuple(best[1:]),
        tolerance=settings.tolerance,
        curve=_curve(by_split, splits, extract, base, judge),
        protected=tuple(grouped.attribute.name for grouped in extract.groups),
        label=settings.label,
        splits=len(splits) if to_train else 0,
        training_rows=int(splits[0].training.sum()),
        held_out_rows=int(judged.sum()),
        features=extract.selection.kinds,
        left_out=extract.selection.left_out,
        reading=replace(
            extract.reading,
            digest=extract.reading.digest or _digest(extract),
            notes=(*extract.reading.notes, *judge.evenness.notes()),
            settings=_recorded(settings, extract, lineup),
        ),
        version=__version__,
    )


def _as_it_is(method: Method, extract: Extract, settings: CompareSettings) -> Trial:
    """An existing score or flag has nothing to learn, so it is cut once, on every row."""
    everyone = np.ones(extract.rows, np.bool_)
    detector = method.build(settings.contamination, settings.seed)
    return run_trial(method, detector, extract, everyone, everyone)


def _among(trial: Trial, rows: Mask) -> Trial:
    return replace(trial, scores=trial.scores[rows], flags=trial.flags[rows])


def _share_to_flag(settings: CompareSettings, existing: list[Trial]) -> float:
    """The share that was asked for, unless an existing base's flags or ties set another."""
    flagged = float(existing[0].flags.mean()) if existing else 0
    if not flagged or math.isclose(flagged, settings.contamination, rel_tol=_NEAR_ENOUGH):
        return settings.contamination
    return min(float(f"{flagged:.3g}"), _LARGEST_SHARE)


def _train(
    methods: list[Method],
    extract: Extract,
    splits: list[Split],
    share: float,
    settings: CompareSettings,
    existing: list[Trial],
) -> list[list[Trial]]:
    """Each method's trial in each split. All flag as many of the judged rows as the base does."""
    by_method: list[list[Trial]] = [[] for _ in methods]
    for turn, (training, judged) in enumerate(splits):
        flags_due = int(existing[0].flags[judged].sum()) if existing else None
        for at, method in enumerate(methods):
            advance(
                f"Training {method.title}", turn * len(methods) + at, len(splits) * len(methods)
            )
            detector = method.build(share, settings.seed, settings.tolerance)
            trial = run_trial(method, detector, extract, training, judged)
            if flags_due is None:  # This is the base, which keeps the threshold that it learnt.
                flags_due = int(trial.flags.sum())
            elif flags_due:
                trial = replace(trial, flags=top_flags(trial.scores, flags_due))
            by_method[at].append(trial)
    return by_method


def _curve(
    by_split: list[list[Trial]],
    splits: list[Split],
    extract: Extract,
    base: Trial,
    judge: HeldOutJudge,
) -> tuple[CurvePoint, ...]:
    """The curve of the first rescorer that had something to even out."""
    for trials in by_split:
        if any(getattr(trial.detector, "membership_", None) for trial in trials):
            from fairflag.modelling.comparing.curve import trace_curve

            return tuple(trace_curve(trials, splits, extract, base, judge))
    return ()


def _audit_settings(settings: CompareSettings) -> dict[str, Any]:
    """The keywords of each method's audit, which sees no column but the protected ones."""
    words = settings.given(NamingSettings)
    protected = set(map(fold, settings.protected))
    for name in ("column_labels", "value_labels"):
        labels = words.get(name, {})
        words[name] = {column: label for column, label in labels.items() if column in protected}
    evidence = settings.recorded(EvidenceSettings) | settings.recorded(HidingSettings)
    return {**words, **evidence, "tolerance": settings.tolerance, "seed": settings.seed}


def _recorded(settings: CompareSettings, extract: Extract, lineup: list[Method]) -> dict[str, Any]:
    """The keywords that repeat this comparison."""
    given = {
        "score": list(settings.score),
        "flag": list(settings.flag),
        "flagged": as_list(settings.flagged),
        "low_is_outlier": settings.low_is_outlier,
        "base": None if settings.base is None else lineup[0].name,
    }
    return {
        **extract.reading.settings,
        **{name: value for name, value in given.items() if value},
        "methods": [method.name for method in lineup if not method.is_existing],
        "contamination": settings.contamination,
        "test_share": settings.test_share,
        "splits": settings.splits,
        **settings.recorded(EvidenceSettings),
        "tolerance": settings.tolerance,
        "seed": settings.seed,
        **settings.recorded(HidingSettings),
        **settings.recorded(NamingSettings),
    }


def _digest(extract: Extract) -> str:
    """A frame has no bytes of its own, so the columns in use stand for it."""
    digest = hashlib.sha256()
    frames = [extract.features, extract.protected]
    for values in (extract.labels, extract.units, *extract.outputs.values()):
        if values is not None:
            frames.append(values.to_frame())
    for frame in frames:
        for rows in frame.iter_slices():
            digest.update(rows.write_csv().encode())
    return f"columns-sha256:{digest.hexdigest()}"
