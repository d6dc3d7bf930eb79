"""`plan`: from a run's kernels to the cheapest assignment of them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from atlaslab import progress
from atlaslab.cgra import Cgra
from atlaslab.cgra.cost import CostModel
from atlaslab.cgra.cost.estimates import checked
from atlaslab.errors import AtlasError, worded
from atlaslab.kernels.capture.rerun import program_of
from atlaslab.kernels.dataflow import Dataflow, KernelMemory
from atlaslab.kernels.find import find_kernels
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.outlining import Outline
from atlaslab.trace.program import Program
from atlaslab.trace.run import Run
from atlaslab.tune.knowledge import pipelines
from atlaslab.tune.knowledge.base import KnowledgeBase
from atlaslab.tune.knowledge.planning import steps as stages
from atlaslab.tune.knowledge.planning.gpu_model import Gpu
from atlaslab.tune.knowledge.planning.options import Hardware, Options
from atlaslab.tune.knowledge.planning.problem import REST, Flow, Problem
from atlaslab.tune.knowledge.planning.result import Assignment, Plan
from atlaslab.tune.knowledge.queries import Row
from atlaslab.tune.knowledge.surrogate.calibration import Knowledge
from atlaslab.tune.knowledge.surrogate.machine import Machine
from atlaslab.tune.knowledge.surrogate.prediction import predict_time


def plan(
    pipeline: Run | Kernels | Dataflow | Iterable[Kernel],
    *,
    gpu: Gpu | bool = True,
    cgra: Cgra | bool = True,
    cost: CostModel | None = None,
    machine: Machine | None = None,
    knowledge: Knowledge = True,
    program: Program | None = None,
) -> Plan:
    """Assign each step of a pipeline to a CPU variant, a GPU or a CGRA, for the least time.

    The run needs `memory=True`. Its steps are its outermost kernels, or the kernels that are
    listed. The program is run again to learn the sizes of their calls.

    gpu, cgra: a description, True for the default one, or False for none.
    cost: the CGRA's cost model.
    machine: the CPU, by default this one. With another, this one's measurements are not used.
    knowledge: where the variants' timings are, and where the pipeline is recorded.
    program: the program of a run that was opened from a file.
    """
    kernels, listed = _kernels_of(pipeline)
    KernelMemory(kernels)  # It refuses a run without memory.
    devices = _device("gpu", gpu, Gpu), _device("cgra", cgra, Cgra)
    run, base, model = kernels.run, KnowledgeBase.choose(knowledge), checked(cost, {})
    program = program_of(run, program)

    def measured(outline: Outline | None) -> list[Row]:
        return base.believed(outline.c) if base and outline and machine is None else []

    with progress.step(f"Planning {run.name}") as planning:
        prediction = predict_time(run, machine, knowledge=base or False, program=program)
        chosen = stages.find_steps(kernels, program) if listed is None else listed
        steps = stages.as_steps(chosen, program, lambda outline: bool(measured(outline)))
        on = Hardware(prediction, *devices, cost or model.replace(host_ghz=prediction.machine.ghz))
        finders = [Options(step, measured(step.outline), on, program) for step in steps]
        options = []
        for finder in finders:
            planning.note(finder.step.name)
            options.append(tuple(finder.all()))
        traffic, footprints = stages.traffic(steps, kernels)
        problem = _problem(steps, options, traffic, on.gpu or Gpu())
        assignments = tuple(
            Assignment(each.step.name, each.step.kernels, option, its, each.refusals)
            for each, option, its in zip(finders, problem.solve(), options, strict=True)
        )
    rest = prediction.seconds - sum(prediction.seconds_in(k) for s in steps for k in s.kernels)
    if base and steps:
        pipelines.record(base.path, run, steps, footprints, problem)
    return Plan(run.name, assignments, problem, rest, (*_notes(assignments), *prediction.notes))


def _problem(
    steps: Sequence[stages.Step],
    options: Sequence[Any],
    traffic: dict[tuple[int, int], int],
    gpu: Gpu,
) -> Problem:
    entries = [step.entries for step in steps]
    flows = []
    for ends, size in traffic.items():
        copies = min(entries[end] for end in ends if end != REST)
        flows.append(Flow(*ends, size, gpu.transfer_seconds(size, copies)))
    return Problem(options, flows, entries, stages.interleaved(steps), gpu.start_seconds)


def _kernels_of(pipeline: object) -> tuple[Kernels, list[Kernel] | None]:
    """The run's kernels, and those that the user chose as steps, if they did."""
    if isinstance(pipeline, Run):
        return find_kernels(pipeline), None
    if isinstance(pipeline, Kernels | Dataflow):
        return (pipeline.kernels if isinstance(pipeline, Dataflow) else pipeline), None
    listed: list[Any] = list(pipeline) if isinstance(pipeline, Iterable) else [pipeline]
    if not listed or not all(isinstance(each, Kernel) for each in listed):
        raise AtlasError(
            f"al.plan needs a run or its kernels, not {pipeline!r}. "
            "Call it as al.plan(program.run(memory=True))."
        )
    if any(each.kernels is not listed[0].kernels for each in listed):
        raise AtlasError("The steps must all come from one call of al.find_kernels.")
    listed = sorted(set(listed), key=lambda kernel: kernel.index)
    for outer, inner in pairwise(listed):
        if inner.index < outer.kernels.forest.stop[outer.index]:
            raise AtlasError(f"{inner.name} is inside {outer.name}. List only one of them.")
    if len(listed) > stages.MOST_STEPS:
        raise AtlasError(f"There are {len(listed)} steps. List at most {stages.MOST_STEPS}.")
    return listed[0].kernels, listed


def _device(name: str, given: object, kind: Any) -> Any:
    if not (given is None or isinstance(given, bool | kind)):
        raise AtlasError(f"{name} is {given!r}. Give an al.{kind.__name__}(...), True or False.")
    return kind() if given is True else given or None


def _notes(steps: Sequence[Assignment]) -> list[str]:
    notes = []
    if not steps:
        notes.append("There is no kernel to plan. Lower `hot`, or give the program a larger input.")
    elif all(sum(option.device == "cpu" for option in step.options) == 1 for step in steps):
        tuning = worded("al.autotune", shell="`atlaslab tune`")
        notes.append(f"No CPU variant is known at these sizes. {tuning} records some.")
    if sum(step.device == "gpu" for step in steps) > 1:
        notes.append("Data is taken to stay on the GPU from one step to the next.")
    return notes
