import threading

import numpy as np
import polars as pl
import pytest

from benchmarks.app_visitor import Visitor
from fairflag.app.server import Server

CASES = 3000


@pytest.fixture(scope="session")
def server():
    server = Server()
    threading.Thread(target=server.run, daemon=True).start()
    return server


@pytest.fixture(scope="session")
def cases():
    """Women are sent for review twice as often, and so have the higher risk."""
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M"], CASES)
    risk = rng.normal(0.45 * (sex == "F"))
    origin = rng.choice(["home", "east", "west", "U"], CASES, p=[0.5, 0.2, 0.2, 0.1])
    return pl.DataFrame(
        {
            "sex": sex,
            "age": rng.integers(18, 80, CASES),
            "origin": origin,
            "office": rng.choice(["North", "South"], CASES),
            "day": np.datetime64("2024-01-01") + rng.integers(0, 120, CASES),
            "jobs": rng.poisson(2, CASES),
            "risk": risk.round(8),
            "decision": np.where(risk > 1, "Review", "Pay"),
            "fraud": (rng.random(CASES) < 0.1).astype(int),
        }
    )


@pytest.fixture
def cases_file(cases, tmp_path):
    path = tmp_path / "cases.csv"
    cases.write_csv(path)
    return path


@pytest.fixture
def schools_file(tmp_path):
    """Its last district is the sum of the others, which raises a question."""
    path = tmp_path / "schools.csv"
    path.write_text("district,pupils,barred\nAsh,5000,90\nElm,3000,210\nStatewide,8000,300\n")
    return path


@pytest.fixture
def tab(server):
    return Visitor(server.address)


@pytest.fixture
def at_groups(tab, cases_file):
    """A tab in which the decision and one attribute have been chosen."""
    tab.upload(cases_file).press("Next").enter(flag="decision").enter("Next", flagged="Review")
    return tab.enter(protected=["sex"])
