import functools
from pathlib import Path

import pytest

import atlaslab as al

SHAPES = Path(__file__).parent / "programs" / "shapes.c"


@pytest.fixture(scope="session")
def shapes():
    return al.find_kernels(al.load(SHAPES).run(), hot=8)


@pytest.fixture(scope="session")
def marked(shapes):
    """The outermost kernel on the line of shapes.c that ends in a comment."""
    lines = SHAPES.read_text().splitlines()

    def find(comment):
        (line,) = (n for n, text in enumerate(lines, 1) if text.endswith(f"// {comment}"))
        return next(kernel for kernel in shapes if kernel.line == line)

    return find


@pytest.fixture(scope="session")
def outlined(marked):
    return functools.cache(lambda comment: al.outline(marked(comment)))


@pytest.fixture
def kernels_of(tmp_path):
    def find(text, *args, name="program.c", **options):
        (tmp_path / name).write_text(text)
        return al.find_kernels(al.load(tmp_path / name, **options).run(*args), hot=8)

    return find
