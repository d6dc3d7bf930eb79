"""Exercises on graphs, loops, paths, thresholds and dependences."""

from collections.abc import Iterable
from dataclasses import replace

import networkx as nx

from atlaslab.course.exercise import exercise
from atlaslab.kernels.dataflow import Dataflow
from atlaslab.kernels.find import find_kernels, loops
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.trace.run import Run


def _busiest_loop(run: Run) -> Kernel:
    return max(loops(run), key=lambda loop: loop.iterations)


def _node(run: Run, label: str) -> int:
    return next(node for node, name in run.cfg.nodes(data="label") if name == label)


@exercise("A branch is a block that more than one edge leaves. Try run.cfg.out_degree.")
def branches(answer: int, run: Run) -> bool:
    """A `for`, an `if` and each `&&` or `||` test something, so each ends a block."""
    return answer == sum(ways > 1 for _, ways in run.cfg.out_degree)


@exercise("The test runs before every trip round the body. What happens after the last trip?")
def test_count(answer: int, run: Run) -> bool:
    """The test runs once more than the body: the last time it fails, and the loop ends."""
    return answer == _busiest_loop(run).iterations


@exercise("Compare the two runs' `instructions`. Within a tenth is near enough.")
def saving(answer: float, plain: Run, optimised: Run) -> bool:
    """Most of what went were loads and stores of variables, which now live in registers."""
    return abs(answer * optimised.instructions / plain.instructions - 1) <= 0.1


@exercise("Which names are in run.cfg's `function` attribute at opt=0, and not at opt=2?")
def inlined(answer: Iterable[str], plain: Run, optimised: Run) -> bool:
    """Their blocks are now their callers'. Kernels still name the line where a loop is written."""
    before, after = (
        {name for _, name in run.cfg.nodes(data="function")} for run in (plain, optimised)
    )
    return set(answer) == before - after


@exercise("Follow every way from the entry to that block. Which block do all pass through last?")
def dominator(answer: str, run: Run, label: str) -> bool:
    """Where two branches join, neither dominates: the block that chose between them does."""
    dominators = nx.immediate_dominators(run.cfg, _node(run, "entry"))
    return answer.strip(" %:") == run.cfg.nodes[dominators[_node(run, label)]]["label"]


@exercise("A back edge leads to a block that dominates its source. `continue` may not add one.")
def back_edges(answer: int, run: Run) -> bool:
    """There is one for each natural loop. A loop with two ways in has none, yet is a kernel."""
    tree = nx.DiGraph()
    dominators = nx.immediate_dominators(run.cfg, _node(run, "entry"))
    tree.add_edges_from((above, node) for node, above in dominators.items())
    main = run.cfg.subgraph(n for n, name in run.cfg.nodes(data="function") if name == "main")
    return answer == sum(nx.has_path(tree, target, source) for source, target in main.edges)


@exercise("Each `if` in a row doubles the ways through the body.")
def possible_paths(answer: int, run: Run) -> bool:
    """Edge counts allow all of these. Only a path profile tells which of them ran."""
    loop = _busiest_loop(run)
    return answer == sum(1 for _ in nx.simple_cycles(run.cfg.subgraph(loop.blocks)))


@exercise("Can each test hold while each other fails? The figure below counts every path.")
def executed_paths(answer: int, run: Run) -> bool:
    """Branches are often correlated, so a few paths take nearly all of the time."""
    paths, header = run.paths, run.graph.block[_busiest_loop(run).header]
    returning = paths.blocks.offsets[:-1][paths.next == header]
    return answer == (paths.blocks.values[returning] == header).sum()


@exercise("Move the slider for `hot`, and watch the number of kernels and the coverage.")
def fewest_kernels(answer: int, run: Run) -> bool:
    """Time is spent so unevenly that most kernels can go before the coverage notices."""
    kernels, tried = find_kernels(run, hot=answer), set(run.graph.count.tolist())
    others = (find_kernels(run, hot=hot) for hot in tried)
    fewest = min(len(each) for each in others if each.coverage >= 0.9)
    return kernels.coverage >= 0.9 and len(kernels) == fewest


@exercise("A loop of n trips goes round again n - 1 times out of n. Within 0.01 is near enough.")
def last_recur(answer: float, kernels: Kernels, function: str) -> bool:
    """So `recur` is a least number of trips in disguise: 0.5 asks for 2, and 0.9 for 10."""

    def survives(recur: float) -> bool:
        thresholds = replace(kernels.thresholds, recur=min(max(recur, 0), 1))
        return any(k.function == function for k in find_kernels(kernels.run, **thresholds.used()))

    return survives(answer - 0.011) and not survives(answer + 0.011)


@exercise("Does an iteration need what an earlier one computed, in memory or in a variable?")
def independent(answer: Iterable[str], graph: Dataflow) -> bool:
    """Their iterations could run in any order. A sum could too, if its additions may be moved."""
    facts = graph.nodes(data=True)
    free = {k.function for k, own in facts if not own["dependent"] and not own["recurrences"]}
    return set(answer) == free


@exercise("How many iterations after a value is written is it read?")
def distance(answer: int, graph: Dataflow, function: str) -> bool:
    """That many iterations in a row are independent, so a vector that wide is safe."""
    return answer == next(d for k, d in graph.nodes(data="distance") if k.function == function)
