"""Which of a kernel's doubles can be floats."""

import math
from collections.abc import Iterable, Sequence

from atlaslab import progress
from atlaslab.checks import positive
from atlaslab.classify.precision.result import Precision, Trial
from atlaslab.classify.precision.search import Search
from atlaslab.classify.precision.trials import Bench
from atlaslab.classify.precision.variables import Doubles, Group
from atlaslab.errors import AtlasError, worded
from atlaslab.kernels.inputs import read_inputs
from atlaslab.kernels.kernel import Kernel
from atlaslab.nests import syntax
from atlaslab.outlining.call import Call
from atlaslab.outlining.outlined import Outline, outline
from atlaslab.toolchain.flags import split_words
from atlaslab.trace.program import Program
from atlaslab.trace.run import Run


def tune_kernel(
    kernel: Kernel,
    error: float = 1e-6,
    *,
    inputs: Iterable[Run | Sequence[object]] | None = None,
    calls: int = 4,
    arrays: bool = True,
    keep: Iterable[str] | str = (),
    seconds: float = 60,
    flags: Sequence[str] | str | None = None,
    program: Program | None = None,
) -> Precision:
    error = positive("error", error, or_zero=True)
    seconds = positive("seconds", seconds, or_zero=True)
    given = read_inputs(inputs)
    outlined = outline(kernel, program)
    doubles = Doubles(syntax.parse(outlined.c, outlined.flags), outlined.name)
    kept = list(keep) if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]
    reasons = _fix(outlined, doubles, kept, arrays)
    if not reasons:
        raise AtlasError(
            f"{kernel.name} has no variable or array of doubles. Choose a kernel that has, or "
            f"try {worded('al.profile_widths', shell='atlaslab widths')} for integers."
        )
    captured = [call for each in given for call in outlined.capture(each, calls).calls]
    _join_overlapping(doubles, captured)

    flags = split_words(flags) if isinstance(flags, str) else flags or outlined.original_flags
    bench = Bench(outlined, doubles, captured, flags)
    with progress.step(f"Trying floats in {kernel.name}") as step:

        def measure(floats: tuple[str, ...]) -> Trial:
            step.note(", ".join(floats))
            progress.check()
            return bench.measure(floats)

        search = Search(doubles.groups(), measure, error, seconds)
        floats, trials = search.best().floats, search.trials
        if floats:
            trials[()], trials[floats] = bench.retimed([trials[()], trials[floats]])
    for group in search.groups:
        reasons |= dict.fromkeys(group, _why(group, search.refused.get(group)))
    stay = {name: reason for name, reason in reasons.items() if name not in floats}
    moved = any(each.is_pointer and each.name in floats for each in outlined.parameters)
    replacement = None if moved else outlined.replace(bench.wrapped(floats), flags)
    texts = outlined.c, doubles.rewritten(floats)
    measured = trials[floats], tuple(trials.values())
    return Precision(kernel, error, len(captured), *texts, *measured, stay, replacement)


def _fix(outlined: Outline, doubles: Doubles, keep: list[str], arrays: bool) -> dict[str, str]:
    """Fixes what must not change. Gives each variable with why it stays, should it be fixed."""
    reasons = dict.fromkeys(
        doubles.variables, "a cast, a library call or a fixed double uses its memory"
    )
    for name in keep:
        if name not in reasons:
            raise AtlasError(f"The kernel has no double {name!r}. It has: {', '.join(reasons)}.")
    fixed = dict.fromkeys(keep, "you kept it")
    for each in outlined.parameters:
        if each.name in reasons and each.is_pointer:
            if each.indirect:
                fixed[each.name] = "its numbers are reached through pointers in memory"
            elif each.single or not arrays:
                fixed[each.name] = "it belongs to the rest of the program"
    doubles.fix(fixed)
    # These only carry a variable in and out, which is tuned under its own name.
    carriers = {p.name for p in outlined.parameters if p.single and p.name.endswith("_ref")}
    return {name: why for name, why in (reasons | fixed).items() if name not in carriers}


def _join_overlapping(doubles: Doubles, calls: list[Call]) -> None:
    for call in calls:
        arrays = {each.name for each in call.parameters if not (each.single or each.indirect)}
        # The stack counts as one allocation, but whole arrays in it are known to be apart.
        whole = {each.name for each in call.parameters if each.extent}
        for a, b in call.overlaps:
            apart = {a, b} <= whole and call.addresses[a] != call.addresses[b]
            if {a, b} <= arrays & doubles.variables.keys() and not apart:
                doubles.join((a, b))


def _why(group: Group, trial: Trial | None) -> str:
    if trial is None:
        return "time ran out before it was tried"
    company = "as a float" if trial.floats == group else "with the other floats"
    if math.isinf(trial.error):
        return f"{company}, {trial.problem or 'a result overflows or is no number'}"
    return f"{company}, the error is {trial.error:.2g}"
