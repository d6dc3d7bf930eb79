"""How each integer and address moves as the loops around it turn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from atlaslab.classify.labels.reading.terms import (
    OUTSIDE,
    SYMBOLIC,
    Loop,
    Term,
    arbitrary,
    calculate,
)
from atlaslab.ir.bodies import reach

_ROW = arbitrary(0)  # the bytes that a byte in a table of row pointers stands for
_TYPICAL = (37, 101, 257, 613, 1409, 3001)  # iterations, so far apart that no places coincide
_QUIRKS = {
    "load": "indirect", "convert": "indirect", "div": "divided", "shr": "divided", "rem": "divided",
    "xor": "bits", "mask": "bits", "join": "bits", "rotate": "bits", "shl": "bits",
}  # fmt: skip


class Motion(NamedTuple):
    place: int  # its number in one typical iteration of every loop
    strides: Mapping[int, int]  # by level, without those that are 0
    #: Why it is not affine, each with the innermost level at which that shows: "indirect",
    #: "divided", "bits", "wrapped", "conditional", "geometric", "bilinear", "chased" or "other".
    quirks: Mapping[str, int]


def usual(term: Term) -> Term | None:
    """The argument that an index equals, except where it wraps round or is clamped."""
    args = term.args
    if term.op in ("rem", "mask"):
        moving, bound = sorted(args, key=lambda arg: -arg.level) if term.op == "mask" else args
        wraps = bound.level < moving.level and not 0 <= bound.number < 3
        return moving if wraps else None
    if term.op in ("select", "extreme"):
        return min(args[-2:], key=lambda arg: (-arg.level, arg.op == "phi", arg.index))
    if term.op == "merge":
        return min(args, key=lambda arg: (-arg.level, arg.op == "phi"))
    return None


def inputs(term: Term, level: int) -> tuple[Term, ...]:
    """What a value is computed from in one iteration of the loop at `level`."""
    if term.level < level or term.op == "load" or (term.op == "phi" and term.level == level):
        return ()
    return (*term.args, term.following) if term.following else term.args


def find_motions(terms: Sequence[Term], loops: Sequence[Loop]) -> list[Motion]:
    """The motion of each term, by its index."""
    numbers: list[int] = []  # with each phi an unknown, and wrapping left out
    for term in terms:
        same = usual(term) if term.kind != "float" else None
        given = [numbers[arg.index] for arg in term.args]
        exact = None if same or term.kind == "float" else calculate(term.op, term.detail, given)
        numbers.append(numbers[same.index] if same else term.number if exact is None else exact)
    motions: list[Motion] = []
    shears: dict[Loop, dict[int, int]] = {}
    for term in terms:
        if term.op == "phi" and term.kind != "float":
            loop = loops[term.level]
            if loop not in shears:
                shears[loop] = _shear(loop, numbers, motions)
            motion = _of_phi(term, loop, numbers, motions)
            motions.append(_straightened(motion, loop, shears[loop]))
        elif term.level == OUTSIDE and term.kind == "int":
            # A length is the same number whether it steps a pointer or multiplies an index.
            motions.append(Motion(numbers[term.index], {}, {}))
        else:
            motions.append(_of_operation(term, [motions[arg.index] for arg in term.args]))
    return motions


def _shear(loop: Loop, numbers: Sequence[int], motions: Sequence[Motion]) -> dict[int, int]:
    """For `k = i; k < n`, the level of `i`, with the iterations that each of its own skips."""
    for test in loop.exits:
        if test.op not in ("equal", "order"):
            continue
        bound, moving = sorted(test.args, key=lambda arg: arg.level)[:2]
        for phi in reach([moving], lambda term: inputs(term, loop.level)):
            if phi not in loop.phis or phi.args[0].index >= len(motions):
                continue
            step = numbers[(phi.following or phi).index] - numbers[phi.index]
            start = motions[phi.args[0].index]
            levels = [at for at, by in start.strides.items() if abs(by) == abs(step)]
            if levels and min(levels) > bound.level and not start.quirks:
                return {at: start.strides[at] // step for at in levels}
    return {}


def _straightened(motion: Motion, loop: Loop, shear: Mapping[int, int]) -> Motion:
    """In an upper triangle `a[k]` stays put as `i` turns, just as it does in a lower one."""
    step = motion.strides.get(loop.level, 0)
    if not shear or not step:
        return motion
    moved = {level: motion.strides.get(level, 0) - by * step for level, by in shear.items()}
    strides = {level: stride for level, stride in {**motion.strides, **moved}.items() if stride}
    return motion._replace(strides=strides)


def _of_phi(phi: Term, loop: Loop, numbers: Sequence[int], motions: Sequence[Motion]) -> Motion:
    start = motions[phi.args[0].index]
    level, following = phi.level, phi.following or phi
    made_of = reach([following], lambda term: inputs(term, level))
    ops = {term.op for term in made_of if term.level >= level}
    step, quirk = numbers[following.index] - numbers[phi.index], None
    if phi not in made_of:
        leaders = [term for term in made_of if term.op == "phi" and term.level == level]
        if "load" in ops:
            quirk = "chased" if phi.kind == "pointer" else "indirect"
        elif len(leaders) == 1 and leaders[0].following:  # It trails a counter, or swaps buffers.
            leader = leaders[0]
            step = numbers[(leader.following or leader).index] - numbers[leader.index]
            step *= leader.following is not phi
            if step and following is leader and leader.args[0].index < len(motions):
                # Its first value may be from the far end of a ring.
                first = motions[leader.args[0].index]
                start = first._replace(place=first.place - step)
    elif ops & {"xor", "join", "rotate"}:
        quirk = "bits"
    elif abs(step) >= SYMBOLIC and _scales(phi, made_of):
        quirk = "geometric"
    elif "load" in ops or "call" in ops:
        quirk = "conditional"
    elif ops & {"merge", "select", "rem", "mask"}:
        quirk = "conditional" if phi in following.args and following.op == "merge" else "wrapped"
    quirks = {**start.quirks, quirk: level} if quirk else start.quirks
    steps = (term for term in made_of if term.op == "phi" and term.level < level)
    if phi in made_of and abs(step) >= SYMBOLIC and any(steps):
        quirks = {**quirks, "bilinear": level}
    if not step and quirk in ("conditional", "wrapped"):  # It mostly stays, and sometimes jumps.
        step = arbitrary(phi.index)
    strides = {**start.strides, level: step} if step else start.strides
    if quirk == "bits" and loop.parent:
        strides = {loop.parent.level: arbitrary(phi.index, level), **strides}
    return Motion(start.place + step * _TYPICAL[level % len(_TYPICAL)], strides, quirks)


def _scales(phi: Term, made_of: Sequence[Term]) -> bool:
    scaling = (term for term in made_of if term.op in ("mul", "shl", "shr", "div"))
    return any(phi in term.args or phi in term.args[0].args for term in scaling)


def _of_operation(term: Term, given: Sequence[Motion]) -> Motion:
    if term.kind == "float" or (term.level == OUTSIDE and not given):
        return Motion(term.number, {}, {})
    places = [each.place for each in given]
    quirks: dict[str, int] = {}
    for each in given:
        for quirk, level in each.quirks.items():
            quirks[quirk] = max(level, quirks.get(quirk, OUTSIDE))
    levels = {level for each in given for level in each.strides}
    place = None if term.op == "shr" else calculate(term.op, term.detail, places)
    if place is not None:
        if term.op == "mul" and all(each.strides for each in given):
            quirks["bilinear"] = max(levels)
        strides = {}
        for level in levels:
            moved = [each.place + each.strides.get(level, 0) for each in given]
            after = calculate(term.op, term.detail, moved)
            if stride := arbitrary(*moved) if after is None else after - place:
                strides[level] = stride
        return Motion(place, strides, quirks)
    if term.op == "shr" and not given[1].strides and 0 <= places[1] < 64:
        strides = {level: stride >> places[1] for level, stride in given[0].strides.items()}
        if all(given[0].strides[level] == stride << places[1] for level, stride in strides.items()):
            return Motion(places[0] >> places[1], strides, quirks)
    if same := usual(term):
        motion = given[term.args.index(same)]
        steady = term.op == "select" and term.args[0].level < same.level
        wraps = {"wrapped": max(motion.strides)} if motion.strides and not steady else {}
        return Motion(motion.place, motion.strides, quirks | wraps)
    if term.op == "load" and term.kind == "pointer":
        rows = {level: stride * _ROW for level, stride in given[0].strides.items()}
        return Motion(places[0] * _ROW, rows, quirks)
    if term.op in ("call", "unknown", "convert") and term.level > OUTSIDE:
        levels = {term.level}
    if levels:
        quirks[_QUIRKS.get(term.op, "other")] = max(levels)
    place = arbitrary(len(term.op), *places) if term.op not in ("call", "unknown") else term.number
    return Motion(place, {level: arbitrary(place, level) for level in levels}, quirks)
