"""Audit 50 million rows of CSV and of Parquet, beside a bare Polars group-by of the same file.

Each measurement has its own process, which runs on a small file first. What the large file adds
to that is the time shown. Heap is resident memory less mapped files, sampled every 10 ms.
"""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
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
WORK = ["bare group-by", "flag", "top 5%", "bare filter and group-by", "flag, where"]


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


def run(path, work):
    if work in AUDITS:
        return fairflag.audit(path, protected=list(VALUES), **AUDITS[work])
    rows = pl.scan_csv(path) if path.suffix == ".csv" else pl.scan_parquet(path)
    if "filter" in work:
        column, value = WHERE.split("!=")
        rows = rows.filter(pl.col(column) != value)
    return rows.group_by(*VALUES).agg(pl.len(), pl.sum("alert")).collect(engine="streaming")


def measure(small, large, work, repeats):
    """The seconds that the large file adds, and the peak heap in bytes."""
    heaps, done, process = [], Event(), psutil.Process()

    def watch():
        while not done.wait(0.01):
            memory = process.memory_info()
            heaps.append(memory.rss - getattr(memory, "shared", 0))

    Thread(target=watch, daemon=True).start()
    baseline, _ = timed(lambda: run(small, work), warm_up=True)
    seconds, _ = timed(lambda: run(large, work), repeats)
    done.set()
    return seconds - baseline, max(heaps)


def in_own_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    options = parser.parse_args()
    rows = PART if options.quick else options.rows
    lines, repeats = [], 1 if options.quick else 3
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        small, large = write(folder, SMALL), write(folder, rows)
        for kind, path in large.items():
            for name in WORK:
                seconds, heap = in_own_process(small[kind], path, name, repeats)
                if name not in AUDITS:
                    bare = seconds
                work = f"audit, {name}" if name in AUDITS else name
                file = f"{kind}, {path.stat().st_size / 1e9:.2f} GB"
                lines.append([file, work, duration(max(seconds, 0)), seconds / bare, heap / 1e9])
    header = ["File", "Work", "Time added", "Times the group-by", "Peak heap, GB"]
    print_table(header, lines, f"{rows:,} rows, five attributes")


if __name__ == "__main__":
    main()
