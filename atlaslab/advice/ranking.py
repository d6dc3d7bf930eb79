"""`overview`: each large kernel's ways to be faster, and what they are worth to the program."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from atlaslab import progress
from atlaslab.advice import libraries
from atlaslab.advice.loops import Copies, largest_loops
from atlaslab.advice.patterns import ABOUT, Pattern, patterns
from atlaslab.advice.result import Overview, Prospect, Way
from atlaslab.advice.roofline import tuned_seconds
from atlaslab.cgra import Cgra
from atlaslab.cgra.cost import CostModel
from atlaslab.checks import positive
from atlaslab.classify.labels import UNKNOWN, label_all
from atlaslab.errors import AtlasError, worded
from atlaslab.ir.bodies import reach
from atlaslab.kernels.capture.rerun import program_of
from atlaslab.kernels.find import find_kernels
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.outlining import Outline, outline
from atlaslab.synth.matching.results import Match, place
from atlaslab.trace.program import Program
from atlaslab.trace.run import Run
from atlaslab.tune.knowledge import KnowledgeBase, predict_time
from atlaslab.tune.knowledge.planning import steps as stages
from atlaslab.tune.knowledge.planning.options import Hardware, Options
from atlaslab.tune.knowledge.planning.problem import MEASURED, MODELLED, Option
from atlaslab.tune.knowledge.surrogate.calibration import Knowledge
from atlaslab.tune.knowledge.surrogate.executed import Executed
from atlaslab.tune.knowledge.surrogate.prediction import Prediction
from atlaslab.units import format_seconds

MOST_KERNELS = 10
_MOST_TUNED, _LEAST_TUNED_SHARE = 3, 0.05
#: What a library usually has for a label.
_LIBRARIES = {
    "MatrixMultiply": "BLAS",
    "FFT": "FFTW",
    "FIR": "a DSP library",
    "IIR": "a DSP library",
    "Correlator": "a DSP library",
    "SpMV": "sparse BLAS",
    "Transpose": "BLAS",
    "Reduction": "BLAS",
}
_ANY_LIBRARY = f"""\
model = al.synthesize(library, signature)  # a shared library, and one of its C prototypes
{libraries.TESTING}"""
#: A library's own checks and choices take about as long as a call of this many seconds.
_SHORTEST_FOR_LIBRARY = 30e-9


def overview(
    subject: Run | Kernels,
    *,
    matches: Iterable[Match] = (),
    seconds: float = 0,
    cgra: Cgra | None = None,
    knowledge: Knowledge = True,
    program: Program | None = None,
) -> Overview:
    """Rank a run's kernels by the gain for the whole program that is within reach.

    matches: what `al.match` found, for the figures of replacing kernels by library calls.
    seconds: spend this long on tuning the largest kernels, to measure what is otherwise modelled.
    cgra: the array to model, by default 4 by 4.
    knowledge: where earlier tuning is looked up. Measuring runs the program again.
    program: the program of a run that was opened from a file.
    """
    kernels = subject if isinstance(subject, Kernels) else find_kernels(subject)
    matches = tuple(matches) if isinstance(matches, Iterable) else (matches,)
    if odd := [m for m in matches if not isinstance(m, Match) or m.kernel.run is not kernels.run]:
        raise AtlasError(f"{odd[0]!r} is no match in this run. Pass what al.match returns for it.")
    positive("seconds", seconds, or_zero=True)
    if not isinstance(cgra, Cgra | None):
        raise AtlasError(f"cgra is {cgra!r}. Give an al.Cgra(...), or leave it out.")
    base, program = KnowledgeBase.choose(knowledge), program_of(kernels.run, program)
    with progress.step(f"Weighing the kernels of {kernels.run.name}") as weighing:
        prediction = predict_time(kernels.run, knowledge=base or False, program=program)
        cost = CostModel().replace(host_ghz=prediction.machine.ghz)
        on = Hardware(prediction, None, cgra or Cgra(), cost)
        whole = prediction.seconds
        loops = largest_loops(
            kernels, program, lambda kernel: prediction.seconds_in(kernel) / whole, MOST_KERNELS
        )
        judge = _Judge(kernels, program, base, on, matches, {loop[0]: loop for loop in loops})
        steps = stages.as_steps(list(judge.copies), program, judge.is_measured)
        tuned = judge.tune(steps, seconds) if seconds else {}
        prospects = []
        for step in steps:
            weighing.note(step.name)
            prospects.append(judge.prospect(step, tuned.get(step)))
    prospects.sort(key=lambda each: (-round(each.gain, 2), -each.share))
    return Overview(
        kernels, tuple(prospects), _notes(prospects, prediction, program.is_python), matches
    )


@dataclass(frozen=True)
class _Judge:
    kernels: Kernels
    program: Program
    base: KnowledgeBase | None
    on: Hardware
    matches: tuple[Match, ...]
    #: A loop is judged by its slowest kernel, which stands for those in its other callers.
    copies: Mapping[Kernel, Copies]

    @cached_property
    def _executed(self) -> Executed:
        return Executed(self.kernels.run, self.program)

    def is_measured(self, outline: Outline) -> bool:
        return bool(self.base and self.base.believed(outline.c))

    def _seconds(self, kernels: Iterable[Kernel]) -> float:
        return sum(map(self.on.prediction.seconds_in, kernels))

    def _share(self, kernels: Iterable[Kernel]) -> float:
        return self._seconds(kernels) / self.on.prediction.seconds

    def _all(self, step: stages.Step) -> list[Kernel]:
        return [copy for kernel in step.kernels for copy in self.copies[kernel]]

    def _like(self, kernel: Kernel, step: stages.Step) -> list[Kernel]:
        """The kernels of that one's loop, wherever they are in the step."""
        return [each for each in _within(self._all(step)) if place(each) == place(kernel)]

    def _way(self, of: Iterable[Kernel], speedup: float, basis: str, *words: str) -> Way:
        """`words` are the action, what it is about, and its code."""
        share = min(self._share(of), 1)
        action, about, code = words
        return Way(action, about, code, speedup, 1 / (1 - share + share / speedup), basis)

    def tune(self, steps: list[stages.Step], seconds: float) -> dict[stages.Step, Way]:
        from atlaslab.tune import autotune

        chosen = [s for s in steps if s.outline and self._share(self._all(s)) >= _LEAST_TUNED_SHARE]
        chosen, found = chosen[:_MOST_TUNED], {}
        for step in chosen:
            kernel, each = step.kernels[0], seconds / len(chosen)
            try:
                tuning = autotune(
                    kernel, None, each, program=self.program, knowledge=self.base or False
                )
            except AtlasError as why:
                found[step] = Way("tune", str(why).splitlines()[0])
                continue
            if tuning.interrupted:
                raise KeyboardInterrupt
            is_inside = tuning.kernel.depth > kernel.depth
            tuned = self._like(tuning.kernel, step) if is_inside else self._all(step)
            words = ("tune", f"Tuned for {tuning.seconds:.0f} s.", _tuning_code(kernel))
            found[step] = self._way(tuned, tuning.speedup, MEASURED, *words)
        return found

    def prospect(self, step: stages.Step, tuned: Way | None) -> Prospect:
        kernel = step.kernels[0]
        label = label_all([kernel])[0].name
        rows = self.base.believed(step.outline.c) if self.base and step.outline else []
        finder = Options(step, rows, self.on, self.program)
        original, *others = finder.all()
        on_cpu = [option for option in others if option.device == "cpu"]
        found = patterns(step.nest) if step.nest else []
        ways = (
            tuned or self._tuning(step, found, original, on_cpu),
            self._replacing(step, found, label),
            self._accelerating(step, original, others, finder.refusals.get("cgra", "")),
        )
        shown = "" if label == UNKNOWN else label
        callers = len(self.copies[kernel])
        name = step.name + f", from {callers} places" * (callers > 1)
        return Prospect(kernel, name, shown, self._share(self._all(step)), ways)

    def _tuning(
        self, step: stages.Step, found: list[Pattern], original: Option, known: list[Option]
    ) -> Way:
        code = _tuning_code(step.kernels[0])
        if known:
            best = min(known, key=lambda option: option.seconds)
            basis = MEASURED if best.basis == original.basis == MEASURED else MODELLED
            speedup, about = original.seconds / best.seconds, f"{best.variant}, from {best.source}."
            return self._way(self._all(step), max(speedup, 1), basis, "tune", about, code)
        if found:
            now = self._seconds(step.kernels)
            then = tuned_seconds(found, step.kernels, self._executed, self.on.prediction)
            if then is None:
                about = "Each iteration may need the one before. A sum gains only if reordered."
                return Way("tune", about, code.replace("60)", "60, reassociate=True)"))
            about = f"An affine nest, modelled as {ABOUT[found[0].kind]}."
            return self._way(
                self._all(step), max(now / (then or now), 1), MODELLED, "tune", about, code
            )
        if step.outline:
            return Way("tune", "Not affine, so only the compiler's options can be tried.", code)
        if self.program.is_python:
            return Way("tune", "Array code gains from fusing.", "fast = al.optimize(function)")
        try:
            outline(step.kernels[0], self.program)
        except AtlasError as why:
            return Way("tune", str(why).splitlines()[0])
        return Way("tune", "It cannot be made a C function of its own.")

    def _replacing(self, step: stages.Step, found: list[Pattern], label: str) -> Way:
        if inside := [(m, like) for m in self.matches if (like := self._like(m.kernel, step))]:
            best, like = max(inside, key=lambda at: self._share(at[1]) * (1 - 1 / at[0].speedup))
            words = ("replace", f"{best.call}, tested and not proved.", 'matches.export("out")')
            return self._way(like, best.speedup, MEASURED, *words)
        routine = libraries.routine_like(found) if found else None
        if not (routine or (label in _LIBRARIES and step.outline)):
            return Way(
                "replace", "Its shape suggests no library. al.match tests one of your choice."
            )
        if (each := self._seconds(step.kernels) / step.entries) < _SHORTEST_FOR_LIBRARY:
            about = f"A call takes about {format_seconds(each)}, too little to pay for a library's."
            return Way("replace", about)
        if routine:
            about = f"It has the shape of {routine.symbol}, and this tests whether it is that."
            return Way(
                "replace", about + " Install OpenBLAS first." * (not libraries.blas()), routine.code
            )
        return Way(
            "replace", f"It looks like {label}, which {_LIBRARIES[label]} may have.", _ANY_LIBRARY
        )

    def _accelerating(
        self, step: stages.Step, original: Option, others: list[Option], refusal: str
    ) -> Way:
        mapped = next((option for option in others if option.device == "cgra"), None)
        if mapped is None:
            return Way("accelerate", refusal)
        speedup = original.seconds / (mapped.seconds + mapped.loading_seconds)
        about = f"On a {mapped.hardware}: {mapped.variant}."
        loops = sorted((k for k in _within(step.kernels) if not k.children), key=lambda k: -k.share)
        loop = next((k for k in loops if f"line {k.line} " in mapped.variant), loops[0])
        code = f"al.animate(kernels[{loop.index}], al.{self.on.cgra!r})"
        return self._way(self._all(step), speedup, MODELLED, "accelerate", about, code)


def _within(kernels: Iterable[Kernel]) -> list[Kernel]:
    return reach(kernels, lambda kernel: kernel.children)


def _tuning_code(kernel: Kernel) -> str:
    return f"tuning = al.autotune(kernels[{kernel.index}], seconds=60)"


def _notes(prospects: list[Prospect], prediction: Prediction, is_python: bool) -> tuple[str, ...]:
    notes = []
    if not prospects:
        notes.append("There is no large kernel. Lower `hot`, or give the program a larger input.")
    elif (starting := prediction.system_seconds / prediction.seconds) > 0.25:
        notes.append(
            f"Starting up and first touching memory take {starting:.0%} of the time. "
            "The run is short, or it allocates much."
        )
    elif (listed := sum(each.share for each in prospects)) < 0.8:
        notes.append(f"These kernels take {listed:.0%} of the time. The rest is spread thinly.")
    unknown = (each for each in prospects if each.ways[0].code and each.ways[0].gain is None)
    if (untried := sum(each.share for each in unknown)) >= 0.2 and not is_python:
        notes.append(
            f"{untried:.0%} of the time is in loops whose tuning cannot be modelled. "
            f"Measure it with {worded('seconds=30', shell='--seconds 30')}."
        )
    if prediction.run.seconds > 0.2 and prediction.seconds < prediction.run.seconds / 4:
        notes.append(
            "The run took far longer than its traced code explains. Unless the machine was busy, "
            "that went on input, output or libraries, and the gains are smaller than these."
        )
    return tuple(notes)
