"""The three plots of the FairOD poster, with a panel for each set."""

from matplotlib import rc_context
from matplotlib.figure import Figure

# A marker and a colour for each method, so that neither has to be read alone.
STYLES = {
    "BASE": ("s", "#000000"),
    "RW": ("v", "#E69F00"),
    "DIR": ("^", "#56B4E9"),
    "LFR": ("<", "#009E73"),
    "ARL": (">", "#CC79A7"),
    "FairOD": ("o", "#D55E00"),
    "FairOD-L": ("+", "#D55E00"),
    "FairOD-C": ("x", "#D55E00"),
    "Rescorer": ("D", "#0072B2"),
    "Coin flips": ("*", "#777777"),
}
# Each plot's file name, and the measures that its rows of panels set against Fairness.
PLOTS = {
    "fairod-fidelity.png": ["GroupFidelity", "Top-k agreement"],
    "fairod-parity.png": ["AUC-ratio", "AP-ratio"],
    "fairod-accuracy.png": ["AUC", "AP"],
}


def save_plots(means, folder):
    """Draw `means[set][method][measure]`."""
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, measures in PLOTS.items():
        with rc_context({"font.size": 9, "axes.spines.top": False, "axes.spines.right": False}):
            _figure(means, measures).savefig(folder / file_name, dpi=100)


def _figure(means, measures):
    figure = Figure(figsize=(max(8, 1.9 * len(means)), 4.4), layout="constrained")
    grid = figure.subplots(len(measures), len(means), sharex=True, sharey="row", squeeze=False)
    for measure, axes in zip(measures, grid, strict=True):
        axes[0].set_ylabel(measure)
        for methods, ax in zip(means.values(), axes, strict=True):
            _panel(ax, methods, measure)
    for name, top, bottom in zip(means, grid[0], grid[-1], strict=True):
        top.set_title(name)
        bottom.set_xlabel("Fairness")
    figure.legend(
        *grid[0, 0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=len(STYLES),
        frameon=False,
        handletextpad=0,
        columnspacing=1,
    )
    return figure


def _panel(ax, methods, measure):
    if measure.endswith("ratio"):
        ax.axhline(1, color="#BBBBBB", linewidth=0.8)
    for method, values in methods.items():
        marker, colour = STYLES[method]
        point = values["Fairness"], values[measure]
        ax.plot(*point, marker, color=colour, fillstyle="none", markersize=7, label=method)
    ax.set_xlim(0, 1.08)
