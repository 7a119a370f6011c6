"""A score that is already in the table."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from fairflag.arguments import CONTAMINATION, check_whole
from fairflag.arrays import Floats, Matrix, dense
from fairflag.detectors.base import Detector
from fairflag.detectors.preprocessing.encoding import Encoder, fit_encoder
from fairflag.detectors.preprocessing.groups import Protected
from fairflag.detectors.preprocessing.tables import column_names
from fairflag.io.names import locate


@dataclass(repr=False, eq=False)
class ScoreColumn(Detector):
    """Flag by a column of X, such as the output of a model in use. `FairRescorer` evens it out.

    `column` is its name or its position, and every row needs a number there. It is negated if
    `low_is_outlier`.

    Examples
    --------
    >>> ScoreColumn(1, contamination=0.25).fit_predict([[0, 3], [9, 1], [0, 8], [0, 2]]).tolist()
    [1, 1, -1, 1]
    """

    column: str | int
    _: KW_ONLY
    low_is_outlier: bool = False
    contamination: float = CONTAMINATION

    def position_in(self, table: Any) -> int:
        """Where the score stands among the columns of a table."""
        if isinstance(self.column, str):
            return locate([self.column], column_names(table) or [], "X")[0]
        return check_whole("column", self.column, 0, table.shape[1] - 1)

    def _fit_encoder(self, table: Any, groups: Protected) -> tuple[Encoder, Matrix]:
        position = self.position_in(table)
        others = set(range(table.shape[1])) - {position}
        return fit_encoder(table, Protected(), scaling=None, omitted=others, score=position)

    def _fit(self, X: Matrix, groups: Protected) -> None:
        """There is only the threshold to learn."""

    def _score(self, X: Matrix) -> Floats:
        scores = dense(X)[:, 0]
        return -scores if self.low_is_outlier else scores
