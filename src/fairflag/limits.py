"""How much a table may hold. docs/inputs.md states each limit."""

MAX_ATTRIBUTES = 2_000
MAX_VALUES = 10_000
MAX_PERIODS = 500
MAX_CELLS = 2_000_000
MAX_CODES = 50_000_000  # Cells times columns, which bounds the memory of a wide table.
MAX_PEOPLE = 10**9 - 1  # NumPy's hypergeometric sampler takes no more.


def cell_limit(columns: int) -> int:
    """The most combinations of values that this many columns may have."""
    return min(MAX_CELLS, MAX_CODES // columns)
