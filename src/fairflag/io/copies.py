"""Ask about a file that seems to hold the same people as another file of its table."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath

import polars as pl

from fairflag.errors import Choice, Question, needs_answers
from fairflag.io.joining import PartitionedFile
from fairflag.io.paths import without_table_endings
from fairflag.io.table import Table, without_blank_rows
from fairflag.text import as_text, fold, listed, printable

ROWS_COMPARED = 100
FLOAT32_PRECISION = 1e-6


def ask_about_copies(
    parts: Sequence[PartitionedFile], tables: Sequence[Table], accepted: Sequence[str]
) -> list[str]:
    """Raise a question unless every seeming copy is `accepted`. Gives a note on those that are."""
    if len(parts) < 2:
        return []
    # For the place of each copy, that of the earlier file which it repeats.
    originals = dict([*_same_name_and_rows(parts, tables), *_same_bytes(parts, tables)])
    copies = {tables[copy].source: tables[originals[copy]].source for copy in sorted(originals)}
    accepted_paths = {PurePath(name) for name in accepted}
    doubtful = [copy for copy in copies if PurePath(copy) not in accepted_paths]
    if doubtful:
        pairs = (printable(f"{copy} repeats {copies[copy]}") for copy in doubtful)
        text = (
            f"Some people may be in two files: {listed(pairs, most=6)}. Are they the same people?"
        )
        choices = (
            Choice("Yes, so count them once", {"skip_files": doubtful}),
            Choice("No, they are other people with the same values", {"accept": doubtful}),
        )
        raise needs_answers([Question(doubtful[0], text, choices)])
    if not copies:
        return []
    names = listed(map(printable, copies), most=6)
    return [f"Counted as other people, as asked, though each repeats another file: {names}."]


def _same_bytes(
    parts: Sequence[PartitionedFile], tables: Sequence[Table]
) -> Iterator[tuple[int, int]]:
    """Files that are the same once unpacked. In other partitions, they hold other people."""
    keys = [(frozenset(part.partition.items()), part.file.unpacked.size) for part in parts]
    files_of_size = Counter(keys)
    first_with: dict[object, int] = {}
    for place, (part, key) in enumerate(zip(parts, keys, strict=True)):
        if files_of_size[key] == 1:
            continue  # Most files need no digest.
        first = first_with.setdefault((key, part.file.unpacked.sha256), place)
        if first != place and _opening(tables[place]).height:
            yield place, first


def _same_name_and_rows(
    parts: Sequence[PartitionedFile], tables: Sequence[Table]
) -> Iterator[tuple[int, int]]:
    """Files such as jan.csv and jan.xlsx that start alike. One may be a later, longer export."""
    places_of: dict[str, list[int]] = defaultdict(list)
    for place, part in enumerate(parts):
        earlier_places = places_of[without_table_endings(part.file.source).casefold()]
        for earlier in earlier_places:
            if _start_alike(_opening(tables[earlier]), _opening(tables[place])):
                yield place, earlier
                break
        earlier_places.append(place)


def _opening(table: Table) -> pl.DataFrame:
    try:
        return without_blank_rows(table.raw.head(ROWS_COMPARED).collect())
    except pl.exceptions.PolarsError:
        return pl.DataFrame()  # Reading the table will name the fault.


def _start_alike(first: pl.DataFrame, second: pl.DataFrame) -> bool:
    """Whether most shared columns agree in every row. Formats spell dates and flags differently."""
    if first.is_empty() or second.is_empty():
        return False
    first_columns = {fold(column.name): column for column in first}
    agreements = [
        all(map(_is_same_value, first_columns[fold(column.name)], column))
        for column in second
        if fold(column.name) in first_columns
    ]
    return agreements.count(True) > len(agreements) / 2


def _is_same_value(first: object, second: object) -> bool:
    first_text = fold(as_text(first) or "")
    second_text = fold(as_text(second) or "")
    if first_text == second_text:
        return True
    try:
        numbers = [float(text.replace(",", ".")) for text in (first_text, second_text)]
    except ValueError:
        return False
    is_whole = all(number.is_integer() for number in numbers)  # As two long IDs are.
    return math.isclose(*numbers, rel_tol=0 if is_whole else FLOAT32_PRECISION)
