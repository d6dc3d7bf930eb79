from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import atlaslab as al
from atlaslab.cgra.architecture import PRESETS
from atlaslab.cgra.map import SECONDS
from atlaslab.cgra.subjects import hottest_frame, innermost
from atlaslab.cli.common import array_from, kernel_at, kernel_option
from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.kernels.thresholds import Thresholds

if TYPE_CHECKING:
    from atlaslab.cgra import Dfg, Mapping


@click.command("cgra", cls=ProgramCommand)
@run_options
@threshold_options
@click.option("--array", "-a", help=f"ROWSxCOLS, a JSON file, or one of {', '.join(PRESETS)}.")
@click.option("--disable", multiple=True, metavar="ROW,COL", help="Take a tile away.")
@kernel_option("Map this kernel, by its index.")
@click.option("--frame", type=click.IntRange(1), metavar="N", help="Map a frame of N paths.")
@click.option("--all", "every", is_flag=True, help="Map every innermost loop that can be.")
@click.option("--unroll", default=1, show_default=True, help="Iterations in one of the graph.")
@click.option("--seed", default=0, show_default=True, help="Of the search.")
@click.option("--seconds", default=SECONDS, show_default=True, help="The limit for a mapping.")
@click.option("--exact", is_flag=True, help="Let a solver close any gap to the bound.")
@click.option("--simulate", is_flag=True, help="Run the program again, and check the array by it.")
@click.option("--json", "as_json", is_flag=True, help="Print each mapping as a line of JSON.")
@click.option("--output", "-o", type=Path, help="Save the animation as .html, .gif or .svg.")
@click.option("--search", is_flag=True, help="Animate the search instead of the execution.")
def command(
    source: Source,
    thresholds: Thresholds,
    array: str | None,
    disable: tuple[str, ...],
    kernel: int | None,
    frame: int | None,
    every: bool,
    unroll: int,
    simulate: bool,
    as_json: bool,
    output: Path | None,
    search: bool,
    **options: Any,
) -> None:
    """Map the hottest loop of a program, or a graph in a .json file, onto a CGRA.

    With --simulate, the exit status is 1 if the array and the CPU disagree.
    """
    if every and (output or frame):
        raise click.UsageError(
            "--all maps many loops, so it goes with neither --output nor --frame."
        )
    if output:
        from atlaslab.views.cgra.view import movie_suffix

        movie_suffix(output)
    cgra = array_from(array or ("deepframe" if frame else "mesh4")).without(*map(_tile, disable))
    sound = True
    for graph in _graphs(source, thresholds, kernel, frame, every, unroll):
        try:
            mapping = al.map_to_cgra(graph, cgra, **options)
        except al.AtlasError as error:
            if not every:
                raise
            click.echo(f"{error}\n", err=True)
            continue
        click.echo(mapping.to_json() if as_json else _report(mapping, table=not every))
        if simulation := mapping.simulate() if simulate else None:
            click.echo(simulation.summary + "\n" * every, err=as_json)
            sound &= simulation.matches_native
        if output:
            from atlaslab.views.cgra import animate

            view = animate(simulation or mapping, simulate=False)
            view.mode = "search" if search else "execution"
            click.echo(f"Saved {view.save(output)}", err=True)
    if not sound:
        raise SystemExit(1)


def _tile(text: str) -> tuple[int, int]:
    try:
        row, col = map(int, text.split(","))
    except ValueError:
        raise al.AtlasError(f"--disable {text} names no tile. Write it as ROW,COL.") from None
    return row, col


def _graphs(
    source: Source,
    thresholds: Thresholds,
    index: int | None,
    frame: int | None,
    every: bool,
    unroll: int,
) -> Iterator[Dfg]:
    from atlaslab.cgra.extract import graph_of, survey

    if all(_is_graph(file) for file in source.files):
        if index is not None or frame or unroll != 1:
            raise click.UsageError("--kernel, --frame and --unroll need a program, not a graph.")
        yield from map(al.read_dfg, source.files)
        return
    run = source.run()
    kernels = al.find_kernels(run, **thresholds.used())
    chosen = None if index is None else kernel_at(kernels, index)
    if frame:
        yield graph_of(hottest_frame(chosen or run, frame), unroll)
    elif chosen and not every:
        yield graph_of(chosen, unroll)
    else:
        mapped = False
        for kernel in innermost(kernels, chosen):
            if mapped and not every:
                return
            _, graph, problem = survey([kernel])[0]
            if graph:
                yield graph if unroll == 1 else graph_of(kernel, unroll)
                mapped = True
            else:
                click.echo(f"Cannot map kernel {kernel.index}. {problem}\n", err=True)
        if not mapped:
            raise al.AtlasError(
                "No kernel is a loop that can be mapped. Try --frame 2, or a lower --hot."
            )


def _is_graph(file: Path) -> bool:
    return file.suffix.lower() == ".json" and file.name.lower() != "compile_commands.json"


def _report(mapping: Mapping, table: bool) -> str:
    graph = mapping.graph
    timing = (
        f"{mapping.ii} cycles" if graph.once else f"interval {mapping.ii}, length {mapping.length}"
    )
    lines = [
        f"{graph.name}: {len(graph.nodes)} operations on the {mapping.cgra}, {timing}",
        mapping.limit,
    ]
    if table and mapping.ii <= 12:
        from atlaslab.views.cgra.film import short_name

        rows: dict[tuple[int, int], list[str]] = {}
        for node, place in zip(graph.nodes, mapping.places, strict=True):
            rows.setdefault(place.tile, ["·"] * mapping.ii)[place.cycle % mapping.ii] = short_name(
                node
            )
        cells = [["tile", *map(str, range(mapping.ii))]]
        cells += [[f"{row},{col}", *ops] for (row, col), ops in sorted(rows.items())]
        lines += ["", *("".join(f"{cell:9}" for cell in row).rstrip() for row in cells), ""]
    if graph.origin:
        lines.append(mapping.cost().summary)
    return "\n".join(lines)
