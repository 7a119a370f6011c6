"""Open the table that some roles name, and check its last rows."""

from collections.abc import Sequence
from typing import Any

from fairflag.columns.spelling import category_key
from fairflag.errors import InputError, mention
from fairflag.io.frames import check_aligned, open_frame
from fairflag.io.input_files import as_input_files
from fairflag.io.rows import Frame
from fairflag.io.table import Table
from fairflag.io.totals import Ending
from fairflag.settings.conditions import Condition, split_missing
from fairflag.settings.roles import Roles
from fairflag.text import fold


def wanted_columns(roles: Roles, others: Sequence[str]) -> list[str]:
    """The columns that the table must hold."""
    wanted = []
    derived = set()
    for derivation in roles.derivations:
        wanted += [name for name in derivation.tested_columns if fold(name) not in derived]
        derived.add(fold(derivation.column))
    names = [name for _, name in roles.columns if name not in roles.arrays]
    names += others
    names += [condition.column for condition in roles.conditions]
    names += named_in_missing(roles)
    wanted += [name for name in names if fold(name) not in derived]
    return list(dict.fromkeys(wanted))


def named_in_missing(roles: Roles) -> list[str]:
    return [name for name, _ in map(split_missing, roles.missing) if name]


def open_table(
    data: Any, roles: Roles, wanted: Sequence[str], every_column: bool
) -> tuple[Table, Frame | None]:
    """The table, and beside it any rows that stay in DuckDB, Dask or Spark."""
    options = {name: getattr(roles, name) for name in ("sheet", "encoding", "names", "skip_files")}
    files = as_input_files(data)
    if files is not None:
        return files.table(wanted, every_column=every_column, accept=roles.accept, **options), None
    for name, value in options.items():
        if value:
            raise InputError(
                f"{mention(name)} is for reading a file, but the data are already a frame."
            )
    check_aligned(data, roles.arrays)
    return open_frame(data, wanted, every_column)


def doubtful_endings(table: Table, roles: Roles) -> list[Ending]:
    """The last rows that look like totals or notes, and that no setting has dealt with."""
    derived = {fold(each.column) for each in roles.derivations}
    conditions = [each for each in roles.conditions if fold(each.column) not in derived]
    return [
        ending
        for ending in table.endings
        if ending.fault
        and not roles.accepts(ending.column)
        and all(_may_keep(each, ending.cell(each.column)) for each in conditions)
    ]


def _may_keep(condition: Condition, cell: str) -> bool:
    if condition.is_comparison:
        return bool(cell.strip())
    if "~" in condition.sign:
        matches = fold(condition.values[0]) in fold(cell)
    else:
        matches = category_key(cell) in map(category_key, condition.values)
    return matches != condition.is_negated
