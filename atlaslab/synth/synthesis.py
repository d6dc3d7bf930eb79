"""`synthesize`: from a black box to a tested program."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from atlaslab import progress
from atlaslab.checks import positive, whole_number
from atlaslab.errors import worded
from atlaslab.synth.calls import Table
from atlaslab.synth.exam import Exam
from atlaslab.synth.inputs.annotations import Annotations, annotate
from atlaslab.synth.inputs.regimes import TAME
from atlaslab.synth.inputs.survey import survey
from atlaslab.synth.inputs.touching import Prober
from atlaslab.synth.journal import Journal, Miss, NotFound, OutOfTime, Step
from atlaslab.synth.model import Model, assumptions
from atlaslab.synth.native import compile_ir, compile_library
from atlaslab.synth.oracle import PATIENCE_SECONDS, Failure, Oracle, OracleError, Source
from atlaslab.synth.rounding import agrees
from atlaslab.synth.search import Search
from atlaslab.synth.signature import parse_signature
from atlaslab.synth.terms import Rule
from atlaslab.synth.verdicts import Prediction
from atlaslab.synth.writing.function import Style, emit, styles
from atlaslab.synth.writing.printing import formula

CALLS_IN_FULL = 15_000


def synthesize(
    oracle: Source,
    signature: str,
    sizes: Mapping[str, str | int] | None = None,
    outputs: Iterable[str] | None = None,
    seconds: float = 60,
    *,
    fixed: Mapping[str, float] | None = None,
    ranges: Mapping[str, Sequence[str | float | None]] | None = None,
    ascending: Iterable[str] | None = None,
    seed: int = 0,
    on_trial: Callable[[Step], object] | None = None,
    watch: Callable[[Journal], Any] | None = None,
) -> Model:
    """Learn what a function computes by calling it, and give that as C and LLVM IR.

    `oracle` is a shared library that has the function of `signature`, or a Python callable,
    which gets numpy arrays. `sizes` has a formula for the length of each array, and `outputs`
    names those that are written; probing finds what is left out. `fixed` holds arguments at one
    value, `ranges` keeps them between two, and `ascending` names arrays of row pointers.
    `on_trial` is called with each candidate that is tried. A live display can `watch` the whole
    journal, which it is given a few times a second.

    Raises NotFound, with the nearest miss, if no program passes within `seconds`.
    """
    seconds, seed = positive("seconds", seconds), whole_number("seed", seed, least=0)
    notes = annotate(parse_signature(signature), sizes, outputs, fixed, ranges, ascending)
    patience = min(PATIENCE_SECONDS, max(seconds / 2, 0.5))

    def tell(journal: Journal) -> None:
        step.note(_doing(journal))
        if watch:
            watch(journal)

    journal = Journal(seconds, tell, on_trial)
    with (
        progress.step(f"Synthesising {notes.signature.name}") as step,
        Oracle(oracle, notes.signature, patience, journal.check) as black_box,
        np.errstate(all="ignore"),
    ):
        search = None
        try:
            search = Search(_exam(black_box, notes, journal, np.random.default_rng(seed)))
            search.run()
            return _confirm(search)
        except Failure as failure:
            journal.limit += patience
            raise black_box.explain(failure) from None
        except OutOfTime:
            raise _not_found(notes, journal, search) from None


def _exam(oracle: Oracle, notes: Annotations, journal: Journal, rng: np.random.Generator) -> Exam:
    journal.stage = "Learning which inputs are valid"
    space = survey(Prober(oracle, rng), notes, journal)
    allowed = [name for name in space.sizes if not notes.signature[name].const]
    for name in space.outputs:
        if name not in (allowed if notes.outputs is None else notes.outputs):
            why = "is const" if name not in allowed else "outputs leaves out"
            raise OracleError(
                f"{notes.signature.name} writes to {name}, which {why}. Correct that."
            )
    lengths = [
        f"{name}[{formula(size)}]{' (written)' * (name in space.outputs)}"
        for name, size in space.sizes.items()
    ]
    journal.record(
        "inputs",
        "; ".join(filter(None, (", ".join(lengths), ", ".join(assumptions(space)))))
        or "Any values",
    )
    exam = Exam(oracle, space, rng, journal, 1.0)
    shape, times = (exam.shapes(8, 3, 6) or exam.shapes(8, 1, 60))[0], []
    for _ in range(3):
        start = time.monotonic()
        exam.calls(shape, 40, TAME)
        times.append(time.monotonic() - start)
    each = min(times) / 40
    # Only an oracle that is slow beyond doubt gets fewer tests, so that load changes no result.
    return (
        exam
        if each < 1e-3
        else replace(exam, thrift=min(1.0, max(0.05, journal.limit / 5 / each / CALLS_IN_FULL)))
    )


def _confirm(search: Search) -> Model:
    """Compile the rules, and test that on the calls which the search never learned from."""
    space, journal = search.space, search.journal
    journal.stage = "Testing the compiled program"
    # A program has been found: finishing it is worth a moment past the limit.
    journal.limit = max(journal.limit, journal.seconds + 3)
    rules = [rule for found in search.solved.values() for rule in found]
    tests = sum(
        int(table.defined.sum()) for tables in search.passed.values() for table, _ in tables
    )
    for style in styles(space, rules):
        model = Model(space, tuple(rules), style, search.exam.oracle.library, tests, 0, journal)
        with Oracle(compile_library(model.c), space.signature, check=journal.check) as compiled:
            if all(
                _same(compiled, table, prediction, output, search.solved[output])
                for output, tables in search.passed.items()
                for table, prediction in tables
            ):
                compile_ir(model.c)
                journal.calls = search.exam.oracle.calls
                journal.record("compiled", f"The compiled C agrees on all {tests:,} calls")
                return replace(model, seconds=journal.seconds)
    miss = Miss(emit(space, rules, Style(), "/* Wrong once compiled. */\n"), 1.0, "")
    raise NotFound(
        f"No program for {space.signature.name} was found. One passed every test as a formula, "
        f"but not as compiled C. Try another seed.\n\n{miss.c}",
        miss,
    )


def _same(
    compiled: Oracle, table: Table, prediction: Prediction, output: str, rules: list[Rule]
) -> bool:
    try:
        ours = Table(table.signature, [compiled.run(batch.before) for batch in table.batches])
    except OracleError:
        return False
    kind = table.signature.type_of(output)
    wanted, magnitude = table.array(output, after=True), prediction.magnitude.copy()
    rows = np.repeat(np.arange(len(wanted.starts)), wanted.lengths)
    if kind.integer and not table.reals:
        # Overflow is no excuse where the oracle gives the exact answer.
        magnitude[prediction.values == wanted.values[:-1]] = 0
    if any(part.op == "new" for rule in rules for part in rule.value.parts()):
        # A cell inherits the rounding of those that it is computed from.
        largest = np.zeros(len(wanted.starts))
        np.fmax.at(largest, rows, magnitude)
        magnitude = largest[rows] * wanted.lengths[rows]
    got = ours.array(output, after=True).values[:-1]
    right = agrees(got, magnitude, wanted.values[:-1], kind, table)
    return bool((right | ~table.defined[rows]).all())


def _doing(journal: Journal) -> str:
    return journal.stage[0].lower() + journal.stage[1:]


def _not_found(notes: Annotations, journal: Journal, search: Search | None) -> NotFound:
    name = notes.signature.name
    opening = f"Time ran out after {journal.limit:g} s, and no program for {name} was found."
    narrowing = worded("fixed= or ranges=", shell="--fixed or --range")
    advice = f"Give it more seconds, or narrow the function with {narrowing}."
    miss = search.miss() if search else None
    if miss is None:
        return NotFound(f"{opening} It was still {_doing(journal)}. {advice}")
    return NotFound(
        f"{opening} {advice}\nThe nearest miss gets {math.floor(miss.share * 1000) / 10:g}% of the "
        f"values right, and fails on {miss.counterexample}.\n\n{miss.c}",
        miss,
    )
