"""A sample of each kind of file that AtlasLab reads, and how each is read."""

import json
import shutil
from pathlib import Path

import atlaslab as al
from atlaslab.classify.labels.model import SHIPPED
from atlaslab.sweeps.journal import HEADER, Journal
from atlaslab.synth.signature import parse_signature
from atlaslab.toolchain import database, ninja, targets
from atlaslab.toolchain.flags import Flags

TESTS = Path(__file__).parents[1]
SOURCE = """#include <stdio.h>
struct pair { char tag; double x[2]; } table[4];
int main(int n, char **v) {
  for (int i = 0; i < 4 * n; i++)
    switch (i % 3) { case 0: table[i].x[1] += i; break; case 1: table[i].tag = v[0][0]; }
  printf("%g\\n", table[3].x[1]);
}
"""
NINJA = """build libm$ 2.a: C_STATIC_LIBRARY_LINKER__m_ CMakeFiles/m.dir/m.c.o
  OBJECT_DIR = CMakeFiles/m.dir
build app: C_EXECUTABLE_LINKER__app_ CMakeFiles/app.dir/main.c.o | libm$ 2.a || libm$ 2.a
  LINK_LIBRARIES = -Wl,-rpath,/opt "libm 2.a" -lz
  OBJECT_DIR = CMakeFiles/app.dir
"""
GRAPH = {
    "name": "sum",
    "nodes": [{"id": 0, "op": "load"}, {"id": "s", "op": "add"}],
    "edges": [{"src": 0, "dst": "s"}, {"src": "s", "dst": "s", "distance": 1, "kind": "data"}],
}


def write_samples(folder):
    (folder / "main.c").write_text(SOURCE)
    entries = [
        {"directory": str(folder), "file": "main.c", "arguments": ["cc", "-DA=1", "-c", "main.c"]},
        {"directory": str(folder), "file": "main.c", "command": "cc -DA=1 -c main.c -o b.o"},
    ]
    journal = [HEADER, {"inputs": [["/a.c", "1f"]], "points": {"9c": [{"value": 1.5}]}}]
    texts = {
        "array.json": al.Cgra.preset("lean4").to_json(),
        "database.json": json.dumps(entries, indent=1),
        "graph.json": json.dumps(GRAPH, indent=1),
        "journal.jsonl": "\n".join(map(json.dumps, journal)),
        "machine.json": al.Machine().to_json(),
        "recipe.json": al.Recipe("permute k j\ntile i=32 j=64").to_json(),
        "recipe.txt": "permute k j  # first\nS2: tile i=32 j=64; split i at n / 2\n",
        "signature.txt": "float dot(int n, const float x[n],\n  unsigned long *y);\n",
        "build.ninja": NINJA,
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    shutil.copy(SHIPPED, folder / "labels.npz")
    shutil.copy(TESTS / "synth/spmv-version-1.json", folder / "model.json")
    shutil.copy(TESTS / "tune/knowledge/version1.sqlite", folder / "knowledge.sqlite")
    al.load(folder / "main.c").run(memory=True).save(folder / "run.atlas")


def _text(file):
    return file.read_bytes().decode(errors="replace")


def _journal(file):
    journal = Journal("unused")
    journal.path = file
    journal.read()
    return journal.points


def _knowledge(file):
    base = al.KnowledgeBase(file)
    return base.to_pandas().shape, base.summary(), base.warm_starts("void f(void) {}")


def _labels(file):
    model = al.LabelModel.open(file)
    return model.classes, model.output.sum()


def _ninja(file):
    return {k: sorted(v) for k, v in targets.programs(ninja.link_scripts(file.parent)).items()}


def _run(file):
    run = al.open(file)
    loops = al.loops(run)
    return run.outcome, run.stdout, run.line_counts, loops.to_text(), len(al.dataflow(loops))


# Each gives something that can be compared, and uses what it has read.
READERS = {
    "array.json": lambda file: al.Cgra.load(file).to_json(),
    "build.ninja": _ninja,
    "database.json": lambda file: [unit.flags for unit in database.read(file, Flags())],
    "graph.json": lambda file: al.read_dfg(file).to_json(),
    "journal.jsonl": _journal,
    "knowledge.sqlite": _knowledge,
    "labels.npz": _labels,
    "machine.json": lambda file: al.Machine.from_json(file.read_bytes()).rows(),
    "model.json": lambda file: al.read_model(file).c,
    "recipe.json": lambda file: al.Recipe.from_json(_text(file)),
    "recipe.txt": lambda file: al.Recipe(_text(file)),
    "run.atlas": _run,
    "signature.txt": lambda file: parse_signature(_text(file)),
}
