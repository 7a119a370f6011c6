"""What `compare` returns. Every figure is measured on rows that no method was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from fairflag.arguments import MIN_GROUP
from fairflag.cells import Reading
from fairflag.errors import InputError
from fairflag.io.strict_json import json_fields
from fairflag.metrics import Desideratum, FairnessEstimate
from fairflag.metrics.desiderata import AgainstChance
from fairflag.modelling.methods import GroupUse
from fairflag.presented import Presented

if TYPE_CHECKING:
    import polars as pl

    from fairflag.auditing import AuditResult
    from fairflag.report.blocks import Form, Report

SCHEMA_VERSION = 1
ToleranceStatus = Literal["met", "not met", "cannot be told"]
Worth = Literal["worth it", "too close to call", "costs too much", "no clear gain"]


@dataclass(frozen=True)
class GroupFlags:
    """A method's flags among the rows with one value of one protected attribute.

    `added` rows are flagged only by the method, and `removed` ones only by the one that it is
    measured against. `in_fairness` is false for a group too small to count towards Fairness.
    """

    attribute: str
    value: str | None
    rows: int
    flagged: int
    added: int
    removed: int
    in_fairness: bool


@dataclass(frozen=True)
class Accuracy:
    """A method against the known outcomes.

    Of the `positives`, it flags `detected`. It misses `lost` that the method it is measured
    against had found, and finds `gained` that that one had missed.
    """

    auc: float
    average_precision: float
    auc_ratio: float
    ap_ratio: float
    precision: float
    positives: int
    detected: int
    lost: int
    gained: int


@dataclass(frozen=True)
class AddedFlags:
    """The flags that a method adds to the base's, of which `known` have an outcome.

    `right` of those are true cases. `chance_rate` is the share of true cases among all whom the
    base does not flag, which is what flags added at random would find.
    """

    known: int
    right: int
    chance_rate: float
    against_chance: AgainstChance


@dataclass(frozen=True)
class GainAndCost:
    """A method's gain and cost against the base, each tested on the same people.

    `gain` is its Fairness less the base's. `cost` is the share of the base's true cases by which
    it falls short, at no more flags than the base. Without a label it is the share of each group's
    top rows that change, and has no test. Its range allows for chance and for the splits' spread.
    """

    gain: float
    gain_p_value: float
    cost: float
    cost_low: float
    cost_high: float
    cost_p_value: float
    verdict: Worth


@dataclass(frozen=True)
class CurvePoint:
    """The rescorer at one `tolerance`, beside thresholds within the `true_` groups.

    `ratio` is the highest flag rate over the lowest, on the worst attribute. `caught` counts true
    cases or, without a label, the base's flags that remain. Each has as many flags as the base.
    """

    tolerance: float
    ratio: float
    caught: int
    true_ratio: float
    true_caught: int


@dataclass(frozen=True)
class MethodResult:
    """One method's line in a comparison.

    Attributes
    ----------
    name, title
        As it is asked for, and as it is shown.
    uses_groups
        "inferred" means that it estimates each row's group from the other columns when it scores,
        and "when scoring" that it reads the group itself.
    against
        The name of the base, which fidelity, overlap, moved flags and `change` refer to.
    fairness, fairness_attribute
        Fairness on the attribute where it is lowest.
    fairness_by
        Fairness on each attribute, and on their crossing under a key such as ``"race & sex"``.
    added, removed
        The flags moved: rows flagged only by this method, and only by `against`.
    tolerance_status
        Whether the flag rates of all values and intersections are within the tolerance.
    added_flags
        How often the added flags are right. None without outcomes for any of them.
    dropped, notes
        As `fairflag.detectors.DropColumns.dropped_`, and what training said, in the first split.
    seconds
        The time to train and to score in all splits, with any compilation.
    fit_settings
        The keywords with which `fairflag.fit` trains this very method, if it can.
    audit
        A fresh `fairflag.audit` of the flags, since evening out one group can burden another.
        None if the method flagged nobody or everybody.
    """

    name: str
    title: str
    uses_groups: GroupUse
    against: str
    flagged: int
    fairness: FairnessEstimate
    fairness_attribute: str
    fairness_by: Mapping[str, FairnessEstimate]
    group_fidelity: float
    top_overlap: float
    rank_agreement: float
    added: int
    removed: int
    groups: tuple[GroupFlags, ...]
    accuracy: Accuracy | None
    added_flags: AddedFlags | None
    desiderata: tuple[Desideratum, ...]
    seconds: float
    audit: "AuditResult | None"
    tolerance_status: ToleranceStatus
    change: GainAndCost | None
    dropped: Mapping[str, float]
    notes: tuple[str, ...] = ()
    fit_settings: Mapping[str, Any] | None = None


@dataclass(frozen=True, repr=False)
class Comparison(Presented):
    """Detectors judged on rows that they were not trained on.

    ``comparison["fairod"]`` gives one method. A figure that the rows cannot give is NaN.

    Attributes
    ----------
    methods
        The base comes first.
    recommended
        The name of the method whose gain most exceeds its cost, if any is worth it.
    as_good
        Other methods that are worth it, and too close to the recommended one to call.
    splits, training_rows
        How many times each method was trained, and on how many rows the first time. Both are 0 if
        existing scores or flags were compared as they are.
    held_out_rows
        The rows that were judged, each in one of the splits. Every figure is over all of them.
    features
        Each column that the detectors read, as a "number" or a "category".
    left_out
        Each other column, with the reason.
    reading
        The source, its digest, what was assumed, and the settings, the seed among them.
    version
        Of fairflag.
    """

    methods: tuple[MethodResult, ...]
    recommended: str | None
    as_good: tuple[str, ...]
    tolerance: float
    curve: tuple[CurvePoint, ...]
    protected: tuple[str, ...]
    label: str | None
    splits: int
    training_rows: int
    held_out_rows: int
    features: Mapping[str, str]
    left_out: Mapping[str, str]
    reading: Reading
    version: str

    def __getitem__(self, name: str) -> MethodResult:
        for method in self.methods:
            if method.name == name:
                return method
        names = ", ".join(method.name for method in self.methods)
        raise InputError(f"{name!r} was not compared. These were: {names}.")

    @property
    def hide_under(self) -> int:
        """A report tells nothing of the flags of fewer people than this."""
        settings = self.reading.settings
        return int(settings.get("hide_under") or settings.get("min_group", MIN_GROUP))

    def present(self, form: "Form", **shown: bool) -> "Report":
        from fairflag.report.comparison.report import comparison_report

        return comparison_report(self, form, **shown)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strict JSON values: NaN is None, and infinity is ``"inf"``."""
        return {"schema_version": SCHEMA_VERSION, **json_fields(self)}

    def to_frame(self) -> "pl.DataFrame":
        """The main figures, with a row for each method."""
        import polars as pl

        return pl.DataFrame([_row(method) for method in self.methods]).fill_nan(None)

    def plot(self, kind: str = "fairness", ax: Any = None) -> Any:
        """Draw "fairness", "fidelity", "accuracy" or "curve", and return the Matplotlib axes."""
        from fairflag.report.comparison.charts import plot_comparison

        return plot_comparison(self, kind, ax)

    def __repr__(self) -> str:
        names = ", ".join(method.name for method in self.methods)
        return f"<Comparison of {names} on {self.held_out_rows:,} held-out rows>"


def _row(method: MethodResult) -> dict[str, Any]:
    return {
        "method": method.name,
        "against": method.against,
        "flagged": method.flagged,
        "fairness": method.fairness.value,
        "fairness_low": method.fairness.low,
        "fairness_high": method.fairness.high,
        "fairness_ceiling": method.fairness.ceiling,
        "group_fidelity": method.group_fidelity,
        "top_overlap": method.top_overlap,
        "added": method.added,
        "removed": method.removed,
        **(vars(method.accuracy) if method.accuracy else {}),
        "gain": method.change and method.change.gain,
        "cost": method.change and method.change.cost,
        "cost_low": method.change and method.change.cost_low,
        "cost_high": method.change and method.change.cost_high,
        "tolerance_status": method.tolerance_status,
        "seconds": method.seconds,
        "verdict": method.audit.verdict if method.audit else None,
    }
