"""The CUDA file: a kernel for each launch, and the function that copies and launches."""

import re
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files

import islpy as isl

from atlaslab.nests import index, sets
from atlaslab.nests.blocks import Code
from atlaslab.nests.codegen import Generator
from atlaslab.nests.cuda.mapping import Launch, Mapped, NotForGpu
from atlaslab.nests.expressions import Access, Expr, Name, Operation, parts, rewrite
from atlaslab.nests.index import Index, total
from atlaslab.nests.model import identifiers, unique
from atlaslab.nests.nest import Nest
from atlaslab.nests.scanning import braced, either, indented
from atlaslab.nests.schedule import Loop, Node, Path, leaves
from atlaslab.nests.storage import bind

#: Threads of a block along x, y and z, for one, two and three dimensions.
BLOCKS = {0: (1,), 1: (64,), 2: (32, 8), 3: (32, 4, 2)}
_RUNTIME = (files(__package__) / "runtime.cuh").read_text()
# Names that are a variable's in C, and something else in CUDA.
_RESERVED = re.compile(
    r"and|and_eq|bitand|bitor|catch|class|compl|concept|const_cast|constexpr|decltype|delete"
    r"|explicit|export|friend|mutable|namespace|new|noexcept|not|operator|or|private|protected"
    r"|public|requires|template|this|throw|try|typeid|typename|using|virtual|xor"
)


class _Threads(Generator):
    def _declarations(self, parallel: Loop | None) -> list[str]:
        return []  # Shared temporaries are parameters, and a kernel declares its own.


class Device:
    """What the host's file must pass is in `scalars`, `arrays` and `shared`, in that order."""

    def __init__(self, nest: Nest, mapped: Mapped) -> None:
        self.mapped, self.model = mapped, mapped.schedule.model
        self.generator = _Threads(mapped.schedule, nest.sizes)
        self.storage = storage = self.generator.storage
        if any(each.private_to and each.on_heap for each in storage.buffers):
            raise NotForGpu("each thread would need a large temporary array of its own")
        self.shared = [each for each in storage.buffers if not each.private_to]
        used = {use.access.array for s in self.model.statements for use in s.references}
        self.arrays = [a for a in self.model.arrays.values() if not a.local and a.name in used]
        #: For each array, the names of the distances between its rows, its planes and so on.
        self.strides: dict[str, list[str]] = {}
        storage.codes = {leaf: self._flattened(code) for leaf, code in storage.codes.items()}
        self._bodies = {
            each: self.generator.body(each.body, (*each.host, *each.threads))
            for each in mapped.launches
        }
        named = {
            part.text: part.type
            for code in storage.codes.values()
            for expr in filter(None, (code.value, code.guard))
            for part in parts(expr)
            if isinstance(part, Name) and part.text.isidentifier()
        }
        sizes = [*nest.sizes, *self.model.derived, *storage.lengths]
        sizes += [name for names in self.strides.values() for name in names]
        #: The C type of each.
        self.scalars = named | dict.fromkeys(sizes, "long")

    def fresh(self, name: str) -> str:
        self.storage.names.add(name := unique(name, self.storage.names))
        return name

    def prototype(self, name: str) -> str:
        """Each array comes as the place in the block of its element 0, which may lie outside."""
        declared = [f"{kind} {scalar}" for scalar, kind in self.scalars.items()]
        declared += [f"long al_at_{each}" for each in self._pointers()]
        return f"int {name}_run({', '.join([*declared, 'long al_written', 'long al_given'])})"

    def text(self, name: str) -> str:
        names = {each: f"{name}_{n}" for n, each in enumerate(self.mapped.launches, 1)}
        pointers = [
            f"{kind} *{each} = ({kind} *)(al_device + al_at_{each});"
            for each, kind in self._pointers().items()
        ]
        run = [
            *pointers,
            "if (!al_upload(al_given)) return 0;",
            *self._host_lines(names),
            "return al_download(al_written, al_given);",
        ]
        functions = [self._kernel(launch, kernel) for launch, kernel in names.items()]
        functions.append("\n".join([f'extern "C" {self.prototype(name)} {{', *indented(run), "}"]))
        code = re.sub(r"\b_Bool\b", "bool", "\n\n".join(functions))
        used = identifiers(code)
        macros = [f"#define {each}{text}" for each, text in index.MACROS.items() if each in used]
        macros += [
            f"#define {each} al_{each}" for each in sorted(filter(_RESERVED.fullmatch, used))
        ]
        return "\n".join([_RUNTIME.replace("NAME", name), *macros, "", code, ""])

    def _pointers(self) -> dict[str, str]:
        kinds = {a.name: a.element if a.written else f"const {a.element}" for a in self.arrays}
        return kinds | {each.name: each.element for each in self.shared}

    def _flattened(self, code: Code) -> Code:
        def change(part: Expr) -> Expr | None:
            if isinstance(part, Operation):
                # C++ would choose an overload by the type before the conversion.
                op = "cast" if part.op == "convert" else _function(part.op)
                return replace(part, op=op, args=tuple(rewrite(arg, change) for arg in part.args))
            if not isinstance(part, Access):
                return None
            if any(part.array == each.name and each.length is None for each in self.shared):
                return replace(part, subscripts=(Index(),))
            if self.model.arrays[part.array].local:
                return part
            *rows, last = part.subscripts
            if part.array not in self.strides:
                self.strides[part.array] = [self.fresh(f"{part.array}_stride") for _ in rows]
            products = (row * by for row, by in zip(rows, self.strides[part.array], strict=True))
            flat = total(term for product in products for term in product.terms)
            return replace(part, subscripts=(flat + last,))

        target = rewrite(code.target, change)
        assert isinstance(target, Access)
        return Code(target, rewrite(code.value, change), code.guard and rewrite(code.guard, change))

    def _parameters(self, launch: Launch) -> dict[str, str]:
        """Each one's declaration, by the name of what is passed."""
        used = identifiers("\n".join(self._bodies[launch]))
        found = {name: f"{kind} {name}" for name, kind in self.scalars.items() if name in used}
        found |= {loop.name: f"long {loop.name}" for loop in launch.host}
        pointers = self._pointers().items()
        return found | {p: f"{kind} *__restrict__ {p}" for p, kind in pointers if p in used}

    def _kernel(self, launch: Launch, name: str) -> str:
        declared = list(self._parameters(launch).values())
        own = [each for each in self.storage.buffers if each.private_to in launch.threads[:1]]
        shapes = [f"[{max(1, each.length.offset)}]" if each.length else " = 0" for each in own]
        lines = [f"{e.element} {e.name}{shape};" for e, shape in zip(own, shapes, strict=True)]
        lines += self._bodies[launch]
        for axis, loop in zip("xyz", reversed(launch.threads), strict=False):
            declared.append(f"al_range al_{axis}")
            lines = [f"AL_THREADS({loop.name}, {axis}) {{", *indented(lines), "}"]
        head = f"static __global__ void {name}({', '.join(declared)}) {{"
        return "\n".join([head, *indented(lines), "}"])

    def _host_lines(self, names: dict[Launch, str]) -> list[str]:
        """Built from the inside out: each host loop's lines need those of the loops in it."""
        loops = {loop: each.host[:at] for each in names for at, loop in enumerate(each.host)}
        done = {
            node: self._start(each, names[each]) for node, each in self.mapped.launch_of.items()
        }

        def inside(nodes: list[Node]) -> list[str]:
            return [line for node in nodes for line in done.get(node, ())]

        for loop in sorted(loops, key=lambda loop: -len(loops[loop])):
            first, last = self._bounds(loop, loops[loop])
            head = f"for (long {loop.name} = {first}; {loop.name} <= ({last}); {loop.name}++)"
            done[loop] = either(self._runs([loop], loops[loop]), braced(head, inside(loop.body)))
        return inside(self.mapped.schedule.body)

    def _start(self, launch: Launch, name: str) -> list[str]:
        ranges = [
            "al_range{{{}, {}}}".format(*self._bounds(loop, launch.host))
            for loop in reversed(launch.threads)
        ]
        block = f"dim3({', '.join(map(str, BLOCKS[len(ranges)]))})"
        lines = [
            f"const al_range al_{axis} = {each};" for axis, each in zip("xyz", ranges, strict=False)
        ]
        axes = [f"al_{axis}" for axis in "xyz"[: len(ranges)]]
        grid = f"al_grid({', '.join([block, *axes])})"
        lines.append(
            f"{name}<<<{grid}, {block}>>>({', '.join([*self._parameters(launch), *axes])});"
        )
        return either(self._runs(launch.body, launch.host), ["{", *indented(lines), "}"])

    def _bounds(self, loop: Loop, host: Path) -> tuple[Index, Index]:
        """They may be loose, since each kernel tests which of its instances exist."""
        values = (
            bind(leaf, self.storage.domains[leaf], host).apply(leaf.along(leaf.value(loop)))
            for leaf, _ in leaves([loop])
        )
        return sets.extent(sets.union(values).remove_divs(), 0, self.storage.context)

    def _runs(self, nodes: list[Node], host: Path) -> Index:
        """Whether there is any instance in this iteration. Bounds mean nothing if there is not."""
        return sets.test(sets.union(self._instances(nodes, host)), self.storage.context)

    def _instances(self, nodes: list[Node], host: Path) -> Iterator[isl.Set]:
        for leaf, _ in leaves(nodes):
            yield bind(leaf, self.storage.domains[leaf], host).params()


def _function(op: str) -> str:
    """The name that CUDA has for a function that C's headers spell as a built-in."""
    name = op.removeprefix("__builtin_")
    return {"popcount": "__popc", "popcountl": "__popcll"}.get(name, name)
