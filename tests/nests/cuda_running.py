"""Runs a CUDA variant beside its original: on a GPU if there is one, and else on an imitation."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from atlaslab.tune import gpu_device

# Threads run one by one, last first, so that a dependence between two of them changes the result.
# The device's memory starts as rubbish, and FAIL_AT makes that call of the runtime fail.
IMITATION = """
#include <stdlib.h>
#include <string.h>
#define __global__
struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
static dim3 blockIdx, threadIdx, blockDim, gridDim;
enum cudaError_t { cudaSuccess, failure };
enum { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
static cudaError_t outcome() {
  static int calls;
  return getenv("FAIL_AT") && ++calls == atoi(getenv("FAIL_AT")) ? failure : cudaSuccess;
}
static cudaError_t cudaMalloc(char **at, long n) {
  memset(*at = (char *)malloc(n), 0x7b, n);
  return outcome();
}
static cudaError_t cudaMemcpy(void *to, void *from, long n, int) {
  cudaError_t result = outcome();
  result ? memset(to, 0x5a, n / 2) : memcpy(to, from, n);
  return result;
}
#define cudaMallocHost cudaMalloc
#define cudaMemcpyAsync cudaMemcpy
#define cudaFree free
#define cudaFreeHost free
#define cudaGetLastError outcome
#define cudaGetErrorString(error) "an imitated failure"
#define EACH(at, size) \\
  for (at.z = size.z; at.z--;) for (at.y = size.y; at.y--;) for (at.x = size.x; at.x--;)
#define LAUNCH(...) imitate(__VA_ARGS__); EACH(blockIdx, gridDim) EACH(threadIdx, blockDim)
static void imitate(dim3 grid, dim3 block) { gridDim = grid, blockDim = block; }
"""
ROW = 80


def driver(made, calls, length=1 << 14):
    """A program that prints whether each call leaves all memory as the original does."""
    nest, members, setup, arguments = made.nest, [], [], {}
    for each in nest.model.parameters:
        name, array = each.name, nest.arrays.get(each.name)
        if "*" not in each.type:
            arguments[name] = "1.3" if re.search("float|double", each.type) else "3"
            continue
        element = array.element if array else "double"
        members.append(f"{element} {name}[{length}];")
        setup.append(
            f"for (long i = 0; i < {length}; i++) start.{name}[i] = (rand() % 999 + 1) / 97.3;"
        )
        arguments[name] = f"(void *)(now.{name} + {length // 4})"
        if array and array.rows:
            rows = length // ROW
            setup.append(f"static {element} *{name}_rows[{rows}];")
            setup.append(
                f"for (int i = 0; i < {rows}; i++) "
                f"{name}_rows[i] = now.{name} + i * 7 % {rows} * {ROW};"
            )
            arguments[name] = f"(void *)({name}_rows + 8)"
    declared = ", ".join(each.declaration for each in nest.model.parameters)
    lines = [
        made.c,
        "#include <stdio.h>\n#include <stdlib.h>",
        f"static void original({declared}) {{{nest.body}}}",
        f"static struct {{ {' '.join(members)} }} now, start, wanted;",
        "int main(void) {",
        *setup,
    ]
    for values in calls:
        given = ", ".join(str(values.get(name, value)) for name, value in arguments.items())
        lines += [
            f"now = start; original({given}); wanted = now; now = start; {nest.name}({given});",
            'puts(__builtin_memcmp(&now, &wanted, sizeof now) ? "different" : "same");',
        ]
    return "\n".join([*lines, "}", ""])


def build(made, calls, folder, real=None, length=1 << 14):
    """With `real`, by nvcc. By default it is real where there is a GPU."""
    (folder / "host.c").write_text(driver(made, calls, length))
    commands = [["gcc", "-O1", "-ffp-contract=off", "-Werror=implicit", "-c", "host.c"]]
    if gpu_device.available() if real is None else real:
        (folder / "device.cu").write_text(made.cu)
        commands.append(["nvcc", "-w", "--fmad=false", "device.cu", "host.o", "-o", "test"])
    else:
        text = re.sub(r"(\w+)<<<(.*)>>>", r"LAUNCH(\2) \1", made.cu).replace("<math.h>", '"m.h"')
        (folder / "device.cpp").write_text(text)
        (folder / "cuda_runtime.h").write_text(IMITATION)
        # C's math.h, as the C++ one takes a second to read.
        (folder / "m.h").write_text("#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS\n#include <math.h>\n")
        commands.append(
            ["gcc", "-I.", "-ffp-contract=off", "device.cpp", "host.o", "-lm", "-o", "test"]
        )
    for command in commands:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, f"{done.stderr}\n{made.nest.source}"
    return folder / "test"


def run(program, **env):
    return subprocess.run([program], capture_output=True, text=True, env=os.environ | env)


def outcomes(made, calls, required=True, length=1 << 14):
    """If `required`, falling back to the original is a failure."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"ATLASLAB_REQUIRE_GPU": "1"} if required else {}
        done = run(build(made, calls, Path(folder), length=length), **env)
    assert done.returncode == 0, f"{done.stderr}\n{made.nest.source}"
    return done.stdout.split()
