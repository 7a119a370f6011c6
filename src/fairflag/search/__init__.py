"""Compiled searches over cells. They take and return plain arrays."""
