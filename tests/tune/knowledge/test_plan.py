import itertools
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import atlaslab as al
from atlaslab.tune.knowledge import Gpu, KnowledgeBase, Machine, Measurement, host
from atlaslab.tune.knowledge.planning.problem import Flow, Option, Problem
from atlaslab.tune.knowledge.surrogate.calibration import METHOD

PIPELINE = Path(__file__).with_name("pipeline.c")
FRAME_BYTES, FRAMES = 4 * 32 * 32, 5
FREE_GPU = Gpu(start_seconds=0, link_seconds=0, launch_seconds=0, statement_seconds=0, link=1e12)

times = st.floats(1e-6, 1) | st.sampled_from([1e-3, 0.5])


@st.composite
def problems(draw):
    count = draw(st.integers(1, 5))
    options = [
        [
            Option(
                device, "", "", draw(times), "modelled", "", draw(times) * (device == "cgra") / 9
            )
            for device in [
                "cpu",
                *draw(st.lists(st.sampled_from(["cpu", "gpu", "cgra"]), max_size=3)),
            ]
        ]
        for _ in range(count)
    ]
    ends = st.sampled_from(list(itertools.permutations(range(-1, count), 2)))
    flows = [Flow(*pair, 1, draw(times) / 3) for pair in draw(st.lists(ends, max_size=8))]
    loops = [draw(st.integers(0, 1)) for _ in range(count)]
    others = [
        frozenset(b for b in range(count) if a != b and loops[a] == loops[b]) for a in range(count)
    ]
    return Problem(options, flows, [4 if loop else 1 for loop in loops], others, draw(times))


def played_out(problem, chosen):
    """Runs the steps in order, those of the loop four times, keeping track of what is loaded."""
    total, loaded = sum(option.seconds for option in chosen), None
    once, looped = ([s for s, n in enumerate(problem.entries) if n == each] for each in (1, 4))
    for step in once + looped * 4:
        if chosen[step].device == "cgra" and loaded != step:
            total, loaded = total + chosen[step].loading_seconds, step
    on_gpu = {step for step, option in enumerate(chosen) if option.device == "gpu"}
    total += sum(f.seconds for f in problem.flows if len(on_gpu & {f.producer, f.consumer}) == 1)
    return total + problem.gpu_start_seconds * bool(on_gpu)


@given(problems())
def test_the_plan_is_the_best_that_brute_force_finds(problem):
    chosen = problem.solve()
    best = min(played_out(problem, each) for each in itertools.product(*problem.options))
    assert played_out(problem, chosen) == pytest.approx(best, rel=1e-6)
    assert sum(problem.costs(chosen).values()) == pytest.approx(best, rel=1e-6)


@pytest.fixture(scope="module")
def kernels():
    return al.find_kernels(al.load(PIPELINE).run(memory=True))


@pytest.fixture
def base(tmp_path):
    """It takes this machine to be the typical one, so that no timing decides a test."""
    base = KnowledgeBase(tmp_path / "base.sqlite")
    base.record_calibration(METHOD, Machine(name=host.description()["processor"]).to_json())
    return base


def named(kernels, function):
    return next(kernel for kernel in kernels if kernel.function == function)


def test_the_steps_inside_a_loop_over_frames_and_the_bytes_that_cross(kernels, base):
    plan = al.plan(kernels, gpu=FREE_GPU, cgra=False, knowledge=base)
    assert [(step.kernels[0].function, step.device) for step in plan.steps] == [
        *(("source", "cpu"), ("square", "gpu"), ("halve", "gpu"), ("digest", "cpu"))
    ]
    assert [flow[:3] for flow in plan.transfers] == [
        *((0, 1, FRAMES * FRAME_BYTES), (2, 3, FRAMES * FRAME_BYTES))
    ]
    assert "parallel" in plan.steps[3].refusals["gpu"]
    assert plan.to_pandas()["seconds"].sum() == pytest.approx(plan.seconds)
    assert set(plan.to_pandas()["basis"]) == {"modelled"} and "modelled" in plan.summary
    assert json.loads(plan.to_json())["modelled_seconds"] == plan.seconds


def test_a_slow_link_or_a_slow_start_keeps_the_work_on_the_cpu(kernels, base):
    for gpu in (FREE_GPU.replace(link=1e6), Gpu()):
        plan = al.plan(al.dataflow(kernels), gpu=gpu, cgra=False, knowledge=base)
        assert {step.device for step in plan.steps} == {"cpu"} and plan.speedup == pytest.approx(1)


def test_steps_that_take_turns_on_the_cgra_pay_to_be_loaded_each_time(kernels):
    steps = [named(kernels, "square"), named(kernels, "halve")]

    def planned(cycles):
        cost = al.CostModel(configuration_cycles=cycles)
        return al.plan(steps, gpu=False, cost=cost, machine=Machine(ghz=0.01), knowledge=False)

    cheap = planned(1)
    loading = sum(step.chosen.loading_seconds for step in cheap.steps)
    assert [step.device for step in cheap.steps] == ["cgra", "cgra"]
    assert cheap.costs["reconfiguration"] == pytest.approx(FRAMES * loading) and loading > 0
    assert [step.device for step in planned(2e5).steps] == ["cgra", "cpu"]


def test_timings_are_used_where_there_are_some_and_modelled_between(kernels, base):
    square = named(kernels, "square")
    timings = [Measurement("original", {"n": 32}, 8e-3), Measurement("tiled", {"n": 32}, 2e-3)]
    timings += [Measurement("jammed", {"n": n}, 1e-3 * (n / 32) ** 3) for n in (16, 24, 48)]
    timings += [Measurement("tiny", {"n": 2}, 1e-12)]
    timings += [Measurement("for 30", {"n": 30}, 1e-9, {"fixed": {"n": 30}})]
    base.record(al.outline(square).c, square.name, timings)
    (step,) = al.plan([square], gpu=False, cgra=False, knowledge=base).steps
    assert [(each.variant, each.basis, each.seconds / FRAMES) for each in step.options] == [
        ("original", "measured", pytest.approx(8e-3)),
        ("jammed", "modelled", pytest.approx(1e-3, rel=0.05)),
        ("tiled", "measured", pytest.approx(2e-3)),
    ]
    assert step.chosen.variant == "jammed"


def test_loops_that_were_tuned_together_are_one_step(base):
    kernels = al.find_kernels(al.load(al.examples.data("kernels") / "2mm.c").run("40", memory=True))
    first = next(kernel for kernel in kernels if kernel.function == "two_products")
    both = al.outline(first, siblings=True)
    sizes = {each.name: 40 for each in both.parameters if each.is_size}
    base.record(both.c, first.name, [Measurement("original", sizes, 0.25)])
    steps = al.plan(kernels, gpu=False, cgra=False, knowledge=base).steps
    (step,) = (each for each in steps if first in each.kernels)
    assert (len(step.kernels), step.chosen.seconds, step.chosen.basis) == (2, 0.25, "measured")


def test_a_timing_that_no_size_explains_gives_only_its_gain(tmp_path, base):
    (tmp_path / "collatz.c").write_text(
        "int main(int argc, char **argv) { unsigned long steps = 0, x = 27ul << 50 | argc;\n"
        "  while (steps < 5000 + x % 3) x = x & 1 ? 3 * x + 1 : x / 2, steps++;\n"
        "  return x == 0; }"
    )
    (loop,) = al.find_kernels(al.load(tmp_path / "collatz.c").run(memory=True))
    timings = [Measurement("original", {}, 4.0), Measurement("unrolled", {}, 1.0)]
    base.record(al.outline(loop).c, loop.name, timings)
    original, unrolled = al.plan([loop], cgra=False, knowledge=base).steps[0].options
    assert original.seconds == pytest.approx(4 * unrolled.seconds) and original.seconds < 1e-3
    assert original.basis == unrolled.basis == "modelled"


def test_the_three_layers(kernels, base):
    square = named(kernels, "square")
    base.record(al.outline(square).c, square.name, [Measurement("original", {"n": 32}, 8e-3)])
    for _ in range(2):
        al.plan(kernels, cgra=False, knowledge=base)
    graph = base.graph()
    assert [len(graph.layer(name)) for name in ("step", "kernel", "hardware")] == [4, 4, 2]
    assert {(a[0], b[0]) for a, b in graph.edges()} == {
        *(("step", "step"), ("step", "kernel"), ("kernel", "hardware"))
    }
    first, second, *_ = graph.layer("step")
    assert graph[first][second][0]["bytes"] == FRAMES * FRAME_BYTES
    assert graph.nodes[second]["footprint"] == 2 * FRAME_BYTES
    (kernel,) = (node for node in graph[second] if node[0] == "kernel")
    edges = graph.out_edges(kernel, data="basis")
    assert {(graph.nodes[on]["device"], basis) for _, on, basis in edges} == {
        *(("cpu", "measured"), ("gpu", "modelled"))
    }


def test_a_run_with_no_kernel(kernels, base):
    plan = al.plan(al.find_kernels(kernels.run, hot=10**9), knowledge=base)
    assert not plan.steps and "no kernel" in repr(plan) and plan.speedup == 1


def test_what_is_refused(kernels):
    square = named(kernels, "square")
    for subject, options, message in [
        (kernels.run.program.run(), {}, "memory=True"),
        ("pipeline.c", {}, "needs a run"),
        ([square, square.children[0]], {}, "is inside"),
        (kernels, {"gpu": "H100"}, "al.Gpu"),
    ]:
        with pytest.raises(al.AtlasError, match=message):
            al.plan(subject, knowledge=False, **options)
    with pytest.raises(al.AtlasError, match="link is 0"):
        Gpu(link=0)
