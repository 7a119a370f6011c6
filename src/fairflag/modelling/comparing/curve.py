"""What the rescorer would catch at other tolerances, and what knowing the groups would."""

from collections.abc import Iterator

import numpy as np

from fairflag.arrays import Floats, Mask
from fairflag.detectors.algorithms.offsets import fit_offsets, is_within, rescore
from fairflag.detectors.base import threshold_for
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.rescorer import divide
from fairflag.modelling.comparing.judging import HeldOutJudge
from fairflag.modelling.comparing.result import CurvePoint
from fairflag.modelling.extract import Extract
from fairflag.modelling.trials import Trial
from fairflag.progress import advance

TOLERANCES = (1.0, 1.25, 1.6, 2.0, 3.0)


def trace_curve(
    trial: Trial, extract: Extract, held: Mask, judge: HeldOutJudge
) -> Iterator[CurvePoint]:
    """Solve for the rescorer's offsets again at each tolerance. Nothing else is refitted."""
    rescorer, table = trial.detector, extract.inputs(trial.method.column)
    share, base = rescorer.contamination, rescorer.base_.outlier_score(table)
    cells, divisions = divide(Protected(tuple(extract.attributes(~held))), share)
    everyone = Protected(tuple(extract.attributes())).crossed
    # A combination that training never saw gets the first group's threshold.
    cell_of = np.zeros(len(everyone), np.intp)
    cell_of[everyone.codes[~held]] = cells.codes
    true_groups = np.eye(len(cells))[cell_of[everyone.codes]]
    inferred_groups, unmoved = rescorer.inferred_groups(table), base > rescorer.base_threshold_
    cases = unmoved[held] if judge.labels is None else judge.labels == 1

    def measure(chances: Floats, tolerance: float) -> tuple[float, int]:
        flags = unmoved
        if not is_within(tolerance, unmoved[~held], divisions):
            moves = fit_offsets(base[~held], chances[~held], divisions, share, tolerance)
            scores = rescore(base, chances, *moves)
            flags = scores > threshold_for(scores[~held], share)
        fairness = judge.fairness(flags[held])
        return 1 / fairness if fairness else np.inf, int((flags[held] & cases).sum())

    tolerances = sorted({*TOLERANCES, float(rescorer.tolerance)})
    for done, ratio in enumerate(tolerances):
        advance("Trying other tolerances", done, len(tolerances))
        yield CurvePoint(ratio, *measure(inferred_groups, ratio), *measure(true_groups, ratio))
