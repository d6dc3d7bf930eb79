"""What the verb measures at each point of its grid. This runs on the workers."""

from __future__ import annotations

import dataclasses
import re
from typing import TYPE_CHECKING, Any

import atlaslab as al
from atlaslab.cli.options import Source
from atlaslab.kernels.thresholds import Thresholds

if TYPE_CHECKING:
    from atlaslab.cgra.cost import Estimate

THRESHOLDS = [each.name for each in dataclasses.fields(Thresholds)]
PLACEHOLDER = re.compile(r"\{(\w+)\}")


def measure(
    subjects: dict[str, al.Run | Source],
    arrays: dict[Any, al.Cgra],
    thresholds: Thresholds,
    /,
    **point: Any,
) -> dict[str, Any]:
    """A lone program is the subject named ""."""
    subject = subjects[""] if "" in subjects else subjects[point["program"]]
    run = _filled(subject, point).run() if isinstance(subject, Source) else subject
    chosen = dataclasses.replace(thresholds, **{n: point[n] for n in THRESHOLDS if n in point})
    kernels = al.find_kernels(run, **chosen.used())
    row: dict[str, Any] = {"coverage": kernels.coverage, "kernels": len(kernels)}
    row["instructions"] = run.instructions
    if "length" in point:
        row["frame_coverage"] = al.mine_frames(run, length=point["length"]).coverage
    if arrays and "length" in point:
        scaling = al.speedup_by_length(run, lengths=[point["length"]], cgra=arrays[point["array"]])
        estimate = scaling.estimates[point["length"]]
        row |= _modelled(estimate) | {"unmapped frames": estimate.unmapped}
    elif arrays:
        from atlaslab.cgra.subjects import hottest_loop

        mapping = al.map_to_cgra(hottest_loop(kernels), arrays[point["array"]])
        row |= {"loop": mapping.graph.name, "ii": mapping.ii, "min_ii": mapping.min_ii}
        row |= _modelled(mapping.cost())
    return row | {"exit_code": run.exit_code}


def _modelled(estimate: Estimate) -> dict[str, Any]:
    return {
        "offloaded share": estimate.share,
        "modelled speedup": estimate.program_speedup,
        "modelled energy ratio": estimate.program_energy_ratio,
    }


def _filled(source: Source, point: dict[str, Any]) -> Source:
    def fill(words: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(PLACEHOLDER.sub(lambda m: str(point.get(m[1], m[0])), w) for w in words)

    opt = point.get("opt", source.opt)
    return dataclasses.replace(source, flags=fill(source.flags), args=fill(source.args), opt=opt)
