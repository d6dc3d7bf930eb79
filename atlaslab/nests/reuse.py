"""How the statements in some perfectly nested loops move through memory along each."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from atlaslab.nests import counting, sets
from atlaslab.nests.blocks import is_vector_work
from atlaslab.nests.expressions import BYTES, Access, counters_in, parts, substitute
from atlaslab.nests.schedule import Leaf, Loop, Path, Schedule, leaves

# A loop shorter than this is left for the compiler to unroll.
SHORT = 8


@dataclass(frozen=True)
class Band:
    """Loops that may be reordered, around some leaves. Loops are known by their axes."""

    schedule: Schedule
    outer: Path
    loops: Path
    sizes: Mapping[str, int]

    @functools.cached_property
    def leaves(self) -> list[Leaf]:
        return [leaf for leaf, _ in leaves(self.loops[-1:])]

    @property
    def on(self) -> list[str]:
        return [leaf.statement.name for leaf in self.leaves]

    @property
    def element_bytes(self) -> int:
        return max(BYTES[target.type] for target in self.targets)

    @functools.cached_property
    def written(self) -> list[Access]:
        return [on_axes(leaf, leaf.statement.target) for leaf in self.leaves]

    @functools.cached_property
    def targets(self) -> list[Access]:
        """What is written, less the temporaries that last one iteration."""
        model, here = self.schedule.model, {leaf.statement for leaf in self.leaves}
        lasting = [
            target
            for target in self.written
            if not model.arrays[target.array].local
            or not all(target.depends_on(loop.axis) for loop in self.loops)
            or any(statement not in here for statement, _ in model.references(target.array))
        ]
        return lasting or self.written

    @functools.cached_property
    def reads(self) -> dict[Access, tuple[Leaf, Access]]:
        """What is read and not written, along the axes, with how its statement spells it."""
        found = {
            on_axes(leaf, read.access): (leaf, read.access)
            for leaf in self.leaves
            for read in leaf.statement.reads
        }
        return {read: where for read, where in found.items() if read not in self.written}

    def trips(self, loop: Loop) -> int:
        return max(trips(leaf, loop, self.sizes) for leaf in self.leaves)

    def cost(self, loop: Loop) -> int:
        """Roughly the cache lines touched in eight iterations, were this loop innermost."""
        strides = [
            access.stride(loop.axis) for access in (*self.targets, *self.targets, *self.reads)
        ]
        return sum(8 if stride is None else min(8, abs(stride)) for stride in strides)

    def sums(self, loop: Loop) -> bool:
        """Whether every iteration updates the same elements."""
        return not any(target.depends_on(loop.axis) for target in self.targets)

    def is_free(self, loop: Loop) -> bool:
        """Whether its iterations could run at once, were it innermost."""
        others = (*self.outer, *(each for each in self.loops if each is not loop))
        return not any(
            link.forward(others, loop) is not None
            for link in self.schedule.links(self.loops[-1], sums=True)
            if (link.source is link.sink and link.dependence.kind != "anti")
            or (link.source is not link.sink and not link.in_order)
        )

    def suits_vectors(self, loop: Loop) -> bool:
        """Whether nearly all the work can be done on whole vectors."""
        values = [substitute(leaf.statement.value, leaf.counters()) for leaf in self.leaves]
        work = [p for value in values for p in parts(value) if loop.axis in counters_in(p)]
        unguarded = all(leaf.statement.guard is None for leaf in self.leaves)
        return unguarded and 10 * sum(not is_vector_work(part) for part in work) <= len(work)


def on_axes(leaf: Leaf, access: Access) -> Access:
    moved = substitute(access, leaf.counters())
    assert isinstance(moved, Access)
    return moved


def trips(leaf: Leaf, loop: Loop, sizes: Mapping[str, int]) -> int:
    """How far a loop ranges in all, at these sizes."""
    values = counting.at_sizes(leaf.domain.apply(leaf.along(leaf.axes[loop.axis])), sizes)
    if sets.along(values, 0).is_empty():
        return 0
    return values.dim_max_val(0).to_python() - values.dim_min_val(0).to_python() + 1


def permutable(schedule: Schedule, outer: Path, loops: Sequence[Loop], sums: bool = True) -> bool:
    """Without `sums`, the loops of one sum may have to keep their order among themselves."""
    links = (each for each in schedule.links(loops[-1]) if sums or not each.dependence.within_sum)
    return all(link.backward(outer, loop) is None for link in links for loop in loops)


def innermost_bands(schedule: Schedule, sizes: Mapping[str, int]) -> list[Band]:
    """For each loop that holds no other, the most loops around it that can be permuted."""
    found = []
    for path in dict.fromkeys(path for _, path in schedule.leaves()):
        if not path or not all(isinstance(node, Leaf) for node in path[-1].body):
            continue
        start = len(path) - 1
        while start and len(path[start - 1].body) == 1 and path[start - 1].step == 1:
            start -= 1
        while not permutable(schedule, path[:start], path[start:], sums=False):
            start += 1
        found.append(Band(schedule, path[:start], path[start:], sizes))
    return found


def outermost_band(schedule: Schedule, top: Loop, sizes: Mapping[str, int]) -> Band:
    loops = [top]
    while len(loops[-1].body) == 1 and isinstance(inner := loops[-1].body[0], Loop):
        if not permutable(schedule, (), [*loops, inner]):
            break
        loops.append(inner)
    return Band(schedule, (), tuple(loops), sizes)
