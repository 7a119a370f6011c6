"""How much a table may hold. docs/inputs.md and docs/files.md state each limit."""

MAX_ATTRIBUTES = 2_000  # Protected and control columns together.
MAX_VALUES = 10_000  # In a column that is not cut. Each comes back to Python to be read.
MAX_PERIODS = 500  # Nearly ten years of weeks.
MAX_PARTS = 500  # Values of `each`. Each gets an audit of its own.
MAX_CELLS = 2_000_000  # Every permutation of the flags visits each.
MAX_CODES = 50_000_000  # Cells times columns, which bounds the memory of a wide table.
MAX_PEOPLE = 10**9 - 1  # NumPy's hypergeometric sampler takes no more.
MAX_LINE_LENGTH = 16_000_000  # Characters. A line is held whole, several times over.


def cell_limit(columns: int) -> int:
    """The most combinations of values that this many columns may have."""
    return min(MAX_CELLS, MAX_CODES // columns)
