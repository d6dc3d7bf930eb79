"""Which of the compiled files make up the program."""

import os
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

from atlaslab.errors import AtlasError, CompileError
from atlaslab.toolchain import diagnostics
from atlaslab.toolchain.unit import Compiled, Unit

MOST_CHOICES = 20


def is_called(unit: Unit, main: str) -> bool:
    """Whether `main` names this unit: by its target, its path's end, or its file's stem."""
    return main in (unit.target, unit.source.stem) or (
        unit.source == Path(main).resolve()
        or unit.source.parts[-len(Path(main).parts) :] == Path(main).parts
    )


def narrow(units: Sequence[Unit], main: str | None) -> Sequence[Unit]:
    """The units that are worth compiling, where the build system says what makes each program."""
    programs = {unit.target: unit.made_of for unit in units if unit.made_of is not None}
    if not programs or not all(unit.optional and unit.target for unit in units):
        return units
    if main is None:
        chosen = list(programs)
    elif main in programs:
        chosen = [main]
    else:
        chosen = list(dict.fromkeys(unit.target for unit in units if is_called(unit, main)))
    if not chosen or (main is None and len(chosen) > 1):
        raise _no_choice(list(programs), main, several=bool(chosen))
    if not all(map(programs.get, chosen)):
        return units
    wanted = {part for target in chosen for part in programs[target]}
    return [unit for unit in units if unit.target in wanted]


def select(compiled: Sequence[Compiled], main: str | None, others_exist: bool) -> list[Compiled]:
    """The file with `main` first, then those that the user named and those that they need.

    Files that were only found serve as a static library does: each is taken if it defines
    something that is still missing. `others_exist` if the project has programs not compiled here.
    """
    mains = [each for each in compiled if "main" in each.symbols.strong + each.symbols.weak]
    start = _choose_main(mains, main, compiled)
    others = [each for each in compiled if not any(each is other for other in mains)]
    definers = defaultdict(list)
    for each in others:
        for symbol in each.symbols.strong + each.symbols.weak:
            definers[symbol].append(each)

    def belongs(each: Compiled) -> bool:
        if each.unit.target or start.unit.target:
            return each.unit.target in (start.unit.target, main)
        return len(mains) == 1 and not others_exist and each.symbols.has_constructors

    program = _Program()
    for each in (start, *(each for each in others if not each.unit.optional)):
        program.add(each)
    # Nothing need refer to a file whose constructors register it.
    for each in filter(belongs, others):
        if program.accepts(each):
            program.add(each)
    for each in program.members:  # It grows as we go.
        for symbol in each.symbols.needed + each.symbols.weak:
            if symbol in program.strong:
                continue
            strong = [other for other in definers[symbol] if symbol in other.symbols.strong]
            if found := strong or (symbol not in program.weak and definers[symbol][:1]):
                program.add(_nearest(symbol, found, start, program))
    return program.members


class _Program:
    def __init__(self) -> None:
        self.members: list[Compiled] = []
        self.strong: dict[str, Compiled] = {}
        self.weak: set[str] = set()
        self._keys: set[str] = set()

    def accepts(self, each: Compiled) -> bool:
        return each.key not in self._keys and self.strong.keys().isdisjoint(each.symbols.strong)

    def add(self, each: Compiled) -> None:
        for symbol in each.symbols.strong:
            if (other := self.strong.setdefault(symbol, each)) is not each:
                sources = other.unit.source, each.unit.source
                raise CompileError(diagnostics.defined_twice(symbol, *sources))
        self.weak.update(each.symbols.weak)
        self._keys.add(each.key)
        self.members.append(each)


def _nearest(symbol: str, found: list[Compiled], start: Compiled, program: _Program) -> Compiled:
    """Of several files that define `symbol`, the one that fits, in the folder nearest to main's."""

    def rank(each: Compiled) -> tuple[bool, int]:
        shared = os.path.commonpath([each.unit.source.parent, start.unit.source.parent])
        return program.accepts(each), len(shared)

    best = max(found, key=rank)
    for rival in found:
        if rank(rival) == rank(best) and rival.unit.source != best.unit.source:
            raise CompileError(
                diagnostics.defined_twice(symbol, best.unit.source, rival.unit.source)
            )
    return best


def _choose_main(
    mains: list[Compiled], main: str | None, everything: Sequence[Compiled]
) -> Compiled:
    if not mains:
        where = everything[0].unit.source.name if len(everything) == 1 else "these files"
        raise CompileError(
            f"There is no main function in {where}. Add the file that has it, or write a small "
            "main that calls the code you want to see."
        )
    if main is None:
        chosen = [each for each in mains if not each.unit.optional] or mains
    else:
        chosen = [each for each in mains if each.unit.target == main]
        chosen = chosen or [each for each in mains if is_called(each.unit, main)]
        if any(each.unit.target == main and each.unit.made_of for each in everything):
            chosen = chosen or mains  # A library has it, as a test framework's does.
    if len({each.key for each in chosen}) == 1:
        return chosen[0]
    if len({(each.unit.source, each.unit.target) for each in chosen}) == 1:
        raise AtlasError(
            f"{chosen[0].unit.source} is listed more than once, with different flags. "
            "Keep one of its entries in the compilation database."
        )
    folder = os.path.commonpath([each.unit.source.parent for each in mains])
    names = [
        each.unit.target or str(each.unit.source.relative_to(folder)) for each in chosen or mains
    ]
    raise _no_choice(names, main, several=bool(chosen))


def _no_choice(names: Sequence[str], main: str | None, several: bool) -> AtlasError:
    if main and not several:
        names = sorted(names, key=lambda name: -SequenceMatcher(None, name, main).ratio())
    listed = ", ".join(names[:MOST_CHOICES]) + (", ..." if len(names) > MOST_CHOICES else "")
    problem = "There are several programs here" if several else f"No program here is called {main}"
    return AtlasError(
        f'{problem}. Choose one with main="{names[0]}" (--main on the command line): {listed}.'
    )
