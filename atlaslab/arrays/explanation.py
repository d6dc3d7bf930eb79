"""What al.optimize did to a function, one optimisation at a time."""

import ast
import copy
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from atlaslab import progress
from atlaslab.arrays import printing
from atlaslab.arrays.nodes import nodes_in
from atlaslab.arrays.plan import Plan
from atlaslab.arrays.printing import Printer
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.units import counted, format_speedup

if TYPE_CHECKING:
    import pandas as pd

    from atlaslab.arrays.optimized import Optimized

TITLES = {
    "sparse": "Compute only the non-zeros",
    "hoist": "Hoist what loops do not change",
    "fuse": "Fuse element-wise chains and reductions",
    "reuse": "Reuse allocations",
    "parallel": "Run pfor on several threads",
}
_TIMING_SECONDS, _TIMING_RUNS = 0.25, 200


@dataclass(frozen=True)
class Step:
    """One optimisation. `saved` is counted in the source; `seconds` is measured, or None."""

    name: str
    on: bool
    before: str
    after: str
    saved: str
    seconds: float | None = None
    speedup: float | None = None

    @property
    def title(self) -> str:
        return TITLES[self.name]

    @property
    def changed(self) -> bool:
        return self.before != self.after


@dataclass(frozen=True)
class Explanation(Displayed):
    """The steps in order; `explanation["fuse"]` is one of them.

    `left` has the line and the reason for each statement that Python runs. If measured,
    `plain_seconds` is the time of the plain function, and `compiled_seconds` that of the compiled
    one with every optimisation off.
    """

    name: str
    steps: tuple[Step, ...]
    left: tuple[tuple[int, str, str], ...]
    plain_seconds: float | None = None
    compiled_seconds: float | None = None

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __getitem__(self, name: str) -> Step:
        if name not in TITLES:
            raise AtlasError(f"There is no optimisation {name!r}. Choose from {', '.join(TITLES)}.")
        return self.steps[list(TITLES).index(name)]

    @property
    def speedup(self) -> float | None:
        """Over the plain function, if measured."""
        last = self.steps[-1].seconds
        return self.plain_seconds / last if self.plain_seconds and last else None

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([vars(step) for step in self.steps]).set_index("name")

    def __repr__(self) -> str:
        measured = (
            f"{format_speedup(self.speedup)} as fast as the plain function"
            if self.speedup
            else None
        )
        lines = [f"{self.name}: {measured or 'counted, not timed; pass arguments to time it'}"]
        for step in self.steps:
            timing = (
                f"; {format_speedup(step.speedup)} (measured)"
                if step.changed and step.speedup
                else ""
            )
            lines.append(f"  {step.name}: {step.saved}{timing}")
        lines += [f"  line {line} is left to Python: {reason}" for line, _, reason in self.left]
        return "\n".join(lines)

    def __str__(self) -> str:
        parts = [repr(self), f"Before:\n{self.steps[0].before}"]
        parts += [f"After {step.name}:\n{step.after}" for step in self.steps if step.changed]
        return "\n\n".join(parts)


def explain(fast: "Optimized", args: tuple[Any, ...], kwargs: dict[str, Any]) -> Explanation:
    is_timed = bool(args or kwargs)
    if is_timed:
        _run(fast, args, kwargs)
    if (plan := fast.latest) is None:
        raise AtlasError(
            f"{fast.function.__name__} has not been compiled, since its types are not known yet. "
            "Call it first, or give its arguments to explain()."
        )
    steps, before = [], _listing(plan, "read")[0]
    for name, is_on in vars(fast.switches).items():
        after, saved = _listing(plan, name) if is_on else (before, "switched off")
        steps.append(Step(name, is_on, before, after, saved))
        before = after
    places = {each: plan.source.place(each) for each, reason in plan.left.items() if reason}
    left = sorted({(place.line, place.text, plan.left[each]) for each, place in places.items()})
    made = Explanation(fast.function.__name__, tuple(steps), tuple(left))
    return _timed(made, fast, args, kwargs) if is_timed else made


def _listing(plan: Plan, step: str) -> tuple[str, str]:
    """The compiled code after a step, and what the step saved."""
    stage, lines, count = "reuse" if step == "parallel" else step, [], 0
    fuses = plan.switches.fuse and stage in ("fuse", "reuse")
    parallel = {loop.region: loop for loop in plan.loops.values()}
    for region in plan.compiled():
        body = region.versions[0].stages[stage]
        printer = Printer(body, fuses)
        if region is not plan.whole:
            first, last = region.excerpt.body[0].lineno, region.excerpt.body[-1].end_lineno
            lines.append(f"# line {first}" if first == last else f"# lines {first} to {last}")
        shown = printer.lines
        if region in parallel:
            loop = parallel[region]
            bounds = ", ".join(ast.unparse(each) for each in loop.bounds)
            head = (
                f"range({bounds}):" if step != "parallel" else f"pfor({bounds}):  # {loop.outcome}"
            )
            shown = [each.replace("range(_al_start, _al_stop, _al_step):", head) for each in shown]
        lines += shown
        count += {
            "sparse": sum(node.op.startswith("sparse_") for node in nodes_in(body)),
            "hoist": printing.hoisted(body),
            "fuse": printer.unstored,
            "reuse": printer.buffers,
            "parallel": region in parallel and parallel[region].outcome.startswith("ran on"),
        }.get(step, 0)
    noun, rest = {
        "sparse": ("sparse operation", "done in one pass over the stored elements"),
        "hoist": ("expression", "computed once for a loop"),
        "fuse": ("temporary array", "never stored"),
        "reuse": ("allocation", "spared in each iteration"),
        "parallel": ("loop", "split between threads"),
    }.get(step, ("", ""))
    saved = f"{counted(count, noun)} {rest} (counted)" if count else "nothing to do"
    return "\n".join(lines) or "# Nothing is compiled.", saved


def _run(function: Callable[..., Any], args: Any, kwargs: Any) -> float:
    """The function may change its arguments, so it gets copies."""
    args, kwargs = copy.deepcopy((args, kwargs))
    began = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - began


def _timed(made: Explanation, fast: "Optimized", args: Any, kwargs: Any) -> Explanation:
    """Each step is timed on top of those before it."""

    def best(function: Callable[..., Any], warms: bool = True) -> float:
        if warms:
            _run(function, args, kwargs)
        least, deadline = math.inf, time.perf_counter() + _TIMING_SECONDS
        for _ in range(_TIMING_RUNS):
            least = min(least, _run(function, args, kwargs))
            if time.perf_counter() > deadline:
                break
        bar.advance()
        return least

    with progress.step("Timing each optimisation", 2 + sum(step.changed for step in made)) as bar:
        switches, steps = dict.fromkeys(TITLES, False), []
        plain = best(fast.function, warms=False)
        compiled = previous = best(fast.using(**switches))
        for step in made:
            switches[step.name] = step.on
            seconds = best(fast.using(**switches)) if step.changed else previous
            steps.append(replace(step, seconds=seconds, speedup=previous / seconds))
            previous = seconds
    return replace(made, steps=tuple(steps), plain_seconds=plain, compiled_seconds=compiled)
