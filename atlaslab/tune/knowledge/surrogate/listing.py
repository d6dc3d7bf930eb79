"""The tables that the modelled core runs: each executed block's operations, with their costs."""

from collections import Counter, defaultdict
from collections.abc import Hashable

import numpy as np

from atlaslab.cgra.cost.model import CostModel
from atlaslab.ir.grammar import CASTS
from atlaslab.ir.operation import Operation, Value
from atlaslab.tune.knowledge.surrogate import core
from atlaslab.tune.knowledge.surrogate.executed import Executed
from atlaslab.tune.knowledge.surrogate.locality import Locality
from atlaslab.tune.knowledge.surrogate.machine import Machine
from atlaslab.tune.knowledge.surrogate.operations import FREE, MOVE, Price, Prices, family
from atlaslab.tune.knowledge.surrogate.shares import Shares

_ZERO, _NOWHERE = 0, 1
_SCALES = (1, 2, 4, 8)  # that an address can have for nothing
_MOST_COMPARED = 4  # targets of a switch that needs no table
_ELEMENTS_A_LINE = 8
_ALWAYS_LISTED, _NEGLIGIBLE = 1000, 5e-4  # blocks, and the share of instructions left out
_MOST_SAVED = 6  # registers that a function saves for its caller


def _matter(executed: Executed) -> np.ndarray:
    """Which blocks to list. Most of a large program's ran too seldom to be worth reading."""
    work = executed.counts * np.maximum(executed.run.code.sizes, 1)
    order = np.argsort(-work, kind="stable")
    needed = np.searchsorted(np.cumsum(work[order]), (1 - _NEGLIGIBLE) * work.sum()) + 1
    kept = np.zeros(len(work), bool)
    kept[order[: max(needed, _ALWAYS_LISTED)]] = True
    return kept & (work > 0)


class Lister:
    def __init__(self, executed: Executed, locality: Locality, machine: Machine) -> None:
        self.executed, self.machine, self.prices = executed, machine, Prices(machine)
        self._shares, self._share = Shares(executed, machine.vector_factor), 1.0
        blocks = len(executed.counts)
        #: For one execution of each block: its picojoules, and the lines that each level serves.
        self.energy, self.lines = np.zeros(blocks), np.zeros((blocks, len(machine.levels)))
        #: The cycles that those lines would take, were the loops put in the order of the data.
        self.streaming = np.zeros(blocks)
        #: Calls of functions that nothing is known of.
        self.unknown = Counter[str]()
        self._kept, self._stays = np.zeros(blocks, np.int64), np.full(blocks, -1)
        self._registers: dict[Hashable, int] = {0: _ZERO, None: _NOWHERE}
        self._fields: list[tuple[int, ...]] = []
        self._costs: list[tuple[float, ...]] = []
        self._misses = self._find_misses(locality)
        energies = CostModel()
        self._unit_pj = defaultdict(
            lambda: energies.int_fj / 1e3,
            {core.LOADS: energies.load_fj / 1e3, core.STORES: energies.store_fj / 1e3}
            | dict.fromkeys((core.FLOATS, core.FLOAT_DIVIDER), energies.float_fj / 1e3),
        )

    def listing(self) -> core.Listing:
        starts = [0]
        for block, matters in enumerate(_matter(self.executed).tolist()):
            if matters:
                self._list(block)
            starts.append(len(self._fields))
        values = np.random.default_rng(0).integers(1 << 62, size=len(self._registers))
        for key, register in self._registers.items():
            if isinstance(key, int):
                values[register] = (key + (1 << 63)) % (1 << 64) - (1 << 63)
        fields = np.array(self._fields, np.int64).reshape(-1, 7)
        costs = np.array(self._costs, float).reshape(-1, 6)
        return core.Listing(np.array(starts), fields, costs, values, self._kept, self._stays)

    def _find_misses(self, locality: Locality) -> dict[tuple[int, int], tuple[float, float]]:
        """For an access, the cycles that it waits on average, and those that its lines take."""
        levels, graph, found = self.machine.levels, self.executed.graph, {}
        for stream in locality.streams:
            served = locality.served(stream, levels)
            rates = [level.streaming if stream.in_order else level.scattered for level in levels]
            # A prefetcher hides the latency of lines that come in order.
            waits = [
                (level.latency - levels[0].latency) * (not stream.in_order) for level in levels
            ]
            # A line that is written must also go back.
            traffic = 1.5 if any(member.is_store for member in stream.members) else 1
            self.lines[graph.block[stream.node], 1:] += served[1:]
            needed = served[1:] / (1 if stream.in_order else _ELEMENTS_A_LINE)
            streaming = traffic * needed @ [level.streaming for level in levels[1:]]
            self.streaming[graph.block[stream.node]] += streaming
            first, moving = stream.members[0], traffic * (served[1:] @ rates[1:])
            moving += locality.walks(stream, self.machine.pages) * self.machine.page_walk
            waiting = 0 if first.is_store else served @ waits
            found[int(graph.block[first.node]), first.position] = waiting, moving
        return found

    def _list(self, block: int) -> None:
        executed = self.executed
        self._block, self._body = block, executed.body(block)
        piece, self._share = executed.program.pieces[block], 1.0
        self._shares.enter(block)
        if self._shares.is_deleted:
            self.lines[block] = 0
            return
        if block == self._shares.shape.header:
            self._add(core.LINEAR, _NOWHERE, Price(self._shares.shape.setup, 0))
        if piece.block.label == self._body.entry and not piece.part:
            self._enter()
        for earlier in executed.operations(block - 1)[-1:] if piece.part else ():
            if earlier.result and self._is_traced(earlier):
                self._add(core.LINEAR, self._register(earlier.result), FREE, self._shared("result"))
        for position, op in enumerate(executed.operations(block)):
            self._share = self._shares.of(op)
            if op.labels and op.opcode != "phi":
                self._feed_phis(piece.block.label, op)
            self._translate(op, self._misses.get((block, position), (0.0, 0.0)))
        self.energy[block] += self.lines[block] @ [level.line_pj for level in self.machine.levels]

    def _enter(self) -> None:
        for position, parameter in enumerate(self._body.signature.operands):
            self._add(core.LINEAR, self._register(parameter.text), MOVE, self._shared(position))
        calls = sum(map(self._is_traced, self._body.definition.values()))
        saved = min(_MOST_SAVED, len(self._body.definition) // (4 if calls else 24))
        self._add(core.LINEAR, _NOWHERE, Price(2 * saved, 0))

    def _feed_phis(self, label: str, jump: Operation) -> None:
        for successor in dict.fromkeys(jump.labels):
            for phi in self._body.blocks[successor[1:]]:
                if phi.opcode != "phi":
                    break
                shadow = self._register(f"{phi.result} next")
                self._add(core.LINEAR, shadow, FREE, self._value(phi.arms[f"%{label}"]))

    def _translate(self, op: Operation, misses: tuple[float, float]) -> None:
        to, users = self._register(op.result), self.executed.users(self._body, op.result)
        inputs = [self._value(value) for value in op.operands]
        price = self.prices.of(op, self._body, users)
        if op.callee:
            self._call(op, to, inputs)
        elif op.opcode == "phi":
            self._add(core.LINEAR, to, MOVE, self._register(f"{op.result} next"))
        elif op.opcode in ("load", "store"):
            forward = (
                self.machine.forward if op.type.kind != "float" else self.machine.float_forward
            )
            kind, inputs = (
                (core.LOAD, inputs) if op.opcode == "load" else (core.STORE, inputs[::-1])
            )
            self._add(kind, to, price, *inputs, forward=forward, misses=misses)
        elif op.opcode in ("br", "switch", "indirectbr"):
            self._branch(op, inputs[:1])
        elif op.opcode == "ret":
            self._add(core.LINEAR, self._shared("result"), MOVE, *inputs)
        elif op.opcode == "getelementptr" and op.type.kind == "pointer":
            self._address(op, to, users)
        elif op.opcode in ("add", "sub", "freeze") or op.opcode in CASTS or "disjoint" in op.flags:
            self._add(core.LINEAR, to, price, *inputs, scale=1 - 2 * (op.opcode == "sub"))
        elif op.opcode == "shl" and op.operands[1].kind == "int":
            factor = self._constant(1 << int(op.operands[1].number or 0))
            self._add(core.PRODUCT, to, price, inputs[0], factor)
        elif op.opcode != "alloca":
            self._add(core.PRODUCT if op.opcode == "mul" else core.OPAQUE, to, price, *inputs[:3])

    def _address(self, op: Operation, to: int, users: list[Operation]) -> None:
        offset, terms = op.address_terms(self.executed.bodies.layout)
        folds = all(user.opcode in ("load", "store", "getelementptr") for user in users)
        base = self._value(op.operands[0])
        if not terms:
            self._add(core.LINEAR, to, FREE if folds else Price(), base, self._constant(offset))
        for index, scale in terms:
            price = Price() if scale not in _SCALES or not folds else FREE
            added = self._value(index), self._constant(offset)
            self._add(core.LINEAR, to, price, base, *added, scale=scale)
            base, offset = to, 0

    def _branch(self, op: Operation, inputs: list[int]) -> None:
        shares, block, targets = self._shares, self._block, len(set(op.labels))
        closes = shares.header in self.executed.program.pieces[block].successors
        if closes:
            self._share = 0 if shares.is_flat else shares.shape.counting
            self._stays[block] = shares.header
        if targets > 1 and self._share and (closes or shares.shape.scalar == 1):
            self._kept[block] = shares.shape.group if closes else 1
        price = MOVE if targets == 1 else Price(1.2 * (targets - 1))
        if targets > _MOST_COMPARED:
            slots = self.machine.indirect * self.machine.width
            price = Price(slots, self.machine.levels[0].latency + 2)
        self._add(core.BRANCH, _NOWHERE, price, *inputs)

    def _call(self, op: Operation, to: int, inputs: list[int]) -> None:
        if (op.function or "").startswith(("llvm.fmuladd", "llvm.fma.")):
            prices = self.prices.of_opcode
            self._add(core.OPAQUE, self._shared("product"), prices["fmul"], *inputs[:2])
            self._add(core.OPAQUE, to, prices["fadd"], self._shared("product"), inputs[2])
        elif self._is_traced(op):
            for position, argument in enumerate(inputs):
                self._add(core.LINEAR, self._shared(position), Price(0.6, 0), argument)
            self._kept[self._block] = op.function is None
            cycles = self.machine.call / 2 + (self.machine.indirect if op.function is None else 0)
            price = Price(cycles * self.machine.width)
            self._add(core.BRANCH, _NOWHERE, price, *(self._value(v) for v in [op.callee] if v))
        elif untraced := self.prices.of_library(op):
            self._add(core.OPAQUE, to, untraced, *inputs[:3])
            name = op.function or "inline assembly"
            if family(name) == "other" and not name.startswith(("llvm.", "sqrt", "inline ")):
                self.unknown[name] += int(self.executed.counts[self._block])

    def _is_traced(self, op: Operation) -> bool:
        if op.callee is None or op.callee.kind != "global":
            return op.callee is not None and op.callee.kind == "local"
        return op.callee.text[1:] in self.executed.program.module.function

    def _add(
        self,
        kind: int,
        to: int,
        price: Price,
        *inputs: int,
        scale: int = 1,
        forward: float = 0,
        misses: tuple[float, float] = (0, 0),
    ) -> None:
        share = self._share
        slots, latency, unit, busy = price
        self._fields.append((kind, to, *(*inputs, _ZERO, _ZERO, _ZERO)[:3], scale, unit))
        shared = [cost * share for cost in (slots, latency, busy, forward)]
        self._costs.append((*shared, *misses))
        self.energy[self._block] += slots * (
            share * self.machine.operation_pj + self._unit_pj[unit]
        )

    def _value(self, value: Value) -> int:
        if value.kind == "local":
            return self._register(value.text)
        if isinstance(value.number, int):
            return self._constant(value.number)
        return self._registers.setdefault(value.text, len(self._registers))

    def _register(self, name: str | None) -> int:
        return self._registers.setdefault(name and (self._body.name, name), len(self._registers))

    def _shared(self, name: str | int) -> int:
        """A register in which functions pass an argument or a result."""
        return self._registers.setdefault((None, name), len(self._registers))

    def _constant(self, number: int) -> int:
        return self._registers.setdefault(number, len(self._registers))
