"""The plots of a comparison, by name."""

from matplotlib.axes import Axes

from fairflag.errors import InputError
from fairflag.modelling.comparing.result import Comparison
from fairflag.report import plots
from fairflag.report.comparison.tables import fairness_chart, trade_offs


def plot_comparison(comparison: Comparison, kind: str = "fairness", ax: Axes | None = None) -> Axes:
    """Draw each method's Fairness: by itself, or against "fidelity" or "accuracy"."""
    if kind == "fairness":
        return plots.plot_ranges(fairness_chart(comparison), ax)
    scatters = trade_offs(comparison)
    if kind not in scatters:
        raise InputError(
            f"There is no plot {kind!r}. Choose from: fairness, fidelity, and accuracy if a "
            "label was given."
        )
    return plots.plot_scatter(scatters[kind], ax)
