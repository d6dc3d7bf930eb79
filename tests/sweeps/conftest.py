import pytest

from atlaslab.sweeps.local import close_idle


@pytest.fixture(scope="package", autouse=True)
def _no_workers_left():
    yield
    close_idle()
