"""How a result gets its rich display without importing the views."""

import importlib
from typing import Any


class Displayed:
    """A result that a notebook draws with `atlaslab.views.display`."""

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Any:
        return importlib.import_module("atlaslab.views.display").mimebundle(self)
