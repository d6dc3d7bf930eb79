"""Flags that mean the same in several verbs, and the values that they name."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import atlaslab as al

if TYPE_CHECKING:
    from atlaslab.cli.options import Callback

_MOST_OUTLINED = 30

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
input_option = click.option(
    "--input", "-i", "inputs", multiple=True, help='One run\'s arguments: -i "64 3".'
)
array_option = click.option(
    "--array", "-a", help="The CGRA: ROWSxCOLS, a JSON file, or a preset such as mesh8."
)
knowledge_file_option = click.option(
    "--knowledge",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Another knowledge base than yours.",
)


def base_options(command: Callback) -> Callback:
    """Adds --knowledge and --no-knowledge; passes what the API takes as `knowledge`."""

    @knowledge_file_option
    @click.option("--no-knowledge", is_flag=True, help="Neither read nor write one.")
    @functools.wraps(command)
    def gathered(knowledge: Path | None, no_knowledge: bool, **options: Any) -> None:
        command(knowledge=not no_knowledge and (knowledge or True), **options)

    return gathered


def array_from(text: str) -> al.Cgra:
    rows, _, cols = text.lower().replace("×", "x").partition("x")
    if rows.isdecimal() and cols.isdecimal():
        return al.Cgra(int(rows), int(cols))
    return al.Cgra.load(text) if Path(text).suffix else al.Cgra.preset(text)


def kernel_option(
    about: str = "Its index; by default the largest that can be outlined.",
) -> Callable[[Callback], Callback]:
    return click.option("--kernel", "-k", type=click.IntRange(0), metavar="N", help=about)


def kernel_at(kernels: al.Kernels, index: int | None) -> al.Kernel:
    """The one that --kernel names, or else the largest."""
    if index is not None and index >= len(kernels):
        raise al.AtlasError(
            f"There is no kernel {index}. `atlaslab kernels` lists those there are."
        )
    if not kernels:
        raise al.AtlasError("This run has no kernel. Give it a larger input, or lower --hot.")
    return max(kernels.roots, key=lambda each: each.share) if index is None else kernels[index]


def outlinable_at(kernels: al.Kernels, index: int | None) -> al.Kernel:
    """The one that --kernel names, or else the largest that can be made a function."""
    from atlaslab.kernels.export import printable
    from atlaslab.outlining import NotOutlinable

    if index is not None or not kernels:
        return kernel_at(kernels, index)
    refusals = []
    for kernel in sorted(kernels, key=lambda each: (-each.share, each.depth))[:_MOST_OUTLINED]:
        try:
            al.outline(kernel)
        except NotOutlinable as refusal:
            refusals.append(refusal)
            continue
        if refusals:
            taken = f"kernel {kernel.index}, {printable(kernel.name)} ({kernel.share:.0%})"
            click.echo(f"Taking {taken}, the largest that can be outlined.", err=True)
        return kernel
    raise refusals[0]


def pairs(option: str, given: Iterable[str], form: str) -> dict[str, str]:
    """The names and values of a repeated option. `form` shows how one is written."""
    found = {}
    for each in given:
        name, equals, value = each.partition("=")
        if not (name.strip() and equals):
            raise al.AtlasError(f"{option} {each} needs a name and a value. Write it as {form}.")
        found[name.strip()] = value
    return found


def named_numbers(option: str, given: Iterable[str]) -> dict[str, float]:
    found = {}
    for name, value in pairs(option, given, "NAME=NUMBER").items():
        try:
            found[name] = float(value)
        except ValueError:
            raise al.AtlasError(
                f"{option} {name}={value} has no number. Write it as NAME=NUMBER."
            ) from None
    return found
