"""Each benchmark that needs no peer of its own still runs, and prints tables of figures."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = ["calibration", "classic_speed", "davidson_ravi", "fairod_paper", "interfaces"]
BENCHMARKS += ["app_speed", "report_speed", "study_speed"]
BENCHMARKS += ["explaining", "trends", "scores", "fair_deployment", "questions"]


@pytest.mark.slow
@pytest.mark.usefixtures("data_folder")
@pytest.mark.parametrize("name", BENCHMARKS)
def test_quick_mode_prints_tables_with_a_figure_or_an_answer_in_every_row(name):
    command = [sys.executable, "-m", f"benchmarks.{name}", "--quick"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    tables = re.findall(r"^(\|.*)\n\| ---.*\n((?:\|.*\n)*)", result.stdout.decode(), re.M)
    assert tables
    for header, body in tables:
        assert body, header
        for row in body.splitlines():
            cells = row.split("|")[2:-1]
            assert len(cells) == header.count("|") - 2, row
            assert re.search(r"\d|\b(yes|no)\b", "".join(cells)), row
            assert not re.search(r"\bnan\b", row), row
