"""What a design is asked about: who is compared with whom."""

from abc import ABC, abstractmethod

from fairflag.arrays import Counts, Indices
from fairflag.search.groups.contrasts import Contrasts


class Comparisons(ABC):
    """Some groups of cells, each set against other cells of the same `strata`.

    They hold no counts, so the same comparisons serve for any rate and any period.
    """

    strata: Indices

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def contrast(self, rows: Counts, flagged: Counts) -> Contrasts:
        """Pool each comparison's strata, taking these counts to be of independent people."""
