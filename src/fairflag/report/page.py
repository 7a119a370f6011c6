"""Lay out a report as HTML. Everything that is not markup made here is escaped."""

import re
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from fairflag import __version__
from fairflag.report import geometry
from fairflag.report.blocks import REPORT_NAMES, Report
from fairflag.report.figures import count
from fairflag.report.provenance import record_section, source_name
from fairflag.text import printable

# A longer word may be broken anywhere, since it could be wider than a phone.
LONGEST_WHOLE_WORD = 24
_WORD = re.compile(r"(\S+)")


def html(report: Report, in_notebook: bool = False) -> str:
    """A self-contained page, or a fragment whose styles touch nothing else in a notebook."""
    template = _TEMPLATES.get_template("notebook.html" if in_notebook else "page.html")
    return template.render(
        report=report,
        record=record_section(report),
        source=source_name(report.reading),
        methods=_by_method(report.parts or [report]),
    )


def _by_method(reports: Sequence[Report]) -> dict[str, list[Report]]:
    """The reports under the template of their method, which a study gives only once."""
    methods: dict[str, list[Report]] = {}
    for report in reports:
        verb = "descriptor" if report.verb == "frontier" else report.verb
        methods.setdefault(f"methods/{verb}.html", []).append(report)
    return methods


def _in_whole_words(text: str) -> Markup:
    """Keep a line from ending at the hyphen of a date or an option, and let a long word break.

    >>> print(_in_whole_words("in 2020-01 <b>"))
    in <span class="whole">2020-01</span> &lt;b&gt;
    """
    text = printable(text)
    if "-" not in text and len(text) <= LONGEST_WHOLE_WORD:
        return escape(text)
    pieces = []
    for piece in _WORD.split(text):
        is_date_or_option = piece.startswith("-") or re.search(r"\d-|-\d", piece)
        if len(piece) > LONGEST_WHOLE_WORD:
            pieces.append(f'<span class="breakable">{escape(piece)}</span>')
        elif is_date_or_option:
            pieces.append(f'<span class="whole">{escape(piece)}</span>')
        else:
            pieces.append(escape(piece))
    return Markup("".join(pieces))


def printable_if_text(value: Any) -> Any:
    """What a template prints for a value. Markup is left as it is."""
    is_raw_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(value) if is_raw_text else value


_TEMPLATES = Environment(
    loader=PackageLoader("fairflag.report"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=printable_if_text,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(version=__version__, geometry=geometry, names=REPORT_NAMES)
_TEMPLATES.filters.update(
    count_of=count, words=_in_whole_words, kind=lambda block: type(block).__name__
)
