"""What a build's link steps say of its targets: which are programs, and what each is made of."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from atlaslab.ir.bodies import reach

SYSTEM_LIBRARY = re.compile(r"/(usr|opt|lib\w*)/.*\.(a|so[.\d]*)")
_OBJECT = re.compile(r"/.*/(?:CMakeFiles/(?P<cmake>[^/]+)\.dir/.*|(?P<meson>[^/]+)\.p/[^/]*)\.o")


class Script(NamedTuple):
    """A target's link command. Its paths are absolute."""

    product: str
    is_program: bool
    link: tuple[str, ...]


def script_of(words: Sequence[str], link: tuple[str, ...], directory: Path) -> Script:
    """`words` run either the linker or, as `ar qc FILE ...`, the archiver."""
    links = "-o" in words[:-1]
    named = words[words.index("-o") + 1] if links else "".join(words[2:3])
    return Script(os.path.normpath(directory / named), links and "-shared" not in words, link)


def programs(scripts: Mapping[str, Script]) -> dict[str, tuple[str, ...]]:
    """For each program, the targets that it is made of. Empty where the scripts do not tell."""
    makers = {script.product: target for target, script in scripts.items()}

    def inputs(target: str) -> set[str]:
        found = set()
        for flag in scripts[target].link if target in scripts else ():
            if flag in makers:
                found.add(makers[flag])
            elif flag.startswith("-l"):
                called = re.compile(rf"/(lib)?{re.escape(flag[2:].lstrip(':'))}(\.[^/]*)?$")
                found |= {maker for product, maker in makers.items() if called.search(product)}
            elif objects := _OBJECT.fullmatch(flag):
                found.add(objects["cmake"] or objects["meson"])
            elif flag.startswith("/") and not SYSTEM_LIBRARY.fullmatch(flag):
                found.add("")  # A custom command may have made it of anything.
        return found

    made_of = {name: reach([name], inputs) for name, each in scripts.items() if each.is_program}
    return {name: () if "" in parts else tuple(parts) for name, parts in made_of.items()}
