"""What a report was made from, and how to make it again."""

import shlex
from pathlib import PurePath

from fairflag import __version__
from fairflag.cells import Reading
from fairflag.report.blocks import Report, Section, TextTable
from fairflag.report.figures import count
from fairflag.report.wording import text_of
from fairflag.settings.spelling import option_words
from fairflag.tabulation.rates import REVERSED
from fairflag.text import listed


def record_section(report: Report) -> Section:
    """The part of a page or workbook that lets someone else repeat the work."""
    steps = [[label, count(number)] for label, number in report.reading.reconciliation]
    tables = [TextTable("", ["Step", "Count"], steps, kind="short")] if steps else []
    blocks = [*tables, assumptions(report.reading), record_facts(report)]
    lead = "This record is for whoever checks or repeats the work."
    return Section("How the input was read", blocks, lead, "Record")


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
        "To repeat this": command,
    }


def source_name(reading: Reading) -> str:
    """The input in a word or two, or nothing for a data frame."""
    if reading.source == "-":
        return "standard input"
    return listed((text_of(PurePath(path).name) for path in reading.paths), most=2)
