"""Lines of C, with their blocks, loops and names."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count

from atlaslab.synth.inputs.space import Space
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import (
    CELL_VARIABLES,
    ONE,
    RESULT,
    Loop,
    Term,
)
from atlaslab.synth.writing.printing import CPrinter


@dataclass(frozen=True)
class Style:
    """Choices that the rules leave open. Testing the compiled function shows which are right."""

    down: tuple[str, ...] = ()  # loops that run backwards
    copies: tuple[str, ...] = ()  # arrays that are read from a copy while they are written
    wide: bool = False


class Code:
    def __init__(self, space: Space, style: Style) -> None:
        self.space, self.style, self.lines, self.depth = space, style, list[str](), 1
        self.helpers: dict[str, str] = {}
        self.allocated: list[str] = []
        signature = space.signature
        self.taken = {*signature.names, signature.name}
        outputs = [
            signature.type_of(n) for n in (*space.outputs, *[RESULT] * bool(signature.returns))
        ]
        reals = {kind.name for kind in outputs if not kind.integer}
        reals = reals or {each.type.name for each in signature.parameters if not each.type.integer}
        wide = style.wide or any(not kind.integer or kind.dtype.itemsize == 8 for kind in outputs)
        plain = all(signature[name].type.dtype.name == "int32" for name in space.structure)
        self.counter, self.whole = "int" if plain else "long", "long" if wide else "int"
        if any(kind.dtype.name == "uint32" for kind in outputs):
            self.whole = "long"
        self.copies = {name: self.fresh(f"old_{name}") for name in style.copies}
        self.show = CPrinter(
            signature=signature,
            real_type="float" if reals == {"float"} else "double",
            wide=wide,
            copies=self.copies,
            helper=self.helper,
        )

    def helper(self, op: str) -> str:
        if op not in self.helpers:
            wish = f"i{op}" if op in ("min", "max", "abs") else f"compare_{op}s"
            self.helpers[op] = next(
                n for n in (wish, f"{wish}_", f"{wish}__") if n not in self.taken
            )
        return self.helpers[op]

    def fresh(self, *wishes: str) -> str:
        options = chain(wishes, (f"{wishes[0]}{number}" for number in count(2)))
        self.taken.add(name := next(each for each in options if each not in self.taken))
        return name

    def line(self, text: str) -> None:
        self.lines.append("    " * self.depth + text)

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        """Variables that are declared inside end with it."""
        saved = set(self.taken), dict(self.show.names), dict(self.show.named)
        if head.startswith("else"):
            self.lines[-1] += f" {head} {{"
        else:
            self.line(f"{head} {{")
        self.depth += 1
        allocated = len(self.allocated)
        yield
        self.free(allocated)
        self.depth -= 1
        self.line("}")
        self.taken, self.show.names, self.show.named = saved

    @contextmanager
    def loop(self, loop: Loop, down: bool = False) -> Iterator[None]:
        start, stop = self.show.index(loop.start), loop.stop
        order = "ijklpqr" if loop.variable in CELL_VARIABLES or not self.show.names else "jklpqr"
        name = self.fresh(*order)
        head = f"{name} = {start}; {name} < {self.show.index(stop)}; {name}++"
        if stop.op == "add" and stop.args[1] == ONE and stop.args[0].name.startswith("#"):
            head = f"{name} = {start}; {name} <= {self.show.index(stop.args[0])}; {name}++"
        if down:
            head = f"{name} = {self.show.index(tidy(stop - 1))}; {name} >= {start}; {name}--"
        with self.block(f"for ({self.counter} {head})"):
            self.show.names[loop.variable] = name
            self.show.named = {
                t: n for t, n in self.show.named.items() if loop.variable not in t.free
            }
            yield
        self.taken.discard(name)

    def type_of(self, term: Term) -> str:
        return self.show.real_type if self.show.is_real(term) else self.whole

    def declare(self, term: Term, wish: str) -> None:
        name = self.fresh(wish)
        self.line(f"{self.type_of(term)} {name} = {self.show(term)};")
        self.show.named[term] = name

    def free(self, kept: int) -> None:
        while len(self.allocated) > kept:
            self.line(f"free({self.allocated.pop()});")
