"""How a result gets its rich display without importing the views."""

import importlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, overload

Item = TypeVar("Item")


class Displayed:
    """A result that a notebook draws with `atlaslab.views.display`."""

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Any:
        return importlib.import_module("atlaslab.views.display").mimebundle(self)


class Listed(Displayed, Sequence[Item]):
    """A result that is a sequence of its `_items`."""

    @property
    @abstractmethod
    def _items(self) -> Sequence[Item]: ...

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | Sequence[Item]:
        return self._items[index]

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Item]:
        return iter(self._items)
