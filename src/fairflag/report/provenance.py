"""What a report was made from, and how to make it again."""

import shlex
from collections.abc import Collection, Sequence
from pathlib import PurePath
from typing import Any, TypeVar

from fairflag import __version__
from fairflag.cells import Reading
from fairflag.report.blocks import Report, Section, TextTable
from fairflag.report.figures import count
from fairflag.report.wording import text_of
from fairflag.settings.spelling import option_words
from fairflag.tabulation.rates import REVERSED
from fairflag.text import counted, listed

TO_REPEAT = "To repeat this"

Item = TypeVar("Item")


def record_section(report: Report) -> Section:
    """The part of a page or workbook that lets someone else repeat the work."""
    lead = "This record is for whoever checks or repeats the work."
    blocks = _record_of_parts(report.parts) if report.parts else _own_record(report)
    return Section("How the input was read", blocks, lead, "Record")


def _own_record(report: Report, said: Collection[Any] = ()) -> list[Any]:
    """The counts, notes and facts of one run, less the notes and facts that have been `said`."""
    steps = [[label, count(number)] for label, number in report.reading.reconciliation]
    tables = [TextTable("", ["Step", "Count"], steps, kind="short")] if steps else []
    notes = [note for note in assumptions(report.reading) if note not in said]
    facts = dict(fact for fact in record_facts(report).items() if fact not in said)
    return [*tables, notes, facts]


def _record_of_parts(parts: Sequence[Report]) -> list[Any]:
    """What holds for all of a study's parts, once, and then what is each part's own."""
    notes = shared_assumptions(parts)
    facts = _in_all([list(record_facts(part).items()) for part in parts])
    shared = [fact for fact in facts if fact[0] != TO_REPEAT]
    own = [Section(part.title, _own_record(part, {*notes, *shared})) for part in parts]
    return [dict(shared), notes, *own]


def shared_assumptions(parts: Sequence[Report]) -> list[str]:
    return _in_all([assumptions(part.reading) for part in parts])


def _in_all(lists: Sequence[Sequence[Item]]) -> list[Item]:
    return [item for item in lists[0] if all(item in other for other in lists)]


def assumptions(reading: Reading) -> list[str]:
    """The notes on a reading. A hint to whoever ran the command has no place in what is filed."""
    return [note for note in reading.notes if REVERSED not in note]


def record_facts(report: Report) -> dict[str, str]:
    """The input, the version and the command."""
    reading = report.reading
    if reading.source:
        options = option_words(report.settings, report.verb)
        command = shlex.join(["fairflag", report.verb, *reading.paths, *options])
    else:
        keywords = ", ".join(f"{name}={value!r}" for name, value in report.settings.items())
        function = "find_descriptor" if report.verb == "descriptor" else report.verb
        command = f"fairflag.{function.replace('-', '_')}(frame, {keywords})"
    return {
        "Source": reading.source or "A data frame",
        "Input digest": reading.digest,
        "Version": f"fairflag {__version__}",
        **({"Other settings tried": tries_sentence(report.tries)} if report.tries else {}),
        TO_REPEAT: command,
    }


def tries_sentence(tries: int) -> str:
    """Choosing among several runs gives chance several turns, which no range allows for."""
    return (
        f"It was run {counted(tries, 'time')} before with other settings. The stated chance of "
        "error holds only if the settings were not chosen for their result."
    )


def source_name(reading: Reading) -> str:
    """The input in a word or two, or nothing for a data frame."""
    if reading.source == "-":
        return "standard input"
    return listed((text_of(PurePath(path).name) for path in reading.paths), most=2)
