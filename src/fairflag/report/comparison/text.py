"""A comparison as terminal text. This path loads neither Matplotlib nor Jinja."""

from collections.abc import Iterator

from fairflag.modelling.comparing.result import Comparison
from fairflag.report.comparison.summary import ComparisonSummary
from fairflag.report.console import Block, Line, read_back


def comparison_blocks(comparison: Comparison) -> Iterator[Block]:
    """The text of a comparison, for `console.render` or `console.show`."""
    summary = ComparisonSummary(comparison)
    yield from read_back(summary.opening, comparison.reading)
    yield from (Line(f"{name}: {text}", bullet="  ") for name, text in summary.columns)
    yield from ("", Line(summary.headline, "bold"))
    for table in summary.tables:
        yield from ("", table)
    if moves := [Line(f"{m.title}: {m.moves}", bullet="  - ") for m in summary.methods if m.moves]:
        yield from ("", Line("Who gains or loses flags", "bold"))
        yield from moves
    yield from ("", Line("A fresh audit of each", "bold"))
    yield from (Line(f"{m.title}: {m.audit}", bullet="  - ") for m in summary.methods)
    yield from ("", Line("Keep in mind", "bold"))
    yield from (Line(caution, bullet="  - ") for caution in summary.cautions)
