"""The error and the warning that fairflag raises on purpose, and how a message names a setting.

A setting is ``top="5%"`` in Python, ``--top 5%`` in a command and a field in the app. So a message
holds a `mention` of it, and whoever shows the message spells that.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

# Unicode reserves these two "noncharacters" for a program's own use. `text.printable` escapes them
# in users' text, which therefore cannot pass for a mention.
_OPEN = "\ufdd0"
_CLOSE = "\ufdd1"
_MENTION = re.compile(f"{_OPEN}(.*?){_CLOSE}")


class Mention(NamedTuple):
    """A setting that a message names, and the `value` that it suggests, if any."""

    name: str
    value: Any = None


Speller = Callable[[Mention], str]


def mention(name: str, value: Any = None) -> str:
    """Stand for a setting inside a message. `value` is as the Python keyword would take it.

    Examples
    --------
    >>> spell(f"{mention('score')} needs a cut, such as {mention('top', '5%')}.", as_keyword)
    "`score` needs a cut, such as `top='5%'`."
    """
    return f"{_OPEN}{json.dumps([name, value])}{_CLOSE}"


def mentions_in(message: str) -> list[Mention]:
    """The settings that a message names, in order."""
    return [Mention(*json.loads(found)) for found in _MENTION.findall(message)]


def settings_in(message: str) -> tuple[str, ...]:
    """The names of those settings, once each."""
    return tuple(dict.fromkeys(setting.name for setting in mentions_in(message)))


def spell(message: str, speller: Speller) -> str:
    """The message as one interface shows it."""
    return _MENTION.sub(lambda found: speller(Mention(*json.loads(found[1]))), message)


def as_keyword(setting: Mention) -> str:
    """Spell a setting as Python does."""
    if setting.value is None:
        return f"`{setting.name}`"
    return f"`{setting.name}={setting.value!r}`"


@dataclass(frozen=True)
class Choice:
    """One way to answer a `Question`: what it says, and the keywords that it stands for."""

    text: str
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Question:
    """What only the user can know about a `column`. Run again with one choice's settings added.

    `fairflag.settings.answers.with_answer` adds them.
    """

    column: str
    text: str
    choices: tuple[Choice, ...]

    def to_dict(self) -> dict[str, Any]:
        """The question as JSON values."""
        choices = [{"text": each.text, "settings": dict(each.settings)} for each in self.choices]
        return {"column": self.column, "text": self.text, "choices": choices}


class InputError(ValueError):
    """The data or the settings cannot be used. The message says why, and what mends it.

    Attributes
    ----------
    message
        The text with its mentions of settings, for `spell`. ``str(error)`` spells them as keywords.
    questions
        All that must be answered before the table can be read. Empty for any other error.
    """

    def __init__(self, message: str, questions: Iterable[Question] = ()) -> None:
        super().__init__(spell(message, as_keyword))
        self.message = message
        self.questions = tuple(questions)

    @property
    def settings(self) -> tuple[str, ...]:
        """The names of the settings that the message mentions, in order."""
        return settings_in(self.message)


def needs_answers(questions: Iterable[Question]) -> InputError:
    """The error that asks these questions, each with its choices and their settings."""
    # Several runs on one table may raise the same question.
    questions = tuple({question.text: question for question in questions}.values())
    paragraphs = []
    for question in questions:
        lines = [question.text]
        for choice in question.choices:
            lines.append(f"  - {choice.text}")
            lines.append(f"      {_spelled_out(choice.settings)}".rstrip())
        paragraphs.append("\n".join(filter(None, lines)))
    return InputError("\n\n".join(paragraphs), questions)


def _spelled_out(settings: Mapping[str, Any]) -> str:
    added = [mention(name, value) for name, value in settings.items() if value is not None]
    removed = [mention(name) for name, value in settings.items() if value is None]
    if removed:
        return f"{' '.join(added)}   (in place of {' and '.join(removed)})"
    return " ".join(added)


class TradeOffWarning(UserWarning):
    """A fair detector could not both even out the flags and keep whom its base would flag."""
