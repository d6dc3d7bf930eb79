"""The steps for a sum that reuses each operand along another loop, as a matrix product does.

A block of results stays in registers, and is fed from packed panels that stay in cache:

    for tiles of columns, for tiles of the depth: pack what differs by column
        for tiles of rows: pack what differs by row
            for columns, for rows, for the depth: update the block
"""

from collections.abc import Sequence

from atlaslab.nests.drafts import Draft, rounded_up, tile_step
from atlaslab.nests.processor import this_processor
from atlaslab.nests.reuse import SHORT, Band
from atlaslab.nests.schedule import Loop
from atlaslab.nests.transforms import lanes_for

# Rows by vectors.
SHAPES = ((8, 3), (6, 4), (6, 2), (4, 2), (3, 3), (2, 4), (8, 1), (4, 1), (2, 2), (4, 3), (12, 2))


def plan_product(
    draft: Draft, band: Band, free: Sequence[Loop], moving: Sequence[Loop], depth: Loop
) -> bool:
    """`moving` loops change the result, and the `free` ones among them could be vectors' lanes."""
    column = min(free, key=lambda loop: [each.stride(loop.axis) != 1 for each in band.targets])
    deep = [read for read in band.reads if read.depends_on(depth.axis)]
    across = [read for read in deep if read.depends_on(column.axis)]
    rows = [loop for loop in moving if not all(read.depends_on(loop.axis) for read in across)]
    if not rows or band.trips(depth) < 3:
        return False
    row = min(rows, key=lambda loop: sum(read.depends_on(loop.axis) for read in across))
    down = [read for read in deep if read not in across and read.depends_on(row.axis)]
    shape = draft.choose("registers", _registers(band, row, column, len(across)))
    height, vectors = map(int, shape.split("x"))
    width, size = vectors * lanes_for(band.leaves), band.element_bytes

    # Sums keep their order, so a sum's outer loops stay outside the tiles of its innermost.
    others = [loop for loop in band.loops if loop not in (row, column, depth)]
    others.sort(key=band.sums)
    small = band.trips(depth) * band.trips(column) * size <= this_processor().l1_bytes
    late = [loop for loop in others if small and band.sums(loop)]
    order = [*(loop for loop in others if loop not in late), column, row, *late, depth]
    if not draft.attempt(band.on, f"permute {' '.join(loop.name for loop in order)}"):
        return False
    panel = row.name
    if not small and band.trips(depth) >= SHORT:
        # A panel of columns takes half of L1, and a tile of rows half of L2.
        tall = this_processor().l1_bytes // (2 * width * size * len(across))
        tall = draft.choose("depth_tile", _at_most(tall, (128, 256, 384, 512)))
        many = this_processor().l2_bytes // (2 * tall * size * max(1, len(down)))
        sizes = {
            column.name: rounded_up(draft.choose("column_tile", 1536), width),
            depth.name: tall,
            row.name: rounded_up(draft.choose("row_tile", _at_most(many, (48, 96, 192))), height),
        }
        if draft.problem.threads > 1:
            share = -(-band.trips(row) // (4 * draft.problem.threads))
            sizes[row.name] = min(sizes[row.name], rounded_up(share, height))
        if draft.attempt(band.on, tile_step(sizes)):
            panel = next(loop.name for loop in draft.path(band.on[0]) if loop.axis == row.axis)
    draft.attempt(band.on, f"unroll_and_jam {row.name} {height}")
    draft.attempt(band.on, f"vectorize {column.name} {width}")

    contiguous = all(read.stride(column.axis) == 1 for read in across)
    direct = contiguous and (small or band.trips(row) < 4 * height)
    pack = draft.choose("pack", "none" if direct else "columns" if small else "both")
    copies = [(read, panel) for read in across if pack != "none" and not read.depends_on(row.axis)]
    copies += [(read, column.name) for read in down if pack == "both"]
    for read, before in copies:
        leaf, spelt = band.reads[read]
        draft.attempt([leaf.statement.name], f"copy {spelt} before {before}")
    return True


def _registers(band: Band, row: Loop, column: Loop, operands: int) -> str:
    """The block that leaves registers for its operands, and wastes least at the edges."""
    lanes, height, width = lanes_for(band.leaves), band.trips(row), band.trips(column)

    def fits(shape: tuple[int, int]) -> bool:
        rows, vectors = shape
        needed = (rows * len(set(band.targets)) + operands) * vectors + operands + 1
        return needed <= this_processor().registers

    def time(shape: tuple[int, int]) -> float:
        rows, vectors = shape
        whole = (height - height % rows) * (width - width % (vectors * lanes))
        loading = max(1.0, 1.4 * (rows + vectors) / (rows * vectors))
        return whole * loading * (1 + 1 / (rows * vectors)) + 5 * (height * width - whole)

    return "{}x{}".format(*min(filter(fits, SHAPES), key=time, default=(2, 2)))


def _at_most(ideal: int, choices: Sequence[int]) -> int:
    return max((each for each in choices if each <= ideal), default=choices[0])
