import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.toolchain import build_executable, cache, compile_sources, unit
from tests.toolchain.helpers import output, printing

# The preprocessor is soon done with this, and the compiler is not.
SLOW = "constexpr long f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }\nstatic_assert(f(36));"
SLOW_FLAGS = ["-fconstexpr-steps=4000000000"]


@pytest.fixture(autouse=True)
def entries(tmp_path_factory, monkeypatch):
    root = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("ATLASLAB_CACHE", str(root))
    return root / "entries"


def test_every_kind_of_change_is_noticed(write):
    header = write("second/n.h", "#define N 1")
    source = write("a.c", printing("N + M", '#include "n.h"'))
    flags = ["-Ifirst", "-Isecond", "-DM=0"]
    assert output(source, flags=flags) == "1"
    was = header.stat()
    header.write_text("#define N 2")
    os.utime(header, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert output(source, flags=flags) == "2"
    write("first/n.h", "#define N 3")  # It hides the other.
    assert output(source, flags=flags) == "3"
    assert output(source, flags=[*flags[:2], "-DM=10"]) == "13"


def test_an_embedded_file_is_noticed(write):
    source = write("a.c", printing("byte", 'char byte =\n#embed "byte.bin"\n;'))
    for value in (1, 2):
        write("byte.bin", bytes([value]))
        assert output(source) == str(value)


def test_nothing_is_made_twice(write, entries):
    source, runtime = write("a.c", printing("1")), write("runtime.c", "int r;")
    build = compile_sources(source)
    first = build_executable(build, "v", lambda: build.ir, [runtime])
    made = set(entries.iterdir())
    assert compile_sources(source) == build
    assert build_executable(build, "v", pytest.fail, [runtime]) == first
    assert set(entries.iterdir()) == made
    write("runtime.c", "int r = 1;")
    assert build_executable(build, "v", lambda: build.ir, [runtime]) != first


def test_a_file_saved_during_its_compile_does_not_poison_the_cache(write, monkeypatch):
    source, real, saves = write("a.c", printing("1")), unit.run_tool, [printing("2")]

    def save_then_run(command, **options):
        if "-o" in command and saves:
            source.write_text(saves.pop())
        return real(command, **options)

    monkeypatch.setattr(unit, "run_tool", save_then_run)
    assert output(source) == "2"
    assert output(write("a.c", printing("1"))) == "1"


def test_threads_and_processes_make_an_entry_once(write):
    script = """from atlaslab.toolchain import cache
import time
def make(folder):
    with open("log", "a") as log:
        print("made", file=log)
    time.sleep(0.3)
    (folder / "done").touch()
assert (cache.entry("key", make) / "done").exists()"""
    log = write("log", "")
    others = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: exec(script, {}), range(3)))
    assert [other.wait() for other in others] == [0, 0]
    assert log.read_text() == "made\n"


def test_the_least_recently_used_entries_go_first(entries, monkeypatch):
    def fill(folder):
        (folder / "data").write_bytes(bytes(400_000))

    made = {name: cache.entry(name, fill) for name in ("old", "used", "newer", "newest")}
    for age, folder in enumerate(reversed(made.values())):
        os.utime(folder, (0, time.time() - 1000 - age))
    (entries / "killed.draft").mkdir()
    cache.entry("used", pytest.fail)
    monkeypatch.setenv("ATLASLAB_CACHE_MB", "1")
    monkeypatch.setattr(cache, "TRIM_EVERY_SECONDS", 0)
    last = cache.entry("last", lambda folder: None)
    assert set(entries.iterdir()) == {made["used"], made["newest"], last}
    cache.trim(0)  # Someone may still be reading the two that were just asked for.
    assert set(entries.iterdir()) == {made["used"], last}


def test_clearing_spares_what_another_process_may_be_using(entries):
    script = """from atlaslab.toolchain import cache
folder = cache.entry("theirs", lambda folder: (folder / "data").write_text("12345"))
print(folder, flush=True)
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    old = cache.entry("old", lambda folder: (folder / "data").write_text("123"))
    os.utime(old, (0, 0))
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as other:
        theirs = other.stdout.readline().strip()
        assert cache.clear() == 3
        assert list(map(str, entries.iterdir())) == [theirs]
        other.kill()
    assert cache.clear() == 5
    assert not list(entries.iterdir())
    assert len(list(entries.with_name("locks").iterdir())) == 1  # This process's own.


def test_a_cache_that_cannot_be_written(write, monkeypatch):
    monkeypatch.setenv("ATLASLAB_CACHE", str(write("file", "") / "cache"))
    with pytest.raises(AtlasError, match="set ATLASLAB_CACHE"):
        cache.entry("key", pytest.fail)


def compilers_of(process):
    """Waits for a compile proper to start below `process`."""
    for _ in range(600):
        try:
            found = [c for c in process.children(True) if "-disable-llvm-passes" in c.cmdline()]
        except psutil.Error:
            continue
        if found:
            return found
        time.sleep(0.05)
    pytest.fail("no compiler started")


def test_cancelling_leaves_no_process_and_no_file(write, entries):
    files = [write(f"{name}.cpp", SLOW) for name in "abc"]
    cancel, seen = threading.Event(), []

    def watch():
        try:
            seen.extend(compilers_of(psutil.Process()))
        finally:
            cancel.set()

    threading.Thread(target=watch).start()
    with pytest.raises(KeyboardInterrupt), progress.listen(lambda _: None, cancel):
        compile_sources(files, flags=SLOW_FLAGS)
    assert seen and not any(process.is_running() for process in seen)
    assert not list(entries.glob("*.draft"))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_process_leaves_no_compiler_and_no_file(write, entries, ending):
    write("a.cpp", SLOW)
    script = (
        f"from atlaslab import toolchain; toolchain.compile_sources('a.cpp', flags={SLOW_FLAGS})"
    )
    python = psutil.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL)
    seen = compilers_of(python)
    seen[0].suspend()  # so that it cannot just finish
    python.send_signal(ending)
    assert python.wait() != 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for _ in range(200):
            if seen[0].status() == psutil.STATUS_ZOMBIE:
                break
            time.sleep(0.05)
        else:
            seen[0].kill()
            pytest.fail("the compiler is still there")
    if ending == signal.SIGKILL:
        cache.trim(1 << 40)
    assert not list(entries.glob("*.draft"))
