"""The frontier as a chart: the least α at each β, beside what shuffled flags give."""

from collections.abc import Sequence

from fairflag.descriptors import Frontier, FrontierPoint, SettingTest
from fairflag.report.charts import Axis, Plot, Series
from fairflag.report.descriptors.wording import rounded_down
from fairflag.report.geometry import MOST_DOTS
from fairflag.report.wording import capitalised, paragraph


def frontier_plot(frontier: Frontier, step: int, settings: Sequence[SettingTest] = ()) -> Plot:
    """Its counts are rounded down to multiples of `step`. The `settings` are marked by number."""
    frontier = rounded_down(frontier, step)
    words = frontier.words
    points = frontier.points
    band = frontier.chance

    series = []
    if band:
        series.append(
            Series("Shuffled flags", band.beta, style="band", low=band.low, high=band.high)
        )
    name = "These flags" if frontier.complete else "Best found"
    if band:  # The band is smooth, so steps between the points would seem to stray from it.
        series.append(_dots(name, points))
    else:
        betas = [*(point.beta for point in points), frontier.flagged]
        series.append(Series(name, betas, [*(point.alpha for point in points), 0], "steps"))
    beyond = [point for point in points if point.beyond_chance]
    if beyond:
        series.append(_dots("Better than chance", beyond, is_alert=True))
    if settings:
        numbers = [str(number) for number in range(1, len(settings) + 1)]
        betas = [setting.beta for setting in settings]
        alphas = [setting.alpha for setting in settings]
        series.append(Series("Settings", betas, alphas, "diamonds", labels=numbers))

    heights = [height for each in series for height in (*each.y, *each.high)]
    return Plot(
        title="The best descriptors, beside chance" if band else "The best descriptors",
        caption=paragraph(
            f"For each number of {words.flagged} left out, this is the fewest {words.unflagged} "
            "that a descriptor covers too. Lower is better.",
            "A dot beats chance if it is below the grey band." if band else "",
            "The numbers are those of the paper's settings, in the table." if settings else "",
        ),
        x=Axis.of_numbers(f"{capitalised(words.flagged)} left out (β)", [0, frontier.flagged]),
        y=Axis.of_numbers(f"{capitalised(words.unflagged)} covered (α)", [0, *heights]),
        series=series,
    )


def _dots(name: str, points: Sequence[FrontierPoint], is_alert: bool = False) -> Series:
    spaced = points[:: 1 + len(points) // MOST_DOTS]
    betas = [point.beta for point in spaced]
    alphas = [point.alpha for point in spaced]
    return Series(name, betas, alphas, colour="alert" if is_alert else "main")
