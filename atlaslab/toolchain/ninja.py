"""The link steps in a build.ninja that CMake or Meson wrote. Nothing in it is run."""

import os
import re
from pathlib import Path

from atlaslab.toolchain.flags import sort_flags, split_words
from atlaslab.toolchain.targets import Script

NAME = "build.ninja"

# The output, the rule and the explicit inputs; then indented variables. "$" escapes what follows.
_LINK = re.compile(
    r"^build ((?:\$.|[^$ :\n])+)(?:\$.|[^$:\n])*: (\w*_LINKER\S*)((?:\$.|[^$|\n])*).*((?:\n +.*)*)",
    re.M,
)
_VARIABLE = re.compile(r"^ +(\w+) = (.*)", re.M)
_PATH = re.compile(r"(?:\$.|[^$ ])+")


def link_scripts(folder: Path) -> dict[str, Script]:
    """For each target, its link step. Nothing if `folder` is not built by Ninja."""
    if not (folder / NAME).is_file():
        return {}
    scripts = {}
    for output, rule, inputs, settings in _LINK.findall(os.fsdecode((folder / NAME).read_bytes())):
        variables = {name: _unescaped(text) for name, text in _VARIABLE.findall(settings)}
        words = [_unescaped(path) for path in _PATH.findall(inputs)]
        for name in ("LINK_PATH", "LINK_LIBRARIES", "LINK_ARGS"):
            words += split_words(variables.get(name, ""))
        product = folder / _unescaped(output)
        # Meson calls a target after its file.
        target = Path(variables.get("OBJECT_DIR", f"{product.name}.p")).stem
        is_library = "-shared" in words or re.match(r"STATIC_|\w+?_LIBRARY_LINKER", rule)
        link = sort_flags(words, folder).link
        scripts[target] = Script(os.path.normpath(product), not is_library, link)
    return scripts


def _unescaped(text: str) -> str:
    return re.sub(r"\$([$ :])", r"\1", text)
