"""Measure one method's scores and flags on the held-out rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairflag import metrics
from fairflag.arrays import Floats, Mask, Positions
from fairflag.auditing import AuditResult
from fairflag.metrics import Desideratum, FairnessEstimate, Groups
from fairflag.metrics.accuracy import furthest_from_one
from fairflag.metrics.desiderata import against_chance
from fairflag.modelling.comparing.evenness import Evenness
from fairflag.modelling.comparing.result import (
    Accuracy,
    AddedFlags,
    GroupFlags,
    MethodResult,
    ToleranceStatus,
)
from fairflag.modelling.comparing.weighing import Scales
from fairflag.modelling.methods import Method
from fairflag.modelling.trials import Trial

_WORST_STATUS_FIRST = ("not met", "unclear", "not checked", "met")


@dataclass(frozen=True, eq=False)
class HeldOutJudge:
    """The held-out rows' groups and outcomes, and the settings to judge by.

    `owners` numbers each row's person, and `turns` its split, if there were several. `rivals`
    counts the methods beside the base.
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
    turns: Positions | None = None

    @cached_property
    def evenness(self) -> Evenness:
        return Evenness(
            self.attributes, self.contamination, self.confidence, self.seed, self.min_group
        )

    @cached_property
    def scales(self) -> Scales:
        turns = np.zeros(len(self.owners), np.intp) if self.turns is None else self.turns
        return Scales(self.evenness, self.labels, self.owners, turns, self.rivals)

    def judge(self, trial: Trial, base: Trial) -> MethodResult:
        """Where there are several attributes, each measure is that of its worst one."""
        flags = trial.flags
        audit = self.audit(flags) if flags.any() and not flags.all() else None
        estimates = self.evenness.estimates(flags)
        by_attribute = [estimates[groups.name] for groups in self.attributes]
        values = np.nan_to_num([found.value for found in by_attribute], nan=math.inf)
        share = self.contamination
        return MethodResult(
            name=trial.method.name,
            title=trial.method.title,
            uses_groups=trial.method.uses_groups,
            against=base.method.name,
            flagged=int(flags.sum()),
            fairness=self.evenness.worst(flags, by_attribute),
            fairness_attribute=self.attributes[values.argmin()].name,
            fairness_by=estimates,
            group_fidelity=min(
                metrics.group_fidelity(trial.scores, base.scores, groups)
                for groups in self.attributes
            ),
            top_overlap=min(
                metrics.top_overlap(trial.scores, base.scores, groups, share=share)
                for groups in self.attributes
            ),
            rank_agreement=metrics.top_k_agreement(
                trial.scores, base.scores, math.ceil(share * len(flags))
            ),
            added=int((flags & ~base.flags).sum()),
            removed=int((base.flags & ~flags).sum()),
            groups=tuple(self._group_flags(flags, base.flags)),
            accuracy=self._accuracy(trial, base),
            added_flags=self._added_flags(flags, base.flags),
            desiderata=self._desiderata(trial, base),
            seconds=trial.seconds,
            audit=audit,
            tolerance_status=self._status(flags, list(estimates.values()), audit),
            change=None if trial is base else self.scales.gain_and_cost(trial, base),
            dropped=getattr(trial.detector, "dropped_", {}),
            notes=trial.notes,
        )

    def _status(
        self, flags: Mask, estimates: list[FairnessEstimate], audit: AuditResult | None
    ) -> ToleranceStatus:
        if any(found.high * self.tolerance < 1 for found in estimates):
            return "not met"
        evenness = self.evenness
        all_count = all(evenness.counted(flags, groups).all() for groups in evenness.divisions)
        all_within = all(found.low * self.tolerance >= 1 for found in estimates)
        has_no_disparity = audit is not None and audit.verdict != "disparity"
        return "met" if all_count and all_within and has_no_disparity else "cannot be told"

    def _group_flags(self, flags: Mask, before: Mask) -> Iterator[GroupFlags]:
        for groups in self.attributes:
            flagged = groups.count(flags)
            added = groups.count(flags & ~before)
            removed = groups.count(before & ~flags)
            is_counted = self.evenness.counted(flags, groups)
            for at, (value,) in enumerate(groups.labels):
                yield GroupFlags(
                    attribute=groups.name,
                    value=value,
                    rows=int(groups.sizes[at]),
                    flagged=int(flagged[at]),
                    added=int(added[at]),
                    removed=int(removed[at]),
                    in_fairness=bool(is_counted[at]),
                )

    def _accuracy(self, trial: Trial, base: Trial) -> Accuracy | None:
        labels = self.labels
        if labels is None:
            return None
        scores = trial.scores
        positive = labels == 1
        reviewed = trial.flags & ~np.isnan(labels)
        auc_ratios = [metrics.auc_ratio(labels, scores, groups) for groups in self.attributes]
        ap_ratios = [metrics.ap_ratio(labels, scores, groups) for groups in self.attributes]
        return Accuracy(
            auc=metrics.roc_auc(labels, scores),
            average_precision=metrics.average_precision(labels, scores),
            auc_ratio=furthest_from_one(auc_ratios),
            ap_ratio=furthest_from_one(ap_ratios),
            precision=float(positive[reviewed].mean()) if reviewed.any() else math.nan,
            positives=int(positive.sum()),
            detected=int((positive & trial.flags).sum()),
            lost=int((positive & base.flags & ~trial.flags).sum()),
            gained=int((positive & trial.flags & ~base.flags).sum()),
        )

    def _added_flags(self, flags: Mask, before: Mask) -> AddedFlags | None:
        """The added flags against as many drawn at random from those whom the base passes."""
        if self.labels is None:
            return None
        passed = ~before & ~np.isnan(self.labels)
        added = flags[passed]
        positive = self.labels[passed] == 1
        if not added.any():
            return None
        return AddedFlags(
            known=int(added.sum()),
            right=int((added & positive).sum()),
            chance_rate=float(positive.mean()),
            against_chance=against_chance(added, positive, self.confidence),
        )

    def _desiderata(self, trial: Trial, base: Trial) -> tuple[Desideratum, ...]:
        by_attribute = [
            metrics.check_desiderata(
                trial.flags,
                groups,
                labels=self.labels,
                scores=trial.scores,
                base_scores=base.scores,
                tolerance=self.tolerance,
                confidence=self.confidence,
            )
            for groups in self.attributes
        ]
        worst = (min(checks, key=_badness) for checks in zip(*by_attribute, strict=True))
        return tuple(
            _treatment_parity(check, trial.method) if check.name == "D2" else check
            for check in worst
        )


def _badness(check: Desideratum) -> tuple[int, float]:
    return _WORST_STATUS_FIRST.index(check.status), check.value


def _treatment_parity(unchecked: Desideratum, method: Method) -> Desideratum:
    """D2 cannot be measured here, since it follows from what a method is allowed to read."""
    if method.uses_groups == "when scoring":
        return replace(unchecked, status="not met", detail="It reads each person's group.")
    if method.column:
        detail = "The table cannot show whether the protected columns went into its own score."
        return replace(unchecked, status="not checked", detail=detail)
    detail = "It is never told anyone's group when it scores."
    if method.uses_groups == "inferred":
        detail += " It does infer the group from the other columns."
    return replace(unchecked, status="by construction", detail=detail)
