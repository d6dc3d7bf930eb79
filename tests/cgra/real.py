"""Runs of real programs, made once for all the tests that need them."""

from functools import cache
from pathlib import Path

import atlaslab as al

PROGRAMS = Path(__file__).parent / "programs"
ROOMY = al.Cgra(6, 6, memory="edges", registers=32)


@cache
def kernels_of(name, opt=2, *args):
    return al.find_kernels(al.load(PROGRAMS / name, opt=opt).run(*args))


def innermost(function, name, opt=2, *args):
    kernels = kernels_of(name, opt, *args)
    return next(k for k in kernels if k.function == function and not k.children)
