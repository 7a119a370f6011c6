"""Audit 50 million rows of CSV and of Parquet, beside a bare Polars group-by of the same file.

Each audit has its own process, which runs on a small file first. What the large file adds to that
is the time shown. Heap is resident memory less mapped files, sampled every 10 ms.
"""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event, Thread

import numpy as np
import polars as pl
import psutil

import fairflag
from benchmarks.printing import duration, option_parser, print_table, timed

SMALL, PART = 50_000, 1_000_000
VALUES = {
    "sex": ["Female", "Male"],
    "origin": ["Domestic", "Europe", "Africa", "Asia", "Americas"],
    "household": ["Single", "Couple", "Single parent", "Couple with children"],
    "education": ["Primary", "Secondary", "Vocational", "Bachelor", "Master", "Unknown"],
    "region": [f"Region {letter}" for letter in "ABCDEFGHIJKL"],
}
WHERE = "region!=Region A"
# For each audit, its keywords. It is timed beside the bare query that keeps the same rows.
AUDITS = {
    "flag": {"flag": "alert"},
    "top 5%": {"score": "risk", "top": "5%"},
    "flag, where": {"flag": "alert", "where": WHERE},
}


def simulate(rows, seed):
    random = np.random.default_rng(seed)
    risk = random.random(rows).round(8)
    traits = {
        name: pl.Series(values).gather(random.integers(len(values), size=rows))
        for name, values in VALUES.items()
    }
    case = seed * PART + np.arange(rows)
    return pl.DataFrame({"case": case, **traits, "risk": risk, "alert": (risk > 0.95).astype(int)})


def write(folder, rows):
    """The same rows as CSV and as Parquet, unless they are there already."""
    csv, parquet = (folder / f"{rows}.{kind}" for kind in ("csv", "parquet"))
    if not parquet.exists():
        with csv.open("wb") as file:
            for part, start in enumerate(range(0, rows, PART)):
                simulate(min(PART, rows - start), part).write_csv(file, include_header=not part)
        pl.scan_csv(csv).sink_parquet(parquet)
    return {"CSV": csv, "Parquet": parquet}


def audit(path, work):
    return fairflag.audit(path, protected=list(VALUES), **AUDITS[work])


def bare_query(path, work):
    rows = pl.scan_csv(path) if path.suffix == ".csv" else pl.scan_parquet(path)
    if "where" in AUDITS[work]:
        column, value = WHERE.split("!=")
        rows = rows.filter(pl.col(column) != value)
    return rows.group_by(*VALUES).agg(pl.len(), pl.sum("alert")).collect(engine="streaming")


def peak_heap(job):
    heaps, done, process = [], Event(), psutil.Process()

    def watch():
        while not done.wait(0.01):
            memory = process.memory_info()
            heaps.append(memory.rss - getattr(memory, "shared", 0))

    Thread(target=watch, daemon=True).start()
    job()
    done.set()
    return max(heaps)


def measure(small, large, work, repeats):
    """The audit's peak heap, and the seconds that the large file adds to it and to the query.

    The two take turns, since a shared machine's speed drifts by more than they differ.
    """
    heap = peak_heap(partial(audit, large, work))
    jobs = [partial(job, work=work) for job in (audit, bare_query)]
    baselines = [timed(partial(job, small), warm_up=True)[0] for job in jobs]
    turns = [[timed(partial(job, large))[0] for job in jobs] for _ in range(repeats)]
    return heap, np.maximum(np.array(turns) - baselines, 1e-6)


def in_own_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    options = parser.parse_args()
    rows = PART if options.quick else options.rows
    lines, repeats = [], 1 if options.quick else 9
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        small, large = write(folder, SMALL), write(folder, rows)
        for kind, path in large.items():
            file = f"{kind}, {path.stat().st_size / 1e9:.2f} GB"
            for work in AUDITS:
                heap, turns = in_own_process(small[kind], path, work, repeats)
                ratios = turns[:, 0] / turns[:, 1]
                ratio = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
                lines.append([file, work, *map(duration, np.median(turns, 0)), ratio, heap / 1e9])
    header = ["File", "Audit", "Time added", "Bare query", "Ratio", "Peak heap, GB"]
    print_table(header, lines, f"{rows:,} rows, five attributes")


if __name__ == "__main__":
    main()
