"""`fit`, `score` and `compare`, as they are typed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from extracts import FEATURES, messy_claims, with_cells

from fairflag.cli import main
from fairflag.cli.training import hasten_training
from fairflag.detectors import FairOD, load
from fairflag.modelling.methods import METHOD_FAMILIES

CLAIMS = messy_claims(1000)
FIT = "fit claims.csv --protected sex,age -o model.fairflag"
COMPARE = "compare claims.csv --protected sex --label fraud --methods deviation,lof"
WITHOUT_JAX = """
import json, sys
sys.modules["jax"] = None
from click.testing import CliRunner
from fairflag.cli import main
runs = [CliRunner().invoke(main, line) for line in sys.argv[1:]]
print(json.dumps([(run.exit_code, run.stderr) for run in runs]))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CLAIMS.write_csv("claims.csv")
    CLAIMS.drop("sex", "age").write_csv("new.csv")


def run(line, status=0, typed=None):
    result = CliRunner().invoke(main, line.split(), input=typed, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def words(text):
    return " ".join(text.split())


def run_without_jax(*lines):
    """The exit status and standard error of each command."""
    return json.loads(subprocess.check_output([sys.executable, "-c", WITHOUT_JAX, *lines]))


@pytest.mark.slow
def test_fit_needs_jax_but_scoring_needs_neither_it_nor_the_groups():
    said = words(run(FIT).stdout)
    assert said.startswith("“FairOD” was trained on 1,000 rows, and flags 50 of them")
    assert "As numbers: hours and amount." in said
    assert "Left out. Looks like an identifier: claim_id." in said
    model = load("model.fairflag")
    assert (type(model), list(model.feature_names_in_)) == (FairOD, list(FEATURES))

    blind, *refused = run_without_jax(
        "score model.fairflag new.csv -o blind.csv", FIT, "compare claims.csv --protected sex"
    )
    assert blind[0] == 0
    assert [(status, "fairflag[train]" in error) for status, error in refused] == [(2, True)] * 2
    assert run("score model.fairflag claims.csv -o scored.csv").stdout.startswith("50 of 1,000")
    assert pl.read_csv("scored.csv").drop("sex", "age").equals(pl.read_csv("blind.csv"))
    audit = json.loads(run("audit scored.csv --protected sex --flag fairflag_flag --json").stdout)
    assert (audit["flagged"], audit["findings"]) == (50, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [*METHOD_FAMILIES["classic"][:-1], "rescorer", "rw", "drop-columns"]
)
def test_other_methods_can_be_fitted_and_used(name):
    fitted = words(run(f"{FIT} --method {name} --contamination 10%").stdout)
    scored = words(run("score model.fairflag new.csv -o scored.csv").stdout)
    flagged = pl.read_csv("scored.csv")["fairflag_flag"].sum()
    assert f"flags {flagged} of them" in fitted
    assert abs(flagged - 100) <= 5
    assert ("infers the group" in fitted) == ("infers the group" in scored) == (name == "rescorer")


def test_an_existing_score_is_evened_out_saved_and_explained():
    risk = pl.col("amount").cast(float) - 6 * pl.col("hours").cast(float)
    CLAIMS.with_columns(risk=risk).write_csv("claims.csv")
    said = words(run(f"{FIT} --score Risk --tolerance 1.25 --label fraud").stdout)
    run("score model.fairflag claims.csv -o scored.csv --reasons 2")
    scored = pl.read_csv("scored.csv")
    caught = scored.filter(fraud=1, fairflag_flag=1).height
    before = scored.top_k(50, by="risk")["fraud"].sum()
    assert f"it catches {caught}, against {before} before evening out" in said
    assert scored.filter(fairflag_flag=1)["fairflag_reason_1"].mode()[0] == "Risk"
    assert set(scored["fairflag_evening"]) == {None, "added", "removed"}
    assert "'Risk'" in run("score model.fairflag new.csv -o other.csv", status=2).stderr


@pytest.mark.slow
def test_compilations_are_kept_and_a_damaged_one_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    settings = {"XDG_CACHE_HOME": str(tmp_path), "JAX_ENABLE_COMPILATION_CACHE": "true"}
    command = [sys.executable, "-m", "fairflag", *FIT.split(), "--method", "autoencoder"]

    def fit():
        done = subprocess.run(command, capture_output=True, env=os.environ | settings, check=True)
        return done.stdout, b"cache" in done.stderr, Path("model.fairflag").read_bytes()

    first = fit()
    (entry,) = (tmp_path / "fairflag/jax").iterdir()
    entry.write_bytes(entry.read_bytes()[:100])
    assert fit() == first


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
@pytest.mark.parametrize(("mode", "used"), [(0o700, True), (0o777, False), (None, False)])
def test_only_a_private_folder_is_used_as_the_cache(tmp_path, monkeypatch, mode, used):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path)})
    folder = tmp_path / "fairflag/jax"
    folder.parent.mkdir()
    if mode is None:
        folder.touch()
    else:
        folder.mkdir()
        folder.chmod(mode)
    hasten_training()
    assert os.environ.get("JAX_COMPILATION_CACHE_DIR") == (str(folder) if used else None)


@pytest.mark.slow
def test_a_table_of_over_a_thousand_columns():
    columns = {f"x{place}": [place % 3, 1, 2, 7] * 5 for place in range(1100)}
    pl.DataFrame(columns).write_csv("wide.csv")
    run("fit wide.csv --method deviation -o model.fairflag")
    run("score model.fairflag wide.csv -o scored.csv")
    assert pl.read_csv("scored.csv").shape == (20, 1102)


def test_a_model_that_holds_the_rows_says_so():
    assert "holds the training rows" in run(f"{FIT} --method lof").stdout


def test_score_works_in_a_pipe():
    run("fit new.csv --method deviation -o model.fairflag")
    text = with_cells(CLAIMS.head(3), "amount", {1: "none"}).write_csv()
    result = run("score model.fairflag - -o - --missing none --prefix x_", typed=text)
    assert pl.read_csv(result.stdout_bytes).columns == [*CLAIMS.columns, "x_score", "x_flag"]
    assert "of 3 flagged" in result.stderr


def test_compare_prints_json_alone_and_writes_its_report():
    result = run(f"{COMPARE} --test-share 50% --json --report report.html")
    document = json.loads(result.stdout)
    assert [method["name"] for method in document["methods"]] == ["deviation", "lof"]
    assert (document["training_rows"], document["held_out_rows"]) == (500, 1000)
    assert document["reading"]["digest"] in Path("report.html").read_text(encoding="utf-8")


def test_the_command_that_compare_prints_can_be_pasted_and_needs_no_change():
    risk = pl.col("amount").cast(float) - 6 * pl.col("hours").cast(float)
    CLAIMS.with_columns(risk=risk).write_csv("claims.csv")
    said = run("compare claims.csv --protected sex --ignore age --score risk --splits 1").stdout
    [command] = re.findall(r"^ *fairflag (fit .*?[^\\])$", said, re.M | re.S)
    run(command.replace("\\", ""))
    model = load("model.fairflag")
    assert (model.tolerance, model.estimator) == (1.25, "ScoreColumn(column='risk')")
    assert "age" not in model.feature_names_in_


def test_group_thresholds_are_fitted_with_a_warning_and_need_the_groups_to_score():
    assert "Many laws forbid" in words(run(f"{FIT} --method group-thresholds").stdout)
    said = words(run("score model.fairflag claims.csv -o scored.csv --top 60 --reasons 1").stdout)
    assert said.startswith("60 of 1,000 flagged") and "Many laws forbid" in said
    assert "'sex'" in run("score model.fairflag new.csv -o other.csv", status=2).stderr


def test_compare_says_what_was_used_and_left_out():
    said = words(run(COMPARE).stdout)
    assert all(column in said for column in CLAIMS.columns)


def test_the_users_text_stays_text():
    CLAIMS.rename({"hours": "\x1b[31m[bold]"}).write_csv("claims.csv")
    assert "\\x1b[31m[bold]" in run(f"{FIT} --method deviation").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit claims.csv -o model.fairflag", "--protected"),
        ("fit claims.csv --protected sex -o claims.csv", "over the input"),
        (f"{FIT} --method oddball", "with --methods oddball"),
        (f"{FIT} --base lof", "--method rescorer"),
        (f"{FIT} --tolerance 1.25", "--method rescorer"),
        (f"{FIT} --score hours --base lof", "no --score"),
        (f"{FIT} --contamination 5", "such as 5%"),
        (f"{FIT} --features hours,sex", "'sex' cannot be a feature"),
        ("score model.fairflag new.csv -o model.fairflag", "over the input"),
        ("score model.fairflag new.csv -o scored.csv", "model.fairflag"),
        (f"{COMPARE} --report claims.csv", "over the input"),
        (f"{COMPARE},forest", "Choose from"),
    ],
)
def test_a_refusal_says_why_and_changes_no_file(line, message):
    Path("model.fairflag").write_bytes(b"not a model")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(line, status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
