"""Which kernels and frames have a graph, and why the others do not."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from atlaslab import progress
from atlaslab.cgra.extract.loop import loop_graph
from atlaslab.cgra.graph import Dfg
from atlaslab.cgra.unmappable import Unmappable
from atlaslab.checks import whole_number
from atlaslab.errors import AtlasError
from atlaslab.ir.bodies import reach
from atlaslab.kernels.capture import loop_of
from atlaslab.kernels.capture.rerun import program_of
from atlaslab.kernels.kernel import Kernel

if TYPE_CHECKING:
    from atlaslab.frames.mining import Frame
    from atlaslab.trace.program import Program

MAX_UNROLL = 64
_OFFERS = 6


class Verdict(NamedTuple):
    """A kernel with its graph, or with why it has none."""

    kernel: Kernel
    graph: Dfg | None
    problem: Unmappable | None


def graph_of(subject: Kernel | Frame, unroll: int = 1, program: Program | None = None) -> Dfg:
    """The dataflow graph of an innermost loop or of a frame. Raises Unmappable if it has none.

    `unroll` puts that many iterations of a loop in one of the graph. `program` is needed only for
    a run that was opened from a file.
    """
    unroll = whole_number("unroll", unroll, MAX_UNROLL)
    if not isinstance(subject, Kernel):
        return _graph_of_frame(subject, unroll, program)
    _, graph, problem = _judge(subject, unroll, program)
    if problem:
        inside = reach(subject.children, lambda kernel: kernel.children)
        _offer(problem, [_judge(kernel, 1, program) for kernel in inside if not kernel.children])
        raise problem
    assert graph
    return graph


def survey(kernels: Iterable[Kernel], program: Program | None = None) -> list[Verdict]:
    """A verdict on each kernel."""
    kernels = list(kernels)
    verdicts = {}
    with progress.step("Looking for loops to map", len(kernels)) as step:
        for kernel in kernels:
            verdicts[kernel.index] = _judge(kernel, 1, program)
            step.advance()
    for kernel, _, problem in verdicts.values():
        inside = reach(kernel.children, lambda kernel: kernel.children)
        if problem:
            _offer(
                problem,
                [verdicts[k.index] for k in inside if k.index in verdicts and not k.children],
            )
    return list(verdicts.values())


def _graph_of_frame(subject: object, unroll: int, program: Program | None) -> Dfg:
    from atlaslab.cgra.extract.frame import frame_graph  # mining imports numba
    from atlaslab.frames.mining import Frame

    if not isinstance(subject, Frame):
        raise AtlasError(
            f"{type(subject).__name__} is not something to map. Pass one kernel or one frame, "
            "such as `kernels[0]` or `frames[0]`, or a graph from al.read_dfg."
        )
    if unroll != 1:
        raise AtlasError("unroll= applies to a loop. For a longer frame, mine a greater length.")
    return frame_graph(subject, program_of(subject.run, program))


def _judge(kernel: Kernel, unroll: int, program: Program | None) -> Verdict:
    program = program_of(kernel.run, program)
    try:
        if kernel.children:
            raise Unmappable("This kernel has others inside it; only innermost loops map.")
        if loop := loop_of(kernel, program):
            return Verdict(kernel, loop_graph(kernel, program, loop, unroll), None)
        if kernel.kind == "recursion":
            reason = "This kernel is a recursion, and the array has no stack."
            raise Unmappable(reason, "Write it as a loop, or map one of its frames.")
        reason = "This kernel is not a loop with one way in."
        raise Unmappable(reason, "Map one of its frames instead.")
    except Unmappable as problem:
        if problem.line is None:
            problem.file, problem.line = kernel.file, kernel.line
        problem.quote(kernel.run.code.sources)
        return Verdict(kernel, None, problem)


def _offer(problem: Unmappable, innermost: list[Verdict]) -> None:
    """Tells an outer loop's problem about the loops inside."""

    def place(kernel: Kernel) -> str:
        return f"kernels[{kernel.index}] ({kernel.name})"

    innermost = sorted(innermost, key=lambda verdict: -verdict.kernel.share)
    problem.inner = tuple(verdict.kernel for verdict in innermost if verdict.graph)
    if problem.inner:
        more = len(problem.inner) - _OFFERS
        offers = ", ".join(map(place, problem.inner[:_OFFERS])) + f" or {more} more" * (more > 0)
        problem.advice = f"Map one of those inside: {offers}."
    elif innermost:
        problem.advice = f"None of those maps either. The hottest stops at {innermost[0].problem}"
