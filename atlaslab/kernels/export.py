"""Kernels as a text tree, as JSON and as a Graphviz graph."""

import json
from collections.abc import Sequence

import numpy as np

from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.trace.graph import Edge


def printable(text: str) -> str:
    """A name from the user's program, without characters that would drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Lines whose last column is text, and whose others are aligned as numbers."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return [
        "  ".join([*map(str.rjust, row[:-1], widths), printable(row[-1])])
        for row in (header, *rows)
    ]


def to_text(kernels: Kernels, top: int | None = None) -> str:
    settings = ", ".join(f"{name}={value}" for name, value in kernels.thresholds.used().items())
    count = "1 kernel" if len(kernels) == 1 else f"{len(kernels):,} kernels"
    title = (
        f"{count} in {printable(kernels.run.name)}, covering {kernels.coverage:.1%} of "
        f"{kernels.run.instructions:,} instructions ({settings})"
    )
    if not kernels:
        return f"{title}\nLower `hot`, or give the program a larger input."
    # A parent's share is at least its child's, so this keeps the tree whole.
    shown = [kernels[i] for i in np.sort(np.argsort(-kernels.shares, kind="stable")[:top])]
    rows = [
        (f"{k.index}", f"{k.share:.1%}", f"{k.entries:,}", f"{k.iterations:,}", branch + _title(k))
        for k, branch in zip(shown, _branches(shown), strict=True)
    ]
    lines = [title, *table(("#", "share", "entries", "iterations", "kernel"), rows)]
    if hidden := len(kernels) - len(shown):
        lines.append(f"... and {hidden:,} smaller ones")
    return "\n".join(lines)


def _title(kernel: Kernel) -> str:
    return kernel.name if kernel.kind == "loop" else f"{kernel.name} ({kernel.kind})"


def _branches(shown: list[Kernel]) -> list[str]:
    last = {kernel.parent: kernel for kernel in shown}
    branches: list[str] = []
    stems: list[str] = []
    for kernel in shown:
        del stems[kernel.depth :]
        final, nested = last[kernel.parent] is kernel, kernel.depth > 0
        branches.append("".join(stems) + ("└ " if final else "├ ") * nested)
        stems.append(("  " if final else "│ ") * nested)
    return branches


def to_json(kernels: Kernels) -> str:
    run = kernels.run
    summary = {
        "program": run.name,
        "args": run.args,
        "exit_code": run.exit_code,
        "timed_out": run.timed_out,
        "truncated": run.truncated or None,
        "instructions": run.instructions,
        "thresholds": kernels.thresholds.used(),
        "coverage": kernels.coverage,
        "hot_coverage": kernels.hot_coverage,
        "kernels": [kernel.to_dict() for kernel in kernels],
    }
    return json.dumps(summary, indent=2)


def to_dot(kernels: Kernels) -> str:
    graph, code = kernels.run.graph, kernels.run.code
    own: list[list[str]] = [[] for _ in range(len(kernels) + 1)]
    for node, (index, owner) in enumerate(zip(graph.block, kernels.owner, strict=True)):
        block = code.blocks[index]
        name = block.label + f"+{block.part}" * (block.part > 0)
        label = dot_string(code.functions[block.function].name, name, f"×{graph.count[node]:,}")
        own[owner].append(f"{node} [label={label}];")
    lines = [f"digraph {dot_string(code.name)} {{", "node [shape=box];", *own[-1]]
    depth = 0
    for kernel in kernels:
        lines += ["}"] * (depth - kernel.depth)
        label = dot_string(f"{_title(kernel)}, {kernel.share:.1%}")
        lines += [f"subgraph cluster_{kernel.index} {{", f"label={label};", *own[kernel.index]]
        depth = kernel.depth + 1
    lines += ["}"] * depth
    for src, dst, weight, kind in zip(graph.src, graph.dst, graph.weight, graph.kind, strict=True):
        style = "solid" if kind == Edge.FLOW else "dashed"
        lines.append(f'{src} -> {dst} [label="{weight:,}", style={style}];')
    return "\n".join([*lines, "}", ""])


def dot_string(*lines: str) -> str:
    """Lines of text as a quoted DOT string, in which nothing is markup."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'
