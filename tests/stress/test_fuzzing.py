"""Every file that AtlasLab reads, damaged at random, is either read or refused in words."""

import contextlib
import json
import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import atlaslab as al
from atlaslab import ir
from atlaslab.classify.labels.model import shipped
from atlaslab.ir.bodies import Bodies
from atlaslab.ir.grammar import parse_operation
from atlaslab.toolchain import modules

SOURCE = """#include <stdio.h>
struct pair { char tag; double x[2]; } table[4];
int main(int n, char **v) {
  for (int i = 0; i < 4 * n; i++)
    switch (i % 3) { case 0: table[i].x[1] += i; break; case 1: table[i].tag = v[0][0]; }
  printf("%g\\n", table[3].x[1]);
}
"""
ODD = [b"", b"-1", b"0", b"1e999", b"9" * 30, b"null", b"true", b"[]", b"{}", b'""', b"\xff", b"\n"]
_TOKEN = re.compile(rb'"[^"\n]*"|[-\w.%@!#]+|.', re.S)
# These start a compiler for each example.
few = settings(max_examples=max(15, settings().max_examples // 10))


@st.composite
def damaged(draw, content):
    """A few tokens replaced by others of the file or by odd ones, and sometimes the end cut."""
    tokens = _TOKEN.findall(content)
    solid = [at for at, token in enumerate(tokens) if token.strip()]
    for _ in range(draw(st.integers(1, 3))):
        at, other = draw(st.sampled_from(solid)), draw(st.sampled_from(solid))
        tokens[at] = draw(st.sampled_from(ODD) | st.just(tokens[other]))
    return b"".join(tokens[: draw(st.sampled_from([None, None, None, at]))])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzzing")
    (folder / "main.c").write_text(SOURCE)
    return folder


@pytest.fixture(scope="module")
def program(folder):
    return al.load(folder / "main.c")


def attempt(read, file, content):
    file.write_bytes(content)
    with contextlib.suppress(al.AtlasError):
        repr(read(file))


@given(st.data())
def test_whatever_llvm_accepts_is_parsed_and_printed_back(program, data):
    text = data.draw(damaged(program.build.ir.encode())).decode(errors="replace")
    try:
        printed = modules.join_text(text, modules.assemble(""))
    except RuntimeError:
        return
    module = ir.parse(printed)
    layout = Bodies(module).layout
    for function in module.functions:
        for block in function.blocks:
            for instruction in block.instructions:
                assert parse_operation(instruction.text, layout).opcode == instruction.opcode
    assert ir.parse(modules.join_text(str(module), modules.assemble(""))).function.keys() == (
        module.function.keys()
    )


@few
@given(st.data())
def test_an_ir_file(folder, program, data):
    content = data.draw(damaged(program.build.ir.encode()))
    attempt(lambda file: al.load(file).code, folder / "damaged.ll", content)


@few
@given(st.data())
def test_a_compilation_database(folder, data):
    entries = [
        {"directory": str(folder), "file": "main.c", "arguments": ["cc", "-DA=1", "-c", "main.c"]},
        {"directory": str(folder), "file": "main.c", "command": "cc -I . -c main.c -o b.o"},
    ]
    content = data.draw(damaged(json.dumps(entries).encode()))
    attempt(al.load, folder / "compile_commands.json", content)


@pytest.fixture(scope="module")
def samples(folder, program):
    """For each reader, a file that it reads."""
    (folder / "dot.c").write_text(
        "float dot(int n, float *x) { float s = 0; while (n--) s += x[n] * 2; return s; }"
    )
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", "libdot.so", "dot.c"], cwd=folder, check=True)
    al.synthesize(folder / "libdot.so", "float dot(int n, float *x)").save(folder / "model")
    shipped().save(folder / "labels.npz")
    (folder / "array").write_text(al.Cgra.preset("lean4").to_json())
    al.KnowledgeBase(folder / "knowledge").record_calibration("method", "{}")
    fir = al.find_kernels(al.load(al.examples.path("fir")).run())
    graph = al.map_to_cgra(max(fir, key=lambda k: k.iterations), al.Cgra()).graph
    (folder / "graph").write_text(graph.to_json())
    (folder / "recipe").write_text(al.Recipe("permute k j\ntile i=32 j=64").to_json())
    program.run().save(folder / "run")
    return folder


READERS = {
    "model": lambda file: al.read_model(file).c,
    "labels.npz": lambda file: al.LabelModel.open(file),
    "array": lambda file: al.Cgra.load(file),
    "knowledge": lambda file: al.KnowledgeBase(file).to_pandas(),
    "graph": lambda file: al.read_dfg(file),
    "recipe": lambda file: al.Recipe.from_json(file.read_text(errors="replace")),
    "run": lambda file: al.find_kernels(al.open(file)),
}


@pytest.mark.parametrize("name", READERS)
@given(data=st.data())
def test_a_saved_file(samples, name, data):
    assert READERS[name](samples / name) is not None
    content = data.draw(damaged((samples / name).read_bytes()))
    attempt(READERS[name], samples / f"damaged-{name}", content)
