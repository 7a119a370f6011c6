"""Say how much of each gap is associated with the table's other columns."""

from fairflag.explaining.procedure import explain
from fairflag.explaining.result import Explanation

__all__ = ["Explanation", "explain"]
