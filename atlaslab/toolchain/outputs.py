"""Which files a program needs, by the outputs of the project's own build.

Bear records no link step, but make leaves object files that say what each source defines.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from atlaslab import progress
from atlaslab.toolchain.selection import is_called
from atlaslab.toolchain.unit import Compiled, Unit

_CONSTRUCTORS = (".init_array", ".fini_array", ".ctors", ".dtors")


class _Output(NamedTuple):
    defined: frozenset[str]
    has_constructors: bool


class Demand:
    """Hands out the units that are certainly worth compiling, then those that they ask for."""

    def __init__(self, units: Sequence[Unit], main: str | None) -> None:
        known = {unit: output for unit in units if (output := _output_of(unit))}
        mains = {unit for unit, output in known.items() if "main" in output.defined}
        called = {unit for unit in units if main and is_called(unit, main)}
        # Files that one command compiled and linked share their output.
        wanted = {unit.output for unit in (called or mains)}
        self.programs = len({unit.output for unit in mains})
        if called and called <= known.keys() - mains:
            wanted |= {unit.output for unit in mains}  # To list them as the choices.
        self.waiting = {
            unit
            for unit, output in known.items()
            if unit.output not in wanted
            and (unit in mains or self.programs > 1 or not output.has_constructors)
        }
        if len(self.waiting) == len(units):  # There is no main, which compiling will tell.
            self.waiting.clear()
        self.first = [unit for unit in units if unit not in self.waiting]
        self._definers = defaultdict(list)
        for unit in units:
            if unit in self.waiting and unit not in mains:
                for symbol in known[unit].defined:
                    self._definers[symbol].append(unit)

    def more(self, members: Iterable[Compiled]) -> list[Unit]:
        """The units not yet handed out that define something which `members` use."""
        used = (symbol for each in members for symbol in each.symbols.needed + each.symbols.weak)
        definers = dict.fromkeys(unit for symbol in used for unit in self._definers.pop(symbol, ()))
        found = [unit for unit in definers if unit in self.waiting]
        self.waiting.difference_update(found)
        return found


def _output_of(unit: Unit) -> _Output | None:
    """None unless there is an output that is newer than the source and lists its symbols."""
    if unit.output is None or not unit.optional:
        return None
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    progress.check()
    try:
        if unit.output.stat().st_mtime_ns < unit.source.stat().st_mtime_ns:
            return None
        with unit.output.open("rb") as file:
            sections: dict[str, Any] = {each.name: each for each in ELFFile(file).iter_sections()}
            table = sections[".symtab"]
            # Local symbols come first.
            symbols = map(table.get_symbol, range(table["sh_info"], table.num_symbols()))
            defined = frozenset(each.name for each in symbols if each["st_shndx"] != "SHN_UNDEF")
    except (OSError, ELFError, KeyError):
        return None
    if "__gnu_lto_slim" in defined:  # Its symbols are in GCC's own format.
        return None
    return _Output(defined, any(name.startswith(_CONSTRUCTORS) for name in sections))
