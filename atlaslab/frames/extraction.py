"""A frame as an LLVM function, whose only effects are its live-outs and its buffered stores."""

from dataclasses import dataclass
from pathlib import Path

from atlaslab import ir
from atlaslab.displayed import Displayed
from atlaslab.frames.mining import Frame
from atlaslab.frames.straight import ATTRIBUTE_GROUP, COPY, Live, StraightLine
from atlaslab.frames.straightening import straighten
from atlaslab.ir.bodies import reach
from atlaslab.ir.operation import Operation
from atlaslab.kernels.capture.rerun import program_of
from atlaslab.trace.program import Program
from atlaslab.units import counted

STORE_BUFFER = (Path(__file__).parent / "store_buffer.ll").read_text()
#: One buffered store: its address, its bytes and how many they are.
BUFFER_TYPE = "%atlas.store = type { ptr, ptr, i64 }"
INTRINSICS = {
    COPY: f"declare void @{COPY}(ptr, ptr, i64, i1)",
    "llvm.memset.p0.i64": "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)",
}


@dataclass(frozen=True, eq=False, repr=False)
class Extracted(Displayed):
    """`i32 @name(live-ins..., ptr %out)` returns 0 and commits, or the number of a failed guard.

    Guards are numbered from 1. `%out` is a struct of the live-outs, written only on a commit.
    """

    frame: Frame
    line: StraightLine
    name: str
    #: The `define` alone.
    function: str
    #: A whole module: the function, the store buffer, and declarations of what they use.
    llvm: str

    @property
    def live_ins(self) -> tuple[Live, ...]:
        return self.line.live_ins

    @property
    def live_outs(self) -> tuple[Live, ...]:
        return self.line.live_outs

    @property
    def summary(self) -> str:
        counts = {
            "live-in": len(self.live_ins),
            "live-out": len(self.live_outs),
            "guard": len(self.line.guards),
            "buffered store": sum(step.kind in ("store", "copy") for step in self.line.steps),
        }
        return ", ".join(counted(n, noun) for noun, n in counts.items())

    def __str__(self) -> str:
        return self.llvm

    def __repr__(self) -> str:
        return f"<Extracted @{self.name}: {self.summary}>"


def extract(frame: Frame, program: Program | None = None) -> Extracted:
    """`program` is needed only for a run that was opened from a file."""
    line = straighten(frame, program)
    name = f"frame{frame.rank}"
    function = define(line, name)
    declarations = _declarations(line, program_of(frame.run, program).module)
    return Extracted(
        frame, line, name, function, "\n\n".join([declarations, function, STORE_BUFFER])
    )


def out_type(line: StraightLine) -> str:
    return "{ " + ", ".join(live.value.type.text for live in line.live_outs) + " }"


def define(line: StraightLine, name: str) -> str:
    writer = _Writer(line)
    for step in line.steps:
        if step.kind == "guard":
            writer.guard(step.operation, bool(step.expected), f"{Path(step.file).name}:{step.line}")
        else:
            getattr(writer, step.kind)(step.operation)
    writer.commit()
    parameters = ", ".join([*(str(live.value) for live in line.live_ins), "ptr %out"])
    notes = [f"; {live.value.text} is {_describe(live)}" for live in line.live_ins]
    buffer = f"%buffer = alloca [{writer.stores} x %atlas.store]"
    body = (text if text.endswith(":") else f"  {text}" for text in writer.body)
    head = [f"define i32 @{name}({parameters}){line.features} {{", "start:", f"  {buffer}"]
    return "\n".join([*notes, *head, *(f"  {text}" for text in writer.allocas), *body, "}"])


def _describe(live: Live) -> str:
    what = {"site": "the return site", "label": f"the address of {live.name}"}
    return f"{what.get(live.kind, live.name)} in {live.function}"


class _Writer:
    def __init__(self, line: StraightLine) -> None:
        self.line, self.layout = line, line.layout
        self.allocas: list[str] = []
        self.body: list[str] = []
        self.guards: list[str] = []  # the block that each leaves
        self.stores = 0

    def compute(self, operation: Operation) -> None:
        self.body.append(operation.text)

    def guard(self, operation: Operation, expected: bool, place: str) -> None:
        """Leaving at once keeps what follows from faulting on values that it never would see."""
        self.guards.append(f"%held{len(self.guards)}" if self.guards else "%start")
        held = f"held{len(self.guards)}"
        labels = [f"label %{held}", "label %rollback"][:: 1 if expected else -1]
        note = f"guard {len(self.guards)}, {place!a}"
        self.body += [f"br {operation.operands[0]}, {', '.join(labels)} ; {note}", f"{held}:"]

    def load(self, operation: Operation) -> None:
        if not self.stores:
            self.body.append(operation.text)
            return
        seen = self._seen(operation.operands[0].text, self.layout.store_size(operation.type))
        self.body.append(f"{operation.result} = load {operation.type}, ptr {seen}, align 1")

    def store(self, operation: Operation) -> None:
        value, pointer = operation.operands
        size = self.layout.store_size(value.type)
        data = self._room(size)
        self.body.append(f"store {value}, ptr {data}, align 1")
        self._hold(pointer.text, data, size)

    def copy(self, operation: Operation) -> None:
        pointer, source, count = operation.operands[:3]
        size = int(count.number or 0)
        if source.type.kind == "pointer":
            data = self._seen(source.text, size)
        else:
            data = self._room(size)
            self.body.append(
                f"call void @llvm.memset.p0.i64(ptr {data}, {source}, i64 {size}, i1 false)"
            )
        self._hold(pointer.text, data, size)

    def commit(self) -> None:
        self.body.append(f"call void @atlas.commit(ptr %buffer, i64 {self.stores})")
        out = out_type(self.line)
        for index, live in enumerate(self.line.live_outs):
            self.body += [
                f"%out{index} = getelementptr {out}, ptr %out, i32 0, i32 {index}",
                f"store {live.value}, ptr %out{index} ; {_describe(live)}",
            ]
        self.body.append("ret i32 0")
        if self.guards:
            arms = ", ".join(f"[ {n}, {block} ]" for n, block in enumerate(self.guards, 1))
            self.body += ["rollback:", f"%failed = phi i32 {arms}", "ret i32 %failed"]

    def _room(self, size: int) -> str:
        name = f"%bytes{len(self.allocas)}"
        self.allocas.append(f"{name} = alloca [{size} x i8]")
        return name

    def _seen(self, pointer: str, size: int) -> str:
        data = self._room(size)
        self._access("load", pointer, data, size)
        return data

    def _hold(self, pointer: str, data: str, size: int) -> None:
        self._access("hold", pointer, data, size)
        self.stores += 1

    def _access(self, helper: str, pointer: str, data: str, size: int) -> None:
        arguments = f"ptr %buffer, i64 {self.stores}, ptr {pointer}, ptr {data}, i64 {size}"
        self.body.append(f"call void @atlas.{helper}({arguments})")


def _declarations(line: StraightLine, module: ir.Module) -> str:
    found = {f"@{name}": text for name, text in INTRINSICS.items()}
    for step in line.steps:
        if step.kind == "compute" and (callee := step.operation.callee) and step.operation.function:
            found[callee.text] = ATTRIBUTE_GROUP.sub("", module.declarations[callee.text[1:]])
    for name in line.globals:
        local = "thread_local " * ("thread_local" in module.globals.get(name[1:], "").split('"')[0])
        found.setdefault(name, f"{name} = external {local}global i8")
    texts = " ".join([*(step.operation.text for step in line.steps), out_type(line)])
    texts += " ".join(live.value.type.text for live in line.live_ins)
    types = [f"%{name} = type {module.types[name]}" for name in _types_in(texts, module)]
    return "\n".join([BUFFER_TYPE, *types, *found.values()])


def _types_in(text: str, module: ir.Module) -> list[str]:
    def named(within: str) -> list[str]:
        return [name for name in module.types if f"%{name}" in within]

    return reach(named(text), lambda name: named(module.types[name]))
