import pytest

import atlaslab as al
from tests.frames.runs import PROGRAMS


@pytest.fixture(scope="session")
def pattern():
    return al.load(PROGRAMS / "pattern.c")


@pytest.fixture(scope="session")
def sieve():
    return al.load(al.examples.path("sieve"))
