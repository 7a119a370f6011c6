"""`fairflag explain` and `fairflag trend`."""

import json
import shlex

import polars as pl
import pytest
from click.testing import CliRunner
from pages import parsed
from populations import proxied

from fairflag.cli import main

POLICY = """
protected = ["sex"]
flag = "flag"
tolerance = 1.1
by = "day:month"
features = ["proxy", "town"]
fail-on = ["alarm"]
group = {sex = ["F"]}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "policy.toml").write_text(POLICY)
    row = pl.int_range(pl.len())
    table = proxied(1.6, 2_000).with_columns(day=pl.date(2024, row % 2 + 1, 1))
    table.with_columns(who=pl.format("{}{}", "sex", row // 2)).write_csv("table.csv")
    return lambda words: CliRunner().invoke(main, shlex.split(words))


def test_one_settings_file_serves_all_three(run):
    audit, explain, trend = (
        run(f"{verb} table.csv --config policy.toml --json")
        for verb in ("audit", "explain", "trend")
    )
    assert (audit.exit_code, explain.exit_code, trend.exit_code) == (0, 0, 1)
    ratio = json.loads(audit.stdout)["findings"][0]["ratio"]
    assert json.loads(explain.stdout)["gaps"][0]["ratio"] == pytest.approx(ratio)
    assert json.loads(explain.stdout)["features"] == {"proxy": "number", "town": "category"}
    assert json.loads(trend.stdout)["groups"][0]["ratio"] == pytest.approx(ratio)


@pytest.mark.parametrize("verb", ["explain", "trend"])
def test_the_pages_command_repeats_the_result(run, tmp_path, verb):
    first = run(f"{verb} table.csv --config policy.toml --json --report page.html")
    command = parsed((tmp_path / "page.html").read_text("utf-8")).select("#record dd")[-1].text
    assert run(command.removeprefix("fairflag ") + " --json").stdout == first.stdout != ""
    assert run(f"{verb} table.csv --config policy.toml --report table.csv").exit_code == 2


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("--fail-on changed", 0),
        ("--fail-on disparity", 1),
        ("--tolerance 5", 0),
        ("--unit who", 2),  # A job that can never alarm must not pass for ever.
        ("--by sex", 2),
    ],
)
def test_a_trends_exit_status(run, words, status):
    assert run(f"trend table.csv --config policy.toml {words}").exit_code == status


def test_one_settings_file_gives_each_command_a_report_of_its_own(run, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text(f'report = "page.html"\n{policy.read_text("utf-8")}', "utf-8")
    for verb in ("audit", "explain", "trend"):
        run(f"{verb} table.csv --config policy.toml")
    titles = {p.name: parsed(p.read_text("utf-8")).h1.text for p in tmp_path.glob("*.html")}
    assert titles == {
        "page.html": "Audit",
        "page-explain.html": "Explanation of gaps",
        "page-trend.html": "Trend of gaps",
    }
