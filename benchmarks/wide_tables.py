"""Time audits of wide and very large tables, beside another checkout if one is given."""

import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.interfaces import run
from benchmarks.printing import duration, option_parser, print_table

ROOT = Path(__file__).parents[1]


class Shape(NamedTuple):
    """`sizes` has each attribute's number of values. The lower `evenness`, the more skewed."""

    rows: int
    sizes: tuple[int, ...]
    rate: float = 0.05
    evenness: float = 3.0
    control: str | None = None


MIXED = (2, 2, 3, 4)
SECTIONS = {
    "Wide": {
        "20 attributes": Shape(100_000, MIXED * 5),
        "8 attributes of 8 values": Shape(500_000, (8,) * 8, evenness=100),
        "60 attributes": Shape(20_000, MIXED * 15),
    },
    "Largest": {
        "1.9 million cells": Shape(2_000_000, (8,) * 8, evenness=100),
        "2,000 columns": Shape(5_000, (2,) * 2000),
    },
    "Other": {
        "12 skewed attributes": Shape(200_000, (2, 5, 9, 30) * 3, evenness=0.4),
        "20 attributes, 0.5% flagged": Shape(100_000, MIXED * 5, rate=0.005),
        "20 attributes, 30% flagged": Shape(100_000, MIXED * 5, rate=0.3),
        "20 attributes, 90% flagged": Shape(100_000, MIXED * 5, rate=0.9),
        "12 attributes, 20 strata": Shape(100_000, MIXED * 3, control="region"),
        "12 attributes, continuous control": Shape(100_000, MIXED * 3, control="risk"),
    },
}


def simulate(shape, planted):
    """A table and its roles. A planted intersection has twice the odds of being flagged."""
    rng = np.random.default_rng(shape.rows)
    shares = (rng.dirichlet(np.full(size, shape.evenness)) for size in shape.sizes)
    columns = [rng.choice(len(p), shape.rows, p=np.sort(p)[::-1]).astype(np.int16) for p in shares]
    risk = rng.normal(size=shape.rows)
    region = rng.integers(20, size=shape.rows)
    odds = np.full(shape.rows, shape.rate / (1 - shape.rate))
    if planted:
        odds[(columns[0] == 0) & (columns[1] == 1)] *= 2
    if shape.control == "risk":
        odds *= np.exp(risk - 0.5)
    elif shape.control == "region":
        odds *= 0.5 + region / 19
    frame = pl.DataFrame(
        {f"a{at}": column for at, column in enumerate(columns)} | {"region": region}
    )
    roles = {"protected": frame.columns[:-1], "flag": "flag"}
    frame = frame.select(pl.format("v{}", name).alias(name) for name in frame.columns)
    frame = frame.with_columns(risk=risk, flag=rng.random(shape.rows) < odds / (1 + odds))
    return frame, roles | ({"controls": [shape.control]} if shape.control else {})


def time_audit(shape, planted):
    """Print the wall and CPU seconds of one audit of a frame, once the search is loaded."""
    import fairflag

    for small in (Shape(2000, MIXED * 4, 0.01), Shape(2000, MIXED, 0.3, control="region")):
        frame, roles = simulate(small, True)
        fairflag.audit(frame, **roles)
    frame, roles = simulate(shape, planted)
    wall = time.perf_counter()
    cpu = time.process_time()
    fairflag.audit(frame, **roles)
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu]))


def measure(checkout, shape, planted, **environment):
    """Wall seconds, CPU seconds and peak megabytes, in a new process."""
    code = f"from benchmarks.wide_tables import *; time_audit({shape!r}, {planted})"
    _, megabytes, text = run(["-c", code], ROOT, PYTHONPATH=str(checkout / "src"), **environment)
    return [*json.loads(text.splitlines()[-1]), megabytes]


def section_rows(shapes, checkouts, environment):
    """A row for each shape and kind of flags. Beside another checkout, the mean gain is last."""
    gains = []
    for name, shape in shapes.items():
        for planted in (False, True):
            walls, cpus, peaks = zip(
                *(measure(checkout, shape, planted, **environment) for checkout in checkouts),
                strict=True,
            )
            gains.append([times[-1] / times[0] for times in (walls, cpus)])
            figures = map(duration, walls), map(duration, cpus), map("{:,}".format, peaks)
            cells = [" / ".join(own) for own in figures]
            yield [name, shape.rows, "planted" if planted else "fair", *cells, *gains[-1]]
    if len(checkouts) > 1:
        means = map(statistics.geometric_mean, zip(*gains, strict=True))
        yield ["**Geometric mean**", *[""] * 5, *means]


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--beside", type=Path, help="another checkout, whose figures come second")
    parser.add_argument("--only", choices=SECTIONS, help="run one section")
    arguments = parser.parse_args()
    sections = {name: SECTIONS[name] for name in SECTIONS if arguments.only in (None, name)}
    if arguments.quick:
        sections = {"Quick": {"12 attributes": Shape(5000, MIXED * 3)}}
    checkouts = [ROOT, arguments.beside.resolve()] if arguments.beside else [ROOT]
    header = ["Table", "Rows", "Flags", "Wall", "CPU", "Peak MB"]
    header += ["Wall gain", "CPU gain"] if arguments.beside else []
    with tempfile.TemporaryDirectory() as cache:
        # Both start from a filled cache of their own, so that neither peak is the compiler's.
        environment = {"NUMBA_CACHE_DIR": cache} if arguments.beside else {}
        for checkout in checkouts if arguments.beside else ():
            measure(checkout, Shape(2000, MIXED), True, **environment)
        for title, shapes in sections.items():
            rows = section_rows(shapes, checkouts, environment)
            print_table(header, [row[: len(header)] for row in rows], title)


if __name__ == "__main__":
    main()
