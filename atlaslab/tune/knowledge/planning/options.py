"""The ways in which a step could run, and what each would cost."""

import json
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from atlaslab.cgra import Cgra, Dfg, map_to_cgra
from atlaslab.cgra.alu import LIBM
from atlaslab.cgra.cost import CostModel, estimate
from atlaslab.cgra.subjects import innermost
from atlaslab.errors import AtlasError
from atlaslab.nests.cuda import Offload, offload
from atlaslab.trace.program import Program
from atlaslab.tune.knowledge.learning import complexity_of, model_of
from atlaslab.tune.knowledge.planning.gpu_model import Gpu
from atlaslab.tune.knowledge.planning.problem import MEASURED, MODELLED, Option
from atlaslab.tune.knowledge.planning.steps import Step
from atlaslab.tune.knowledge.planning.timings import timed_speedup
from atlaslab.tune.knowledge.queries import Row, identity
from atlaslab.tune.knowledge.records import ORIGINAL
from atlaslab.tune.knowledge.size_model import Complexity
from atlaslab.tune.knowledge.surrogate.operations import family
from atlaslab.tune.knowledge.surrogate.prediction import Prediction

MOST_VARIANTS = 3
#: A size model is trusted this far, in work, beyond the sizes that were measured.
_REACH = 8
_MOST_SIZES = 32
_LEAST_LOOP_SHARE = 0.005
_MOST_LOOPS, _MAPPING_SECONDS = 3, 3.0


class Hardware(NamedTuple):
    """The CPU is that of the prediction."""

    prediction: Prediction
    gpu: Gpu | None
    cgra: Cgra | None
    cost: CostModel


class Options:
    """`rows` are the step's believed measurements on this machine."""

    def __init__(self, step: Step, rows: Sequence[Row], on: Hardware, program: Program) -> None:
        self.step, self.rows, self.on, self.program = step, rows, on, program
        #: Why there is no option for a device.
        self.refusals: dict[str, str] = {}
        self._modelled = sum(map(on.prediction.seconds_in, step.kernels))
        inner = step.outline.kernel if step.outline else step.kernels[0]
        is_inside = inner.depth > step.kernels[0].depth
        #: What the step does around the nest that was outlined.
        self._around = self._modelled - on.prediction.seconds_in(inner) if is_inside else 0.0
        self._entries = inner.entries if is_inside else step.entries

    def all(self) -> list[Option]:
        """The original on the CPU comes first."""
        try:
            known = sorted(self._from_base(), key=lambda option: option.seconds)
        except AtlasError as why:
            known, self.refusals["cpu"] = [], str(why).splitlines()[0]
        machine = self.on.prediction.machine.name
        surrogate = Option("cpu", machine, ORIGINAL, self._modelled, MODELLED, "the surrogate")
        original = next((each for each in known if each.variant == ORIGINAL), surrogate)
        on_cpu = [each for each in known if each.device == "cpu" and each.variant != ORIGINAL]
        # Two size models differ by their errors too, so a gain is held to one that was timed.
        least = original.seconds / timed_speedup(self.rows)
        shared = {row["sizes"] for row in self.rows if row["variant"] == ORIGINAL}
        compared = {_label(row) for row in self.rows if row["sizes"] in shared}
        for at, each in enumerate(on_cpu):
            if each.basis == MODELLED and each.variant in compared:
                on_cpu[at] = replace(each, seconds=max(each.seconds, least))
        found = [original, *on_cpu[:MOST_VARIANTS]]
        for device, wanted in (("gpu", self.on.gpu), ("cgra", self.on.cgra)):
            try:
                if wanted and device == "gpu":
                    found.append(next((o for o in known if o.device == "gpu"), None) or self._gpu())
                elif wanted:
                    found.append(self._cgra(original.seconds))
            except AtlasError as why:
                self.refusals[device] = str(why).splitlines()[0]
        return found

    @cached_property
    def _calls(self) -> list[tuple[Mapping[str, Any], float]]:
        """The sizes of its calls, each with how many calls it stands for."""
        assert self.step.outline
        nest = self.step.nest
        if nest and not nest.sizes and all(row["sizes"] == "{}" for row in self.rows):
            return [({}, self._entries)]
        sizes = self.step.outline.capture(calls=1).sizes
        if not sizes:
            raise AtlasError("No call of it was seen when the program ran again.")
        if len(sizes) > _MOST_SIZES:  # Evenly through them, so that large and small both count.
            sizes = tuple(sorted(sizes, key=lambda size: list(size.values.values())))
            sizes = sizes[len(sizes) // _MOST_SIZES // 2 :: len(sizes) // _MOST_SIZES]
        scale = self._entries / sum(size.count for size in sizes)
        return [(size.values, size.count * scale) for size in sizes]

    @cached_property
    def _complexity(self) -> Complexity | None:
        return complexity_of(self.step.outline.c) if self.step.outline else None

    def _from_base(self) -> Iterator[Option]:
        variants: dict[object, list[Row]] = {}
        for row in self.rows:
            variants.setdefault((identity(row), *json.loads(row["sizes"])), []).append(row)
        for rows in variants.values():
            if option := self._of_variant(rows):
                yield option

    def _of_variant(self, rows: list[Row]) -> Option | None:
        timed = {tuple(json.loads(row["sizes"]).values()): row["seconds"] for row in rows}
        first, names = rows[0], list(json.loads(rows[0]["sizes"]))
        if not (names or self.step.nest) or not all(set(names) <= set(v) for v, _ in self._calls):
            return self._by_gain(rows)
        calls = [({name: values[name] for name in names}, times) for values, times in self._calls]
        basis, source, model = MEASURED, "the knowledge base", None
        if unseen := [sizes for sizes, _ in calls if tuple(sizes.values()) not in timed]:
            recipe = json.loads(first["recipe"])
            is_specialised = isinstance(recipe, dict) and recipe.get("fixed")
            if is_specialised or (len(rows) < 3 and not self._complexity):
                return None
            basis, source, model = MODELLED, "its size model", model_of(rows, self._complexity)
            if not all(model.covers(sizes, _REACH) for sizes in unseen):
                return None
            timed |= {tuple(sizes.values()): model.predict(sizes) for sizes in unseen}
        seconds = sum(times * timed[tuple(sizes.values())] for sizes, times in calls)
        if first["device"] == "gpu" and self.on.gpu:
            # Its timing has a copy each way in every call, which the plan counts for itself.
            seconds = max(seconds - self._copying(self.on.gpu), seconds / 10)
            basis, source = MODELLED, f"{source}, less its copies"
        if self._around:
            basis, source = MODELLED, f"{source}, and the surrogate for the loop around it"
        seconds += self._around
        return Option(first["device"], first["hardware"], _label(first), seconds, basis, source)

    def _by_gain(self, rows: list[Row]) -> Option | None:
        """Where no size says how much work a call is, a timing holds only for its own input."""
        original = {r["sizes"]: r["seconds"] for r in self.rows if r["variant"] == ORIGINAL}
        shares = [r["seconds"] / original[r["sizes"]] for r in rows if r["sizes"] in original]
        if not shares or rows[0]["variant"] == ORIGINAL or rows[0]["device"] != "cpu":
            return None
        seconds = self._around + (self._modelled - self._around) * statistics.geometric_mean(shares)
        source = "the surrogate, and its measured gain"
        return Option("cpu", rows[0]["hardware"], _label(rows[0]), seconds, MODELLED, source)

    @cached_property
    def _offload(self) -> Offload:
        if not self.step.nest:
            raise AtlasError("It is not an affine nest of C loops.")
        return offload(self.step.nest)

    def _copying(self, gpu: Gpu) -> float:
        moved = ((sum(self._offload.traffic(values)), times) for values, times in self._calls)
        return sum(times * gpu.transfer_seconds(size, 2) for size, times in moved)

    def _gpu(self) -> Option:
        made, gpu = self._offload, self.on.gpu
        assert gpu
        seconds = sum(times * gpu.seconds(made.work(values)) for values, times in self._calls)
        seconds += self._around
        return Option("gpu", gpu.name, made.description, seconds, MODELLED, "the GPU's description")

    def _cgra(self, on_cpu: float) -> Option:
        """The array takes the one innermost loop that gains most, and the CPU keeps the rest."""
        prediction, cost = self.on.prediction, self.on.cost
        loops = [loop for kernel in self.step.kernels for loop in innermost(kernel.kernels, kernel)]
        least = _LEAST_LOOP_SHARE * prediction.node_seconds.sum()
        loops = [k for k in loops if k in self.step.kernels or prediction.seconds_in(k) >= least]
        found, refusal = [], AtlasError("Its innermost loops take too little of the time to gain.")
        for loop in sorted(loops, key=lambda loop: -loop.share)[:_MOST_LOOPS]:
            try:
                mapping = map_to_cgra(
                    loop, self.on.cgra, seconds=_MAPPING_SECONDS, program=self.program
                )
                _refuse_unmodelled(mapping.graph, mapping.cgra)
            except AtlasError as why:
                refusal = why
                continue
            parts = estimate(mapping, cost).offloaded
            seconds = {name: part.cycles / cost.host_ghz / 1e9 for name, part in parts.items()}
            loading = seconds.pop("configuration")
            left = on_cpu * max(0, 1 - prediction.seconds_in(loop) / (self._modelled or 1))
            variant = f"line {loop.line} at an interval of {mapping.ii}"
            total, source = left + sum(seconds.values()), "the CGRA's cost model"
            found.append(
                Option("cgra", str(mapping.cgra), variant, total, MODELLED, source, loading)
            )
        if not found:
            raise refusal
        return min(found, key=lambda option: option.seconds)


def _refuse_unmodelled(graph: Dfg, cgra: Cgra) -> None:
    for op in sorted({node.op for node in graph.nodes} & LIBM):
        if family(op) in ("exp", "log", "pow", "sin") and cgra.latency(op) == 1:
            raise AtlasError(
                f"No figure is given, since the array would do {op} in one cycle. "
                "Give it a latency with al.Cgra(latencies=...)."
            )


def _label(row: Row) -> str:
    """Says so if it was tuned with leave to round differently."""
    provenance = json.loads(row["provenance"])
    inexact = provenance.get("reassociate") or provenance.get("tolerance")
    return row["variant"] + " (may round differently)" * bool(
        inexact and row["variant"] != ORIGINAL
    )
