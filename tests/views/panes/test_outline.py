"""However a run is boxed and folded, nothing is lost and nothing is counted twice."""

from collections import Counter

import pytest

import atlaslab as al
from atlaslab.trace.graph import Edge
from atlaslab.views.panes import Mark, marks_payload
from atlaslab.views.panes.chart import Chart
from atlaslab.views.panes.outline import AGAIN, IN, OUT
from tests.views.explorer.programs import generated

TANGLE = """
#include <setjmp.h>
#include <stdlib.h>
#include <pthread.h>
jmp_buf back; volatile int sink;
int odd(int n);
int even(int n) { return n ? odd(n - 1) + 1 : 0; }
int odd(int n) { for (int i = 0; i < 3; i++) sink++; return n ? even(n - 1) + 1 : 0; }
int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }
void *worker(void *_) { for (int i = 0; i < 99; i++) sink++; return 0; }
void inner(int i) { if (i == 9000) exit(0); }
void outer(int i) { inner(i); }
void wrapper(void) { for (int i = 0;; i++) outer(i); }
void second(void) { wrapper(); }
void first(void) { second(); }
__attribute__((constructor)) void early(void) { sink = 0; }
int main(void) {
    int v[] = {3, 1, 2, 5, 4}, i = 0; pthread_t thread;
    pthread_create(&thread, 0, worker, 0); pthread_join(thread, 0);
    qsort(v, 5, sizeof *v, order);
    if (setjmp(back) < 5) longjmp(back, ++sink % 7);
    for (int n = 0; n < 9; n++) {
        even(n); i = 0;
        if (n & 1) goto middle;
        while (i < 6) { i++; middle: i++; }
    }
    first();
}
"""


@pytest.fixture(scope="module", params=["tangle", "generated"])
def chart(request, tmp_path_factory):
    source = tmp_path_factory.mktemp("outline") / "program.c"
    source.write_text(TANGLE if request.param == "tangle" else generated(12, 30, 300))
    return Chart.of(al.load(source, opt=0).run())


def every_box(chart):
    boxes = [chart.outline.top]
    for box in boxes:
        boxes += [item for item in chart.outline.level(box).items if item.kind != "block"]
    return boxes


def test_each_box_is_divided_among_a_few_items(chart):
    for box in every_box(chart):
        items = chart.outline.level(box).items
        assert sorted(node for item in items for node in item.nodes) == box.nodes.tolist()
        assert len(items) <= 40
        assert box.id.count(".") <= 12


def test_each_loop_has_one_box_of_exactly_its_blocks(chart):
    boxes = [box for box in every_box(chart) if box.kind == "loop"]
    assert sorted((box.loop, box.nodes.tolist()) for box in boxes) == [
        (loop.index, sorted(loop.blocks)) for loop in al.loops(chart.run)
    ]
    assert all(chart.outline.loop_box(box.loop) is box for box in boxes)


def test_edges_add_up_those_of_the_graph(chart):
    graph = chart.graph
    flow = [
        edge[:3]
        for edge in zip(graph.src, graph.dst, graph.weight, graph.kind, strict=True)
        if edge[3] != Edge.UNWIND
    ]
    for box in every_box(chart):
        level = chart.outline.level(box)
        index = {node: at for at, item in enumerate(level.items) for node in item.nodes}
        expected = Counter()
        for source, target, count in flow:
            ends = index.get(source, IN), index.get(target, OUT)
            if box.kind == "loop" and target == box.node and source in index:
                ends = index[source], AGAIN
            if ends != (IN, OUT) and (ends[0] != ends[1] or level.items[ends[0]].kind == "block"):
                expected[ends] += count
        assert {(source, target): count for source, target, count in level.edges} == expected


def test_a_scene_opens_the_boxes_round_its_marks(chart):
    node = int(chart.graph.count.argmax())
    scene = marks_payload(chart.run, [Mark(node, "1")])
    [mark] = scene["marks"]
    box, _, index = mark["id"].rpartition(".")
    assert scene["levels"][box]["items"][int(index)]["node"] == node
    assert (mark["file"], mark["line"]) in chart.run.code.blocks[chart.graph.block[node]].lines
