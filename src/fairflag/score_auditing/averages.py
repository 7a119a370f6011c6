"""Each value's mean and median score, set against its reference's."""

from collections.abc import Mapping

import numpy as np

from fairflag.arrays import Codes, Floats
from fairflag.cells import ScoreCounts, ScoreMoments
from fairflag.score_auditing.result import ValueScores

# Engines add floats up in any order, which sways the digits after these.
_DIGITS = 10


def value_scores(
    scores: ScoreCounts, references: Mapping[str, str | None]
) -> dict[str, tuple[ValueScores, ...]]:
    """A line for each value that somebody holds, by attribute."""
    return {
        attribute.name: _of_attribute(scores, place, references[attribute.name])
        for place, attribute in enumerate(scores.attributes)
    }


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _of_attribute(
    scores: ScoreCounts, place: int, reference: str | None
) -> tuple[ValueScores, ...]:
    values = scores.attributes[place].values
    moments = scores.moments
    codes = moments.codes[:, place]
    people = np.bincount(scores.codes[:, place], scores.people.rows, len(values))
    mass = np.bincount(codes, moments.mass, len(values))
    means = np.bincount(codes, moments.first, len(values)) / mass
    about_the_mean = np.bincount(codes, moments.second, len(values)) / mass - means**2
    variances = np.maximum(about_the_mean, 0) * people / np.maximum(people - 1, 1)  # Bessel.

    differences: dict[str, Floats] = {}
    if reference is not None:
        other = values.index(reference)
        differences["difference"] = means - means[other]
        deviations = np.sqrt((variances + variances[other]) / 2)
        differences["standardised_difference"] = differences["difference"] / deviations
        if moments.strata.any():
            differences["adjusted_difference"] = _within_strata(moments, codes, other, len(values))

    lines = []
    for code in np.flatnonzero(people):
        compared = {
            name: _steady(figures[code])
            for name, figures in differences.items()
            if values[code] != reference and np.isfinite(figures[code])
        }
        line = ValueScores(
            value=values[code],
            rows=int(people[code]),
            mean=_steady(moments.centre + means[code]),
            median=float(scores.medians[place][code]) + 0.0,
            standard_deviation=_steady(np.sqrt(variances[code])),
            **compared,
        )
        lines.append(line)
    return tuple(lines)


def _within_strata(moments: ScoreMoments, codes: Codes, other: int, values: int) -> Floats:
    """Each value's mean less the `other`'s, pooled over strata with Mantel-Haenszel weights."""
    keys, entry = np.unique(moments.strata * values + codes, return_inverse=True)
    stratum, code = np.divmod(keys, values)
    mass = np.bincount(entry, moments.mass)
    sums = np.bincount(entry, moments.first)
    other_mass = np.bincount(stratum, mass * (code == other))[stratum]
    other_sums = np.bincount(stratum, sums * (code == other))[stratum]
    both = mass + other_mass
    weighted = np.bincount(code, (sums * other_mass - other_sums * mass) / both, values)
    return weighted / np.bincount(code, mass * other_mass / both, values)


def _steady(figure: float) -> float:
    return float(f"{figure:.{_DIGITS}g}")
