"""The shared options, and the settings file."""

import json

import click
import pytest
from click.testing import CliRunner

from fairflag.cli import Commands, main
from fairflag.cli.options import declared_options
from fairflag.settings.auditing import AuditSettings
from fairflag.settings.roles import Roles
from fairflag.settings.spelling import option_words

POLICY = """
version = 1
protected = ["sex", "age, in years"]
score = "risk"
top = "5%"
low-is-outlier = true
seed = 7
[bins]
"age, in years" = [25, 45.5]
"""


@click.command()
@declared_options
def audit(files, keywords, outputs):
    """Takes an audit's options, and only says what they came to."""
    settings = AuditSettings(**keywords)
    click.echo(json.dumps({"seed": settings.seed, **settings.recorded(Roles)}))


class Echo(Commands):
    def get_command(self, ctx, cmd_name):
        return audit


@pytest.fixture
def run(tmp_path):
    def invoke(*words, policy=None, group=None):
        if policy is not None:
            (tmp_path / "policy.toml").write_text(policy, encoding="utf-8-sig")
            words = (*words, "--config", str(tmp_path / "policy.toml"))
        return CliRunner().invoke(group or Echo(), words if group else ["echo", "file.csv", *words])

    return invoke


@pytest.mark.parametrize(
    "settings",
    [
        {"protected": ["a, b", 'the "c"'], "flag": "alert", "flagged": ["-1", "x,y"], "seed": 3},
        {
            "protected": ["age", "a=b"],
            "bins": {"age": [-1.5, 25], "a=b": "none"},
            "score": "risk",
            "threshold": -1e-07,
            "low_is_outlier": True,
            "controls": ["desk"],
            "decimal": ",",
            "seed": 0,
        },
    ],
)
def test_settings_come_back_from_their_words(run, settings):
    assert json.loads(run(*option_words(settings)).stdout) == settings


def test_columns_are_separated_or_repeated(run):
    result = run("--protected", "sex, age,", "--protected", "place of\nbirth", "--flag", "alert")
    assert json.loads(result.stdout)["protected"] == ["sex", "age", "place of birth"]


def test_a_settings_file_holds_any_option(run):
    assert json.loads(run(policy=POLICY).stdout) == {
        "protected": ["sex", "age, in years"],
        "bins": {"age, in years": [25, 45.5]},
        "score": "risk",
        "top": "5%",
        "low_is_outlier": True,
        "seed": 7,
    }


def test_the_command_line_wins_over_the_same_option_and_its_rivals(run):
    settings = json.loads(run("--seed", "0", "--threshold", "2", policy=POLICY).stdout)
    assert (settings["seed"], settings["threshold"], "top" in settings) == (0, 2, False)
    assert json.loads(run("--flag", "alert", policy=POLICY).stdout).keys() == {
        *("protected", "bins", "flag", "seed")
    }


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("protect = 'sex'", "unknown key 'protect'. Did you mean 'protected'?"),
        ("config = 'other.toml'", "unknown key 'config'"),
        ("version = 2", "reads version 1"),
        ("flag = alert", "is not TOML"),
        ("flag = ['a', 'b']", "flag takes one value"),
        ("population_sample = 'no'", "must be true or false"),
        ("low_is_outlier = true\nlow-is-outlier = false", "a key twice"),
        ("seed = 1.5", "--seed"),
        ("bins = 'age'", "--bins"),
    ],
)
def test_refused_settings(run, policy, message):
    result = run(policy=policy)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_missing_settings_file(run, tmp_path):
    result = run("--config", str(tmp_path / "absent.toml"))
    assert (result.exit_code, "Cannot read" in result.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["audit", "descriptor", "frontier"])
def test_one_policy_serves_three_commands(run, tmp_path, command):
    (path := tmp_path / "alerts.csv").write_text("sex,alert\n" + "F,1\nM,0\n" * 20, "utf-8")
    policy = "protected = 'sex'\nflag = 'alert'\ntolerance = 1.1\nalpha = 5\njson = true"
    result = run(command, str(path), policy=policy, group=main)
    assert result.exit_code == 0, result.output
    assert "sex" in json.dumps(json.loads(result.stdout))


def test_an_answer_that_is_pasted_keeps_the_files_conditions(run, tmp_path):
    rows = ["year,sex,people,alerts", "1,F,100,10", "1,M,300,20", "1,Total,400,30", "2,F,50,5"]
    (path := tmp_path / "alerts.csv").write_text("\n".join(rows), "utf-8")
    policy = "protected = 'sex'\ncount = 'people'\nflagged-count = 'alerts'\nwhere = ['year=1']"
    result = run("audit", str(path), policy=policy, group=main)
    assert result.exit_code == 2
    assert "--where year=1 --where sex!=Total" in result.stderr
