import pytest
import sklearn.ensemble  # noqa: F401 - Loads OpenMP, so that it can be limited.
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On tables this small, further threads of BLAS and OpenMP only spin while they wait."""
    with threadpool_limits(1):
        yield
