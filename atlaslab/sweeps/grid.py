"""The points of a sweep."""

import difflib
import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from atlaslab.errors import AtlasError

MAX_POINTS = 1_000_000
ERROR = "error"
"""The column that says why a point failed."""

Choice = tuple[int, ...]
"""A point, as the position of its value on each axis."""
Axes = dict[str, list[Any]]

_EXAMPLE = 'such as {"hot": [64, 512], "recur": [0.5, 0.9]}'


@dataclass(frozen=True)
class Grid:
    axes: Axes
    choices: list[Choice]


def point_at(axes: Axes, choice: Choice) -> dict[str, Any]:
    return {name: values[at] for (name, values), at in zip(axes.items(), choice, strict=True)}


def grid_of(given: Any) -> Grid:
    """Every combination of a dictionary's lists, or just the points of a list or a table."""
    if hasattr(given, "columns"):
        given = given.to_dict("records")
    if isinstance(given, Mapping):
        grid = _product({name: _values(values) for name, values in given.items()})
    else:
        grid = _listed(_values(given))
    for name, values in grid.axes.items():
        if not isinstance(name, str) or name == ERROR:
            raise AtlasError(
                f"A parameter cannot be called {name!r}. Use any string but {ERROR!r}, "
                "which is the column for failures."
            )
        if not values:
            raise AtlasError(f"The grid has no values for {name}. Give it at least one.")
    if not grid.axes:
        raise AtlasError(f"The grid has no parameters. Give a dictionary of lists, {_EXAMPLE}.")
    return grid


def check_call(function: Callable[..., Any], names: Iterable[str]) -> None:
    """Refuse at once what would otherwise fail at every point."""
    if not callable(function):
        raise AtlasError(f"{function!r} is not a function. Call al.sweep(function, grid).")
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-in functions have none.
        return
    try:
        signature.bind(**dict.fromkeys(names))
    except TypeError as error:
        unknown = [name for name in names if name not in signature.parameters]
        close = unknown and difflib.get_close_matches(unknown[0], signature.parameters, 1)
        advice = f" Did you mean {close[0]!r}?" if close else ""
        raise AtlasError(
            f"The function takes {signature}, and cannot be called with the grid's names as "
            f"keywords ({', '.join(names)}): {error}.{advice}"
        ) from None


def _values(given: Any) -> list[Any]:
    if getattr(given, "ndim", None) == 1:
        given = given.tolist()
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        return [given]
    if isinstance(given, set | frozenset):
        return sorted(given, key=lambda value: (len(repr(value)), repr(value)))
    values = list(itertools.islice(given, MAX_POINTS + 1))
    _limit(len(values))
    return values


def _product(axes: Axes) -> Grid:
    _limit(math.prod(map(len, axes.values())))
    return Grid(axes, list(itertools.product(*(range(len(each)) for each in axes.values()))))


def _listed(points: list[Any]) -> Grid:
    for point in points:
        if not isinstance(point, Mapping) or point.keys() != points[0].keys():
            raise AtlasError(
                f"{point!r} is not a point of the grid. Give a dictionary of lists, {_EXAMPLE}, "
                "or a list of dictionaries that all have the same keys."
            )
    axes = {name: [point[name] for point in points] for name in (points[0] if points else ())}
    return Grid(axes, [(at,) * len(axes) for at in range(len(points))])


def _limit(points: int) -> None:
    if points > MAX_POINTS:
        raise AtlasError(f"The grid has over {MAX_POINTS:,} points. Sweep a coarser one.")
