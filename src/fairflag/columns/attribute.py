"""A column's values, once they are merged, cut and put in order."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Attribute:
    """A protected attribute. A cell's code is a position in `values`.

    Values are text as in the file. Missing is `None` and comes last. Where numbers were cut into
    ranges, those come first, from low to high, and `ordered` counts them.
    """

    name: str
    values: tuple[str | None, ...]
    ordered: int = 0
