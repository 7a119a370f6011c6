"""α and β as users give them, and the settings of them that Davidson and Ravi propose."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Literal

from fairflag.arguments import check_choice
from fairflag.errors import InputError, mention

PeopleOrShare = int | str
"""A number of people, or a percentage of the flagged such as "20%"."""

_MOST_PEOPLE = 10**18  # It fits in 64 bits, as does whatever the patterns below allow.
# The paper's β for disparate impact is 0.55555 of the flagged, which is its figure for 5/9.
_DISPARATE_IMPACT_SHARE = Fraction("0.55555")

_WHOLE_NUMBER = re.compile(r"\d{1,18}|\d{1,3}([,_]\d{3}){1,5}", re.ASCII)
_PERCENTAGE = re.compile(r"(\d{1,12}(\.\d{0,20})?|\.\d{1,20}) ?%", re.ASCII)


@dataclass(frozen=True)
class Preset:
    """One of the paper's settings.

    `rule` gives α and β from the numbers of flagged and unflagged people, and from the one of the
    two that the paper `leaves` to the user.
    """

    rule: Callable[[int, int, int], tuple[int, int]]
    leaves: Literal["alpha", "beta"] | None = None


PRESETS = {
    "vod": Preset(lambda flagged, unflagged, given: (0, 0)),
    "outlier-normal": Preset(lambda flagged, unflagged, given: (flagged, 0)),
    "outlier-population": Preset(
        lambda flagged, unflagged, given: (flagged * unflagged // (flagged + unflagged), 0)
    ),
    "subset-outlier-normal": Preset(
        lambda flagged, unflagged, beta: (max(flagged - beta, 0), beta), leaves="beta"
    ),
    "subset-outlier-population": Preset(
        lambda flagged, unflagged, beta: (
            max(flagged - beta, 0) * unflagged // (flagged + unflagged),
            beta,
        ),
        leaves="beta",
    ),
    "disparate-impact": Preset(
        lambda flagged, unflagged, alpha: (alpha, math.floor(flagged * _DISPARATE_IMPACT_SHARE)),
        leaves="alpha",
    ),
}


def alpha_and_beta(
    alpha: PeopleOrShare | None,
    beta: PeopleOrShare | None,
    preset: str | None,
    flagged: int,
    unflagged: int,
) -> tuple[int, int]:
    """α and β as counts. Whichever is neither given nor set by the preset is 0.

    >>> alpha_and_beta("10%", 5, None, flagged=200, unflagged=1800)
    (20, 5)
    >>> alpha_and_beta(None, "50%", "subset-outlier-normal", flagged=200, unflagged=1800)
    (100, 100)
    """
    amounts = {"alpha": alpha, "beta": beta}
    given = {
        name: _as_people(name, amount, flagged)
        for name, amount in amounts.items()
        if amount is not None
    }
    if preset is None:
        return given.get("alpha", 0), given.get("beta", 0)

    check_choice(mention("preset"), preset, PRESETS)
    left_open = PRESETS[preset].leaves
    if left_open and left_open not in given:
        raise InputError(
            f"The preset {preset} leaves {left_open} to you. Give {mention(left_open)} too."
        )
    for name in given:
        if name != left_open:
            raise InputError(f"The preset {preset} sets {name} itself. Leave out {mention(name)}.")
    return PRESETS[preset].rule(flagged, unflagged, given[left_open] if left_open else 0)


def _as_people(name: str, amount: object, flagged: int) -> int:
    if isinstance(amount, str):
        percentage = _PERCENTAGE.fullmatch(amount.strip())
        if percentage:
            return math.floor(Fraction(percentage[1]) * flagged / 100)
        if _WHOLE_NUMBER.fullmatch(amount.strip()):
            return int(amount.replace(",", ""))
    elif isinstance(amount, Real) and not isinstance(amount, bool):
        number = float(amount)
        if 0 <= number < _MOST_PEOPLE and number.is_integer():
            return int(number)
    raise InputError(
        f"{mention(name)} must be a number of people, such as 100, or a percentage of the flagged, "
        f"such as 20%. Got {amount!r}."
    )
