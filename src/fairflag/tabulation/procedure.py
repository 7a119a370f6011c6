"""`tabulate`: from a file or a frame, and the roles of its columns, to cells."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from fairflag.arrays import Codes, Counts
from fairflag.cells import Cells
from fairflag.errors import InputError, Question, mention, needs_answers
from fairflag.settings.auditing import EvidenceSettings, TabulateSettings
from fairflag.settings.declaring import takes
from fairflag.settings.roles import Roles
from fairflag.tabulation.reduction import reduce_rows
from fairflag.tabulation.residents import open_with_residents
from fairflag.tabulation.source import MayHoldBlankRows, Source, open_input
from fairflag.tabulation.splitting import Splitter
from fairflag.text import listed

MOST_BYTES_DIGESTED = 250_000_000  # Hashing a file can take as long as grouping it.

Tabulated = TypeVar("Tabulated")


@takes(TabulateSettings)
def tabulate(data: Any, settings: TabulateSettings) -> Cells:
    """Count people and flags for each combination of protected values.

    Parameters
    ----------
    data
        A path (``-`` is standard input), a list of paths, a folder, or a pandas, Polars, Arrow,
        DuckDB, Dask or Spark frame. A lazy frame is grouped in its own engine. `Cells` are
        returned as they are.
    settings

    Raises
    ------
    InputError
        If the data or the roles cannot be used.

    Examples
    --------
    >>> table = {"sex": ["F", "F", "M", "M", None], "alert": [1, 0, 0, 0, 1]}
    >>> cells = tabulate(table, protected=["sex"], flag="alert")
    >>> cells.attributes[0].values, cells.rows.tolist(), cells.flagged.tolist()
    (('F', 'M', None), [2, 2, 1], [1, 0, 1])
    """
    return cells_of(data, settings)


def cells_of(data: Any, settings: TabulateSettings) -> Cells:
    """`tabulate`, for the functions whose own settings include the roles."""
    if isinstance(data, Cells):
        if roles := settings.given(Roles):
            names = listed(map(mention, roles))
            raise InputError(f"Cells already have their roles. Leave out {names}.")
        return data
    settings.check_auditable()
    if settings.population is not None:
        cells = tabulate_source(open_with_residents(data, settings), settings)
        # The events' own roles lack the rules that only the residents' table needs.
        return replace(cells, reading=replace(cells.reading, settings=settings.recorded(Roles)))
    source = open_input(data, settings, every_column=bool(settings.count))
    return tabulate_source(source, settings)


def asking_together(readings: Iterable[Callable[[], Tabulated]]) -> list[Tabulated]:
    """Make several readings of a table, and raise the questions of all of them at once.

    Any other error is raised as it comes. Give the readings one `InputFiles`, to open files once.

    Examples
    --------
    >>> table = {"sex": [*"FFMM"], "held": [1, None, 0, 1], "fined": ["a", "b", "b", "b"]}
    >>> try:
    ...     asking_together(
    ...         lambda flag=flag: tabulate(table, protected="sex", flag=flag)
    ...         for flag in ("held", "fined", "held")
    ...     )
    ... except InputError as error:
    ...     print([question.column for question in error.questions])
    ['held', 'fined']
    """
    outcomes = []
    questions: list[Question] = []
    for read in readings:
        try:
            outcomes.append(read())
        except InputError as error:
            if not error.questions:
                raise
            questions += error.questions
    if questions:
        raise needs_answers(questions)
    return outcomes


def tabulate_source(source: Source, settings: EvidenceSettings) -> Cells:
    """The cells of an input that is already open."""
    roles = source.roles
    table = source.table
    splitter = Splitter(settings.confidence, settings.min_group)
    # Finding a file's blank rows takes reading every column, and few files have any. Left in, a
    # blank row shows as an empty flag or score, which is refused unless the roles allow one.
    allows_blanks = roles.count or roles.population_count or roles.blank_flag or "" in roles.flagged
    skip_blank_row_check = bool(table.paths) and not allows_blanks
    try:
        with source.reading():
            cells = reduce_rows(source, splitter, skip_blank_row_check)
    except MayHoldBlankRows:
        with source.reading():
            cells = reduce_rows(source, splitter, skip_blank_row_check=False)
    has_own_digest = table.paths and table.size <= MOST_BYTES_DIGESTED
    digest = None if has_own_digest else _digest(cells)
    return replace(cells, reading=source.record(digest=digest), columns=source.column_names)


def _digest(cells: Cells) -> str:
    """The counts stand for a frame, which has no bytes of its own, and for a large file."""
    design = cells.design
    digest = hashlib.sha256(ascii((cells.attributes, design.controls, design.metric)).encode())
    arrays: list[Codes | Counts] = [cells.codes, cells.strata]
    for tally in (cells.tally, *cells.tally.extra.values()):
        arrays += [tally.rows, tally.hits]
    for counts in arrays:
        little_endian = counts.astype(counts.dtype.newbyteorder("<"))  # The same on any machine.
        digest.update(little_endian.tobytes())
    return f"cells-sha256:{digest.hexdigest()}"
