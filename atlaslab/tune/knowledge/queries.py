"""Reading measurements back: all of them, the ones to believe, and the winners."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from atlaslab.tune.knowledge import host
from atlaslab.tune.knowledge.likeness import kernel_key, similarity
from atlaslab.tune.knowledge.records import ORIGINAL, WarmStart

Row = dict[str, Any]

#: Below this, two kernels share little more than that both are loops.
LEAST_SIMILARITY = 0.3
#: A smaller gain may be noise.
LEAST_SPEEDUP = 1.05
MOST_KERNELS = 16

COLUMNS = {
    "kernel": "k.name",
    "variant": "v.name",
    "device": "h.device",
    "sizes": "m.sizes",
    "status": "m.status",
    "seconds": "m.seconds",
    "transfer_seconds": "m.transfer_seconds",
    "spread": "m.spread",
    "samples": "m.samples",
    "operations": "m.operations",
    "recipe": "v.recipe",
    "flags": "v.flags",
    "compiler": "v.compiler",
    "hardware": "h.name",
    "machine": "c.name",
    "time": "b.time",
    "atlaslab": "b.atlaslab",
    "provenance": "b.provenance",
    "kernel_key": "k.key",
    "machine_key": "c.key",
}
JSON_COLUMNS = ("sizes", "recipe", "flags", "provenance")
_SELECT = f"""SELECT {", ".join(f"{source} AS {name}" for name, source in COLUMNS.items())}
    FROM measurements m JOIN variants v ON v.id = m.variant JOIN kernels k ON k.id = v.kernel
    JOIN hardware h ON h.id = m.hardware JOIN machines c ON c.id = h.machine
    JOIN batches b ON b.id = m.batch"""


class Summary(NamedTuple):
    kernel: str
    measurements: int
    variants: int
    #: The fastest variant at the sizes where the original takes longest, and by how much.
    best: str
    speedup: float
    sizes: dict[str, float]
    time: str


def measurements(db: sqlite3.Connection, key: str | None = None) -> list[Row]:
    """Of the kernel with this key, or of all, oldest first. JSON is left as text."""
    where, values = ("WHERE k.key = ?", [key]) if key else ("", [])
    return [dict(row) for row in db.execute(f"{_SELECT} {where} ORDER BY m.id", values)]


def identity(row: Row) -> tuple[str, ...]:
    """What tells a variant from the others of its kernel."""
    return row["variant"], row["recipe"], row["flags"], row["compiler"], row["hardware"]


def believed(rows: Iterable[Row]) -> list[Row]:
    """For each machine, variant and sizes, the latest of the timings with most samples.

    A variant that ever gave a wrong result, or crashed, is left out at every size.
    """
    rows = list(rows)
    faulty = {identity(row) for row in rows if row["status"] in ("wrong", "crashed")}
    best: dict[tuple[object, ...], Row] = {}
    for row in sorted(rows, key=lambda row: row["samples"]):
        if row["status"] == "ok" and identity(row) not in faulty:
            best[row["machine_key"], identity(row), row["sizes"]] = row
    return list(best.values())


def warm_starts(db: sqlite3.Connection, source: str, most: int) -> list[WarmStart]:
    """Takes each kernel's best variant before any kernel's second, to hedge between kernels."""
    key = kernel_key(source)
    kernels = db.execute(
        "SELECT key, source FROM kernels WHERE id IN (SELECT kernel FROM variants)"
    )
    alike = sorted(((similarity(source, text), each) for each, text in kernels), reverse=True)
    ranked = []
    for likeness, each in alike[:MOST_KERNELS]:
        if likeness < LEAST_SIMILARITY and each != key:
            continue
        for place, speedup, row in _winners(believed(measurements(db, each))):
            sizes, recipe, flags = (json.loads(row[name]) for name in ("sizes", "recipe", "flags"))
            start = WarmStart(
                *(row["kernel"], likeness, row["variant"], recipe, row["device"], tuple(flags)),
                *(sizes, speedup),
            )
            elsewhere = row["machine_key"] != host.key()
            order = (place + elsewhere, each != key, -likeness, -speedup)
            ranked.append((order, (row["recipe"], row["flags"], row["variant"]), start))
    chosen: dict[object, WarmStart] = {}
    for _, same, start in sorted(ranked, key=lambda entry: entry[0]):
        chosen.setdefault(same, start)
    return list(chosen.values())[:most]


def _winners(rows: list[Row]) -> Iterable[tuple[int, float, Row]]:
    """Each variant that beat the original, with its place among those timed at the same sizes."""
    races = defaultdict(list)
    for row in rows:
        races[row["machine_key"], row["sizes"]].append(row)
    for race in races.values():
        original = min((row["seconds"] for row in race if row["variant"] == ORIGINAL), default=0)
        for place, row in enumerate(sorted(race, key=lambda row: row["seconds"])):
            if (speedup := original / row["seconds"]) >= LEAST_SPEEDUP:
                yield place, speedup, row


def calibration(db: sqlite3.Connection, method: str) -> str | None:
    found = db.execute(
        """SELECT parameters FROM calibrations c JOIN machines m ON m.id = c.machine
        WHERE m.key = ? AND method = ? ORDER BY c.id DESC""",
        (host.key(), method),
    ).fetchone()
    return found[0] if found else None


def sources_named(db: sqlite3.Connection, name: str) -> list[str]:
    """The latest first, since a kernel keeps its name when its code is edited."""
    found = db.execute("SELECT source FROM kernels WHERE name = ? ORDER BY id DESC", [name])
    return [source for (source,) in found]


def summary(db: sqlite3.Connection) -> list[Summary]:
    found = []
    for (key,) in db.execute("SELECT key FROM kernels").fetchall():
        if not (rows := measurements(db, key)):
            continue
        winners = [(row["seconds"] * gain, gain, row) for _, gain, row in _winners(believed(rows))]
        _, gain, row = max(
            winners, key=lambda w: (round(math.log(w[0]), 6), w[1]), default=(0, 1.0, None)
        )
        best, sizes = (row["variant"], json.loads(row["sizes"])) if row else (ORIGINAL, {})
        counts = len(rows), len(set(map(identity, rows)))
        found.append(Summary(rows[0]["kernel"], *counts, best, gain, sizes, rows[-1]["time"]))
    return sorted(found, key=lambda each: each.time, reverse=True)
