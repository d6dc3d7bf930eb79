"""What the explorer adds after its first picture: labels and matches on kernels, and phases."""

from collections.abc import Mapping
from typing import Any

from atlaslab.kernels.kernel import Kernel
from atlaslab.views.explorer.overlay import Overlay
from atlaslab.views.wording import clip, percent

MOST_REASONS = 3
MOST_NAMED_KERNELS = 3


def tags(overlay: Overlay, marks: Mapping[int, tuple[str, str]]) -> list[dict[str, Any]]:
    """For the listed kernels. `marks` has a word and a sentence for some headers."""
    from atlaslab.classify.labels import UNKNOWN, label_all

    labels, found = label_all(overlay.kernels), []
    for row in overlay.rows():
        kernel, on = overlay.kernels[row["index"]], {"loop": row["loop"], "nth": row["nth"]}
        if (label := labels[kernel.index]).name != UNKNOWN:
            reasons = "; ".join(reason.text for reason in label.reasons[:MOST_REASONS])
            about = f"Labelled with a probability of {percent(label.probability)}: {reasons}."
            found.append(on | {"kind": "label", "text": label.name, "about": about})
        if kernel.header in marks:
            text, about = marks[kernel.header]
            found.append(on | {"kind": "match", "text": text, "about": about})
    return found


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
