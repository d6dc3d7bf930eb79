"""What the explorer adds after its first picture: labels and matches on kernels, and phases."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from atlaslab.errors import AtlasError
from atlaslab.kernels.kernel import Kernel
from atlaslab.units import format_speedup
from atlaslab.views.explorer.overlay import Overlay
from atlaslab.views.wording import clip, percent

if TYPE_CHECKING:
    from atlaslab.synth.matching.results import Match

MOST_REASONS = 3
MOST_NAMED_KERNELS = 3


def tags(overlay: Overlay, matches: Sequence["Match"]) -> list[dict[str, Any]]:
    """For the kernels that the table lists."""
    from atlaslab.classify.labels import UNKNOWN, label_all

    labels, found = None, []
    with contextlib.suppress(AtlasError):  # A run that 0.1.0 saved lacks what labels need.
        labels = label_all(overlay.kernels)
    for row in overlay.rows():
        kernel, on = overlay.kernels[row["index"]], {"loop": row["loop"], "nth": row["nth"]}
        if labels and (label := labels[kernel.index]).name != UNKNOWN:
            reasons = "; ".join(reason.text for reason in label.reasons[:MOST_REASONS])
            about = f"Labelled with a probability of {percent(label.probability)}: {reasons}."
            found.append(on | {"kind": "label", "text": label.name, "about": about})
        found += [on | _match_tag(each) for each in matches if _is_matched(kernel, each)]
    return found


def _is_matched(kernel: Kernel, match: "Match") -> bool:
    from atlaslab.synth.matching.results import place

    return place(kernel) == place(match.kernel)


def _match_tag(match: "Match") -> dict[str, str]:
    about = f"{match.call} gave the same results in tests, {format_speedup(match.speedup)} as fast."
    return {"kind": "match", "text": match.model.symbol, "about": about}


def phases(overlay: Overlay) -> list[dict[str, Any]]:
    from atlaslab.classify.phases import find_phases

    def named(kernel: Kernel) -> str:
        return f"{clip(kernel.function, 80)}:{kernel.line}"

    return [
        {
            "name": phase.name,
            "span": [phase.start, phase.stop],
            "typical": [phase.representative.start, phase.representative.stop],
            "kernels": [named(kernel) for kernel in phase.kernels[:MOST_NAMED_KERNELS]],
            "main": phase.main_kernel
            and {"name": named(phase.main_kernel), **overlay.address(phase.main_kernel)},
        }
        for phase in find_phases(overlay.kernels)
    ]
