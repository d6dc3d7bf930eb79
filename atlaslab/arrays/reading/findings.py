"""What one reading of a region leaves to the next, which starts when more is known."""

import types
from dataclasses import dataclass, field, replace
from typing import Any

from atlaslab.arrays.inputs import Inputs
from atlaslab.arrays.kinds import (
    Conflict,
    Kind,
    Tuple,
    join,
)


class RetryError(Exception):
    """More is known of a list now, so reading starts again."""


class SignatureError(RetryError):
    """More is known of a recursive function."""


class Lists:
    """What each list holds, as far as is known. Lists that share a variable share a site."""

    PYTHON = "python"

    def __init__(self) -> None:
        self.items: dict[int, Any] = {}
        self._sites: dict[Any, int] = {}

    def site(self, syntax: Any) -> int:
        return self._sites.setdefault((syntax.lineno, syntax.col_offset), len(self._sites))

    def item(self, site: int) -> Kind:
        return _without_values(self.items.get(site))

    def widen(self, site: int, item: Any) -> None:
        old = self.items.get(site)
        if old is not None and item is not None:
            item = self.PYTHON if self.PYTHON in (old, item) else join(old, item)
        item = self.PYTHON if item == Conflict() else item
        if item is not None and item != old:
            self.items[site] = item
            raise RetryError

    def unite(self, first: int, second: int) -> None:
        self._sites = {key: first if site == second else site for key, site in self._sites.items()}
        self.widen(first, self.items.get(second))
        raise RetryError


@dataclass
class Findings:
    inputs: Inputs
    lists: Lists = field(default_factory=Lists)
    recursive: set[types.CodeType] = field(default_factory=set)
    signatures: dict[types.FunctionType, dict[str, Any]] = field(default_factory=dict)


def _without_values(kind: Kind) -> Kind:
    if isinstance(kind, Tuple):
        return Tuple(tuple(map(_without_values, kind.items)))
    return kind and replace(kind, value=None)
