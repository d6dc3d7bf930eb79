"""The last word: the finished dispatcher is checked, and timed in turn with the original."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from atlaslab.tune.bench import Bench
from atlaslab.tune.noise import is_faster
from atlaslab.tune.playoff import Playoff, choice
from atlaslab.tune.points import Point
from atlaslab.tune.tree import ORIGINAL, Tree

if TYPE_CHECKING:
    from atlaslab.outlining import Built, Part

_MOST_ATTEMPTS = 3
_ROUNDS = 15
# With fewer rounds than this, the samples from before the race count too.
_ROUNDS_ALONE = 3
_RACE_SECONDS = 0.2
# However late it is, each call gets this long.
_GRACE_SECONDS = 0.05
# Where the gain is plain, the original is run again for no longer than this, or once.
_PLAIN_SECONDS = 0.3
_BUILD_SECONDS, _MARGIN = 1.2, 1.15


@dataclass
class Verdict:
    """`timings` has the original's samples and the dispatcher's, for each captured call."""

    tree: Tree
    timings: dict[Point, tuple[list[float], list[float]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def seconds_to_confirm(bench: Bench, calls: Sequence[Point]) -> float:
    """What `confirm` needs: a build, and on each call the best variant so far and the original."""
    runs = sum(bench.load * (p.best + p.original) + 2 * p.setting_up for p in calls)
    races = _BUILD_SECONDS + 2 * _RACE_SECONDS * len(calls)
    return _MARGIN * runs + min(races, 0.1 * bench.clock.seconds)


def confirm(bench: Bench, playoff: Playoff, parts_of: Callable[[Tree], list[Part]]) -> Verdict:
    """A choice that does not hold up is struck out, and the tree is fitted again without it."""
    notes: list[str] = []
    for _ in range(_MOST_ATTEMPTS):
        verdict = Verdict(playoff.tree(), notes=notes)
        if verdict.tree.variants == (ORIGINAL,):
            break
        built = bench.outline.build(parts_of(verdict.tree))
        calls = sorted((p for p in playoff.points if p.count), key=lambda point: point.original)
        held = [
            _holds(bench, built, point, verdict, len(calls) - at) for at, point in enumerate(calls)
        ]
        if not all(held):
            continue
        if any(is_faster(tuned, original) for original, tuned in verdict.timings.values()):
            return verdict
        break
    return Verdict(Tree(), notes=[*notes, "No variant is reliably faster, so the original stays."])


def _holds(bench: Bench, built: Built, point: Point, verdict: Verdict, waiting: int) -> bool:
    name = choice(verdict.tree, point)
    expected = point.seconds.get(name, point.original) + sum(point.feature_seconds.values())
    gpu = bench.on_gpu([name])
    checked = bench.check(built, point, 3 * expected + 2, gpu)
    if not checked.ok:
        verdict.notes.append(
            f"In the dispatcher, {name} failed on {point.label}: {checked.problem}"
        )
        bench.built.pop(name if name != ORIGINAL else "", None)
        return False
    original, tuned = point.samples[ORIGINAL], checked.samples.tolist()
    allowed = max(0.8 * bench.clock.left / waiting, _GRACE_SECONDS)
    rounds = min(_ROUNDS, int(allowed / bench.load / (point.original + checked.seconds)))
    if point.original > 3 * checked.seconds:
        rounds = min(rounds, max(int(_PLAIN_SECONDS / point.original), 1))
    timeout = 3 * max(point.original, checked.seconds) + 2
    if rounds:
        builds, seconds = [bench.outline.original, built], min(_RACE_SECONDS, allowed)
        raced = bench.in_turn(builds, point, seconds, rounds, timeout, gpu)
        earlier = (original, tuned) if rounds < _ROUNDS_ALONE else ([], [])
        original, tuned = (
            [*old, *new.samples.tolist()] for old, new in zip(earlier, raced, strict=True)
        )
    elif name != ORIGINAL:
        tuned += point.samples.get(name, [])
        if is_faster(tuned, than=original):
            verdict.notes.append(f"There was no time to run the original again on {point.label}.")
        else:  # However late: one sample of the original proves only a very large gain.
            [again] = bench.in_turn([bench.outline.original], point, 0, 1, timeout, False)
            original = [*original, *again.samples.tolist()]
    verdict.timings[point] = original, tuned
    if name == ORIGINAL or (tuned and not is_faster(original, than=tuned)):
        return True
    point.refused.add(name)
    return False
