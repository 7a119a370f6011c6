"""A question fits a terminal, and its options can still be pasted."""

import sys

import pytest

from fairflag.cli import main


def test_a_question_is_wrapped_for_a_terminal(tmp_path, monkeypatch, capsys):
    path = tmp_path / "schools.csv"
    path.write_text("district,pupils,barred\nAsh,500,9\nElm,300,21\nStatewide,800,30\n")
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    roles = ["--protected", "district", "--count", "pupils", "--flagged-count", "barred"]
    with pytest.raises(SystemExit):
        main(["audit", str(path), *roles])
    lines = capsys.readouterr().err.splitlines()
    assert lines[2].startswith("In 'district'") and len(lines[2]) <= 30
    assert "      --where district!=Statewide" in lines
