"""Finding the system's OpenMP library, which the bundled compiler lacks."""

import shutil
import sys
from pathlib import Path

from atlaslab.errors import AtlasError
from atlaslab.toolchain import cache

PREFIXES = (Path(sys.prefix), Path("/usr/local"), Path("/usr"))
# GCC's omp.h and libgomp will not do: clang's code calls LLVM's library.
_HEADERS = ("lib/llvm*/lib/clang/*/include/omp.h", "lib*/clang/*/include/omp.h", "include/omp.h")
_LIBRARIES = ("lib/llvm*/lib/libomp.so*", "lib*/libomp.so*", "lib/*-linux-gnu/libomp.so*")


def compile_flags() -> list[str]:
    # The header gets a folder of its own, as its neighbours belong to another clang.
    header = _find(_HEADERS)
    key = cache.digest("omp.h", header.read_bytes())
    return [f"-isystem{cache.entry(key, lambda folder: shutil.copy(header, folder))}"]


def library() -> Path:
    return _find(_LIBRARIES)


def _find(patterns: tuple[str, ...]) -> Path:
    for prefix in PREFIXES:
        for pattern in patterns:
            if found := sorted(prefix.glob(pattern)):
                return found[-1]
    raise AtlasError(
        "This program uses OpenMP, and LLVM's OpenMP library is not installed. Install libomp-dev "
        "(Debian, Ubuntu), libomp-devel (Fedora) or llvm-openmp (conda), then load it again."
    )
