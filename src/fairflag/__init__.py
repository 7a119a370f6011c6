"""Audit whom a system flags too often, and train detectors that flag groups evenly."""

from typing import TYPE_CHECKING

from fairflag.deferred import load_on_first_use
from fairflag.errors import InputError

if TYPE_CHECKING:
    from fairflag.auditing import AuditResult, audit
    from fairflag.cells import Cells
    from fairflag.comparing import compare
    from fairflag.descriptors import find_descriptor, frontier
    from fairflag.tables import tabulate

__version__ = "0.1.0"
__all__ = [
    "AuditResult",
    "Cells",
    "InputError",
    "audit",
    "compare",
    "find_descriptor",
    "frontier",
    "tabulate",
]

# Loaded on first use, so that `import fairflag` and `--help` stay instant.
_HOMES = {
    "AuditResult": "auditing",
    "Cells": "cells",
    "audit": "auditing",
    "compare": "comparing",
    "find_descriptor": "descriptors",
    "frontier": "descriptors",
    "tabulate": "tables",
}
__getattr__ = load_on_first_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
