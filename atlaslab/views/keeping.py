"""Letting go of a view that no output shows, so that only the user's own variables keep it."""

import gc
import threading
import weakref
from typing import Any

import ipywidgets
from IPython import get_ipython
from ipywidgets.widgets.widget import _instances

# By then the message that asked for this has been handled, and holds the view no more.
COLLECT_AFTER_SECONDS = 1.0


def hold(view: ipywidgets.Widget) -> None:
    """Keep the view until it is closed, as ipywidgets keeps every widget."""
    _instances[view.model_id] = view


def let_go(view: ipywidgets.Widget) -> None:
    """The view still answers for as long as it lives, and closes when it is collected."""
    _instances.pop(view.model_id, None)
    handler = weakref.WeakMethod(view._handle_msg)
    view.comm.on_msg(lambda message: (handle := handler()) and handle(message))
    if shell := get_ipython():
        _forget_result(shell, view)
    # A widget refers to itself, and Python may not look for such cycles for a long time.
    collection = threading.Timer(COLLECT_AFTER_SECONDS, gc.collect)
    collection.daemon = True
    collection.start()


def _forget_result(shell: Any, view: ipywidgets.Widget) -> None:
    """IPython keeps each cell's value as `Out[7]`, `_7` and, for a while, `_`."""
    results = shell.history_manager.output_hist
    numbers = [number for number, value in list(results.items()) if value is view]
    for number in numbers:
        del results[number]
    recent = [name for name in ("_", "__", "___") if getattr(shell.displayhook, name) is view]
    for names in (shell.user_ns, shell.user_ns_hidden):
        names.update({name: "" for name in recent if names.get(name) is view})
        for number in numbers:
            names.pop(f"_{number}", None)
    for name in recent:
        setattr(shell.displayhook, name, "")
    if getattr(shell.last_execution_result, "result", None) is view:
        shell.last_execution_result = None
