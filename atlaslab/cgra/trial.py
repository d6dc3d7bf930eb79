"""Running a mapping on values from the real program, and comparing it with what the CPU did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from collections.abc import Mapping as Table
from typing import TYPE_CHECKING

from atlaslab import progress
from atlaslab.cgra import alu
from atlaslab.cgra.attempts import capture_frame, result_name
from atlaslab.cgra.extract.terms import Term
from atlaslab.cgra.machine import Fault, Machine, Slot, configure
from atlaslab.cgra.semantics import EXIT, FrameOrigin, LoopOrigin, Operand, Origin
from atlaslab.cgra.simulation import Entry, Simulation
from atlaslab.checks import whole_number
from atlaslab.errors import AtlasError
from atlaslab.ir.types import Type, integer
from atlaslab.kernels.capture import Ending, Snapshot, capture

if TYPE_CHECKING:
    from atlaslab.cgra.mapping import Mapping

#: The iterations of each entry whose values are kept, for the animation.
SHOWN_ITERATIONS = 64
_PROBLEMS_LISTED = 5


def simulate(mapping: Mapping, entries: int = 64, iterations: int | None = 10_000) -> Simulation:
    """Runs a mapping cycle by cycle, on inputs captured by running the program again.

    It takes a loop's first `entries`, up to `iterations` in all; None sets no limit. An entry that
    is longer is checked where it is cut, and again over its last iterations. Of a frame's
    `entries`, up to half are ones that commit and half ones that roll back.
    """
    origin = mapping.graph.origin
    entries = whole_number("entries", entries)
    if not isinstance(origin, Origin):
        raise AtlasError(
            f"The graph {mapping.graph.name} gives only the shape of a computation, so it cannot "
            "be run. Map a kernel or a frame of a program to simulate it."
        )
    try:
        slots = configure(mapping)
    except Fault as fault:
        return Simulation(mapping, (), str(fault))
    if isinstance(origin, LoopOrigin):
        snapshots = capture(
            origin.kernel,
            entries=entries,
            iterations=iterations,
            program=origin.program,
            loop=origin.loop,
            multiple=origin.unroll,
        )
    else:
        assert isinstance(origin, FrameOrigin)
        snapshots = capture_frame(origin.frame, origin.line, origin.program, -(-entries // 2))
    done = []
    with progress.step(f"Simulating {mapping.graph.name}", len(snapshots)) as step:
        for snapshot in snapshots:
            done.append(_Trial(mapping, slots, snapshot).entry())
            step.advance()
    return Simulation(mapping, tuple(done))


class _Trial:
    """The array and the CPU, given the same start."""

    def __init__(self, mapping: Mapping, slots: Sequence[Slot], native: Snapshot) -> None:
        self.mapping, self.origin, self.native = mapping, mapping.graph.origin, native
        self.host: dict[Term, int] = {}
        for term in self.origin.configuration:
            self.host[term] = self._on_host(term)
        self.machine = Machine(mapping, slots, self.host, native.read.by_byte())

    def _on_host(self, term: Term) -> int:
        if term.op == "input":
            return _lane(self.native.inputs, term.detail, term.type)
        if not term.args:
            return term.detail
        compute = alu.unit(term.op, term.type, tuple(arg.type for arg in term.args), term.detail)
        return compute(*(self.host[arg] for arg in term.args))

    def entry(self) -> Entry:
        return self._frame() if self.mapping.graph.once else self._loop()

    def _loop(self) -> Entry:
        machine, native, origin = self.machine, self.native, self.origin
        expected, cut = -(-native.steps // origin.unroll), native.ending == Ending.CUT
        recent = expected - max((each.distance for each in origin.carried.values()), default=0)
        # The array must find the exit itself: it is given room to run on, and past its pipeline.
        most = expected if cut else expected + 1 + self.mapping.length // self.mapping.ii
        machine.run(most, lambda iteration: not SHOWN_ITERATIONS <= iteration < recent)
        if (machine.iterations, machine.left) != (expected, not cut):
            did = "left the loop" if machine.left else "was still in the loop"
            cpu = "was still in it" if cut else "left"
            problem = f"The array {did} after {machine.iterations:,} iterations. "
            problem += f"The CPU {cpu} after {expected:,}."
            return self._report([problem], {}, cut=cut, skipped=native.skipped)
        if cut:
            results = {
                key: (o.type, self._carried(o, expected)) for key, o in origin.carried.items()
            }
        else:
            results = self._latched()
        problems = []
        if (taken := results.pop((EXIT, 0), None)) and taken[1] != native.exit:
            problems.append(
                f"The array left by exit {taken[1]}, and the CPU by exit {native.exit}."
            )
        results = {key: result for key, result in results.items() if key[0] in native.outputs}
        problems += self._differences(results)
        return self._report(problems, results, cut=cut, skipped=native.skipped)

    def _frame(self) -> Entry:
        machine, native, graph = self.machine, self.native, self.mapping.graph
        machine.run(1, lambda iteration: True)
        guards = {at: n.semantics.detail[0] for at, n in enumerate(graph.nodes) if n.op == "guard"}
        # Guards after the first to fail have been given values that the program never made.
        failed = next((guard for guard in guards if not machine.watched[0][guard]), None)
        strayed = native.steps - 1 if native.ending == Ending.DIVERGED else None
        if failed is not None:
            machine.roll_back(failed)
        if strayed != (None if failed is None else guards[failed]):
            ours = "committed" if failed is None else f"rolled back at {graph.describe(failed)}"
            cpu = "kept to the frame" if strayed is None else f"left it after block {native.steps}"
            return self._report([f"The array {ours}, and the CPU {cpu}."], {}, failed_guard=failed)
        if failed is not None:
            return self._report([], {}, failed_guard=failed)
        results = self._latched()
        return self._report(list(self._differences(results)), results)

    def _input_name(self, term: Term) -> str:
        name, offset = term.detail
        lives = self.origin.line.live_ins if isinstance(self.origin, FrameOrigin) else ()
        own = (result_name(live) for live in lives if live.value.text == name and live.name)
        return _name((next(own, name), offset))

    def _carried(self, operand: Operand, iteration: int) -> int | None:
        assert operand.node is not None
        if iteration < operand.distance:
            return self.host[operand.preloaded[iteration]]
        return self.machine.watched[iteration - operand.distance][operand.node]

    def _latched(self) -> dict[tuple[str, int], tuple[Type, int | None]]:
        latched, found = self.machine.latched, {}
        for key, (type_, node, _, preloaded) in self.origin.results.items():
            found[key] = type_, self.host[preloaded[0]] if node is None else latched.get(node)
        return found

    def _differences(
        self, results: Table[tuple[str, int], tuple[Type, int | None]]
    ) -> Iterator[str]:
        for key, (type_, value) in results.items():
            expected = _lane(self.native.outputs, key, type_)
            if value is None or not alu.same(value, expected, type_):
                yield _contrast(_name(key), value, expected, type_)
        ours, theirs = self.machine.written, self.native.written.by_byte()
        if ours == theirs:
            return
        stores = self.machine.stored_types
        unmatched = {at for at in ours.keys() | theirs.keys() if ours.get(at) != theirs.get(at)}
        for address, type_ in stores.items():
            span = range(address, address + (type_.bits + 7) // 8)
            if not unmatched.isdisjoint(span):
                unmatched.difference_update(span)
                value, native = _word(ours, span), _word(theirs, span)
                if value is None or native is None or not alu.same(value, native, type_):
                    yield _contrast(f"Memory at {address:#x}", value, native, type_)
        for address in sorted(unmatched):
            yield _contrast(f"The byte at {address:#x}", None, theirs[address], integer(8))

    def _report(
        self,
        problems: Sequence[str],
        results: Table[tuple[str, int], tuple[Type, int | None]],
        **fields: int | None,
    ) -> Entry:
        machine, nodes = self.machine, self.mapping.graph.nodes
        types = [
            n.semantics.operands[1].type if n.op == "store" else n.semantics.type for n in nodes
        ]
        values = tuple(
            tuple(
                _text(machine.watched[iteration].get(at), type_) for at, type_ in enumerate(types)
            )
            for iteration in range(min(machine.iterations, SHOWN_ITERATIONS))
        )
        inputs = (term for term in self.origin.configuration if term.op == "input")
        return Entry(
            machine.iterations,
            machine.cycles,
            tuple(problems[:_PROBLEMS_LISTED]),
            {self._input_name(term): alu.show(self.host[term], term.type) for term in inputs},
            {_name(key): _text(value, type_) or "" for key, (type_, value) in results.items()},
            len(machine.written),
            values,
            **fields,  # type: ignore[arg-type]
        )


def _lane(values: Table[str, bytes], key: tuple[str, int], type_: Type) -> int:
    name, offset = key
    data = values[name][offset : offset + (type_.bits + 7) // 8]
    return int.from_bytes(data, "little") & (1 << type_.bits) - 1


def _word(memory: Table[int, int], span: range) -> int | None:
    whole = all(address in memory for address in span)
    return int.from_bytes([memory[address] for address in span], "little") if whole else None


def _name(key: tuple[str, int]) -> str:
    return key[0].lstrip("%@") + (f"+{key[1]}" if key[1] else "")


def _text(value: int | None, type_: Type) -> str | None:
    return None if value is None else alu.show(value, type_)


def _contrast(what: str, ours: int | None, theirs: int | None, type_: Type) -> str:
    def exactly(value: int | None) -> str:
        if value is not None and type_.kind == "float":
            return repr(alu.to_float(value, type_.bits))
        return _text(value and value & (1 << type_.bits) - 1, type_) or "not written"

    return f"{what} is {exactly(ours)} on the array and {exactly(theirs)} on the CPU."
