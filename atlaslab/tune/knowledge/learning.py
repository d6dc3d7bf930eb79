"""From a kernel to its size model: finding its measurements, and making more."""

import contextlib
import json
import math
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.kernels.kernel import Kernel
from atlaslab.nests import NotAffine, read_nest
from atlaslab.outlining import Outline, outline
from atlaslab.tune import subject
from atlaslab.tune.knowledge.queries import Row, identity
from atlaslab.tune.knowledge.records import Measurement
from atlaslab.tune.knowledge.size_model import Complexity, SizeModel, Sizes, fit_size_model

if TYPE_CHECKING:
    from atlaslab.trace.program import Program

MOST_SIZES = 10_000
#: Each size is drawn from this share of the captured one up to all of it.
_SMALLEST = 1 / 32
_SECONDS_A_SIZE, _ROUNDS = 0.01, 3


def outlines(kernel: Kernel, program: "Program | None" = None) -> Iterator[Outline]:
    """What a kernel may have been measured as: alone, and as the tuner takes it."""
    if not isinstance(kernel, Kernel):
        raise AtlasError(f"{kernel!r} is not a kernel. Pick one from al.find_kernels(run).")
    with contextlib.suppress(AtlasError):
        yield outline(kernel, program)
    with contextlib.suppress(AtlasError):
        yield subject.choose(kernel, program, freely=True).outline


def complexity_of(source: str) -> Complexity | None:
    """The exact count of operations, if the kernel is affine."""
    try:
        nest = read_nest(source)
    except AtlasError:
        return None
    return lambda sizes: max(1, nest.operations({name: int(size) for name, size in sizes.items()}))


def model_of(rows: Sequence[Row], complexity: Complexity | None) -> SizeModel:
    """Of the variant, and the set of sizes, that was measured most often among these rows."""
    groups: dict[object, list[Row]] = {}
    for row in rows:
        groups.setdefault((identity(row), *json.loads(row["sizes"])), []).append(row)
    rows = max(groups.values(), key=len)
    sizes, seconds = [json.loads(row["sizes"]) for row in rows], [row["seconds"] for row in rows]
    return fit_size_model(sizes, seconds, complexity, f"{rows[0]['kernel']} ({rows[0]['variant']})")


def time_sizes(outlined: Outline, samples: int, seconds: float) -> list[Measurement]:
    """Time the original on the memory of its largest call, with smaller sizes drawn at random."""
    names = [each.name for each in outlined.parameters if each.is_size]
    calls = outlined.capture().calls
    if not names or not calls:
        raise AtlasError(
            f"{outlined.kernel.name} has no size to vary, as its loops' bounds are constants or "
            "depend on its data. Pick a kernel whose bounds are variables."
        )
    call = max(calls, key=lambda each: math.prod(each.values[name] for name in names))
    operations, deadline = None, time.monotonic() + seconds
    with contextlib.suppress(NotAffine):
        operations = outlined.nest.operations
    found = []
    with progress.step(f"Timing {outlined.kernel.name}", samples) as step:
        for sizes in _drawn({name: call.values[name] for name in names}, samples):
            smaller = call.with_values(sizes)
            timed = outlined.race([outlined.original], smaller, _SECONDS_A_SIZE, _ROUNDS)[0]
            # Some kernels need their sizes to agree, and fail on others through no fault of theirs.
            if timed.ok:
                # Other programs add to a time, while the very least may be a slip of the clock.
                least, count = float(np.quantile(timed.samples, 0.25)), len(timed.samples)
                work = operations(smaller.values) if operations else None  # type: ignore[arg-type]
                spread, flags = timed.seconds / least - 1, outlined.original_flags
                figures = {"spread": spread, "samples": count, "operations": work}
                found.append(Measurement(sizes=sizes, seconds=least, flags=flags, **figures))  # type: ignore[arg-type]
            step.advance()
            if time.monotonic() > deadline:
                break
    return found


def _drawn(largest: Sizes, count: int) -> list[dict[str, int]]:
    """The call's own sizes first. A Latin hypercube spreads the others over the scales."""
    from scipy.stats import qmc

    shares = _SMALLEST ** qmc.LatinHypercube(len(largest), rng=0).random(count - 1)
    tops = np.array(list(largest.values()))
    rows = [tops, *np.minimum(tops, np.maximum(1, np.round(shares * tops)))]
    distinct = dict.fromkeys(tuple(map(int, row)) for row in rows)
    return [dict(zip(largest, row, strict=True)) for row in distinct]
