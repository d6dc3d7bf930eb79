"""The steps for an innermost band, by what its accesses reuse.

A *product* reuses each operand of its sum along another loop, a *sum* reuses only its result, and
a *sweep* has no sum at all.
"""

from collections.abc import Sequence

from atlaslab.nests.drafts import Draft, statements_in, tile_step
from atlaslab.nests.products import plan_product
from atlaslab.nests.reuse import SHORT, Band
from atlaslab.nests.schedule import Loop
from atlaslab.nests.transforms import lanes_for


class BandPlan:
    """`order` arranges the loops. `write_out` comes after fusion, and unrolls and vectorises."""

    def __init__(self, draft: Draft, band: Band, tiled: bool) -> None:
        self.draft, self.band, self.tiled = draft, band, tiled
        # Fusion may rename a loop, so each is known by its depth.
        self._jams: list[tuple[int, int]] = []
        self._vectors: list[tuple[int, int]] = []

    def order(self) -> None:
        band = self.band
        long = [loop for loop in band.loops if band.trips(loop) >= SHORT]
        if len(long) < 2:
            long = [loop for loop in band.loops if band.trips(loop) > 3] or list(band.loops)
        moving = [loop for loop in reversed(long) if not band.sums(loop)]
        free = [loop for loop in moving if band.is_free(loop)]
        summing = [loop for loop in reversed(band.loops) if band.sums(loop)]
        if not self.draft.problem.matters(band.on):
            self._innermost([min(reversed(long), key=band.cost)])
        elif not summing or (self.tiled and len(band.loops) < 3):
            self._sweep(min(moving or long, key=band.cost))
        elif not free:
            self._single_sum(min(summing, key=band.cost))
        elif self.tiled or not plan_product(self.draft, band, free, moving, summing[0]):
            self._sum(min(free, key=band.cost), summing[0])

    def write_out(self) -> None:
        for depth, times in self._jams:
            loop = self.draft.path(self.band.on[0])[depth]
            if times > 1 and loop.step == 1:
                self.draft.attempt(statements_in(loop), f"unroll_and_jam {loop.name} {times}")
        for depth, width in self._vectors:
            loop = self.draft.path(self.band.on[0])[depth]
            self.draft.attempt(self.band.on, f"vectorize {loop.name} {width}")

    def _sum(self, result: Loop, depth: Loop) -> None:
        """Several sums at once, so that no addition waits for the one before it."""
        band, choose = self.band, self.draft.choose
        both = [r for r in band.reads if r.depends_on(result.axis) and r.depends_on(depth.axis)]
        along_rows = any(r.stride(depth.axis) == 1 and r.stride(result.axis) != 1 for r in both)
        down_columns = any(
            r.stride(result.axis) == 1 and r.stride(depth.axis) is None for r in both
        )
        streams = down_columns and band.trips(depth) >= SHORT
        vectors, inner = band.suits_vectors(result), choose("inner", "auto")
        if inner == "result" or (inner == "auto" and not along_rows and (streams or not vectors)):
            if self._innermost([depth, result]):
                self._jam(depth, choose("jam", 8) if vectors else 1)
                self._vectorise(result, 1)
            return
        if not self._innermost([result, *(loop for loop in band.loops if band.sums(loop))]):
            return
        if along_rows or not vectors:
            self._jam(result, choose("jam", 8 if len(band.targets) == 1 else 4))
            if self.draft.problem.reassociate:
                self._vectorise(depth, 1)
        else:
            self._vectorise(result, 8 if len(band.leaves) == 1 else 2)

    def _single_sum(self, depth: Loop) -> None:
        if self._innermost([depth]) and self.draft.problem.reassociate:
            self._vectorise(depth, 4)

    def _sweep(self, inner: Loop) -> None:
        band, choose = self.band, self.draft.choose
        others = [loop for loop in band.loops if loop is not inner]
        if not self._innermost([inner]):
            return
        across = [each for each in (*band.targets, *band.reads) if each.stride(inner.axis) is None]
        crossing = [loop for loop in others if any(a.stride(loop.axis) == 1 for a in across)]
        if others and not self.tiled and (size := choose("square_tile", 32 if crossing else 0)):
            sizes = {(crossing or others)[-1].name: size, inner.name: size * (1 if crossing else 8)}
            self.draft.attempt(band.on, tile_step(sizes))
        above, free, rows = (*band.outer, *others)[-1:], band.is_free(inner), 1
        if above and above[0].step == 1 and (others or self.tiled):
            # Rows that run together hide each other's waits, and share a stencil's loads.
            shares = self.tiled and len(band.outer) > 3 and band.suits_vectors(inner)
            rows = choose("rows", 4 if shares else 1) if free else choose("chains", 4)
            self._jam(above[0], rows)
        if free:
            # The compiler cannot tell two rows of one array apart, and would leave them scalar.
            in_place = {read.array for read in band.reads} & {each.array for each in band.targets}
            self._vectorise(inner, int(rows > 1 or bool(in_place)), "vectors")

    def _innermost(self, inner: Sequence[Loop]) -> bool:
        order = [*(loop for loop in self.band.loops if loop not in inner), *inner]
        step = f"permute {' '.join(loop.name for loop in order)}"
        return order == list(self.band.loops) or self.draft.attempt(self.band.on, step)

    def _jam(self, loop: Loop, times: int) -> None:
        self._jams.append((self._depth(loop), min(times, self.band.trips(loop))))

    def _vectorise(self, loop: Loop, usual: int, parameter: str = "sum_vectors") -> None:
        if self.band.suits_vectors(loop) and (vectors := self.draft.choose(parameter, usual)):
            lanes = lanes_for(self.band.leaves)
            while vectors > 1 and 4 * vectors * lanes > self.band.trips(loop):
                vectors //= 2
            self._vectors.append((self._depth(loop), vectors * lanes))

    def _depth(self, loop: Loop) -> int:
        return [each.name for each in self.draft.path(self.band.on[0])].index(loop.name)
