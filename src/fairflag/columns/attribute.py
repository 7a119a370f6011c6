"""A column's values, once they are merged, cut and put in order."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Attribute:
    """A protected attribute. A cell's code is a position in `values`.

    Values are text as in the file. Missing is `None` and comes last. Where numbers were cut into
    ranges, those come first, from low to high, and `ordered` counts them. `unrecorded` has the
    values, such as "Unknown", that keep their names but mean that nothing was recorded.
    """

    name: str
    values: tuple[str | None, ...]
    ordered: int = 0
    unrecorded: frozenset[str] = field(default=frozenset(), repr=False)

    def is_recorded(self, value: str | None) -> bool:
        return value is not None and value not in self.unrecorded
