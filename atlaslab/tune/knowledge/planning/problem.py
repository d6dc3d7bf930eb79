"""The choice of one option for each step, as plain numbers, and its exact solution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

MEASURED, MODELLED = "measured", "modelled"
#: Stands for whatever is not a step, which always runs on the CPU.
REST = -1


@dataclass(frozen=True)
class Option:
    """One way to run a step, in all its calls."""

    device: str
    hardware: str
    variant: str
    seconds: float
    basis: str
    #: Where the figure comes from.
    source: str
    #: Of loading it into a CGRA, once.
    loading_seconds: float = 0.0


class Flow(NamedTuple):
    producer: int
    consumer: int
    bytes: int
    #: What it costs if just one of its ends is on the GPU.
    seconds: float


@dataclass(frozen=True)
class Problem:
    options: Sequence[Sequence[Option]]
    flows: Sequence[Flow]
    #: For each step: how often it is entered, and the steps that run between its entries.
    entries: Sequence[int]
    interleaved: Sequence[frozenset[int]]
    gpu_start_seconds: float

    def crossings(self, chosen: Sequence[Option]) -> list[Flow]:
        """The flows that go to or from the GPU. A CGRA shares the CPU's memory."""
        on_gpu = [*(option.device == "gpu" for option in chosen), False]
        return [flow for flow in self.flows if on_gpu[flow.producer] != on_gpu[flow.consumer]]

    def loadings(self, chosen: Sequence[Option]) -> list[int]:
        """How often each step is loaded into the CGRA: again whenever another has been there."""
        on_array = {step for step, option in enumerate(chosen) if option.device == "cgra"}
        return [
            0 if step not in on_array else entries if others & on_array else 1
            for step, (entries, others) in enumerate(
                zip(self.entries, self.interleaved, strict=True)
            )
        ]

    def costs(self, chosen: Sequence[Option]) -> dict[str, float]:
        loadings = zip(self.loadings(chosen), chosen, strict=True)
        return {
            "steps": sum(option.seconds for option in chosen),
            "transfers": sum(flow.seconds for flow in self.crossings(chosen)),
            "reconfiguration": sum(times * option.loading_seconds for times, option in loadings),
            "starting the GPU": self.gpu_start_seconds * any(o.device == "gpu" for o in chosen),
        }

    def solve(self) -> list[Option]:
        """As an integer program. Each cost beyond a step's own is a variable that must be 1 if
        some sum of the choices is."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        pairs = [(step, option) for step, options in enumerate(self.options) for option in options]
        if not pairs:
            return []
        step_of, devices = np.array([s for s, _ in pairs]), np.array([o.device for _, o in pairs])

        def on(device: str, step: int) -> np.ndarray:
            return ((step_of == step) & (devices == device)).astype(float)

        steps = range(len(self.options))
        # Each is a cost, and the (sum, allowance) pairs whose excess makes it due.
        extras = [(self.gpu_start_seconds, [(on("gpu", step), 0) for step in steps])]
        for flow in self.flows:
            difference = on("gpu", flow.producer) - on("gpu", flow.consumer)
            extras.append((flow.seconds, [(difference, 0), (-difference, 0)]))
        for column, (step, option) in enumerate(pairs):
            if option.device == "cgra":
                own = np.arange(len(pairs)) == column
                shared = [(own + on("cgra", other), 1) for other in self.interleaved[step]]
                extras.append(((self.entries[step] - 1) * option.loading_seconds, shared))
        own_costs = [o.seconds + o.loading_seconds * (o.device == "cgra") for _, o in pairs]
        costs, due = np.array([*own_costs, *(cost for cost, _ in extras)]), np.eye(len(extras))
        constraints = [LinearConstraint([[*(step_of == s), *0 * due[0]] for s in steps], 1, 1)]
        constraints += [
            LinearConstraint([*row, *-due[number]], ub=allowance)
            for number, (_, conditions) in enumerate(extras)
            for row, allowance in conditions
        ]
        # The solver's tolerances are absolute, so the least that any plan could cost is made large.
        least = sum(min(option.seconds for option in options) for options in self.options)
        found = milp(
            costs * (1e4 / (least or 1)),
            integrality=np.ones(len(costs)),
            bounds=Bounds(0, 1),
            constraints=constraints,
            options={"mip_rel_gap": 0},
        )
        return [option for (_, option), taken in zip(pairs, found.x, strict=False) if taken > 0.5]
