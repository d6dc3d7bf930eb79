"""A frozen function as a `Build`, for arguments of given types."""

import ast
import os
import pickle
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import numba

from atlaslab import progress
from atlaslab.errors import CompileError
from atlaslab.toolchain import cache
from atlaslab.toolchain.build import Build
from atlaslab.toolchain.process import messages, run_tool
from atlaslab.toolchain.python.freezing import Frozen
from atlaslab.toolchain.python.linkage import Linkage
from atlaslab.toolchain.python.splitting import processor
from atlaslab.toolchain.unit import Extent

# Numba only translates. The optimising is ours, so that the user's loops are kept.
_SETTINGS = {
    "NUMBA_OPT": "0",
    "NUMBA_DEBUGINFO": "0",
    "NUMBA_DISABLE_JIT": "0",
    "NUMBA_COLOR_SCHEME": "no_color",
    "OPENBLAS_NUM_THREADS": "1",
}
# The worker is brief, so its time goes neither to collecting garbage nor to tidying up.
_START = (
    f"import gc, os, sys; gc.disable(); from {__package__} import worker; "
    "worker.main(sys.argv[1]); os._exit(0)"
)
_PLACE = re.compile(r'File "([^"]+)", line (\d+)|at (\S.*?) \((\d+)\)$', re.M)
_NOISE = re.compile(r"Failed in \w+ mode|During: |File \"|<source missing|Traceback")
_MOST_LINES = 5


def build_function(frozen: Frozen, kinds: tuple[Any, ...], opt: int) -> tuple[Build, Linkage]:
    """`kinds` are Numba's types of the arguments."""
    request = cloudpickle.dumps((frozen.pickled, kinds, opt))

    def make(folder: Path) -> None:
        (folder / "request").write_bytes(request)
        command = [sys.executable, "-P", "-c", _START, str(folder)]
        # Classes of the arguments may be in modules that only this process's path finds.
        path = os.pathsep.join(entry or "." for entry in sys.path)
        with progress.step(f"Compiling {frozen.name} with Numba"):
            result = run_tool(command, env=_SETTINGS | {"PYTHONPATH": path})
        if result.returncode:
            said = re.sub(r"(?m)^  .*", "", messages(result)) or f"It died ({result.returncode})."
            raise _refusal(frozen, kinds, said)
        (folder / "request").unlink()

    makers = (file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    # A type's pickle holds a number that differs from one process to the next.
    described = [(kind, cloudpickle.dumps(getattr(kind, "instance_class", None))) for kind in kinds]
    versions = (sys.version, numba.__version__, processor(), *makers)
    key = cache.digest("python", frozen.pickled, described, opt, *versions, *frozen.texts.values())
    answer = pickle.loads((cache.entry(key, make) / "answer").read_bytes())
    if isinstance(answer, str):
        raise _refusal(frozen, kinds, answer)
    ir, plumbing, linkage = answer
    files = tuple(map(Path, frozen.texts))
    loops = tuple(each for file, text in frozen.texts.items() for each in _extents(file, text))
    sources = (Path(frozen.file),)
    parts = (frozen.name, opt, sources, files, (), key, ir, frozen.texts, loops)
    return Build(*parts, plumbing=plumbing), linkage


def _extents(file: str, text: str) -> Iterator[Extent]:
    """Where loops may be: at `for` and `while`, and in any statement that works on an array."""
    try:
        # IPython's own syntax, outside the function, must not hide its loops.
        tree = ast.parse(re.sub(r"(?m)^[%!?].*", "", text))
    except SyntaxError:
        return
    for node in ast.walk(tree):
        simple = isinstance(node, ast.stmt) and not hasattr(node, "body")
        found: Any = node.test if isinstance(node, ast.If) else node
        if simple or isinstance(node, ast.For | ast.While | ast.If):
            yield file, found.lineno, 0, found.end_lineno, 0


def _refusal(frozen: Frozen, kinds: tuple[Any, ...], said: str) -> CompileError:
    """Numba's reason, without its list of everything that it tried, at the user's line."""
    reason = said.partition("There are ")[0].partition("\nFile ")[0]
    lines = [line.strip() for line in reason.splitlines() if not _NOISE.match(line.strip())]
    where = ""
    for found in _PLACE.finditer(said):
        file = os.path.abspath(found[1] or found[3])  # noqa: PTH100
        line, source = int(found[2] or found[4]), frozen.texts.get(file, "").splitlines()
        if 0 < line <= len(source):
            where = f"{Path(file).name}:{line}: {source[line - 1].strip()}\n"
            break
    explained = "\n".join([line for line in lines if line][:_MOST_LINES])
    return CompileError(
        f"Numba cannot compile {frozen.name}({', '.join(map(str, kinds))}).\n{where}{explained}\n"
        "Keep to the Python and NumPy that numba.njit supports, and do the rest outside."
    )
