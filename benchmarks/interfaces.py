"""Time every feature through the library and the command line, with its peak memory.

Each measurement is a new process, so this runs only where `os.wait4` exists (Linux, macOS).
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import tomli_w

from benchmarks.adult import FIVE, flagged_adult
from benchmarks.printing import duration, option_parser, print_table, timed

# Usual rows, the number of values of each attribute, strata, and the share flagged.
TABLES = {
    "usual": (30_000, (2, 3, 5, 6, 12), 1, 0.05),
    "many rows": (1_000_000, (2, 3, 5, 6, 12), 1, 0.05),
    "20 attributes": (10_000, (2, 2, 3, 4) * 5, 1, 0.05),
    "2,000 values": (50_000, (2, 3, 5, 2000), 1, 0.05),
    "1,000 strata": (50_000, (2, 3, 5, 6), 1000, 0.05),
    "0.1% flagged": (200_000, (2, 3, 5, 6, 12), 1, 0.001),
}
SEARCHES = ("descriptor", "frontier", "report")
CASES = [
    *(("audit", table) for table in TABLES),
    *(
        (feature, table)
        for feature in SEARCHES
        for table in ("usual", "20 attributes", "2,000 values")
    ),
    *((feature, table) for feature in ("explain", "trend") for table in ("usual", "1,000 strata")),
    *(
        (feature, "usual")
        for feature in ("fit", "score", "compare", "audit-score", "study", "init")
    ),
    ("audit-score", "1,000 strata"),
    ("init", "2,000 values"),
]
NUMBERS = [f"x{index}" for index in range(10)]


def write_table(table, rows):
    """Uneven attributes, a planted intersection at twice the rate, and numbers to train on."""
    _, sizes, strata, rate = TABLES[table]
    rng = np.random.default_rng(rows)
    columns = {
        f"a{index}": rng.choice(size, rows, p=rng.dirichlet(np.full(size, 3.0)))
        for index, size in enumerate(sizes)
    }
    planted = (columns["a0"] == 0) & (columns["a2"] == 1)
    frame = pl.DataFrame(columns | {"stratum": rng.integers(0, strata, rows)})
    frame = frame.select(pl.format("v{}", name).alias(name) for name in frame.columns)
    numbers = {name: rng.normal(0.3 * planted).round(3) for name in NUMBERS if rows <= 500_000}
    frame = frame.with_columns(date=np.datetime64("2022-01-01") + np.arange(rows) % 1095)
    frame.with_columns(flag=rng.random(rows) < rate * (1 + planted), **numbers).write_csv(
        "table.csv"
    )
    write_plan(table)


def write_adult():
    flagged_adult().write_csv("adult.csv")


def roles(table):
    _, sizes, strata, _ = TABLES[table]
    settings = {"protected": [f"a{index}" for index in range(len(sizes))], "flag": "flag"}
    return settings | ({"controls": ["stratum"]} if strata > 1 else {})


def score_roles(table):
    return {name: value for name, value in roles(table).items() if name != "flag"} | {"score": "x0"}


def write_plan(table):
    """A study of two decisions, with a trend of one of them."""
    parts = [{"flag": "flag"}, {"score": "x0", "top": "5%"}]
    parts.append({"command": "trend", "flag": "flag", "by": "date:month"})
    plan = {"data": "table.csv", "protected": roles(table)["protected"], "part": parts}
    Path("plan.toml").write_text(tomli_w.dumps(plan))


def command(feature, table):
    from fairflag.settings.spelling import option_words

    search = option_words(roles(table))
    training = ["--protected", "a0", "--features", ",".join(NUMBERS)]
    return {
        "audit": ["audit", "table.csv", *search],
        "report": ["audit", "table.csv", *search, "--report", "audit.html"],
        "descriptor": ["descriptor", "table.csv", *search, "--alpha", "500%", "--beta", "70%"],
        "frontier": ["frontier", "table.csv", *search],
        "explain": [
            "explain",
            "table.csv",
            *search,
            "--group",
            "a0=v0",
            "--features",
            ",".join(NUMBERS),
        ],
        "trend": ["trend", "table.csv", *search, "--by", "date:month"],
        "fit": ["fit", "table.csv", *training, "-o", "model.fairflag"],
        "score": ["score", "model.fairflag", "table.csv", "-o", "scored.csv"],
        "compare": ["compare", "table.csv", *training],
        "audit-score": ["audit-score", "table.csv", *option_words(score_roles(table))],
        "study": ["study", "plan.toml"],
        "init": ["init", "table.csv", "-o", "first.toml"],
    }[feature]


def time_library(feature, table):
    """Print the seconds of a first and a second call on a frame in memory."""
    import fairflag

    frame = pl.read_csv("table.csv")
    settings = roles(table)

    def detectors():
        import fairflag.detectors

        return fairflag.detectors

    work = {
        "audit": lambda: fairflag.audit(frame, **settings),
        "report": lambda: fairflag.audit(frame, **settings).save_report("audit.html"),
        "descriptor": lambda: fairflag.find_descriptor(frame, **settings, alpha="500%", beta="70%"),
        "frontier": lambda: fairflag.frontier(frame, **settings),
        "explain": lambda: fairflag.explain(
            frame, **settings, group={"a0": "v0"}, features=NUMBERS
        ),
        "trend": lambda: fairflag.trend(frame, **settings, by="date:month"),
        "fit": lambda: detectors().FairOD().fit(frame[NUMBERS], sensitive_features=frame["a0"]),
        "score": lambda: detectors().load("model.fairflag").predict(frame[NUMBERS]),
        "compare": lambda: fairflag.compare(frame, protected=["a0"], features=NUMBERS),
        "audit-score": lambda: fairflag.audit_score(frame, **score_roles(table)),
        "study": lambda: fairflag.study("plan.toml", frame),
    }[feature]
    print(json.dumps([timed(work)[0], timed(work)[0]]))


def run(words, folder, **environment):
    """Seconds, peak megabytes and output of a Python process."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])} | environment
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            [sys.executable, *words], cwd=folder, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        output.seek(0)
        text = output.read()
    if status:
        raise RuntimeError(f"{words} failed:\n{text}")
    return seconds, usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10), text


def call(folder, function, *arguments):
    """Run a function in a new process. A child's peak memory starts at this process's own."""
    code = f"from benchmarks.interfaces import *; {function.__name__}(*{arguments!r})"
    return run(["-c", code], folder)[2]


def measure(feature, table, folder):
    """Seconds of a cold and a warm call and of the command, and the command's peak megabytes."""
    in_library = ["–", "–"]
    if feature == "init":  # It is only a command, and it writes over no file.
        Path(folder, "first.toml").unlink(missing_ok=True)
    else:
        times = json.loads(call(folder, time_library, feature, table).splitlines()[-1])
        in_library = map(two_digits, times)
    seconds, megabytes, _ = run(["-m", "fairflag", *command(feature, table)], folder)
    return [*in_library, two_digits(seconds), f"{megabytes:,}"]


def two_digits(seconds):
    return np.format_float_positional(seconds, precision=2, fractional=False, trim="-")


def at_both_sizes(feature, table, folder):
    """A row whose cells each have a figure for the usual rows and for ten times as many."""
    usual_rows = TABLES[table][0]
    figures = []
    for rows in (usual_rows, 10 * usual_rows):
        call(folder, write_table, table, rows)
        figures.append(measure(feature, table, folder))
    return [feature, table, usual_rows, *map("/".join, zip(*figures, strict=True))]


def start_up(folder):
    """`--help`, Adult, and each search's first run after installing, when it is compiled."""
    seconds = [run(["-m", "fairflag", "--help"], folder)[0] for _ in range(5)]
    yield ["`--help`", duration(np.median(seconds))]
    call(folder, write_adult)
    words = [
        "-m",
        "fairflag",
        "audit",
        "adult.csv",
        "--protected",
        ",".join(FIVE),
        "--flag",
        "flag",
    ]
    yield ["`audit` of Adult", duration(np.median([run(words, folder)[0] for _ in range(5)]))]
    for feature in ("audit", "descriptor", "frontier"):
        with tempfile.TemporaryDirectory() as cache:
            words = ["-m", "fairflag", *command(feature, "usual")]
            yield [
                f"First `{feature}` ever",
                duration(run(words, folder, NUMBA_CACHE_DIR=cache)[0]),
            ]


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--only", help="run the cases whose feature or table has this name")
    arguments = parser.parse_args()
    cases = [case for case in CASES if arguments.only in (None, *case)]
    with tempfile.TemporaryDirectory() as folder:
        call(folder, write_table, "usual", TABLES["usual"][0])
        # Fill the caches, and leave a model to score.
        for feature in ("audit", *SEARCHES, "trend", "audit-score", "fit"):
            run(["-m", "fairflag", *command(feature, "usual")], folder)
        if not (arguments.quick or arguments.only):
            print_table(["Command", "Whole process"], list(start_up(folder)), "Start-up")
        rows = [at_both_sizes(*case, folder) for case in (cases[:1] if arguments.quick else cases)]
    header = ["Feature", "Table", "Rows", "Library, cold", "Library, warm", "Command", "Peak MB"]
    print_table(header, rows, "Every interface")


if __name__ == "__main__":
    main()
