"""The base class of every view. Its other half is extension/src/widgets/common/view.ts."""

import functools
import logging
import math
import os
import uuid
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import anywidget
import comm
import ipywidgets
import traitlets
from IPython import get_ipython

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.files import write_file
from atlaslab.views import export, keeping
from atlaslab.views.jobs import Jobs
from atlaslab.views.payload import pack

VIEW_MIME = "application/vnd.atlaslab.view+json"
WIDGET_MIME = "application/vnd.jupyter.widget-view+json"

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])

# Most requests are over at once, and each message on their progress would slow JupyterLab down.
_PROGRESS_DELAYS = {"slow": 0.15, "latest": 0.15, "quiet": math.inf}

_log = logging.getLogger(__name__)


def _marker(kind: str) -> Callable[[Method], Method]:
    def mark(method: Method) -> Method:
        method._request_kind = kind  # type: ignore[attr-defined]
        return method

    return mark


request = _marker("quick")
"""Lets the browser call a method, with keyword arguments."""
slow_request = _marker("slow")
"""The same, in the background, with progress and a Cancel button."""
quiet_request = _marker("quiet")
"""In the background with no progress, for trimmings that nobody is waiting for."""
latest_request = _marker("latest")
"""A slow request that also cancels any earlier call of the same method."""


def in_words(error: BaseException) -> str:
    if isinstance(error, AtlasError):
        return str(error)
    _log.error("A view failed", exc_info=error)
    return f"This failed, which is a bug in AtlasLab. {type(error).__name__}: {error}"


class View(anywidget.AnyWidget):
    """A live widget that also has a static picture, and saves itself as SVG, PNG or HTML."""

    bundle: ClassVar[str]
    """The folder under extension/src/widgets/ that holds the front end."""

    title = traitlets.Unicode("AtlasLab").tag(sync=True)
    error = traitlets.Unicode().tag(sync=True)
    # No Layout by default, since each is a second widget that outlives this one.
    layout = traitlets.Instance(ipywidgets.Layout, allow_none=True).tag(
        sync=True, **ipywidgets.widget_serialization
    )
    _id = traitlets.Unicode().tag(sync=True)
    _status = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)
    _esm = traitlets.Unicode().tag(sync=True)
    _css = traitlets.Unicode().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        self._jobs = Jobs(functools.partial(self.set_trait, "_status"))
        self._adopted: list[View] = []
        identity = uuid.uuid4().hex
        if _in_batch():
            # With no browser to serve, a real channel would only get the widget's code and state
            # saved in the notebook, and nbconvert would then show that instead of the picture.
            traits["comm"] = comm.DummyComm(comm_id=identity, primary=False)
        super().__init__(model_id=identity, _id=identity, **traits)
        # ipykernel 7.4 hands the browser's messages to the shell that last wrote to the view, where
        # they wait for a running cell. Without this hook they go to the subshell that they name.
        self.comm._reply_subshell_for = None

    @traitlets.default("_esm")
    def _read_script(self) -> str:
        return export.read_bundle(f"{self.bundle}.js")

    @traitlets.default("_css")
    def _read_style(self) -> str:
        return export.read_bundle(f"{self.bundle}.css")

    # What a view supplies

    def to_svg(self) -> str:
        """The view as it stands, as a picture in plain colours with a width and a height."""
        raise NotImplementedError

    def offline_requests(self) -> Iterable[tuple[str, dict[str, Any]]]:
        """The requests, with their arguments, whose answers go into a saved page."""
        return ()

    def offline_state(self) -> dict[str, Any]:
        """Traits that a saved page has in addition to, or in place of, the live ones."""
        return {}

    def release(self) -> None:
        """Let go of large values. Called once, on closing."""

    # Export

    @slow_request
    def to_html(self) -> str:
        """The view as one interactive page that works offline."""
        views, stored = [self], []
        with progress.step("Saving the page") as step:
            for view in views:
                answers = [view._stored_answer("to_svg", {})]
                for name, args in view.offline_requests():
                    answers.append(view._stored_answer(name, args))
                    step.advance()
                state = view.get_state() | view.offline_state()
                state |= {"_offline": True, "_status": None, "error": ""}
                stored.append({"state": state, "answers": answers})
                views += [child for child in view._adopted if child.comm]
        return export.offline_page(self.title, self.to_svg(), stored)

    def save_html(self, path: str | os.PathLike[str]) -> Path:
        """Write the view as one interactive page that works offline."""
        return write_file(path, self.to_html().encode())

    def save_svg(self, path: str | os.PathLike[str]) -> Path:
        return write_file(path, self.to_svg().encode())

    def save_png(self, path: str | os.PathLike[str], scale: float = 2) -> Path:
        return write_file(path, export.svg_to_png(self.to_svg(), scale))

    def _stored_answer(self, name: str, args: dict[str, Any]) -> dict[str, Any]:
        text, buffers = pack(getattr(self, name)(**args))
        encoded = [export.to_base64(buffer) for buffer in buffers]
        return {"request": name, "args": args, "json": text, "buffers": encoded}

    # Talking to the browser

    def emit(self, event: str, value: Any = None) -> None:
        """Send a value to the front end's `view.on(event, ...)`."""
        self._send_value({"event": event}, value)

    def background(self, work: Callable[[], T], key: Hashable = None) -> Future[T]:
        """Run `work` on a thread, showing its progress and any error in the view.

        It cancels earlier work with the same `key`.
        """

        def show_failure(done: Future[T]) -> None:
            if not done.cancelled() and (error := done.exception()):
                self.error = in_words(error)

        self.error = ""
        future = self._jobs.start(work, key)
        future.add_done_callback(show_failure)
        return future

    def adopt(self, child: "View") -> str:
        """Close and save `child` with this view. Returns its name for `view.embed`."""
        self._adopted = [view for view in self._adopted if view.comm and view is not child]
        self._adopted.append(child)
        return f"anywidget:{child._id}"

    def _handle_custom_msg(self, content: dict[str, Any], buffers: list[bytes]) -> None:
        if content.get("cancel"):
            self._jobs.cancel()
        elif "shown" in content:
            (keeping.hold if content["shown"] else keeping.let_go)(self)
        elif "request" in content:
            self._answer(content["id"], content["request"], content["args"])
        else:
            super()._handle_custom_msg(content, buffers)

    def _answer(self, request_id: str, name: str, args: dict[str, Any]) -> None:
        method = getattr(type(self), name, None)
        kind = "slow" if name == "to_svg" else getattr(method, "_request_kind", None)

        def reply(result: Callable[[], Any]) -> None:
            try:
                self._send_value({"id": request_id}, result())
            except (CancelledError, KeyboardInterrupt):
                self.send({"id": request_id, "error": ""})
            except Exception as error:
                self.send({"id": request_id, "error": in_words(error)})

        def work() -> Any:
            if method is None or kind is None:
                raise AtlasError(f"This view has no request named {name!r}. Reload the page.")
            return method(self, **args)

        if kind in _PROGRESS_DELAYS:
            key = name if kind == "latest" else None
            future = self._jobs.start(work, key, _PROGRESS_DELAYS[kind])
            future.add_done_callback(lambda done: reply(done.result))
        else:
            reply(work)

    def _send_value(self, header: dict[str, str], value: Any) -> None:
        text, buffers = pack(value)
        self.send(header | {"json": text}, buffers)

    def close(self) -> None:
        """Stop the view's work and free its memory. Its displays fall back to the picture."""
        if self.comm is None:
            return
        self._jobs.cancel()
        while self._adopted:
            self._adopted.pop().close()
        super().close()
        self.release()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.title}>"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return {
            "text/plain": repr(self),
            "image/svg+xml": self.to_svg(),
            WIDGET_MIME: {"version_major": 2, "version_minor": 1, "model_id": self._id},
            # Our JupyterLab plug-in takes this one, and chooses between the two above.
            VIEW_MIME: {"id": self._id, "title": self.title},
        }


def _in_batch() -> bool:
    """Whether a tool such as nbconvert, rather than a person, is running the current cell."""
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel is not None and kernel.get_parent().get("content", {}).get("allow_stdin") is False
