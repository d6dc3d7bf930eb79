"""Maps every innermost kernel of the examples, and checks each against native execution.

python benchmarks/simulation.py [FILE...]     # other programs in place of the examples
"""

import contextlib
import io
import sys
import time
from collections import Counter
from pathlib import Path

import atlaslab as al
from atlaslab.cgra.extract import survey


def check(source: Path, opt: int) -> Counter[str]:
    kernels = al.find_kernels(al.load(source, opt=opt).run())
    totals: Counter[str] = Counter()
    for _, graph, _ in survey(kernel for kernel in kernels if not kernel.children):
        totals["innermost"] += 1
        if graph is None:
            continue
        totals["mappable"] += 1
        mapping = al.map_to_cgra(graph, al.Cgra(4, 4) if len(graph.nodes) < 64 else al.Cgra(8, 8))
        start = time.perf_counter()
        with contextlib.redirect_stderr(io.StringIO()):
            simulation = mapping.simulate()
        totals["milliseconds"] += round(1000 * (time.perf_counter() - start))
        totals["matching"] += simulation.matches_native
        totals["cycles"] += simulation.cycles
    return totals


def main() -> None:
    sources = [*map(Path, sys.argv[1:])] or [*map(al.examples.path, al.examples.names())]
    print("| opt | programs | innermost kernels | mappable | match native | cycles | s a loop |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for opt in (2, 0):
        totals = sum((check(source, opt) for source in sources), Counter())
        counts = [f"{totals[key]:,}" for key in ("innermost", "mappable", "matching", "cycles")]
        seconds = totals["milliseconds"] / 1000 / max(totals["mappable"], 1)
        print(f"| {opt} | {len(sources)} | {' | '.join(counts)} | {seconds:.2f} |", flush=True)
    print("\nThe seconds are for `simulate()`: building, running again, and simulating.")


if __name__ == "__main__":
    main()
