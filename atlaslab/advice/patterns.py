"""What kind of work each band of an affine nest does, as far as its speed depends on that."""

from dataclasses import dataclass

from atlaslab.nests import Nest, Space
from atlaslab.nests.reuse import Band
from atlaslab.nests.schedule import Loop
from atlaslab.nests.transforms import lanes_for

PRODUCT, SUM, SWEEP, CHAIN = "product", "sum", "sweep", "chain"
ABOUT = {
    PRODUCT: "a product, whose operands can be kept in registers and the cache",
    SUM: "many sums, of which several can run at once",
    SWEEP: "a sweep over its data, which gains only from wider vectors or a better order",
    CHAIN: "a chain of dependent steps, beside loops that can gain",
}


@dataclass(frozen=True)
class Pattern:
    band: Band
    kind: str
    #: Its part of the nest's work, were all the sizes large.
    weight: float
    #: The loop along which vectors can be made, if there is one.
    along: Loop | None

    @property
    def lanes(self) -> int:
        return lanes_for(self.band.leaves) if self.along else 1

    @property
    def is_free_as_written(self) -> bool:
        """Whether the compiler finds a free loop innermost."""
        inner, statement = self.band.loops[-1], self.band.leaves[0].statement
        return statement.counters[-1:] == (inner.axis,) and self.band.is_free(inner)

    @property
    def is_repeated(self) -> bool:
        """Whether it sweeps the same data again and again, as a stencil does in time."""
        outer, targets = self.band.outer, self.band.targets
        repeats = bool(outer) and not any(each.depends_on(outer[0].axis) for each in targets)
        return repeats and self.kind == SWEEP

    @property
    def crosses_rows(self) -> bool:
        """Whether it walks down the columns of an array, as a transpose does."""
        *others, inner = self.band.loops
        return any(
            each.stride(inner.axis) is None and each.stride(loop.axis) == 1
            for each in (*self.band.targets, *self.band.reads)
            for loop in others
        )


def patterns(nest: Nest) -> list[Pattern]:
    """The largest first."""
    sizes, bands = nest.all_sizes({}), Space(nest).bands()
    works = [
        sum(nest.instances(s, sizes) * len(s.references) for s in (e.statement for e in b.leaves))
        for b in bands
    ]
    found = [_pattern(b, work / (sum(works) or 1)) for b, work in zip(bands, works, strict=True)]
    return sorted(found, key=lambda each: -each.weight)


def _pattern(band: Band, weight: float) -> Pattern:
    free = [loop for loop in reversed(band.loops) if not band.sums(loop) and band.is_free(loop)]
    if not free:
        return Pattern(band, CHAIN, weight, None)
    suited, accesses = list(filter(band.suits_vectors, free)), (*band.targets, *band.reads)
    is_sum = any(map(band.sums, band.loops))
    reused = (any(not each.depends_on(loop.axis) for loop in band.loops) for each in accesses)
    if is_sum and suited and len(free) > 1 and all(reused):
        return Pattern(band, PRODUCT, weight, suited[0])  # Packing puts its operands in order.
    in_order = (loop for loop in suited if all(a.stride(loop.axis) in (0, 1) for a in accesses))
    return Pattern(band, SUM if is_sum else SWEEP, weight, next(in_order, None))
