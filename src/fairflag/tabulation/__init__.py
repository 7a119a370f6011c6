"""Reduce a table to `Cells` by the roles of its columns, in the table's own engine."""
