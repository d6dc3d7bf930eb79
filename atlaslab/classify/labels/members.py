"""Tells apart arrays that share a base, as a struct's members or the parts of one buffer do."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from atlaslab.classify.labels.reading.motion import Motion
from atlaslab.classify.labels.reading.terms import SYMBOLIC, Loop, Term

# The least bytes between two arrays, where the first one's length is known and where it is not.
_KNOWN_GAP, _UNKNOWN_GAP = 64, 1024


class _Extent(NamedTuple):
    start: int
    stop: float
    address: Term


def find_members(
    addresses: Iterable[Term], motions: Sequence[Motion], loops: Sequence[Loop]
) -> dict[Term, Term]:
    """For each address in a later part of its base, a term that stands for that part."""
    extents = defaultdict(list)
    for address in dict.fromkeys(addresses):
        if address.array and motions[address.index].strides:
            extents[address.array].append(_extent(address, motions[address.index], loops))
    found: dict[Term, Term] = {}
    for base, inside in extents.items():
        inside.sort(key=lambda each: each.start)
        member, reached = base, inside[0].stop
        for start, stop, address in inside:
            member = address if start >= reached else member
            found[address], reached = member, max(reached, stop)
    # What one loop writes at several distances, as a butterfly does, is one array.
    for loop in loops if any(member is not a.array for a, member in found.items()) else ():
        written = {found[store.address] for store in loop.stores if store.address in found}
        found = {a: (a.array or m) if _shared(m, written) else m for a, m in found.items()}
    return found


def _shared(member: Term, written: set[Term]) -> bool:
    return member in written and any(o is not member and o.array is member.array for o in written)


def _extent(address: Term, motion: Motion, loops: Sequence[Loop]) -> _Extent:
    start, term = 0, address
    while term.op in ("address", "phi") and term.args:
        start, term = start + (term.detail[0] if term.op == "address" else 0), term.args[0]
    strides = motion.strides.items()
    if "wrapped" in motion.quirks:  # The outer loops only turn the ring.
        strides = dict([max(strides)]).items()
    reaches = [stride * loops[level].trips for level, stride in strides if abs(stride) < SYMBOLIC]
    least = _KNOWN_GAP if len(reaches) == len(strides) else _UNKNOWN_GAP
    below, above = sum(min(0, each) for each in reaches), sum(max(0, each) for each in reaches)
    # An array that is read backwards starts further down.
    start += int(0.5 * below) if start + 0.5 * below > 0 else 0
    return _Extent(start, start + max(least, 0.9 * above), address)
