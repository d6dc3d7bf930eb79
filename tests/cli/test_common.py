import pytest

import atlaslab as al
from atlaslab.cli.common import outlinable_at

PROGRAM = """#include <stdio.h>
double a[900];
int main(void) {
  for (int round = 0; round < 9; round++) {
    for (int i = 1; i < 900; i++) a[i] += a[i - 1] / 2 + round;
    printf("%g\\n", a[899]);
  }
}
"""


def test_a_loop_that_prints_gives_way_to_the_one_inside_it(tmp_path, capsys):
    (tmp_path / "rounds.c").write_text(PROGRAM)
    run = al.load(tmp_path / "rounds.c").run()
    kernels = al.find_kernels(run)
    assert outlinable_at(kernels, None).line == 5
    assert "Taking kernel 1" in capsys.readouterr().err
    assert outlinable_at(kernels, 0).line == 4
    with pytest.raises(al.AtlasError, match="no kernel"):
        outlinable_at(al.find_kernels(run, hot=10**6), None)
