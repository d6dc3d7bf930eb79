"""Small programs for teaching and measuring: `al.explore(al.examples.path("blur"))`.

Each takes an optional size and seed as its arguments, and prints a checksum.
"""

import difflib
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from atlaslab.errors import AtlasError

if TYPE_CHECKING:
    import pandas as pd

_INSTALLED = Path(__file__).parent / "data"
_DATA = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[1] / "data"
_FOLDER = _DATA / "examples"


@dataclass(frozen=True)
class Example:
    name: str
    description: str
    arguments: str
    path: Path


class Catalog(tuple[Example, ...]):
    """The examples, as a sequence that shows itself as a table."""

    def __repr__(self) -> str:
        width = max(len(example.name) for example in self)
        return "\n".join(f"{example.name:{width}}  {example.description}" for example in self)

    def _repr_html_(self) -> str:
        rows = [("example", "what it shows", "th")]
        rows += [(example.name, example.description, "td") for example in self]
        cells = "".join(
            "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(c)}</{tag}>' for c in row)
            for *row, tag in rows
        )
        return f"<table>{cells}</table>"

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self).set_index("name")


def data(name: str) -> Path:
    """A folder of bundled programs, such as "kernels", "arrays" or "corpus"."""
    known = sorted(folder.name for folder in _DATA.iterdir())
    if name not in known:
        raise AtlasError(f"There is no folder called {name!r}. Choose from: {', '.join(known)}.")
    return _DATA / name


def names() -> list[str]:
    """The examples' names, in alphabetical order."""
    return sorted(file.stem for file in _FOLDER.glob("*.c"))


def path(name: str) -> Path:
    """The source file of the example called `name`, such as "blur"."""
    known = names()
    stem = str(name).lower().removesuffix(".c")
    if stem not in known:
        close = difflib.get_close_matches(stem, known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
        raise AtlasError(f"There is no example called {name!r}. {hint}")
    return _FOLDER / f"{stem}.c"


def catalog() -> Catalog:
    """Every example with its description, which are the first two lines of its source."""
    return Catalog(_describe(path(name)) for name in names())


def _describe(file: Path) -> Example:
    description, arguments = file.read_text(encoding="utf-8").splitlines()[:2]
    return Example(
        file.stem, description.removeprefix("// "), arguments.removeprefix("// Arguments: "), file
    )


# The module shows as its catalog, so that `al.examples` alone in a cell lists the examples.
class _Listing(ModuleType):
    def __repr__(self) -> str:
        return repr(catalog())

    def _repr_html_(self) -> str:
        return catalog()._repr_html_()


sys.modules[__name__].__class__ = _Listing
