import contextlib
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from atlaslab.errors import AtlasError
from atlaslab.tune.knowledge import KnowledgeBase, Measurement, database

GEMM = """
void gemm(int n, double *a, double *b, double *c) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}"""
SYRK = """
void syrk(long m, long d, float *x, float *out) {
  for (long r = 0; r < m; r++) {
    for (long s = 0; s < m; s++) {
      for (long t = 0; t < d; t++) { out[r * m + s] += x[r * d + t] * x[s * d + t]; }
    }
  }
}"""
CRC = """
void crc(unsigned char *p, int n, unsigned *sum) {
  while (n--) { if (*sum & 1) *sum = (*sum >> 1) ^ 0xedb88320 ^ *p++; else *sum >>= 1; }
}"""


@pytest.fixture
def base(tmp_path):
    return KnowledgeBase(tmp_path / "dépôt with spaces" / "k?.sqlite")


def race(n, **seconds):
    return [Measurement(name, {"n": n}, s, recipe={"is": name}) for name, s in seconds.items()]


def test_a_measurement_comes_back_with_its_machine_compiler_and_provenance(base, tmp_path):
    timed = Measurement("tiled", {"n": np.int64(64)}, np.float32(0.5), {"tile": [8]}, flags=["-O3"])
    failed = Measurement("unrolled", {"n": 64}, status="crashed")
    base.record(GEMM, "gemm'; DROP TABLE kernels \udce9", [timed, failed], {"file": tmp_path})
    first, second = KnowledgeBase(base.path).to_pandas().to_dict("records")
    assert (first["sizes"], first["seconds"], first["recipe"]) == ({"n": 64}, 0.5, {"tile": [8]})
    assert first["provenance"] == {"file": str(tmp_path)} and first["flags"] == ["-O3"]
    assert "clang version" in first["compiler"] and first["machine"] and first["time"]
    assert second["status"] == "crashed" and second["kernel"].startswith("gemm'; DROP")


def test_reading_makes_no_file(base):
    assert len(base) == 0 and base.to_pandas().empty and base.warm_starts(GEMM) == []
    assert not base.path.parent.exists()


def test_it_lives_in_the_data_folder_unless_moved(monkeypatch, tmp_path):
    monkeypatch.delenv("ATLASLAB_KNOWLEDGE", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert KnowledgeBase().path == tmp_path / "atlaslab" / "knowledge.sqlite"
    monkeypatch.setenv("ATLASLAB_KNOWLEDGE", str(tmp_path / "other.db"))
    assert KnowledgeBase.choose(True).path == tmp_path / "other.db"
    assert KnowledgeBase.choose(False) is None


def test_processes_that_start_one_file_together_lose_nothing(base):
    script = (
        "import sys; from atlaslab.tune.knowledge import *\n"
        "base = KnowledgeBase(sys.argv[1]); input()\n"
        "for n in range(15):\n"
        "    base.record('void f(){}', 'f', [Measurement(sys.argv[2], {'n': n}, 1.0)] * 2)\n"
        "    assert len(base) % 2 == 0"
    )
    writers = [
        subprocess.Popen([sys.executable, "-c", script, base.path, name], stdin=subprocess.PIPE)
        for name in "abcd"
    ]
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 4
    assert base.to_pandas()["variant"].value_counts().to_dict() == dict.fromkeys("abcd", 30)


def test_a_batch_that_fails_midway_leaves_nothing(base):
    base.record(GEMM, "gemm", race(8, original=1))
    unstorable = Measurement("x", {"n": 8}, 1.0, recipe={(1, 2): 3})
    with pytest.raises(AtlasError, match="plain JSON"):
        base.record(GEMM, "gemm", [*race(16, original=2), unstorable])
    assert len(base) == 1


def change(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: change(path, "PRAGMA user_version = 2"), "has format 2.*Upgrade"),
        (lambda path: change(path, "PRAGMA application_id = 7"), "another program's"),
        (lambda path: change(path, "DROP TABLE measurements"), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (lambda path: path.write_text("notes, not a database\n" * 50), "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_and_left_as_it_is(base, spoil, message):
    base.record(GEMM, "gemm", race(8, original=1))
    spoil(base.path)
    before = base.path.read_bytes()
    for use in (base.to_pandas, lambda: base.record(GEMM, "gemm", race(8, original=1))):
        with pytest.raises(AtlasError, match=message):
            use()
    assert base.path.read_bytes() == before


def test_a_lock_that_is_never_released_is_reported(base, monkeypatch):
    base.record(GEMM, "gemm", race(8, original=1))
    monkeypatch.setattr(database, "WAIT_SECONDS", 0)
    with database.transaction(base.path, write=True), pytest.raises(AtlasError, match="locked"):
        len(base)


def test_paths_that_cannot_hold_a_base(tmp_path):
    with pytest.raises(AtlasError, match="is a folder"):
        KnowledgeBase(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(AtlasError, match="Cannot use"):
        KnowledgeBase(tmp_path / "file" / "k.db").record(GEMM, "gemm", [])


@pytest.mark.parametrize(
    "fields",
    [{}, {"seconds": float("nan")}, {"seconds": 1, "device": "tpu"}, {"seconds": 1, "sizes": [3]}],
)
def test_a_senseless_measurement_is_refused(fields):
    with pytest.raises(AtlasError):
        Measurement(**fields)


def test_warm_starts_come_from_the_kernel_itself_and_then_from_its_like(base):
    base.record(GEMM, "gemm", race(64, original=8, packed=1, tiled=2, slower=9))
    base.record(CRC, "crc", race(64, original=100, table=1))
    borrowed = base.warm_starts(SYRK)
    assert [(s.variant, s.speedup, s.recipe) for s in borrowed] == [
        ("packed", 8, {"is": "packed"}),
        ("tiled", 4, {"is": "tiled"}),
    ]
    assert 0.5 < borrowed[0].similarity < 1
    base.record(SYRK, "syrk", race(64, original=3, jammed=2))
    respelt = SYRK.replace("syrk", "/* moved */ other").replace("\n", "\r\n")
    assert [s.variant for s in base.warm_starts(respelt, most=2)] == ["jammed", "packed"]


def test_a_lucky_timing_and_a_wrong_variant_are_not_offered(base):
    base.record(GEMM, "gemm", race(64, original=8, lucky=1, wrong=1, sound=4))
    again = Measurement("lucky", {"n": 64.0}, 8.1, {"is": "lucky"}, samples=20)
    wrong = Measurement("wrong", {"n": 3}, recipe={"is": "wrong"}, status="wrong")
    base.record(GEMM, "gemm", [again, wrong, *race(64, lucky=1)])
    assert [start.variant for start in base.warm_starts(GEMM)] == ["sound"]


def test_a_file_of_version_1_opens_and_takes_more(tmp_path):
    base = KnowledgeBase(shutil.copy(Path(__file__).with_name("version1.sqlite"), tmp_path))
    assert [(start.variant, start.speedup) for start in base.warm_starts(SYRK)] == [("tiled", 4)]
    assert base.summary()[0][:6] == ("gemm", 2, 2, "tiled", 4, {"n": 64})
    assert len(base.graph().layer("step")) == 2
    base.record(SYRK, "syrk", race(8, original=1))
    assert list(base.to_pandas()["kernel"]) == ["gemm", "gemm", "syrk"]


@pytest.mark.parametrize("cell", ["sizes = '{'", "sizes = NULL", "seconds = 0", "seconds = 'x'"])
def test_a_wrong_cell_is_reported_as_damage(base, cell):
    base.record(GEMM, "gemm", race(64, original=2, tiled=1))
    with contextlib.closing(sqlite3.connect(base.path)) as db, db:
        db.execute(f"UPDATE measurements SET {cell}")
    with pytest.raises(AtlasError, match="damaged"):
        base.summary()
