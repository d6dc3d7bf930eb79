from dataclasses import replace
from functools import cache

import pytest

import atlaslab as al
from atlaslab.cgra.extract import graph_of
from tests.cgra.real import innermost, kernels_of


@cache
def branchy():
    return al.map_to_cgra(al.mine_frames(innermost("branches", "loops.c"), length=2)[0])


def test_a_frame_commits_or_rolls_back_as_the_program_did():
    simulation = branchy().simulate()
    assert simulation.matches_native
    assert simulation.shown.written
    assert simulation.shown.live_outs
    failed = simulation.rolled_back
    assert (failed.written, failed.live_outs) == (0, {})
    assert simulation.mapping.graph.nodes[failed.failed_guard].op == "guard"
    assert failed.cycles <= simulation.shown.cycles


def test_a_frame_without_its_guards_fails():
    graph = branchy().graph
    nodes = [replace(node, op="mov") if node.op == "guard" else node for node in graph.nodes]
    simulation = al.map_to_cgra(replace(graph, nodes=nodes)).simulate()
    assert not simulation.matches_native
    assert "The array committed, and the CPU left it" in simulation.summary


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize(
    ("function", "name", "length"),
    [("calls", "loops.c", 7), ("areas", "objects.cpp", 4), ("fib", "dependences.c", 3)],
)
def test_frames_cross_calls_and_returns(function, name, length, opt):
    for frame in al.mine_frames(innermost(function, name, opt), length, top=2):
        simulation = al.map_to_cgra(frame).simulate(entries=8)
        assert simulation.matches_native, (frame, simulation.problems)
        assert not simulation.shown.rolled_back


def test_a_frame_that_prints_is_refused():
    frames = al.mine_frames(innermost("prints", "dependences.c"), length=2, top=9)
    with pytest.raises(al.AtlasError, match=r"printf.*dependences\.c:\d+"):
        graph_of(next(frame for frame in frames if frame.effect))


def test_only_one_kernel_or_frame_maps():
    with pytest.raises(al.AtlasError, match=r"kernels\[0\]"):
        al.map_to_cgra(kernels_of("loops.c", 2))


@pytest.mark.parametrize("opt", [0, 2])
def test_a_frame_may_use_a_variable_length_array(tmp_path, opt):
    source = tmp_path / "vla.c"
    source.write_text("""
        #include <stdlib.h>
        int main(int argc, char **argv) {
          if (argc < 2) return 1;
          int n = atoi(argv[1]), squares[n];
          for (int i = 0; i < n; i++) squares[i] = i * i;
          return squares[n / 2] & 1;
        }
    """)
    frame = al.mine_frames(al.load(source, opt=opt).run(1000))[0]
    assert al.map_to_cgra(frame, al.Cgra()).simulate().matches_native
