import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import atlaslab as al

VERSION_1 = Path(__file__).with_name("version1.atlas")


@pytest.fixture(scope="module")
def run():
    return al.load(al.examples.path("sorts")).run(500, env={"SECRET": "hunter2"}, stdin="private")


@pytest.fixture(scope="module")
def saved(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "tri é.ATLAS"
    run.save(path)
    return path


def rewritten(saved, name, change):
    target = saved.with_name("changed.atlas")
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(target, "w") as new:
        for member in old.namelist():
            data = old.read(member)
            if member == name:
                change(content := json.loads(data))
                data = json.dumps(content)
            new.writestr(member, data)
    return target


def test_a_run_opens_whole(run, saved):
    opened = al.open(saved)
    assert (opened.ending, opened.args, opened.program) == (run.ending, ("500",), None)
    assert opened.code.blocks == run.code.blocks and opened.code.sources == run.code.sources
    assert al.find_kernels(opened, hot=1).to_json() == al.find_kernels(run, hot=1).to_json()


def test_neither_environment_nor_stdin_is_stored(saved):
    with zipfile.ZipFile(saved) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"hunter2" not in content and b"PATH=" not in content and b"private" not in content


def test_version_1_still_opens():
    """The file is a run, with memory=True, of the program that is stored inside it."""
    run = al.open(VERSION_1)
    assert (run.exit_code, run.stdout, run.args) == (3, "499500 55\n", ("a b",))
    kernels = al.find_kernels(run, hot=100)
    found = [(k.function, k.line, k.kind, k.entries, k.iterations) for k in kernels]
    assert found == [
        ("main", 7, "loop", 1, 1001),
        ("main", 9, "loop", 1, 1001),
        ("fib", 4, "recursion", 1, 177),
    ]
    assert al.dataflow(kernels)[kernels[0]][kernels[1]]["bytes"] == 4000


def test_version_2_still_opens():
    """Its three loops write 1,000 ints, copy 600 of them, and sum both arrays."""
    run = al.open(VERSION_1.with_name("version2.atlas"))
    graph = al.dataflow(al.find_kernels(run))
    flows = {(a.line, b.line): size for a, b, size in graph.edges(data="bytes")}
    assert run.memory["row_bits"].any()
    assert flows == {(4, 5): 2400, (4, 6): 4000, (5, 6): 2400}


def test_each_fault_is_named(saved, tmp_path):
    data, broken = saved.read_bytes(), tmp_path / "broken.atlas"
    middle = len(data) // 2
    flipped = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
    cases = [(b"", "truncated"), (data[:middle], "truncated"), (data[:-1], "truncated")]
    for content, message in [*cases, (flipped, "damaged"), (b"int main() {}", "not a saved run")]:
        broken.write_bytes(content)
        with pytest.raises(al.AtlasError, match=message):
            al.open(broken)
    with pytest.raises(al.AtlasError, match="newer AtlasLab"):
        al.open(rewritten(saved, "run.json", lambda manifest: manifest.update(version=3)))
    with pytest.raises(al.AtlasError, match="not a path"):
        al.open(None)
    with pytest.raises(al.AtlasError, match="No such file"):
        al.open(tmp_path / "absent.atlas")


@given(st.data())
def test_a_changed_byte_is_an_error_or_harmless(run, saved, data):
    content = bytearray(saved.read_bytes())
    content[data.draw(st.integers(-600, 600))] ^= data.draw(st.integers(1, 255))
    (broken := saved.with_name("flipped.atlas")).write_bytes(content)
    try:
        opened = al.open(broken)
    except al.AtlasError:
        return
    assert (opened.instructions, opened.stdout) == (run.instructions, run.stdout)


@given(st.data())
def test_contradictory_tables_never_crash_the_reader(saved, data):
    def change(code):
        columns = [column for column in code["numbering"].values() if column]
        column = columns[data.draw(st.integers(0, len(columns) - 1))]
        column[data.draw(st.integers(0, len(column) - 1))] = data.draw(st.integers(-3, 150))

    try:
        kernels = al.find_kernels(al.open(rewritten(saved, "code.json", change)))
    except al.AtlasError as error:
        assert "damaged" in str(error)
    else:
        assert 0 <= kernels.coverage <= 1


def test_a_failed_save_changes_nothing(run, tmp_path, monkeypatch):
    (target := tmp_path / "run.atlas").write_text("before")

    def fail(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(al.AtlasError, match="No space left"):
        run.save(target)
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "before"
