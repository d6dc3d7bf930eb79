"""Replaces naive matrix products with OpenBLAS, and counts matches among near misses.

python -m benchmarks.matching [--size 1000]

The meaning of cblas_dgemm is learned from the binary. Everything runs on one thread.
"""

import argparse
import contextlib
import io
import os
import tempfile
import time
from itertools import permutations
from pathlib import Path

import atlaslab as al
from atlaslab.kernels.kernel import Kernel
from atlaslab.synth.model import Model
from atlaslab.units import format_seconds, format_speedup

GEMM = """void cblas_dgemm(int order, int ta, int tb, int m, int n, int k, double alpha,
    const double *a, int lda, const double *b, int ldb, double beta, double *c, int ldc)"""
LOOPS = {name: f"for (int {name} = 0; {name} < n; {name}++)" for name in "ijk"}
BODY = "c[i * n + j] += a[i * n + k] * b[k * n + j];"
PROGRAM = """#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void product(int n, const double *a, const double *b, double *c) {
  NEST
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]), room = (n + 2) * (n + 2);
  double *a = calloc(room, 8), *b = calloc(room, 8), *c = calloc(room, 8), sum = 0;
  for (int i = 0; i < room && argc < 3; i++) a[i] = i % 11 / 7.0, b[i] = i % 13 / 9.0;
  product(n, a, b, c);
  for (int i = 0; i < room; i++) sum += c[i] * (i % 5);
  printf("%.9g\\n", sum);
}
"""
# Each is a change to the product's text. They run on zeros, where all give the product's result.
NEAR_MISSES = {
    "off-by-one bound": [
        *((f"{name} < n", f"{name} < n - 1") for name in "ijk"),
        *((f"{name} < n", f"{name} <= n") for name in "ijk"),
        *((f"{name} = 0", f"{name} = 1") for name in "ijk"),
        ("k < n", "k < j"),
    ],
    "transposed operand": [
        ("a[i * n + k]", "a[k * n + i]"),
        ("b[k * n + j]", "b[j * n + k]"),
        ("c[i * n + j]", "c[j * n + i]"),
    ],
    "different constant": [
        ("b[k * n + j];", "b[k * n + j] + 1e-9 * a[i * n + k];"),
        ("b[k * n + j];", "(b[k * n + j] + 1);"),
        ("+=", "= 0.999 * c[i * n + j] +"),
    ],
    "rare condition": [
        ("c[i", "if (k != 50) c[i"),
        ("c[i", "if (a[i * n + k] < 1e4) c[i"),
        ("c[i", "if (i != j) c[i"),
    ],
}


def product(folder: Path, order: str, change: tuple[str, str], *args: object) -> Kernel:
    nest = "\n".join([*(LOOPS[name] for name in order), BODY]).replace(*change)
    source = Path(tempfile.mkdtemp(dir=folder), "product.c")
    source.write_text(PROGRAM.replace("NEST", nest))
    kernels = al.find_kernels(al.load(source).run(*args), hot=50)
    return next(each for each in kernels if each.function == "product")


def speedups(folder: Path, gemm: Model, size: int) -> None:
    print("| Loops | Original | clang -O3 -march=native | OpenBLAS | Program | Output | Matching |")
    print("|---|---|---|---|---|---|---|")
    for order in ("ijk", "ikj"):
        kernel, start = product(folder, order, ("", ""), size), time.perf_counter()
        matches = al.match(kernel, gemm)
        seconds, (found,), trial = time.perf_counter() - start, matches, matches.trial
        outline = al.outline(kernel)
        native = outline.run(outline.build(), outline.capture().calls[0]).seconds
        assert trial
        cells = [
            f"{order}, n={size}",
            format_seconds(found.original_seconds),
            format_speedup(found.original_seconds / native),
            format_speedup(found.speedup),
            format_speedup(trial.speedup),
            trial.output,
            format_seconds(seconds),
        ]
        print(f"| {' | '.join(cells)} |")


def near_misses(folder: Path, gemm: Model) -> None:
    groups = {
        "a product, in each loop order": [("".join(o), ("", "")) for o in permutations("ijk")]
    }
    groups |= {kind: [("ijk", each) for each in changes] for kind, changes in NEAR_MISSES.items()}
    print("\n| Kernel | Tried | Matched |\n|---|---|---|")
    for kind, cases in groups.items():
        kernels = [product(folder, order, change, 12, "zeros") for order, change in cases]
        matched = sum(len(al.match(kernel, gemm, trial=False)) for kernel in kernels)
        print(f"| {kind} | {len(cases)} | {matched} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1000)
    size = parser.parse_args().size
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gemm = al.synthesize("libopenblas.so.0", GEMM, fixed={"order": 101, "ta": 111, "tb": 111})
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        speedups(Path(folder), gemm, size)
        near_misses(Path(folder), gemm)


if __name__ == "__main__":
    main()
