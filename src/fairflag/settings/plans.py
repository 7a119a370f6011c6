"""A study's plan: a settings file with parts."""

import datetime
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from fairflag.arguments import check_choice, check_whole
from fairflag.errors import (
    Choice,
    InputError,
    Question,
    mention,
    needs_answers,
    settings_in,
    spell,
)
from fairflag.settings.answers import with_answer
from fairflag.settings.commands import COMMANDS, PART_COMMANDS
from fairflag.settings.declaring import Settings
from fairflag.settings.files import (
    SETTINGS_VERSION,
    overridden,
    parse_document,
    read_text,
    with_underscores,
)
from fairflag.settings.kinds import FilePath, Switch, as_list
from fairflag.settings.outputs import StudyOutputs
from fairflag.settings.plan_keys import (
    ALIKE_IN_ALL_PARTS,
    BY_COLUMN,
    NEVER_SKIPPED,
    as_typed,
    by_own_names,
    check_keys,
    grouping_columns,
    keys_of,
    share_to_flag,
    shared_keys,
)
from fairflag.settings.spelling import as_lines, as_plan_key
from fairflag.text import fold, listed, printable, quoted

MOST_PARTS = 100  # Each has pages of its own, and all share one rule for small groups.
SHORTEST_SPAN = 4  # Fewer parts in a row are as quickly said one by one.


@dataclass(frozen=True)
class Part:
    """One run of a `command`, whose `keywords` replace those of the plan.

    Attributes
    ----------
    comment
        The author's own words, which the report shows as theirs.
    tries
        How often it was run again with changed settings. The report says so.
    """

    command: str = "audit"
    title: str = ""
    comment: str = ""
    tries: int = 0
    keywords: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class PlanQuestion(Question):
    """A question, with the places in the plan, from 0, of the `parts` that raise it."""

    parts: tuple[int, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"parts": [index + 1 for index in self.parts]}


class PlanError(InputError):
    """A plan cannot be run. Its message spells settings as a plan's keys.

    Attributes
    ----------
    part
        The place of the part at fault, from 0, or None for the plan as a whole.
    problem
        The message without that place, and with its mentions of settings, for `spell`.
    """

    def __init__(
        self,
        problem: str,
        place: str = "",
        part: int | None = None,
        questions: Sequence[Question] = (),
    ) -> None:
        super().__init__(place + spell(problem, as_plan_key), questions)
        self.problem = problem
        self.part = part

    @property
    def settings(self) -> tuple[str, ...]:
        return settings_in(self.problem)


@dataclass(frozen=True)
class Plan:
    """What a study does. Its `keywords` hold for every part whose command takes them.

    A plan with no parts is one audit.

    Attributes
    ----------
    data
        The files of the table.
    folder
        Where relative paths start, if not in the working folder.
    path
        The file that the plan was read from, if any.

    Examples
    --------
    >>> frisks = Part(title="Frisks", keywords={"flag": "frisked"})
    >>> plan = Plan(data=("stops.csv",), keywords={"protected": "race"}, parts=(frisks,))
    >>> plan.keywords_of(frisks)
    {'protected': ['race'], 'flag': 'frisked'}
    >>> parse_plan(plan.to_toml()) == plan
    True
    """

    data: tuple[str, ...] = ()
    title: str = ""
    author: str = ""
    date: str = ""
    comment: str = ""
    keywords: Mapping[str, Any] = field(default_factory=dict)
    parts: tuple[Part, ...] = ()
    folder: Path | None = field(default=None, compare=False)
    path: str = field(default="", compare=False)

    @property
    def parts_to_run(self) -> tuple[Part, ...]:
        return self.parts or (Part(),)

    @property
    def outputs(self) -> dict[str, Any]:
        """What the top of the plan asks a command to write, and to fail on."""
        values = as_typed(self.keywords, StudyOutputs.declared)
        for name, value in values.items():
            if value and isinstance(StudyOutputs.declared[name], FilePath):
                values[name] = self.located(value)
        return values

    @property
    def unused_keys(self) -> list[str]:
        """The keys at the top that no part's command takes. A settings file may have such keys."""
        taken = {key for part in self.parts_to_run for key in keys_of(part.command)}
        return [key for key in self.keywords if key not in {*taken, *StudyOutputs.declared}]

    def located(self, path: str) -> str:
        """Where one of the plan's paths leads, as a name that the working folder understands."""
        if path == "-" or path.startswith("~") or self.folder is None:
            return path
        return str(Path(self.path).parent / path)

    def keywords_of(self, part: Part) -> dict[str, Any]:
        """The keywords of the library's function for one part."""
        command = COMMANDS[part.command]
        declared = command.keywords.declared
        own = as_typed(part.keywords, declared)
        shared = as_typed(self.keywords, declared)
        shared.pop("title", None)
        self._refuse_skipping(part)

        keywords = overridden(shared, own, part.command)
        if part.command == "compare":
            keywords |= share_to_flag(self.keywords, keywords)
        for name, setting in declared.items():
            if isinstance(setting, Switch) and setting.on_in_commands:
                keywords.setdefault(name, True)
            if name in BY_COLUMN and name in shared and name not in own:
                keywords[name] = self._entries_for(keywords, shared[name])
        given = {name: value for name, value in keywords.items() if value is not None}
        taken_back = own.keys() - given.keys()
        orphans = {name for name in shared.keys() - own if declared[name].needs in taken_back}
        return {name: value for name, value in given.items() if name not in orphans}

    def settings_of(self, part: Part) -> Settings:
        """Those keywords, checked."""
        return COMMANDS[part.command].keywords(**self.keywords_of(part))

    def output_of(self, part: Part, name: str) -> Any:
        """The value of `descriptors` or `fail_on` that holds for a part."""
        return part.keywords.get(name, self.keywords.get(name))

    def check(self) -> None:
        """Refuse any mistake that can be seen without the table."""
        with self.blaming(None):
            if len(self.parts) > MOST_PARTS:
                raise InputError(f"It has {len(self.parts):,} parts. The limit is {MOST_PARTS}.")
            check_keys(self.keywords, shared_keys())
        for index, part in enumerate(self.parts_to_run):
            with self.blaming(index):
                check_choice(mention("command"), part.command, PART_COMMANDS)
                check_keys(part.keywords, keys_of(part.command), part.command)
                self.settings_of(part)
                self._refuse_another_reading(part)

    @contextmanager
    def blaming(self, index: int | None) -> Iterator[None]:
        """Make any error inside the block name the part at this place, or else the plan."""
        try:
            yield
        except PlanError:
            raise
        except InputError as error:
            place = printable(self.path) or "the plan"
            if index is not None and self.parts:
                title = self.parts[index].title
                named = f" ({quoted(title)})" if title else ""
                place = f"part {index + 1}{named} of {place}"
            raise PlanError(error.message, f"In {place}: ", index, error.questions) from error

    def asking(self, questions: Sequence[PlanQuestion]) -> PlanError:
        """The error that puts these questions, each under the parts that raise it."""
        paragraphs = []
        for question in questions:
            whose = f"In {numbered_parts([index + 1 for index in question.parts])}: "
            is_for_all = len(question.parts) == len(self.parts_to_run)
            paragraphs.append(("" if is_for_all else whose) + needs_answers([question]).message)
        paragraphs.append(
            "Write the true choice into the plan. If its key is there already with a list, add "
            "to that list."
        )
        return PlanError("\n\n".join(paragraphs), questions=questions)

    def answered(self, question: Question, choice: Choice) -> "Plan":
        """The plan with one choice's settings, at its top if that serves every part that asked."""
        everyone = range(len(self.parts_to_run))
        asking = getattr(question, "parts", None) or everyone
        has_own = any(name in part.keywords for part in self.parts for name in choice.settings)
        if len(asking) == len(everyone) and not has_own:
            return replace(self, keywords=with_answer(self.keywords, choice))
        parts = list(self.parts)
        for index in asking:
            part = parts[index]
            answered = with_answer({**self.keywords, **part.keywords}, choice)
            changes = {name: answered.get(name, "") for name in choice.settings}
            parts[index] = replace(part, keywords={**part.keywords, **changes})
        return replace(self, parts=tuple(parts))

    def to_toml(self) -> str:
        """The plan as its file holds it."""
        about = {"title": self.title, "author": self.author, "date": self.date}
        about["comment"] = self.comment
        data = self.data[0] if len(self.data) == 1 else self.data
        top = {"version": SETTINGS_VERSION, **_filled_in({**about, "data": data})}
        tables = [as_lines(top | dict(self.keywords))]
        for part in self.parts:
            own = {"title": part.title, "command": part.command}
            more = {"comment": part.comment, "tries": part.tries}
            keys = {**_filled_in(own), **part.keywords, **_filled_in(more)}
            tables.append(f"[[part]]\n{as_lines(keys)}")
        return "\n".join(tables)

    def _refuse_skipping(self, part: Part) -> None:
        declared = COMMANDS[part.command].keywords.declared
        for name in NEVER_SKIPPED:
            if name not in declared and part.keywords.get(name, self.keywords.get(name)):
                raise InputError(
                    f"{part.command} cannot allow for the plan's {mention(name)}. If it is right "
                    f"to go without, write {mention(name, '')} in this part."
                )

    def _refuse_another_reading(self, part: Part) -> None:
        """The rule for small groups relates the parts by their rows, so those must be the same."""
        own = self.keywords_of(part)
        everyone = map(self.keywords_of, self.parts_to_run)
        first = next(each for each in everyone if each.get("sheet") == own.get("sheet"))
        for name in ALIKE_IN_ALL_PARTS:
            if (own.get(name) or None) != (first.get(name) or None):
                raise InputError(
                    f"All parts must read the files alike, so give {mention(name)} once, for the "
                    "whole study."
                )

    def _entries_for(self, keywords: Mapping[str, Any], entries: Mapping[str, Any]) -> Any:
        """Leave out the columns that only other parts use. A mistyped one stays, to be refused."""
        others = grouping_columns(self.keywords, *(part.keywords for part in self.parts))
        others -= grouping_columns(keywords)
        return {column: value for column, value in entries.items() if fold(column) not in others}


def numbered_parts(numbers: Sequence[int]) -> str:
    """Name some parts.

    >>> numbered_parts([2]), numbered_parts([1, 2, 4]), numbered_parts([1, 3, 4, 5, 6])
    ('part 2', 'parts 1, 2 and 4', 'parts 1 and 3 to 6')
    """
    names = []
    for _, pairs in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        names += [f"{run[0]} to {run[-1]}"] if len(run) >= SHORTEST_SPAN else run
    return f"part{'s' if len(numbers) > 1 else ''} {listed(names, most=None)}"


def read_plan(path: str | os.PathLike[str]) -> Plan:
    """The plan in a file. Its paths start in that file's folder."""
    name = os.fspath(path)
    folder = Path(os.path.expanduser(name)).absolute().parent  # noqa: PTH111
    return replace(parse_plan(read_text(name), name), folder=folder)


def parse_plan(text: str, name: str = "the plan") -> Plan:
    """The plan that some TOML holds. Errors call it by this `name`."""
    try:
        document = parse_document(text, name)
    except InputError as error:
        raise PlanError(error.message) from error
    plan = Plan(path=name)
    with plan.blaming(None):
        tables = document.pop("part", [])
        if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
            raise InputError("Begin each part with [[part]], on a line of its own.")
        words = {key: _text(document, key) for key in ("title", "author", "date", "comment")}
        data = as_list(document.pop("data", None))
        if not all(isinstance(each, str) and each for each in data):
            raise InputError(f"{mention('data')} is the name of a file, or a list of names.")
    keywords = by_own_names(document, shared_keys())
    plan = replace(plan, data=tuple(data), keywords=keywords, parts=(Part(),) * len(tables))
    parts = []
    for index, table in enumerate(tables):
        with plan.blaming(index):
            parts.append(_part(with_underscores(table, "It")))
    plan = replace(plan, parts=tuple(parts), **words)  # type: ignore[arg-type]
    plan.check()
    return plan


def _part(table: dict[str, Any]) -> Part:
    command = _text(table, "command") or Part.command
    title = _text(table, "title")
    comment = _text(table, "comment")
    tries = check_whole(mention("tries"), table.pop("tries", 0), 0)
    return Part(command, title, comment, tries, by_own_names(table, shared_keys()))


def _text(table: dict[str, Any], key: str) -> str:
    """Take some words out of a table. TOML has dates of its own, and a year is a number."""
    value = table.pop(key, "")
    if isinstance(value, bool) or not isinstance(value, str | int | datetime.date):
        raise InputError(f"{mention(key)} needs text. It is {value!r}.")
    return str(value).strip()


def _filled_in(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value}
