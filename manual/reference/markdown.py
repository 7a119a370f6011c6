"""The few pieces of Markdown that the reference is made of."""

import re
import textwrap
from collections.abc import Iterable, Sequence

import fairflag.text

WIDTH = 100


def paragraph(text: str) -> str:
    return textwrap.fill(
        " ".join(text.split()), WIDTH, break_long_words=False, break_on_hyphens=False
    )


def listed(items: Iterable[str], last: str) -> str:
    """Join all the items as a sentence does. A reference may not cut a long list short."""
    return fairflag.text.listed(items, last, most=None)


def literal(text: str) -> str:
    """Plain text, in which a star or a tilde must not be taken for markup."""
    return re.sub(r"([*~<])", r"\\\1", text)


def code_block(language: str, code: str) -> str:
    return f"```{language}\n{code}\n```"


def link(name: str, page: str = "", shown: str = "") -> str:
    """A link to the heading of this name, on another page of the reference or on the same."""
    file = f"{page}.md" if page else ""
    return f"[`{shown or name}`]({file}#{name.lower()})"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table, or nothing if it has no rows."""
    body = [_row(row) for row in rows]
    if not body:
        return ""
    return "\n".join([_row(headings), _row(["---"] * len(headings)), *body])


def _row(cells: Sequence[str]) -> str:
    one_line = (" ".join(cell.split()).replace("|", r"\|") for cell in cells)
    return f"| {' | '.join(one_line)} |"
