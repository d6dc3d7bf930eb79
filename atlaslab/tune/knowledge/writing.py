"""Adding rows, inside a transaction that the caller holds."""

import datetime
import importlib.metadata
import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any

from atlaslab.tune import gpu_device
from atlaslab.tune.knowledge import host
from atlaslab.tune.knowledge.database import insert, row_id
from atlaslab.tune.knowledge.likeness import kernel_key
from atlaslab.tune.knowledge.records import Measurement, sizes_text, to_json


def batch_id(db: sqlite3.Connection, provenance: Mapping[str, Any]) -> int:
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    version = importlib.metadata.version("atlaslab")
    return insert(db, "batches", time=now, atlaslab=version, provenance=to_json(dict(provenance)))


def machine_id(db: sqlite3.Connection) -> int:
    facts = host.description()
    key = {"key": host.key()}
    return row_id(db, "machines", key, name=facts["processor"], description=to_json(facts))


def hardware_id(db: sqlite3.Connection, device: str, name: str | None = None) -> int:
    """Without a name, this machine's own device of that kind."""
    if name is None:
        card = gpu_device.card() if device == "gpu" else None
        own = host.description()["processor"] if device == "cpu" else device.upper()
        name = card.name if card else own
    return row_id(db, "hardware", {"machine": machine_id(db), "device": device, "name": name})


def kernel_id(db: sqlite3.Connection, source: str, name: str) -> int:
    return row_id(db, "kernels", {"key": kernel_key(source)}, name=name, source=source)


def add_measurements(
    db: sqlite3.Connection, kernel: int, batch: int, measurements: Iterable[Measurement]
) -> None:
    for each in measurements:
        variant = {
            "kernel": kernel,
            "name": each.variant,
            "recipe": to_json(each.recipe),
            "flags": to_json(list(each.flags)),
            "compiler": each.compiler or host.bundled_compiler(),
        }
        numbers = ("seconds", "transfer_seconds", "spread", "operations")
        insert(
            db,
            "measurements",
            batch=batch,
            variant=row_id(db, "variants", variant),
            hardware=hardware_id(db, each.device),
            sizes=sizes_text(each.sizes),
            status=each.status,
            samples=int(each.samples),
            **{name: None if (v := getattr(each, name)) is None else float(v) for name in numbers},
        )
