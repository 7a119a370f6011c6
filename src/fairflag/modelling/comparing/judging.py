"""Measure one method's scores and flags on the held-out rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.special import bdtrc

from fairflag import metrics
from fairflag.arrays import Floats, Mask
from fairflag.auditing import AuditResult
from fairflag.metrics import Desideratum, FairnessEstimate, Groups
from fairflag.metrics.accuracy import furthest_from_one
from fairflag.modelling.comparing.result import Accuracy, GroupFlags, MethodResult
from fairflag.modelling.comparing.trial import Trial

# A group that is due fewer flags often gets none by chance, which would make every Fairness 0.
FEWEST_EXPECTED_FLAGS = 5
MOST_SET_ASIDE = 0.1
SURPRISING = 0.01


@dataclass(frozen=True, eq=False)
class Judge:
    """The held-out rows' groups and outcomes, and the settings to judge by."""

    attributes: list[Groups]
    labels: Floats | None
    audit: Callable[[Mask], AuditResult]
    contamination: float
    tolerance: float
    confidence: float
    seed: int

    def judge(self, trial: Trial, against: Trial) -> MethodResult:
        """Where there are several attributes, each measure is that of its worst one."""
        audit = self.audit(trial.flags) if 0 < trial.flags.mean() < 1 else None
        estimates = [self._fairness(trial, groups) for groups in self._divisions]
        values = [estimate.value for estimate in estimates[: len(self.attributes)]]
        worst = int(np.nan_to_num(values, nan=math.inf).argmin())
        pair, share = (trial.scores, against.scores), self.contamination
        return MethodResult(
            name=trial.method.name,
            title=trial.method.title,
            uses_groups=trial.method.uses_groups,
            against=against.method.name,
            flagged=int(trial.flags.sum()),
            fairness=estimates[worst],
            fairness_attribute=self.attributes[worst].name,
            fairness_by={
                g.name: found for g, found in zip(self._divisions, estimates, strict=True)
            },
            group_fidelity=min(metrics.group_fidelity(*pair, g) for g in self.attributes),
            top_overlap=min(metrics.top_overlap(*pair, g, share=share) for g in self.attributes),
            rank_agreement=metrics.top_k_agreement(*pair, math.ceil(share * len(trial.scores))),
            added=int((trial.flags & ~against.flags).sum()),
            removed=int((against.flags & ~trial.flags).sum()),
            groups=tuple(self._group_flags(trial.flags, against.flags)),
            accuracy=self._accuracy(trial, against),
            desiderata=self._desiderata(trial, against),
            seconds=trial.seconds,
            audit=audit,
            notes=(*trial.warnings, *trial.method.notes),
        )

    def notes(self) -> Iterator[str]:
        """Say who is too few to count towards Fairness."""
        for groups in self._divisions:
            if (small := self._too_small(groups)).any():
                yield (
                    f"Fairness leaves out {small.sum():,} of the {len(groups):,} groups by "
                    f"{groups.name} ({groups.sizes[small].sum():,} held-out rows), since each is "
                    f"due fewer than {FEWEST_EXPECTED_FLAGS} flags. One that a method flags far "
                    "more than its due does count."
                )

    @cached_property
    def _divisions(self) -> list[Groups]:
        crossed = [reduce(Groups.cross, self.attributes)] if len(self.attributes) > 1 else []
        return self.attributes + crossed

    def _too_small(self, groups: Groups) -> Mask:
        """Small groups are set aside only while they hold few rows, and two others remain."""
        small = groups.sizes * self.contamination < FEWEST_EXPECTED_FLAGS
        few = groups.sizes[small].sum() <= MOST_SET_ASIDE * len(groups.codes)
        return small if few and (~small).sum() > 1 else np.zeros_like(small)

    def _counted(self, flags: Mask, groups: Groups) -> Mask:
        """A small group's burden must not hide behind its size."""
        chance = bdtrc(groups.count(flags) - 1, groups.sizes, flags.mean())
        return np.asarray(~self._too_small(groups) | (chance < SURPRISING))

    def _fairness(self, trial: Trial, groups: Groups) -> FairnessEstimate:
        rows = self._counted(trial.flags, groups)[groups.codes]
        return metrics.estimate_fairness(
            trial.flags[rows], groups.take(rows), confidence=self.confidence, seed=self.seed
        )

    def _group_flags(self, flags: Mask, before: Mask) -> Iterator[GroupFlags]:
        for groups in self.attributes:
            counts = map(groups.count, (flags, flags & ~before, before & ~flags))
            columns = (groups.sizes, *counts, self._counted(flags, groups))
            for (value,), *row in zip(groups.labels, *(c.tolist() for c in columns), strict=True):
                yield GroupFlags(groups.name, value, *row)

    def _accuracy(self, trial: Trial, against: Trial) -> Accuracy | None:
        if (labels := self.labels) is None:
            return None
        pair = labels, trial.scores
        positive, reviewed = labels == 1, trial.flags & ~np.isnan(labels)
        return Accuracy(
            auc=metrics.roc_auc(*pair),
            average_precision=metrics.average_precision(*pair),
            auc_ratio=furthest_from_one([metrics.auc_ratio(*pair, g) for g in self.attributes]),
            ap_ratio=furthest_from_one([metrics.ap_ratio(*pair, g) for g in self.attributes]),
            precision=float(positive[reviewed].mean()) if reviewed.any() else math.nan,
            positives=int(positive.sum()),
            detected=int((positive & trial.flags).sum()),
            lost=int((positive & against.flags & ~trial.flags).sum()),
            gained=int((positive & trial.flags & ~against.flags).sum()),
        )

    def _desiderata(self, trial: Trial, against: Trial) -> tuple[Desideratum, ...]:
        checks = [
            metrics.check_desiderata(
                trial.flags,
                groups,
                labels=self.labels,
                blind_flags=trial.flags,  # A trial is never shown the held-out rows' groups.
                scores=trial.scores,
                base_scores=against.scores,
                tolerance=self.tolerance,
                confidence=self.confidence,
            )
            for groups in self.attributes
        ]
        worst_first = ["not met", "unclear", "not checked", "met"]
        return tuple(
            min(found, key=lambda check: (worst_first.index(check.status), check.value))
            for found in zip(*checks, strict=True)
        )
