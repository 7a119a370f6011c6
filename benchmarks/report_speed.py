"""What text and a page add to a command, over its JSON, where hiding small groups is most work.

python -m benchmarks.report_speed
"""

import datetime
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.printing import option_parser, print_table

ROWS_A_DAY = 60
FORMS = {"JSON": ["--json"], "Text": [], "Page": ["--json", "--report", "report.html"]}


def daily(days, rng):
    """A history in which many days have a few people of a rare race or of no recorded sex."""
    rows = ROWS_A_DAY * days
    race = rng.choice([*"ABCDE"], rows, p=[0.45, 0.3, 0.15, 0.07, 0.03])
    first = datetime.date(2023, 1, 1)
    return {
        "sex": rng.choice(["F", "M", ""], rows, p=[0.4, 0.598, 0.002]),
        "race": race,
        "day": [first + datetime.timedelta(int(day)) for day in rng.integers(days, size=rows)],
        "flag": rng.random(rows) < np.where(race == "B", 0.24, 0.15),
    }


def many_values(values, rng):
    """About eleven people to a value, so that many values are just too small or just not."""
    rows = 11 * values
    place = rng.integers(values, size=rows)
    return {
        "place": [f"p{number}" for number in place],
        "sex": rng.choice([*"FM"], rows),
        "age": rng.integers(18, 80, rows),
        "flag": rng.random(rows) < np.where(place == 7, 0.7, 0.15),
    }


def processor_seconds(words, folder):
    """The processor's time for one whole command, which other work on the machine moves least."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "fairflag", *words]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(table, words, turns):
    """The seconds for JSON, and each other form's time over that. Each is its best turn."""
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(table).write_csv(Path(folder) / "in.csv")
        best = dict.fromkeys(FORMS, np.inf)
        for _ in range(turns):
            for form, options in FORMS.items():
                best[form] = min(best[form], processor_seconds([*words, *options], folder))
    return [
        f"{best['JSON']:.2f}",
        *(f"{best[form] / best['JSON']:.2f}" for form in ("Text", "Page")),
    ]


def main(arguments=None):
    is_quick = option_parser(__doc__).parse_args(arguments).quick
    turns = 1 if is_quick else 4
    rng = np.random.default_rng(0)
    trend = ["trend", "in.csv", "--protected", "sex,race", "--flag", "flag", "--by", "day:day"]
    audit = ["audit", "in.csv", "--protected", "place,sex,age", "--flag", "flag"]
    rows = [
        [f"Trend over {days:,} days", *measure(daily(days, rng), trend, turns)]
        for days in ([] if is_quick else [125, 365, 500])
    ]
    values = 40 if is_quick else 2000
    rows.append([f"Audit of {values:,} values", *measure(many_values(values, rng), audit, turns)])
    print_table(["Command", "JSON, seconds", "Text over JSON", "Page over JSON"], rows)


if __name__ == "__main__":
    main()
