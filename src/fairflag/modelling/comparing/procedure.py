"""The comparison, from a table to its result."""

import hashlib
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairflag import __version__
from fairflag.arguments import TOLERANCE
from fairflag.errors import InputError, mention
from fairflag.modelling.comparing.judging import HeldOutJudge
from fairflag.modelling.comparing.lineup import line_up
from fairflag.modelling.comparing.result import Comparison, CurvePoint, MethodResult
from fairflag.modelling.comparing.splitting import audit_held_out, hold_out, owners_of
from fairflag.modelling.extract import Extract, read_extract
from fairflag.modelling.methods import RESCORER, column_method
from fairflag.modelling.trials import run_trial
from fairflag.progress import advance
from fairflag.settings.declaring import takes
from fairflag.settings.kinds import as_list
from fairflag.settings.training import CompareSettings


@takes(CompareSettings)
def compare(data: Any, settings: CompareSettings) -> Comparison:
    """Train detectors on some rows, and show on the rest how evenly each flags and at what cost.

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
    ratio = TOLERANCE if settings.tolerance is None else settings.tolerance
    auditing: dict[str, Any] = {"confidence": settings.confidence, "min_group": settings.min_group}
    if not settings.protected:
        example = mention("protected", ["sex", "age"])
        raise InputError(f"Name the attributes to compare by, as in {example}.")
    existing = [column_method(name, settings.low_is_outlier) for name in settings.score]
    existing += [column_method(name) for name in settings.flag]
    methods = settings.methods
    if existing and methods is None:
        methods = [RESCORER] if len(settings.score) == 1 and not settings.flag else []
    lineup = line_up(methods, settings.base, existing)
    trained = [method.name for method in lineup[len(existing) :]]
    seed = settings.seed
    detectors = [
        method.build(settings.contamination, seed, settings.tolerance) for method in lineup
    ]
    extract = read_extract(
        data,
        settings,
        unit=settings.unit,
        scores=settings.score,
        flags=settings.flag,
        flagged=settings.flagged,
        trains=bool(trained),
    )
    owners = owners_of(extract)
    held = hold_out(extract, settings.test_share, seed) if trained else np.ones(extract.rows, bool)
    trials = []
    for done, (method, detector) in enumerate(zip(lineup, detectors, strict=True)):
        advance(f"Training {method.title}", done, len(lineup))
        trials.append(run_trial(method, detector, extract, ~held if trained else held, held))
    share = settings.contamination
    if not trials[0].detector and trials[0].flags.any():
        share = float(trials[0].flags.mean())
    judge = HeldOutJudge(
        attributes=extract.attributes(held),
        labels=None if extract.labels is None else extract.labels.to_numpy()[held],
        audit=partial(audit_held_out, extract, held, tolerance=ratio, seed=seed, **auditing),
        contamination=share,
        tolerance=ratio,
        confidence=settings.confidence,
        seed=seed,
        owners=owners[held],
        rivals=len(lineup) - 1,
        min_group=settings.min_group,
    )
    results = [judge.judge(trial, trials[0]) for trial in trials]
    curve: tuple[CurvePoint, ...] = ()
    if rescored := [trial for trial in trials if getattr(trial.detector, "membership_", None)]:
        from fairflag.modelling.comparing.curve import trace_curve

        curve = tuple(trace_curve(rescored[0], extract, held, judge))
    given = {
        "score": list(settings.score),
        "flag": list(settings.flag),
        "flagged": as_list(settings.flagged),
        "low_is_outlier": settings.low_is_outlier,
    }
    recorded = {
        **extract.reading.settings,
        **{name: value for name, value in given.items() if value},
        "methods": trained,
        **({} if existing else {"base": lineup[0].name}),
        "contamination": settings.contamination,
        "test_share": settings.test_share,
        **auditing,
        "tolerance": settings.tolerance if RESCORER in trained else ratio,
        "seed": seed,
    }
    return Comparison(
        methods=tuple(results),
        recommended=_recommend(results),
        tolerance=ratio,
        curve=curve,
        protected=tuple(grouped.attribute.name for grouped in extract.groups),
        label=settings.label,
        training_rows=int((~held).sum()),
        held_out_rows=int(held.sum()),
        features=extract.selection.kinds,
        left_out=extract.selection.left_out,
        reading=replace(
            extract.reading,
            digest=extract.reading.digest or _digest(extract),
            notes=(*extract.reading.notes, *judge.notes()),
            settings=recorded,
        ),
        version=__version__,
    )


def _recommend(results: list[MethodResult]) -> str | None:
    changes = {result.name: result.change for result in results if result.change}
    worth = {name: c.gain - c.cost for name, c in changes.items() if c.verdict == "worth it"}
    is_needed = results[0].tolerance_status != "met"
    return max(worth, key=worth.__getitem__) if worth and is_needed else None


def _digest(extract: Extract) -> str:
    """A frame has no bytes of its own, so the columns in use stand for it."""
    digest = hashlib.sha256()
    series = extract.labels, extract.units, *extract.outputs.values()
    others = (values.to_frame() for values in series if values is not None)
    for columns in (extract.features, extract.protected, *others):
        for rows in columns.iter_slices():
            digest.update(rows.write_csv().encode())
    return f"columns-sha256:{digest.hexdigest()}"
