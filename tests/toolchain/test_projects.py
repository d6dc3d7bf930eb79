import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.errors import AtlasError, CompileError
from atlaslab.toolchain import build, compile_sources, inputs
from atlaslab.toolchain.flags import sort_flags, split_words
from tests.toolchain.helpers import executable, output, printing, run


@pytest.fixture
def project(write):
    """A library and two programs, each of which has a `scale` of its own."""
    write("include/lib/twice.h", "int twice(int); int scale(void);")
    write("lib/twice.c", '#include "lib/twice.h"\nint twice(int n) { return 2 * n * scale(); }')
    for name, scale in (("small", 1), ("large", 100)):
        write(f"{name}/main.c", printing("twice(N)", "#include <lib/twice.h>"))
        write(f"{name}/scale.c", f"int scale(void) {{ return {scale}; }}")


def test_a_folder_takes_what_its_program_needs(write):
    write("main.c", printing("hook() + registered", "int registered; int hook(void);"))
    write("a_weak.c", "__attribute__((weak)) int hook(void) { return 1; }")
    write("sub/strong.c", "int hook(void) { return 20; }")
    write(
        "plugin.c", "extern int registered; __attribute__((constructor)) void f() {registered=3;}"
    )
    write("unused.c", "int missing(void); int unused(void) { return missing(); }")
    write("build/CMakeCache.txt", "")
    write("build/probe.c", "int main() {}")
    write(".git/junk.c", "?")
    built = compile_sources(".")
    assert run(executable(built)) == "23\n"
    assert {file.name for file in built.files} == {"main.c", "strong.c", "plugin.c"}


def test_choosing_among_several_programs(project):
    with pytest.raises(AtlasError, match=r"several programs.*main=.*large/main\.c, small/main\.c"):
        compile_sources(".", flags=["-DN=3"])
    with pytest.raises(AtlasError, match="No program here is called tiny"):
        compile_sources(".", flags=["-DN=3"], main="tiny")
    assert output(".", flags=["-DN=3"], main="small/main.c") == "6"
    assert output([".", "large/main.c"], flags=["-DN=3", "-Iinclude"]) == "600"


def test_a_broken_file_is_an_error_until_a_program_is_chosen(write):
    write("good.c", printing("1"))
    write("needy.c", printing("win()", "int win(void);"))
    write("win.c", "#include <windows.h>\nint win(void) { return 2; }")
    with pytest.raises(CompileError, match=r"(?s)win\.c:1:10.*main="):
        compile_sources(".")
    assert output(".", main="good") == "1"
    with pytest.raises(CompileError, match=r"(?s)undefined symbol win.*win\.c:1:10"):
        output(".", main="needy")


def test_two_definitions_are_never_chosen_between(write):
    files = [write(f"{name}.c", "int f(void) { return 1; }") for name in "ab"]
    files.append(write("main.c", printing("f()", "int f(void);")))
    for sources in (files, "."):
        with pytest.raises(CompileError, match=r"f is defined in both .*a\.c and .*b\.c"):
            compile_sources(sources)


def test_a_huge_folder_is_refused(write, monkeypatch):
    monkeypatch.setattr(inputs, "MOST_FILES", 2)
    for name in "abc":
        write(f"{name}.c", "")
    with pytest.raises(AtlasError, match="more than 2 source files"):
        compile_sources(".")


def test_cmake(project, write):
    write("crc.c", "#include <zlib.h>\nint crc(void) { return crc32(0, 0, 0); }")
    write("large/scale.c", "int crc(void); int scale(void) { return 100 + crc(); }")
    write(
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.16)
        project(p C)
        include_directories(include)
        add_compile_options(-Werror -Wlogical-op -fipa-pta -fconserve-stack -flto -march=native)
        add_library(twice lib/twice.c crc.c)
        add_executable(one small/main.c small/scale.c)
        add_executable(two small/main.c large/scale.c)
        target_compile_definitions(one PRIVATE N=3)
        target_compile_definitions(two PRIVATE "N=sizeof \\"a b\\"")
        target_link_libraries(one twice)
        target_link_libraries(two twice z)""",
    )
    run("cmake", "-B", "build", "-G", "Unix Makefiles", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    with pytest.raises(AtlasError, match="one, two"):
        compile_sources("build/compile_commands.json")
    assert output("build/compile_commands.json", main="one") == "6"
    assert output(".", main="two") == "800"


@pytest.fixture
def compiled(monkeypatch):
    """The units that have been compiled."""
    units, compile_unit = [], build.compile_unit
    monkeypatch.setattr(
        build, "compile_unit", lambda *given: units.append(given[0]) or compile_unit(*given)
    )
    return units


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_only_the_targets_of_a_cmake_program_are_compiled(write, compiled, generator):
    write("main.c", printing("outer() + loose()", "int outer(void), loose(void);"))
    write("outer.c", "int inner(void); int outer(void) { return 10 * inner(); }")
    write("inner.c", "int inner(void) { return N; }")
    write("loose.c", "#include <zlib.h>\nint loose(void) { return adler32(0, 0, 0); }")
    write("runner.c", printing("check()", "int check(void);"))
    write("check.c", "int check(void) { return 5; }")
    write(
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.16)
        project(p C)
        foreach(n 2 3)
          add_library(inner${n} SHARED inner.c)
          target_compile_definitions(inner${n} PRIVATE N=${n})
        endforeach()
        add_library(outer SHARED outer.c)
        set_target_properties(outer PROPERTIES VERSION 1.2)
        target_link_libraries(outer PRIVATE inner3)
        add_library(loose OBJECT loose.c)
        add_executable(app main.c)
        target_link_libraries(app outer loose z)
        add_library(runner runner.c)
        add_executable(checks check.c)
        set_target_properties(checks PROPERTIES RUNTIME_OUTPUT_DIRECTORY "a b" OUTPUT_NAME other)
        target_link_libraries(checks runner)""",
    )
    run("cmake", "-B", "build", "-G", generator, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    with pytest.raises(AtlasError, match=r"several programs.*app, checks"):
        compile_sources(".")
    with pytest.raises(AtlasError, match=r'called checker\. Choose one with main="checks"'):
        compile_sources(".", main="checker")
    assert not compiled
    assert output(".", main="app") == "31"
    assert {unit.target for unit in compiled} == {"app", "outer", "inner3", "loose"}
    assert output(".", main="main.c") == "31"
    assert output(".", main="checks") == "5"


def test_bear(project, write):
    write("lib/twice.c", "twice(n) { return 2 * n * scale(); }")  # Only GCC takes this.
    write(
        "Makefile",
        "CFLAGS = -O3 -g3 -MMD -MP -Iinclude -DN=4 -fno-tree-loop-distribute-patterns\n"
        "CFLAGS += -std=gnu11 -fpermissive --param ssp-buffer-size=9 -Wp,-D_FORTIFY_SOURCE=2\n"
        "app: small/main.o small/scale.o lib/twice.o\n\t$(CC) $^ -o $@\n",
    )
    run("bear", "--", "make", "CC=gcc")
    before = set(Path().rglob("*"))
    assert output("compile_commands.json") + "\n" == run("./app") == "8\n"
    assert set(Path().rglob("*")) == before


def test_after_bear_the_object_files_say_what_to_compile(write, compiled):
    write("app.c", printing("outer() + seen", "int outer(void), seen;"))
    write("outer.c", "int inner(void); int outer(void) { return 10 * inner(); }")
    write("inner.c", "int inner(void) { return 3; }")
    write("tool.c", printing("4"))
    plugin = "extern int seen; __attribute__((constructor)) void f(void) { seen = 100; }"
    write("plugin.c", plugin + "int spare(void) { return 7; }")
    write("Makefile", "all: app tool plugin.o\napp: app.o outer.o inner.o\n")
    run("bear", "--", "make", "CC=gcc")
    with pytest.raises(AtlasError, match=r"several programs.*app\.c, tool"):
        compile_sources(".")
    compiled.clear()
    assert output(".", main="app") == "30"
    assert [unit.source.name for unit in compiled] == ["app.c", "outer.c", "inner.c"]
    write("inner.c", "int spare(void); int inner(void) { return spare(); }")
    assert output(".", main="app") == "170"
    assert output(".", main="tool") == "4"


def test_a_main_that_is_listed_twice_with_other_flags(write):
    write("main.c", printing("N"))
    entries = [{"directory": ".", "file": "main.c", "command": f"cc -DN={n}"} for n in (1, 2)]
    with pytest.raises(AtlasError, match=r"main\.c is listed more than once"):
        compile_sources(write("compile_commands.json", json.dumps(entries)))


def test_one_program_under_two_names(write):
    source = write("main.c", printing("1"))
    entries = json.dumps([{"directory": str(source.parent), "file": "main.c", "command": "cc"}])
    for folder in ("first", "copy"):
        assert output(write(f"{folder}/compile_commands.json", entries)) == "1"


def test_a_database_with_relative_paths_and_a_response_file(write):
    write("src/a.c", printing("N + M + (int)sizeof 'c'", "#include <m.h>"))
    write("src/flags.rsp", "-DN='(1 + 1)'")
    write("extra/m.h", "#define M 10")
    entries = [
        {"directory": "src", "file": "a.c", "command": "ccache g++ @flags.rsp -c a.c"},
        {"directory": "src", "file": "start.S", "arguments": ["gcc", "-c", "start.S"]},
    ]
    database = write("db.JSON", b"\xef\xbb\xbf" + json.dumps(entries).encode())
    assert output(database, flags=["-Iextra"]) == "13"


_VALUES = st.text(st.characters(exclude_categories=["Cs"]), min_size=1)
_KINDS = st.one_of(
    st.tuples(st.just("compile"), st.tuples(st.sampled_from(["-D", "-I", "-include"]), _VALUES)),
    st.tuples(st.just("link"), st.sampled_from([("-lz",), ("-Wl,-z,now",), ("/lib/libx.so.1",)])),
    st.tuples(st.just("dropped"), st.tuples(st.sampled_from(["-o", "-MF", "--param"]), _VALUES)),
    st.tuples(st.just("dropped"), st.sampled_from([("-c",), ("-g3",), ("-Werror",), ("-flto",)])),
)


@given(st.lists(_KINDS))
def test_flags_keep_their_values_and_their_order(flags):
    line = shlex.join(word for _, words in flags for word in words)
    found = sort_flags(split_words(line), Path("/"))
    for kind in ("compile", "link"):
        assert list(getattr(found, kind)) == [w for k, words in flags if k == kind for w in words]
    assert not found.others
