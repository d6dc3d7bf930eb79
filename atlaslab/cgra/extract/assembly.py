"""From terms to a graph: dead terms go, and phis become edges between iterations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from atlaslab.cgra.extract.addresses import Addresses
from atlaslab.cgra.extract.dependences import Aliases, order_edges
from atlaslab.cgra.extract.terms import Term, Terms
from atlaslab.cgra.graph import Dfg, Edge, Node
from atlaslab.cgra.semantics import Action, Operand, Origin
from atlaslab.ir.bodies import reach

#: For each operation that takes predicates, how many operands come before them.
_DATA_OPERANDS = {"load": 1, "store": 2, "liveout": 1, "br": 0, "guard": 0}


class Assembly:
    def __init__(self, terms: Terms, results: Iterable[Term]) -> None:
        self._terms = terms
        effects = [term for term in terms.all if _has_effect(term)]
        self._addresses = Addresses(terms.all)
        self._break_chains()
        self.live = set(reach([*effects, *results], lambda t: filter(None, (*t.args, t.following))))
        kept = [term for term in terms.all if term in self.live]
        self.configuration = tuple(term for term in kept if term.fixed)
        self._nodes = [term for term in kept if not term.fixed and term.op != "phi"]
        self._index = {term: at for at, term in enumerate(self._nodes)}

    def _break_chains(self) -> None:
        """A value that goes round the loop needs a node to come from, as in a swap."""
        for phi in [term for term in self._terms.all if term.following]:
            *_, last = reach([phi], lambda t: [t.following] if t.following else [])
            if last.following or last.fixed:
                assert phi.following
                self._terms.location = phi.location
                phi.following = self._terms.new("mov", phi.type, [phi.following], label=phi.label)

    def operand(self, term: Term) -> Operand:
        if term.fixed:
            return Operand(term.type, None, 0, (term,))
        type_, first = term.type, []
        while term.following:
            first.append(term.args[0])
            term = term.following
        return Operand(type_, self._index[term], len(first), tuple(first))

    def operands(self, terms: Mapping[Any, Term]) -> dict[Any, Operand]:
        return {key: self.operand(term) for key, term in terms.items() if term in self.live}

    def graph(
        self, name: str, aliases: Aliases, origin: Origin, texts: Mapping[str, str], once: bool
    ) -> Dfg:
        nodes, edges = [], []
        for at, term in enumerate(self._nodes):
            operands = tuple(map(self.operand, term.args))
            file, line = term.location[:2] if term.location else (None, None)
            nodes.append(
                Node(term.op, term.label, file, line, Action(term.type, operands, term.detail))
            )
            for position, operand in enumerate(operands):
                control = position >= _DATA_OPERANDS.get(term.op, len(operands))
                kind = "control" if control or (term.op, position) == ("select", 0) else "data"
                if operand.node is not None:
                    edges.append(Edge(operand.node, at, operand.distance, kind))
        edges = list(dict.fromkeys(edges))
        edges += order_edges(self._nodes, edges, self._addresses, aliases, once)
        sources = {
            node.file: texts[node.file] for node in nodes if node.file and node.file in texts
        }
        return Dfg(name, tuple(nodes), tuple(edges), once, origin, sources)


def _has_effect(term: Term) -> bool:
    volatile = term.access is not None and "volatile" in term.access.flags
    return volatile or term.op in ("store", "br", "guard", "liveout")
