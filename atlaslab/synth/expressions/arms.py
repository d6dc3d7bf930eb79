"""Expressions that are each right at some of the points, and sets of them that cover all."""

import numpy as np

from atlaslab.synth.terms import Term

MOST_ARMS = 6


def arms_of(term: Term) -> list[Term]:
    pending, arms = [term], []
    while pending:
        part = pending.pop()
        arms.append(part)
        pending += part.args[part.op == "select" :] if part.op in ("select", "min", "max") else ()
    return arms[1:]


def gain(arm: Term, right: np.ndarray, left: np.ndarray, thrift: float) -> float:
    """An arm has to be right in more places than its constants could be bent to fit."""
    constants = sum(abs(part.value) not in (0, 1) for part in arm.parts())
    enough = right.sum() > 3 * constants or arm.op == "const"
    return (right & left).sum() * thrift**arm.weight * enough


def covers(right: dict[Term, np.ndarray]) -> list[list[Term]]:
    """Sets of arms that cover every point: one of wide arms, and one of simple ones."""
    covers: list[list[Term]] = []
    for thrift in (0.995, 0.85):
        cover: list[Term] = []
        left = np.ones(len(next(iter(right.values()))), bool)
        while left.any() and len(cover) <= MOST_ARMS:
            gains = {arm: gain(arm, mask, left, thrift) for arm, mask in right.items()}
            cover.append(max(gains, key=gains.__getitem__))
            left &= ~right[cover[-1]]
        for arm in cover[:]:
            others = [right[other] for other in cover if other is not arm]
            if others and np.any(others, axis=0).all():
                cover.remove(arm)
        if not left.any() and not any(set(cover) == set(each) for each in covers):
            covers.append(cover)
    return covers
