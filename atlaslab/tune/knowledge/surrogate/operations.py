"""From the IR that ran to the operations that a machine would issue for it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from atlaslab.ir.bodies import Body
from atlaslab.ir.grammar import CASTS
from atlaslab.ir.operation import Operation
from atlaslab.tune.knowledge.surrogate import core
from atlaslab.tune.knowledge.surrogate.machine import Machine


class Price(NamedTuple):
    slots: float = 1.0
    latency: float = 1.0
    unit: int = core.INTEGERS
    busy: float = 0.0


FREE = Price(0, 0)
#: A copy between registers, which the compiler often saves and the core does in no time.
MOVE = Price(0.35, 0)

_FAMILIES = {
    "exp": r"(exp(2|10|m1)?|cbrt|hypot|fmod)[fl]?",
    "log": r"log(2|10|1p)?[fl]?",
    "pow": r"(pow|erfc?|[lt]gamma)[fl]?",
    "sin": r"(a?(sin|cos|tan)h?|atan2|sincos)[fl]?",
    "floor": r"(floor|ceil|trunc|l*round|l*rint|nearbyint|ldexp|frexp|modf)[fl]?|__ctype_.*",
    "malloc": r"(m|c|re|aligned_)alloc|posix_memalign|free|_Z(n[wa]|d[la]).*",
    "string": r"(str|stp|mem)(?!to|ftime)\w+|bcmp|to(upper|lower)",
    "print": r"\w*(printf|scanf)\w*|strto\w+|ato[filq]+",
    "character": r"f?(put|get)(c|s|char)(_unlocked)?|fwrite|fread",
    "rand": r"(rand|random|[dlm]rand48|rand_r)",
}
_HINTS = ("lifetime", "dbg", "assume", "experimental", "expect", "invariant", "objectsize")
_STEPS = {  # slots and cycles of what takes a few simple instructions
    **dict.fromkeys(("smin", "smax", "umin", "umax", "abs", "ctlz", "cttz"), (2, 2)),
    **dict.fromkeys(("uadd", "usub", "sadd", "ssub", "copysign", "scmp", "ucmp"), (3, 2)),
    **dict.fromkeys(("minnum", "maxnum"), (6, 4)),
    "ctpop": (12, 10),
    "bitreverse": (16, 10),
}
_BYTES_A_MOVE = 16


def family(function: str) -> str:
    name = function.split(".")[1] if function.startswith("llvm.") else function
    return next((key for key, names in _FAMILIES.items() if re.fullmatch(names, name)), "other")


class Prices:
    def __init__(self, machine: Machine) -> None:
        self.machine = m = machine

        def floating(cycles: float) -> Price:
            return Price(0.75, cycles, core.FLOATS, 1 / m.floats)

        root_interval = m.float_divide_interval * m.square_root / m.float_divide
        self.of_opcode: Mapping[str, Price] = {
            "load": Price(0.8, m.levels[0].latency, core.LOADS, 1 / m.loads),
            "store": Price(1, 0, core.STORES, 1 / m.stores),
            "mul": Price(1, m.multiply, core.INTEGERS, 1),
            "select": Price(1.3),
            **dict.fromkeys(("fadd", "fsub", "fcmp"), floating(m.float_add)),
            "fmul": floating(m.float_multiply),
            "fneg": floating(1),
            "fdiv": Price(1, m.float_divide, core.FLOAT_DIVIDER, m.float_divide_interval),
            "sqrt": Price(1, m.square_root, core.FLOAT_DIVIDER, root_interval),
            **dict.fromkeys(("fpext", "fptrunc"), floating(m.float_add)),
            **dict.fromkeys(
                ("sitofp", "uitofp", "fptosi", "fptoui"), Price(2, m.convert, core.FLOATS, 1)
            ),
            **dict.fromkeys(
                ("udiv", "sdiv", "urem", "srem"),
                Price(3, m.divide, core.DIVIDER, m.divide_interval),
            ),
            **dict.fromkeys(("atomicrmw", "cmpxchg", "fence"), self.serial(10)),
            "frem": self.serial(m.library["exp"]),
            **dict.fromkeys(("extractvalue", "insertvalue", "freeze", "alloca"), FREE),
        }

    def serial(self, cycles: float) -> Price:
        """Code that fills the core for so long, and has its result a little later."""
        return Price(cycles * self.machine.width, min(cycles, 40))

    def of(self, op: Operation, body: Body, users: list[Operation]) -> Price:
        constant = op.operands[-1].number if op.operands else None
        if op.opcode in ("udiv", "sdiv", "urem", "srem") and isinstance(constant, int):
            # The compiler multiplies by the reciprocal, and for a remainder multiplies back.
            steps = (1 if op.opcode[0] == "u" else 2) * (1 + (op.opcode[1:] == "rem"))
            products = (constant & constant - 1 != 0) * (1 + (op.opcode[1:] == "rem"))
            return Price(2 * steps + products, steps + products * self.machine.multiply)
        if op.opcode == "mul" and constant in (3, 5, 9):
            return Price()
        if op.opcode == "icmp" and all(user.opcode == "br" for user in users):
            return FREE  # It fuses with its branch.
        if op.opcode == "add" and constant is not None and users and all(map(_is_address, users)):
            return FREE
        if op.opcode in ("zext", "sext"):
            source = body.definition.get(op.operands[0].text)
            is_free = op.opcode == "zext" and op.operands[0].type.bits == 32
            return FREE if source and source.opcode == "load" else MOVE if is_free else Price()
        price = self.of_opcode.get(op.opcode, FREE if op.opcode in CASTS else Price())
        return _narrowed(price) if op.opcode == "fdiv" and op.type.bits == 32 else price

    def of_library(self, op: Operation) -> Price | None:
        """A call of something that is not traced. None if it is only a hint."""
        function = op.function or ""
        name = function.split(".")[1] if function.startswith("llvm.") else function
        if name in _HINTS and name != function:
            return None
        if name in ("sqrt", "sqrtf"):
            price = self.of_opcode["sqrt"]
            return _narrowed(price) if op.type.bits == 32 else price
        if name in ("memcpy", "memmove", "memset") and (size := op.operands[2].number) is not None:
            wide = 1 if size <= 128 else 2  # The library has wider vectors than inline code.
            return Price(1 + size / _BYTES_A_MOVE / wide * (1 + (name != "memset")) * 2)
        if name != function and family(function) == "other":
            return Price(*_STEPS.get(name, (1, 1)))
        return self.serial(self.machine.library[family(function)])


def _narrowed(price: Price) -> Price:
    """In single precision."""
    return price._replace(latency=price.latency * 0.75, busy=price.busy * 0.75)


def _is_address(user: Operation) -> bool:
    return user.opcode == "getelementptr"
