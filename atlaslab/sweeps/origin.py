"""Tells the user's own code, which changes and which workers lack, from what is installed."""

import functools
import site
import sys
import sysconfig
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_INSTALLED = {sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")}
_INSTALLED |= {*site.getsitepackages(), site.getusersitepackages(), str(PACKAGE)}
_FOLDERS = tuple(f"{folder}/" for folder in _INSTALLED)


@functools.lru_cache(1 << 14)
def is_installed(file: str) -> bool:
    return file.startswith(_FOLDERS) or "/site-packages/" in file or "/dist-packages/" in file


def own_modules() -> dict[str, str]:
    """The file of each imported module that is the user's own."""
    # Not getattr, which would wake lazy modules.
    modules = ((name, getattr(each, "__dict__", {})) for name, each in sys.modules.copy().items())
    files = ((name, namespace.get("__file__")) for name, namespace in modules)
    return {name: file for name, file in files if isinstance(file, str) and not is_installed(file)}


def is_own(module: str | None) -> bool:
    """Whether the module so named is a notebook, a script or some other file of the user's."""
    if module == "__main__" or module not in sys.modules:
        return True
    file = getattr(sys.modules[module], "__file__", None)
    return file is not None and not is_installed(file)
