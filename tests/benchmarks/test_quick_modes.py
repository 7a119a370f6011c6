"""Each benchmark that needs no peer of its own still runs, and prints its tables."""

import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = ["calibration", "classic_speed", "davidson_ravi", "fairod_paper", "interfaces"]


@pytest.mark.slow
@pytest.mark.usefixtures("data_folder")
@pytest.mark.parametrize("name", BENCHMARKS)
def test_quick_mode_prints_a_table(name):
    command = [sys.executable, "-m", f"benchmarks.{name}", "--quick"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    assert b"| ---" in result.stdout
