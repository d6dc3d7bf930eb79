"""The views that are tabs of the explorer. Each is made when its tab is first opened.

A tab's function takes the kernels and the selection, and returns a view. That view's `follow`
is called with the same two whenever they have changed while it is showing.
"""

import pkgutil
import threading
from typing import Any

from atlaslab.kernels.kernel import Kernel, Kernels

TABS = {
    "Overview": "atlaslab.views.overview:tab",
    "Detectors": "atlaslab.views.compare:Detectors",
    "Dataflow": "atlaslab.views.dataflow:TaskGraph",
    "Frames": "atlaslab.views.frames:tab",
    "CGRA": "atlaslab.views.cgra.tab:CgraTab",
    "Tune": "atlaslab.views.tune:tab",
}


class Tabs:
    def __init__(self) -> None:
        self.views: dict[str, Any] = {}
        self._shown: dict[str, tuple[Kernels, Kernel | None]] = {}
        self._locks = {name: threading.Lock() for name in TABS}

    def show(self, name: str, kernels: Kernels, selection: Kernel | None) -> Any:
        with self._locks[name]:
            if name not in self.views:
                self.views[name] = pkgutil.resolve_name(TABS[name])(kernels, selection)
            elif self._shown[name] != (kernels, selection):
                self.views[name].follow(kernels, selection)
            self._shown[name] = kernels, selection
            return self.views[name]
