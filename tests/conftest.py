import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["clusters"]
os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"  # So that no run depends on an earlier one.

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="treat a skipped test as failed")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # One worker takes all the tests that share a cluster or a browser, so each starts once.
    for item in items:
        for shared in ("cluster", "browser"):
            if item.get_closest_marker(shared):
                item.add_marker(pytest.mark.xdist_group(shared))


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--fail-on-skip") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("FAIRFLAG_DATA"):
        pytest.skip("set FAIRFLAG_DATA to the folder of public data sets")
    return Path(os.environ["FAIRFLAG_DATA"])
