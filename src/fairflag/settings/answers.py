"""Add the answer to a question to the settings that raised it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fairflag.errors import Choice, Question
from fairflag.settings.kinds import parse_values

# An answer's items join those that were there. Any other setting is replaced.
_ADDING_UP = ("where", "derive", "missing", "accept", "skip_files")


def with_answer(keywords: Mapping[str, Any], choice: Choice) -> dict[str, Any]:
    """The `keywords` of a run, with the settings of one choice. None there removes a setting.

    Examples
    --------
    >>> with_answer({"where": "year=2020"}, Choice("A total", {"where": ["area!=All"]}))
    {'where': ['year=2020', 'area!=All']}
    >>> with_answer({"count": "w"}, Choice("A weight", {"weight": "w", "count": None}))
    {'weight': 'w'}
    """
    answered = dict(keywords)
    for name, value in choice.settings.items():
        if value is None:
            answered.pop(name, None)
        elif name in _ADDING_UP:
            items = [*parse_values(answered.get(name)), *parse_values(value)]
            answered[name] = list(dict.fromkeys(items))
        else:
            answered[name] = value
    return answered


def keeping(stored: Mapping[str, Any], question: Question) -> Question:
    """The question, with each choice's lists led by the `stored` items of a settings file.

    An option replaces the file's whole list, so a choice that is pasted must repeat them.

    Examples
    --------
    >>> total = Question("area", "Is 'All' a total?", (Choice("Yes", {"where": ["area!=All"]}),))
    >>> keeping({"where": ["year=2020"], "seed": 1}, total).choices[0].settings
    {'where': ['year=2020', 'area!=All']}
    """
    choices = []
    for choice in question.choices:
        answered = with_answer(stored, choice)
        choices.append(Choice(choice.text, {name: answered.get(name) for name in choice.settings}))
    return replace(question, choices=tuple(choices))
