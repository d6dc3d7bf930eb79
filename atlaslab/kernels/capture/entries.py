"""Capturing entries of a loop."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from atlaslab.checks import whole_number
from atlaslab.errors import AtlasError
from atlaslab.ir.types import integer
from atlaslab.kernels.capture.loop import Exit, Live, Loop, natural_loop
from atlaslab.kernels.capture.probes import Point, Probes, Use, after_phis, before_branch
from atlaslab.kernels.capture.rerun import Plan, bodies_of, program_of, rerun
from atlaslab.kernels.capture.snapshot import Ending, Record, Snapshot
from atlaslab.kernels.kernel import Kernel

if TYPE_CHECKING:
    from atlaslab.trace.program import Program


def loop_of(kernel: Kernel, program: Program | None = None) -> Loop | None:
    """A kernel's loop in the IR, or None for recursion or a cycle with several ways in."""
    run, program = kernel.run, program_of(kernel.run, program)
    piece = program.pieces[run.graph.block[kernel.header]]
    bodies = bodies_of(program)
    body = bodies[piece.function.name]
    blocks = natural_loop(body, piece.block.label) if piece.part == 0 else []
    return Loop(bodies, body, tuple(blocks)) if blocks else None


_MOST = 1 << 62  # The runtime counts in 64 bits.


def capture(
    kernel: Kernel,
    *,
    entries: int = 1,
    iterations: int | None = None,
    program: Program | None = None,
    loop: Loop | None = None,
    multiple: int = 1,
) -> tuple[Snapshot, ...]:
    """Runs the program again, and copies what a kernel's first `entries` took in and gave out.

    The program stops once it has done those, or `iterations` in all. An entry that is cut short,
    at a `multiple` of iterations, is followed by a snapshot of its end. `loop` narrows the kernel.
    Memory that a library function touches is not seen, apart from memcpy and its kin.
    """
    if not isinstance(kernel, Kernel):
        raise AtlasError(f"This needs one kernel, not {type(kernel).__name__}. Pass `kernels[0]`.")
    run, program = kernel.run, program_of(kernel.run, program)
    what = f"the loop in {kernel.name}"
    wanted = whole_number("entries", entries, _MOST)
    budget = _MOST if iterations is None else whole_number("iterations", iterations, _MOST)
    loop = loop or loop_of(kernel, program)
    if loop is None:
        raise AtlasError(f"{kernel!r} is not a loop with one way in. Capture a kernel that is.")
    probes = Probes(loop.bodies)
    _probe_boundary(probes, loop, _probe_context(probes, kernel, program))
    _probe_memory(probes, loop)
    if kernel.entries == 1 and kernel.iterations > multiple and not _was_left(kernel, loop):
        # There is no exit to compare at. A crash blurs the count, so cut it well before its end.
        budget = min(budget, max(int(kernel.iterations) // 2 // multiple, 1) * multiple)
    plan = Plan(min(wanted, max(int(kernel.entries), 1)), budget, multiple)
    return tuple(_snapshot(record, loop) for record in rerun(run, program, probes, plan, what))


def _was_left(kernel: Kernel, loop: Loop) -> bool:
    """Whether the run took one of the loop's exits, and did not crash, exit or jump out of it."""
    graph, blocks = kernel.run.graph, kernel.run.code.blocks
    own = graph.context == graph.context[kernel.header]
    within = own[graph.src] & own[graph.dst]
    ends = zip(graph.block[graph.src[within]], graph.block[graph.dst[within]], strict=True)
    return any(Exit(blocks[a].label, blocks[b].label) in loop.exits for a, b in ends)


def _probe_boundary(probes: Probes, loop: Loop, in_context: str) -> None:
    body = loop.body

    def note(point: Point, when: str, role: str, values: Iterable[Live]) -> None:
        noted = []
        for name, type_ in values:
            value = probes.address(point, name)
            if name in body.variables:
                value = probes.compute(point, f"load {type_}, ptr {name}, align 1")
            noted.append(((role, name), type_, value))
        probes.note(point, when, noted)

    activation = "ptr " + probes.compute((body.name, body.entry, 0), "alloca i8")
    for target, number in {edge.target: at for at, edge in enumerate(loop.exits)}.items():
        point = after_phis(body, target)
        when = probes.ask(point, "at", "i64 -1")
        probes.note(point, when, [("target", integer(32), str(number))])
        probes.call(point, "leave", activation)
    header = after_phis(body, loop.header)
    note(header, probes.ask(header, "at", "i64 -1"), "carried", loop.carried)
    starting = probes.ask(header, "arrive", activation, f"i1 zeroext {in_context}")
    note(header, starting, "input", loop.inputs)
    for source in dict.fromkeys(edge.source for edge in loop.exits):
        point = before_branch(body, source)
        when = probes.ask(point, "at", "i64 -1")
        outputs = (live for e in loop.exits if e.source == source for live in loop.outputs[e])
        note(point, when, "output", dict.fromkeys(outputs))
        probes.note(point, when, [("source", integer(32), str(loop.blocks.index(source)))])


def _probe_memory(probes: Probes, loop: Loop) -> None:
    probes.watch(loop.body, loop.blocks, variables=False)
    for body in loop.callees:
        probes.watch(body, body.blocks, variables=False)
        if body is loop.body:
            continue
        for position, type_ in body.signature.by_value.items():
            copy = body.signature.operands[position].text
            probes.mark((body.name, body.entry, 0), copy, type_, Use.PRIVATE)
        for label, code in body.blocks.items():
            if label not in body.returning:
                probes.call(after_phis(body, label), "drop")
            for index, op in enumerate(code, 1):
                slot = op.result if op.opcode == "alloca" and not op.operands else None
                if slot and op.element_type and slot not in body.variables:
                    probes.mark((body.name, label, index), slot, op.element_type, Use.FRESH)


def _probe_context(probes: Probes, kernel: Kernel, program: Program) -> str:
    """A loop that is reached by several chains of calls is several kernels.

    Returns an i1 that says, in the loop's function, whether the chain is this kernel's. As in the
    run's graph, a recursive call is in the context of the function's first.
    """
    graph, within = kernel.run.graph, "true"
    if (graph.block == graph.block[kernel.header]).sum() == 1:
        return within
    for level, node in enumerate([*graph.call_chain(kernel.header), kernel.header]):
        piece = program.pieces[graph.block[node]]
        function, chosen = piece.function, None if node == kernel.header else piece.call
        entry = (function.name, function.blocks[0].label, 0)
        found = probes.compute(entry, "call i64 @atlaslab_capture_depth()")
        within = probes.compute(entry, f"icmp uge i64 {found}, {level}")
        for block in function.blocks:
            for index, each in enumerate(block.instructions):
                if each.target and not (each.callee or "").startswith("llvm."):
                    point, depth = (function.name, block.label, index), level + (each is chosen)
                    choice = probes.compute(point, f"select i1 {within}, i64 {depth}, i64 {found}")
                    probes.call(point, "calling", f"i64 {choice}")
    return within


def _snapshot(record: Record, loop: Loop) -> Snapshot:
    values = record.values
    inputs = {name: values["input", name] for name, _ in loop.inputs}
    taken = None
    if record.ending == Ending.CUT:
        outputs = {name: values["carried", name] for name, _ in loop.carried}
    else:
        source = loop.blocks[int.from_bytes(values["source"], "little")]
        target = loop.exits[int.from_bytes(values["target"], "little")].target
        taken = loop.exits.index(Exit(source, target))
        outputs = {name: values["output", name] for name, _ in loop.outputs[loop.exits[taken]]}
    memory = record.read, record.written
    return Snapshot(record.ending, record.position, inputs, outputs, *memory, taken, record.skipped)
