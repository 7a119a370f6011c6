"""What reports are made of: finished text, which the terminal, page and workbook only lay out."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from fairflag.cells import Reading

if TYPE_CHECKING:
    from fairflag.report.charts import RangeChart

Fact = tuple[str, str]
Form = Literal["text", "notebook", "page", "workbook"]
Tone = Literal["disparity", "within_tolerance", "inconclusive", ""]
"""The colour of an audit's verdict, or none."""

VERDICT_TITLES: dict[Tone, str] = {  # The gravest is first.
    "disparity": "Disparity found",
    "inconclusive": "Inconclusive",
    "within_tolerance": "Within the limit",
}
REPORT_NAMES = {
    "audit": "Audit",
    "audit-score": "Audit of a score",
    "explain": "Explanation of gaps",
    "trend": "Trend of gaps",
    "descriptor": "Descriptors of the flagged",
    "frontier": "Descriptors of the flagged",
    "compare": "Comparison of detectors",
    "study": "Study",
}


class Line(NamedTuple):
    """A paragraph in a terminal. Lines after the first hang under the text after `bullet`."""

    text: str
    style: str = ""
    bullet: str = ""


class Hints(NamedTuple):
    """Sentences that `mention` settings, which a terminal spells as keywords or as options.

    Pass any text of the user's through `text_of` first, so that it cannot pass for a mention.
    """

    sentences: Sequence[str]


class Statement(NamedTuple):
    """One thing that was found: whom it is about, and then whole sentences."""

    subject: str
    text: str

    def __str__(self) -> str:
        return f"{self.subject}. {self.text}"


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What a reader should take away. Every report opens with it, and a study lists each part's.

    Attributes
    ----------
    title
        A few words, such as "Disparity found".
    conclusion
        What was found, in a sentence or two that stand alone.
    statements
        The few comparisons that carry the conclusion.
    sureness, next_step
        How sure that is, and what evidence or review should follow.
    figures
        The same comparisons and a few more, each in one short line, for a list of many summaries.
    gist
        The one of those that the verdict rests on, if that may not be the first.
    """

    title: str
    conclusion: str
    sureness: str
    next_step: str
    statements: Sequence[Statement] = ()
    figures: Sequence[Fact] = ()
    gist: Fact | None = None
    tone: Tone = ""


class Answer(NamedTuple):
    """One of a reader's first questions, answered in a few words and then in sentences."""

    question: str
    short: str
    text: str


@dataclass(frozen=True)
class TextTable:
    """Rows of text. The columns in `words` align left, and the others hold numbers.

    A page draws the rates under the heading `bars` as bars, of which `fullest` is the longest.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    words: Collection[int] = (0,)
    kind: str = ""
    bars: str | None = None
    fullest: float = 0

    @classmethod
    def of(
        cls, title: str, rows: Iterable[Mapping[str, str]], *words: str, **more: Any
    ) -> "TextTable":
        """The table of these rows, each by heading. The first column and `words` align left."""
        rows = list(rows)
        fullest_first = sorted(rows, key=len, reverse=True)
        header = list(dict.fromkeys(heading for row in fullest_first for heading in row))
        left = [at for at, heading in enumerate(header) if at == 0 or heading in words]
        cells = [[row.get(heading, "") for heading in header] for row in rows]
        return cls(title, header, cells, words=left, **more)

    def without(self, *headings: str) -> "TextTable":
        """The table less the named columns, for where space is short."""
        kept = [at for at, heading in enumerate(self.header) if at == 0 or heading not in headings]
        return replace(
            self,
            header=[self.header[at] for at in kept],
            rows=[[row[at] for at in kept] for row in self.rows],
            words=[place for place, at in enumerate(kept) if at in self.words],
        )


class Section(NamedTuple):
    """Paragraphs, lists of sentences, facts by name, tables, charts and further sections.

    Only a page shows the `lead`, and it lists the section under its `link`.
    """

    title: str
    blocks: Sequence[Any]
    lead: str = ""
    link: str = ""


@dataclass
class Report:
    """All that is said of the result of the command `verb`. Page one ends before the `sections`.

    Attributes
    ----------
    opening
        The line that reads the input back, at the top of a terminal's text.
    context
        Whatever the verb's template needs for its method.
    limit
        What the limit is, and who chose it.
    scope
        What was examined.
    hints
        They `mention` settings, so only a terminal shows them.
    author, date, comment
        What a plan says of a study, or of one of its parts.
    tries
        How often a part was run again with changed settings.
    parts, overview
        A study's own reports, and what its first page says of each.
    """

    verb: str
    opening: str
    reading: Reading
    settings: Mapping[str, Any]
    title: str = ""
    context: Any = None
    summary: Summary = field(init=False)
    limit: str = ""
    charts: "list[RangeChart]" = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    scope: list[Fact] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    records: list[Mapping[str, Any]] = field(default_factory=list)
    author: str = ""
    date: str = ""
    comment: str = ""
    tries: int = 0
    parts: "list[Report]" = field(default_factory=list)
    overview: list[Summary] = field(default_factory=list)

    @property
    def byline(self) -> str:
        return ", ".join(filter(None, [self.author, self.date]))

    @property
    def commenter(self) -> str:
        """What to put before the `comment`, so that it is not taken for a finding."""
        return f"Comment by {self.author or 'the author'}"
