"""Lay out a report as HTML. Everything that is not markup made here is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairflag import __version__
from fairflag.report.blocks import Plot, Report
from fairflag.report.provenance import record, source_name
from fairflag.text import printable


def html(report: Report, in_notebook: bool = False) -> str:
    """A self-contained page, or a fragment whose styles touch nothing else in a notebook."""
    template = _TEMPLATES.get_template(f"{'notebook' if in_notebook else report.verb}.html")
    return template.render(report=report, record=record(report), source=source_name(report.reading))


def _svg(plot: Plot) -> Markup:
    from fairflag.report.svg import inline_svg

    return inline_svg(plot)


def _printable(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_TEMPLATES = Environment(
    loader=PackageLoader("fairflag.report"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_printable,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(version=__version__, svg=_svg)
