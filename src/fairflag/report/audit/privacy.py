"""Decide which flag counts may be shown, so that a small group's cannot be read or worked out."""

from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import product
from typing import Protocol

import numpy as np

from fairflag.arrays import Counts, Mask
from fairflag.auditing.estimates import Estimate, ValueEstimate
from fairflag.auditing.result import AuditResult
from fairflag.report.wording import Conditions


class Counted(Protocol):
    """Any value that knows its people and its flags."""

    @property
    def value(self) -> str | None: ...
    @property
    def rows(self) -> int: ...
    @property
    def flagged(self) -> int: ...


class Disclosure:
    """The groups whose counts a summary shows, and the values that it hides.

    Each group shown that names one attribute cuts that attribute's values into blocks, and a
    reader can work out every block's total. So a small value is hidden together with others of
    its own block, and a group is not shown if it would leave a small value with no such cover.
    Findings are considered first, so it is lesser figures that give way.
    """

    def __init__(self, result: AuditResult) -> None:
        self.total, self.min_group = result.rows, result.min_group
        self.shown: list[Conditions] = []
        self._blocks: dict[str, list[Sequence[ValueEstimate]]] = {
            name: [values] for name, values in result.attributes.items()
        }
        self.hidden: dict[str, set[str | None]] = defaultdict(set)
        for finding in result.findings:
            self.release(finding.group, finding.rows, essential=True)
        for line in result.scorecard:
            for value in result.attributes[line.attribute] if line.status == "disparity" else ():
                if line.gap and value.value in (line.gap.value, line.gap.against):
                    self.release(value.group, value.rows, essential=True)
        parts = [part for finding in result.findings for part in finding.parts]
        not_cleared = () if result.findings else result.clearance.not_cleared
        for estimate in (*result.minor_differences, *not_cleared, *parts):
            self.release(estimate.group, estimate.rows)
        for name, blocks in self._blocks.items():
            self.hidden[name] = {
                value for block in blocks for value in cover(block, self.min_group)
            }

    def shows(self, estimate: Estimate) -> bool:
        """Whether any figure made from the flag count of this group may be shown."""
        if isinstance(estimate, ValueEstimate) or estimate.against:
            named = [*estimate.group.items(), *(estimate.against or {}).items()]
            return not any(value in self.hidden[name] for name, (value,) in named)
        return estimate.group in self.shown

    def release(self, group: Conditions, rows: int, *, essential: bool = False) -> bool:
        """Agree to show the flag count of `group`, or of everyone else, if that is safe.

        Only an `essential` group may show that nobody in a block, or everybody, was flagged.
        """
        if 0 < min(rows, self.total - rows) < self.min_group:
            return False
        if len(group) == 1:
            ((name, values),) = group.items()
            named = set(values)
            halves = [
                ([v for v in block if v.value in named], [v for v in block if v.value not in named])
                for block in self._blocks[name]
            ]
            cut = [half for pair in halves if all(pair) for half in pair]
            splits_hidden = self.hidden[name] & named and self.hidden[name] - named
            if splits_hidden or any(self._exposes(half, essential) for half in cut):
                return False
            self._blocks[name] = [half for pair in halves for half in pair if half]
        self.shown.append(group)
        return True

    def _exposes(self, block: Sequence[Counted], essential: bool) -> bool:
        has_small = any(value.rows < self.min_group for value in block)
        return has_small and (_people(block) < self.min_group or not (essential or _mixed(block)))


def cover(
    block: Sequence[Counted], min_group: int, hidden: Container[str | None] = ()
) -> set[str | None]:
    """The small and `hidden` values, with the smallest other one if their total would tell."""
    pool = [value for value in block if value.rows < min_group or value.value in hidden]
    others = [value for value in block if value.rows >= min_group and value.value not in hidden]
    if pool and others and not (_people(pool) >= min_group and _mixed(pool)):
        pool.append(min(others, key=lambda value: (not _mixed([*pool, value]), value.rows)))
    return {value.value for value in pool}


def hidden_cells(rows: Counts, flagged: Counts, min_group: int, known: Sequence[Mask]) -> Mask:
    """The cells to hide in a two-way table whose margins, and sums over `known`, are public.

    A small cell is hidden with the other corners of a rectangle around which one flag can move
    without changing any of those sums. A reader then cannot tell the two tables apart. With
    no such rectangle everything is hidden, unless a margin of all or none has told already.
    """
    small = (rows > 0) & (rows < min_group)
    hidden = small.copy()
    for row, column in np.argwhere(small):
        moves = _moves(rows, flagged, row, column)
        moves = [move for move in moves if not any(move[k].sum() for k in known)] or moves
        if moves:
            hidden |= min(moves, key=lambda move: rows[(move != 0) & ~hidden].sum()) != 0
        elif all(0 < flagged[line].sum() < rows[line].sum() for line in (row, np.s_[:, column])):
            return rows > 0
    return hidden & (rows > 0)


def _moves(rows: Counts, flagged: Counts, row: int, column: int) -> list[Counts]:
    moves = []
    for other_row, other_column, step in product(*map(range, rows.shape), (1, -1)):
        if other_row != row and other_column != column:
            move = np.zeros_like(rows)
            move[row, column] = move[other_row, other_column] = step
            move[row, other_column] = move[other_row, column] = -step
            moved = flagged + move
            if ((moved >= 0) & (moved <= rows)).all():
                moves.append(move)
    return moves


def _people(values: Sequence[Counted]) -> int:
    return sum(value.rows for value in values)


def _mixed(values: Sequence[Counted]) -> bool:
    """Some are flagged and some are not, so the total does not give each value's count."""
    return 0 < sum(value.flagged for value in values) < _people(values)
