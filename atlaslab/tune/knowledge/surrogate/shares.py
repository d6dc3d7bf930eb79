"""How much of each traced operation is left once the compiler has unrolled and vectorised."""

from typing import NamedTuple

from atlaslab.ir.bodies import Body
from atlaslab.ir.operation import Operation
from atlaslab.tune.knowledge.surrogate.compiled_loops import Fate, Fates
from atlaslab.tune.knowledge.surrogate.executed import Executed

#: Slots of the checks before a vector loop, and of choosing an unrolled loop's remainder.
_VECTOR_SETUP, _UNROLL_SETUP = 20, 6
#: From this many iterations at once, the remainder gets a vector loop of its own.
_VECTOR_REMAINDER = 16
#: Instructions that SSE2 needs for a product of 32-bit integers.
_SSE2_PRODUCT = 4
_STEPS = ("add", "sub", "getelementptr")


class Shape(NamedTuple):
    """The loop that a block is in, in the machine code."""

    loop: int | None = None
    header: int = -1  # its block
    lanes: float = 1
    #: Iterations that share a counter and a branch, and the share of them that is left to count.
    group: int = 1
    counting: float = 1
    #: The share of the iterations that are not done in vectors.
    scalar: float = 1
    #: Slots in each iteration, for what is done before the loop.
    setup: float = 0


class Shares:
    """Ask about a function's blocks in their order, since it follows which values are folded."""

    def __init__(self, executed: Executed, vector_factor: float) -> None:
        self.executed, self._factor = executed, vector_factor
        self._fates = Fates(executed.program)
        self._folded: set[tuple[str, str | None]] = set()

    def enter(self, block: int) -> None:
        executed, node = self.executed, self.executed.node_of[block]
        self._body: Body = executed.body(block)
        loops = executed.own_loops(node)
        fates = [self._fate(loop) for loop in loops]
        self.is_deleted = any(self._fate(loop).deleted for loop in executed.around(node))
        #: Whether its innermost loop has been unrolled away.
        self.is_flat = bool(fates) and fates[0].flat
        self.header = executed.header_block(loops[0]) if loops else -1
        real = next((at for at, fate in enumerate(fates) if not fate.flat), None)
        self.shape = Shape() if real is None else self._shape(loops[real], fates[real])
        if self.is_flat and fates[0].lanes > 1:
            self.shape = Shape(lanes=fates[0].lanes, scalar=0)
        self._inside = executed.labels_in(self.shape.loop) if self.is_flat else None

    def of(self, op: Operation) -> float:
        shape, counts = self.shape, self._counts(op)
        if self.is_flat and (counts or self._is_known(op)):
            self._folded.add((self._body.name, op.result))
            return 0
        if counts or op.opcode == "phi":
            return 0 if self.is_flat else shape.counting
        # A vector of wide elements takes several registers.
        types = [op.type, *(value.type for value in op.operands)]
        bits = max((t.bits for t in types if t.kind in ("int", "float")), default=0)
        registers = max(1, shape.lanes * bits / self._register_bits)
        if op.opcode == "getelementptr" or self._is_index(op):
            registers = 1
        elif op.opcode == "mul" and bits >= 32 and self._fates.vector_bits == 128:
            registers *= 1 if self._is_widened(op) else _SSE2_PRODUCT
        return shape.scalar + (1 - shape.scalar) * min(1, registers / shape.lanes)

    @property
    def _register_bits(self) -> float:
        return self._fates.vector_bits * self._factor

    def _fate(self, loop: int) -> Fate:
        fate = self._fates.of(self.executed.run.code.blocks[self.executed.header_block(loop)].loop)
        is_innermost = self.executed.loops.forest.stop[loop] == loop + 1
        return Fate() if fate.flat and fate.lanes > 1 and not is_innermost else fate

    def _shape(self, loop: int, fate: Fate) -> Shape:
        trips = float(self.executed.trips[loop])
        lanes = max(1.0, fate.lanes * self._factor) if fate.lanes > 1 else 1.0
        group = lanes * fate.copies

        def remainder(count: float, size: float) -> float:
            return min(count, count % size if trips.is_integer() else (size - 1) / 2)

        left = remainder(trips, group)
        alone = remainder(left, max(2, lanes // 2)) if group >= _VECTOR_REMAINDER else left
        counting = ((trips - left) / group + (left - alone) / lanes + alone) / trips
        setup = _VECTOR_SETUP if lanes > 1 else _UNROLL_SETUP if group > 1 else 0
        header, scalar = self.executed.header_block(loop), alone / trips if lanes > 1 else 1
        branches = round(1 / counting) if left == trips else int(group)
        return Shape(loop, header, lanes, branches, counting, scalar, setup / trips)

    def _counts(self, op: Operation) -> bool:
        """Whether it is a counter, or steps one by a constant."""
        definition = self._body.definition
        if op.opcode == "phi":
            steps = [definition[v.text] for v in op.uses if v.text in definition]
            return any(_steps(step, op) for step in steps)
        source = definition.get(op.operands[0].text) if op.opcode in _STEPS else None
        return bool(source and source.opcode == "phi" and _steps(op, source))

    def _is_known(self, op: Operation) -> bool:
        """In an unrolled loop: a constant, or a value that can be found before the loop around."""
        if op.opcode in ("load", "store", "phi") or op.callee:
            return False
        return all(
            (self._body.name, value.text) in self._folded
            or (self._inside is not None and self._body.home.get(value.text) not in self._inside)
            for value in op.uses
        )

    def _is_widened(self, op: Operation) -> bool:
        sources = [self._body.definition.get(value.text) for value in op.uses]
        return all(source and source.opcode in ("sext", "zext") for source in sources)

    def _is_index(self, op: Operation) -> bool:
        users = self.executed.users(self._body, op.result)
        return (
            op.opcode != "load"
            and all(user.opcode in ("getelementptr", "br") for user in users)
            and bool(users)
        )


def _steps(step: Operation, phi: Operation) -> bool:
    reads = [value.text for value in step.uses]
    returns = any(value.text == step.result for value in phi.operands)
    return step.opcode in _STEPS and reads == [phi.result] and returns
