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
from fairflag.errors import InputError
from fairflag.io.output import PathLike, atomic_path

_TERMS_ON_A_LINE = 8  # Some readers limit the length of a line.


def export_program(path: PathLike, program: Program, problem: Problem) -> None:
    """Write the format that the name's ending asks for, with comments that name the terms."""
    formats = {".lp": ("\\", _lp_lines), ".mps": ("*", _mps_lines)}
    if Path(path).suffix.lower() not in formats:
        raise InputError(f"--export must name an .lp or .mps file. Got {path}.")
    mark, lines = formats[Path(path).suffix.lower()]
    inputs = problem.cells.reading.paths
    with atomic_path(path, inputs) as scratch, scratch.open("w", encoding="utf-8") as file:
        for term in range(problem.terms.total):
            file.write(f"{mark} x{term}: {Descriptor((problem.name(term),))}\n")
        file.writelines(f"{line}\n" for line in lines(program))


def _entries(matrix: sparse.csr_array) -> Iterator[list[tuple[int, int]]]:
    """Each row's (column, value) pairs."""
    pairs = list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True))
    return (pairs[start:stop] for start, stop in pairwise(matrix.indptr.tolist()))


def _lp_lines(program: Program) -> Iterator[str]:
    def total(entries: Sequence[tuple[int, int]]) -> str:
        parts = [f"{value:+} {program.names[column]}" for column, value in entries or [(0, 0)]]
        starts = range(0, len(parts), _TERMS_ON_A_LINE)
        return "\n   ".join(" ".join(parts[at : at + _TERMS_ON_A_LINE]) for at in starts)

    costs = [(column, cost) for column, cost in enumerate(program.costs.tolist()) if cost]
    yield from ("Minimize", f" size: {total(costs)}", "Subject To")
    for row, entries in enumerate(_entries(program.matrix)):
        yield f" r{row}: {total(entries)} <= {program.most[row]}"
    yield from ("Binaries", *(f" {name}" for name in program.names), "End")


def _mps_lines(program: Program) -> Iterator[str]:
    yield from ("NAME descriptor", "ROWS", " N size")
    yield from (f" L r{row}" for row in range(len(program.most)))
    yield from ("COLUMNS", " start 'MARKER' 'INTORG'")
    columns = _entries(program.matrix.T.tocsr())
    for name, cost, entries in zip(program.names, program.costs, columns, strict=True):
        yield f" {name} size {cost}"
        yield from (f" {name} r{row} {value}" for row, value in entries)
    yield from (" stop 'MARKER' 'INTEND'", "RHS")
    yield from (f" most r{row} {most}" for row, most in enumerate(program.most) if most)
    yield from ("BOUNDS", *(f" UP binary {name} 1" for name in program.names), "ENDATA")
