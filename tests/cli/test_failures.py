"""Nothing is lost or left behind, and a failure is one line whose status is not --fail-on's."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import fairflag
from fairflag.cli import main
from fairflag.detectors import DistanceOutliers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses POSIX signals and /dev/full")

ROWS = "sex,paid,alert\n" + "F,1,1\nM,2,0\nF,3,0\n" * 20
AUDIT = ["--protected", "sex", "--flag", "alert"]
FAIRFLAG = [sys.executable, "-m", "fairflag"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("data").mkdir()
    Path("data/in.csv").write_text(ROWS, encoding="utf-8")
    Path("policy.toml").write_text("version = 1", encoding="utf-8")
    DistanceOutliers().fit(pl.DataFrame({"paid": range(50)})).save("model")
    return tmp_path


def run(*words):
    return CliRunner().invoke(main, words)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "words",
    [
        ["audit", "~/data/in.csv", *AUDIT, "--csv", "data/in.csv"],
        ["audit", "data/in.csv", *AUDIT, "--report", "~/data/../data/in.csv"],
        ["audit", "data", *AUDIT, "--csv", "data/in.csv"],
        ["audit", "data", *AUDIT, "--csv", "data/findings.csv"],
        ["audit", "data/*.csv", *AUDIT, "--csv", "data/in.csv"],
        ["audit", "data/in.csv", *AUDIT, "--config", "policy.toml", "--report", "policy.toml"],
        ["descriptor", "~/data/in.csv", *AUDIT, "--review", "--decisions", "data/in.csv"],
        ["fit", "data", "--config", "policy.toml", "-o", "policy.toml"],
        ["score", "model", "data/in.csv", "-o", "./model"],
    ],
    ids=" ".join,
)
def test_no_input_of_a_run_is_written_over(words):
    before, result = contents(), run(*words)
    assert (result.exit_code, contents()) == (2, before)
    assert "over the input" in result.stderr or "next run would read" in result.stderr


def test_nor_is_a_file_on_standard_input():
    with Path("data/in.csv").open("rb") as file:
        words = [*FAIRFLAG, "audit", "-", *AUDIT, "--csv", "data/in.csv"]
        result = subprocess.run(words, stdin=file, capture_output=True)
    assert (result.returncode, b"on standard input" in result.stderr) == (2, True)


@pytest.mark.parametrize(("given", "written"), [(0o600, 0o600), (0o440, 0o640), (0o666, 0o644)])
def test_output_is_no_more_readable_than_its_input(given, written):
    Path("data/in.csv").chmod(given)
    Path("model").chmod(0o644)
    umask = os.umask(0o022)
    run("score", "model", "data/in.csv", "-o", "out.csv")
    os.umask(umask)
    assert Path("out.csv").stat().st_mode & 0o777 == written


STALLED = """
import itertools, signal, sys, time

# A test run in the background would pass on that these are ignored.
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)
from fairflag.scoring import files
from fairflag.cli import main

batches = files._Run._batches
files._Run._batches = lambda *run: (time.sleep(0.01) or b for b in itertools.cycle(batches(*run)))
main(["score", "model", "data/in.csv", "-o", sys.argv[1]])
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "output", "status"),
    [("SIGTERM", "out.parquet", -15), ("SIGHUP", "out.csv", -1), ("SIGINT", "out.parquet", 130)],
)
def test_a_signal_leaves_no_partial_file(name, output, status):
    before = contents()
    with subprocess.Popen([sys.executable, "-c", STALLED, output]) as process:
        while not (partial := list(Path().glob(".*partial*"))) and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.5)
        mode = partial[0].stat().st_mode & 0o777
        process.send_signal(getattr(signal, name))
        try:
            assert (process.wait(30), mode) == (status, 0o600)
        finally:
            process.kill()
    assert contents() == before


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_full_disk_is_one_line(name):
    Path(name).symlink_to("/dev/full")
    result = run("score", "model", "data/in.csv", "-o", name)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"Error: Cannot write to {name}: ")


def test_a_closed_pipe_is_one_line():
    reader, writer = os.pipe()
    os.close(reader)
    words = [*FAIRFLAG, "score", "model", "data/in.csv", "-o", "-"]
    result = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (result.returncode, result.stderr) == (3, "Error: [Errno 32] Broken pipe\n")


@pytest.mark.parametrize("error", [KeyError("x"), EOFError(), pl.exceptions.PanicException("a\nb")])
def test_an_unexpected_error_is_one_line(monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("fairflag.audit", fail)
    result = run("audit", "data/in.csv", *AUDIT)
    assert (result.exit_code, len(result.stderr.splitlines())) == (3, 1)


def test_a_star_is_kept_as_typed_on_windows(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["fairflag", "score", "*", "*", "-o", "out.csv"])
    monkeypatch.setattr("click.core.os", type("Windows", (), {"name": "nt", "environ": {}}))
    seen = []
    monkeypatch.setattr(main.get_command(None, "score"), "callback", lambda **k: seen.append(k))
    main(standalone_mode=False, prog_name="fairflag")
    assert seen[0]["model"] == "*"


def tabulate_alerts():
    return len(fairflag.tabulate("data/in.csv", protected="sex", flag="alert"))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_fails_at_once_and_names_spawn():
    assert tabulate_alerts() == 2
    reader, writer = multiprocessing.Pipe()

    def work():
        try:
            tabulate_alerts()
        except fairflag.InputError as error:
            writer.send(str(error))

    (worker := multiprocessing.get_context("fork").Process(target=work)).start()
    has_answered = reader.poll(20)
    worker.kill()
    assert has_answered and '"spawn"' in reader.recv()


def test_ctrl_c_stops_cp_sat():
    pytest.importorskip("ortools.linear_solver.python.model_builder")
    from scipy import sparse

    from fairflag.descriptors.integer_program import Program, solve_with_cp_sat

    covers = sparse.csr_array((np.random.default_rng(0).random((3000, 600)) < 0.02) * -1)
    program = Program([f"x{n}" for n in range(600)], np.ones(600), covers, np.full(3000, -1))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    started = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        solve_with_cp_sat(program, 10**12, "max_time_in_seconds:30")
    signal.signal(signal.SIGALRM, previous)
    assert time.monotonic() - started < 30
