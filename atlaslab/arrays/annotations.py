"""Stand-ins for arguments, from annotations that say enough to compile before the first call."""

import inspect
import typing
from typing import Any

import numba
import numpy as np

from atlaslab.arrays.kinds import CLASSES


def examples(function: Any, parameters: list[str]) -> tuple[Any, ...] | None:
    """A value for each parameter, or None if any annotation leaves a dtype or ndim open."""
    try:
        annotations = inspect.get_annotations(function, eval_str=True)
    except (NameError, AttributeError, SyntaxError, TypeError):
        return None
    values = tuple(_example(annotations.get(name)) for name in parameters)
    return values if values and all(value is not None for value in values) else None


def _example(annotation: Any) -> Any:
    if isinstance(annotation, numba.types.Array):
        order: Any = "F" if annotation.layout == "F" else "C"
        return np.ones((2,) * annotation.ndim, str(annotation.dtype), order)
    if isinstance(annotation, numba.types.Number | numba.types.Boolean):
        return np.dtype(str(annotation)).type(11)
    if any(annotation is cls for cls in CLASSES):
        return annotation(11)
    if typing.get_origin(annotation) is np.ndarray and len(typing.get_args(annotation)) == 2:
        axes, (element, *_) = (
            typing.get_args(each) or (None,) for each in typing.get_args(annotation)
        )
        if None not in axes and ... not in axes and element in CLASSES:
            return np.ones((2,) * len(axes), element)
    return None
