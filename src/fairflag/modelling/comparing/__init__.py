"""Train detectors on one part of a table, and show on the rest how evenly each flags."""

from fairflag.modelling.comparing.procedure import compare
from fairflag.modelling.comparing.result import Accuracy, Comparison, GroupFlags, MethodResult

__all__ = ["Accuracy", "Comparison", "GroupFlags", "MethodResult", "compare"]
