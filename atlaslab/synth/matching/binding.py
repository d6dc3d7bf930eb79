"""How a model's parameters stand to a kernel's, and whether the two then do the same."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atlaslab.outlining import Parameter
from atlaslab.synth.matching.expressions import Expression
from atlaslab.synth.matching.probing import MOST_ACCESSES, Case, Probe, Role, Stream, Values
from atlaslab.synth.matching.subject import Subject
from atlaslab.synth.model import Model
from atlaslab.synth.terms import ONE, Term, load

#: What a kernel may do with a model's result, `r`, as C and on arrays.
USES: dict[str, Callable[[Any, Any], Any]] = {
    "{place} = {r};": lambda old, r: r,
    "{place} += {r};": np.add,
    "{place} *= {r};": np.multiply,
    "if ({r} > {place}) {place} = {r};": np.maximum,
    "if ({r} < {place}) {place} = {r};": np.minimum,
}
#: Stands in for a size that a model has only to say how long an array is.
ROOMY = 1000


class Callee:
    """A model, ready for matching. It is `alone` if no other library may join the program."""

    def __init__(self, model: Model, alone: bool) -> None:
        self.model, self.alone = model, alone
        self.parameters = [
            Parameter(each.name, each.type.name, "", each.pointer, each.type.dtype)
            for each in model.signature.parameters
        ]
        self.derived = _derived(model)
        self.extents = [name for name in model.extents if name not in self.derived]
        bound = {*model.extents, *model.strides, *model.fixed, *model.signature.arrays}
        self.data = [name for name in model.signature.names if name not in bound]

    @cached_property
    def probe(self) -> Probe:
        returns = self.model.signature.returns is not None
        return Probe(self.model.c, self.model.symbol, self.parameters, returns)

    def close(self) -> None:
        if "probe" in vars(self):
            self.probe.close()

    def role(self, array: str) -> Role:
        if array in self.model.ascending:
            return Role.ASCENDING
        return Role.INDEX if array in self.model.space.indices else Role.DATA


def _derived(model: Model) -> dict[str, Term]:
    """Sizes that only bound an index array, as a sparse matrix's columns do, follow from it."""
    used = set[str]()
    for rule in model.rules:
        limits = (term for loop in rule.domain.loops for term in (loop.start, loop.stop))
        used = used.union(*(term.free for term in (rule.value, rule.domain.index, *limits)))
    space, found = model.space, dict[str, Term]()
    for array in sorted(space.indices, key=lambda name: name not in space.ascending):
        high = space.range(array)[1]
        last = (
            load(array, space.sizes[array] - ONE)
            if array in space.ascending
            else Term("peak", name=array)
        )
        for name in set(high.free if high else ()) & (set(model.extents) - used - set(found)):
            found[name] = last if high and high.op == "var" else last + ONE
    return found


class Place(NamedTuple):
    """One of the kernel's pointers, and an offset from it in elements."""

    array: str
    offset: Expression


class Result(NamedTuple):
    place: Place
    use: str  # a key of USES
    factor: Expression


@dataclass(frozen=True)
class Binding:
    subject: Subject = field(repr=False)
    callee: Callee = field(repr=False)
    pointers: Mapping[str, Place]
    scalars: Mapping[str, Expression]
    result: Result | None = None
    #: The kernel's counters that outlive it, and where they end.
    counters: Mapping[str, Expression] = field(default_factory=dict)
    #: Arrays of which the kernel reads one element, and its index. Expressions may name them.
    elements: Mapping[str, Expression] = field(default_factory=dict)

    @property
    def pairs(self) -> dict[str, str]:
        return {theirs: place.array for theirs, place in self.pointers.items()}

    def call_kernel(
        self, cases: Sequence[Case], fuel: float = MOST_ACCESSES
    ) -> tuple[list[Case], NDArray[Any]]:
        """Its summaries, and the cases with the values of `elements` added."""
        probe = self.subject.probe
        kernel = probe.run(cases, streams(self.subject, self.callee, self.pairs)[0], fuel)
        seen = kernel["arrays"]["before"].tolist()
        read = [{name: row[probe.names.index(name)] for name in self.elements} for row in seen]
        return [
            c._replace(values={**c.values, **r}) for c, r in zip(cases, read, strict=True)
        ], kernel

    def arguments(self, values: Values) -> dict[str, Any]:
        """The model's scalars and its pointers' offsets, for these of the kernel's."""
        found = self.callee.model.fixed | dict.fromkeys(self.callee.derived, ROOMY)
        found |= {name: place.offset(values) for name, place in self.pointers.items()}
        return found | {name: expression(values) for name, expression in self.scalars.items()}

    def applies(self, values: Values) -> bool:
        """Whether the library would be called, and not the original loop."""
        model, arguments = self.callee.model, self.arguments(values)
        scalars = {
            name: arguments[name] for name in model.signature.names if name not in self.pointers
        }
        if not np.isfinite(list(scalars.values())).all():
            return False
        positive = all(scalars[name] >= 1 for name in (*model.extents, *model.strides))
        return positive and model.accepts(scalars)

    def call_model(self, cases: Sequence[Case], fuel: float) -> NDArray[Any]:
        theirs = streams(self.subject, self.callee, self.pairs)[1]
        bound = [case._replace(values=self.arguments(case.values)) for case in cases]
        return self.callee.probe.run(bound, theirs, fuel)

    def errors(
        self, cases: Sequence[Case], kernel: NDArray[Any], model: NDArray[Any]
    ) -> NDArray[Any]:
        """For each case and each of the kernel's arrays, how far the model is from the kernel."""
        ours, names = kernel["arrays"], self.subject.probe.names
        errors = ours["change"].copy()
        for at, name in enumerate(self.callee.probe.names):
            errors[:, names.index(self.pointers[name].array)] -= model["arrays"]["change"][:, at]
        for name, end in self.counters.items():
            at = names.index(name)
            errors[:, at] = ours["after"][:, at] - [end(case.values) for case in cases]
        for name, offset in self.elements.items():
            at = names.index(name)
            errors[~_is_only(ours[:, at], [offset(case.values) for case in cases]), at] = np.inf
        if self.result:
            (array, offset), use, factor = self.result
            at = names.index(array)
            scaled = model["result"] * [factor(case.values) for case in cases]
            errors[:, at] = ours["after"][:, at] - USES[use](ours["before"][:, at], scaled)
            errors[~_is_only(ours[:, at], [offset(case.values) for case in cases]), at] = np.inf
        both_undefined = np.isnan(errors) & ~np.isfinite(ours["change"])
        errors[both_undefined] = 0
        errors[np.isnan(errors).any(axis=1) | (model["accesses"] < 0)] = np.inf
        return np.abs(errors)

    def allowance(self, kernel: NDArray[Any]) -> NDArray[Any]:
        """How much of an error rounding can explain, in cases that differ only in their seeds."""
        precisions = {"float32": 2e-5, "float64": 1e-12}
        relative = [precisions.get(str(each.element), 0) for each in self.subject.arrays]
        floats = any(each.element == np.float32 for each in self.subject.parameters)
        relative = [
            max(each, precisions["float32"]) if each and floats else each for each in relative
        ]
        ours = kernel["arrays"]
        size = np.nan_to_num(ours["magnitude"], posinf=0) * np.sqrt(ours["written"] + 1)
        return size.max(axis=0) * np.maximum(relative, 1e-14)


def _is_only(footprints: NDArray[Any], indices: Sequence[float]) -> NDArray[np.bool_]:
    """Whether no other element of the array was touched."""
    return (footprints["cells"] == 0) | (footprints["cells"] == 1) & (
        footprints["first"] == indices
    )


def streams(
    subject: Subject, callee: Callee, arrays: Mapping[str, str]
) -> tuple[dict[str, Stream], dict[str, Stream]]:
    """The contents of the kernel's arrays and of the model's, when `arrays` pairs them."""
    roles = {ours: callee.role(theirs) for theirs, ours in arrays.items()}
    own = {p.name: Stream(at, roles.get(p.name, Role.DATA)) for at, p in enumerate(subject.arrays)}
    return own, {theirs: own[ours] for theirs, ours in arrays.items()}
