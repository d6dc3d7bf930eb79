"""Which loops of a nest become threads, which stay on the host, and which each thread runs.

for t: for i: for j: b[i][j] = ...      becomes      for t: launch(threads y = i, x = j)
"""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import islpy as isl

from atlaslab.errors import AtlasError
from atlaslab.nests import counting, sets
from atlaslab.nests.expressions import Access, substitute
from atlaslab.nests.model import IllegalRecipe
from atlaslab.nests.nest import Nest
from atlaslab.nests.recipe import Recipe
from atlaslab.nests.schedule import Leaf, Loop, Node, Path, Schedule, leaves

MOST_DIMENSIONS = 3


class NotForGpu(AtlasError):
    """The nest has no CUDA variant. The message says why."""


@dataclass(eq=False)
class Launch:
    """One CUDA kernel. With no `threads`, it is run by one thread."""

    host: Path
    #: Outermost first, so the last is x, along which neighbouring threads lie.
    threads: Path
    body: list[Node]

    @property
    def leaves(self) -> list[Leaf]:
        return [leaf for leaf, _ in leaves(self.body)]


class Work(NamedTuple):
    """What a kernel does in one call of the nest, over all its launches."""

    launches: int
    threads: int
    instances: int
    operations: int
    #: Reads and writes of arrays, and those of them in which neighbouring threads are far apart.
    accesses: int
    scattered: int


class Mapped:
    """It rearranges the schedule that it is given."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.launches: list[Launch] = []
        #: For each node that the host launches in place of running it.
        self.launch_of: dict[Node, Launch] = {}
        waiting: list[tuple[list[Node], Path]] = [(schedule.body, ())]
        while waiting:
            nodes, host = waiting.pop()
            serial: Launch | None = None
            for place, node in enumerate(nodes):
                if isinstance(node, Loop) and (threads := self._threads(node, host)):
                    nodes[place], serial = self._launch(node, threads, host), None
                elif isinstance(node, Loop) and self._holds_parallel(node):
                    waiting.append((node.body, (*host, node)))
                    serial = None
                elif serial:
                    serial.body.append(node)
                else:
                    serial = self.launch_of[node] = Launch(host, (), [node])
        order = {leaf: place for place, (leaf, _) in enumerate(schedule.leaves())}
        self.launches = sorted(self.launch_of.values(), key=lambda each: order[each.leaves[0]])

    def work(self, launch: Launch, sizes: Mapping[str, int]) -> Work:
        def count(points: isl.Set) -> int:
            return counting.count(counting.at_sizes(points, sizes))

        def steps(loops: Path) -> int:
            images = (e.domain.apply(e.along(*map(e.value, loops))) for e in launch.leaves)
            return count(sets.union(images)) if loops else 1

        instances = operations = accesses = scattered = 0
        for leaf in launch.leaves:
            times = count(leaf.domain)
            instances += times
            operations += times * counting.operations(leaf.statement)
            accesses += times * len(leaf.statement.references)
            scattered += times * sum(_scatter(leaf, x) for x in launch.threads[-1:])
        threads = steps((*launch.host, *launch.threads))
        return Work(steps(launch.host), threads, instances, operations, accesses, scattered)

    def _threads(self, top: Loop, host: Path) -> Path:
        """The loops of a perfect nest across which nothing depends, so that they may go first."""
        links = list(self.schedule.links(top, sums=True))
        free = [
            loop
            for loop in _band(top)
            if all(each.forward(host, loop) is each.backward(host, loop) is None for each in links)
        ]
        if not free:
            return ()
        under = list(leaves([top]))
        # The deeper a statement, the more often it runs. Of equals, the innermost loop is x.
        x = min(reversed(free), key=lambda x: sum(_scatter(e, x) * 100 ** len(p) for e, p in under))
        return (*[loop for loop in free if loop is not x][: MOST_DIMENSIONS - 1], x)

    def _holds_parallel(self, top: Loop) -> bool:
        inside = {loop: None for _, path in leaves([top]) for loop in path[1:]}
        return any(map(self.schedule.is_parallel, inside))

    def _launch(self, top: Loop, threads: Path, host: Path) -> Loop:
        band = _band(top)
        order, body = [*threads, *(loop for loop in band if loop not in threads)], band[-1].body
        for loop in reversed(order):
            loop.body, body = body, [loop]
        threads[0].parallel = True  # so that temporaries are private to a thread
        self.launch_of[threads[0]] = Launch(host, threads, threads[-1].body)
        return threads[0]


def mappings(nest: Nest) -> Iterator[Mapped]:
    """Several ways to split the nest, each of which has some threads."""
    expansions = ""
    for array in nest.arrays.values():
        if array.written and not array.local:
            with contextlib.suppress(IllegalRecipe):
                nest.schedule(f"{expansions}expand {array.name}")
                expansions += f"expand {array.name}; "
    for start in map(nest.schedule, dict.fromkeys(["", expansions])):
        has_locals = any(array.local for array in start.model.arrays.values())
        for keep_locals in (True, False) if has_locals else (False,):
            mapped = Mapped(_distributed(nest, start, keep_locals))
            if any(launch.threads for launch in mapped.launches):
                yield mapped


def _distributed(nest: Nest, schedule: Schedule, keep_locals: bool) -> Schedule:
    """Splitting the users of a temporary frees more loops, but moves it from registers to memory.

    A dependence that is added in reverse makes a cycle, which distribution keeps together.
    """
    real = schedule.dependences
    ties = tuple(
        replace(each, source=each.sink, sink=each.source, pairs=each.pairs.reverse(), memo={})
        for each in real
        if keep_locals and schedule.model.arrays[each.array].local
    )
    split = nest.after(replace(schedule, dependences=real + ties), Recipe("distribute").steps[0])
    return replace(split, dependences=real)


def _band(top: Loop) -> list[Loop]:
    band = [top]
    while len(band[-1].body) == 1 and isinstance(inner := band[-1].body[0], Loop):
        band.append(inner)
    return band


def _scatter(leaf: Leaf, x: Loop) -> int:
    """How many of a statement's accesses would not be coalesced if threads lay along `x`."""
    found = (substitute(use.access, leaf.counters()) for use in leaf.statement.references)
    return sum(isinstance(each, Access) and each.stride(x.axis) not in (-1, 0, 1) for each in found)
