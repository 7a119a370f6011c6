"""Audit 50 million rows of CSV and of Parquet, beside a bare Polars group-by of the same file.

Each audit has its own process, which runs on a small file first. What the large file adds to that
is the time shown. Heap is resident memory less mapped files, sampled every 10 ms.

A CSV with quoted text, and one with many unused columns, show what refusing stray quotes and extra
fields costs at its worst. They have a fifth of the rows.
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

SMALL_ROWS = 50_000
ROWS_AT_ONCE = 1_000_000
UNUSED_COLUMNS = 42  # They make the wide file's 50.
TURNS = 9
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
    case = seed * ROWS_AT_ONCE + np.arange(rows)
    return pl.DataFrame({"case": case, **traits, "risk": risk, "alert": (risk > 0.95).astype(int)})


def write(folder, rows):
    """The same rows in each form, unless they are there already."""
    csv = folder / f"{rows}.csv"
    quoted = folder / f"{rows}-quoted.csv"
    wide = folder / f"{rows}-wide.csv"
    parquet = folder / f"{rows}.parquet"
    if not (parquet.exists() and wide.exists()):
        with csv.open("wb") as file:
            for seed, start in enumerate(range(0, rows, ROWS_AT_ONCE)):
                part = simulate(min(ROWS_AT_ONCE, rows - start), seed)
                part.write_csv(file, include_header=start == 0)
        fifth = pl.scan_csv(csv).head(rows // 5)
        fifth.sink_csv(quoted, quote_style="non_numeric")
        unused = {f"unused{n}": pl.col("case") % (n + 2) for n in range(UNUSED_COLUMNS)}
        fifth.with_columns(**unused).sink_csv(wide)
        pl.scan_csv(csv).sink_parquet(parquet)
    return {"CSV": csv, "Parquet": parquet, "CSV, quoted": quoted, "CSV, 50 columns": wide}


def audit(path, work):
    return fairflag.audit(path, protected=list(VALUES), **AUDITS[work])


def bare_query(path, work):
    rows = pl.scan_csv(path) if path.suffix == ".csv" else pl.scan_parquet(path)
    if "where" in AUDITS[work]:
        column, value = WHERE.split("!=")
        rows = rows.filter(pl.col(column) != value)
    return rows.group_by(*VALUES).agg(pl.len(), pl.sum("alert")).collect(engine="streaming")


def peak_heap(job, process=None):
    """The most that a process, or else this one, holds while the job is done."""
    done = Event()
    process = process or psutil.Process()

    def heap():
        memory = process.memory_info()
        return memory.rss - getattr(memory, "shared", 0)

    heaps = [heap()]

    def watch():
        while not done.wait(0.01):
            heaps.append(heap())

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
    small_seconds = [seconds_of(partial(job, small), warm_up=True) for job in jobs]
    turns = [[seconds_of(partial(job, large)) for job in jobs] for _ in range(repeats)]
    added_seconds = np.array(turns) - small_seconds
    return heap, np.maximum(added_seconds, 1e-6)  # In the quick mode, noise can exceed them.


def seconds_of(job, warm_up=False):
    seconds, _ = timed(job, warm_up=warm_up)
    return seconds


def in_own_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    options = parser.parse_args()
    rows = ROWS_AT_ONCE if options.quick else options.rows
    repeats = 1 if options.quick else TURNS
    lines = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        small = write(folder, SMALL_ROWS)
        large = write(folder, rows)
        for kind, path in large.items():
            file = f"{kind}, {path.stat().st_size / 1e9:.2f} GB"
            for work in AUDITS if kind in ("CSV", "Parquet") else ["flag"]:
                heap, turns = in_own_process(small[kind], path, work, repeats)
                audit_seconds, query_seconds = turns.T
                ratios = audit_seconds / query_seconds
                ratio = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
                times = [duration(np.median(audit_seconds)), duration(np.median(query_seconds))]
                lines.append([file, work, *times, ratio, heap / 1e9])
    header = ["File", "Audit", "Time added", "Bare query", "Ratio", "Peak heap, GB"]
    print_table(header, lines, f"{rows:,} rows, five attributes")


if __name__ == "__main__":
    main()
