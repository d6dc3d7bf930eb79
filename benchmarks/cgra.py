"""Time the mapper on reference graphs, and on large frames and hopeless cases of its own making.

usage: python benchmarks/cgra.py FOLDER

FOLDER holds graphs/, peers.csv and check_mapping.py, an outside checker that judges every mapping.
"""

import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import atlaslab as al
from atlaslab.cgra import Dfg, Edge, Mapping, Node


def renumbered(graph: Dfg, seed: int) -> Dfg:
    shuffle = random.Random(seed)
    new = shuffle.sample(range(len(graph.nodes)), len(graph.nodes))
    nodes = [Node(graph.nodes[new.index(index)].op) for index in range(len(new))]
    edges = [replace(edge, src=new[edge.src], dst=new[edge.dst]) for edge in graph.edges]
    return Dfg(graph.name, tuple(nodes), tuple(shuffle.sample(edges, len(edges))))


def stencil_frame(operations: int) -> Dfg:
    """Guarded iterations of `sum += b[i] = (a[i] + a[i + 1]) * w[i]`, one after another."""
    nodes: list[Node] = []
    edges: list[Edge] = []

    def add(op: str, *operands: int) -> int:
        edges.extend(Edge(operand, len(nodes)) for operand in operands)
        nodes.append(Node(op))
        return len(nodes) - 1

    index, total = add("mov"), add("mov")
    while len(nodes) < operations:
        following = add("add", index)
        loads = [add("load", add("getelementptr", at)) for at in (index, following, index)]
        value = add("fmul", add("fadd", *loads[:2]), loads[2])
        add("store", add("getelementptr", index), value)
        add("guard", add("icmp", following))
        index, total = following, add("fadd", total, value)
    kept = [edge for edge in edges if edge.dst < operations]
    return Dfg("stencil", tuple(nodes[:operations]), tuple(kept), once=True)


def tangled_frame(operations: int) -> Dfg:
    """Each operation takes two of the fifty results before it."""
    pick = random.Random(0)
    nodes = [Node(pick.choice(["load", "add", "mul", "xor", "add"])) for _ in range(operations)]
    edges = [
        Edge(pick.randrange(max(user - 50, 0), user), user)
        for user in range(1, operations)
        for _ in range(1 if nodes[user].op == "load" else 2)
    ]
    return Dfg("tangle", tuple(nodes), tuple(edges), once=True)


def timed(graph: Dfg, cgra: al.Cgra) -> tuple[Mapping, float]:
    start = time.perf_counter()
    return al.map_to_cgra(graph, cgra), time.perf_counter() - start


def passes(checker: Path, mapping: Mapping) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "graph.json"), Path(folder, "mapping.json")]
        files[0].write_text(mapping.graph.to_json())
        files[1].write_text(mapping.to_json())
        return not subprocess.run([sys.executable, checker, *files], capture_output=True).returncode


def reference_row(folder: Path, seed: int | None) -> str:
    with (folder / "peers.csv").open(newline="") as file:
        cases = list(csv.DictReader(file))
    valid = least = worse = 0
    total = slowest_small = 0.0
    for case in cases:
        graph = al.read_dfg(folder / "graphs" / f"{case['graph']}.json")
        side = int(case["side"])
        mapping, seconds = timed(
            graph if seed is None else renumbered(graph, seed), al.Cgra(side, side)
        )
        if mapping.min_ii != int(case["min_ii"]):
            sys.exit(f"The bounds differ: {mapping} and {json.dumps(case)}")
        valid += passes(folder / "check_mapping.py", mapping)
        least += mapping.ii == mapping.min_ii
        worse += case["cgra_mapper_audit"] == "ok" and mapping.ii > int(case["cgra_mapper_ii"])
        total += seconds
        slowest_small = max(slowest_small, seconds if len(graph.nodes) <= 40 else 0)
    return (
        f"| {'as given' if seed is None else f'renumbered, seed {seed}'} | {valid} of {len(cases)} "
        f"| {least} | {worse} | {total:.2f} s | {slowest_small:.3f} s |"
    )


def main(folder: Path) -> None:
    timed(stencil_frame(10), al.Cgra())  # loads the compiled search
    print("| Nodes | Valid | At min_ii | Worse than a sound peer | All | Slowest up to 40 nodes |")
    print("|---|---|---|---|---|---|")
    for seed in (None, 1, 2):
        print(reference_row(folder, seed), flush=True)
    print("\n| 1,000 operations | Array | Result | Time |\n|---|---|---|---|")
    arrays = al.Cgra.preset("deepframe"), al.Cgra(32, 32), al.Cgra(1, 1), al.Cgra(memory="none")
    for graph in (stencil_frame(1000), tangled_frame(1000)):
        for cgra in arrays:
            start = time.perf_counter()
            try:
                mapping = al.map_to_cgra(graph, cgra)
                result = f"{mapping.ii} cycles (bound {mapping.min_ii})"
            except al.AtlasError as error:
                result = f"refused: {error}"
            print(
                f"| {graph.name} | {cgra} | {result} | {time.perf_counter() - start:.2f} s |",
                flush=True,
            )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
