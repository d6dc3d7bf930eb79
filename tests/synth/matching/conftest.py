from pathlib import Path

import pytest

import atlaslab as al


@pytest.fixture(scope="session")
def loops():
    """The outermost kernels of the functions in one of the C files here."""

    def find(name):
        kernels = al.find_kernels(al.load(Path(__file__).with_name(name)).run(), hot=200)
        return [each for each in kernels.roots if each.function not in ("main", "show")]

    return find
