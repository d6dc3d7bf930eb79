"""What tuning tells the knowledge base, and what it asks of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from atlaslab.tune.bench import Bench
from atlaslab.tune.knowledge import KnowledgeBase, Measurement
from atlaslab.tune.noise import spread, typical
from atlaslab.tune.subject import Subject
from atlaslab.tune.variants import Variant

_MOST_STARTS = 4


def warm_starts(base: KnowledgeBase, subject: Subject) -> list[dict[str, Any]]:
    """Recipes and settings that have won before. They are checked and timed like any other."""
    stored = (start.recipe for start in base.warm_starts(subject.outline.c))
    starts = [
        {"recipe": each.get("recipe"), "params": each["params"]}
        for each in stored
        if isinstance(each, Mapping) and isinstance(each.get("params"), Mapping)
        if not each.get("fixed") and isinstance(each.get("recipe"), str | None)
    ]
    return starts[:_MOST_STARTS]


def remember(base: KnowledgeBase, subject: Subject, bench: Bench) -> None:
    kernel, options = subject.kernel, bench.options
    provenance = {"program": kernel.run.name, "file": kernel.file, "line": kernel.line}
    provenance |= {"inputs": sorted({point.source for point in bench.points})} | vars(options)
    base.record(subject.outline.c, kernel.name, list(_measurements(subject, bench)), provenance)


def _measurements(subject: Subject, bench: Bench) -> Iterator[Measurement]:
    failures = [trial for trial in bench.trials if trial.seconds is None]
    for trial in (trial for trial in failures if not trial.size):
        yield _measurement(bench.variants[trial.variant], {}, status=trial.status)
    for point in bench.points:
        sizes = point.sizes | point.features
        operations = subject.operations(point.call) if subject.nest else None
        for name, samples in point.samples.items():
            if name not in bench.failed:
                figures = {"spread": spread(samples), "samples": len(samples)}
                variant, seconds = bench.variants[name], typical(samples)
                yield _measurement(variant, sizes, seconds, operations=operations, **figures)
        for trial in (trial for trial in failures if trial.size == point.label):
            yield _measurement(bench.variants[trial.variant], sizes, status=trial.status)


def _measurement(
    variant: Variant, sizes: Mapping[str, float], seconds: float | None = None, **more: Any
) -> Measurement:
    # v1 means something else in each tuning.
    name = variant.name if variant.kind in ("original", "own", "cuda") else variant.description
    recipe = {
        "recipe": None if variant.recipe is None else str(variant.recipe),
        "params": dict(variant.params),
        "fixed": dict(variant.fixed),
    }
    device = "gpu" if variant.kind == "cuda" else "cpu"
    return Measurement(name, sizes, seconds, recipe, device=device, flags=variant.flags, **more)
