"""Who is in the denominator and the numerator of each rate, and when a rate cannot be known."""

import re
from collections.abc import Sequence

import numpy as np

from fairflag.arrays import Codes, Mask
from fairflag.cells import RateCounts, Rates, Share
from fairflag.columns.answers import NEGATIVE, POSITIVE, UNKNOWN
from fairflag.columns.attribute import Attribute
from fairflag.designs.design import Design
from fairflag.errors import InputError, mention
from fairflag.settings.roles import Metric, Roles
from fairflag.tabulation.counting import Profiles
from fairflag.tallies import Tally

REVERSED = "may be reversed"
# If outcomes are known under half as often on one side of the flag, those known were picked.
_LEAST_REVIEWED_RATIO = 0.5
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
    profiles: Profiles, attributes: Sequence[Attribute], roles: Roles, level: int, design: Design
) -> tuple[Rates, RateCounts]:
    """Each value's rates, so far as the known outcomes allow them."""
    masks = _known_rates(profiles, roles, level)
    tallies = {name: profiles.tally(*rate) for name, rate in masks.items() if rate[0].any()}
    rates = {}
    if tallies:
        for attribute, codes in zip(attributes, profiles.codes.T, strict=True):
            rates[attribute.name] = {
                name: _shares(attribute, codes, tally, design) for name, tally in tallies.items()
            }
    counts = [np.array([tally.rows, tally.hits]) for tally in tallies.values()]
    return rates, RateCounts(profiles.codes, counts)


def _known_rates(profiles: Profiles, roles: Roles, level: int) -> dict[str, tuple[Mask, Mask]]:
    """The denominator and the numerator of each rate. An empty denominator means unknown."""
    flagged = profiles.level >= level
    outcome = profiles.outcome()
    holds_everyone = not roles.population_sample and not flagged.all()
    all_reviewed = holds_everyone and unflagged_reviewed(profiles, level)
    # The base rate needs people who stand for everyone: a random sample, or all of them.
    stands_for_everyone = ~flagged if roles.population_sample else all_reviewed
    known = (outcome != UNKNOWN) & stands_for_everyone
    masks = {
        "base_rate": (known, known & (outcome == POSITIVE)),
        "flag_rate": (np.full_like(flagged, holds_everyone), flagged),
    }
    if all_reviewed:
        masks["false_positive_rate"] = rate_masks(profiles, "false-positive-rate", level)
        masks["miss_rate"] = rate_masks(profiles, "miss-rate", level)
    reviewed, wrong = rate_masks(profiles, "false-discovery-rate", level)
    masks["precision"] = (reviewed, reviewed & ~wrong)
    return masks


def _shares(attribute: Attribute, codes: Codes, tally: Tally, design: Design) -> tuple[Share, ...]:
    heads = tally.added_up(codes.astype(np.int64), len(attribute.values))
    analysed = design.analysed(heads)
    shares = []
    for code in np.unique(codes):
        rows = int(heads.rows[code])
        rate = float(analysed.hits[code] / analysed.rows[code]) if rows else None
        shares.append(Share(attribute.values[code], rows, int(heads.hits[code]), rate))
    return tuple(shares)


def unflagged_doubt(profiles: Profiles, level: int) -> str | None:
    """Why the outcomes of unflagged people cannot be trusted, if they cannot."""
    flagged = profiles.level >= level
    known = profiles.outcome() != UNKNOWN
    of_flagged = _share(profiles, known, among=flagged)
    of_others = _share(profiles, known, among=~flagged)
    lesser, greater = sorted([of_flagged, of_others])
    if not lesser or lesser < _LEAST_REVIEWED_RATIO * greater:
        return (
            f"the outcome is known for {of_flagged:.0%} of flagged people and {of_others:.0%} of "
            "the others, so those reviewed do not stand for everyone"
        )
    return None


def unflagged_reviewed(profiles: Profiles, level: int) -> bool:
    """Whether somebody surely looked at unflagged people, since some of them proved positive."""
    missed = (profiles.level < level) & (profiles.outcome() == POSITIVE)
    return bool(missed.any()) and not unflagged_doubt(profiles, level)


def check_rate(profiles: Profiles, roles: Roles, level: int) -> list[str]:
    """Refuse a rate that cannot be known or compared, and give notes on one that can."""
    everyone = int(profiles.people.sum())
    flagged = _people(profiles, profiles.level >= level)
    # An extract of alerts alone still shows how many of them proved wrong.
    only_alerts = flagged == everyone and roles.metric == "false-discovery-rate"
    if flagged in (0, everyone) and not only_alerts:
        raise InputError(
            f"{'Everybody' if flagged else 'Nobody'} is flagged ({flagged:,} of {everyone:,}), so "
            "there is nothing to audit. The table needs both flagged and unflagged people."
        )
    has_no_flag = roles.takes_every_cut and not roles.has_a_cut
    if roles.metric == "flag-rate":
        is_beside_a_population = roles.population_sample or roles.population is not None
        if 2 * flagged <= everyone or is_beside_a_population or has_no_flag:
            return []
        hint = _reversal(f"More than half are flagged ({flagged:,} of {everyone:,})", roles)
        # Checked cases beside a small control sample look just so, and their gaps look too small.
        sample = f"If the others are only a random sample, see {mention('population_sample')}."
        return [hint if roles.score else f"{hint} {sample}"]
    if roles.metric != "false-discovery-rate" and (doubt := unflagged_doubt(profiles, level)):
        raise InputError(
            f"The {roles.metric} needs the outcomes of people who were not flagged, but {doubt}. "
            f"Audit the flag-rate or the false-discovery-rate, with {mention('metric')}."
        )
    in_rows, in_hits = rate_masks(profiles, roles.metric, level)
    rows = _people(profiles, in_rows)
    hits = _people(profiles, in_hits)
    counts = f"{hits:,} of the {rows:,} {_COUNTED[roles.metric]}"
    if hits in (0, rows) and has_no_flag:
        raise InputError(
            "Combinations are searched at one cut, and where about a quarter are flagged, "
            f"{counts}. Give another cut, as with {mention('top', '5%')}."
        )
    if hits in (0, rows):
        raise InputError(f"There is no {roles.metric} to compare between groups: {counts}.")
    audited = f"The {roles.metric} is audited" + ("." if has_no_flag else f": {counts}.")
    return [*_outcome_notes(profiles, roles, level), audited]


def _outcome_notes(profiles: Profiles, roles: Roles, level: int) -> list[str]:
    """Reviewed cases are often mostly alerts, so here the outcomes show a reversed flag."""
    if unflagged_doubt(profiles, level):
        return []
    flagged = profiles.level >= level
    outcome = profiles.outcome()
    known = outcome != UNKNOWN
    of_flagged = _share(profiles, outcome == POSITIVE, among=flagged & known)
    of_others = _share(profiles, outcome == POSITIVE, among=~flagged & known)
    if of_others > of_flagged:
        sign = (
            f"Outcomes are positive for {of_flagged:.0%} of the flagged and {of_others:.0%} of "
            "the others"
        )
        return [_reversal(sign, roles)]
    if not of_others and roles.metric == "false-positive-rate":
        return [
            "No unflagged person has a positive outcome. If that is because nobody looked, their "
            "outcomes are unknown: leave them empty, and audit the false-discovery-rate."
        ]
    return []


def with_mentions(note: str) -> str:
    """A note for an interface to `spell`. A reading spells the settings in its hints as options."""
    if REVERSED not in note:
        return note
    return re.sub("--([a-z-]+)", lambda option: mention(option[1].replace("-", "_")), note)


def _reversal(sign: str, roles: Roles) -> str:
    if roles.score:
        return f"{sign}, so the score {REVERSED}. See {mention('low_is_outlier')}."
    return f"{sign}, so the flag {REVERSED}. See {mention('flagged')}."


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


def _share(profiles: Profiles, mask: Mask, among: Mask) -> float:
    return _people(profiles, mask & among) / max(1, _people(profiles, among))


def _people(profiles: Profiles, mask: Mask) -> int:
    return int(profiles.people[mask].sum())
