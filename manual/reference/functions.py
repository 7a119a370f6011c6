"""The page of functions, from their docstrings."""

import inspect
from collections.abc import Iterator
from importlib import import_module
from itertools import groupby
from typing import Any

from fairflag import InputFiles
from fairflag.settings.commands import COMMANDS
from manual.reference.docstrings import Docstring, as_code, call_block, method_rows
from manual.reference.markdown import code_block, link, listed, paragraph, table
from manual.reference.public import PACKAGES, public_names
from manual.reference.results import returned_by

OPENING = """These are the library's public functions. They print nothing, and raise
[`InputError`](results.md#inputerror) for data or settings that cannot be used. Names that the
manual does not mention are internal."""
SETTING_NAMES = {name for command in COMMANDS.values() for name in command.declared}


def functions_page() -> Iterator[str]:
    yield "# Functions"
    yield paragraph(OPENING)
    functions = [
        (module, name, subject)
        for module, name, subject in public_names()
        if inspect.isfunction(subject) or subject is InputFiles
    ]
    for module, members in groupby(functions, key=lambda function: function[0]):
        yield f"## {module}"
        if module in PACKAGES:
            yield from Docstring(import_module(module)).description()
        for _, name, function in members:
            yield from _entry(name, function)


def _entry(name: str, function: Any) -> Iterator[str]:
    docstring = Docstring(function)
    settings = _settings_of(function)
    yield f"### {name}"
    yield code_block("py", f"{name}(data, **settings)") if settings else call_block(name, function)
    yield from docstring.description()
    parameters = docstring.entries("Parameters").items()
    own = [
        (as_code(heading), meaning) for heading, meaning in parameters if heading not in settings
    ]
    yield table(["Parameter", "Meaning"], own)
    if settings:
        yield paragraph(_settings_sentence(settings))
    for result in returned_by(function):
        yield f"It returns {link(result.__name__, 'results')}."
    if inspect.isclass(function):
        yield table(["Method", "What it does"], method_rows(function, left_out=("table",)))
    yield docstring.example()


def _settings_of(function: Any) -> list[str]:
    """The keywords that `fairflag.settings.declaring.takes` gave it, if any."""
    if not hasattr(function, "__signature__"):
        return []
    return [name for name in inspect.signature(function).parameters if name in SETTING_NAMES]


def _settings_sentence(settings: list[str]) -> str:
    for name, command in COMMANDS.items():
        if settings == list(command.keywords.declared):
            return f"Its settings are those of {link(name, 'commands', f'fairflag {name}')}."
    links = [link(setting, "settings") for setting in sorted(settings)]
    return f"Its settings are {listed(links, 'and')}."
