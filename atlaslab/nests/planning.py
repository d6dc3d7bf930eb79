"""Writing a recipe for a whole nest.

Its loops are split or rescheduled into bands that may be put in any order, each band is planned,
and neighbours that share a matrix are fused again. A step that proves illegal is skipped.
"""

import itertools

from atlaslab.nests.bands import BandPlan
from atlaslab.nests.drafts import Draft, Problem, rounded_up, statements_in, tile_step
from atlaslab.nests.processor import this_processor
from atlaslab.nests.recipe import Recipe
from atlaslab.nests.reuse import Band, innermost_bands, on_axes, outermost_band, trips
from atlaslab.nests.schedule import Leaf, Loop, Path, is_serial, leaves

# Instances that pay for waking OpenMP's threads.
LEAST_PARALLEL = 20_000


def plan(draft: Draft) -> Recipe:
    problem = draft.problem
    structure = draft.choose("structure", "reschedule" if _steps_in_time(problem) else "distribute")
    tiled = _reschedule(draft) if structure == "reschedule" else set()
    if structure != "keep":
        _distribute(draft, tiled)
    swapped = structure == "distribute" and _swap_triangles(draft)
    bands = innermost_bands(draft.schedule, problem.sizes)
    plans = [BandPlan(draft, band, not tiled.isdisjoint(band.on)) for band in bands]
    for each in plans:
        each.order()
    if structure == "distribute" and not swapped:
        _fuse(draft)
    for each in plans:
        each.write_out()
    if problem.threads > 1 and draft.choose("parallel", 1):
        _parallelise(draft)
    return draft.recipe


def usual_bands(draft: Draft) -> list[Band]:
    """The bands that the "distribute" structure would go on to plan."""
    _distribute(draft, set())
    _swap_triangles(draft)
    return innermost_bands(draft.schedule, draft.problem.sizes)


def _steps_in_time(problem: Problem) -> bool:
    """Whether an outer loop sweeps again and again over more than the cache holds."""
    busiest = max(problem.nest.statements, key=lambda each: problem.work[each.name])
    if len(busiest.counters) < 2 or problem.threads > 1:
        return False
    repeats = not any(use.access.depends_on(busiest.counters[0]) for use in busiest.references)
    return (
        repeats and sum(problem.nest.footprint(problem.sizes).values()) > this_processor().l2_bytes
    )


def _nests(draft: Draft) -> list[Loop]:
    return [node for node in draft.schedule.body if isinstance(node, Loop)]


def _reschedule(draft: Draft) -> set[str]:
    """Give the statements that are now in tiles."""
    tiled: set[str] = set()
    for on in map(statements_in, _nests(draft)):
        before = draft.schedule, draft.recipe
        if not draft.problem.matters(on) or not draft.attempt(on, "reschedule"):
            continue
        tops = [top for top in _nests(draft) if statements_in(top)[0] in on]
        bands = [outermost_band(draft.schedule, top, draft.problem.sizes) for top in tops]
        deep = [band for band in bands if len(band.loops) > 1 and draft.problem.matters(band.on)]
        if not deep:
            draft.schedule, draft.recipe = before
        for band in deep:
            _tile(draft, band)
            tiled.update(band.on)
    return tiled


def _tile(draft: Draft, band: Band) -> None:
    choose = draft.choose
    inner = min(reversed(band.loops), key=lambda loop: (not band.is_free(loop), band.cost(loop)))
    if band.cost(inner) > 2 * min(map(band.cost, band.loops[1:])):
        inner = min(reversed(band.loops[1:]), key=band.cost)
    first, *middle = (loop for loop in band.loops if loop is not inner)
    sizes = {first.name: choose("time_tile", 8 if middle else 64)}
    sizes |= {loop.name: choose("middle_tile", 8) for loop in middle}
    if middle and band.is_free(inner) and band.suits_vectors(inner):
        sizes[middle[-1].name] = rounded_up(sizes[middle[-1].name], choose("rows", 4))
    fits = band.trips(inner) * band.element_bytes <= this_processor().l1_bytes // 2
    sizes[inner.name] = choose("inner_tile", 0 if middle and fits else 1024)
    draft.attempt(band.on, tile_step(sizes), f"permute {' '.join(sizes)}")
    split = middle[-1] if middle and not choose("interleave", 1) else inner
    draft.attempt(band.on, f"distribute {split.name}")


def _distribute(draft: Draft, tiled: set[str]) -> None:
    """Split every nest into perfect ones."""
    before = draft.schedule, draft.recipe
    for array in [] if draft.recipe.steps else draft.problem.nest.arrays.values():
        if array.written and not array.local:
            draft.attempt((), f"expand {array.name}")
    if draft.recipe != before[1] and not draft.choose("expand", 1):
        draft.schedule, draft.recipe = before
    steps = []
    for top in _nests(draft):
        leaf, path = max(leaves([top]), key=lambda each: len(each[1]))
        if tiled.isdisjoint(on := statements_in(top)):
            keep = _may_stay_outside(draft, leaf, path)
            keep = keep and draft.choose("outer_loops", "shared") == "shared"
            steps.append((on, f"distribute {path[1].name}" if keep else "distribute"))
    if not tiled and all(line == "distribute" for _, line in steps):
        steps = [([], "distribute")]
    for on, line in steps:
        draft.attempt(on, line)


def _may_stay_outside(draft: Draft, leaf: Leaf, path: Path) -> bool:
    """Whether the outermost loop would only make a temporary larger, and bring no reuse."""
    target, *reads = (on_axes(leaf, use.access) for use in leaf.statement.references)
    outer, inner = path[0].axis, [loop.axis for loop in path[1:] if target.depends_on(loop.axis)]
    reused = (not read.depends_on(outer) and all(map(read.depends_on, inner)) for read in reads)
    contiguous = (read.stride(outer) == 1 for read in reads)
    temporary = draft.schedule.model.arrays[target.array].local and len(path[0].body) == 1
    return temporary and bool(inner) and not any(reused) and not any(contiguous)


def _swap_triangles(draft: Draft) -> bool:
    """In a factorisation each element of a row waits for the last, but those of a column do not.

    Gives whether it swapped any. Two loops alone reuse nothing, and lose by leaving the rows.
    """
    start = draft.recipe
    for name in _chained(draft):
        path = draft.path(name)
        for outer, inner in itertools.pairwise(path) if len(path) > 2 else ():
            if name not in _chained(draft) or outer.body[-1] is inner:
                continue
            before = draft.schedule, draft.recipe
            steps = f"sink {inner.name} {outer.name}", f"permute {inner.name} {outer.name}"
            done = draft.attempt(statements_in(outer), *steps, f"distribute {outer.name}")
            if not (done and name not in _chained(draft) and draft.choose("swap_triangle", 1)):
                draft.schedule, draft.recipe = before
    return draft.recipe != start


def _chained(draft: Draft) -> list[str]:
    """The busy statements that have no loop whose iterations could run at once."""
    return [
        name
        for band in innermost_bands(draft.schedule, draft.problem.sizes)
        if not any(band.is_free(loop) and not band.sums(loop) for loop in band.loops)
        for name in band.on
        if draft.problem.matters([name])
    ]


def _fuse(draft: Draft) -> None:
    """Join neighbours that go over the rows of one matrix, so that it is fetched only once."""
    tried: set[tuple[str, ...]] = set()
    while True:
        outers = dict.fromkeys(p[:d] for _, p in draft.schedule.leaves() for d in range(len(p)))
        pairs = (
            pair for outer in outers for pair in itertools.pairwise(draft.schedule.inside(outer))
        )
        loops = [(a, b) for a, b in pairs if isinstance(a, Loop) and isinstance(b, Loop)]
        for first, second in loops:
            on = (*statements_in(first), *statements_in(second))
            if on not in tried and _rows(draft, first) & _rows(draft, second):
                tried.add(on)
                if draft.choose("fuse", 1):
                    draft.attempt(on, f"fuse {' '.join(dict.fromkeys([first.name, second.name]))}")
                break
        else:
            return


def _rows(draft: Draft, loop: Loop) -> set[tuple[str, int]]:
    """The matrices whose rows this loop picks, if nothing inside it is tiled yet."""
    under = list(leaves([loop]))
    if any(each.step > 1 for _, path in under for each in path):
        return set()
    return {
        (access.array, dim)
        for leaf, path in under
        if len(path) > 1 and draft.problem.matters([leaf.statement.name])
        for access in (on_axes(leaf, use.access) for use in leaf.statement.references)
        for dim, subscript in enumerate(access.subscripts[:-1])
        if loop.axis in subscript.names
    }


def _parallelise(draft: Draft) -> None:
    """Around each busy statement, the outermost loop that can be and has enough to share."""
    problem, done = draft.problem, set[str]()
    for leaf, path in draft.schedule.leaves():
        name, work = leaf.statement.name, problem.work.get(leaf.statement.name, 0)
        for loop in filter(is_serial, path if name not in done and problem.matters([name]) else ()):
            turns = -(-trips(leaf, loop, problem.sizes) // loop.step)
            if work < LEAST_PARALLEL:
                break
            if turns >= 2 * problem.threads and draft.attempt([name], f"parallel {loop.name}"):
                done.update(statements_in(loop))
                break
            work //= max(1, turns)
