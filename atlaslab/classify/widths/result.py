"""What `profile_widths` returns."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from atlaslab.displayed import Listed
from atlaslab.trace.code import Line, file_name
from atlaslab.trace.run import Run

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Width:
    """One integer operation. Its values are its results, what it stores, or its first comparand."""

    function: str
    file: str
    line: int  # 0 where the compiler gave none
    column: int
    opcode: str
    count: int
    #: The bits of its type.
    declared: int
    #: The least and the greatest value. IR has no signs, so they are read whichever way is closer.
    low: int
    high: int
    #: The bits that hold all its values, in two's complement and without a sign.
    signed: int
    unsigned: int
    #: The narrowest unit that would always have been right. The operands of a comparison, a
    #: division or a right shift must fit too.
    bits: int
    #: The same for a unit that changes its width at every execution.
    mean_bits: float

    @property
    def place(self) -> str:
        return f"{file_name(self.file)}:{self.line}" if self.line else self.function


@dataclass(frozen=True, eq=False, repr=False)
class Widths(Listed[Width]):
    """The integer operations that ran, in the order of the source. They hold for this input."""

    run: Run
    subject: str
    operations: tuple[Width, ...]
    #: Things to know in reading it.
    notes: tuple[str, ...] = ()

    @property
    def unused(self) -> float:
        """The share of declared bits saved if each operation had the one width that it needs."""
        return self._saved(sum(each.count * each.bits for each in self))

    @property
    def unused_each_time(self) -> float:
        """The share saved if the width followed every single value."""
        return self._saved(sum(each.count * each.mean_bits for each in self))

    def _saved(self, used: float) -> float:
        return 1 - used / sum(each.count * each.declared for each in self) if self else 0.0

    @cached_property
    def by_line(self) -> dict[Line, list[Width]]:
        lines = defaultdict(list)
        for each in self:
            if each.line:
                lines[each.file, each.line].append(each)
        return dict(lines)

    def bits_at(self, file: str, line: int, opcode: str) -> int | None:
        """The most that any such operation on a line needed, or None if there is none."""
        same = (each.bits for each in self.by_line.get((file, line), ()) if each.opcode == opcode)
        return max(same, default=None)

    @property
    def summary(self) -> str:
        if not self:
            return "No integer operation ran."
        return (
            f"{self.unused:.0%} of the declared bits go unused with one width for each operation, "
            f"and {self.unused_each_time:.0%} with one for each value."
        )

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self), columns=[each.name for each in fields(Width)])

    def to_json(self) -> str:
        names = ("subject", "unused", "unused_each_time", "notes")
        about: dict[str, Any] = {name: getattr(self, name) for name in names}
        return json.dumps(about | {"operations": [asdict(each) for each in self]}, indent=1)

    def to_text(self, top: int | None = None) -> str:
        """A table of all the operations, or of the `top` that ran most often."""
        kept = sorted(sorted(range(len(self)), key=lambda at: -self[at].count)[:top])
        rows = [("", "", "count", "declared", "signed", "unsigned", "needs", "values")]
        for each in (self[at] for at in kept):
            numbers = each.count, each.declared, each.signed, each.unsigned, each.bits
            count, declared, signed, unsigned, bits = (f"{number:,}" for number in numbers)
            values = f"{each.low} to {each.high}"
            rows.append((each.place, each.opcode, count, declared, signed, unsigned, bits, values))
        sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = [
            "  ".join(
                f"{cell:{side}{size}}"
                for cell, side, size in zip(row, "<<>>>>><", sizes, strict=True)
            ).rstrip()
            for row in rows
        ]
        rest = [f"And {len(self) - len(kept):,} more."] * (len(kept) < len(self))
        heading = f"Integer widths in {self.subject}. {self.summary}"
        return "\n".join([heading, *self.notes, *(table if kept else ()), *rest])

    @property
    def _items(self) -> tuple[Width, ...]:
        return self.operations

    def __repr__(self) -> str:
        return self.to_text(top=20)
