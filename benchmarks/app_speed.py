"""Time each step of the app, on an upload of 100,000 rows and on a file of a gigabyte.

The app is the real command, in a process of its own. Timing starts once it has finished compiling.
A step's time is from sending the form to having the next page, and leaves out the browser's
layout. Heap is the app's resident memory less mapped files, sampled every 10 ms.
"""

import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.app_visitor import Visitor, running_app
from benchmarks.large_files import peak_heap
from benchmarks.printing import duration, option_parser, print_table, timed
from fairflag.datasets import CLAIM_ATTRIBUTES, simulate_claims

ROWS = 100_000
QUICK_ROWS = 5_000
LARGE_BYTES = 1_000_000_000
IDLE_SECONDS = 1.0  # The app has finished compiling once it has rested for this long.


def write_claims(path, rows, least_bytes=0):
    """Simulated claims with a rule's decision, in as many batches as reach the size."""
    with path.open("wb") as file:
        batch = 0
        while batch == 0 or file.tell() < least_bytes:
            claims = simulate_claims(rows, seed=batch)
            is_odd = claims["employers"] + claims["income_changes"] > 6
            decision = is_odd.replace_strict({True: "Review", False: "Pay"})
            claims.with_columns(decision=decision).write_csv(file, include_header=batch == 0)
            batch += 1
    return batch * rows


def steps(tab, opening):
    """Each step's name, and what a user does in it."""
    return {
        "Open the table": opening,
        "Add a filter": lambda: tab.enter(
            "Add filter", filter_column="days_late", filter_sign="<", filter_value="12"
        ),
        "Go to the decision": lambda: tab.press("Next"),
        "Choose its column": lambda: tab.enter(flag="decision"),
        "Tick a value": lambda: tab.enter(flagged="Review"),
        "Go to the groups": lambda: tab.press("Next"),
        "Tick three attributes": lambda: tab.enter(protected=list(CLAIM_ATTRIBUTES)),
        "Tick a numeric one": lambda: tab.enter(protected=[*CLAIM_ATTRIBUTES, "income"]),
        "Run, to the report": lambda: tab.press("Run the audit").wait_for_report(),
        "Download the workbook": lambda: tab.download("Download the workbook"),
    }


def processor_seconds(app):
    return sum(app.cpu_times()[:2])


def wait_until_idle(app):
    before = -1.0
    while processor_seconds(app) - before > IDLE_SECONDS / 50:
        before = processor_seconds(app)
        time.sleep(IDLE_SECONDS)


def measure(app, step):
    """The time that a step takes, the app's processor time, and its peak heap in megabytes."""
    before = processor_seconds(app)
    seconds, heap = timed(lambda: peak_heap(step, app))
    return duration(seconds), duration(processor_seconds(app) - before), heap // 10**6


def time_a_job(path, rows, is_uploaded):
    with running_app(*([] if is_uploaded else [path])) as (process, address):
        app = psutil.Process(process.pid)
        wait_until_idle(app)
        tab = Visitor(address, visits=is_uploaded)
        opening = (lambda: tab.upload(path)) if is_uploaded else (lambda: tab.visit(address))
        lines = [[name, *measure(app, step)] for name, step in steps(tab, opening).items()]
    how = "uploaded" if is_uploaded else "named on the command line"
    title = f"{rows:,} rows, {path.stat().st_size / 10**6:,.0f} MB of CSV, {how}"
    print_table(["Step", "Time", "Processor time", "Peak heap, MB"], lines, title)


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--small", action="store_true", help="leave out the gigabyte")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "claims.csv"
        time_a_job(path, write_claims(path, QUICK_ROWS if options.quick else ROWS), True)
        if not (options.quick or options.small):
            time_a_job(path, write_claims(path, 10 * ROWS, LARGE_BYTES), False)


if __name__ == "__main__":
    main()
