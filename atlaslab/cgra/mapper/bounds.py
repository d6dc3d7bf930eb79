"""Lower bounds on the interval, and the cases in which no interval will do."""

from collections import Counter

import numpy as np

from ...errors import AtlasError
from ..architecture import MEMORY_OPS
from .attempt import Task
from .fabric import Fabric
from .outcome import Bound


def refuse_if_hopeless(task: Task) -> None:
    """Raise an AtlasError if the graph plainly cannot run on the array."""
    graph, cgra, deps = task.graph, task.cgra, task.deps
    for index, node in enumerate(graph.nodes):
        if not task.needs.allowed[task.needs.kind[index]].any():
            setting = "memory" if node.op in MEMORY_OPS else "operations"
            raise AtlasError(
                f"No working tile of the {cgra} can run {graph.describe(index)}. "
                f"Give it one with {setting}=, or disable fewer tiles."
            )
    for node, operands in Counter(deps.dst[deps.routed].tolist()).most_common(1):
        if operands > cgra.registers:
            raise AtlasError(
                f"{graph.describe(node)} needs {operands} values at once, and a tile holds "
                f"{cgra.registers}. Give the array registers={operands} or more."
            )


def bounds(task: Task, fabric: Fabric) -> list[Bound]:
    """Every bound on this fabric. Raises an AtlasError if it has too few tiles at any interval."""
    found = [_timing(task)]
    for kind, (demand, supply) in enumerate(zip(fabric.demand, fabric.supply, strict=True)):
        nodes = np.flatnonzero(fabric.within[kind, fabric.kind])
        ops = sorted({task.graph.nodes[node].op for node in nodes})
        name = "tiles" if kind == 0 else "memory" if MEMORY_OPS.issuperset(ops) else "units"
        what = _count(demand, "operation" if kind == 0 else f"{'/'.join(ops[:4])} operation")
        where = _count(supply, "memory tile" if name == "memory" else "tile")
        if not supply:
            raise AtlasError(
                f"Disabled tiles cut the {task.cgra} apart, and no part can run all of "
                f"{task.graph.name}. Enable a tile that joins them."
            )
        if task.cgra.spatial and demand > supply:
            raise AtlasError(
                f"{task.graph.name} has {what}, and the {task.cgra} has only {where} to give one "
                "each. Use a larger array, a smaller graph, or spatial=False."
            )
        if not task.cgra.spatial:
            reason = f"{what} {'shares' if demand == 1 else 'share'} {where}"
            found.append(Bound(name, int(-(-demand // supply)), reason, tuple(nodes.tolist())))
        if kind and (bound := _inflow(task, fabric, kind, where)):
            found.append(bound)
    return found


def _timing(task: Task) -> Bound:
    once = task.graph.once
    ii, nodes = task.deps.critical_path if once else task.deps.recurrence
    if not nodes:
        return Bound("recurrence", 1, "an iteration starts in every cycle")
    ops = [task.graph.nodes[node].op for node in nodes]
    chain = " → ".join(ops if len(ops) <= 6 else [*ops[:3], "…", *ops[-2:]])
    if once:
        return Bound("critical path", ii, f"the chain {chain} takes {_count(ii, 'cycle')}", nodes)
    reason = f"the recurrence {chain} needs {_count(ii, 'cycle')} an iteration"
    return Bound("recurrence", ii, reason, nodes)


def _inflow(task: Task, fabric: Fabric, kind: int, where: str) -> Bound | None:
    """An operand of a class's nodes takes a link into its tiles, or a slot on one of them."""
    deps, inside = task.deps, fabric.within[kind, fabric.kind]
    values = len(np.unique(deps.src[deps.routed & inside[deps.dst] & ~inside[deps.src]]))
    links, tiles = fabric.entrances(kind), int(fabric.supply[kind])
    if not (values and links):
        return None
    ii = -(-(values + int(inside.sum())) // (links + tiles))
    reason = f"{_count(values, 'value')} must reach {where} over {_count(links, 'link')}"
    return Bound("links", ii, reason, tuple(np.flatnonzero(inside).tolist()))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
