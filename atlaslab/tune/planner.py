"""Recipes are planned and written in a process of their own.

On some nests one call into isl takes minutes, and nothing in its own process can stop it.
"""

from __future__ import annotations

import contextlib
import functools
import json
import select
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.nests import Recipe

if TYPE_CHECKING:
    from atlaslab.outlining import Outline
    from atlaslab.tune.options import Options
    from atlaslab.tune.variants import Params

Sizes = Mapping[str, int]

_LEAST_SECONDS, _MOST_SECONDS = 3, 30
_MOST_OVERRUNS = 3
# What to try if the guesses take too long: the structures that need no scheduler.
_SIMPLE = ({"structure": "distribute"}, {"structure": "keep"})


class Planner:
    """Its requests raise AtlasError if they are refused, or take over an eighth of the time."""

    def __init__(self, outline: Outline, options: Options) -> None:
        self._opening = {
            "source": [outline.c, outline.name, outline.flags],
            "threads": options.threads,
            "reassociate": options.reassociate,
            "limit": min(max(options.seconds / 8, _LEAST_SECONDS), _MOST_SECONDS),
        }
        self._process: subprocess.Popen[bytes] | None = None
        self.overruns = 0

    def start(self) -> subprocess.Popen[bytes]:
        if self._process is None:
            command = [sys.executable, "-m", __name__]
            pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            # In a session of its own, since Ctrl-C is ours to handle.
            self._process = subprocess.Popen(
                command, cwd=Path(__file__).parents[2], start_new_session=True, **pipes
            )
            self._send(self._opening)
        return self._process

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()

    def guesses(self, sizes: Sizes) -> Iterator[Params]:
        with contextlib.suppress(AtlasError):
            while not self.overruns and (point := self._ask("guess", sizes)) is not None:
                yield point
        yield from _SIMPLE if self.overruns else ()

    def plan(self, sizes: Sizes, given: Params) -> tuple[Recipe, Params]:
        text, point = self._ask("plan", sizes, given)
        return Recipe(text), point

    def write(self, recipe: Recipe, fixed: Sizes) -> str:
        return self._ask("write", str(recipe), fixed)

    def _ask(self, *request: object) -> Any:
        if self.overruns >= _MOST_OVERRUNS:
            raise AtlasError("This nest takes too long to transform.")
        replies = self.start().stdout
        assert replies
        self._send(request)
        while not select.select([replies], [], [], 0.05)[0]:
            progress.check()
        if not (line := replies.readline()):
            self.close()
            self.overruns += 1
            raise AtlasError("This recipe takes too long to work out.")
        answer, refusal = json.loads(line)
        if refusal:
            raise AtlasError(refusal)
        return answer

    def _send(self, message: object) -> None:
        assert self._process and self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # Its end shows when its reply is read.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()


def _serve() -> None:
    from atlaslab.nests import Space, read_nest

    opening = json.loads(sys.stdin.readline())
    nest, reassociate = read_nest(*opening["source"]), opening["reassociate"]

    @functools.cache
    def space(*sizes: tuple[str, int]) -> tuple[Space, Iterator[Params]]:
        made = Space(nest, opening["threads"], reassociate, dict(sizes))
        return made, made.guesses()

    def plan(sizes: Sizes, given: Params) -> tuple[str, Params]:
        recipe, point = space(*sizes.items())[0].plan(given)
        return str(recipe), point

    def guess(sizes: Sizes) -> Params | None:
        return next(space(*sizes.items())[1], None)

    def write(recipe: str, fixed: Sizes) -> str:
        return nest.apply(Recipe(recipe), reassociate=reassociate, sizes=fixed or None).c

    answers: dict[str, Any] = {"plan": plan, "guess": guess, "write": write}
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        # Unhandled, this timer's signal ends the process wherever it is.
        signal.setitimer(signal.ITIMER_PROF, opening["limit"])
        try:
            reply = answers[name](*arguments), ""
        except AtlasError as error:
            reply = None, str(error)
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    _serve()
