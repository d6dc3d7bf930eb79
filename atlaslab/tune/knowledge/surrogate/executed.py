"""The code that a run executed, with its loops and their trip counts."""

import numpy as np

from atlaslab.ir.bodies import Body
from atlaslab.ir.operation import Operation
from atlaslab.kernels.capture.rerun import bodies_of
from atlaslab.kernels.find import loops
from atlaslab.trace.program import Program
from atlaslab.trace.ragged import totals
from atlaslab.trace.run import Run


class Executed:
    def __init__(self, run: Run, program: Program) -> None:
        self.run, self.program, self.graph = run, program, run.graph
        self.bodies, self.loops = bodies_of(program), loops(run)
        self.counts = totals(self.graph.block, self.graph.count, len(run.code.blocks))
        forest = self.loops.forest
        self.entries = np.maximum(forest.entries, 1)
        self.trips = np.maximum(self.graph.count[forest.header] / self.entries, 1)
        #: For each block that ran, its busiest node, which stands for its other contexts.
        order = np.argsort(self.graph.count, kind="stable")
        self.node_of = dict(zip(self.graph.block[order].tolist(), order.tolist(), strict=True))
        self._uses: dict[str, dict[str, list[Operation]]] = {}

    def body(self, block: int) -> Body:
        return self.bodies[self.program.pieces[block].function.name]

    def operations(self, block: int) -> list[Operation]:
        pieces = self.program.pieces
        piece = pieces[block]
        start = sum(len(earlier.instructions) for earlier in pieces[block - piece.part : block])
        return self.body(block).blocks[piece.block.label][start : start + len(piece.instructions)]

    def users(self, body: Body, name: str | None) -> list[Operation]:
        if body.name not in self._uses:
            uses = self._uses.setdefault(body.name, {})
            for _, operation in body.operations():
                for value in operation.uses:
                    uses.setdefault(value.text, []).append(operation)
        return self._uses[body.name].get(name or "", [])

    def around(self, node: int) -> list[int]:
        """The loops around a node, its callers' included, innermost first."""
        found = [int(self.loops.owner[node])]
        while found[-1] >= 0:
            found.append(int(self.loops.parents[found[-1]]))
        return found[:-1]

    def own_loops(self, node: int) -> list[int]:
        """Those of the loops around a node that are loops of its own call."""
        context, blocks = self.graph.context, self.run.code.blocks
        return [
            loop
            for loop in self.around(node)
            if context[self.loops.headers[loop]] == context[node]
            and blocks[self.header_block(loop)].loop
        ]

    def header_block(self, loop: int) -> int:
        return int(self.graph.block[self.loops.headers[loop]])

    def labels_in(self, loop: int | None) -> set[str] | None:
        if loop is None:
            return None
        nodes = self.nodes_of(int(self.graph.context[self.loops.headers[loop]]))
        stop, blocks = self.loops.forest.stop[loop], self.run.code.blocks
        return {
            blocks[self.graph.block[n]].label for n in nodes if loop <= self.loops.owner[n] < stop
        }

    def nodes_of(self, context: int) -> range:
        return range(*np.searchsorted(self.graph.context, [context, context + 1]))
