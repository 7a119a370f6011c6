"""Who is in the denominator and the numerator of each rate, and when a rate cannot be known."""

from collections.abc import Sequence

import numpy as np

from fairflag.arrays import Codes, Counts, Mask
from fairflag.cells import RateCounts, Rates, Share
from fairflag.columns.answers import NEGATIVE, POSITIVE, UNKNOWN
from fairflag.columns.attribute import Attribute
from fairflag.errors import InputError
from fairflag.settings.roles import Metric, Roles
from fairflag.tabulation.counting import Profiles

REVERSED = "may be reversed"
_COUNTED = {
    "false-positive-rate": "people who were not true cases were wrongly flagged",
    "false-discovery-rate": "flagged people with a known outcome were wrongly flagged",
    "miss-rate": "true cases were missed",
}
_LEFT_OUT = {
    "false-positive-rate": "Left out: outcome positive",
    "false-discovery-rate": "Left out: not flagged",
    "miss-rate": "Left out: outcome negative",
}


def rate_masks(profiles: Profiles, metric: Metric, level: int) -> tuple[Mask, Mask]:
    """The profiles in a rate's denominator, and in its numerator, with flags from `level` up."""
    flagged = profiles.level >= level
    if metric == "flag-rate":
        return np.ones_like(flagged), flagged
    if metric == "false-discovery-rate":
        outcome = profiles.outcome(level)
        return flagged & (outcome != UNKNOWN), flagged & (outcome == NEGATIVE)
    if metric == "false-positive-rate":
        negative = profiles.outcome() == NEGATIVE
        return negative, negative & flagged
    positive = profiles.outcome() == POSITIVE
    return positive, positive & ~flagged


def value_rates(
    profiles: Profiles, attributes: Sequence[Attribute], roles: Roles, level: int
) -> tuple[Rates, RateCounts]:
    """Each value's rates, so far as the known outcomes allow them."""
    flagged, outcome = profiles.level >= level, profiles.outcome()
    reviewed, wrong = rate_masks(profiles, "false-discovery-rate", level)
    is_whole = not roles.population_sample and not flagged.all()
    all_reviewed = is_whole and unflagged_reviewed(profiles, level)
    known = (outcome != UNKNOWN) & (~flagged if roles.population_sample else all_reviewed)
    masks = {
        "base_rate": (known, known & (outcome == POSITIVE)),
        "flag_rate": (np.full_like(flagged, is_whole), flagged),
    }
    if all_reviewed:
        masks["false_positive_rate"] = rate_masks(profiles, "false-positive-rate", level)
        masks["miss_rate"] = rate_masks(profiles, "miss-rate", level)
    masks["precision"] = reviewed, reviewed & ~wrong
    weights = {name: profiles.people * np.array(m) for name, m in masks.items() if m[0].any()}

    def shares(attribute: Attribute, codes: Codes, counts: Counts) -> tuple[Share, ...]:
        rows, hits = (np.bincount(codes, each).astype(np.int64).tolist() for each in counts)
        held = ((attribute.values[at], rows[at], hits[at]) for at in np.unique(codes))
        return tuple(Share(value, n, k, k / n if n else None) for value, n, k in held)

    return {
        attribute.name: {name: shares(attribute, codes, counts) for name, counts in weights.items()}
        for attribute, codes in zip(attributes, profiles.codes.T, strict=True)
        if weights
    }, RateCounts(profiles.codes, list(weights.values()))


def unflagged_doubt(profiles: Profiles, level: int) -> str | None:
    """Why the outcomes of unflagged people cannot be trusted, if they cannot."""
    flagged, known = profiles.level >= level, profiles.outcome() != UNKNOWN
    shares = [
        _people(profiles, side & known) / max(1, _people(profiles, side))
        for side in (flagged, ~flagged)
    ]
    if not min(shares) or min(shares) < max(shares) / 2:
        return (
            f"the outcome is known for {shares[0]:.0%} of flagged people and {shares[1]:.0%} of "
            "the others, so those reviewed do not stand for everyone"
        )
    return None


def unflagged_reviewed(profiles: Profiles, level: int) -> bool:
    """Whether somebody surely looked at unflagged people, since some of them proved positive."""
    missed = (profiles.level < level) & (profiles.outcome() == POSITIVE)
    return bool(missed.any()) and not unflagged_doubt(profiles, level)


def check_rate(profiles: Profiles, roles: Roles, level: int) -> list[str]:
    """Refuse a rate that cannot be known or compared, and give notes on one that can."""
    everyone, flagged = int(profiles.people.sum()), _people(profiles, profiles.level >= level)
    # An extract of alerts alone still shows how many of them proved wrong.
    only_alerts = flagged == everyone and roles.metric == "false-discovery-rate"
    if flagged in (0, everyone) and not only_alerts:
        raise InputError(
            f"{'Everybody' if flagged else 'Nobody'} is flagged ({flagged:,} of {everyone:,}), so "
            "there is nothing to audit. The table needs both flagged and unflagged people."
        )
    if roles.metric == "flag-rate":
        if 2 * flagged <= everyone or roles.population_sample:
            return []
        return [_reversal(f"More than half are flagged ({flagged:,} of {everyone:,})", roles)]
    if roles.metric != "false-discovery-rate" and (doubt := unflagged_doubt(profiles, level)):
        raise InputError(
            f"The {roles.metric} needs the outcomes of people who were not flagged, but {doubt}. "
            "Audit the flag-rate or the false-discovery-rate, with --metric."
        )
    below, above = (_people(profiles, mask) for mask in rate_masks(profiles, roles.metric, level))
    counts = f"{above:,} of the {below:,} {_COUNTED[roles.metric]}"
    if above in (0, below):
        raise InputError(f"There is no {roles.metric} to compare between groups: {counts}.")
    return [*_outcome_notes(profiles, roles, level), f"The {roles.metric} is audited: {counts}."]


def _outcome_notes(profiles: Profiles, roles: Roles, level: int) -> list[str]:
    """Reviewed cases are often mostly alerts, so here the outcomes show a reversed flag."""
    if unflagged_doubt(profiles, level):
        return []
    flagged, outcome = profiles.level >= level, profiles.outcome()
    hits, misses = (
        _people(profiles, side & (outcome == POSITIVE))
        / _people(profiles, side & (outcome != UNKNOWN))
        for side in (flagged, ~flagged)
    )
    if misses > hits:
        sign = f"Outcomes are positive for {hits:.0%} of the flagged and {misses:.0%} of the others"
        return [_reversal(sign, roles)]
    if not misses and roles.metric == "false-positive-rate":
        return [
            "No unflagged person has a positive outcome. If that is because nobody looked, their "
            "outcomes are unknown: leave them empty, and audit the false-discovery-rate."
        ]
    return []


def _reversal(sign: str, roles: Roles) -> str:
    culprit, mend = ("score", "--low-is-outlier") if roles.score else ("flag", "--flagged")
    return f"{sign}, so the {culprit} {REVERSED}. See {mend}."


def left_out(profiles: Profiles, metric: Metric, level: int) -> list[tuple[str, int]]:
    """The people who are not in a rate's denominator, by reason."""
    if metric == "flag-rate":
        return []
    outside = ~rate_masks(profiles, metric, level)[0]
    if metric == "false-discovery-rate":
        unknown = outside & (profiles.level >= level)
    else:
        unknown = profiles.outcome() == UNKNOWN
    return [
        ("Left out: outcome unknown", _people(profiles, unknown)),
        (_LEFT_OUT[metric], _people(profiles, outside & ~unknown)),
    ]


def _people(profiles: Profiles, mask: Mask) -> int:
    return int(profiles.people[mask].sum())
