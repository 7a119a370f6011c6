import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from fairflag.cli import main

README = Path(__file__).parents[2] / "README.md"


@pytest.mark.slow
def test_the_demo_finds_explains_and_mends_a_gap_on_two_screens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["demo"], catch_exceptions=False)
    text, report = " ".join(result.stdout.split()), tmp_path / "fairflag-demo.html"
    assert result.exit_code == 0
    assert len(result.stdout.splitlines()) <= 50
    assert "Age: 18-34, birthplace: abroad and sex: female, compared with" in text
    assert "Above the limit" in text
    singly = re.findall(r"against \S+ (\d\.\d\d) ", text)
    assert len(singly) == 3 and max(map(float, singly)) < 1.25
    assert "Share of the gap 95% range employers" in text
    assert re.search(r"Before .* disparity After .* within tolerance The cost: \d+ frauds", text)
    assert "simulated" in text and str(report.resolve()) in text
    shown = README.read_text(encoding="utf-8").split("```text\n")[1].partition("\n...")[0]
    assert shown in result.stdout
    assert "simulated" in report.read_text(encoding="utf-8")
