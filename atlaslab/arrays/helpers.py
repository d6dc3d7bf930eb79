"""Helpers that cannot be inlined are optimised by themselves."""

import types
from collections import Counter
from collections.abc import Callable
from typing import Any

from atlaslab.errors import AtlasError

# A closure that is made anew for every call is not worth reading again each time.
_MOST_CLOSURES = 4


class Helpers:
    """Gives the optimised form of whatever function a call turns out to be to."""

    def __init__(self, optimize: Callable[[Any, "Helpers"], Any]) -> None:
        self._optimize = optimize
        self._made: dict[Any, Any] = {}
        self._counts: Counter[types.CodeType] = Counter()

    def __call__(self, function: Any) -> Any:
        if type(function) is types.MethodType:
            return types.MethodType(self(function.__func__), function.__self__)
        if type(function) is not types.FunctionType:
            return function
        key = (function, function.__code__, id(function.__defaults__), id(function.__kwdefaults__))
        if key not in self._made:
            if self._counts[function.__code__] == _MOST_CLOSURES:
                return function
            self._counts[function.__code__] += 1
            try:
                self._made[key] = self._optimize(function, self)
            except AtlasError:
                self._made[key] = function
        return self._made[key]
