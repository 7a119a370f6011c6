"""An explanation or a trend as terminal text. This path loads neither Matplotlib nor Jinja."""

from collections.abc import Iterator
from pkgutil import resolve_name

from fairflag.auditing.follow_up import FollowUp
from fairflag.report.audit.text import STYLES
from fairflag.report.blocks import Bars, Table
from fairflag.report.console import Block, Line, read_back
from fairflag.report.follow_up.story import Story
from fairflag.report.wording import flag_count

BAR = 24


def follow_up_story(result: FollowUp) -> Story:
    """Each kind has its own module, so that a trend loads no scikit-learn."""
    kind = type(result).__name__.lower()
    story: Story = resolve_name(f"fairflag.report.follow_up.{kind}:{kind}_story")(result)
    return story


def follow_up_blocks(result: FollowUp) -> Iterator[Block]:
    """The text, for `console.render` or `console.show`."""
    story = follow_up_story(result)
    yield from read_back(flag_count(result.audit.cells), result.reading)
    yield from (Line(f"{name}: {text}.", bullet="  ") for name, text in story.scope)
    yield from ("", Line(story.title, STYLES[story.tone]))
    if story.answers:
        yield Line(story.headline, "bold")
    for question, short, text in story.answers:
        yield Line(f"{question}: {short.lower()}. {text}", bullet="  - ")
    for number, (heading, sentences, chart) in enumerate(story.sections, 1):
        yield from ("", Line(heading, "bold", f"{number}. "))
        yield from (Line(sentence, bullet="  - ") for sentence in sentences)
        if isinstance(chart, Bars):
            unit = BAR / max(1, *(abs(share) for _, share in chart.rows))
            rows = [
                [name, f"{x:z.0%}", "#-"[x < 0] * round(abs(x) * unit)] for name, x in chart.rows
            ]
            yield Table("", ["", chart.title, ""], rows, words=(0, 2))
    for table in story.tables:
        yield from ("", table)
    yield from ("", Line("Keep in mind", "bold"))
    yield from (Line(caution, bullet="  - ") for caution in story.cautions)
