"""What is said of an explanation or a trend, for the terminal, the notebook and the page."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fairflag.report.blocks import Answer, Bars, Fact, RangeChart, Table

HIDDEN = ["Its figures are hidden, as they would give away those of a small group."]


class Story(NamedTuple):
    """It takes the colour of the verdict `tone`. A section is a heading, text and a chart."""

    verb: str
    title: str
    tone: str
    headline: str
    scope: Sequence[Fact]
    sections: Sequence[tuple[str, Sequence[str], RangeChart | Bars | None]]
    cautions: Sequence[str]
    records: Sequence[Mapping[str, Any]]
    chart: RangeChart | None = None
    answers: Sequence[Answer] = ()
    tables: Sequence[Table] = ()
