import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("FAIRFLAG_DATA"):
        pytest.skip("set FAIRFLAG_DATA to the folder of public data sets")
    return Path(os.environ["FAIRFLAG_DATA"])
