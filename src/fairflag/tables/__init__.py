"""Read a file or a frame, and reduce it to `Cells` by the roles of its columns."""

from typing import TYPE_CHECKING

from fairflag.deferred import load_on_first_use
from fairflag.tables.command_line import option_words
from fairflag.tables.names import match_columns
from fairflag.tables.roles import RoleOptions

if TYPE_CHECKING:
    from fairflag.tables.answers import read_truth
    from fairflag.tables.by_row import as_numbers, numeric_columns, read_groups, read_labels
    from fairflag.tables.files import open_table
    from fairflag.tables.frames import to_polars
    from fairflag.tables.table import Table
    from fairflag.tables.tabulation import tabulate

__all__ = [
    "RoleOptions",
    "Table",
    "as_numbers",
    "match_columns",
    "numeric_columns",
    "open_table",
    "option_words",
    "read_groups",
    "read_labels",
    "read_truth",
    "tabulate",
    "to_polars",
]

# Loaded on first use, so that naming the roles does not import Polars.
_HOMES = {
    "Table": "table",
    "as_numbers": "by_row",
    "numeric_columns": "by_row",
    "open_table": "files",
    "read_groups": "by_row",
    "read_labels": "by_row",
    "read_truth": "answers",
    "tabulate": "tabulation",
    "to_polars": "frames",
}
__getattr__ = load_on_first_use(__name__, _HOMES)
