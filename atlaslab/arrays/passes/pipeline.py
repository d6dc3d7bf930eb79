"""The optimisations in order."""

from collections.abc import Iterator
from dataclasses import dataclass

from atlaslab.arrays.nodes import LOOPS, Statement, copied, statements
from atlaslab.arrays.passes import liveness
from atlaslab.arrays.passes.aliases import Aliases
from atlaslab.arrays.passes.fuse import fuse
from atlaslab.arrays.passes.hoist import hoist
from atlaslab.arrays.passes.masks import unmask
from atlaslab.arrays.passes.sparse import fuse_sparse
from atlaslab.arrays.reading.program import Program


@dataclass(frozen=True)
class Switches:
    """Which optimisations are on, in the order in which they are applied."""

    sparse: bool = True
    hoist: bool = True
    fuse: bool = True
    reuse: bool = True
    parallel: bool = True


def stages(program: Program, switches: Switches) -> Iterator[tuple[str, list[Statement]]]:
    """The statements as read, and then after each optimisation, whether or not it is on."""
    body = copied(program.body)
    liveness.drop_dead_conversions(body)
    yield "read", copied(body)
    if switches.sparse:
        fuse_sparse(body)
    yield "sparse", copied(body)
    if switches.hoist:
        hoist(body, Aliases(body, program.inputs))
    yield "hoist", copied(body)
    if switches.fuse:
        for statement in statements(body):
            unmask(statement)
        fuse(body, Aliases(body, program.inputs))
    yield "fuse", copied(body)
    liveness.free_dead_variables(body)
    if switches.reuse:
        _reuse(body)
    yield "reuse", body


def _reuse(body: list[Statement]) -> None:
    """In a loop, each new array goes into its own buffer of an earlier iteration.

    It takes one only if nothing else refers to it, which the buffer's reference count tells at
    run time. So a result that is kept, in a variable, a view or a list, is never written over.
    """
    for loop in statements(body):
        if loop.op in LOOPS:
            for statement in statements(loop.blocks[0]):
                statement.reuses = statement.op != "exit"
