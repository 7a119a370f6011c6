"""α and β as users give them, and the settings of them that Davidson and Ravi propose."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Literal

from fairflag.arguments import check_choice
from fairflag.errors import InputError

Amount = int | str

_COUNT = re.compile(r"\d{1,18}|\d{1,3}([,_]\d{3}){1,5}", re.ASCII)
_PERCENTAGE = re.compile(r"(\d{1,12}(\.\d{0,20})?|\.\d{1,20}) ?%", re.ASCII)


@dataclass(frozen=True)
class Preset:
    """One of the paper's settings.

    `rule` gives α and β from the numbers of flagged and unflagged people, and from the one of the
    two that the paper `leaves` to the user. `explanation` has slots for what to call both sides.
    """

    title: str
    explanation: str
    rule: Callable[[int, int, int], tuple[int, int]]
    leaves: Literal["alpha", "beta"] | None = None


PRESETS = {
    "vod": Preset(
        "Perfect separation",
        "Covers all the {flagged} and none of the {unflagged}.",
        lambda flagged, unflagged, given: (0, 0),
    ),
    "outlier-normal": Preset(
        "All, at even odds",
        "Covers all the {flagged}, and no more {unflagged} than that.",
        lambda flagged, unflagged, given: (flagged, 0),
    ),
    "outlier-population": Preset(
        "All, at the population ratio",
        "Covers all the {flagged}, and at most that number times the share of {unflagged}. "
        "Despite its name, it does not compare a group's rate with the population's.",
        lambda flagged, unflagged, given: (flagged * unflagged // (flagged + unflagged), 0),
    ),
    "subset-outlier-normal": Preset(
        "Some, at even odds",
        "Covers all but β of the {flagged}, and no more {unflagged} than it must cover of those.",
        lambda flagged, unflagged, beta: (max(flagged - beta, 0), beta),
        leaves="beta",
    ),
    "subset-outlier-population": Preset(
        "Some, at the population ratio",
        "Covers all but β of the {flagged}, and at most that number times the share of "
        "{unflagged}. Despite its name, it does not compare a group's rate with the population's.",
        lambda flagged, unflagged, beta: (
            max(flagged - beta, 0) * unflagged // (flagged + unflagged),
            beta,
        ),
        leaves="beta",
    ),
    "disparate-impact": Preset(
        "Disparate impact",
        "Covers four ninths of the {flagged}, and at most α {unflagged}. "
        "Despite its name, it is not the four-fifths rule, which compares rates.",
        lambda flagged, unflagged, alpha: (alpha, flagged * 55_555 // 100_000),
        leaves="alpha",
    ),
}


def limits(
    alpha: Amount | None, beta: Amount | None, preset: str | None, flagged: int, unflagged: int
) -> tuple[int, int]:
    """α and β as counts. Whichever is neither given nor set by the preset is 0.

    >>> limits("10%", 5, None, 200, 1800), limits(None, "50%", "subset-outlier-normal", 200, 1800)
    ((20, 5), (100, 100))
    """
    given = {
        name: _count(name, amount, flagged)
        for name, amount in (("alpha", alpha), ("beta", beta))
        if amount is not None
    }
    if preset is None:
        return given.get("alpha", 0), given.get("beta", 0)
    check_choice("--preset", preset, PRESETS)
    leaves = PRESETS[preset].leaves
    if leaves and leaves not in given:
        raise InputError(f"The preset {preset} leaves {leaves} to you. Give --{leaves} too.")
    if fixed := [name for name in given if name != leaves]:
        raise InputError(f"The preset {preset} sets {fixed[0]} itself. Leave out --{fixed[0]}.")
    return PRESETS[preset].rule(flagged, unflagged, given[leaves] if leaves else 0)


def _count(name: str, amount: object, flagged: int) -> int:
    text = amount.strip() if isinstance(amount, str) else ""
    if percentage := _PERCENTAGE.fullmatch(text):
        return math.floor(Fraction(percentage[1]) * flagged / 100)
    if _COUNT.fullmatch(text):
        return int(text.replace(",", ""))
    is_number = isinstance(amount, Real) and not isinstance(amount, bool)
    if is_number and 0 <= (number := float(amount)) < 10**18 and number.is_integer():  # type: ignore[arg-type]
        return int(number)
    raise InputError(
        f"--{name} must be a number of people, such as 100, or a percentage of the flagged, "
        f"such as 20%. Got {amount!r}."
    )
