"""Testing a binding on sizes and values that played no part in finding it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from atlaslab.synth.matching.binding import Binding
from atlaslab.synth.matching.probing import Case, Data
from atlaslab.synth.matching.search import fuel
from atlaslab.synth.matching.subject import NoMatch, Subject

POINTS = 120
SEEDS = 3
LEAST_TESTS = 60
_LARGER_SIZES = (33, 130, 1030)
# Accesses to memory. A size that the code itself names is worth more than others.
_FUEL, _THRESHOLD_FUEL = 300_000, 100_000_000


class Grade(NamedTuple):
    tests: int
    #: The largest number in the kernel's conditions that no test's sizes got past, or 0.
    untested: int


def examine(binding: Binding) -> Grade:
    """Raises NoMatch if the kernel and the model ever differ."""
    subject, rng = binding.subject, np.random.default_rng(1)
    small = list(_small(subject, rng))
    larger = [case for size in _LARGER_SIZES for case in _stretched(subject, rng, size)]
    # Most wrong bindings fail on the first few.
    tests = sum(_agreed(binding, cases, SEEDS, _FUEL) for cases in (small[:10], small[10:], larger))
    if tests < LEAST_TESTS:
        symbol = binding.callee.model.symbol
        raise NoMatch(f"too few of its sizes are ones that {symbol} was tested on")
    for threshold in subject.thresholds:
        cases = [case for more in (0, 9) for case in _stretched(subject, rng, threshold + more)]
        passed = _agreed(binding, cases, 1, _THRESHOLD_FUEL)
        if cases and not passed:
            return Grade(tests, subject.thresholds[-1])
        tests += passed
    return Grade(tests, 0)


def _agreed(binding: Binding, drawn: Sequence[Case], seeds: int, most: int) -> int:
    """How many were tested: those for which the library would be called, and the fuel lasts."""
    unknown = dict.fromkeys(binding.elements, 1)
    cases = [
        Case(values, data._replace(seed=data.seed + seed))
        for values, data in drawn
        if binding.applies({**values, **unknown})
        for seed in range(seeds)
    ]
    cases, kernel = binding.call_kernel(cases, most)
    applies = np.array([not unknown or binding.applies(case.values) for case in cases], bool)
    usable = applies & (kernel["accesses"] >= 0)
    kept = np.flatnonzero(usable.reshape(-1, seeds).all(axis=1).repeat(seeds))
    cases, kernel = [cases[at] for at in kept], kernel[kept]
    errors = binding.errors(cases, kernel, binding.call_model(cases, fuel(kernel)))
    for at in range(0, len(cases), seeds):
        if (errors[at : at + seeds] > binding.allowance(kernel[at : at + seeds])).any():
            when = _when(binding.subject, cases[at])
            raise NoMatch(f"it differs from {binding.callee.model.symbol} {when}")
    return len(cases)


def _small(subject: Subject, rng: np.random.Generator) -> Iterator[Case]:
    """Scalars and data are often at or around the numbers that the code names."""
    near_literals = (round(math.log2(n)) for n in subject.literals if 1e-12 < n < 1e12)
    exponents = [0, 0, 0, -12, 12, *near_literals]
    integers, reals = [*range(20), *subject.thresholds], [0, 1, -1, *subject.literals]
    for turn in range(POINTS):
        values = subject.point(rng, 6 if turn % 4 else 17)
        for each in subject.scalars:
            if each.is_size and each.name not in subject.constants and rng.random() < 0.1:
                values[each.name] = 1
            elif not each.is_size and rng.random() < 0.25:
                values[each.name] = rng.choice(reals if each.is_float else integers)
        seed, exponent, step = (
            rng.integers(10, 1 << 40),
            rng.choice(exponents),
            rng.choice([1, 8, 64]),
        )
        yield Case(subject.typed(values), Data(int(seed), int(exponent), int(step)))


def _stretched(subject: Subject, rng: np.random.Generator, size: int) -> Iterator[Case]:
    """Each size in turn is this one, and the strides grow to suit."""
    for name in subject.sizes:
        if size <= subject.constants.get(name, size):
            values = subject.point(rng, 3) | {name: size}
            values |= {n: values[n] + size for n in subject.integers if n not in subject.sizes}
            yield Case(subject.typed(values), Data(int(rng.integers(10, 1 << 40))))


def _when(subject: Subject, case: Case) -> str:
    given = (name for name in subject.integers if name not in subject.constants)
    sizes = ", ".join(f"{name}={case.values[name]}" for name in given)
    return f"on random data{' with ' * bool(sizes)}{sizes}"
