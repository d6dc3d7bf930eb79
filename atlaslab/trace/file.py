"""A run as one file: a ZIP of JSON and raw bytes, which docs/run-files.md describes."""

import dataclasses
import io
import json
import os
import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import get_type_hints

import numpy as np

from atlaslab import progress
from atlaslab.errors import AtlasError, path_from, worded
from atlaslab.files import writing
from atlaslab.trace.code import Code
from atlaslab.trace.flow import ENTRY, Exit
from atlaslab.trace.launch import Ending, Invocation
from atlaslab.trace.numbering import FIRST_ID, MAX_IDS
from atlaslab.trace.run import Run
from atlaslab.trace.shortcuts import MAX_FIXED_TRIPS
from atlaslab.trace.store import Trace

FORMAT, VERSION = "atlaslab-run", 2
MAX_MEMBER_BYTES = 2 << 30  # of all but the trace, which is never held in memory
_MANIFEST, _CODE, _TRACE, _MEMORY = "run.json", "code.json", "trace.zst", "memory/"
_ZIP_START = b"PK\x03\x04"
_UNREADABLE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError),
    *(ValueError, LookupError, TypeError, AttributeError, OverflowError),
    *(tokenize.TokenError, SyntaxError, MemoryError),  # from the header of an array
)


def save(run: Run, path: str | os.PathLike[str]) -> None:
    with (
        writing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        _write(run, archive)


def open(path: str | os.PathLike[str]) -> Run:
    """Read a run that `Run.save` wrote. Nothing in the file is ever executed."""
    file = path_from(path)
    try:
        with file.open("rb") as stream:
            start = stream.read(30 + len(_MANIFEST))
    except OSError as error:
        raise AtlasError(f"Cannot open {file}: {error.strerror}. Check the path.") from error
    if not _ZIP_START.startswith(start[:4]) or not _MANIFEST.encode().startswith(start[30:]):
        advice = worded("use al.load", shell="keep their own suffix")
        raise AtlasError(f"{file} is not a saved run. For source files, {advice}.")
    if not zipfile.is_zipfile(file):
        raise AtlasError(f"{file} is truncated: its end is missing. Copy or save it again.")
    try:
        with zipfile.ZipFile(file) as archive:
            return _read(archive, file)
    except _UNREADABLE as error:
        raise AtlasError(f"{file} is damaged ({error}). Copy or save it again.") from error


def _write(run: Run, archive: zipfile.ZipFile) -> None:
    ending = {field.name: getattr(run.ending, field.name) for field in dataclasses.fields(Ending)}
    outputs = {name: ending.pop(name) for name in ("stdout", "stderr")}
    del ending["result"]  # a pickle
    chunks = run.trace.chunks() if run.trace else []
    manifest = {
        "format": FORMAT,
        # Version 2 adds only the rows of crowded memory, which an older reader would overlook.
        "version": VERSION if "row_bits" in (run.memory or ()) else 1,
        "args": run.args,
        "ending": ending,
        "truncated": run.truncated,
        "crashed_thread": run.crashed_thread,
        "crash_line": run.crash_line,
        "chunks": run.trace and [(chunk.stream, chunk.sequence, chunk.size) for chunk in chunks],
        "memory": None if run.memory is None else list(run.memory),
    }
    archive.writestr(_MANIFEST, json.dumps(manifest))
    archive.writestr(_CODE, run.code.to_json())
    for name, output in outputs.items():
        archive.writestr(name, output)
    for name, array in (run.memory or {}).items():
        with archive.open(f"{_MEMORY}{name}.npy", "w", force_zip64=True) as member:
            np.save(member, array, allow_pickle=False)
    if run.trace:
        with (
            archive.open(zipfile.ZipInfo(_TRACE), "w", force_zip64=True) as member,
            progress.step(f"Saving the run of {run.name}", len(chunks)) as step,
        ):
            for chunk in chunks:
                member.write(run.trace.compressed(chunk))
                step.advance()


def _read(archive: zipfile.ZipFile, file: Path) -> Run:
    def member(name: str) -> bytes:
        _require(archive.getinfo(name).file_size <= MAX_MEMBER_BYTES, f"{name} is over 2 GiB")
        return archive.read(name)

    manifest = json.loads(member(_MANIFEST))
    _require(manifest["format"] == FORMAT, "it names another format")
    if manifest["version"] > VERSION:
        raise AtlasError(
            f"{file} is from a newer AtlasLab: its format is version {manifest['version']}, and "
            f"this one reads up to {VERSION}. Upgrade AtlasLab to open it."
        )
    code = Code.from_json(member(_CODE))
    _check(code)
    ending = Ending(stdout=member("stdout"), stderr=member("stderr"), **manifest["ending"])
    _check_types(code, ending)
    trace = memory = None
    if manifest["chunks"] is not None:
        trace = Trace()
        with archive.open(_TRACE) as stream:
            for thread, sequence, size in manifest["chunks"]:
                _require(0 < size < 1 << 20, "a chunk has an impossible size")
                trace.add(int(thread), int(sequence), stream.read(size))
            _require(not stream.read(1), "the trace is longer than its index")
    if manifest["memory"] is not None:
        arrays = {name: io.BytesIO(member(f"{_MEMORY}{name}.npy")) for name in manifest["memory"]}
        memory = {name: np.load(data, allow_pickle=False) for name, data in arrays.items()}
    return Run(
        code,
        Invocation(tuple(manifest["args"])),
        ending,
        trace,
        manifest["truncated"],
        manifest["crashed_thread"],
        manifest["crash_line"] and tuple(manifest["crash_line"]),
        memory,
        file=file.absolute(),
    )


def _check(code: Code) -> None:
    """The compiled reader trusts these tables: each index is in range and each walk ends."""
    n, blocks = code.numbering, len(code.blocks)
    target = n.target
    backward = (n.source >= target) & (n.exit[n.source] == Exit.FLOW)
    _require(
        all(column.ndim == 1 for column in n)
        and len(n.exit) == len(n.cut) == len(n.end) == len(n.cycle) == len(n.script) - 1 == blocks
        and _within(n.script, 0, min(len(n.script_id), len(n.script_times)) + 1)
        and _within(np.diff(n.script), 0, MAX_FIXED_TRIPS)
        and _within(n.script_times, 1, MAX_FIXED_TRIPS)
        and n.arrivals[0] == 0
        and (np.diff(n.arrivals) > 0).all()
        and n.arrivals[-1] == len(n.source) == len(n.offset)
        and len(n.base) == len(n.probe) + 1
        and n.base[0] == FIRST_ID
        and n.base[-1] < MAX_IDS
        and (np.diff(n.base) > 0).all()
        and _within(n.source, ENTRY, blocks)
        and _within(n.probe, -blocks, blocks)
        and _within(n.exit, 0, len(Exit))
        and _within(n.cycle, 0, n.base[-1])
        and _within(code.function_of, 0, len(code.functions))
        and n.cut[target[backward]].all()
        and n.cut[~n.probe[n.probe < 0]].all()
        and n.exit[n.probe[n.probe >= 0]].all(),
        "its path tables contradict each other",
    )


def _check_types(code: Code, ending: Ending) -> None:
    """JSON holds anything anywhere, and a wrong kind of value would fail far from here."""
    loops = [block.loop for block in code.blocks if block.loop is not None]
    tables: list[Sequence[object]] = [[code], [ending], code.functions, code.blocks, loops]
    for rows in filter(None, tables):
        for name, kind in get_type_hints(type(rows[0])).items():
            if kind in (int, float, str):
                found = set(map(type, map(attrgetter(name), rows)))
                _require(
                    found <= ({int, float} if kind is float else {kind}), f"its {name} is wrong"
                )
    places = {line for block in code.blocks for line in block.lines}
    places |= {(file, line) for _, file, line in code.scopes}
    _require(all(type(file) is str and type(n) is int for file, n in places), "a line is wrong")
    _require(all(type(text) is str for text in code.sources.values()), "a source is not text")


def _within(values: np.ndarray, low: int, high: int) -> bool:
    return bool(((low <= values) & (values < high)).all())


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
