"""The three layers: the steps of pipelines, the kernels that they are, and hardware for those."""

import json
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import networkx as nx

from atlaslab.displayed import Displayed
from atlaslab.tune.knowledge import queries, writing
from atlaslab.tune.knowledge.database import insert, transaction
from atlaslab.tune.knowledge.records import to_json

if TYPE_CHECKING:
    from atlaslab.trace.run import Run
    from atlaslab.tune.knowledge.planning.problem import Problem
    from atlaslab.tune.knowledge.planning.steps import Step

LAYERS = ("step", "kernel", "hardware")


class Layers(Displayed, nx.MultiDiGraph):
    """A frozen `networkx.MultiDiGraph`. Each node is (layer, id), and has a "layer" and a "name".

    Edges between steps have "bytes". Those from a kernel to hardware, one for each variant, have
    "variant", "seconds" and "basis", and either the "sizes" of the longest call that was timed, or
    the "step" for all of whose calls a plan found the figure.
    """

    def layer(self, name: str) -> list[tuple[str, int]]:
        return [node for node in self if node[0] == name]

    def __repr__(self) -> str:
        counts = ", ".join(f"{len(self.layer(name))} {name} nodes" for name in LAYERS)
        return f"<Layers: {counts}>"

    __str__ = __repr__


def record(
    path: Path, run: "Run", steps: Sequence["Step"], footprints: Sequence[int], problem: "Problem"
) -> None:
    """It takes the place of the last plan of the same program and arguments."""
    pipeline = " ".join([run.name, *run.args]).encode(errors="replace").decode()
    with transaction(path, write=True) as db:
        db.execute("DELETE FROM steps WHERE pipeline = ?", [pipeline])
        ids = []
        for position, step in enumerate(steps):
            instructions = sum(kernel.instructions for kernel in step.kernels)
            moved = sum(flow.bytes for flow in problem.flows if position in flow[:2])
            features = {
                "instructions": instructions,
                "entries": step.entries,
                "footprint": footprints[position],
                "instructions_a_byte": instructions / max(1, moved),
                "affine": step.nest is not None,
            }
            place = {"pipeline": pipeline, "position": position, "name": step.name}
            ids.append(insert(db, "steps", **place, features=to_json(features)))
            # Code that cannot be outlined is known by its place alone.
            source = step.outline.c if step.outline else json.dumps(step.name)
            kernel = writing.kernel_id(db, source, step.name)
            for option in problem.options[position]:
                hardware = writing.hardware_id(db, option.device, option.hardware)
                db.execute(
                    "UPDATE hardware SET reconfiguration_seconds = ? WHERE id = ?",
                    (
                        problem.gpu_start_seconds
                        if option.device == "gpu"
                        else option.loading_seconds,
                        hardware,
                    ),
                )
                figures = {
                    "variant": option.variant,
                    "seconds": option.seconds,
                    "basis": option.basis,
                }
                insert(db, "options", step=ids[-1], kernel=kernel, hardware=hardware, **figures)
        for producer, consumer, size, _ in problem.flows:
            if min(producer, consumer) >= 0:
                insert(db, "flows", producer=ids[producer], consumer=ids[consumer], bytes=size)


def layers(db: sqlite3.Connection) -> Layers:
    graph, kernels, hardware = Layers(), {}, {}
    for row in db.execute("SELECT * FROM steps ORDER BY pipeline, position"):
        facts = {name: row[name] for name in ("name", "pipeline", "position")}
        graph.add_node(("step", row["id"]), layer="step", **facts, **json.loads(row["features"]))
    for row in db.execute("SELECT * FROM kernels"):
        kernels[row["key"]] = node = "kernel", row["id"]
        graph.add_node(node, layer="kernel", name=row["name"], source=row["source"])
    for row in db.execute("SELECT h.*, m.key FROM hardware h JOIN machines m ON m.id = h.machine"):
        hardware[row["key"], row["device"], row["name"]] = node = "hardware", row["id"]
        facts = {name: row[name] for name in ("name", "device", "reconfiguration_seconds")}
        graph.add_node(node, layer="hardware", **facts)
    for producer, consumer, size in db.execute("SELECT producer, consumer, bytes FROM flows"):
        graph.add_edge(("step", producer), ("step", consumer), bytes=size)
    for row in db.execute("SELECT * FROM options"):
        step, kernel = ("step", row["step"]), ("kernel", row["kernel"])
        graph.add_edge(step, kernel, key=0)
        facts = {name: row[name] for name in ("variant", "seconds", "basis")}
        graph.add_edge(kernel, ("hardware", row["hardware"]), **facts, step=step)
    longest: dict[object, queries.Row] = {}
    by_kernel: dict[str, list[queries.Row]] = {}
    for each in queries.measurements(db):
        by_kernel.setdefault(each["kernel_key"], []).append(each)
    for rows in by_kernel.values():
        for each in sorted(queries.believed(rows), key=lambda row: row["seconds"]):
            longest[each["kernel_key"], each["machine_key"], queries.identity(each)] = each
    for each in longest.values():
        on = hardware[each["machine_key"], each["device"], each["hardware"]]
        facts = {name: each[name] for name in ("variant", "seconds")}
        sizes = json.loads(each["sizes"])
        graph.add_edge(kernels[each["kernel_key"]], on, **facts, basis="measured", sizes=sizes)
    return nx.freeze(graph)
