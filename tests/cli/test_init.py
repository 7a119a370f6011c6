import tomllib
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

import fairflag
from fairflag.cli import main
from fairflag.settings.plans import read_plan


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = range(600)
    pl.DataFrame(
        {
            "name": [f"Person {row} of Leeds" for row in rows],
            "sex": [None if row == 7 else "FM"[row % 2] for row in rows],
            "rating": [("low", "low", "medium", "high", "low")[row % 5] for row in rows],
            "held": [None if row == 3 else int(row % 7 == 0) for row in rows],
            "note\n# x = 1": ['a"\n[[part]]'] * 600,
        }
    ).write_csv("alerts.csv")


def run(*words, typed=None):
    return CliRunner().invoke(main, ["init", *words], input=typed, catch_exceptions=False)


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr("fairflag.cli.init.at_a_terminal", lambda: True)


def test_it_shows_the_columns_and_guesses_no_role():
    result = run("alerts.csv")
    shown = " ".join(result.stdout.split())
    assert "600 rows and 5 columns" in shown
    assert "rating category 3 none low (360), high (120), medium (120)" in shown
    assert "2 0.17% F (300), M (299)" in shown
    text = Path("plan.toml").read_text(encoding="utf-8")
    assert "Leeds" not in text + shown and '# protected = ["sex", "age"]' in text
    assert tomllib.loads(text) == {
        "version": 1,
        "data": "alerts.csv",
        "part": [{"title": "Who is flagged", "command": "audit"}],
    }


def test_it_never_writes_over_a_file():
    Path("plan.toml").write_text("mine", encoding="utf-8")
    Path("link.toml").symlink_to("nowhere.toml")
    for output in ("plan.toml", "link.toml", "alerts.csv"):
        result = run("alerts.csv", "-o", output)
        assert result.exit_code == 2 and "exists already" in result.stderr
    assert Path("plan.toml").read_text(encoding="utf-8") == "mine"


def test_given_roles_make_a_plan_that_runs_from_its_own_folder():
    Path("plans").mkdir()
    roles = ["--protected", "sex", "--flag", "rating", "--flagged", "high"]
    assert run("alerts.csv", *roles, "-o", "plans/a.toml").exit_code == 0
    assert read_plan("plans/a.toml").data == ("../alerts.csv",)
    assert fairflag.study("plans/a.toml").parts[0].result.flagged == 120


def test_an_open_question_is_written_with_lines_that_answer_it():
    result = run("alerts.csv", "--protected", "sex", "--flag", "held")
    assert "Answer its open questions" in result.stderr
    text = Path("plan.toml").read_text(encoding="utf-8")
    assert "OPEN QUESTION" in text
    answered = text.replace('# blank_flag = "skip"', 'blank_flag = "skip"')
    Path("plan.toml").write_text(answered, encoding="utf-8")
    assert fairflag.study("plan.toml").parts[0].result.rows == 599


def test_at_a_terminal_it_asks_for_the_roles_until_they_name_columns(terminal):
    result = run("alerts.csv", typed="gender\nsex\n1\nrating\n\n\n9\n2, 3\n")
    assert result.exit_code == 0 and "Choose from name, sex" in result.output
    keywords = read_plan("plan.toml").keywords
    assert keywords == {"protected": ["sex"], "flag": "rating", "flagged": ["high", "medium"]}


def test_at_a_terminal_it_writes_the_answers_to_the_tables_questions(terminal):
    assert run("alerts.csv", "--protected", "sex", "--flag", "held", typed="1\n").exit_code == 0
    assert read_plan("plan.toml").keywords["blank_flag"] in ("skip", "no")
    assert fairflag.study("plan.toml").parts[0].result.flagged == 86


def test_stopping_halfway_writes_nothing(terminal):
    assert run("alerts.csv", typed="sex\n").exit_code == 130
    assert not Path("plan.toml").exists()


def test_it_doubts_a_header_of_numbers_and_gives_a_command_that_can_be_pasted():
    Path("bare.txt").write_text("F 30 1\nM 41 0\nF 52 0\n", encoding="utf-8")
    result = run("bare.txt", "-o", "my plan.toml")
    assert "has no header, name its columns with --names" in " ".join(result.stdout.split())
    assert "fairflag study 'my plan.toml' --report" in result.stderr
    assert "no header" not in run("alerts.csv").stdout
    assert "# favourable = true" in Path("plan.toml").read_text(encoding="utf-8")
