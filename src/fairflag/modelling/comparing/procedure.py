"""The comparison, from a table to its result."""

import hashlib
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from fairflag import __version__
from fairflag.arguments import CONFIDENCE, CONTAMINATION, MIN_GROUP, TOLERANCE, check_number
from fairflag.columns.options import as_list
from fairflag.errors import InputError
from fairflag.modelling.comparing.judging import Judge
from fairflag.modelling.comparing.lineup import line_up
from fairflag.modelling.comparing.result import Comparison, MethodResult
from fairflag.modelling.comparing.splitting import audit_held_out, hold_out
from fairflag.modelling.comparing.trial import Split, run_trial
from fairflag.modelling.extract import Extract, ExtractOptions, read_extract
from fairflag.progress import advance


def compare(
    data: Any,
    *,
    methods: Any = None,
    base: Any = None,
    contamination: float = CONTAMINATION,
    test_share: float = 0.3,
    unit: str | None = None,
    tolerance: float = TOLERANCE,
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
        they start from, and are measured against it.
    base
        The detector that the rescorer evens out and that the others are measured against. By
        default it is the first that ignores groups, or else an Isolation Forest.
    contamination
        The share of the training rows to flag. The threshold that does so is then kept.
    test_share
        The share of the rows to hold out.
    unit
        A column that says whose each row is. A person's rows stay on one side of the split, and
        the audits count each person once.
    tolerance, confidence, min_group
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
    auditing: dict[str, Any] = {
        "tolerance": tolerance,
        "confidence": confidence,
        "min_group": min_group,
    }
    check_number(
        "test_share", test_share, lambda share: 0.01 <= share < 1, "1% or more, below 100%"
    )
    if not as_list(table.get("protected")):
        raise InputError("Name the attributes to compare by with --protected, such as sex,age.")
    lineup = line_up(methods, base)
    detectors = [method.build(contamination, seed) for method, _ in lineup]
    extract = read_extract(data, table, unit)
    held = hold_out(extract, test_share, seed)
    features = extract.features
    split = Split(features.filter(~held), extract.protected.filter(~held), features.filter(held))
    judge = Judge(
        attributes=extract.attributes(held),
        labels=None if extract.labels is None else extract.labels.to_numpy()[held],
        audit=partial(audit_held_out, extract, held, seed=seed, **auditing),
        contamination=contamination,
        tolerance=tolerance,
        confidence=confidence,
        seed=seed,
    )
    trials = {}
    results: list[MethodResult] = []
    for (method, against), detector in zip(lineup, detectors, strict=True):
        advance(f"Training {method.title}", len(results), len(lineup))
        trials[method.name] = run_trial(method, detector, split)
        results.append(judge.judge(trials[method.name], trials[against.name]))
    settings = {
        **extract.reading.settings,
        "methods": [method.name for method, _ in lineup],
        "base": lineup[0][0].name,
        "contamination": contamination,
        "test_share": test_share,
        **auditing,
        "seed": seed,
    }
    return Comparison(
        methods=tuple(results),
        protected=tuple(grouped.attribute.name for grouped in extract.groups),
        label=table.get("label"),
        training_rows=split.features.height,
        held_out_rows=split.held_out.height,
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


def _digest(extract: Extract) -> str:
    """A frame has no bytes of its own, so the columns in use stand for it."""
    digest = hashlib.sha256()
    others = (values.to_frame() for values in (extract.labels, extract.units) if values is not None)
    for columns in (extract.features, extract.protected, *others):
        for rows in columns.iter_slices():
            digest.update(rows.write_csv().encode())
    return f"columns-sha256:{digest.hexdigest()}"
