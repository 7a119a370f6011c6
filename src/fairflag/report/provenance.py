"""What a report was made from, and how to make it again."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from fairflag import __version__
from fairflag.cells import Reading
from fairflag.io.command_line import option_words
from fairflag.report.blocks import Fact, Table
from fairflag.report.wording import text_of
from fairflag.text import listed


@dataclass(frozen=True)
class Provenance:
    """The part of a page that lets someone else repeat the work."""

    name: str
    reconciliation: Table
    assumptions: tuple[str, ...]
    facts: list[Fact]
    command: str


def provenance(verb: str, reading: Reading, settings: Mapping[str, Any]) -> Provenance:
    """Describe the input of the command, or function, named `verb`."""
    steps = [[label, f"{number:,}"] for label, number in reading.reconciliation]
    facts = [
        ("Source", reading.source or "A data frame"),
        ("Input digest", reading.digest),
        ("Version", f"fairflag {__version__}"),
        *((name, _plain(value)) for name, value in settings.items()),
    ]
    if reading.source:
        command = shlex.join(["fairflag", verb, *reading.paths, *option_words(settings)])
    else:
        keywords = ", ".join(f"{name}={value!r}" for name, value in settings.items())
        command = f"fairflag.{verb}(frame, {keywords})"
    reconciliation = Table("", ["From rows to people", "Count"], steps)
    return Provenance(source_name(reading), reconciliation, reading.notes, facts, command)


def source_name(reading: Reading) -> str:
    """The input in a word or two, or nothing for a data frame."""
    if reading.source == "-":
        return "standard input"
    return listed((text_of(PurePath(path).name) for path in reading.paths), most=2)


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
