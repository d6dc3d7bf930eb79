"""Every feature through the API, the magic and the command line, on a small and a large program.

python -m benchmarks.interfaces [PART...]
"""

import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.interfaces.features import FEATURES, SUBJECTS, Subject
from benchmarks.scale import heading
from benchmarks.tracing import seconds

ROOT = Path(__file__).parents[2]
SCALES = (1, 10)


def row(name: str, figures: list[float]) -> None:
    cells = ("refused" if math.isnan(figure) else f"{figure:.2f}" for figure in figures)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def python(folder: Path, *words: str, **env: Path) -> bytes:
    """With a build cache and a knowledge base that start empty."""
    own = {"ATLASLAB_CACHE": folder / "cache", "ATLASLAB_KNOWLEDGE": folder / "knowledge.sqlite"}
    settings = {name: str(value) for name, value in (own | env | {"PYTHONPATH": ROOT}).items()}
    done = subprocess.run(
        [sys.executable, *words], cwd=folder, env=os.environ | settings, capture_output=True
    )
    if b"Traceback" in done.stderr:
        sys.exit(f"{shlex.join(words)} failed:\n{done.stderr.decode()}")
    if done.returncode or "benchmarks.interfaces.cells" in words:
        print(done.stderr.decode(), file=sys.stderr)
    done.check_returncode()
    return done.stdout


def verb(folder: Path, command: str, subject: Subject, scale: int = 1, **env: Path) -> float:
    line = command.format(program=shlex.quote(str(subject.file)), size=subject.size * scale)
    try:
        return seconds(partial(python, folder, "-m", "atlaslab", *shlex.split(line), **env))
    except subprocess.CalledProcessError:
        return math.nan


def cells(folder: Path) -> None:
    python(folder, "-m", "atlaslab", "warm")
    passes = [
        each
        for name in SUBJECTS
        for each in json.loads(
            python(folder, "-m", "benchmarks.interfaces.cells", name, "1", *map(str, SCALES))
        )
    ]
    columns = [column for name in SUBJECTS for column in (f"{name}: first", "later", "10×")]
    heading("cell, in seconds", *columns)
    for feature in FEATURES:
        row(feature.name, [each["seconds"][feature.name] for each in passes])
    print("| peak memory so far, MB |", *(f"{each['megabytes']:.0f} |" for each in passes))


def commands(folder: Path) -> None:
    cases = [(subject, scale) for subject in SUBJECTS.values() for scale in SCALES]
    times = [
        {each.name: verb(folder, each.command, *case) for each in FEATURES if each.command}
        for case in cases
    ]
    heading("command, in seconds", *(column for name in SUBJECTS for column in (name, "10×")))
    for name in times[0]:
        row(name, [each[name] for each in times])


def installing(folder: Path) -> None:
    def empty(name: str) -> dict[str, Path]:
        kinds = ("NUMBA_CACHE_DIR", "ZIG_GLOBAL_CACHE_DIR", "ATLASLAB_CACHE")
        return {kind: folder / name / kind for kind in kinds}

    small, cold, warmed = SUBJECTS["small"], empty("cold"), empty("warmed")
    warming = verb(folder, "warm", small, **warmed)
    heading("first command after installing, in seconds", "at once", "after `atlaslab warm`")
    for each in FEATURES:
        if each.name in ("kernels", "affinity", "predict", "map"):
            row(each.name, [verb(folder, each.command, small, **env) for env in (cold, warmed)])
    print(f"\n`atlaslab warm` takes {warming:.0f} s.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cells, commands, installing)}
    with tempfile.TemporaryDirectory() as scratch:
        for subject in SUBJECTS.values():
            shutil.copy(Path(__file__).parent / subject.file, scratch)
        # As projects keep them. A loop in one of the system's headers cannot be tuned.
        shutil.copytree("/usr/include/stb", Path(scratch, "stb"))
        for chosen in sys.argv[1:] or parts:
            parts[chosen](Path(scratch))
