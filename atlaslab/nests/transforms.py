"""What each step of a recipe does to a schedule. Whether the result is legal is asked later."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

import networkx as nx

from atlaslab.nests import sets
from atlaslab.nests.expressions import BYTES
from atlaslab.nests.index import apply
from atlaslab.nests.model import IllegalRecipe, unique
from atlaslab.nests.processor import this_processor
from atlaslab.nests.recipe import Step, parse_affine
from atlaslab.nests.rescheduling import reschedule
from atlaslab.nests.schedule import (
    Leaf,
    Link,
    Loop,
    Node,
    Path,
    Schedule,
    is_serial,
    leaves,
    pruned,
)
from atlaslab.nests.sinking import around_leaves, around_runs, around_vectors

MOST_WRITTEN_OUT = 256
MOST_LEAVES = 200
# Buffers are as large as tiles, and their sizes must not overflow.
LARGEST_TILE = 2**40


def transform(schedule: Schedule, step: Step) -> None:
    known = [statement.name for statement in schedule.model.statements]
    if missing := [name for name in step.on if name not in known]:
        raise IllegalRecipe(f"there is no statement {missing[0]}, only {', '.join(known)}")
    getattr(Transform(schedule, step.on or known), step.verb)(*step.words)


class Transform:
    def __init__(self, schedule: Schedule, on: Sequence[str]) -> None:
        self.schedule, self.on = schedule, on

    def permute(self, *names: str) -> None:
        for path in self._bands(names):
            old = [loop for loop in path if loop.name in names]
            new = [replace(_named(path, name)) for name in names]
            for place, loop in zip(old, new, strict=True):
                vars(place).update(vars(loop), body=place.body)
            for outer, inner in itertools.combinations(path, 2):
                if outer.axis == inner.axis and outer.step < inner.step:
                    raise IllegalRecipe(f"`{inner.name}` must stay outside `{outer.name}`")

    def tile(self, *words: str) -> None:
        sizes = [(name, int(size)) for name, _, size in (word.partition("=") for word in words)]
        for path in self._bands([name for name, _ in sizes]):
            top = next(loop for loop in path if loop.name in dict(sizes))
            siblings = self.schedule.inside(path[: path.index(top)])
            place = siblings.index(top)
            for name, size in reversed(sizes):
                loop = _named(path, name)
                if size % loop.step:
                    raise IllegalRecipe(f"a tile of `{name}` must be a multiple of {loop.step}")
                tile = self._fresh(f"{name}_tile", path, siblings[place])
                siblings[place] = Loop(tile, loop.axis, [siblings[place]], size)
        if any(math.prod(e.step for e in p) > LARGEST_TILE for _, p in self.schedule.leaves()):
            raise IllegalRecipe("the tiles are larger than any memory")

    def split(self, name: str, *at: str) -> None:
        for path in self._bands([name]):
            loop, siblings = path[-1], self.schedule.inside(path[:-1])
            if at:
                parts = self._halves(path, " ".join(at[1:]))
            else:
                parts = [replace(loop, body=[child]) for child in loop.body]
            siblings[siblings.index(loop) : siblings.index(loop) + 1] = parts
        if len(self.schedule.leaves()) > MOST_LEAVES:
            raise IllegalRecipe(f"it would make more than {MOST_LEAVES} copies of statements")

    def distribute(self, name: str | None = None) -> None:
        found = self._paths([name] if name else [])
        waiting = list(dict.fromkeys(_down_to(p, name) if name else p[:1] for _, p in found if p))
        while waiting:
            *outer, loop = waiting.pop()
            under = [leaf for leaf, _ in leaves([loop])]
            graph = nx.DiGraph()
            graph.add_nodes_from(range(len(under)))
            for link in self.schedule.links(loop):
                ends = under.index(link.source), under.index(link.sink)
                if ends[0] != ends[1] and link.within(tuple(outer)) is not None:
                    graph.add_edges_from([ends, ends[::-1]] if self._hands_on(link) else [ends])
            cycles = nx.condensation(graph)
            members = dict(cycles.nodes(data="members"))
            order = nx.lexicographical_topological_sort(cycles, key=lambda c: min(members[c]))
            parts = self._replace((*outer, loop), [[under[n] for n in members[c]] for c in order])
            waiting += [(*outer, p, c) for p in parts for c in p.body if isinstance(c, Loop)]

    def fuse(self, name: str, other: str | None = None) -> None:
        wanted, fused = {name, other or name}, False
        paths = [_down_to(path, each) for each in wanted for _, path in self._paths([each])]
        chosen = {path[-1] for path in paths}
        for outer in dict.fromkeys(path[:-1] for path in paths):
            siblings = self.schedule.inside(outer)
            for first, second in reversed(list(itertools.pairwise(siblings))):
                if first in chosen and second in chosen and {first.name, second.name} == wanted:
                    _join(first, second, outer)
                    siblings.remove(second)
                    fused = True
        if not fused:
            raise IllegalRecipe(f"no loops `{name}` and `{other or name}` stand side by side")

    def unroll(self, name: str, times: str) -> None:
        for path in self._bands([name]):
            if any(map(is_serial, path[-1].body)):
                path[-1].unroll = min(int(times), MOST_WRITTEN_OUT)
            else:
                self._strip(path, int(times), around_runs)

    def unroll_and_jam(self, name: str, times: str) -> None:
        for path in self._bands([name]):
            self._strip(path, int(times), around_runs)

    def vectorize(self, name: str, width: str = "") -> None:
        for path in self._bands([name]):
            under = list(leaves(path[-1].body, path))
            if path[-1].step > 1 or any(loop.vector for _, above in under for loop in above):
                raise IllegalRecipe(
                    f"`{name}` is a tile loop, or is unrolled or in vectors already"
                )
            most = lanes_for([leaf for leaf, _ in under])
            lanes = math.gcd(int(width or most), most)
            if lanes == 1:
                raise IllegalRecipe("the width must be even")
            self._strip(path, lanes, around_leaves)
            self._strip(path, int(width or most) // lanes, around_vectors)

    def parallel(self, name: str) -> None:
        for _, path in self._paths([name]):
            _named(path, name).parallel = True
        if any(sum(loop.parallel for loop in path) > 1 for _, path in self.schedule.leaves()):
            raise IllegalRecipe("a parallel loop cannot be inside another")

    def copy(self, *words: str) -> None:
        wanted, before, seen = "".join(words[:-2]), words[-1], []
        found = False
        for leaf, _ in self._paths([before]):
            statement = leaf.statement
            for read in statement.reads:
                access, array = read.access, self.schedule.model.arrays[read.access.array]
                seen += [] if array.local else [str(access)]
                spellings = (array.name, str(access), str(array.as_written(access)))
                if wanted in (each.replace(" ", "") for each in spellings):
                    if any(r.conditional for r in statement.reads if r.access == access):
                        raise IllegalRecipe(f"{access} is read only under a condition")
                    if access != statement.target:
                        leaf.copies[access], found = before, True
        if not found:
            raise IllegalRecipe(
                f"nothing in `{before}` only reads {wanted}. "
                f"It reads {', '.join(dict.fromkeys(seen))}"
            )

    def skew(self, name: str, by: str, factor: str = "1") -> None:
        for leaf, path in self._paths([name, by]):
            moved, other = _named(path, name).axis, _named(path, by).axis
            if moved == other:
                raise IllegalRecipe(f"`{name}` and `{by}` run along the same axis")
            leaf.axes[moved] += leaf.axes[other] * int(factor)

    def shift(self, name: str, by: str) -> None:
        for leaf, path in self._paths([name]):
            leaf.axes[_named(path, name).axis] += int(by)

    def sink(self, name: str, at: str) -> None:
        for path in dict.fromkeys(_down_to(p, name) for _, p in self._paths([name, at])):
            loop, siblings = path[-1], self.schedule.inside(path[:-1])
            if at not in (each.name for each in path[:-1]):
                raise IllegalRecipe(f"`{at}` must be a loop around `{name}`")
            after = siblings[siblings.index(loop) + 1 :]
            moved = list(leaves(after))
            if not moved:
                raise IllegalRecipe(f"nothing follows `{name}` in its loop")
            if any(loop.axis in leaf.axes or leaf.copies for leaf, _ in moved):
                raise IllegalRecipe(f"what follows `{name}` has such a loop, or a copy, of its own")
            if any(each.step > 1 or each.count for _, p in leaves(path[:1]) for each in p):
                raise IllegalRecipe("it must come before any tiling, unrolling or vectors")
            for leaf, _ in moved:
                leaf.axes[loop.axis] = leaf.axes[_named(path, at).axis]
            loop.body = [*loop.body, *after]
            del siblings[-len(after) :]

    def reverse(self, name: str) -> None:
        for leaf, path in self._paths([name]):
            leaf.axes[_named(path, name).axis] *= -1

    def reschedule(self) -> None:
        body = self.schedule.body
        for loop in dict.fromkeys(path[0] for _, path in self._paths([]) if path):
            body[body.index(loop) : body.index(loop) + 1] = reschedule(self.schedule, loop)

    def _hands_on(self, link: Link) -> bool:
        """Whether it is a temporary's value within one body, which apart would need an array."""
        model, array = self.schedule.model, link.dependence.array
        return model.arrays[array].local and all(
            user.position[:-1] == link.source.statement.position[:-1]
            and use.access.subscripts == user.steps
            for user, use in model.references(array)
        )

    def _paths(self, names: Sequence[str]) -> list[tuple[Leaf, Path]]:
        """The leaves that the step is for."""
        if len(set(names)) < len(names):
            raise IllegalRecipe("it names a loop twice")
        chosen = [(leaf, p) for leaf, p in self.schedule.leaves() if leaf.statement.name in self.on]
        serial = [[loop.name for loop in path if is_serial(loop)] for _, path in chosen]
        found = [each for each, has in zip(chosen, serial, strict=True) if set(names) <= set(has)]
        if not found:
            listed = (
                f"{leaf.statement.name} is in ({', '.join(has)})"
                for (leaf, _), has in zip(chosen, serial, strict=True)
            )
            raise IllegalRecipe(
                f"no statement is in the loop{'s' * (len(names) > 1)} {', '.join(names)}: "
                + "; ".join(dict.fromkeys(listed))
            )
        return found

    def _bands(self, names: Sequence[str]) -> list[Path]:
        """Split loops until the named ones nest perfectly, and give the path to each innermost."""

        def ends(path: Path) -> tuple[Path, Path]:
            places = [place for place, loop in enumerate(path) if loop.name in names]
            return path[: places[0] + 1], path[: places[-1] + 1]

        found = self._paths(names)
        innermost: dict[Leaf, Hashable] = {leaf: ends(path)[1] for leaf, path in found}
        for top in dict.fromkeys(ends(path)[0] for _, path in found):
            runs = itertools.groupby((leaf for leaf, _ in leaves(top[-1:])), innermost.get)
            self._replace(top, [list(run) for _, run in runs])
        return list(dict.fromkeys(ends(path)[1] for _, path in self._paths(names)))

    def _replace(self, path: Path, groups: Sequence[Sequence[Leaf]]) -> list[Loop]:
        """Put a copy of a loop for each group of its leaves in its place."""
        loop, siblings = path[-1], self.schedule.inside(path[:-1])
        parts = [replace(loop, body=pruned(loop.body, group)) for group in groups]
        siblings[siblings.index(loop) : siblings.index(loop) + 1] = parts
        return parts

    def _fresh(self, name: str, path: Path, below: Node) -> str:
        loops = {loop.name for _, inner in leaves([below], path) for loop in inner}
        return unique(name, loops | self.schedule.model.names)

    def _strip(
        self, path: Path, count: int, place: Callable[[list[Node], Loop], list[Node]]
    ) -> None:
        """Make a loop take `count` steps at once, and sink a written-out loop over them."""
        if count == 1:
            return
        loop = path[-1]
        under = list(leaves(loop.body, path))
        if any(is_serial(e) and e.axis == loop.axis for _, p in under for e in p[len(path) :]):
            raise IllegalRecipe(f"`{loop.name}` is a tile loop. Name the loop inside it")
        copies = (math.prod(e.count for e in p if e.count and not e.vector) for _, p in under)
        if count * max(copies) > MOST_WRITTEN_OUT:
            raise IllegalRecipe(
                f"it would write a statement out more than {MOST_WRITTEN_OUT} times"
            )
        inner = Loop(self._fresh(f"{loop.name}_in", path, loop), loop.axis, [], loop.step, count)
        loop.step *= count
        for each in dict.fromkeys(e for _, p in under for e in p[len(path) - 1 :] if is_serial(e)):
            each.body = place(each.body, inner)

    def _halves(self, path: Path, text: str) -> list[Loop]:
        loop, names = path[-1], {each.name: each for each in path[:-1]}
        point = parse_affine(text, {*names, *self._sizes()})
        halves = []
        for test in ("<", ">="):
            (half,) = replace(self.schedule, body=[loop]).copy().body
            for leaf, _ in leaves([half]):
                outer = {name: leaf.value(each) * each.step for name, each in names.items()}
                leaf.tests += (apply(test, leaf.value(loop) * loop.step, point.substitute(outer)),)
            halves.append(half)
        return [half for half in halves if isinstance(half, Loop)]

    def _sizes(self) -> Iterator[str]:
        return (name for s in self.schedule.model.statements for name in sets.parameters(s.domain))


def lanes_for(under: Sequence[Leaf]) -> int:
    widest = max(BYTES[leaf.statement.target.type] for leaf in under)
    return max(2, this_processor().vector_bytes // widest)


def _named(path: Path, name: str) -> Loop:
    return next(loop for loop in path if loop.name == name)


def _down_to(path: Path, name: str) -> Path:
    return path[: path.index(_named(path, name)) + 1]


def _join(first: Loop, second: Loop, outer: Path) -> None:
    """Move the second loop's body into the first, swapping names where they differ."""
    shared = any(loop.axis in (first.axis, second.axis) for loop in outer)
    if first.step != second.step or (shared and first.axis != second.axis):
        raise IllegalRecipe("the loops are tiled or unrolled differently. Fuse them first")
    names = {first.name: second.name, second.name: first.name}
    axes = {first.axis: second.axis, second.axis: first.axis}
    under = list(leaves(second.body))
    for loop in {loop for _, path in under for loop in path}:
        loop.name, loop.axis = names.get(loop.name, loop.name), axes.get(loop.axis, loop.axis)
    for leaf, _ in under:
        leaf.axes = {axes.get(axis, axis): value for axis, value in leaf.axes.items()}
        leaf.copies = {read: names.get(name, name) for read, name in leaf.copies.items()}
    first.body += second.body
