import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(EXAMPLES / name))


def test_the_validators_control_explains_one_gap_and_not_the_other(run):
    example = run("file_an_audit.py")
    assert {"sex": ("male",)} in [finding.group for finding in example["raw"].findings]
    assert [finding.group for finding in example["result"].findings] == [
        {"birthplace": ("abroad",)}
    ]
    assert "Birthplace: abroad" in Path("audit.html").read_text(encoding="utf-8")
    assert "birthplace is abroad" in Path("findings.csv").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_data_scientists_second_audit_clears_the_rescorer(run):
    example = run("even_out_a_detector.py")
    assert example["before"].verdict == "disparity"
    assert example["after"].verdict == "within_tolerance"
    assert Path("after.html").exists()
