"""Time FairOD against the paper's schedule in PyTorch and an Isolation Forest, and weigh it."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.printing import duration, option_parser, print_table, timed

PAPER_EPOCHS = 200
COLD_FIT = """
import sys
import polars as pl
from fairflag.detectors import FairOD
FairOD(random_state=0).fit(pl.read_parquet(sys.argv[1]), sensitive_features="group")
"""


def speed_table(torch_python, epochs, repeats):
    from sklearn.ensemble import IsolationForest

    from benchmarks.fairod_sets import adult
    from fairflag.detectors import FairOD
    from fairflag.detectors.preprocessing.encoding import fit_encoder
    from fairflag.detectors.preprocessing.groups import Protected

    X, _, group = adult(seed=0)
    numbers = fit_encoder(X, Protected(), "minmax")[1]
    fits = {
        "FairOD, warm": lambda: FairOD(random_state=0).fit(X, sensitive_features=group),
        "Isolation Forest": lambda: IsolationForest(random_state=0).fit(numbers),
        "Isolation Forest, with a 5% threshold": lambda: IsolationForest(
            contamination=0.05, random_state=0
        ).fit(numbers),
    }
    seconds = {name: timed(fit, repeats, warm_up=True)[0] for name, fit in fits.items()}
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "adult.parquet")
        arrays = Path(folder, "adult.npz")
        X.with_columns(group=group).write_parquet(table)
        command = [sys.executable, "-c", COLD_FIT, table]
        cold = timed(lambda: subprocess.run(command, check=True), min(repeats, 3))[0]
        seconds["FairOD, cold: a new process, with imports and compilation"] = cold
        seconds.update(command_seconds(table, min(repeats, 3)))
        if torch_python:
            np.savez(arrays, X=numbers, group=group)
            seconds.update(torch_seconds(torch_python, arrays, epochs))
    warm = seconds["FairOD, warm"]
    print_table(
        ["Fit", "Time", "× FairOD warm", "× FairOD cold"],
        [[name, duration(taken), taken / warm, taken / cold] for name, taken in seconds.items()],
        f"BASE and the nine-point grid on Adult, {len(X):,} × {X.width}",
    )
    if not torch_python:
        print("PyTorch was not timed: pass --torch-python.\n")


def command_seconds(table, repeats):
    """`fairflag fit` with no compilations kept, and then with its own."""
    command = [sys.executable, "-m", "fairflag", "fit", table, "--protected", "group"]
    command += ["-o", table.with_name("model.fairflag")]
    settings = os.environ | {"XDG_CACHE_HOME": str(table.parent)}
    fit = partial(subprocess.run, command, env=settings, check=True, capture_output=True)
    return {"`fairflag fit`, first run": timed(fit)[0], "Later runs": timed(fit, repeats)[0]}


def torch_seconds(python, arrays, epochs):
    script = Path(__file__).with_name("fair_torch.py")
    output = subprocess.run(
        [python, script, arrays, str(epochs)], check=True, stdout=subprocess.PIPE
    )
    result = json.loads(output.stdout)
    if not result["finite"]:
        raise SystemExit("The PyTorch version diverged, so its time means nothing.")
    name = f"PyTorch {result['version']}, the paper's {PAPER_EPOCHS} epochs"
    if epochs != PAPER_EPOCHS:
        name += f" (scaled up from {epochs} of each network)"
    return {name: result["seconds"] * PAPER_EPOCHS / epochs}


def weigh(rows, columns, density):
    """The seconds and the peak megabytes of a process that makes a table and fits FairOD to it."""
    from fairflag.detectors import FairOD

    rng = np.random.default_rng(0)
    group = rng.random(rows) < 0.2
    if density < 1:
        X = sparse.random_array((rows, columns), density=density, format="csr", rng=rng)
    else:
        X = rng.standard_normal((rows, columns))
        X[:, 0] += group
    start = time.perf_counter()
    FairOD(random_state=0).fit(X, sensitive_features=group)
    return time.perf_counter() - start, peak_megabytes()


def peak_megabytes():
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, ru_maxrss starts from the parent's.
        return int(status.read_text(encoding="utf-8").split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def memory_table(shapes):
    rows = []
    for shape in shapes:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, peak = fresh.submit(weigh, *shape).result()
        kind = "dense" if shape[2] == 1 else f"sparse, {shape[2]:.1%} filled"
        rows.append([f"{shape[0]:,} × {shape[1]:,}, {kind}", duration(seconds), round(peak)])
    print_table(["Table", "Cold fit", "Peak of the process, MB"], rows, "FairOD's memory")


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--torch-python", help="a Python that has torch and NumPy")
    parser.add_argument("--all-epochs", action="store_true", help="run all 200 epochs in PyTorch")
    options = parser.parse_args()
    epochs = PAPER_EPOCHS if options.all_epochs else 1 if options.quick else 10
    speed_table(options.torch_python, epochs, repeats=1 if options.quick else 7)
    if options.quick:
        memory_table([(400, 1000, 0.002), (50_000, 10, 1)])
    else:
        memory_table([(4000, 10_000, 0.002), *((n * 250_000, 10, 1) for n in (1, 2, 4))])


if __name__ == "__main__":
    main()
