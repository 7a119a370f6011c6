"""Split delimited text as a person would, and write it again as Polars expects it."""

import csv
import io
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING

from fairflag.errors import InputError
from fairflag.io.streams import rewound, scratch, text_lines

if TYPE_CHECKING:
    from _csv import Reader


def requoted(stream: IO[bytes], separator: str, width: int, skip: int, source: str) -> IO[bytes]:
    """A regular copy of the file, with every row on the same line as before. Refuses a wide row."""
    copy = io.TextIOWrapper(scratch(), "utf-8", newline="")
    writer = csv.writer(copy, delimiter=separator, lineterminator="\n")
    with text_lines(stream) as text:
        copy.writelines("-\n" for _ in zip(range(skip), text, strict=False))
        line, spanned = skip + 1, []

        def remembered() -> Iterator[str]:
            for text_line in text:
                spanned.append(text_line)
                yield text_line

        try:
            for row in split_rows(remembered(), separator):
                if len(spanned) > 1:  # A row may span lines only if its quotes are in order.
                    next(split_rows(iter(spanned), separator, strict=True))
                if len(row) > width:
                    raise InputError(
                        f"{source}, line {line:,}: the row has {len(row)} fields, but the header "
                        f"has {width}. Put quotes around a value that holds {separator!r}."
                    )
                writer.writerow(row)
                line += len(spanned)
                spanned.clear()
        except csv.Error:
            raise InputError(
                f"{source}, line {line:,}: a quote opens a value and does not close it. "
                "Close the quote, or delete it."
            ) from None
    return rewound(copy.detach())


def split_rows(lines: Iterator[str], separator: str, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
