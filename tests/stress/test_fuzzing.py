"""Every file that AtlasLab reads, damaged at random, is either read or refused in words."""

import contextlib
from zipfile import ZipFile

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import atlaslab as al
from atlaslab import ir
from atlaslab.ir.bodies import Bodies
from atlaslab.ir.grammar import parse_operation
from atlaslab.toolchain import compile_sources, modules
from tests.stress.damage import damaged, damaged_cell, damaged_member
from tests.stress.samples import READERS

# A smaller seed makes no smaller damage, so there is nothing to shrink.
many = settings(phases=[Phase.generate])
# These start a compiler for each example.
few = settings(many, max_examples=max(10, settings().max_examples // 20))


@pytest.fixture(scope="module")
def program(samples):
    return al.load(samples / "main.c")


def assert_read_or_refused(read, file, content):
    """Any exception but an AtlasError fails the test."""
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content)
    with contextlib.suppress(al.AtlasError):
        repr(read(file))


@many
@given(st.data())
def test_whatever_llvm_accepts_is_parsed_and_printed_back(samples, program, data):
    (file := samples / "fuzzed.ll").write_bytes(data.draw(damaged(program.build.ir.encode())))
    try:
        # As a user's IR does, it meets LLVM first in clang's process, which it may abort.
        printed = compile_sources(file).ir
    except al.AtlasError:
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


@pytest.mark.parametrize("name", ["main.ll", "main.bc", "database.json"])
@few
@given(data=st.data())
def test_a_file_that_is_built(samples, program, name, data):
    whole = {"main.ll": program.build.ir.encode(), "main.bc": modules.assemble(program.build.ir)}
    content = data.draw(damaged(whole.get(name) or (samples / name).read_bytes()))
    assert_read_or_refused(lambda file: al.load(file).code, samples / "built" / name, content)


INSIDE = {
    "run.atlas": damaged_member,
    "labels.npz": damaged_member,
    "knowledge.sqlite": damaged_cell,
}
CASES = [*((name, damaged) for name in READERS), *INSIDE.items()]


@pytest.mark.parametrize(
    ("was", "now"), [(b'"opt": 2', b'"opt": "2"'), (b'"seconds": ', b'"seconds": {}, "result": ')]
)
def test_a_run_with_the_wrong_kind_of_value(samples, tmp_path, was, now):
    with ZipFile(samples / "run.atlas") as old, ZipFile(tmp_path / "run.atlas", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(was, now))
    with pytest.raises(al.AtlasError, match=r"damaged.*is wrong"):
        al.open(tmp_path / "run.atlas")


@pytest.mark.parametrize(("name", "damage"), CASES)
@many
@given(data=st.data())
def test_a_saved_file(samples, name, damage, data):
    content = data.draw(damage((samples / name).read_bytes()))
    assert_read_or_refused(READERS[name], samples / "damaged" / name, content)
