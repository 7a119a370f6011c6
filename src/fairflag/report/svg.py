"""Turn a plot into SVG that can stand inside a page: the same bytes each time, with real text."""

import io
import re

from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure

from fairflag.report.blocks import Plot
from fairflag.report.plots import GREY, INK

# As wide as a phone, so that the text is never scaled down.
WIDTH_INCHES = 4.8
STYLE = {
    "svg.fonttype": "none",
    "font.size": 9.5,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "xtick.color": GREY,
    "ytick.color": GREY,
}


def inline_svg(plot: Plot) -> Markup:
    """Draw the plot on new axes. Its title is read out in place of the picture."""
    buffer = io.StringIO()
    with style.context(["default", STYLE, {"svg.hashsalt": plot.title}]):
        figure = Figure((WIDTH_INCHES, plot.inches), layout="constrained")
        plot.draw(figure.add_subplot())
        figure.savefig(buffer, format="svg")
    svg = buffer.getvalue()
    view_box = re.findall(r'viewBox="[^"]*"', svg)[0]
    # The header goes, with its dated metadata and a style sheet that would restyle the whole page.
    body = svg[svg.index('<g id="figure_1">') :]
    # Every plot numbers its groups from 1, and ids must not repeat within a page.
    body = re.sub(r'<g id="\w+">', "<g>", body)
    opening = Markup('<svg class="plot" role="img" aria-label="{}" ').format(plot.title)
    return opening + Markup(f"{view_box}>{body}")
