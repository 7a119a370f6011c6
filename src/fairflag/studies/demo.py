"""The plan of `fairflag demo`, for the table that `fairflag.datasets.flagged_claims` gives."""

from importlib.util import find_spec

from fairflag.datasets.claims import CLAIM_ATTRIBUTES, CLAIM_FEATURES
from fairflag.settings.plans import Part, Plan

_INTRODUCTION = (
    "An Isolation Forest flags the most unusual 5% of benefit claims, and never sees anyone's sex, "
    "age or birthplace. The claims are simulated, with fraud equally common in every group. Young "
    "women born abroad hold more short jobs, which is innocent, but unusual."
)
# The group that the audit finds, which the later parts explain and even out.
_BURDENED = {"sex": "female", "age": "18-34", "birthplace": "abroad"}


def can_train_fairod() -> bool:
    """FairOD needs the `train` extra, and the rest of the demo none."""
    return all(map(find_spec, ("jax", "optax")))


def demo_plan() -> Plan:
    """Audit a detector, explain its gap, describe whom it flags, and try to do better."""
    audit = Part("audit", "Whom does it flag too often?", keywords={"flag": "alert"})
    why = {"flag": "alert", "features": CLAIM_FEATURES, "group": _BURDENED}
    descriptors = Part(
        "frontier",
        "Davidson and Ravi's descriptors",
        comment="A descriptor is a list of protected values, or of pairs of them, joined by “or”.",
        keywords={"flag": "alert", "cross": 2},
    )
    return Plan(
        title="A fraud detector, on simulated benefit claims",
        author="the fairflag project",
        comment=_INTRODUCTION,
        keywords={"protected": CLAIM_ATTRIBUTES, "label": "fraud"},
        parts=(audit, Part("explain", "Why?", keywords=why), descriptors, _comparison()),
    )


def _comparison() -> Part:
    is_burdened = " and ".join(f"{column}={value}" for column, value in _BURDENED.items())
    methods = ["rescorer", "fairod"] if can_train_fairod() else ["rescorer"]
    return Part(
        "compare",
        "FairOD beside the rescorer" if can_train_fairod() else "The rescorer",
        comment=(
            "Each method evens out the group that the audit found against everyone else. The "
            "rescorer also learns from the frauds that are known, and so it catches more. It "
            "infers groups from the other columns, which some laws treat as using them."
        ),
        keywords={
            "derive": [f"group=young women born abroad if {is_burdened}", "group=everyone else"],
            "protected": "group",
            "score": "risk",
            "features": CLAIM_FEATURES,
            "methods": methods,
            # One training on a fifth of the claims keeps the demo short.
            "splits": 1,
            "test_share": 0.8,
        },
    )
