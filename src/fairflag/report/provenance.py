"""What a report was made from, and how to make it again."""

import shlex
from pathlib import PurePath

from fairflag import __version__
from fairflag.cells import Reading
from fairflag.report.blocks import Report, Section, Table
from fairflag.report.figures import count
from fairflag.report.wording import text_of
from fairflag.settings.spelling import option_words
from fairflag.text import listed


def record(report: Report) -> Section:
    """The part of a page or workbook that lets someone else repeat the work."""
    reading, settings = report.reading, report.settings
    if reading.source:
        command = shlex.join(
            ["fairflag", report.verb, *reading.paths, *option_words(settings, report.verb)]
        )
    else:
        keywords = ", ".join(f"{name}={value!r}" for name, value in settings.items())
        command = f"fairflag.{report.verb}(frame, {keywords})"
    steps = [[label, count(number)] for label, number in reading.reconciliation]
    facts = {
        "Source": reading.source or "A data frame",
        "Input digest": reading.digest,
        "Version": f"fairflag {__version__}",
        "To repeat this": command,
    }
    blocks = [Table("", ["Step", "Count"], steps, kind="short")] if steps else []
    return Section("How the input was read", [*blocks, [*reading.notes], facts], link="Record")


def source_name(reading: Reading) -> str:
    """The input in a word or two, or nothing for a data frame."""
    if reading.source == "-":
        return "standard input"
    return listed((text_of(PurePath(path).name) for path in reading.paths), most=2)
