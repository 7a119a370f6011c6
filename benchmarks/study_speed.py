"""A study of four audits of one CSV file, beside one `audit --report`, as whole commands."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.printing import duration, option_parser, print_table, timed_in_turns

DECISIONS = ["held", "searched", "fined", "refused"]
AUDIT = ["audit", "in.csv", "--protected", "sex,race,age", "--flag", DECISIONS[0]]
PLAN = 'data = "in.csv"\nprotected = ["sex", "race", "age"]\n' + "".join(
    f'[[part]]\nflag = "{decision}"\n' for decision in DECISIONS
)


def write_table(rows, path):
    rng = np.random.default_rng(0)
    race = rng.choice([*"ABCDE"], rows, p=[0.45, 0.3, 0.15, 0.07, 0.03])
    table = {
        "case": np.arange(rows),
        "sex": rng.choice([*"FM"], rows),
        "race": race,
        "age": rng.integers(18, 80, rows),
        "amount": rng.lognormal(5, 1, rows).round(2),
    }
    for decision in DECISIONS:
        table[decision] = rng.random(rows) < np.where(race == "B", 0.15, 0.1)
    pl.DataFrame(table).write_csv(path)


def measure(rows, turns):
    with tempfile.TemporaryDirectory() as folder:
        write_table(rows, Path(folder, "in.csv"))
        Path(folder, "plan.toml").write_text(PLAN, encoding="utf-8")

        def run(words):
            command = [sys.executable, "-m", "fairflag", *words, "--report", "report.html"]
            subprocess.run(command, cwd=folder, capture_output=True, check=True)

        audit, study = timed_in_turns(
            partial(run, AUDIT), partial(run, ["study", "plan.toml"]), turns=turns
        )
    return [f"{rows:,}", duration(audit), duration(study), f"{study / audit:.2f}"]


def main():
    is_quick = option_parser(__doc__).parse_args().quick
    sizes = [2_000] if is_quick else [10_000, 1_000_000, 4_000_000, 10_000_000]
    rows = [measure(size, turns=1 if is_quick else 3) for size in sizes]
    print_table(["Rows", "One audit", "A study of four", "Ratio"], rows)


if __name__ == "__main__":
    main()
