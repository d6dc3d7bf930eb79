"""`%load_ext atlaslab` gives `%%atlas`, which explores the C, C++ or Python in its cell."""

import dataclasses
import os
import re
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from atlaslab.cli.options import ProgramCommand, Source, run_options, threshold_options
from atlaslab.errors import AtlasError, CompileError
from atlaslab.kernels.thresholds import Thresholds
from atlaslab.toolchain import cache
from atlaslab.toolchain.flags import split_words

if TYPE_CHECKING:
    from IPython import InteractiveShell

    from atlaslab.trace.run import Run
    from atlaslab.views.explorer import Explorer

_FILE_NAMES = {"c": "cell.c", "c++": "cell.cpp", "python": "cell.py"}
_LOOKS_LIKE_CPP = re.compile(
    r"^\s*(#\s*include\s*<[\w/]+>|template\s*<|(using\s+)?namespace\s+\w|class\s+\w+\s*[{:])", re.M
)
_LOOKS_LIKE_PYTHON = re.compile(r"^(def \w+\(|import \w|from [\w.]+ import )", re.M)


@click.command("%%atlas", cls=ProgramCommand)
@click.option("--language", "-x", type=click.Choice(list(_FILE_NAMES)), help="Told from the code.")
@run_options
@threshold_options
def _options(**options: Any) -> None:
    """Build, run and explore the C or C++ in this cell, with any further FILEs.

    A cell of Python ends with the call to be traced, and shares the notebook's variables.

    \b
    %%atlas -O0 --flags "-DN=64 -lz" --hot 100 -- first "second argument"
    """
    click.get_current_context().obj = options


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """What `%load_ext atlaslab` calls."""
    explorers: weakref.WeakValueDictionary[str, Explorer] = weakref.WeakValueDictionary()

    def atlas(line: str, cell: str) -> "Explorer | None":
        explorer = explore_cell(line, cell, shell.user_ns)
        # Running a cell again replaces its output, so the earlier explorer can go.
        cell_id = getattr(shell, "parent_header", {}).get("metadata", {}).get("cellId")
        if cell_id and explorer:
            if earlier := explorers.get(cell_id):
                earlier.close()
            explorers[cell_id] = explorer
        return explorer

    atlas.__doc__ = _options.get_help(click.Context(_options, info_name="%%atlas"))
    shell.register_magic_function(atlas, "cell")


def explore_cell(line: str, cell: str, names: dict[str, Any] | None = None) -> "Explorer | None":
    """`names` are the notebook's variables."""
    from atlaslab.views.explorer import Explorer

    try:
        # The cell stands as the first FILE.
        with _options.make_context("%%atlas", ["cell", *split_words(line)]) as context:
            _options.invoke(context)
    except click.exceptions.Exit:  # after --help
        return None
    except click.UsageError as error:
        raise AtlasError(
            f"{error.format_message()} The program's own arguments go after --. "
            "Run %%atlas? for the options."
        ) from None
    thresholds: Thresholds = context.obj["thresholds"]
    source, language = context.obj["source"], context.obj["language"]
    if language == "python" or (not language and _LOOKS_LIKE_PYTHON.search(cell)):
        run = _run_python(cell, source, {} if names is None else names)
    else:
        run = _run_cell(cell, source, language)
    return Explorer(run, **dataclasses.asdict(thresholds))


def _run_python(cell: str, source: Source, names: dict[str, Any]) -> "Run":
    from atlaslab.trace.python.script import call_in

    if source.files[1:]:
        raise AtlasError(f"Python takes no further files. Import {source.files[1]} in the cell.")
    function, values, keywords = call_in(_write(_FILE_NAMES["python"], cell), source.main, names)
    program = dataclasses.replace(source, main=None).program(function)
    return source.execute(program, *values, **keywords)


def _run_cell(cell: str, source: Source, language: str | None) -> "Run":
    """Try the likelier language, then the other. If neither compiles, the first says why."""
    guesses = ["c++", "c"] if _LOOKS_LIKE_CPP.search(cell) else ["c", "c++"]
    complaints = []
    for guess in [language] if language else guesses:
        file = _write(_FILE_NAMES[guess], cell)
        files = (file, *source.files[1:])
        # The notebook's folder is where a user keeps the headers that the cell includes.
        flags = (*source.flags, "-iquote .")
        try:
            return dataclasses.replace(source, files=files, flags=flags).run()
        except CompileError as error:
            complaints.append(str(error).replace(f"{file.parent}{os.sep}", ""))
    raise CompileError(complaints[0]) from None


def _write(name: str, cell: str) -> Path:
    # A comment takes the place of the magic's line, so that line numbers are the cell's.
    text = f"{'#' if name.endswith('.py') else '//'} %%atlas\n{cell}".encode()

    def make(folder: Path) -> None:
        (folder / name).write_bytes(text)

    return cache.entry(cache.digest("cell", name, text), make) / name
