"""The values of C expressions on a call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.outlining.call import Call, from_arguments
from atlaslab.outlining.parameters import Parameter

if TYPE_CHECKING:
    from atlaslab.outlining.outlined import Outline

_RESULTS = Parameter("atlaslab_results", "double *", "", True, np.dtype("f8"), written=True)
# Puts the results far below the memory of any call.
_SHIFT = 0x8_0000_0000


def evaluate(
    outline: Outline, call: Call, features: Mapping[str, str], prelude: str
) -> dict[str, float]:
    """Runs a function that has one more parameter, for the results."""
    wider = replace(outline, parameters=(*outline.parameters, _RESULTS))
    lines = [f"  {_RESULTS.name}[{at}] = ({text});\n" for at, text in enumerate(features.values())]
    built = wider.build(f"{outline.prelude}{prelude}\n{wider.signature} {{\n{''.join(lines)}}}\n")
    extra = from_arguments([_RESULTS], {_RESULTS.name: np.zeros(len(features))})
    segment, address = extra.segments[0], extra.address(_RESULTS.name) - _SHIFT
    segments = (*call.segments, segment._replace(address=segment.address - _SHIFT))
    both = replace(
        call,
        parameters=wider.parameters,
        addresses={**call.addresses, _RESULTS.name: address},
        allocations={_RESULTS.name: (address, 8 * len(features))},
        segments=tuple(sorted(segments, key=lambda each: each.address)),
    )
    result = wider.run(built, both)
    if result.after is None:
        raise AtlasError(
            f"On {call!r}, the features' code {result.problem}. Check their subscripts."
        )
    return dict(zip(features, result.after.array(_RESULTS.name).tolist(), strict=True))
