"""What the rescorer would catch at other tolerances, and what knowing the groups would."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fairflag.arrays import Floats, Mask
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.rescorer import Divisions, Evening, FairRescorer, needs_evening
from fairflag.modelling.comparing.judging import HeldOutJudge
from fairflag.modelling.comparing.result import CurvePoint
from fairflag.modelling.comparing.splitting import Split, in_table_order, top_flags, turns_of
from fairflag.modelling.extract import Extract
from fairflag.modelling.trials import Trial, inputs_of
from fairflag.progress import advance

TOLERANCES = (1.0, 1.25, 1.6, 2.0, 3.0)  # From equal rates to about what an uneven base has.


@dataclass(frozen=True, eq=False)
class _Turn:
    """One split's rescorer, with each row's score before evening and its chance of each group."""

    rescorer: FairRescorer
    split: Split
    flags_due: int
    scores: Floats
    divisions: Divisions
    inferred_groups: Floats
    true_groups: Floats

    @classmethod
    def of(cls, trial: Trial, split: Split, extract: Extract, flags_due: int) -> "_Turn":
        rescorer = trial.detector
        table = inputs_of(trial.method, extract)
        training_groups = Protected(tuple(extract.attributes(split.training)))
        divisions = Divisions.of(training_groups, rescorer.contamination)
        everyone = Protected(tuple(extract.attributes())).crossed
        # A combination that training never saw is taken to be like everybody.
        cells = divisions.cells
        chances = np.tile(cells.sizes / cells.sizes.sum(), (len(everyone), 1))
        chances[everyone.codes[split.training]] = np.eye(len(cells))[cells.codes]
        return cls(
            rescorer=rescorer,
            split=split,
            flags_due=flags_due,
            scores=rescorer.uneven_score(table),
            divisions=divisions,
            inferred_groups=rescorer.inferred_groups(table),
            true_groups=chances[everyone.codes],
        )

    def flags(self, chances: Floats, tolerance: float) -> Mask:
        """Solve for the offsets again, and flag as many judged rows as the base does."""
        training, judged = self.split
        share = self.rescorer.contamination
        known = self.scores[training]
        scores = self.scores[judged]
        if chances.size and needs_evening(known, self.divisions, share, tolerance):
            shortlist = self.rescorer.shortlist
            evening = Evening.fit(
                known, chances[training], self.divisions, share, tolerance, shortlist
            )
            scores = evening.apply(scores, chances[judged])
        return top_flags(scores, self.flags_due)


def trace_curve(
    trials: Sequence[Trial],
    splits: Sequence[Split],
    extract: Extract,
    base: Trial,
    judge: HeldOutJudge,
) -> Iterator[CurvePoint]:
    """The rescorer of each split's trial at each tolerance. Only its offsets are fitted again."""
    row_turns = turns_of(splits)
    flags_due = np.bincount(row_turns[row_turns >= 0], base.flags).astype(int)
    turns = [
        _Turn.of(trial, split, extract, int(due))
        for trial, split, due in zip(trials, splits, flags_due, strict=True)
    ]
    worth_catching = base.flags if judge.labels is None else judge.labels == 1

    def measure(parts: list[Mask]) -> tuple[float, int]:
        flags = in_table_order(parts, row_turns)
        fairness = judge.evenness.fairness(flags)
        return 1 / fairness if fairness else math.inf, int((flags & worth_catching).sum())

    tolerances = sorted({*TOLERANCES, float(turns[0].rescorer.tolerance)})
    for done, tolerance in enumerate(tolerances):
        advance("Trying other tolerances", done, len(tolerances))
        ratio, caught = measure([turn.flags(turn.inferred_groups, tolerance) for turn in turns])
        true_ratio, true_caught = measure(
            [turn.flags(turn.true_groups, tolerance) for turn in turns]
        )
        yield CurvePoint(tolerance, ratio, caught, true_ratio, true_caught)
