"""Read the parts of a NumPy-style docstring as Markdown."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from numpydoc.docscrape import NumpyDocString

from manual.reference.markdown import code_block, listed, paragraph

CODE_WIDTH = 80
# Python gives a dataclass or a named tuple with no docstring its own signature as one.
_AUTOMATIC = re.compile(r"\w+\(.*\)")


class Docstring:
    """What a function, a class or a property says of itself."""

    def __init__(self, subject: Any) -> None:
        text = inspect.cleandoc(subject.__doc__ or "")
        self.parts = NumpyDocString("" if _AUTOMATIC.fullmatch(text) else text)

    @property
    def summary(self) -> str:
        return " ".join(self.parts["Summary"])

    def description(self) -> Iterator[str]:
        """The paragraphs before the first section, and any notes."""
        for part in ("Summary", "Extended Summary", "Notes"):
            yield from map(paragraph, "\n".join(self.parts[part]).split("\n\n"))

    def entries(self, section: str) -> dict[str, str]:
        """What a section such as Parameters says under each heading, which may list several."""
        entries = {}
        for name, kind, lines in self.parts[section]:
            if not name:  # A heading with no type is taken for a type with no name.
                entries[kind] = " ".join(lines)
            else:
                entries[name] = f"{' '.join(lines)} *{kind}*" if kind else " ".join(lines)
        return entries

    def example(self) -> str:
        lines = self.parts["Examples"]
        return code_block("pycon", "\n".join(lines)) if lines else ""


def names_in(heading: str) -> list[str]:
    return heading.split(", ")


def as_code(heading: str) -> str:
    return ", ".join(f"`{name}`" for name in names_in(heading))


def choices_of(annotation: Any) -> list[str]:
    """The words that a type such as ``Literal["a", "b"] | None`` allows."""
    for option in (annotation, *get_args(annotation)):
        if get_origin(option) is Literal:
            return [f"`{word}`" for word in get_args(option)]
    return []


def call_block(name: str, function: Any) -> str:
    call = _call(name, function)
    return code_block("py", textwrap.fill(call, CODE_WIDTH, subsequent_indent="    "))


def _call(name: str, function: Any) -> str:
    """How a function or a class is called, without the types."""
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def method_rows(owner: type, left_out: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Each public method that this very class defines and describes, for a table."""
    for name, member in vars(owner).items():
        is_public = not name.startswith("_") and name not in left_out
        if is_public and inspect.isfunction(member) and member.__doc__:
            sentences = [*Docstring(member).description(), *_choice_sentences(member)]
            yield f"`{_call(name, member)}`", " ".join(sentences)


def _choice_sentences(function: Any) -> Iterator[str]:
    for name, parameter in inspect.signature(function).parameters.items():
        if choices := choices_of(parameter.annotation):
            yield f"`{name}` is {listed(choices, 'or')}."
