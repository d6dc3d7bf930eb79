"""Testing a binding on sizes and values that played no part in finding it."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from atlaslab.synth.matching.binding import Binding
from atlaslab.synth.matching.probing import Case, Data
from atlaslab.synth.matching.search import fuel
from atlaslab.synth.matching.subject import NoMatch, Subject

POINTS = 120
SEEDS = 3
LEAST_TESTS = 60
LARGEST = 100_000


def examine(binding: Binding) -> int:
    """How many calls the kernel and the model agreed on. Raises NoMatch if they ever differ."""
    subject, rng = binding.subject, np.random.default_rng(1)
    unknown = dict.fromkeys(binding.elements, 1)
    drawn = [each for each in _cases(subject, rng) if binding.applies({**each.values, **unknown})]
    tests = 0
    # Most wrong bindings fail on the first few.
    for batch in (drawn[:10], drawn[10:]):
        cases = [
            Case(each.values, each.data._replace(seed=each.data.seed + seed))
            for each in batch
            for seed in range(SEEDS)
        ]
        cases, kernel = binding.call_kernel(cases)
        model = binding.call_model(cases, fuel(kernel))
        errors = binding.errors(cases, kernel, model)
        for at in range(0, len(cases), SEEDS):
            rows = slice(at, at + SEEDS)
            applies = not unknown or all(binding.applies(case.values) for case in cases[rows])
            if not applies or (kernel["accesses"][rows] < 0).any():
                continue
            if (errors[rows] > binding.allowance(kernel[rows])).any():
                raise NoMatch(
                    f"it differs from {binding.callee.model.symbol} {_when(subject, cases[at])}"
                )
            tests += SEEDS
    if tests < LEAST_TESTS:
        raise NoMatch(
            f"too few of its sizes are ones that {binding.callee.model.symbol} was tested on"
        )
    return tests


def _cases(subject: Subject, rng: np.random.Generator) -> Iterator[Case]:
    near_literals = (round(math.log2(n)) for n in subject.literals if 1e-12 < n < 1e12)
    exponents = [0, 0, 0, -12, 12, *near_literals]
    whole = [int(n) for n in subject.literals if n == int(n) and n <= LARGEST]
    special = [0, 1, -1, *subject.literals]

    def data() -> Data:
        return Data(
            int(rng.integers(10, 1 << 40)), int(rng.choice(exponents)), int(rng.choice([1, 8, 64]))
        )

    for turn in range(POINTS):
        values = subject.point(rng, 6 if turn % 4 else 17)
        for each in subject.scalars:
            if each.is_size and each.name not in subject.constants and rng.random() < 0.1:
                values[each.name] = 1
            elif not each.is_size and rng.random() < 0.25:
                values[each.name] = (
                    rng.choice(special) if each.is_float else int(rng.choice([*range(20), *whole]))
                )
        yield Case(subject.typed(values), data())
    # Past each size that it names, and a few others, one dimension at a time.
    for size in sorted({33, 130, 1030, *(n + more for n in whole if n > 8 for more in (0, 1, 9))}):
        for name in subject.sizes:
            if name in subject.constants and size > subject.constants[name]:
                continue
            values = subject.point(rng, 3) | {name: size}
            others = (other for other in subject.integers if other not in subject.sizes)
            yield Case(subject.typed(values | {n: values[n] + size for n in others}), data())


def _when(subject: Subject, case: Case) -> str:
    sizes = [
        f"{name}={case.values[name]}" for name in subject.integers if name not in subject.constants
    ]
    return f"on random data{' with ' * bool(sizes)}{', '.join(sizes)}"
