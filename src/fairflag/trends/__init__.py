"""Follow an audit's gaps from period to period: a test of change, and an alarm."""

from fairflag.trends.procedure import trend
from fairflag.trends.result import Trend

__all__ = ["Trend", "trend"]
