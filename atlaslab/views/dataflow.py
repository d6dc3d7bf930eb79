"""The task graph: kernels, and the bytes that pass between them."""

from collections.abc import Iterator
from typing import Any

import traitlets

from atlaslab.errors import AtlasError
from atlaslab.kernels.dataflow import Dataflow, KernelMemory
from atlaslab.kernels.find import find_kernels
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.trace.run import Run
from atlaslab.views.base import View, slow_request
from atlaslab.views.panes import Request
from atlaslab.views.tasks import Scene, first_opened, task_figure, task_scene

_NO_MEMORY = "This run did not record memory."
_MOST_SAVED_SCENES = 16


def display(graph: Dataflow) -> "TaskGraph":
    return TaskGraph(graph.kernels, depth=graph.graph["depth"])


class TaskGraph(View):
    """Kernels that open and close, with their footprints, dependences and flows.

    For a run without memory, it offers to run the program again.
    """

    bundle = "dataflow"

    # Counts changes of the kernels, whose indices mean something else after each.
    revision = traitlets.Int().tag(sync=True)
    opened: Any = traitlets.List(traitlets.Int(), None, allow_none=True).tag(sync=True)
    selected = traitlets.Int(None, allow_none=True).tag(sync=True)

    def __init__(
        self, kernels: Kernels, selection: Kernel | None = None, depth: int | None = None
    ) -> None:
        self._again: Run | None = None
        self._memory: KernelMemory | None = None
        self._given = kernels
        super().__init__(title=f"Dataflow of {kernels.run.name}", opened=None)
        if depth is not None:
            self.opened = [k.index for k in kernels if k.depth < depth and k.children]
        self.follow(kernels, selection)

    @property
    def kernels(self) -> Kernels:
        """Those that are drawn: of the second run, if there has been one."""
        memory = self._measured()
        return self._given if memory is None else memory.kernels

    @property
    def selection(self) -> Kernel | None:
        return None if self.selected is None else self.kernels[self.selected]

    def follow(self, kernels: Kernels, selection: Kernel | None) -> None:
        with self.hold_sync():
            if kernels is not self._given:
                self._given, self._memory, self.opened = kernels, None, None
                self.revision += 1
            same = (k for k in self.kernels if selection and k.header == selection.header)
            self.selected = next(
                (k.index for k in same if selection and k.name == selection.name), None
            )

    def as_code(self) -> str:
        if self._given.run.memory is not None:
            return "al.dataflow(kernels)"
        return "# With memory=True in program.run above: al.dataflow(kernels)"

    @slow_request
    def scene(self, revision: int, opened: list[int] | None) -> Scene:
        """`revision` only tells the browser's requests apart."""
        memory = self._measured()
        if memory is None:
            return {"note": _NO_MEMORY, "rerun": self._given.run.program is not None}
        opened = first_opened(memory.kernels) if opened is None else opened
        parents = memory.kernels.parents.tolist()
        return task_scene(memory, opened) | {"opened": opened, "parents": parents}

    @slow_request
    def run_again(self) -> None:
        run = self._given.run
        if run.program is None:
            raise AtlasError(
                "A saved run is never run again. Load its sources and use memory=True."
            )
        # A program that was stopped may never end by itself.
        timeout = run.seconds if run.timed_out or run.interrupted else None
        again = run.program.invoke(run.invocation, timeout, memory=True)
        if not again.interrupted:
            self._again, self.selected = again, None
            self.revision += 1

    def _measured(self) -> KernelMemory | None:
        given, memory = self._given, self._memory
        if memory is None and (self._again or given.run.memory is not None):
            kernels = find_kernels(self._again, **given.thresholds.used()) if self._again else given
            memory = KernelMemory(kernels)
            if given is self._given:
                self._memory = memory
        return memory

    def to_svg(self) -> str:
        empty: dict[str, Any] = {"tasks": [], "flows": [], "boxes": [], "width": 0, "height": 10}
        return task_figure(empty | self.scene(self.revision, self.opened)).document()

    def offline_requests(self) -> Iterator[Request]:
        """This scene, and those that one or more clicks on the larger kernels lead to."""
        waiting = [self.opened]
        for opened in waiting:  # It grows as we go.
            yield "scene", {"revision": self.revision, "opened": opened}
            scene = self.scene(self.revision, opened)
            for task in scene.get("tasks", ()):
                toggled = sorted({*scene["opened"]} ^ {task["index"]})
                if (
                    task["children"]
                    and toggled not in waiting
                    and len(waiting) < _MOST_SAVED_SCENES
                ):
                    waiting.append(toggled)

    def release(self) -> None:
        self._again = self._memory = None
        del self._given
