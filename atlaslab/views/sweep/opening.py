"""Finds what one point of a sweep was about, and the view for it."""

import pkgutil
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from atlaslab.views.base import View

# The later a step comes, the more its result says about the point.
_VIEWS: dict[str, tuple[str, dict[str, Any]]] = {
    "Run": ("explorer:explore", {}),
    "Kernels": ("explorer:explore", {}),
    "Kernel": ("explorer:explore", {}),
    "Frames": ("frames:explore_frames", {}),
    "Mapping": ("cgra:animate", {"simulate": False}),
}
_STEPS = {"run", "find_kernels", "mine_frames", "replace", "map_to_cgra"}


def view_of(result: object) -> View | None:
    if isinstance(result, View):
        return result
    if _rank(result) < 0:
        return None
    name, options = _VIEWS[type(result).__name__]
    view: View = pkgutil.resolve_name(f"atlaslab.views.{name}")(result, **options)
    return view


def main_result(function: Callable[..., Any], point: dict[str, Any]) -> object:
    """Call the function, and return the result of the latest step of ours that it took."""
    made: list[object] = [None]

    def on_call(frame: FrameType, event: str, value: Any) -> Any:
        if frame.f_code.co_name not in _STEPS:
            return None
        frame.f_trace_lines = False
        return on_return

    def on_return(frame: FrameType, event: str, value: Any) -> Any:
        if event == "return" and _rank(value) >= max(0, _rank(made[0])):
            made[0] = value
        return on_return

    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        function(**point)
    finally:
        sys.settrace(before)
    return made[0]


def _rank(result: object) -> int:
    kind = type(result)
    ours = kind.__module__.startswith("atlaslab.") and kind.__name__ in _VIEWS
    return list(_VIEWS).index(kind.__name__) if ours else -1
