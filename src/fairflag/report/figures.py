"""Write numbers for people to read, never rounding one across a line that decides a verdict."""

import math

UNKNOWN = "n/a"
MOST_DECIMALS = 12


def decimal(value: float | None, places: int = 2, landmarks: tuple[float, ...] = ()) -> str:
    """Round `value`, with as many more places as keep it on its own side of each landmark.

    >>> decimal(1.2504), decimal(1.2504, landmarks=(1.25,))
    ('1.25', '1.2504')
    """
    if value is None or math.isnan(value):
        return UNKNOWN
    if math.isinf(value):
        return "infinite"
    while places < MOST_DECIMALS and any(
        _side(round(value, places), landmark) != _side(value, landmark) for landmark in landmarks
    ):
        places += 1
    return f"{value:,.{places}f}"


def ratio(value: float | None, landmarks: tuple[float, ...] = ()) -> str:
    """A ratio to about three figures.

    >>> ratio(6.1349), ratio(61.349), ratio(0.0004)
    ('6.13', '61.3', '0.0004')
    """
    size = value or 0
    return decimal(value, 2 if size < 10 else 1 if size < 100 else 0, (0, *landmarks))


def percent(part: float, whole: float = 1) -> str:
    """A share that reads 0% only for nobody and 100% only for everybody.

    >>> percent(1, 3), percent(1, 300), percent(99_999, 100_000)
    ('33.3%', '0.33%', '99.999%')
    """
    if not whole:
        return UNKNOWN
    share = 100 * part / whole
    places = 1 - math.floor(math.log10(share)) if 0 < share < 1 else 1
    return decimal(share, places, (100,)) + "%"


def p_value(value: float, confidence: float) -> str:
    """A p-value that stays above zero, and on its own side of the significance level."""
    return decimal(value, 2 if value >= 0.1 else 3, (0, 1 - confidence))


def _side(value: float, landmark: float) -> int:
    return 0 if math.isclose(value, landmark, rel_tol=1e-12) else 1 if value > landmark else -1
