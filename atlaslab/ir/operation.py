"""One LLVM instruction as typed values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from atlaslab.ir.tokens import Tokens
from atlaslab.ir.types import VOID, Layout, Type, parse_type


@dataclass(frozen=True, slots=True)
class Value:
    """An operand. `text` is as printed, without the type: `%x`, `@table`, `-1`, `null`.

    `kind` is local, global, int, float, zero (also `null`), undef (also `poison`), aggregate,
    expression or other (metadata, strings, inline assembly, block addresses).
    """

    type: Type
    text: str
    kind: str = field(compare=False)
    #: Of an int (signed, but `true` is 1), a float of at most 64 bits, or a scalar zero.
    number: int | float | None = field(default=None, compare=False)
    elements: tuple[Value, ...] = field(default=(), compare=False)
    expression: Operation | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def __repr__(self) -> str:
        return f"Value({str(self)!r})"


@dataclass(frozen=True, slots=True, repr=False)
class Operation:
    """An instruction or a constant expression. Names keep their `%` or `@`.

    `operands` are in the order printed. Those of a call are its arguments, those of a phi its
    incoming values, and those of a switch its condition and then each case's value.
    """

    text: str
    opcode: str
    result: str | None = None
    type: Type = VOID
    operands: tuple[Value, ...] = ()
    #: Such as nsw, inbounds, volatile, atomic, tail and fast.
    flags: frozenset[str] = frozenset()
    #: The comparison of icmp and fcmp, or the operator of atomicrmw.
    predicate: str | None = None
    #: The blocks named: a phi's predecessors, or successors, a switch's default first.
    labels: tuple[str, ...] = ()
    #: What a getelementptr indexes, or an alloca holds.
    element_type: Type | None = None
    #: Of extractvalue and insertvalue.
    indices: tuple[int, ...] = ()
    callee: Value | None = None
    #: For each argument of a call, its attributes as printed, such as `byval(%struct.S)`.
    attributes: tuple[tuple[str, ...], ...] = ()
    #: The operands of a call's bundles, such as `[ "align"(ptr %p, i64 16) ]`.
    bundled: tuple[Value, ...] = ()
    #: Attachments, such as `("!dbg", "!12")`.
    metadata: tuple[tuple[str, str], ...] = ()
    #: Which words of the text name a value or a block. A type may be spelt like either.
    name_positions: tuple[int, ...] = ()

    def __repr__(self) -> str:
        return f"Operation({self.text.strip()!r})"

    @property
    def arms(self) -> dict[str, Value]:
        """A phi's value for each predecessor."""
        return dict(zip(self.labels, self.operands, strict=True))

    @property
    def cases(self) -> list[tuple[Value, str]]:
        """A switch's values and their targets. The default is `labels[0]`."""
        return list(zip(self.operands[1:], self.labels[1:], strict=True))

    @property
    def function(self) -> str | None:
        """The symbol that a direct call names, without `@` or quotes."""
        if self.callee is None or self.callee.kind != "global":
            return None
        return self.callee.text[1:].strip('"')

    @property
    def by_value(self) -> dict[int, Type]:
        """The arguments that point to something which the callee gets a copy of, by position."""
        return {
            position: parse_type(attribute[len("byval(") : -1])
            for position, attributes in enumerate(self.attributes)
            for attribute in attributes
            if attribute.startswith("byval(")
        }

    @property
    def uses(self) -> tuple[Value, ...]:
        """Every local value that is read."""
        read = (*self.operands, *self.bundled, self.callee)
        return tuple(value for value in read if value is not None and value.kind == "local")

    def renamed(self, names: Mapping[str, str], *, metadata: bool = True) -> str:
        """The text with the result, locals, globals and labels replaced as `names` says.

        A replacement may be any operand text, a constant too. `metadata=False` drops attachments.
        """
        tokens = Tokens(self.text)
        pieces, done = [], 0
        for position in self.name_positions:
            if (name := tokens.words[position]) in names:
                start, end = tokens.span(position)
                pieces += [self.text[done:start], names[name]]
                done = end
        end = len(self.text)
        if self.metadata and not metadata:
            end = self.text.rindex(f", {self.metadata[0][0]} ")
        return "".join([*pieces, self.text[done:end]])

    def respelt(self, keywords: Mapping[str, str]) -> str:
        """The text with these keywords, such as flags, replaced."""
        tokens, text = Tokens(self.text), self.text
        for position in reversed(range(len(tokens.words))):
            if (word := tokens.words[position]) in keywords:
                start, end = tokens.span(position)
                text = text[:start] + keywords[word] + text[end:]
        return text

    def address_terms(self, layout: Layout) -> tuple[int, list[tuple[Value, int]]]:
        """A getelementptr as `operands[0] + offset + sum(index * scale)`, in bytes.

        Returns the offset and each (index, scale). Indices are sign-extended.
        """
        assert self.element_type is not None
        offset, terms, current = 0, [], self.element_type
        for position, index in enumerate(self.operands[1:]):
            if position and layout.resolve(current).kind == "struct":
                chosen = int((index.elements or (index,))[0].number or 0)
                offset += layout.offsets(current)[chosen]
                current = layout.member(current, chosen)
                continue
            if position:
                current = layout.member(current, 0)
            if index.number is None:
                terms.append((index, layout.size(current)))
            else:
                offset += int(index.number) * layout.size(current)
        return offset, terms
