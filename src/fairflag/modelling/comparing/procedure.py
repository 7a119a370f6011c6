"""The comparison, from a table to its result."""

import hashlib
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from fairflag import __version__, arguments
from fairflag.arguments import CONFIDENCE, CONTAMINATION, MIN_GROUP, TOLERANCE, check_number
from fairflag.columns.options import as_list, parse_names
from fairflag.errors import InputError
from fairflag.modelling.comparing.judging import Judge
from fairflag.modelling.comparing.lineup import line_up
from fairflag.modelling.comparing.result import Comparison, CurvePoint, MethodResult
from fairflag.modelling.comparing.splitting import audit_held_out, hold_out, owners_of
from fairflag.modelling.extract import Extract, ExtractOptions, read_extract
from fairflag.modelling.fitted import run_trial
from fairflag.modelling.methods import RESCORER, column_method
from fairflag.progress import advance
from fairflag.tabulation.roles import Names


def compare(
    data: Any,
    *,
    methods: Any = None,
    base: Any = None,
    score: Names = None,
    flag: Names = None,
    flagged: Any = None,
    low_is_outlier: bool = False,
    contamination: float = CONTAMINATION,
    test_share: float = 0.3,
    unit: str | None = None,
    tolerance: float | None = None,
    confidence: float = CONFIDENCE,
    min_group: int = MIN_GROUP,
    seed: int = 0,
    **table: Unpack[ExtractOptions],
) -> Comparison:
    """Train detectors on some rows, and show on the rest how evenly each flags and at what cost.

    Parameters
    ----------
    data
        A path or any data frame. It is read into memory.
    methods
        Names such as ``"fairod"``, ``"rescorer"`` and ``"lof"``, the families ``"baselines"``,
        ``"classic"`` and ``"all"``, or scikit-learn, PyOD and fairflag detectors. By default,
        FairOD and an Isolation Forest. FairOD and its baselines bring along the autoencoder that
        they start from.
    base
        The detector that all are measured against, and that ``"rescorer"`` and ``"drop-columns"``
        even out. By default it is the first that ignores groups, or else an Isolation Forest.
    score, flag, flagged, low_is_outlier
        Columns that hold existing scores or flags. The first is the base. One score is rescored
        by default, and anything else is compared as it is, on every row.
    contamination
        The share of the training rows to flag. The threshold that does so is then kept.
    test_share
        The share of the rows to hold out.
    unit
        A column that says whose each row is. A person's rows stay on one side of the split, and
        the audits count each person once.
    tolerance
        The ratio of flag rates that the rescorer may leave, and that all are judged by. Unless it
        is given, the rescorer aims at 1 and all are judged by 1.25.
    confidence, min_group
        As in `fairflag.audit`.
    seed
        Fixes the split, the training and the audits.
    protected, bins, label, positive, negative, where, missing, sheet, encoding, names, decimal
        As in `fairflag.tabulate`. No detector reads the label or the protected columns as features.
    features, ignore
        The only columns to use, or columns to leave out. By default every column is used but
        those that look like identifiers, dates, free text or outcomes.
    numeric, categorical
        Columns to use as numbers or as categories, whatever they look like.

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
    ratio = TOLERANCE if tolerance is None else arguments.check_tolerance(tolerance)
    auditing: dict[str, Any] = {"confidence": confidence, "min_group": min_group}
    contamination = arguments.check_contamination(contamination)
    allowed = "1% or more, below 100%"
    test_share = check_number("test_share", test_share, lambda share: 0.01 <= share < 1, allowed)
    if not as_list(table.get("protected")):
        raise InputError("Name the attributes to compare by with --protected, such as sex,age.")
    scores, flags = parse_names(score), parse_names(flag)
    existing = [*(column_method(n, low_is_outlier) for n in scores), *map(column_method, flags)]
    if existing and methods is None:
        methods = [RESCORER] if len(scores) == 1 and not flags else []
    lineup = line_up(methods, base, existing)
    trained = [method.name for method in lineup[len(existing) :]]
    detectors = [method.build(contamination, seed, tolerance) for method in lineup]
    extract = read_extract(data, table, unit, scores, flags, flagged, trains=bool(trained))
    owners = owners_of(extract)
    held = hold_out(extract, test_share, seed) if trained else np.ones(len(owners), np.bool_)
    trials = []
    for done, (method, detector) in enumerate(zip(lineup, detectors, strict=True)):
        advance(f"Training {method.title}", done, len(lineup))
        trials.append(run_trial(method, detector, extract, ~held if trained else held, held))
    judge = Judge(
        attributes=extract.attributes(held),
        labels=None if extract.labels is None else extract.labels.to_numpy()[held],
        audit=partial(audit_held_out, extract, held, tolerance=ratio, seed=seed, **auditing),
        contamination=(not trials[0].detector and float(trials[0].flags.mean())) or contamination,
        tolerance=ratio,
        confidence=confidence,
        seed=seed,
        owners=owners[held],
        rivals=len(lineup) - 1,
        min_group=min_group,
    )
    results = [judge.judge(trial, trials[0]) for trial in trials]
    curve: tuple[CurvePoint, ...] = ()
    if rescored := [trial for trial in trials if getattr(trial.detector, "membership_", None)]:
        from fairflag.modelling.comparing.curve import trace_curve

        curve = tuple(trace_curve(rescored[0], extract, held, judge))
    given = {"score": [*scores], "flag": [*flags], "flagged": as_list(flagged)}
    settings = {
        **extract.reading.settings,
        **{name: v for name, v in (*given.items(), ("low_is_outlier", low_is_outlier)) if v},
        "methods": trained,
        **({} if existing else {"base": lineup[0].name}),
        "contamination": contamination,
        "test_share": test_share,
        **auditing,
        "tolerance": None if tolerance is None and RESCORER in trained else ratio,
        "seed": seed,
    }
    return Comparison(
        methods=tuple(results),
        recommended=_recommend(results),
        tolerance=ratio,
        curve=curve,
        protected=tuple(grouped.attribute.name for grouped in extract.groups),
        label=table.get("label"),
        training_rows=int((~held).sum()),
        held_out_rows=int(held.sum()),
        features=extract.choice.kinds,
        left_out=extract.choice.left_out,
        reading=replace(
            extract.reading,
            digest=extract.reading.digest or _digest(extract),
            notes=(*extract.reading.notes, *judge.notes()),
            settings=settings,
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
