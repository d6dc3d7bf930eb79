"""The search for each output's rules: propose, test, and learn from the counterexample."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import tee

import numpy as np

from atlaslab.synth.calls import Batch, Shape, Table, describe
from atlaslab.synth.dependence import Probe, probe
from atlaslab.synth.evaluation import TooLarge
from atlaslab.synth.evidence import Evidence
from atlaslab.synth.exam import Exam
from atlaslab.synth.expressions.solver import EFFORTS, Effort
from atlaslab.synth.folds import Folder
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.journal import Influence, Journal, Miss
from atlaslab.synth.loops.observed import Plan
from atlaslab.synth.loops.plans import Planner
from atlaslab.synth.pieces import PieceSolver
from atlaslab.synth.terms import RESULT, Rule, Term
from atlaslab.synth.verdicts import Prediction, counterexample, predict
from atlaslab.synth.writing.function import Style, emit
from atlaslab.synth.writing.printing import sketch, sketch_plan

PROBED_SHAPES = 8
PROBED_ELEMENTS = 170
MOST_REFINEMENTS, MOST_HUNCHES = 12, 3
NEARLY = 0.9


@dataclass
class Search:
    exam: Exam
    solved: dict[str, list[Rule]] = field(default_factory=dict)
    passed: dict[str, list[tuple[Table, Prediction]]] = field(default_factory=dict)
    # The best wrong rules for the output in hand, and the share of values that they got right.
    nearest: tuple[float, str, list[Rule]] | None = None
    _evidence: Evidence | None = None

    @property
    def space(self) -> Space:
        return self.exam.space

    @property
    def journal(self) -> Journal:
        return self.exam.journal

    def run(self) -> None:
        """Fills `solved`, or goes on until the journal's time is up."""
        self.journal.stage = "Probing which inputs affect which outputs"
        probes, examples = self._observe()
        outputs = sorted(
            probes[0].moves, key=lambda name: _reads_per_cell(probes, name) + (name == RESULT) / 2
        )
        if RESULT in outputs and self.space.signature.type_of(RESULT).integer:
            # It may count the elements that were kept.
            outputs.sort(key=lambda name: name != RESULT)
        for output in outputs:
            self._show(probes, output)
        for output in outputs:
            self.nearest = None
            evidence = self._evidence = Evidence(self.space.signature, output, examples)
            while not self._solve(output, probes, evidence):
                probes = self._observe()[0]

    def _observe(self) -> tuple[list[Probe], list[Batch]]:
        exam, shapes = self.exam, self._probed_shapes()
        probes = []
        for shape in shapes:
            self.journal.check()
            probes.append(probe(exam.oracle, self.space, exam.rng, shape))
        whole = any(self.space.signature[name].type.integer for name in self.space.data)
        kinds = ("plain", "plain", "ties", "wide") if whole else ("plain",)
        every = [*shapes, *exam.shapes(2, 1, 1), *exam.shapes(2, 2, 2), *exam.shapes(5, 1, 4)]
        examples = [exam.calls(shape, max(48, 600 // len(every)), kinds) for shape in every]
        exam.check_repeatable(examples[0])
        return probes, examples

    def _probed_shapes(self) -> list[Shape]:
        """As large as is cheap to probe, and with integers that differ, to tell them apart."""
        space, exam = self.space, self.exam
        scalars, budget = (
            (*space.extents, *space.strides),
            PROBED_ELEMENTS * (0.4 + 0.6 * exam.thrift),
        )
        for largest in (20, 14, 11, 9, 8, 7, 6, 5):
            drawn = exam.shapes(5 * PROBED_SHAPES, 2 + largest // 7, largest)
            if (
                drawn
                and np.median([sum(space.lengths(shape).values()) for shape in drawn]) <= budget
            ):
                break
        drawn = drawn or exam.shapes(PROBED_SHAPES, 1, 40)
        chosen: list[Shape] = []

        def novelty(shape: Shape) -> float:
            repeats = sum(shape[name] == other[name] for name in scalars for other in chosen)
            empty = sum(not length for length in space.lengths(shape).values())
            return len({shape[name] for name in scalars}) - repeats / 3 - 9 * empty

        while drawn and len(chosen) < PROBED_SHAPES:
            chosen.append(drawn.pop(max(range(len(drawn)), key=lambda at: novelty(drawn[at]))))
        return chosen

    def _show(self, probes: list[Probe], output: str) -> None:
        shown = min(probes, key=lambda each: abs(len(each.written[output]) - 16))
        scalars = {
            name: shown.sample.call(0)[name] for name in (*self.space.extents, *self.space.strides)
        }
        written = shown.written[output][:, None]
        inputs = {name: (moves & written)[:64, :64] for name, moves in shown.moves[output].items()}
        self.journal.influences.append(Influence(output, describe(scalars), inputs))

    def _solve(self, output: str, probes: list[Probe], evidence: Evidence) -> bool:
        planner = Planner(self.space, probes, output, self.solved, self.journal, self.exam.oracle)
        folder = Folder(self.exam.oracle, self.space, evidence, self.journal)
        known: dict[Plan, list[list[Rule]]] = {}
        for plan, effort in _schedule(planner):
            if plan not in known:
                known[plan] = []
                self.journal.record("loops", sketch_plan(self.space, plan))
            level = f"{EFFORTS.index(effort) + 1} of {len(EFFORTS)}"
            self.journal.stage = f"Searching for {_called(output)}, at depth {level}"
            if self._refine(output, plan, effort, evidence, folder, known[plan]):
                return True
        return False

    def _refine(
        self,
        output: str,
        plan: Plan,
        effort: Effort,
        evidence: Evidence,
        folder: Folder,
        known: list[list[Rule]],
    ) -> bool:
        hunches = 0
        for _ in range(MOST_REFINEMENTS):
            rules, share = self._propose(plan, effort, evidence, folder, known)
            if share < 1:
                self._note_miss(share, output, rules)
                hunches += 1
            # A near miss is tested too: where it fails, more examples are needed.
            if share < NEARLY or len(rules) < len(plan) or hunches > MOST_HUNCHES or rules in known:
                return False
            fits = "every example" if share == 1 else f"{share:.1%} of the examples"
            text = f"A candidate for {_called(output)} fits {fits}"
            self.journal.record("candidate", text, sketch(self.space, rules), self._c(rules))
            try:
                verdict = self.exam.take(output, rules)
            except TooLarge:
                return False
            if not verdict.failures and share == 1:
                self.solved[output], self.passed[output] = rules, verdict.passed
                calls = sum(len(table.defined) for table, _ in verdict.passed)
                self.journal.record("passed", f"It agrees with the oracle on {calls:,} fresh calls")
                return True
            known.append(rules)
            if verdict.failures:
                self.journal.record("refuted", verdict.counterexample)
                self._note_miss(share + verdict.share, output, rules)
                evidence.add(verdict.failures)
        return False

    def _propose(
        self,
        plan: Plan,
        effort: Effort,
        evidence: Evidence,
        folder: Folder,
        known: list[list[Rule]],
    ) -> tuple[list[Rule], float]:
        """Rules, and the share of the examples that they fit."""
        rules: list[Rule] = []
        for place, piece in enumerate(plan):
            misses: dict[Term, float] = {}
            solver = PieceSolver(
                piece, self.space, evidence, folder, effort, self.journal, misses.__setitem__
            )
            value = None
            with contextlib.suppress(TooLarge):
                value = solver.solve(
                    [earlier[place].value for earlier in (*known[:1], *known[1:][-2:])]
                )
            if value is None:
                if not misses:
                    return rules, place / len(plan)
                value = max(misses, key=lambda term: misses[term] - 0.002 * term.weight)
                return [*rules, Rule(piece.domain, value)], min(
                    (place + misses[value]) / len(plan), 0.999
                )
            rules.append(Rule(piece.domain, value))
        return rules, 1

    def miss(self) -> Miss | None:
        """The best wrong program so far, and how it does on the examples."""
        if self.nearest is None or self._evidence is None:
            return None
        _, output, rules = self.nearest
        table = self._evidence.table
        try:
            prediction = predict(table, output, rules)
        except TooLarge:
            return None
        c = self._c(rules, "/* A near miss: this is known to be wrong. */\n")
        told = (
            counterexample(self.space, table, output, prediction)
            if prediction.wrong.any()
            else "a rare input"
        )
        return Miss(c, min(1 - prediction.wrong.mean(), 0.999), told)

    def _c(self, rules: list[Rule], comment: str = "") -> str:
        every = [rule for found in (*self.solved.values(), rules) for rule in found]
        return emit(self.space, every, Style(), comment)

    def _note_miss(self, share: float, output: str, rules: list[Rule]) -> None:
        if rules and (self.nearest is None or share > self.nearest[0]):
            self.nearest = share, output, rules


def _schedule(planner: Planner) -> Iterator[tuple[Plan, Effort]]:
    """Every likely plan at a low effort comes before any at a high one. The others lag behind."""
    likely, unlikely = (
        tee(plans, len(EFFORTS)) for plans in (planner.likely(), planner.unlikely())
    )
    for level in range(len(EFFORTS) + 1):
        if level < len(EFFORTS):
            yield from ((plan, EFFORTS[level]) for plan in likely[level])
        if level:
            yield from ((plan, EFFORTS[level - 1]) for plan in unlikely[level - 1])


def _called(output: str) -> str:
    return "the result" if output == RESULT else output


def _reads_per_cell(probes: list[Probe], output: str) -> float:
    first = probes[0]
    return sum(moves[first.written[output]].sum() for moves in first.moves[output].values()) / max(
        1, first.written[output].sum()
    )
