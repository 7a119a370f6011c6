"""An explanation or a trend as a page, as the first part of it for a notebook, and as plots."""

from functools import partial

from matplotlib.axes import Axes

from fairflag.arguments import check_whole
from fairflag.auditing.follow_up import FollowUp
from fairflag.errors import InputError
from fairflag.report import page
from fairflag.report.blocks import Bars, RangeChart
from fairflag.report.follow_up.text import follow_up_story
from fairflag.report.plots import plot_bars, plot_series
from fairflag.report.provenance import provenance
from fairflag.report.svg import inline_svg
from fairflag.report.wording import flag_count


def follow_up_page(result: FollowUp, template: str = "page") -> str:
    """The whole report."""
    story = follow_up_story(result)
    plots = [
        chart and inline_svg(partial(_draw, chart), f"{chart.title}: {heading}", _height(chart))
        for heading, _, chart in story.sections
    ]
    return page.render(
        f"follow_up/{template}.html",
        story=story,
        plots=plots,
        scope=[("People", flag_count(result.audit.cells)), *story.scope],
        provenance=provenance(story.verb, result.reading, result.settings),
    )


follow_up_fragment = partial(follow_up_page, template="fragment")


def follow_up_plot(result: FollowUp, index: int, ax: Axes | None) -> Axes:
    """Draw one group's chart, which hides what the report hides."""
    sections = follow_up_story(result).sections
    heading, sentences, chart = sections[check_whole("index", index, 0, len(sections) - 1)]
    if chart is None:
        raise InputError(f"There is no chart for {heading}. {' '.join(sentences)}")
    ax = _draw(chart, ax)
    ax.set_title(heading, pad=24, parse_math=False, wrap=True)
    return ax


def _draw(chart: RangeChart | Bars, ax: Axes | None) -> Axes:
    return plot_bars(chart, ax) if isinstance(chart, Bars) else plot_series(chart, ax)


def _height(chart: RangeChart | Bars) -> float:
    return 0.7 + 0.28 * len(chart.rows) if isinstance(chart, Bars) else 2.9
