"""The page of results, from the fields and docstrings of their classes."""

import dataclasses
import inspect
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, get_args, get_origin

from fairflag import InputError
from fairflag.cells import Cells
from fairflag.detectors import Detector
from fairflag.errors import Question
from fairflag.presented import Presented
from manual.reference.docstrings import Docstring, as_code, choices_of, method_rows, names_in
from manual.reference.markdown import link, listed, paragraph, table
from manual.reference.public import public_names

OPENING = """A result is frozen. Its JSON uses the same names, and [formats](../formats.md) says
which fields it holds. Each main heading below is a result that a function returns, and its parts
follow it."""
REPORT_METHODS = """A result that has a report prints as text, shows as a page in a notebook, and
has these methods."""
# What `report` and the commands use, which is no part of the library's interface.
INTERNAL = (
    "present",
    "remembered",
    "input_paths",
    "figures",
    "words",
    "shown_in",
    "covers",
    "term_covers",
    "parts_to_run",
)


def results_page() -> Iterator[str]:
    yield "# Results"
    yield paragraph(OPENING)
    yield paragraph(REPORT_METHODS)
    yield table(["Method", "What it does"], method_rows(Presented, INTERNAL))
    for record, is_root in _records().items():
        yield f"{'##' if is_root else '###'} {record.__name__}"
        yield from _entry(record, is_root)


def returned_by(function: Any) -> list[type]:
    """The results that a function's signature says it returns."""
    return _records_in(inspect.signature(function).return_annotation)


@cache
def _records() -> dict[type, bool]:
    """Each class to describe, in order, and whether it is a result in itself."""
    functions = [subject for _, _, subject in public_names() if inspect.isfunction(subject)]
    roots = [record for function in functions for record in returned_by(function)]
    records = {}

    def visit(record: type) -> None:
        records[record] = record in roots
        for part in _parts_of(record):
            if part not in records and part not in roots:
                visit(part)

    for root in roots:
        visit(root)
    records[InputError] = True
    visit(Question)
    return records


def _parts_of(record: type) -> list[type]:
    return [part for annotation in _members(record).values() for part in _records_in(annotation)]


def _records_in(annotation: Any) -> list[type]:
    """The dataclasses and named tuples in a type such as ``tuple[Finding, ...] | None``."""
    if get_origin(annotation):
        return [record for argument in get_args(annotation) for record in _records_in(argument)]
    is_record = dataclasses.is_dataclass(annotation) or hasattr(annotation, "_fields")
    return [annotation] if is_record and annotation is not Detector else []


def _members(record: type) -> dict[str, Any]:
    """The type of each public field and property."""
    if record is Cells:  # Users only pass it on.
        return {}
    members = dict(inspect.get_annotations(record))
    if dataclasses.is_dataclass(record):
        fields = dataclasses.fields(record)
        members = {field.name: field.type for field in fields if field.compare and field.repr}
    for name, getter in _properties(record).items():
        members[name] = inspect.signature(getter).return_annotation
    return {name: members[name] for name in members if name not in INTERNAL}


def _properties(record: type) -> dict[str, Any]:
    getters = {}
    for ancestor in reversed(record.__mro__):
        for name, member in vars(ancestor).items():
            if isinstance(member, property | cached_property) and not name.startswith("_"):
                getters[name] = member.fget if isinstance(member, property) else member.func
    return getters


def _entry(record: type, is_root: bool) -> Iterator[str]:
    yield from Docstring(record).description()
    members = _members(record)
    parent = next((base for base in record.__mro__[1:] if base in _records()), None)
    if parent:
        yield f"It has all the fields of {link(parent.__name__)}."
        members = {name: members[name] for name in members if name not in _members(parent)}
    rows = list(_field_rows(record, members))
    yield table(["Field", "Meaning"], [row for row in rows if row[1]])
    if plain := [names for names, meaning in rows if not meaning]:
        yield paragraph(f"It {'also ' * (len(plain) < len(rows))}has {listed(plain, 'and')}.")
    if is_root and record is not Cells:
        owners = [owner for owner in record.__mro__ if owner.__module__.startswith("fairflag")]
        methods = [method_rows(owner, INTERNAL) for owner in owners if owner is not Presented]
        by_name = {call.partition("(")[0]: (call, text) for rows in methods for call, text in rows}
        yield table(["Method", "What it does"], by_name.values())


def _field_rows(record: type, members: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """A row for each field, or for several that the docstring describes together."""
    meanings = {name: Docstring(getter).summary for name, getter in _properties(record).items()}
    for ancestor in reversed(record.__mro__):
        if ancestor.__module__.startswith("fairflag"):
            meanings |= Docstring(ancestor).entries("Attributes")
    heading_of = {name: heading for heading in meanings for name in names_in(heading)}
    if record is InputError:
        members = dict.fromkeys(heading_of) | {"questions": Question}
    for heading in dict.fromkeys(heading_of.get(name, name) for name in members):
        annotations = [members[name] for name in names_in(heading) if name in members]
        meaning = meanings.get(heading, "")
        yield as_code(heading), f"{meaning} {_kind(annotations, meaning)}".strip()


def _kind(annotations: list[Any], meaning: str) -> str:
    """Where to read more of a field, or the words that it can hold if `meaning` lacks any."""
    records = dict.fromkeys(record for each in annotations for record in _records_in(each))
    if links := [link(record.__name__) for record in records]:
        return f"See {listed(links, 'and')}."
    choices = choices_of(annotations[0])
    if all(choice in meaning for choice in choices):
        return ""
    return f"It is {listed(choices, 'or')}."
