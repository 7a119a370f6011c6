"""What one output has shown so far, and what else it may show."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairflag.arrays import Positions
from fairflag.report.privacy.suppression import Asked, Headcounts, safe_to_add

Name = TypeVar("Name", bound=Hashable)

# The work grows with the cube of this, and no page has room for more. The smallest are left out.
MOST_RELEASED = 1_000


class Disclosure:
    """What one output has shown of cells that hold `people`, of whom some are `flagged`.

    Parameters
    ----------
    flagged
        It may have a row for each of several sets of flags.
    with_total
        The output shows the count of all the cells together, whatever else it shows.

    Examples
    --------
    >>> disclosure = Disclosure(np.array([500, 200, 3]), np.array([50, 20, 1]), hide_under=10)
    >>> disclosure.release({"Europe": [0], "Africa": [1, 2], "Morocco": [1], "Eritrea": [2]})
    ['Europe', 'Africa']
    """

    def __init__(
        self,
        people: NDArray[Any],
        flagged: NDArray[Any],
        hide_under: int,
        *,
        with_total: bool = True,
    ) -> None:
        self.hide_under = hide_under
        self._counts = Headcounts(people, np.atleast_2d(flagged), np.zeros(len(people), np.bool_))
        self._every_cell = np.arange(len(people))
        self._shown: list[Positions] = []
        if with_total:
            self.record([self._every_cell])

    def release(
        self,
        groups: Mapping[Name, Any],
        first: Sequence[Name] = (),
        essential: Sequence[Name] = (),
        last: Sequence[Name] = (),
    ) -> list[Name]:
        """The names of the `groups` whose counts may be shown. Each is a mask or a list of cells.

        The `essential` ones come first, then `first`, then the largest, then `last`. Pass small
        groups too: only an essential group may show that those were all flagged, or all unflagged.
        """
        names = self.allowed(groups, first, essential, last)
        self.record([groups[name] for name in names])
        return names

    def allowed(
        self,
        groups: Mapping[Name, Any],
        first: Sequence[Name] = (),
        essential: Sequence[Name] = (),
        last: Sequence[Name] = (),
    ) -> list[Name]:
        """What `release` would give, without counting it as shown."""
        cells = {name: self._every_cell[group] for name, group in groups.items()}
        sizes = {name: self._counts.people[cells[name]].sum() for name in cells}
        large = {name for name in cells if sizes[name] >= self.hide_under}
        for name in cells.keys() - large:
            self.note_small(cells[name])

        leading = [name for name in dict.fromkeys([*essential, *first]) if name in large]
        others = large.difference(leading)
        rest = sorted((name for name in cells if name in others), key=lambda name: -sizes[name])
        # Complementary suppression falls on what comes last. Mixed groups go there, since hiding
        # one that is all flagged or all unflagged would give no cover.
        rest = sorted(rest[:MOST_RELEASED], key=lambda name: self._counts.is_mixed(cells[name]))
        least_useful = set(last)
        rest.sort(key=least_useful.__contains__)

        essentials = set(essential)
        asked = {name: Asked(cells[name], name in essentials) for name in (*leading, *rest)}
        is_safe = safe_to_add(self._counts, self._shown, list(asked.values()), self.hide_under)
        return [name for name, safe in zip(asked, is_safe, strict=True) if safe]

    def record(self, groups: Sequence[Any]) -> None:
        """Count these groups as shown, without asking whether they may be."""
        self._shown += [self._every_cell[group] for group in groups]

    def note_small(self, cells: Any) -> None:
        """Say that these cells belong to groups that are too small to show."""
        self._counts.in_small_group[cells] = True


def cells_by_value(codes: NDArray[Any]) -> list[Positions]:
    """The cells that hold each code that occurs, in the order of the codes.

    >>> [cells.tolist() for cells in cells_by_value(np.array([2, 0, 2]))]
    [[1], [0, 2]]
    """
    sizes = np.bincount(codes)
    # NumPy sorts integers of one or two bytes by radix, which is several times as fast.
    narrow = codes.astype(np.min_scalar_type(len(sizes)))
    order = np.argsort(narrow, kind="stable")
    return np.split(order, sizes[sizes > 0].cumsum()[:-1])
