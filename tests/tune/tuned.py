"""Programs to tune, and what the tests ask of the results."""

import functools
import subprocess
from pathlib import Path

import atlaslab as al

PROGRAMS = Path(__file__).with_name("programs")
# The tests end a search by `trials`, so that a busy machine changes nothing.
PLENTY = 600

BY_ROWS = """
void by_rows(int n, const double *a, const double *b, double *c) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}
"""


@functools.cache
def kernel_of(name, *args, function=None):
    kernels = al.find_kernels(al.load(PROGRAMS / f"{name}.c").run(*args))
    return max((k for k in kernels if function in (None, k.function)), key=lambda k: k.share)


def tune(kernel, inputs=None, **options):
    return al.autotune(
        kernel, inputs, **{"seconds": PLENTY, "trials": 0, "knowledge": False} | options
    )


def printed(*command):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True
    ).stdout


def assert_same_output(tuning, *inputs):
    for args in inputs:
        original, tuned = (p.run(args, trace=False) for p in (tuning.original, tuning.program))
        assert (tuned.exit_code, tuned.stdout) == (0, original.stdout), args
