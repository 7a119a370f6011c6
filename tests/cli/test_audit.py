import json
import os
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from fairflag.cli import main

ROLES = ["--protected", "sex", "--flag", "alert", "--count", "people"]
COUNTS = {
    "disparity": (90, 910, 40, 960),
    "may be within": (140, 860, 100, 900),
    "inconclusive": (2, 28, 2, 28),
    "within_tolerance": (9000, 91_000, 9000, 91_000),
}


def write_counts(folder, verdict):
    path = folder / "alerts.csv"
    path.write_text("sex,alert,people\nF,1,{}\nF,0,{}\nM,1,{}\nM,0,{}\n".format(*COUNTS[verdict]))
    return path


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def in_new_process(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


def test_the_input_is_read_back_before_the_verdict(tmp_path):
    result = run("audit", write_counts(tmp_path, "disparity"), *ROLES)
    assert result.exit_code == 0
    assert result.stdout.startswith("130 of 2,000 flagged")
    assert "2.25 times" in result.stdout


def test_json_is_alone_on_standard_output_even_when_files_are_written(tmp_path):
    outputs = ["--report", tmp_path / "audit.html", "--csv", tmp_path / "findings.csv"]
    result = run("audit", write_counts(tmp_path, "disparity"), *ROLES, "--json", *outputs)
    document = json.loads(result.stdout)
    assert (document["schema_version"], document["rows"], document["flagged"]) == (1, 2000, 130)
    assert document["findings"][0]["group"] == {"sex": ["F"]}
    assert [value["flagged"] for value in document["attributes"]["sex"]] == [90, 40]
    assert all(path.stat().st_size for path in outputs[1::2])


def test_reference_and_favourable_are_options_and_keys_of_the_settings_file(tmp_path):
    path, policy = tmp_path / "hires.csv", tmp_path / "policy.toml"
    path.write_text("sex,alert,people\n0,1,90\n0,0,910\n1,1,40\n1,0,960\n")
    policy.write_text("favourable = true\nreference = {sex = 0}\n")
    typed = run("audit", path, *ROLES, "--favourable", "--reference", "sex=0", "--json").stdout
    assert run("audit", path, *ROLES, "--config", policy, "--json").stdout == typed
    document = json.loads(typed)
    assert document["settings"]["reference"] == {"sex": "0"}
    assert document["findings"][0]["ratio"] == pytest.approx(4 / 9)


def test_descriptor_tests_are_added_on_request(tmp_path):
    words = ["audit", write_counts(tmp_path, "disparity"), *ROLES]
    assert "descriptor_tests" not in json.loads(run(*words, "--json").stdout)
    assert "descriptor_tests" in json.loads(run(*words, "--json", "--descriptors").stdout)
    assert "descriptor" in run(*words, "--descriptors").stdout


@pytest.mark.parametrize(
    ("verdict", "statuses"),
    [
        ("disparity", [0, 1, 1, 1]),
        ("may be within", [0, 0, 1, 1]),
        ("inconclusive", [0, 0, 0, 1]),
        ("within_tolerance", [0, 0, 0, 0]),
    ],
)
def test_fail_on_sets_the_exit_status(tmp_path, verdict, statuses):
    gates = [[], *(["--fail-on", g] for g in ("beyond-tolerance", "disparity", "inconclusive"))]
    path = write_counts(tmp_path, verdict)
    assert [run("audit", path, *ROLES, *gate).exit_code for gate in gates] == statuses


@pytest.mark.parametrize(
    "mistake",
    [
        ["--tolerance", "0.8"],
        ["--flagged", "maybe"],
        ["--reference", "sex"],
        ["--reference", "sex=X"],
        ["--reference", "sex=F", "--reference", "sex=M"],
        ["--report", "alerts.csv"],
        ["--csv", "./alerts.csv"],
        ["--report", "same", "--csv", "same"],
        ["--report", "missing/audit.html"],
    ],
)
def test_bad_input_is_one_error_and_touches_no_file(tmp_path, monkeypatch, mistake):
    path = write_counts(tmp_path, "disparity")
    before = path.read_text()
    monkeypatch.chdir(tmp_path)
    result = run("audit", path, *ROLES, *mistake)
    assert (result.exit_code, result.stdout, result.stderr.count("Error:")) == (2, "", 1)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], before)


def loaded_by(words, libraries):
    code = (
        "import sys; from fairflag.cli import main\n"
        f"main({words!r}, standalone_mode=False)\n"
        f"print([name for name in {libraries!r} if name in sys.modules])"
    )
    return in_new_process(code, check=True).stdout.splitlines()[-1]


def test_help_loads_no_heavy_library():
    assert (
        loaded_by(["--help"], ["numpy", "polars", "numba", "jax", "sklearn", "matplotlib"]) == "[]"
    )


@pytest.mark.slow
def test_an_audit_loads_only_what_it_uses(tmp_path):
    words = ["audit", str(write_counts(tmp_path, "disparity")), *ROLES]
    assert loaded_by(words, ["jax", "sklearn", "matplotlib", "pandas", "scipy.stats"]) == "[]"


@pytest.mark.slow
def test_kernels_run_and_announce_themselves_where_no_cache_can_be_written():
    code = (
        "import numba.core.caching as caching; caching.CacheImpl._locator_classes = []\n"
        "import numpy as np\n"
        "from fairflag.cli.feedback import searching\n"
        "from fairflag.search.groups.intervals import highest_ratios\n"
        "with searching(): print(highest_ratios(np.array([[9, .5, 9, 0]]), np.ones(1), False))"
    )
    result = in_new_process(code, check=True)
    assert (result.stdout, result.stderr.count("Compiling")) == ("[inf]\n", 1)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_long_search_and_leaves_no_file(tmp_path):
    rng = np.random.default_rng(0)
    columns = {f"a{index}": rng.integers(0, 4, 40_000) for index in range(16)}
    pl.DataFrame(columns | {"flag": rng.random(40_000) < 0.1}).write_csv(tmp_path / "wide.csv")
    words = ["audit", "wide.csv", "--protected", ",".join(columns), "--flag", "flag"]
    words += ["--confidence", "0.999", "--report", "audit.html"]
    code = f"from fairflag.cli import feedback, main; feedback.QUIET_SECONDS = 0; main({words!r})"
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if "shuffled" in line)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith("Stopped.\n")
    assert process.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["wide.csv"]
