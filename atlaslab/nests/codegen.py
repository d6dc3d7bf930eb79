"""A schedule's loops as C.

Each loop is generated on its own, with the loops around it as parameters. `live` holds, for each
leaf, the instances that are left for one iteration of those, and `context` what is known there.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import islpy as isl

from atlaslab import progress
from atlaslab.nests import edges, sets
from atlaslab.nests.blocks import Block, written_out
from atlaslab.nests.edges import Live
from atlaslab.nests.index import Index
from atlaslab.nests.legality import reduces
from atlaslab.nests.model import unique
from atlaslab.nests.scanning import braced, either, scan, sweep, unscaled
from atlaslab.nests.schedule import Leaf, Loop, Node, Path, Schedule, is_serial, leaves
from atlaslab.nests.storage import Buffer, Storage, bind


class Generator:
    def __init__(
        self, schedule: Schedule, sizes: Sequence[str] = (), fixed: Mapping[str, int] | None = None
    ) -> None:
        """`sizes` are the parameters passed as `long`, and `fixed` those of known value."""
        self.schedule = schedule
        self.storage = Storage(schedule, sizes, fixed or {})
        self._types: dict[str, str] = {}

    def body(self, nodes: Sequence[Node] | None = None, outer: Path = ()) -> list[str]:
        """The lines for some nodes, or all. The outer loops' names must be `long` variables."""
        nodes = self.schedule.body if nodes is None else nodes
        live = {leaf: bind(leaf, self.storage.domains[leaf], outer) for leaf, _ in leaves(nodes)}
        lines = self._nodes(nodes, outer, live, self.storage.context)
        return [*self._types.values(), *self._declarations(None), *lines]

    def bounds(self, loop: Loop, outer: Path = ()) -> tuple[str, str]:
        """A loop's first and last value, wherever it has any."""
        live = {leaf: bind(leaf, self.storage.domains[leaf], outer) for leaf, _ in leaves([loop])}
        first, last = sets.extent(self._values(loop, live), 0, self.storage.context)
        first, last = (unscaled(end, _steps(outer), loop.step) for end in (first, last))
        return str(first), str(last)

    def heap_name(self, buffer: Buffer) -> str:
        return self._fresh(f"{buffer.name}_all") if buffer.private_to else buffer.name

    def _fresh(self, name: str) -> str:
        return unique(name, self.storage.names)

    def _declarations(self, parallel: Loop | None) -> list[str]:
        lines = []
        for each in self.storage.buffers:
            if each.private_to is not parallel or (each.on_heap and not parallel):
                continue
            if each.on_heap:
                start = Index.of("AL_THREAD") * (each.length or 1) + self.heap_name(each)
                lines.append(f"{each.element} *__restrict {each.name} = {start};")
            elif each.length is None:
                lines.append(f"{each.element} {each.name} = 0;")
            else:
                size = max(1, each.length.offset)
                lines.append(f"{each.element} {each.name}[{size}] __attribute__((aligned(64)));")
        return lines

    def _nodes(self, nodes: Sequence[Node], path: Path, live: Live, context: isl.Set) -> list[str]:
        progress.check()
        lines = []
        for node in nodes:
            here = {
                leaf: live[leaf]
                for leaf, _ in leaves([node])
                if leaf in live and not live[leaf].intersect_params(context).is_empty()
            }
            if not here:
                continue
            if isinstance(node, Leaf):
                test = unscaled(sets.test(here[node].params(), context), _steps(path))
                lines += either(test, [self.storage.codes[node].line()])
            elif is_serial(node):
                lines += self._packs(node, path, here, context)
                lines += self._loop(node, path, here, context)
            else:
                lines += self._block(node, path, here, context)
        return lines

    def _packs(self, loop: Loop, path: Path, live: Live, context: isl.Set) -> list[str]:
        lines = []
        for each in self.storage.packings.get(loop, ()):
            if each.reader in live:
                axes = each.reader.along(*(each.reader.axes[axis] for axis in each.writer.axes))
                needed = {each.writer: live[each.reader].apply(axes).coalesce()}
                lines += self._nodes([each.loops], path, needed, context)
        return lines

    def _loop(self, loop: Loop, path: Path, live: Live, context: isl.Set) -> list[str]:
        inner = (*path, loop)
        if not loop.parallel and all(isinstance(node, Leaf) for node in loop.body):
            return self._innermost(inner, live, context)
        blocks = all(isinstance(node, Loop) and node.count for node in loop.body)
        if blocks and not loop.parallel and not loop.edge:
            full = edges.whole(loop.body, inner, (loop,), live, context)
            if full.n_basic_set() == 1 and full.is_equal(plain := full.remove_divs()):
                return self._around_block(inner, plain, live, context)
        # The loops inside have exact bounds of their own, so this one's may be loose.
        values = self._values(loop, live).intersect_params(context).remove_divs().coalesce()
        values = hull if (hull := sets.hull(values)).is_bounded() else values
        known = sets.hull(values.intersect(sets.at([loop.name])).params()) & context
        bound = {leaf: bind(leaf, points, [loop]) for leaf, points in live.items()}
        body = self._nodes(loop.body, inner, bound, known)
        body = [*self._declarations(loop), *body] if loop.parallel else body
        return self._repeat(inner, values, context, body)

    def _repeat(self, path: Path, values: isl.Set, context: isl.Set, body: list[str]) -> list[str]:
        return sweep(path[-1].name, values, context, body, _steps(path), self._pragma(path[-1]))

    def _pragma(self, loop: Loop) -> str:
        if not loop.parallel:
            return f"#pragma GCC unroll {loop.unroll}" * bool(loop.unroll)
        links = (link for link, _ in self.schedule.carried(loop, sums=True))
        sums = sorted({link.dependence.array for link in links if reduces(self.schedule, link)})
        # A triangle's tiles differ in length. `dynamic` needs a newer libomp than many have.
        share = "static, 1" if loop.step >= 32 and not sums else "static"
        reduction = f" reduction(+: {', '.join(sums)})" * bool(sums)
        return f"#pragma omp parallel for schedule({share}){reduction}"

    def _values(self, loop: Loop, live: Live) -> isl.Set:
        return sets.union(
            points.apply(leaf.along(leaf.value(loop))) for leaf, points in live.items()
        )

    def _innermost(self, path: Path, live: Live, context: isl.Set) -> list[str]:
        loop, codes = path[-1], [self.storage.codes[leaf] for leaf in live]
        values = [self._values(loop, {leaf: points}) for leaf, points in live.items()]

        def visit(place: int, value: Index, _: bool) -> list[str]:
            return [codes[place].at({loop.name: value}).line()]

        return scan(loop.name, values, context, visit, _steps(path), self._pragma(loop))

    def _block(self, node: Loop, path: Path, live: Live, context: isl.Set) -> list[str]:
        """A written-out loop where all its instances exist, and a real loop elsewhere."""
        full = edges.whole([node], path, (), live, context).params()
        lines = self._straight([node], path, live, ())[1]
        lines = braced("", lines) if self._brief([node], path) else lines
        slow = functools.partial(self._nodes, edges.demoted([node]), path, live)
        return _unless(full, lines, slow, path, live, context)

    def _around_block(self, path: Path, full: isl.Set, live: Live, context: isl.Set) -> list[str]:
        """The run of iterations whose blocks are full is a loop of its own, with no tests."""
        outer, loop = path[:-1], path[-1]
        possible = full.drop_constraints_involving_dims(sets.DIM, 0, 1).params()
        known = possible & context
        begun, unfinished = edges.one_side(full, 1), edges.one_side(full, -1)
        slow = replace(loop, body=edges.demoted(loop.body))

        def part(values: isl.Set) -> Live:
            chosen = {e: e.along(e.value(loop)).intersect_range(values).domain() for e in live}
            return {leaf: (live[leaf] & chosen[leaf]).coalesce() for leaf in live}

        before, body, after = self._straight(loop.body, path, live, self._steady(loop, part(full)))
        if before:
            some = full.params() & known
            main = braced("", [*before, *self._repeat(path, full, some, body), *after])
            main = either(unscaled(sets.test(some, known), _steps(outer)), main)
        else:
            main = self._repeat(path, full, known, body)
        sides = (part(side) for side in (begun.complement(), begun - unfinished))
        first, last = (self._nodes([slow], outer, side, known) for side in sides)
        if before and (loop.independent or edges.are_independent(self.schedule, loop)):
            edge = functools.partial(self._smaller_blocks, loop, outer, live)
        else:
            edge = functools.partial(self._nodes, [slow], outer, live)
        return _unless(possible, [*first, *main, *last], edge, outer, live, context)

    def _smaller_blocks(self, loop: Loop, path: Path, live: Live, context: isl.Set) -> list[str]:
        """At an edge, sums still stay in registers: in a block of fewer columns, or of one row."""
        axes = edges.axes_of(loop.body)
        by_rows = functools.partial(self._nodes, [edges.hoisted(loop, axes[0])], path, live)
        if len(axes) == 1:
            return by_rows(context)
        tall = edges.whole_along(axes, path, live, context)
        known = sets.hull(tall) & context
        narrower = self._nodes([edges.hoisted(loop, axes[-1])], path, live, known)
        return _unless(tall, narrower, by_rows, path, live, context)

    def _straight(
        self, nodes: Sequence[Node], path: Path, live: Live, steady: Sequence[Leaf]
    ) -> tuple[list[str], list[str], list[str]]:
        block = Block(self._fresh, self._types)
        every = written_out(nodes, path, self.storage.codes, {})
        lines = block.lines(
            [each for each in every if each.leaf in live], steady, self._brief(nodes, path)
        )
        return block.before, lines, block.after

    def _brief(self, nodes: Sequence[Node], path: Path) -> set[str]:
        """The temporaries that are made and used up within these nodes."""
        inside = {leaf for leaf, _ in leaves(nodes)}
        return {
            name
            for name, (users, depth) in self.storage.lifetimes.items()
            if depth >= sum(not loop.edge for loop in path) and inside.issuperset(users)
        }

    def _steady(self, loop: Loop, live: Live) -> list[Leaf]:
        """The leaves whose targets stay put as the loop runs, and are reached in no other way."""
        codes, found = self.storage.codes, []
        moving = [
            loop.name,
            *(e.name for _, p in leaves(loop.body) for e in p if e.axis == loop.axis),
        ]
        for leaf in live:
            target, write = codes[leaf].target, leaf.statement.references[0]
            regular = all(s.slope(name) is not None for s in _placed(leaf) for name in leaf.axes)
            if codes[leaf].guard or not regular or any(map(target.depends_on, moving)):
                continue
            written = live[leaf].apply(write.elements)
            others = (
                live[other].apply(use.elements)
                for other in live
                for use in other.statement.references
                if (use.access.array, use.access.member) == (write.access.array, target.member)
                and (use.writes or use.access not in other.copies or other.statement.guard)
                and not (
                    codes[other].target == target
                    and not codes[other].guard
                    and use.access == other.statement.target
                )
            )
            if all(written.is_disjoint(elements) for elements in others):
                found.append(leaf)
        return found


def _placed(leaf: Leaf) -> list[Index]:
    return [subscript.substitute(leaf.counters()) for subscript in leaf.statement.target.subscripts]


def _unless(
    holds: isl.Set,
    then: list[str],
    otherwise: Callable[[isl.Set], list[str]],
    path: Path,
    live: Live,
    context: isl.Set,
) -> list[str]:
    rest = context.subtract(holds).coalesce()
    needed = any(not points.intersect_params(rest).is_empty() for points in live.values())
    lines = otherwise(sets.hull(rest) & context) if needed else []
    return either(unscaled(sets.test(holds, context), _steps(path)), then, lines)


def _steps(path: Path) -> dict[str, int]:
    return {loop.name: loop.step for loop in path}
