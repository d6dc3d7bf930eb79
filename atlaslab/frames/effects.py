"""Which instructions a frame cannot hold, because a rollback could not undo them."""

import re
from functools import cached_property
from weakref import WeakKeyDictionary

from atlaslab import ir, toolchain
from atlaslab.ir.grammar import parse_operation
from atlaslab.ir.module import plain
from atlaslab.ir.operation import Operation
from atlaslab.ir.types import Layout
from atlaslab.trace.code import Code

#: The most bytes that one memcpy or memset may put in the store buffer.
MAX_COPY = 4096
COPIES = ("llvm.memcpy", "llvm.memmove", "llvm.memset")
HINTS = (
    "llvm.lifetime.", "llvm.dbg.", "llvm.assume", "llvm.experimental.noalias.", "llvm.prefetch",
    "llvm.invariant.end", "llvm.donothing", "llvm.sideeffect", "llvm.var.annotation",
    "llvm.fake.use",
)  # fmt: skip


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These may set errno. After a rollback the host makes the same calls, which set it alike.
_MATHS = _words("""
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1
    fabs fdim floor fma fmax fmin fmod hypot ldexp llrint llround log log10 log1p log2 logb lrint
    lround nearbyint nextafter pow remainder rint round scalbn sin sinh sqrt tan tanh tgamma trunc
""")
_PURE = {name + suffix for name in _MATHS for suffix in ("", "f", "l")} | _words("""
    abs labs llabs toupper tolower __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc
    __errno_location __muldc3 __mulsc3 __divdc3 __divsc3 isalpha isdigit isspace isalnum isupper
    islower ispunct isxdigit isprint
""")
_PURE_INTRINSICS = _MATHS | _words("""
    abs smax smin umax umin scmp ucmp sadd uadd ssub usub smul umul sshl ushl fshl fshr ctpop ctlz
    cttz bswap bitreverse fmuladd powi minnum maxnum minimum maximum minimumnum maximumnum roundeven
    frexp modf sincos canonicalize is fptosi fptoui ptrmask vector expect objectsize threadlocal
""")
VECTOR_INTRINSICS = ("llvm.x86.ss", "llvm.x86.avx", "llvm.x86.fma", "llvm.aarch64.neon.")
# Assembly that is empty or a comment only holds the optimiser back.
_BARRIER = re.compile(r' asm [\w ]*"(?:#[^"\\;]*)?",')
_ALLOCATORS = _words("malloc calloc realloc free aligned_alloc posix_memalign strdup")
_READERS = _words("strlen strnlen strcmp strncmp strchr strrchr strstr memcmp bcmp memchr")
_INPUT_OUTPUT = _words("""
    printf fprintf vprintf vfprintf puts fputs putc fputc putchar fwrite fflush perror scanf fscanf
    getc fgetc getchar fgets getline fread fopen fclose fseek ftell ungetc __isoc99_scanf
    __isoc99_fscanf __isoc23_scanf __isoc23_fscanf __printf_chk __fprintf_chk
""")
_SYSTEM = _words("""
    read write open close lseek ioctl mmap munmap fork syscall exit _exit abort time clock
    clock_gettime gettimeofday getpid sleep usleep nanosleep kill raise
""")
_OPCODES = {
    "atomicrmw": "makes an atomic access, which other threads may see",
    "cmpxchg": "makes an atomic access, which other threads may see",
    "fence": "has a fence, which orders it with other threads",
    "landingpad": "handles an exception",
    "resume": "passes an exception on",
    "callbr": "runs inline assembly",
    "va_arg": "reads variable arguments",
    "unreachable": "ends the program",
}
_NO_TYPES = Layout()


def is_idle(operation: Operation) -> bool:
    """Whether it does no work: a phi, a stack variable's declaration, or a hint."""
    if operation.callee and not operation.result and _BARRIER.search(operation.text):
        return True
    return operation.opcode in ("phi", "alloca") or (operation.function or "").startswith(HINTS)


class Effects:
    """Finds, once for each block of a program, why no frame may hold it."""

    def __init__(self, code: Code) -> None:
        self._blocks, self._functions = code.blocks, code.functions
        self._parsed: dict[int, list[ir.Instruction]] = {}
        self._found: dict[int, str | None] = {}
        self._definitions: dict[int, dict[str | None, ir.Instruction]] = {}

    @cached_property
    def traced(self) -> frozenset[str]:
        return frozenset(function.symbol for function in self._functions)

    def instructions(self, block: int) -> list[ir.Instruction]:
        if block not in self._parsed:
            texts = self._blocks[block].ir.split("\n")
            self._parsed[block] = list(map(ir.Instruction.parse, texts))
        return self._parsed[block]

    def ways_out(self, block: int) -> int:
        """How many different blocks its last instruction can branch to."""
        return len(set(ir.Block("", (self.instructions(block)[-1],)).successors))

    def of_block(self, block: int) -> str | None:
        """A phrase to follow "it", or None."""
        if block not in self._found:
            reasons = (self._of(block, each) for each in self.instructions(block))
            self._found[block] = next(filter(None, reasons), None)
        return self._found[block]

    def _of(self, block: int, instruction: ir.Instruction) -> str | None:
        function = self._blocks[block].function
        if instruction.opcode in ("call", "invoke"):
            return self._of_call(instruction)
        if instruction.opcode in ("load", "store"):
            operation = parse_operation(instruction.text, _NO_TYPES)
            if "atomic" in operation.flags:
                return _OPCODES["atomicrmw"]
            if "volatile" in operation.flags and not self._is_variable(function, instruction):
                return "makes a volatile access through a pointer, which may reach a device"
        if instruction.opcode == "alloca":
            counts = parse_operation(instruction.text, _NO_TYPES).operands
            entry = self._blocks[self._functions[function].entry]
            if self._blocks[block].label != entry.label or any(c.number is None for c in counts):
                return "grows the stack while it runs"
        return _OPCODES.get(instruction.opcode)

    def _of_call(self, call: ir.Instruction) -> str | None:
        name = call.callee
        if call.target == "asm":
            return None if _BARRIER.search(call.text) else _OPCODES["callbr"]
        if call.tail == "musttail":
            return "makes a guaranteed tail call, which replaces the function on the stack"
        if name is None or name in self.traced or name in _PURE or name.startswith(HINTS):
            return None
        if name.startswith(COPIES):
            size = parse_operation(call.text, _NO_TYPES).operands[2].number
            if size is None or size > MAX_COPY:
                return (
                    f"calls {name.split('.')[1]} on more bytes than a store buffer is sure to hold"
                )
            return None
        if name.startswith("llvm."):
            pure = name.split(".")[1] in _PURE_INTRINSICS
            if name.startswith(VECTOR_INTRINSICS):
                operands = parse_operation(call.text, _NO_TYPES).operands
                pure = bool(call.result) and all(each.type.kind != "pointer" for each in operands)
            return None if pure else f"uses {name}, which acts on the machine's own state"
        shown = toolchain.shorten(toolchain.demangle([plain(name)])[0])
        if name in _INPUT_OUTPUT or "stream" in name:
            return f"calls {shown}, which does input or output"
        if name in _SYSTEM:
            return f"calls {shown}, which is a system call"
        if name in _ALLOCATORS or name.startswith(("_Znw", "_Zna", "_Zdl", "_Zda")):
            return f"calls {shown}, which changes the heap"
        if name in _READERS:
            return f"calls {shown}, which would read memory without seeing the store buffer"
        return f"calls {shown}, a library function whose effects are unknown"

    def _is_variable(self, function: int, access: ir.Instruction) -> bool:
        """Whether a load or a store reaches into a global or a local variable."""
        if function not in self._definitions:
            own = (i for i, block in enumerate(self._blocks) if block.function == function)
            self._definitions[function] = {i.result: i for b in own for i in self.instructions(b)}
        pointer = parse_operation(access.text, _NO_TYPES).operands[-1]
        while True:
            operation = pointer.expression
            if pointer.kind == "local":
                made = self._definitions[function].get(pointer.text[1:])
                if made is None or made.opcode != "getelementptr":
                    return made is not None and made.opcode == "alloca"
                operation = parse_operation(made.text, _NO_TYPES)
            if operation is None or operation.opcode != "getelementptr":
                return pointer.kind == "global"
            pointer = operation.operands[0]


_effects: WeakKeyDictionary[Code, Effects] = WeakKeyDictionary()


def effects_of(code: Code) -> Effects:
    if code not in _effects:
        _effects[code] = Effects(code)
    return _effects[code]
