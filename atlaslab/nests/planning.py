"""Writing a recipe from what a nest's accesses reuse.

Loops are first split or rescheduled into bands that may be put in any order. Each innermost band
is then one of three kinds: a *product*, whose sum reuses each operand along another loop; a *sum*
that reuses only its result; or a *sweep*, with no sum at all. A step that proves illegal is skipped.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from atlaslab.nests.legality import violation
from atlaslab.nests.machine import this_machine
from atlaslab.nests.model import IllegalRecipe
from atlaslab.nests.nest import Nest
from atlaslab.nests.recipe import Recipe
from atlaslab.nests.reuse import Band, innermost_bands, on_axes, outermost_band, trips
from atlaslab.nests.schedule import Leaf, Loop, Path, is_serial, leaves
from atlaslab.nests.transforms import lanes_for

# A statement with less than this share of the busiest one's instances is only put in order.
MINOR = 0.02
# A loop shorter than this is left for the compiler to unroll.
SHORT = 8
# Instances that pay for waking OpenMP's threads.
LEAST_PARALLEL = 20_000


class Planner:
    def __init__(
        self,
        nest: Nest,
        sizes: Mapping[str, int],
        threads: int,
        reassociate: bool,
        choose: Callable[[str, Any], Any],
    ) -> None:
        self.nest, self.sizes, self.threads, self.choose = nest, sizes, threads, choose
        self.schedule, self.recipe = nest.schedule("", reassociate), Recipe()
        self.machine = this_machine()
        self.work = {each.name: nest.instances(each, sizes) for each in nest.statements}
        self.most = max(self.work.values())
        # The steps that come after fusion, for each band.
        self.later: list[Callable[[], object]] = []

    def plan(self) -> Recipe:
        structure = self.choose(
            "structure", "reschedule" if self._steps_in_time() else "distribute"
        )
        tiled = self._time_tile() if structure == "reschedule" else set()
        if structure != "keep":
            self._distribute(tiled)
        for band in innermost_bands(self.schedule, self.sizes):
            self._tune(band, not tiled.isdisjoint(band.on))
        if structure == "distribute":
            self._fuse()
        for steps in self.later:
            steps()
        if self.threads > 1 and self.choose("parallel", 1):
            self._parallelise()
        return self.recipe

    def attempt(self, on: Sequence[str], *lines: str) -> bool:
        """Add these steps, if together they are legal and change something."""
        everywhere = not on or len(set(on)) == len(self.schedule.model.statements)
        scope = "" if everywhere else " ".join(dict.fromkeys(on))
        steps, schedule = Recipe("\n".join(f"{scope}: {line}" for line in lines)), self.schedule
        try:
            for step in steps:
                schedule = self.nest.after(schedule, step)
        except IllegalRecipe:
            return False
        if violation(schedule) is not None:
            return False
        if _shape(schedule.leaves()) != _shape(self.schedule.leaves()):
            self.schedule, self.recipe = schedule, self.recipe + steps
        return True

    def _matters(self, names: Sequence[str]) -> bool:
        return any(self.work.get(name, 0) > MINOR * self.most for name in names)

    def _steps_in_time(self) -> bool:
        """Whether an outer loop sweeps again and again over more than the cache holds."""
        busiest = max(self.nest.statements, key=lambda each: self.work[each.name])
        if len(busiest.counters) < 2:
            return False
        outer = busiest.counters[0]
        repeats = not any(use.access.depends_on(outer) for use in busiest.references)
        return repeats and sum(self.nest.footprint(self.sizes).values()) > self.machine.l2_bytes

    def _time_tile(self) -> set[str]:
        tiled: set[str] = set()
        for on in [_names(top) for top in self.schedule.body if isinstance(top, Loop)]:
            before = self.schedule, self.recipe
            if not self._matters(on) or not self.attempt(on, "reschedule"):
                continue
            tops = [
                top for top in self.schedule.body if isinstance(top, Loop) and _names(top)[0] in on
            ]
            bands = [outermost_band(self.schedule, top, self.sizes) for top in tops]
            deep = [band for band in bands if len(band.loops) > 1 and self._matters(band.on)]
            if not deep:
                self.schedule, self.recipe = before
            for band in deep:
                self._tile_band(band)
                tiled.update(band.on)
        return tiled

    def _tile_band(self, band: Band) -> None:
        inner = min(
            reversed(band.loops), key=lambda loop: (not band.is_free(loop), band.cost(loop))
        )
        if band.cost(inner) > 2 * min(map(band.cost, band.loops[1:])):
            inner = min(reversed(band.loops[1:]), key=band.cost)
        first, *middle = (loop for loop in band.loops if loop is not inner)
        sizes = {first.name: self.choose("time_tile", 16 if middle else 64)}
        sizes |= {
            each.name: self.choose("middle_tile", 16 if len(middle) == 1 else 8) for each in middle
        }
        sizes[inner.name] = self.choose("inner_tile", 512 if middle else 1024)
        self.attempt(band.on, _tile(sizes), f"permute {' '.join(sizes)}")
        split = middle[-1] if middle and not self.choose("interleave", 1) else inner
        self.attempt(band.on, f"distribute {split.name}")

    def _distribute(self, tiled: set[str]) -> None:
        """Split every nest into perfect ones. Three loops hold all the reuse that there is to have."""
        for array in [] if tiled else self.nest.arrays.values():
            if array.written and not array.local:
                self.attempt((), f"expand {array.name}")
        steps = []
        for top in self.schedule.body:
            _, deepest = max(leaves([top]), key=lambda each: len(each[1]))
            shared = [loop for loop in deepest[:-3] if len(loop.body) == 1]
            if isinstance(top, Loop) and tiled.isdisjoint(_names(top)):
                keep = shared[:1] == [top] and self.choose("outer_loops", "shared") == "shared"
                steps.append((_names(top), f"distribute {deepest[1].name if keep else ''}"))
        if not tiled and all(line == "distribute " for _, line in steps):
            steps = [([], "distribute")]
        for on, line in steps:
            self.attempt(on, line)

    def _tune(self, band: Band, tiled: bool) -> None:
        long = [loop for loop in band.loops if band.trips(loop) >= SHORT]
        if len(long) < 2:
            long = [loop for loop in band.loops if band.trips(loop) > 3] or list(band.loops)
        moving = [loop for loop in reversed(long) if not band.sums(loop)]
        free = [loop for loop in moving if band.is_free(loop)]
        summing = [loop for loop in reversed(band.loops) if band.sums(loop)]
        summing = [loop for loop in summing if loop in long] or summing
        if not self._matters(band.on):
            self._innermost(band, [min(reversed(long), key=band.cost)])
        elif not summing or (tiled and len(band.loops) < 3):
            self._sweep(band, min(moving or long, key=band.cost), tiled)
        elif not free:
            self._single_sum(band, min(summing, key=band.cost))
        elif tiled or not self._product(band, free, moving, summing[0]):
            self._sum(band, min(free, key=band.cost), min(summing, key=band.cost))

    def _innermost(self, band: Band, inner: Sequence[Loop]) -> bool:
        order = [*(loop for loop in band.loops if loop not in inner), *inner]
        return order == list(band.loops) or self.attempt(
            band.on, f"permute {' '.join(loop.name for loop in order)}"
        )

    def _product(self, band: Band, free: list[Loop], moving: list[Loop], depth: Loop) -> bool:
        """Hold a block of results in registers, and feed it from packed panels that stay in cache.

        for columns' tiles, for depth's tiles: pack the columns' operands
          for rows' tiles: pack the rows' operands
            for columns, for rows, for depth: update the block
        """
        column = min(free, key=lambda loop: [t.stride(loop.axis) != 1 for t in band.targets])
        deep = [read for read in band.reads if read.depends_on(depth.axis)]
        across = [read for read in deep if read.depends_on(column.axis)]
        rows = [
            e for e in moving if e is not column and any(not r.depends_on(e.axis) for r in across)
        ]
        if not rows or band.trips(depth) < 3:
            return False
        row = min(rows, key=lambda loop: sum(read.depends_on(loop.axis) for read in across))
        down = [read for read in deep if read not in across and read.depends_on(row.axis)]
        lanes, size = lanes_for(band.leaves), band.element_bytes
        height, vectors = map(
            int, self.choose("registers", self._registers(band, row, column)).split("x")
        )
        width = vectors * lanes
        contiguous = all(read.stride(column.axis) == 1 for read in across)
        small = band.trips(depth) * band.trips(column) * size <= self.machine.l1_bytes
        few = band.trips(row) < 4 * height
        pack = self.choose(
            "pack", "none" if contiguous and (small or few) else "columns" if small else "both"
        )
        # A panel of columns takes half of L1, and a tile of rows half of L2.
        tall = _nearest(
            self.machine.l1_bytes // (2 * width * size * len(across)), (128, 256, 384, 512)
        )
        sizes = {}
        if not small and band.trips(depth) >= SHORT:
            tall = self.choose("depth_tile", tall)
            wide = _nearest(
                self.machine.l2_bytes // (2 * tall * size * max(1, len(down))), (48, 96, 192, 384)
            )
            sizes = {
                column.name: _multiple(self.choose("column_tile", 1536), width),
                depth.name: tall,
                row.name: _multiple(self.choose("row_tile", wide), height),
            }
        # Sums keep their order, so a sum's outer loops stay outside the tiles of its inner.
        others = [loop for loop in band.loops if loop not in (row, column, depth)]
        order = [loop.name for loop in (*others, column, row, depth)]
        if not self.attempt(band.on, f"permute {' '.join(order)}"):
            return False
        if sizes and not self.attempt(band.on, _tile(sizes)):
            sizes = {}
        self.attempt(band.on, f"unroll_and_jam {row.name} {height}")
        self.attempt(band.on, f"vectorize {column.name} {width}")
        panel = self._tile_of(band, row) if sizes else row.name
        copies = [(r, panel) for r in across if not r.depends_on(row.axis) and pack != "none"]
        copies += [(read, column.name) for read in down] * (pack == "both")
        for read, before in copies:
            leaf, spelt = band.reads[read]
            self.attempt([leaf.statement.name], f"copy {spelt} before {before}")
        return True

    def _tile_of(self, band: Band, loop: Loop) -> str:
        return next(each.name for each in self._path(band) if each.axis == loop.axis)

    def _registers(self, band: Band, row: Loop, column: Loop) -> str:
        """The block that leaves registers for its operands, and wastes least at the edges."""
        operands = sum(read.depends_on(column.axis) for read in band.reads)
        lanes, height, width = lanes_for(band.leaves), band.trips(row), band.trips(column)
        shapes = [(8, 3), (6, 4), (6, 2), (4, 3), (4, 2), (2, 4), (3, 3), (8, 1), (4, 1), (2, 2)]
        fitting = [
            (rows, vectors)
            for rows, vectors in shapes
            if (rows + operands) * vectors + operands * len(band.leaves) + 1
            <= self.machine.registers
        ] or [(2, 2)]

        def time(shape: tuple[int, int]) -> float:
            rows, vectors = shape
            whole = (height - height % rows) * (width - width % (vectors * lanes))
            loads = max(1.0, 1.4 * (rows + vectors) / (rows * vectors))
            return whole * loads * (1 + 1 / (rows * vectors)) + 4 * (height * width - whole)

        return "{}x{}".format(*min(fitting, key=time))

    def _sum(self, band: Band, result: Loop, depth: Loop) -> None:
        """Several sums at once, so that no addition waits for the one before it."""
        both = [r for r in band.reads if r.depends_on(result.axis) and r.depends_on(depth.axis)]
        along_rows = any(r.stride(depth.axis) == 1 and r.stride(result.axis) != 1 for r in both)
        streams = any(r.stride(result.axis) == 1 and r.stride(depth.axis) is None for r in both)
        inner = self.choose("inner", "auto")
        vectors = band.suits_vectors(result)
        if inner == "result" or (
            inner == "auto"
            and not along_rows
            and ((streams and band.trips(depth) >= SHORT) or not vectors)
        ):
            if self._innermost(band, [depth, result]) or self._innermost(band, [result]):
                self._later(band, f"unroll_and_jam {depth.name} {self.choose('jam', 8)}")
                self._vectorise(band, result, 1)
            return
        sums = [loop for loop in band.loops if band.sums(loop)]
        if not self._innermost(band, [result, *sums]):
            return
        if along_rows or not vectors:
            self._later(band, f"unroll_and_jam {result.name} {self.choose('jam', 8)}")
            if self.schedule.reassociate:
                self._vectorise(band, sums[-1], 1)
        else:
            self._vectorise(band, result, 4)

    def _single_sum(self, band: Band, depth: Loop) -> None:
        if self._innermost(band, [depth]) and self.schedule.reassociate:
            self._vectorise(band, depth, 4)

    def _sweep(self, band: Band, inner: Loop, tiled: bool) -> None:
        others = [loop for loop in band.loops if loop is not inner]
        if not self._innermost(band, [inner]):
            return
        across = [a for a in (*band.targets, *band.reads) if a.stride(inner.axis) is None]
        crossing = [loop for loop in others if any(a.stride(loop.axis) == 1 for a in across)]
        if others and not tiled:
            outer = (crossing or others)[-1]
            if size := self.choose("square_tile", 32 if crossing else 0):
                self.attempt(
                    band.on, _tile({outer.name: size, inner.name: size * (1 if crossing else 8)})
                )
        above = (*band.outer, *others)[-1:]
        chained = not band.is_free(inner)
        if above and above[0].step == 1 and (others or tiled):
            on = band.on if others else _names(above[0])
            rows = self.choose("jam", 4) if chained else self.choose("rows", 1)
            if rows > 1 and band.on[0] == next(name for name in on if self._matters([name])):
                self.later.append(
                    lambda: self.attempt(on, f"unroll_and_jam {above[0].name} {rows}")
                )
        if not chained:
            self._vectorise(band, inner, 0)

    def _vectorise(self, band: Band, loop: Loop, usual: int) -> None:
        if band.suits_vectors(loop) and (vectors := self.choose("vectors", usual)):
            lanes = lanes_for(band.leaves)
            width = lanes * max(1, min(vectors, band.trips(loop) // lanes))
            self._later(band, f"vectorize {loop.name} {width}")

    def _later(self, band: Band, line: str) -> None:
        """Fusion may rename the loop, so it is found again by its place."""
        verb, name, number = line.split()
        place = [loop.name for loop in self._path(band)].index(name)

        def step() -> None:
            path = self._path(band)
            on = _names(path[place]) if verb == "unroll_and_jam" else band.on
            if number != "1" and (verb != "unroll_and_jam" or path[place].step == 1):
                self.attempt(on, f"{verb} {path[place].name} {number}")

        self.later.append(step)

    def _path(self, band: Band) -> Path:
        return next(path for leaf, path in self.schedule.leaves() if leaf.statement.name in band.on)

    def _fuse(self) -> None:
        """Join neighbours that go over the rows of one matrix, so that it is fetched only once."""
        tried: set[tuple[str, ...]] = set()
        while pairs := [
            (first, second)
            for outer in dict.fromkeys(
                p[:d] for _, p in self.schedule.leaves() for d in range(len(p))
            )
            for first, second in itertools.pairwise(self.schedule.inside(outer))
            if isinstance(first, Loop) and isinstance(second, Loop)
            if (*_names(first), *_names(second)) not in tried
            if self._rows(first) & self._rows(second)
        ]:
            first, second = pairs[0]
            tried.add(on := (*_names(first), *_names(second)))
            if self.choose("fuse", 1):
                self.attempt(on, f"fuse {' '.join(dict.fromkeys([first.name, second.name]))}")

    def _rows(self, loop: Loop) -> set[tuple[str, int]]:
        """The matrices whose rows this loop picks, if nothing inside it is tiled yet."""
        under = list(leaves([loop]))
        if any(each.step > 1 for _, path in under for each in path) or not self._matters(
            _names(loop)
        ):
            return set()
        return {
            (access.array, dim)
            for leaf, path in under
            for access in (on_axes(leaf, use.access) for use in leaf.statement.references)
            for dim, subscript in enumerate(access.subscripts[:-1])
            if loop.axis in subscript.names and len(path) > 1
        }

    def _parallelise(self) -> None:
        done: set[str] = set()
        for leaf, path in self.schedule.leaves():
            name, work = leaf.statement.name, self.work.get(leaf.statement.name, 0)
            for loop in path if name not in done and self._matters([name]) else ():
                turns = -(-trips(leaf, loop, self.sizes) // loop.step)
                if not is_serial(loop) or work < LEAST_PARALLEL:
                    break
                if turns >= 2 * self.threads and self.attempt([name], f"parallel {loop.name}"):
                    done.update(_names(loop))
                    break
                work //= max(1, turns)


def _names(loop: Loop) -> list[str]:
    return [leaf.statement.name for leaf, _ in leaves([loop])]


def _shape(found: list[tuple[Leaf, Path]]) -> list[object]:
    """All that tells one schedule from another."""
    numbers = {loop: n for n, loop in enumerate(dict.fromkeys(e for _, p in found for e in p))}
    return [
        (vars(leaf), [(numbers[loop], vars(loop) | {"body": None}) for loop in path])
        for leaf, path in found
    ]


def _tile(sizes: Mapping[str, int]) -> str:
    return "tile " + " ".join(f"{name}={size}" for name, size in sizes.items() if size)


def _nearest(ideal: int, choices: Sequence[int]) -> int:
    return max((each for each in choices if each <= ideal), default=choices[0])


def _multiple(size: int, of: int) -> int:
    return -(-size // of) * of
