"""Whether a schedule computes what the original does."""

from collections.abc import Iterator

import islpy as isl

from atlaslab.nests.schedule import Link, Loop, Schedule

SUMS = (
    " It only orders the terms of a sum: allow sums to be reordered if their rounding may change."
)


def violation(schedule: Schedule) -> str | None:
    """The end of a sentence that says what the schedule breaks, if anything."""
    return next(_violations(schedule), None)


def reduces(schedule: Schedule, link: Link) -> bool:
    """Whether OpenMP can give each thread its own part of this sum."""
    each = link.dependence
    return schedule.reassociate and each.within_sum and not each.sink_access.subscripts


def _violations(schedule: Schedule) -> Iterator[str]:
    def hint(link: Link) -> str:
        return SUMS * (link.dependence.within_sum and not schedule.reassociate)

    for link in schedule.links():
        found = (link.backward(link.shared[:depth], loop) for depth, loop in enumerate(link.shared))
        pairs = next((each for each in found if each is not None), None)
        if pairs is None and not link.in_order:
            pairs = link.within(link.shared)
        if pairs is not None:
            yield f"would reverse {link.dependence.describe(pairs)}.{hint(link)}"
        if pairs is None and (pairs := _stale(link)) is not None:
            yield f"would read a stale copy, because of {link.dependence.describe(pairs)}."
    loops: dict[Loop, None] = {loop: None for _, path in schedule.leaves() for loop in path}
    for loop in loops:
        if loop.parallel or loop.vector:
            for link, pairs in schedule.carried(loop, sums=loop.parallel):
                # A vector loads all its lanes before it stores any.
                harmless = (
                    link.dependence.kind == "anti" if loop.vector else reduces(schedule, link)
                )
                if not harmless:
                    both = link.dependence.describe(pairs)
                    yield f"would run both ends of a dependence at once: {both}.{hint(link)}"


def _stale(link: Link) -> isl.Map | None:
    """The pairs whose write comes after their copy was made."""
    before = link.sink.copies.get(link.dependence.sink_access)
    names = [loop.name for loop in link.shared]
    if link.dependence.kind != "flow" or before not in names:
        return None
    return link.within(link.shared[: names.index(before)])
