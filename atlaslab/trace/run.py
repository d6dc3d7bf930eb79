"""One execution of a program, with its trace."""

import os
import shlex
import signal
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.trace.code import Code, Line, file_name
from atlaslab.trace.launch import Ending, Invocation
from atlaslab.trace.store import Trace

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from numpy.typing import NDArray

    from atlaslab.trace.decoder import Stretch
    from atlaslab.trace.graph import Graph
    from atlaslab.trace.profile import Paths, Profile, Steps
    from atlaslab.trace.program import Program
    from atlaslab.trace.ragged import Ints


class Place(NamedTuple):
    function: str
    file: str
    line: int
    node: int  # the nearest node of the graph, or -1

    def __str__(self) -> str:
        at = f" at {file_name(self.file)}:{self.line}" if self.line else ""
        return self.function + at


@dataclass(frozen=True, eq=False, repr=False)
class Run(Displayed):
    """What a program did: its output, how it ended, and the order of its paths."""

    code: Code
    invocation: Invocation
    ending: Ending
    trace: Trace | None = None
    truncated: str = ""  # why recording stopped before the program did
    crashed_thread: int = 0
    crash_line: Line | None = None
    memory: "Mapping[str, NDArray[Any]] | None" = None  # what `memory=True` recorded
    program: "Program | None" = None  # None for a run that was opened from a file
    file: Path | None = None  # which it was opened from

    @property
    def name(self) -> str:
        return self.code.name

    @property
    def args(self) -> tuple[str, ...]:
        return self.invocation.args

    @property
    def command(self) -> str:
        """The program with its arguments, as they would be typed."""
        if self.invocation.call:
            return f"{self.name}({', '.join(self.args)})"
        return f"{self.name} {shlex.join(self.args)}"

    @property
    def exit_code(self) -> int:
        """Negative for death by a signal."""
        return self.ending.exit_code

    @property
    def timed_out(self) -> bool:
        return self.ending.timed_out

    @property
    def interrupted(self) -> bool:
        return self.ending.interrupted

    @property
    def seconds(self) -> float:
        return self.ending.seconds

    @cached_property
    def stdout(self) -> str:
        """As UTF-8 text. The bytes are in `ending.stdout`."""
        return self.ending.stdout.decode(errors="replace")

    @cached_property
    def stderr(self) -> str:
        return self.ending.stderr.decode(errors="replace")

    @cached_property
    def _returned(self) -> tuple[Any, tuple[Any, ...] | None]:
        if self.file:
            raise AtlasError("A saved run holds no values. Load the function and run it again.")
        call = self.invocation.call
        return call.outcome(self.ending.result) if call and self.ending.result else (None, None)

    @property
    def result(self) -> Any:
        """What a Python function returned. None if it raised, crashed or was stopped."""
        return self._returned[0]

    @property
    def values(self) -> tuple[Any, ...] | None:
        """A Python function's arguments, as it left them. It works on copies."""
        return self._returned[1]

    @cached_property
    def _profile(self) -> "Profile":
        from atlaslab.trace.profile import profile  # which imports numba

        if self.trace is None:
            raise AtlasError("This run has no trace. Run the program again without trace=False.")
        return profile(self.code, self.trace)

    @property
    def paths(self) -> "Paths":
        return self._profile.paths

    @property
    def steps(self) -> "Steps":
        return self._profile.steps

    @property
    def graph(self) -> "Graph":
        return self._profile.graph

    @cached_property
    def cfg(self) -> "nx.DiGraph":
        """The executed graph, with calls inlined. Nodes and edges have a "count"."""
        return self.graph.to_networkx()

    @cached_property
    def instructions(self) -> int:
        """How many IR instructions ran."""
        return int(self.graph.instructions.sum())

    @cached_property
    def line_counts(self) -> dict[Line, int]:
        """How often each (file, line) ran. Lines that never did are absent."""
        from atlaslab.trace.lines import line_counts

        return line_counts(self.code, self.paths)

    def replay(self) -> Iterator["Stretch"]:
        """The steps in the order that they ran, one thread after another."""
        return self._profile.replayer.stretches()

    def part_totals(self) -> "Iterator[tuple[Ints, Ints]]":
        """Steps and their counts in each of many consecutive parts of a long trace, without
        reading it again. A short trace has none, and nor has one of a very large program."""
        return self._profile.replayer.totals()

    @cached_property
    def stack(self) -> tuple[Place, ...]:
        """Where a program that crashed or was stopped stood, outermost call first."""
        if self.exit_code >= 0 or self.trace is None:
            return ()
        thread = self.crashed_thread
        nodes = [] if self.truncated else self._profile.stacks.get(thread, [])
        places = {node: self._place(node, thread) for node in set(nodes)}
        stack = [places[node] for node in nodes]
        if self.crash_line and not (stack and stack[-1][1:3] == self.crash_line):
            function = self.code.function_at(self.crash_line)
            node = stack.pop().node if stack and thread in self._profile.unfinished else -1
            stack.append(Place(function, *self.crash_line, node))
        return tuple(stack)

    def _place(self, node: int, thread: int) -> Place:
        block = self.code.blocks[self.graph.block[node]]
        function = self.code.functions[block.function]
        spinning = thread in self._profile.unfinished and node == self._profile.stacks[thread][-1]
        if spinning and block.loop:
            return Place(block.loop.function, block.loop.file, block.loop.line, node)
        line = block.lines[0 if spinning else -1] if block.lines else (function.file, function.line)
        return Place(self.code.function_at(line) or function.name, line[0], line[1], node)

    @cached_property
    def outcome(self) -> str:
        """What happened, in a sentence or two."""
        if self.timed_out:
            what = "timed out"
        elif self.interrupted:
            what = "was interrupted"
        elif self.exit_code < 0:
            what = f"died of signal {-self.exit_code} ({signal.strsignal(-self.exit_code)})"
        elif self.exit_code and self.invocation.call and self.stderr:
            what = f"raised {self.stderr.strip().splitlines()[-1]}"
        else:
            what = f"exited with status {self.exit_code}" if self.exit_code else "finished"
        where = f", in {self.stack[-1]}" if self.stack else ""
        cut = f" Recording stopped early: {self.truncated}." if self.truncated else ""
        return f"{self.name} {what} after {self.seconds:.3g} s{where}.{cut}"

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each node of `cfg`."""
        import pandas as pd

        return pd.DataFrame.from_dict(dict(self.cfg.nodes(data=True)), orient="index")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file that `al.open` reads anywhere, without the sources or a compiler."""
        from atlaslab.trace.file import save

        save(self, path)

    def __repr__(self) -> str:
        return f"<Run: {self.outcome}>"
