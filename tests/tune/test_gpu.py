import shutil
import subprocess

import pytest

import atlaslab as al
from atlaslab.nests import read_nest
from atlaslab.nests.cuda import NotForGpu
from atlaslab.tune import gpu, gpu_device

WAVES = """
#include <math.h>
void f(int n, double *x) { for (int i = 0; i < n; i++) x[i] = sin(x[i]) + sqrt(x[i]); }
"""
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")


def test_a_function_that_cuda_rounds_differently_needs_a_tolerance():
    with pytest.raises(NotForGpu, match="rounds sin differently"):
        gpu.candidate(read_nest(WAVES), {}, exact=True, fused=False)
    made = gpu.candidate(read_nest(WAVES), {}, exact=False, fused=False)
    assert "--fmad=false" in made.part.flags


def test_a_nest_that_is_mostly_serial_is_not_offered():
    source = """void f(int n, double *x, double *y) {
      for (int i = 0; i < n; i++) y[i] = 1;
      for (int i = 1; i < n; i++) x[i] += x[i - 1] * y[i];
    }"""
    with pytest.raises(NotForGpu, match="one thread's"):
        gpu.candidate(read_nest(source), {}, exact=True, fused=False)


@pytest.mark.parametrize(
    ("says", "visible", "found"),
    [
        ("echo 'Some Card, 80GB, 9.0'", "0", ("Some Card, 80GB", "sm_90")),
        ("echo 'Some Card, 9.0'", "", None),
        ("echo 'The driver is not loaded, sorry'; exit 9", "0", None),
    ],
)
def test_finding_the_card(says, visible, found, tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{says}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpu_device.card.__wrapped__() == found


@needs_nvcc
def test_a_program_with_a_cuda_variant_builds_and_exports(tmp_path):
    """On a GPU this proves that the GPU did the work. Without one it tests the fallback."""
    run = al.load(al.examples.data("kernels") / "gemm.c").run("70")
    outline = al.outline(max(al.find_kernels(run).roots, key=lambda k: k.share))
    made = gpu.candidate(read_nest(outline.c), {}, exact=True, fused=False)
    parts = [*outline.parts(made.c, ["-O2"]), made.part]
    env = {"ATLASLAB_REQUIRE_GPU": "1"} if gpu_device.available() else {}
    call, replacement = outline.capture().calls[0], outline.replace(parts)
    assert outline.measure(outline.build(parts), call, 0, timeout=60, exact=True, env=env).ok
    assert replacement.program.run("70", trace=False, env=env).stdout == run.stdout
    subprocess.run(["make", "-s"], cwd=replacement.export(tmp_path), check=True)
    assert subprocess.check_output([tmp_path / "gemm", "70"], text=True) == run.stdout
