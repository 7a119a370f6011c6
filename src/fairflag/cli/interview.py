"""What `fairflag init` asks at a terminal: the roles of the columns, and the table's questions."""

import signal
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import click

from fairflag.errors import InputError, spell
from fairflag.settings.commands import find_setting
from fairflag.settings.plans import Plan
from fairflag.settings.spelling import as_plan_key
from fairflag.text import listed, printable

if TYPE_CHECKING:
    from fairflag.studies.overview import TableOverview

Answered = TypeVar("Answered")

_WAYS_TO_SAY_WHO = {
    "A column holds the decision": ("flag",),
    "A column holds a score, and the highest are flagged": ("score", "top"),
    "A column counts the flagged people of each row": ("flagged_count", "count"),
}
_PROMPTS = {
    "protected": "Which columns are protected attributes? Put commas between them",
    "flag": "Which column holds the decision?",
    "score": "Which column holds the score?",
    "top": "How many are flagged? Give a number such as 200, or a share such as 5%",
    "flagged_count": "Which column counts the flagged?",
    "count": "Which column says how many people a row stands for?",
    "label": "Which column holds the outcome, such as confirmed fraud?",
}
_VALUE_PROMPTS = {
    "flag": ("flagged", "Which of the decision's values mean flagged?"),
    "label": ("positive", "Which of the outcome's values confirm a flag?"),
}


def ask_for_roles(plan: Plan, table: "TableOverview", check: Callable[[Plan], object]) -> Plan:
    """Ask for the roles that the plan lacks, and then whatever `check` finds open."""
    while True:
        filled = replace(plan, keywords=_roles(dict(plan.keywords), table))
        try:
            return answering(filled, check)[0]
        except InputError as error:
            if filled == plan:  # Nothing was asked, so asking again would not help.
                raise
            message = spell(getattr(error, "problem", error.message), as_plan_key)
            click.echo(f"\n{printable(message, keep_lines=True)}")
            if not click.confirm("Choose again? Otherwise the plan is written as it is", True):
                return filled


def answering(plan: Plan, work: Callable[[Plan], Answered]) -> tuple[Plan, Answered]:
    """Do some work on a plan, and add to it the answer to each question that this raises."""
    while True:
        try:
            return plan, work(plan)
        except InputError as error:
            if not error.questions:
                raise
            # One answer may settle the other questions, or raise new ones.
            question = error.questions[0]
        texts = [spell(choice.text, as_plan_key) for choice in question.choices]
        chosen = choose(spell(question.text, as_plan_key), texts)
        answered = plan.answered(question, question.choices[chosen])
        if answered == plan:
            raise InputError("That is for you to mend in the table. Then run this again.")
        plan = answered


def choose(question: str, choices: Sequence[str]) -> int:
    """The place of the choice that the user picks. There is no default, which would be a guess."""
    _show_choices(question, choices)
    number: int = click.prompt("Which?", type=click.IntRange(1, len(choices)))
    return number - 1


def _show_choices(question: str, choices: Sequence[str]) -> None:
    from fairflag.report.blocks import Line
    from fairflag.report.console import show

    numbered = (Line(text, bullet=f"  {number}. ") for number, text in enumerate(choices, 1))
    show(["", question, *numbered])
    let_interrupts_through()


def let_interrupts_through() -> None:
    """Polars' own handler restarts reads, so that Ctrl-C would wait for Enter."""
    signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))


def _roles(keywords: dict[str, Any], table: "TableOverview") -> dict[str, Any]:
    if "protected" not in keywords:
        click.echo()
        keywords["protected"] = _ask("protected", table)
    if keywords.keys().isdisjoint(["flag", "score", "flagged_count", "population"]):
        ways = list(_WAYS_TO_SAY_WHO)
        way = ways[choose("How does the table say who was flagged?", ways)]
        for name in _WAYS_TO_SAY_WHO[way]:
            keywords[name] = keywords.get(name) or _ask(name, table)
        for name in ("count", "label"):
            if name not in keywords and (column := _ask(name, table, optional=True)):
                keywords[name] = column
        for role, (name, question) in _VALUE_PROMPTS.items():
            described = table.column(keywords.get(role, ""))
            if described and described.kind == "category" and name not in keywords:
                keywords[name] = _tick(question, [value for value, _ in described.commonest])
    return keywords


def _tick(question: str, values: Sequence[str]) -> list[str]:
    """One or more of a column's values."""
    _show_choices(question, values)
    number = click.IntRange(1, len(values))

    def chosen(text: str) -> list[str]:
        numbers = [number(word) for word in text.replace(",", " ").split()]
        if not numbers:
            raise click.BadParameter("Give at least one number.")
        return [values[each - 1] for each in dict.fromkeys(numbers)]

    ticked: list[str] = click.prompt("Which? Put commas between several", value_proc=chosen)
    return ticked


def _ask(name: str, table: "TableOverview", optional: bool = False) -> Any:
    """Ask for one setting until it is given in a form that can be used."""
    setting = find_setting(name)

    def checked(text: str) -> Any:
        if optional and not text.strip():
            return ""
        value = setting.from_text([text])
        try:
            held = setting.check(value)
        except InputError as error:
            raise click.BadParameter(spell(error.message, as_plan_key)) from None
        columns = [held] if setting.takes == "COLUMN" else held if setting.repeats else []
        unknown = [column for column in columns if table.column(column) is None]
        if unknown or not value:
            names = listed((printable(each.name) for each in table.columns), "or", most=None)
            raise click.BadParameter(f"Choose from {names}.")
        return value

    let_interrupts_through()
    prompt = _PROMPTS[name] + (" Press Enter if there is none" if optional else "")
    default = "" if optional else None
    return click.prompt(prompt, value_proc=checked, default=default, show_default=False)
