"""What `fairflag init` shows of a table, and the comments of the plan that it writes."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairflag.errors import Question, mention, spell
from fairflag.report.blocks import Hints, Line, TextTable
from fairflag.report.console import Block
from fairflag.report.figures import count, percent
from fairflag.report.wording import text_of
from fairflag.settings.commands import find_setting
from fairflag.settings.plans import Plan
from fairflag.settings.spelling import as_lines, as_plan_key
from fairflag.studies.overview import ColumnOverview, TableOverview
from fairflag.text import counted, printable

VALUES_SHOWN = 4
LONGEST_VALUE = 30
MOST_COLUMNS_IN_A_PLAN = 100
WIDTH = 98  # Of a comment's text.
# Their values could name a person, and a plan is passed around more freely than its table.
_UNLISTED_KINDS = ("identifier", "text", "other")

# The settings that most plans need, each with an example, under the words that introduce them.
_SUGGESTED = {
    "protected": ["sex", "age"],
    "flag": "alert",
    "flagged": ["yes"],
    "favourable": True,
    "score": "risk",
    "top": "5%",
    "count": "people",
    "label": "fraud",
    "reference": {"race": "White"},
    "where": ["year=2020"],
    "derive": ["hit=yes if weapon=Y", "hit=no"],
    "cluster": "office",
}
_FURTHER_PARTS = """\
# Each further part may be any of audit, audit-score, explain, trend, descriptor, frontier and
# compare. Its own keys replace those at the top.
#
# [[part]]
# title = "Office by office"
# each = "office"
# comment = "Your own words, which the report shows as yours."
#
# [[part]]
# title = "Why?"
# command = "explain"
# features = ["income", "region"]
#
# [[part]]
# title = "Over time"
# command = "trend"
# by = "date:month"
"""


def overview_blocks(table: TableOverview) -> Iterator[Block]:
    """Each column with its kind, its gaps and its commonest values."""
    yield Line(f"{counted(table.rows, 'row')} and {counted(len(table.columns), 'column')}.", "bold")
    if table.is_sample:
        yield f"The counts below are of {table.examined:,} rows, drawn from the whole table."
    rows = [
        {
            "Column": text_of(column.name),
            "Looks like": column.kind,
            "Values": count(column.distinct),
            "Gaps": percent(column.missing, table.examined) if column.missing else "none",
            "Commonest": _commonest(column),
        }
        for column in table.columns
    ]
    yield TextTable.of("", rows, "Looks like", "Commonest")
    if any(column.name.isdecimal() for column in table.columns):
        advice = f"If the file has no header, name its columns with {mention('names')}."
        yield Hints([f"Some names are numbers. {advice}"])


def commented_plan(plan: Plan, table: TableOverview, questions: Sequence[Question]) -> str:
    """The text of a plan of one part, with what is left to fill in as comments."""
    top = replace(plan, parts=()).to_toml()
    whole = plan.to_toml()
    paragraphs = [
        _comment(
            "A plan for `fairflag study`. To use a setting that is shown after a #, remove the #. "
            "A key stands only once, so join two lists of the same key into one."
        ),
        top + '# title = "What this study is about"\n# author = "Who made it"\n',
        *(_question(question) for question in questions),
        *_suggestions(plan),
        whole.removeprefix(top).lstrip(),
        _FURTHER_PARTS,
        _columns(table),
    ]
    return "\n".join(paragraphs)


def _commonest(column: ColumnOverview) -> str:
    if column.kind in _UNLISTED_KINDS:
        return ""
    shown = []
    for value, rows in column.commonest[:VALUES_SHOWN]:
        text = printable(value)
        text = text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}..."
        shown.append(f"{text} ({rows:,})")
    return ", ".join(shown)


def _question(question: Question) -> str:
    text = _comment(f"OPEN QUESTION. {spell(question.text, as_plan_key)}")
    for choice in question.choices:
        text += _comment(f"- {spell(choice.text, as_plan_key)}")
        removed = [name for name, value in choice.settings.items() if value is None]
        text += "".join(_comment(f"  Remove `{name}`.") for name in removed)
        text += _commented_out(as_lines(choice.settings))
    return text


def _suggestions(plan: Plan) -> Iterator[str]:
    """The usual settings that the plan lacks, each under its own help."""
    decided = {find_setting(name).way_to for name in plan.keywords} - {""}
    for name, example in _SUGGESTED.items():
        setting = find_setting(name)
        needed = find_setting(setting.needs) if setting.needs else None
        lacks_its_need = needed and needed.name not in plan.keywords and needed.way_to in decided
        if name not in plan.keywords and setting.way_to not in decided and not lacks_its_need:
            help_text = _comment(spell(setting.help, as_plan_key))
            yield help_text + _commented_out(as_lines({name: example}))


def _columns(table: TableOverview) -> str:
    text = _comment("The table's columns, with what each looks like and its commonest values:")
    for column in table.columns[:MOST_COLUMNS_IN_A_PLAN]:
        about = ": ".join(filter(None, [column.kind, _commonest(column)]))
        text += _commented_out(f"  {text_of(column.name)} - {about}")
    return text


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(printable(text), WIDTH))


def _commented_out(lines: str) -> str:
    return "".join(f"# {line}\n" for line in lines.rstrip("\n").split("\n") if line)
