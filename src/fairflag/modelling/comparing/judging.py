"""Measure one method's scores and flags on the held-out rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy.special import bdtr, bdtrc

from fairflag import metrics
from fairflag.arrays import Floats, Mask, Positions
from fairflag.auditing import AuditResult
from fairflag.metrics import Desideratum, FairnessEstimate, Groups
from fairflag.metrics.accuracy import furthest_from_one
from fairflag.metrics.ranking import share_changed
from fairflag.modelling.comparing.result import (
    Accuracy,
    GainAndCost,
    GroupFlags,
    MethodResult,
    ToleranceStatus,
)
from fairflag.modelling.trials import Trial

# A group that is due fewer flags often gets none by chance, which would make every Fairness 0.
FEWEST_EXPECTED_FLAGS = 5
MOST_SET_ASIDE = 0.1
SURPRISING = 0.01
LEAST_GAIN, MOST_COST = 0.05, 0.25
DRAWS, BLOCKS = 2_000, 1_000


@dataclass(frozen=True, eq=False)
class HeldOutJudge:
    """The held-out rows' groups and outcomes, and the settings to judge by.

    `owners` numbers each row's person, and `rivals` counts the methods beside the base.
    """

    attributes: list[Groups]
    labels: Floats | None
    audit: Callable[[Mask], AuditResult]
    contamination: float
    tolerance: float
    confidence: float
    seed: int
    owners: Positions
    rivals: int = 1
    min_group: int = 1

    def judge(self, trial: Trial, against: Trial) -> MethodResult:
        """Where there are several attributes, each measure is that of its worst one."""
        audit = self.audit(trial.flags) if 0 < trial.flags.mean() < 1 else None
        estimates = {groups.name: self._fairness(trial.flags, groups) for groups in self._divisions}
        singly = [estimates[groups.name] for groups in self.attributes]
        worst = int(np.nan_to_num([found.value for found in singly], nan=math.inf).argmin())
        pair, share = (trial.scores, against.scores), self.contamination
        accuracy = self._accuracy(trial, against)
        return MethodResult(
            name=trial.method.name,
            title=trial.method.title,
            uses_groups=trial.method.uses_groups,
            against=against.method.name,
            flagged=int(trial.flags.sum()),
            fairness=self._worst(trial.flags, singly),
            fairness_attribute=self.attributes[worst].name,
            fairness_by=estimates,
            group_fidelity=min(metrics.group_fidelity(*pair, g) for g in self.attributes),
            top_overlap=min(metrics.top_overlap(*pair, g, share=share) for g in self.attributes),
            rank_agreement=metrics.top_k_agreement(*pair, math.ceil(share * len(trial.scores))),
            added=int((trial.flags & ~against.flags).sum()),
            removed=int((against.flags & ~trial.flags).sum()),
            groups=tuple(self._group_flags(trial.flags, against.flags)),
            accuracy=accuracy,
            desiderata=self._desiderata(trial, against),
            seconds=trial.seconds,
            audit=audit,
            tolerance_status=self._status(trial.flags, list(estimates.values()), audit),
            change=None if trial is against else self._change(trial, against, accuracy),
            dropped=getattr(trial.detector, "dropped_", {}),
            notes=trial.notes,
        )

    def fairness(self, flags: Mask) -> float:
        """Fairness on the worst attribute."""
        lowest = self._lowest(flags, lambda groups: groups.count(flags))
        return float(lowest) if 0 < flags.mean() < 1 else math.nan

    def notes(self) -> Iterator[str]:
        """Say who is too few to count towards Fairness."""
        for groups in self._divisions:
            if (small := self._too_small(groups)).any():
                yield (
                    f"Fairness leaves out {small.sum():,} of the {len(groups):,} groups by "
                    f"{groups.name} ({groups.sizes[small].sum():,} held-out rows), since each is "
                    f"due fewer than {FEWEST_EXPECTED_FLAGS} flags. One that a method flags far "
                    f"more than its due does count, if it has {self.min_group:,} rows."
                )

    @cached_property
    def _divisions(self) -> list[Groups]:
        crossed = [reduce(Groups.cross, self.attributes)] if len(self.attributes) > 1 else []
        return self.attributes + crossed

    def _too_small(self, groups: Groups) -> Mask:
        """Small groups are set aside only while they hold few rows, and two others remain."""
        small = groups.sizes * self.contamination < FEWEST_EXPECTED_FLAGS
        few = groups.sizes[small].sum() <= MOST_SET_ASIDE * len(groups.codes)
        return np.asarray(small & (few and (~small).sum() > 1) | (groups.sizes < self.min_group))

    def _counted(self, flags: Mask, groups: Groups) -> Mask:
        """A small group's burden must not hide behind its size."""
        chance = bdtrc(groups.count(flags) - 1, groups.sizes, flags.mean())
        is_private = groups.sizes < self.min_group  # Fairness would give its rate away.
        return np.asarray(~self._too_small(groups) | (chance < SURPRISING) & ~is_private)

    def _fairness(self, flags: Mask, groups: Groups) -> FairnessEstimate:
        rows = self._counted(flags, groups)[groups.codes]
        settings: dict[str, Any] = {"confidence": self.confidence, "seed": self.seed}
        return metrics.estimate_fairness(flags[rows], groups.take(rows), **settings)

    def _lowest(self, flags: Mask, count: Callable[[Groups], Any]) -> Any:
        """The worst attribute's Fairness for each row of counts, over the groups that count."""
        found = [np.nan]
        for groups in (each for each in self.attributes if self._counted(flags, each).sum() > 1):
            rates = (count(groups) / groups.sizes)[..., self._counted(flags, groups)]
            found.append(rates.min(axis=-1) / np.maximum(rates.max(axis=-1), 1e-300))
        return reduce(np.fmin, found)

    def _worst(self, flags: Mask, estimates: list[FairnessEstimate]) -> FairnessEstimate:
        """Any attribute may be the worst in truth, and by chance."""
        known = [astuple(found) for found in estimates if not math.isnan(found.value)]
        if len(known) < 2:
            return FairnessEstimate(*known[0]) if known else estimates[0]
        deal = np.random.default_rng(self.seed).multivariate_hypergeometric
        ceiling = self._lowest(flags, lambda groups: deal(groups.sizes, flags.sum(), DRAWS)).mean()
        value, low, high, _ = map(min, zip(*known, strict=True))
        return FairnessEstimate(value, low, high, float(ceiling))

    def _status(
        self, flags: Mask, estimates: list[FairnessEstimate], audit: Any
    ) -> ToleranceStatus:
        if any(found.high * self.tolerance < 1 for found in estimates):
            return "not met"
        all_count = all(self._counted(flags, groups).all() for groups in self._divisions)
        is_met = all_count and all(found.low * self.tolerance >= 1 for found in estimates)
        is_met &= audit is not None and audit.verdict != "disparity"
        return "met" if is_met else "cannot be told"

    def _gain_p_value(self, flags: Mask, before: Mask) -> float:
        """A paired permutation test, which swaps the two methods' flags for blocks of people."""
        rng = np.random.default_rng(self.seed)
        blocks = (rng.permutation(self.owners.max() + 1) % BLOCKS)[self.owners]
        signs = rng.choice([-1.0, 1.0], (DRAWS + 1, BLOCKS))
        signs[0] = 1  # What was observed.

        def count(groups: Groups) -> Any:
            moves = np.zeros((BLOCKS, len(groups)))
            np.add.at(moves, (blocks, groups.codes), 1.0 * flags - before)
            swapped = np.multiply.outer([1, -1], signs @ moves)
            return (groups.count(flags) + groups.count(before) + swapped) / 2

        gains = np.abs(np.subtract(*self._lowest(flags | before, count)))
        return float(np.mean(gains >= gains[0] - 1e-12))

    def _change(self, trial: Trial, base: Trial, found: Accuracy | None) -> GainAndCost:
        gain = self.fairness(trial.flags) - self.fairness(base.flags)
        gain_p = gain if math.isnan(gain) else self._gain_p_value(trial.flags, base.flags)
        pair = trial.scores, base.scores
        cost = max(share_changed(*pair, g, self.contamination) for g in self.attributes)
        cost_p = math.nan
        if found and (before := found.detected + found.lost - found.gained):
            # Extra flags catch more whatever their merit, so they earn no credit.
            cost = 1 - found.detected / before / max(1, trial.flags.sum() / base.flags.sum())
            moved = sorted([found.lost, found.gained])
            cost_p = min(1.0, 2 * bdtr(moved[0], sum(moved), 0.5))  # McNemar's exact test.
        figures = gain, gain_p, float(cost), float(cost_p)
        if not (gain >= LEAST_GAIN and gain_p * self.rivals < 1 - self.confidence):
            return GainAndCost(*figures, "no clear gain")
        # Any rates can be evened by flagging most people.
        is_cheap = cost <= min(gain, MOST_COST) and trial.flags.sum() <= 2 * base.flags.sum()
        return GainAndCost(*figures, "worth it" if is_cheap else "costs too much")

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
