"""A view that uses each part of the base class once."""

import functools
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import traitlets

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.views.base import View, request, slow_request
from atlaslab.views.markup import tag

ROOT = Path(__file__).parents[3]
IMPORT = f"import sys; sys.path.append({str(ROOT)!r}); from tests.views.probe import Probe\n"
"""Makes `Probe` known in a notebook."""


@functools.cache
def _front_end():
    esbuild = ROOT / "extension/node_modules/.bin/esbuild"
    with tempfile.TemporaryDirectory() as folder:
        entry = Path(__file__).with_name("index.ts")
        options = ["--bundle", "--format=esm", "--log-level=error", f"--outdir={folder}"]
        subprocess.run([esbuild, entry, *options], check=True)
        return {
            "_esm": Path(folder, "index.js").read_text(),
            "_css": Path(folder, "index.css").read_text(),
        }


class Probe(View):
    label = traitlets.Unicode().tag(sync=True)
    child = traitlets.Unicode().tag(sync=True)

    def __init__(self, label, child=None):
        self.echoed, self.stopped, self.held = [], False, np.zeros(10)
        super().__init__(label=label, title=label, **_front_end())
        if child:
            self.child = self.adopt(child)

    def to_svg(self):
        square = tag("rect", width=20, height=20, fill="#ff0000")
        text = tag("text", self.label, x=24, y=16, font_family="sans-serif")
        return str(
            tag("svg", square, text, xmlns="http://www.w3.org/2000/svg", width=200, height=20)
        )

    def offline_requests(self):
        yield "count", {"by": 1, "to": 3}

    def release(self):
        del self.held

    @request
    def count(self, to, by):
        return {"counts": 2**40 + np.arange(0, to, by)}

    @request
    def echo(self, value):
        self.echoed.append(value)
        return value

    @request
    def refuse(self):
        raise AtlasError("No <b>way</b>.")

    @slow_request
    def spin(self):
        try:
            with progress.step("Spinning") as step:
                for _ in range(6000):
                    step.advance()
                    time.sleep(0.01)
        except KeyboardInterrupt:
            self.stopped = True
            raise
