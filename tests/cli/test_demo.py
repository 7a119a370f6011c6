import pytest
from click.testing import CliRunner

from fairflag.cli import main
from fairflag.cli.demo import audit_detector
from fairflag.datasets import simulate_claims

pytestmark = pytest.mark.slow


def test_single_attributes_look_harmless_and_one_intersection_does_not():
    result = audit_detector(simulate_claims())
    assert all(value.ratio < 1.25 for values in result.attributes.values() for value in values)
    (finding,) = result.findings
    assert finding.group == {"age": ("18-34",), "birthplace": ("abroad",), "sex": ("female",)}
    assert finding.beyond_tolerance


def test_the_demo_says_that_it_is_simulated_and_writes_its_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["demo"], catch_exceptions=False)
    report = tmp_path / "fairflag-demo.html"
    assert result.exit_code == 0
    assert all(words in result.stdout for words in ("simulated", "FairOD", str(report.resolve())))
    assert "simulated" in report.read_text(encoding="utf-8")
