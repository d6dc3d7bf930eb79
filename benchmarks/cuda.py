"""CUDA variants beside the original, on a GPU, with their results compared bit for bit.

python -m benchmarks.cuda [FILE.c...]
"""

import argparse
from pathlib import Path

import numpy as np

import atlaslab as al
from atlaslab.nests import read_nest
from atlaslab.tune import gpu, gpu_device

# So that falling back to the CPU stops the variant, and cannot pass for a result of the GPU's.
REQUIRED = {"ATLASLAB_REQUIRE_GPU": "1"}


def compare(file: Path) -> str:
    kernels = al.find_kernels(al.load(file).run())
    kernel = max((k for k in kernels.roots if k.children), key=lambda k: k.share)
    outline = al.outline(kernel, siblings=True)
    call, nest = outline.capture().calls[0], read_nest(outline.c, outline.name, outline.flags)
    sizes = {name: int(call.values[name]) for name in nest.sizes}
    made = gpu.candidate(nest, sizes, exact=True, fused=False)
    built = outline.build([*outline.parts(made.c, ["-O2"]), made.part])
    checked = outline.measure(built, call, 0, timeout=60, exact=True, env=REQUIRED)
    if not checked.ok:
        raise SystemExit(f"{file.name}: {checked.problem}")
    # The first round starts CUDA.
    raced = outline.race([outline.build(), built], call, 0, rounds=4, env=REQUIRED)
    cpu, cuda = (float(np.median(each.samples[1:])) for each in raced)
    size = ", ".join(map(str, sizes.values()))
    return f"| {file.stem} | {size} | {cpu * 1e3:.1f} | {cuda * 1e3:.2f} | {cpu / cuda:.1f}× |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    files = parser.parse_args().files or sorted(al.examples.data("kernels").glob("*.c"))
    if not gpu_device.available():
        raise SystemExit("This needs nvcc and a GPU.")
    print(f"| kernel | sizes | clang -O3 -march=native, ms | {gpu_device.card().name}, ms | gain |")
    print("|---|---|--:|--:|--:|")
    for file in files:
        print(compare(file), flush=True)


if __name__ == "__main__":
    main()
