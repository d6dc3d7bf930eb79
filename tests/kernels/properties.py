"""What holds of every run's kernels."""

from collections import Counter

import networkx as nx
import pytest

import atlaslab as al


def assert_legal(kernels):
    cfg = kernels.run.cfg
    executed = Counter({node: data["count"] * data["size"] for node, data in cfg.nodes.items()})
    for kernel in kernels:
        inside = cfg.subgraph(kernel.blocks)
        assert nx.is_strongly_connected(inside) and inside.number_of_edges()
        assert kernel.share == pytest.approx(sum(map(executed.get, inside)) / executed.total())
        assert all(child.blocks < kernel.blocks for child in kernel.children)
        assert kernel.parent is None or kernel.parent.index < kernel.index
        needed = al.explain(kernels, kernel).checks
        if kernels.thresholds.method == "affinity":
            needed = [check for check in needed if check.name != "Likely to recur"]
        assert all(check.holds for check in needed), al.explain(kernels, kernel)
    for siblings in (kernels.roots, *(kernel.children for kernel in kernels)):
        blocks = [kernel.blocks for kernel in siblings]
        assert len(frozenset().union(*blocks)) == sum(map(len, blocks))
    assert kernels.coverage == pytest.approx(sum(kernel.share for kernel in kernels.roots))


def assert_well_formed(run):
    for recur in (0, 0.5, 0.8):
        colder = al.find_kernels(run, hot=1, recur=recur)
        assert_legal(colder)
        for hot in (8, 100):
            hotter = al.find_kernels(run, hot=hot, recur=recur)
            busy = {k.blocks for k in colder if max(run.graph.count[k.nodes]) >= hot}
            assert {kernel.blocks for kernel in hotter} == busy
    assert_legal(al.find_kernels(run, "affinity", hot=8))
    on_cycles = nx.strongly_connected_components(run.cfg)
    looping = {frozenset(c) for c in on_cycles if run.cfg.subgraph(c).number_of_edges()}
    assert {kernel.blocks for kernel in al.loops(run).roots} == looping
