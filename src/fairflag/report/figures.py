"""Write numbers for people to read, never rounding one across a line that decides a verdict."""

import math

NOT_AVAILABLE = "n/a"
MOST_DECIMALS = 12
MOST_RATIO_DECIMALS = 4  # A ratio that is still closer to a landmark is "just over" or under it.
SMALLEST_P_VALUE = 0.00001


class Figure(str):
    """A number as text. A workbook gets the unrounded `numbers`, each after its heading's end."""

    numbers: dict[str, float]

    def __new__(cls, text: str, value: float | None = None, **ends: float) -> "Figure":
        figure = super().__new__(cls, text)
        figure.numbers = ends if value is None else {"": value, **ends}
        return figure


def count(number: float) -> str:
    """A whole number, with its thousands set apart."""
    return Figure(f"{number:,.0f}", number)


def decimal(value: float | None, places: int = 2, landmarks: tuple[float, ...] = ()) -> str:
    """Round `value`, with as many more places as keep it on its own side of each landmark.

    >>> decimal(1.2504), decimal(1.2504, landmarks=(1.25,))
    ('1.25', '1.2504')
    """
    if value is None or math.isnan(value):
        return NOT_AVAILABLE
    if math.isinf(value):
        return "infinite"
    true_sides = [_side(value, landmark) for landmark in landmarks]
    while places < MOST_DECIMALS:
        if [_side(round(value, places), landmark) for landmark in landmarks] == true_sides:
            break
        places += 1
    return Figure(f"{value:z,.{places}f}", value)


def ratio(value: float | None, landmarks: tuple[float, ...] = ()) -> str:
    """A ratio to about three figures.

    >>> ratio(6.1349), ratio(61.349), ratio(0.0004), ratio(1.250004, (1.25,))
    ('6.13', '61.3', '0.0004', 'just over 1.25')
    """
    if value is None:
        return NOT_AVAILABLE
    for landmark in landmarks:
        side = _side(value, landmark)
        if side and round(value, MOST_RATIO_DECIMALS) == landmark:
            return Figure(f"just {'over' if side > 0 else 'under'} {landmark:g}", value)
    return decimal(value, _places(value), (0, *landmarks))


def span(low: float, high: float, landmarks: tuple[float, ...]) -> str:
    """A range. An end is rounded outwards where that keeps a landmark inside.

    >>> span(0.99996, 1.2504, (1, 1.25)), span(0.801, 2.756, (0.8, 1)), span(2, math.inf, (1,))
    ('0.99 to 1.26', '0.80 to 2.76', '2.00 or more')
    """
    if math.isnan(low):
        return NOT_AVAILABLE
    start = _end(low, -1, landmarks)
    if math.isinf(high):
        return Figure(f"{start} or more", low=low, high=high)
    return Figure(f"{start} to {_end(high, 1, landmarks)}", low=low, high=high)


def percent(part: float, whole: float = 1) -> str:
    """A share that reads 0% only for nobody and 100% only for everybody.

    >>> percent(1, 3), percent(1, 300), percent(99_999, 100_000)
    ('33.3%', '0.33%', '99.999%')
    """
    if not whole:
        return NOT_AVAILABLE
    share = 100 * part / whole
    places = 1
    if 0 < share < 1:
        places -= math.floor(math.log10(share))  # Keep two significant figures.
    return Figure(decimal(share, places, (100,)) + "%", part / whole)


def per_thousand(rate: float) -> str:
    """A rate of events, which may exceed 1.

    >>> per_thousand(1.125), per_thousand(0.0042)
    ('1,125 per 1,000', '4.20 per 1,000')
    """
    return Figure(f"{ratio(1000 * rate)} per 1,000", 1000 * rate)


def p_value(value: float, confidence: float) -> str:
    """A p-value that stays above zero, and on its own side of the significance level."""
    if value < SMALLEST_P_VALUE:
        return Figure(f"under {SMALLEST_P_VALUE:.5f}", value)
    places = 2 if value >= 0.1 else 3
    return decimal(value, places, (0, 1 - confidence))


def _end(end: float, outwards: int, landmarks: tuple[float, ...]) -> str:
    """One end of a range. `outwards` is -1 for the lower and 1 for the upper."""
    places = _places(end)
    rounded = round(end, places)
    passed = (landmark for landmark in (0, *landmarks) if _side(end, landmark) == outwards)
    if any(_side(rounded, landmark) != outwards for landmark in passed):
        rounded += outwards * 10**-places
    return decimal(rounded, places)


def _places(ratio: float) -> int:
    if ratio < 10:
        return 2
    return 1 if ratio < 100 else 0


def _side(value: float, landmark: float) -> int:
    """1 above the landmark, -1 below it and 0 on it."""
    if math.isclose(value, landmark, rel_tol=1e-12):
        return 0
    return 1 if value > landmark else -1
