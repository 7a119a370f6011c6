import re

import pytest
from click.testing import CliRunner
from pages import visible

from fairflag.cli import main
from fairflag.studies import demo

TWO_SCREENS = 60


@pytest.mark.slow
def test_the_demo_shows_the_audit_and_both_papers_on_two_screens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["demo"], catch_exceptions=False)
    text = " ".join(result.stdout.split())
    assert result.exit_code == 0
    assert len(result.stdout.splitlines()) <= TWO_SCREENS
    assert "Age: 18-34, birthplace: abroad and sex: female, compared with" in text
    assert "Above the limit" in text and "Little or none of the gap remains" in text
    assert "Davidson and Ravi's descriptors Descriptors beat chance" in text
    before, rescored, fairod = map(float, re.findall(r"Fairness is (\d\.\d\d)", text))
    assert before < 0.6 and rescored > 0.8 and fairod > before + 0.1

    report = tmp_path / "fairflag-demo.html"
    assert "simulated" in text and str(report.resolve()) in result.stderr
    assert "simulated" in visible(report.read_text(encoding="utf-8"), ".first-page")


def test_without_jax_the_demo_leaves_out_only_fairod(monkeypatch):
    monkeypatch.setattr(demo, "find_spec", lambda name: None)
    plan = demo.demo_plan()
    assert [part.command for part in plan.parts] == ["audit", "explain", "frontier", "compare"]
    assert plan.parts[-1].keywords["methods"] == ["rescorer"]
