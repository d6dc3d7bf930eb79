import pytest

import atlaslab as al

PROGRAM = """#include <stdio.h>
int data[600];
__attribute__((noinline)) int squares(int *a, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * a[i]; // <b>bold</b> & "quoted"
    return sum;
}
int main(int argc, char **argv) {
    for (int i = 0; i < 600; i++) data[i] = 1000 + i;
    for (int i = 0; i < 600; i++) printf("%d", squares(data, 19 + argc));
}
"""


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("cgra") / "squares <&>.c"
    path.write_text(PROGRAM)
    return path


@pytest.fixture(scope="session")
def squares(source):
    """The loop that squares 1000, 1001 and so on."""
    return next(k for k in al.find_kernels(al.load(source).run()) if k.line == 5)


@pytest.fixture
def view(squares):
    animation = al.animate(squares)
    yield animation
    animation.close()
