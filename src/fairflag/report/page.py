"""Fill the templates. Everything that is not markup made here is escaped."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairflag import __version__
from fairflag.io.output import PathLike, atomic_path
from fairflag.text import printable


def render(template: str, **content: Any) -> str:
    """The HTML of one of the files in ``templates``."""
    return _environment().get_template(template).render(version=__version__, **content)


def save(path: PathLike, html: str, inputs: Iterable[PathLike]) -> None:
    """Write a page atomically, and never over one of `inputs`."""
    with atomic_path(path, inputs) as scratch:
        scratch.write_bytes(encoded(html))


def encoded(html: str) -> bytes:
    """A page as UTF-8. A file name that is not valid Unicode is spelled out."""
    return html.encode("utf-8", "backslashreplace")


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("fairflag.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _printable(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
