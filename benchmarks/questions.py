"""The share of a command's time that goes on looking for reasons to ask a question.

Each audit runs as a command in a process of its own, with a clock around the functions that look.
The second share is that of the same audit repeated in that process, with nothing left to load.
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from statistics import median

from benchmarks.printing import duration, option_parser, print_table

PUBLIC = {
    "COMPAS, 7,214 rows": (
        "compas/compas-scores-two-years.csv",
        "--protected race,sex,age --score decile_score --threshold 5",
    ),
    "Credit, 30,000 rows": ("credit/UCI_Credit_Card.csv", "--protected X2,X3,X4,X5 --flag Y"),
    "Stops, 3,147 counts": (
        "nypd/stages_2020.csv",
        "--protected race,sex --flag frisked --count stops",
    ),
}
LARGE = "--protected sex,origin,household,education --flag alert"


def clocked(function, spent):
    def call(*args, **keywords):
        start = time.perf_counter()
        try:
            return function(*args, **keywords)
        finally:
            spent.append(time.perf_counter() - start)

    return call


def measure(words):
    """The seconds of the command and of its looking, for its first run and for its second."""
    start = time.perf_counter()
    from fairflag.cli import main
    from fairflag.tabulation import count_tables, reduction

    spent = []
    for name in ("ask_about_flag", "ask_about_lists", "ask_about_recurrence"):
        setattr(reduction, name, clocked(getattr(reduction, name), spent))
    count_tables.look_over = clocked(count_tables.look_over, spent)
    seconds = []
    for _ in range(2):
        with redirect_stdout(StringIO()):
            main(["audit", *words], standalone_mode=False)
        seconds += [time.perf_counter() - start, sum(spent)]
        spent.clear()
        start = time.perf_counter()
    return seconds


def in_own_process(words):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, words).result()


def main():
    from benchmarks.large_files import write  # Here, so that a new process must load it all.

    parser = option_parser(__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        commands = {}
        if os.environ.get("FAIRFLAG_DATA") and not options.quick:
            for name, (file, roles) in PUBLIC.items():
                commands[name] = [str(Path(os.environ["FAIRFLAG_DATA"], file)), *roles.split()]
        for rows in [50_000] if options.quick else [1_000_000, options.rows]:
            files = write(options.folder or Path(scratch), rows)
            for kind in ["CSV"] if options.quick else ["CSV", "Parquet"]:
                commands[f"{kind}, {rows:,} rows"] = [str(files[kind]), *LARGE.split()]
        lines = []
        for name, words in commands.items():
            runs = [in_own_process(words) for _ in range(1 if options.quick else 5)]
            command, looking, repeated, looking_again = map(median, zip(*runs, strict=True))
            shares = f"{looking / command:.1%}", f"{looking_again / repeated:.1%}"
            lines.append([name, duration(command), duration(looking), *shares])
    print_table(["Table", "Command", "Looking", "Share", "Share when repeated"], lines, "Questions")


if __name__ == "__main__":
    main()
