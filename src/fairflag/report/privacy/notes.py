"""Keep a hidden total out of the record of how the input was read."""

import re
from dataclasses import replace

from fairflag.cells import Reading
from fairflag.report.privacy.groups import GroupDisclosure

# A note gives a value's people in brackets after it, as in "flagged means 'Y' (120)".
_COUNT_IN_BRACKETS = re.compile(r"(?<=') \([\d,]+\)")


def without_totals(reading: Reading, disclosure: GroupDisclosure) -> Reading:
    """Leave out the number flagged and, where sizes tell of flags, the reconciliation."""
    so_many_of = f"{disclosure.cells.flagged.sum():,} of "
    notes = (_COUNT_IN_BRACKETS.sub("", note) for note in reading.notes if so_many_of not in note)
    steps = () if disclosure.hides_sizes else reading.reconciliation
    return replace(reading, notes=tuple(notes), reconciliation=steps)
