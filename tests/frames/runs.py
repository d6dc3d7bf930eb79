"""Real runs, read the plain way."""

from pathlib import Path

import numpy as np

import atlaslab as al

PROGRAMS = Path(__file__).parent / "programs"


def history(run):
    """The id of every path in order, with None between threads."""
    found, thread = [], None
    for stretch in run.replay():
        found += [None] * (stretch.thread != thread)
        thread = stretch.thread
        found += run.paths.id[run.steps.path[np.repeat(stretch.steps, stretch.repeats)]].tolist()
    return found


def kernel_at(run, text):
    """The kernel whose first line holds `text`."""
    return next(
        kernel
        for kernel in al.find_kernels(run, hot=1)
        if text in run.code.sources[kernel.file].splitlines()[kernel.line - 1]
    )
