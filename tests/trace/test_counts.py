"""Counts on programs that people wrote."""

import re
from pathlib import Path

import pytest

import atlaslab as al
from atlaslab.trace import calls
from tests.kernels.properties import assert_legal
from tests.trace.oracles import assert_exact, assert_lines_equal_gcov, write

ENOUGH = Path("/usr/share/doc/zlib1g-dev/examples/enough.c")
SMALL = {"nqueens": "6", "life": "2", "fft": "2"}
PROGRAMS = {name: (al.examples.path(name), [SMALL.get(name, "40")]) for name in al.examples.names()}
PROGRAMS["enough"] = ENOUGH, ["30", "6", "9"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_lines_and_loops_equal_gcov(name):
    source, args = PROGRAMS[name]
    run, expected = assert_lines_equal_gcov(source, args)
    text = source.read_text().splitlines()
    iterations = {}
    for loop in al.loops(run):
        iterations[loop.line] = iterations.get(loop.line, 0) + loop.iterations
    # gcov counts a test at the top of a loop each time that it runs, in every calling context.
    counts = [(run.graph.count[n], run.code.blocks[b]) for n, b in enumerate(run.graph.block)]
    for line in iterations:
        if re.match(r"\s*(for \([^;]*; |while \()", text[line - 1]):
            headers = sum(count for count, b in counts if b.loop and b.loop.line == line)
            assert iterations[line] <= headers == expected[line]


@pytest.mark.parametrize(("name", "opt"), [("enough", 1), ("enough", 3), ("sorts", 2), ("lz", 2)])
def test_blocks_equal_plain_counters(name, opt):
    source, args = PROGRAMS[name]
    assert_exact(al.load(source, opt=opt).run(*args))


def test_statements_that_share_a_line_or_span_several(tmp_path):
    text = """int s;
    int f(int a, int b) { return a + b; }
    int main(void) {
        for (int i = 0; i < 100; i++) {
            int n = i % 5;
            if (n) { do s += i; while (--n); }
            for (int j = 0; j < 3; j++) for (int k = 0; k < j; k++) s++;
            s += f(i,
                   i % 3 ? 1 : f(i, 2));
        }
    }"""
    assert_lines_equal_gcov(write(tmp_path, text))


def test_flow_is_conserved():
    cfg = al.load(al.examples.path("blur")).run(20).cfg
    for node, count in cfg.nodes(data="count"):
        assert cfg.in_degree(node, "count") == count - (node == 0)
        assert cfg.out_degree(node, "count") in (count, 0)


def test_contexts_past_the_limit_are_shared_and_counts_stay_exact(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "MAX_CONTEXTS", 50)
    text = "volatile int sum; void f0(void) { for (int i = 0; i < 3; i++) sum++; }\n"
    text += "".join(f"void f{n + 1}(void) {{ f{n}(); f{n}(); }}\n" for n in range(10))
    text += "int main(void) { for (int i = 0; i < 4; i++) f10(); }"
    run = al.load(write(tmp_path, text), opt=0).run()
    assert len(run.graph.contexts.parent) < 70
    assert_exact(run)
    kernels = al.find_kernels(run, hot=1)
    assert_legal(kernels)
    assert sum(k.iterations for k in kernels if k.function == "f0") == 4 * 1024 * 4
    assert [k.iterations for k in kernels if k.function == "main"] == [5]
