"""Each gap period by period, in charts that share their scales, and in tables."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from fairflag.report import figures
from fairflag.report.audit.view import AuditView
from fairflag.report.blocks import TextTable
from fairflag.report.charts import Axis, Guide, Plot, Series
from fairflag.report.trend.story import NOTABLE_MIX
from fairflag.report.trend.view import TrendView
from fairflag.report.wording import capitalised
from fairflag.trends.result import GroupTrend, PeriodRatio

MOST_RANGED = 60  # Over more periods, their ranges would merge and hide the levels.


class Followed(NamedTuple):
    """A group, with those of its `periods`' figures that may be shown."""

    group: GroupTrend
    periods: Sequence[PeriodRatio]


class PeriodCharts:
    """The charts of several groups. Those of one kind have one scale, so they can be compared."""

    def __init__(self, view: TrendView, followed: Sequence[Followed]) -> None:
        self._view = view
        self._side = side = view.audit.audited
        self._places = range(len(view.labels))
        self._time = Axis.of_labels(capitalised(view.period_heading), view.labels)

        periods = [each for _, own in followed for each in own if each.judged]
        levels = [
            interval.ratio
            for group, _ in followed
            for stretch in group.stretches
            if (interval := view.interval(group, stretch))
        ]
        # One thin period must not squeeze all the rest, so the most extreme run off the scale.
        ratios = _without_extremes(each.ratio for each in periods)
        ends = [*ratios, *_ends_of_usual_ranges(periods)]
        self._ratio = Axis.of_ratios(capitalised(side.measure), [*levels, side.limit], ends)
        rates = [rate or 0 for each in periods for rate in (each.rate, each.other_rate)]
        axis = Axis.of_numbers(capitalised(side.rate), [0, *rates])
        form = "{:g}" if view.audit.words.events else "{:g}%"
        per = 1_000 if view.audit.words.events else 100
        self._rate = replace(axis, ticks={tick: form.format(per * tick) for tick in axis.ticks})
        sizes = [size or 0 for each in periods for size in (each.rows, each.other_rows)]
        self._size = Axis.of_numbers(capitalised(view.audit.words.people), [0, *sizes])

    def ratios(self, followed: Followed) -> Plot:
        """Each period's ratio, under the level of each stretch."""
        group, periods = followed
        own = self._view.audit.names.sides(group)
        series = [
            Series(
                "Each period",
                self._places,
                _judged(periods, "ratio"),
                style="points",
                colour="quiet",
                low=_judged(periods, "ratio_low") if len(periods) <= MOST_RANGED else (),
                high=_judged(periods, "ratio_high") if len(periods) <= MOST_RANGED else (),
            ),
            *self._levels(group),
        ]
        is_mixed = group.change and abs(group.change.mix_share or 0) >= NOTABLE_MIX
        if is_mixed and self._view.shows_tests(group):
            at_fixed_mix = _judged(periods, "ratio_at_fixed_mix")
            series.append(Series("Had the mix not moved", self._places, at_fixed_mix, "diamonds"))
        limit = self._side.limit
        guides = [Guide("", y=1), Guide(f"Limit of {self._side.limit_text}", y=limit, dashed=True)]
        if self._ratio.low < 1 / limit < self._ratio.high:
            guides.append(Guide("", y=1 / limit, dashed=True))
        ranges = ", with the range where it probably lies" if len(periods) <= MOST_RANGED else ""
        drawn = [ratio for ratio in series[0].y if not math.isnan(ratio)]
        is_cut = any(self._ratio.clip(ratio) != ratio for ratio in drawn)
        off_scale = " A dot at the edge lies beyond it." if is_cut else ""
        return Plot(
            title="The gap",
            caption=(
                f"Each dot is one period's {self._side.rate} for {own.own}, divided by that for "
                f"{own.other}{ranges}. At 1 they are equal.{off_scale}"
            ),
            x=self._time,
            y=self._ratio,
            series=series,
            guides=guides,
        )

    def rates(self, followed: Followed) -> Plot:
        """A gap can narrow because either side moved, which only the two rates show."""
        own = _judged(followed.periods, "rate")
        other = _judged(followed.periods, "other_rate")
        return Plot(
            title="Each side's rate",
            caption=f"{capitalised(self._side.how_often)} on each side, period by period.",
            x=self._time,
            y=self._rate,
            series=self._two_sides(followed.group, own, other, self._view.audit.rate_text),
        )

    def sizes(self, followed: Followed) -> Plot:
        own = _judged(followed.periods, "rows")
        other = _judged(followed.periods, "other_rows")
        return Plot(
            title="Each side's size",
            caption=f"How many {self._view.audit.words.people} each side had, period by period.",
            x=self._time,
            y=self._size,
            series=self._two_sides(followed.group, own, other, figures.count),
        )

    def _levels(self, group: GroupTrend) -> list[Series]:
        levels: list[Series] = []
        for stretch in group.stretches:
            if interval := self._view.interval(group, stretch):
                # A level reaches halfway to the next period, so that one period has a width.
                start = self._view.place(stretch.first) - 0.4
                stop = self._view.place(stretch.last) + 0.4
                level = Series(
                    "" if levels else "The average between changes",
                    [start, stop],
                    [interval.ratio, interval.ratio],
                    style="steps",
                    labels=["", self._view.audit.ratio(interval.ratio)],
                )
                levels.append(level)
        return levels

    def _two_sides(
        self, group: GroupTrend, own: list[float], other: list[float], write: Callable[[float], str]
    ) -> list[Series]:
        names = self._view.audit.names.sides(group, most=3)
        return [
            Series(names.own, self._places, own, "line", labels=_last_labelled(own, write)),
            Series(
                names.other,
                self._places,
                other,
                "dotted",
                "quiet",
                labels=_last_labelled(other, write),
            ),
        ]


def period_table(view: TrendView, title: str, periods: Sequence[PeriodRatio]) -> TextTable:
    """Each period's ratio, and each side's size and rate."""
    audit = view.audit
    size = "Size" if audit.design.has_rates else "Sample"
    measure = "Rate" if audit.design.has_rates else capitalised(audit.words.verb)
    header = [capitalised(view.period_heading), "Ratio", audit.range_name]
    header += [size, measure, f"Other {size.lower()}", f"Other {measure.lower()}"]
    rows = []
    for each in periods:
        label = view.labels[view.place(each.period)]
        if each.rows is None or each.other_rows is None:
            rows.append([label, figures.NOT_AVAILABLE, *[""] * 5])
            continue
        ratios = [audit.ratio(each.ratio), audit.span(each.interval)]
        own = _side_figures(audit, each.rows, each.flagged, each.rate)
        other = _side_figures(audit, each.other_rows, each.other_flagged, each.other_rate)
        rows.append([label, *(ratios if each.judged else ["", "not judged"]), *own, *other])
    note = "" if audit.has_plain_counts else "The rates are weighted, and the sizes are not."
    if not (audit.has_plain_counts or audit.is_weighted):
        note = "Sizes and rates take each withheld count at the middle of its range."
    return TextTable(title, header, rows, note)


def _side_figures(
    audit: AuditView, rows: int, flagged: int | None, rate: float | None
) -> list[str]:
    if rate is None:  # Beside a sample of everyone, there are only the two counts.
        return [figures.count(rows - (flagged or 0)), figures.count(flagged or 0)]
    return [figures.count(rows), audit.rate_text(rate)]


def _judged(periods: Iterable[PeriodRatio], field: str) -> list[float]:
    """One figure of each period, or NaN where it has none or was not judged."""
    values = (getattr(each, field) if each.judged else None for each in periods)
    return [math.nan if value is None else value for value in values]


def _last_labelled(values: Sequence[float], write: Callable[[float], str]) -> list[str]:
    labels = [""] * len(values)
    known = [place for place, value in enumerate(values) if not math.isnan(value)]
    if known:
        labels[known[-1]] = write(values[known[-1]])
    return labels


def _ends_of_usual_ranges(periods: Sequence[PeriodRatio]) -> list[float]:
    """Leaves out any range that is over half as wide again as is typical, on a log scale."""
    spans = [each.interval for each in periods if each.interval and each.interval.low > 0]
    widths = [math.log(span.high / span.low) for span in spans]
    widest = 1.5 * median(widths or [0])
    usual = (span for span, width in zip(spans, widths, strict=True) if width <= widest)
    return _without_extremes(end for span in usual for end in (span.low, span.high))


def _without_extremes(values: Iterable[float | None]) -> list[float]:
    """In order, less the lowest and the highest twentieth."""
    ordered = sorted(value for value in values if value and math.isfinite(value))
    dropped = len(ordered) // 20
    return ordered[dropped : len(ordered) - dropped]
