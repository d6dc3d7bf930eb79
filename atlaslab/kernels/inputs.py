"""The `inputs` of a search that tries a kernel on several runs of its program."""

from collections.abc import Iterable

from atlaslab.errors import AtlasError
from atlaslab.toolchain.flags import split_words
from atlaslab.trace.launch import invocation_of
from atlaslab.trace.run import Run

Input = tuple[str, ...] | Run | None


def read_inputs(inputs: object) -> list[Input]:
    """Each input as its arguments or as a run. None stands for the kernel's own run."""
    if inputs is None:
        return [None]
    listed = isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes | dict)
    if not listed or not (given := list(inputs)):  # type: ignore[call-overload]
        raise AtlasError(
            f'inputs is {inputs!r}. Give a list of argument lists, as in [["64"], ["1000"]].'
        )
    return list(dict.fromkeys(map(_read_input, given)))


def _read_input(given: object) -> Input:
    if isinstance(given, Run):
        return given
    words = split_words(given) if isinstance(given, str) else [given]
    return invocation_of(words, (), None, None, None).args
