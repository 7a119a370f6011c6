"""Write an integer program for other solvers, in CPLEX LP or free MPS format.

OR-Tools' own writers round to six digits, which changes the answer past a million people.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from scipy import sparse

from fairflag.descriptors.integer_program import Program
from fairflag.descriptors.problem import Problem
from fairflag.descriptors.terms import Descriptor
from fairflag.errors import InputError, mention
from fairflag.io.output import PathLike, atomic_path

_TERMS_ON_A_LINE = 8  # Some readers limit the length of a line.


def export_program(path: PathLike, program: Program, problem: Problem) -> None:
    """Write the format that the name's ending asks for, with comments that name the terms."""
    ending = Path(path).suffix.lower()
    if ending == ".lp":
        comment_mark = "\\"
        lines = _lp_lines(program)
    elif ending == ".mps":
        comment_mark = "*"
        lines = _mps_lines(program)
    else:
        raise InputError(f"{mention('export')} must name an .lp or .mps file. Got {path}.")
    inputs = problem.cells.reading.paths
    with atomic_path(path, inputs) as scratch, scratch.open("w", encoding="utf-8") as file:
        for term in range(problem.terms.total):
            file.write(f"{comment_mark} x{term}: {Descriptor((problem.name(term),))}\n")
        file.writelines(f"{line}\n" for line in lines)


def _entries_by_row(matrix: sparse.csr_array) -> Iterator[list[tuple[int, int]]]:
    """Each row's (column, value) pairs."""
    pairs = list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True))
    return (pairs[start:stop] for start, stop in pairwise(matrix.indptr.tolist()))


def _lp_sum(entries: Sequence[tuple[int, int]], names: Sequence[str]) -> str:
    if not entries:  # The format has no empty sum.
        return f"+0 {names[0]}"
    parts = [f"{value:+} {names[column]}" for column, value in entries]
    starts = range(0, len(parts), _TERMS_ON_A_LINE)
    return "\n   ".join(" ".join(parts[start : start + _TERMS_ON_A_LINE]) for start in starts)


def _lp_lines(program: Program) -> Iterator[str]:
    costs = [(column, cost) for column, cost in enumerate(program.costs.tolist()) if cost]
    yield "Minimize"
    yield f" size: {_lp_sum(costs, program.names)}"
    yield "Subject To"
    for row, entries in enumerate(_entries_by_row(program.matrix)):
        yield f" r{row}: {_lp_sum(entries, program.names)} <= {program.most[row]}"
    yield "Binaries"
    yield from (f" {name}" for name in program.names)
    yield "End"


def _mps_lines(program: Program) -> Iterator[str]:
    yield "NAME descriptor"
    yield "ROWS"
    yield " N size"  # N marks the objective, and L a row that is at most its right-hand side.
    yield from (f" L r{row}" for row in range(len(program.most)))
    yield "COLUMNS"
    yield " start 'MARKER' 'INTORG'"  # The variables between the markers are integers.
    columns = _entries_by_row(program.matrix.T.tocsr())
    for name, cost, entries in zip(program.names, program.costs, columns, strict=True):
        yield f" {name} size {cost}"
        yield from (f" {name} r{row} {value}" for row, value in entries)
    yield " stop 'MARKER' 'INTEND'"
    yield "RHS"
    yield from (f" most r{row} {most}" for row, most in enumerate(program.most) if most)
    yield "BOUNDS"
    yield from (f" UP binary {name} 1" for name in program.names)
    yield "ENDATA"
