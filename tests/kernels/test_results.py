"""Timelines, marked regions, comparisons, explanations and exports."""

import gc
import json
import weakref

import numpy as np
import pygraphviz
import pytest
from hypothesis import given
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.kernels.timeline import timeline
from tests.trace.oracles import native, node_sequences, write

MARKED = """#include <atlaslab.h>
volatile int sum;
static void work(int n) { for (int i = 0; i < n; i++) sum++; }
int main(void) {
    for (int i = 0; i < 3; i++) {
        KernelStart("outer é");
        work(1000);
        KernelStart("inner");
        work(500);
        KernelStop("inner");
        KernelStop("outer é");
    }
    work(4500);
    KernelStop("stray");
}"""


@pytest.fixture(scope="module")
def kernels():
    return al.find_kernels(al.load(al.examples.path("sorts")).run(60), hot=1)


@given(st.data())
def test_a_timeline_equals_a_count_over_every_instruction(kernels, data):
    run = kernels.run
    [nodes] = node_sequences(run)
    owners = np.repeat(kernels.owner[nodes], run.code.sizes[run.graph.block[nodes]])
    start = data.draw(st.integers(0, len(owners)))
    stop, bins = data.draw(st.integers(start, len(owners))), data.draw(st.integers(1, 300))
    found = timeline(kernels, start, stop, bins)
    expected = np.zeros_like(found.own)
    cells = np.searchsorted(found.edges, np.arange(start, stop), "right") - 1
    np.add.at(expected, (owners[start:stop], cells), 1)
    assert (found.own == expected).all()


@pytest.mark.parametrize(("opt", "name"), [(0, "marked.c"), (2, "marked.c"), (2, "marked.cpp")])
def test_marked_regions(opt, name, tmp_path):
    run = al.load(write(tmp_path, MARKED, name), opt=opt).run()
    outer, inner, stray = regions = al.find_regions(run)
    assert [(r.name, r.line, r.entries, r.unmatched) for r in regions] == [
        ("outer é", 6, 3, 0),
        ("inner", 8, 3, 0),
        ("stray", 14, 0, 1),
    ]
    assert (outer.share, inner.share, stray.share) == pytest.approx((1 / 2, 1 / 6, 0), abs=0.01)
    assert [k.entries for k in outer.kernels(al.find_kernels(run))] == [3, 3]
    assert list(regions.to_pandas().entries) == [3, 3, 0]


def test_marks_are_nothing_to_another_compiler(tmp_path):
    include = f"-I{al.__path__[0]}/include"
    assert native(write(tmp_path, MARKED), flags=[include]) == (0, "")


def test_compare_across_inputs_and_levels():
    source = al.examples.path("matmul")
    small, large = al.load(source, opt=0).run(10), al.load(source).run(40)
    comparison = al.compare(small, large)
    assert comparison.titles == ("matmul.c 10 opt=0", "matmul.c 40 opt=2")
    innermost = max(comparison, key=lambda row: row.b.iterations)
    assert (innermost.a.iterations, innermost.b.iterations) == (10 * 10 * 11, 40**3)
    assert {row.status for row in comparison} == {"both", "only b"}
    assert {row.status for row in al.compare(small, large, hot=1)} == {"both"}
    assert list(comparison.to_pandas().change) == [row.change for row in comparison]
    assert len(json.loads(comparison.to_json())["kernels"]) == len(comparison)
    assert len(pygraphviz.AGraph(string=comparison.to_dot())) == len(comparison)


def test_why_not(kernels):
    strict = al.find_kernels(kernels.run, hot=1, recur=0.99)
    cold = al.find_kernels(kernels.run, hot=10**6)
    assert "recur is 0.99" in al.explain(strict, kernels[0]).reason
    assert "hot is 1,000,000" in al.explain(cold, kernels[0]).reason
    assert al.explain(kernels, 0).reason == "It is on no cycle."


def test_exports_agree(kernels):
    rows, table = json.loads(kernels.to_json())["kernels"], kernels.to_pandas()
    assert [row["iterations"] for row in rows] == list(table.iterations)
    assert [row["parent"] for row in rows] == [k.parent and k.parent.index for k in kernels]
    graph = pygraphviz.AGraph(string=kernels.to_dot())
    for root in kernels.roots:
        assert set(map(int, graph.get_subgraph(f"cluster_{root.index}"))) == root.blocks
    assert len(kernels.to_text().splitlines()) == len(kernels) + 2


def test_hostile_names_stay_text(tmp_path):
    text = '#line 1 "a\\"]; x -> y [\\\\N\\033[2J.c"\n'
    text += "int main(void) { for (volatile int i = 0; i < 999; i++); }"
    kernels = al.find_kernels(al.load(write(tmp_path, text)).run())
    assert "x" not in pygraphviz.AGraph(string=kernels.to_dot())
    assert "x -> y" in repr(kernels) and "\033" not in repr(kernels)


def test_summaries_do_not_keep_a_run_alive():
    run = al.load(al.examples.path("sieve")).run(9999)
    al.find_kernels(run, "affinity")
    gone = weakref.ref(run)
    del run
    gc.collect()
    assert gone() is None
