import platform
import re

import pytest
from llvmlite import binding as llvm

from atlaslab import ir
from atlaslab.errors import AtlasError, CompileError
from atlaslab.toolchain import build_executable, codegen, compile_sources, openmp
from tests.toolchain.helpers import SUM, executable, output, printing, run


@pytest.mark.parametrize("opt", [0, 1, 2, 3])
def test_the_users_loops_survive_at_every_level(write, opt):
    zeroing = "void zero(int *a, int n) {\n for (int i = 0; i < n; i++) a[i] = 0;\n}\n"
    build = compile_sources(write("sum.c", SUM + zeroing), opt=opt)
    assert build.ir.count("!llvm.loop") == 2
    assert [loop[1::2] for loop in build.loops] == ([(4, 5), (9, 9)] if opt else [])
    assert "memset" not in build.ir and " x i32>" not in build.ir and "%sum" in build.ir
    assert run(executable(build)) == "4950\n"


def test_the_second_optimisation_may_unroll_and_vectorise(write):
    code = "void twice(float *a, int n) { for (int i = 0; i < n; i++) a[i] *= 3; }\n"
    main = "void (*volatile f)(float *, int) = twice; int main(void) { f(0, 0); }"
    listing = run("objdump", "-d", executable(compile_sources(write("v.c", code + main))))
    assert len(re.findall(r"mulps|fmul\s+v", listing)) >= 2


def test_bundled_clang_is_no_newer_than_llvmlite(write):
    assert int(output(write("v.c", printing("__clang_major__")))) <= llvm.llvm_version_info[0]


def test_clangs_defaults_hold_and_not_zigs(write):
    before = "#if defined NDEBUG || defined __AVX__ || !defined __ATLASLAB__\n#error\n#endif"
    source = write("d.c", printing("(int)sizeof __DATE__ + (big + 1 < 0)", before + "\nint big;"))
    assert output(source) == output(source, opt=0) == "12"


def test_maths_and_threads_come_from_the_system(write):
    code = """#include <math.h>
    #include <pthread.h>
    volatile __int128 wide = 1000; volatile double x = 1;
    void *work(void *unused) { x = sin(x) * (double)(wide / (wide - 990)); return 0; }
    pthread_t t;
    int threaded(void) { pthread_create(&t, 0, work, 0); pthread_join(t, 0); return x; }
    """
    program = executable(compile_sources(write("m.c", printing("threaded()", code))))
    assert run(program) == "84\n"
    assert re.search(r" U sin\b", run("nm", program))


def test_cxx_with_exceptions_and_an_inline_function_in_two_files(write):
    write("count.hpp", "inline int &count() { static int n; return n; }")
    other = '#include "count.hpp"\n#include <stdexcept>\n'
    write("other.cc", other + 'void fail() { count()++; throw std::runtime_error("no"); }')
    main = """#include "count.hpp"
    #include <iostream>
    void fail();
    int main() { try { fail(); } catch (std::exception &e) { std::cout << e.what() << count(); } }
    """
    assert output(["other.cc", write("main.CPP", main), "count.hpp"]) == "no1"


def test_include_paths_and_system_libraries(write):
    write("my headers/n.h", "#define N 3")
    source = write(
        "z.c", printing('(int)adler32(1, "abc", N)', "#include <zlib.h>\n#include <n.h>")
    )
    assert output(source, flags="-I 'my headers' -l z") == str(0x024D0127)


def test_a_rebuilt_library_is_linked_again(write):
    source = write("main.c", printing("answer()", "int answer(void);"))
    for answer in (1, 22):
        run("gcc", "-c", write("answer.c", f"int answer(void) {{ return {answer}; }}"))
        run("ar", "rcs", "libanswer.a", "answer.o")
        assert output(source, flags=["-L.", "-lanswer"]) == str(answer)


def test_a_shared_library_is_found_at_run_time(write):
    run("gcc", "-shared", "-fPIC", write("a.c", "int a(void) { return 5; }"), "-o", "liba.so")
    assert output(write("main.c", printing("a()", "int a(void);")), flags=["-L.", "-la"]) == "5"


OPENMP = """#include <omp.h>
int threads(void) {
    int n = 0;
    #pragma omp parallel num_threads(3) reduction(+ : n)
    n += 1 + omp_get_thread_num();
    return n;
}"""


def test_openmp(write):
    source = write("omp.c", printing("threads()", OPENMP))
    assert output(source, flags=["-fopenmp"]) == "6"
    with pytest.raises(CompileError, match="add the flag -fopenmp"):
        output(source)


def test_openmp_without_its_library_names_the_package(write, monkeypatch):
    monkeypatch.setattr(openmp, "PREFIXES", ())
    with pytest.raises(AtlasError, match="libomp-dev"):
        compile_sources(write("omp.c", printing("threads()", OPENMP)), flags=["-fopenmp"])


def test_the_users_own_clang(write):
    source = write("v.cpp", printing("*new int(__clang_major__)"))
    assert output(source, compiler="clang") == run("clang", "-dumpversion").split(".")[0]


@pytest.mark.parametrize("suffix", ["ll", "bc"])
@pytest.mark.parametrize("debug", [["-g"], []])
def test_ir_from_another_clang(write, suffix, debug):
    source = write("sum.c", SUM)
    file = source.with_suffix(f".{suffix}")
    run("clang", *debug, "-emit-llvm", "-S" if suffix == "ll" else "-c", source, "-o", file)
    build = compile_sources(file)
    assert run(executable(build)) == "4950\n"
    module = ir.parse(build.ir)
    code = [i for block in module.function["main"].blocks for i in block.instructions]
    place = module.debug.location(next(i for i in code if i.callee == "printf"))
    assert place.file == str(source if debug else file)
    assert "printf(" in build.texts[place.file].split("\n")[place.line - 1]
    assert "#dbg" not in build.ir


def test_handwritten_ir_keeps_its_own_lines(write):
    text = """; comments, labels and cases are not instructions
    define i32 @main(i32 %n) {
      switch i32 %n, label %other [
        i32 1, label %one
      ]

    one:  ; the usual case
      ret i32 0
    other: ret i32 1
    }"""
    build = compile_sources(write("hand.LL", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()))
    module = ir.parse(build.ir)
    assert [module.debug.location(b.terminator).line for b in module.functions[0].blocks] == [
        3,
        8,
        9,
    ]
    assert run(executable(build)) == ""


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("bom.c", b"\xef\xbb\xbf" + SUM.encode()),
        ("crlf.c", SUM.replace("\n", "\r\n").encode()),
        ("latin.c", (SUM + "// caf\xe9").encode("latin-1")),
        ('-d\xe9j\xe0 vu/it\'s "$x" \\ #1;.C', SUM.encode()),
        ("caf\udce9/@sum.c", SUM.encode()),
    ],
    ids=["bom", "crlf", "latin-1", "odd path", "latin-1 path"],
)
def test_files_as_people_save_them(write, name, saved):
    write(name, saved)
    build = compile_sources(name)
    module = ir.parse(build.ir)
    assert build.texts[module.debug.scope(module.functions[0]).file].startswith(SUM)
    assert run(executable(build)) == "4950\n"


def test_an_amalgamation_supplies_the_text_of_its_parts(write):
    build = compile_sources(write("all.c", '// first\n#line 3 "src/part.c"\n' + SUM))
    module = ir.parse(build.ir)
    scope = module.debug.scope(module.functions[0])
    assert (scope.file.endswith("src/part.c"), scope.line) == (True, 4)
    assert build.texts[scope.file].split("\n")[3].startswith("int main")


def test_a_large_module_is_split_without_capturing_the_runtimes_calls(write, monkeypatch):
    monkeypatch.setattr(codegen, "LARGE_LINES", 0)
    code = """static __attribute__((noinline)) int write(int n) {
        static void *labels[] = {&&even, &&odd};
        goto *labels[n % 2];
        even: return n / 2;
        odd: return puts("@write") * 0 + 3 * n + 1;
    }
    volatile int n = 7;"""
    hello = (
        '#include <unistd.h>\n__attribute__((constructor)) void hi(void) { write(1, "hi ", 3); }'
    )
    build = compile_sources(write("big.c", printing("write(n)", code)))
    program = build_executable(build, "split", lambda: build.ir, [write("runtime.c", hello)])
    assert run(program) == "hi @write\n22\n"
    assert "big.c" in run("readelf", "--debug-dump=decodedline", program)


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("a.c", "int main(void) {\n  return x;\n}", {}, r"a\.c:2:10: error: use of undeclared"),
        ("a.c", "int f(void) { return 1; }", {}, "no main function in a.c"),
        ("a.c", "", {}, "no main function"),
        ("a.c", "int f(void);\nint main() { return f(); }", {}, r"symbol f, used at a\.c:2\n"),
        ("a.cc", "int f(int);\nint main() { return f(1); }", {}, r"undefined symbol f\(int\)"),
        ("a.c", "#include <zlib.h>\nint main() { return crc32(0,0,0); }", {}, "the flag -lz"),
        ("a.cc", "#include <Eigen/Core>", {}, "Add the flag -I/usr/include/eigen3"),
        ("a.c", '#include "gone.h"', {}, "-IFOLDER"),
        ("a.c", "main() {}", {}, "-std=gnu89"),
        (
            "a.c",
            "char a[3L << 30], b[3L << 30];\nint main(int n) { return a[n] + b[n]; }",
            {},
            "2 GB",
        ),
        ("a.c", SUM, {"flags": ["-lnowhere"]}, "no library for -lnowhere"),
        ("a.c", SUM, {"flags": ["-fnonsense"]}, "unknown argument: '-fnonsense'"),
        ("a.c", SUM, {"flags": ["N=3"]}, "not a compiler flag"),
        ("a.c", SUM, {"flags": ["-I"]}, "needs a value"),
        ("a.c", SUM, {"opt": 4}, "must be 0, 1, 2 or 3"),
        ("a.c", SUM, {"opt": 0, "flags": ["-O3"]}, "disagree"),
        ("a.c", SUM, {"compiler": "gcc"}, "is not clang"),
        ("a.c", SUM, {"compiler": "no-such-clang"}, "no compiler no-such-clang"),
        ("a.atlas", "PK", {}, "Open it with al.open"),
        ("a.rs", "fn main() {}", {}, "not a kind of file"),
        ("a.ll", "define i32 @main() {\n  ret i32 %x\n}", {}, r"a\.ll:2:11: error"),
        ("a.ll", "define i8 @main() {\n%a = add i8 %a, 1\nret i8 %a\n}", {}, "reference their own"),
        ("a.ll", 'target triple = "wasm32-unknown-wasi"', {}, "compiled for wasm32"),
        ("a.bc", b"BC\xc0\xde" + bytes(40), {}, r"a\.bc does not compile"),
        ("compile_commands.json", "[{", {}, "not valid JSON"),
        ("package.json", "{}", {}, "not a compilation database"),
        ("compile_commands.json", "[]", {}, "lists no C or C"),
    ],
)
def test_mistakes_name_their_cause(write, name, text, options, message):
    with pytest.raises(AtlasError, match=message):
        output(write(name, text), **options)


def test_utf_16_is_refused_in_few_words_and_clang_leaves_no_copy(write, monkeypatch):
    temporary = write("temporary/only", "").parent
    monkeypatch.setenv("TMPDIR", str(temporary))
    with pytest.raises(AtlasError, match=r"compile:\n.*UTF-16.*\nSave the file as UTF-8\.$"):
        compile_sources(write("a.c", SUM.encode("utf-16")))
    assert [file.name for file in temporary.iterdir()] == ["only"]


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ("gone.c", "no file or folder .*gone.c"),
        (".", "no C or C.. source file"),
        ([], "an empty list"),
        (None, "not a path"),
        (SUM, "source text"),
        ("int main(){}", "source text"),
        ("int x;" * 100, "source text"),
    ],
)
def test_what_is_not_a_program(write, sources, message):
    with pytest.raises(AtlasError, match=message):
        compile_sources(sources)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the feature is x86's")
def test_a_program_that_asks_what_the_processor_has_is_told_as_under_gcc(write, tmp_path):
    source = write("cpu.c", printing('!!__builtin_cpu_supports("sse2")'))
    run("gcc", source, "-o", tmp_path / "cpu")
    assert output(source) == run(tmp_path / "cpu").strip() == "1"


def test_a_dynamic_openmp_schedule_links_with_an_older_library(write):
    pragma = "#pragma omp parallel for schedule(dynamic) reduction(+:sum)\n    for ("
    assert (
        output(write("dynamic.c", SUM.replace("for (", f"\n{pragma}")), flags="-fopenmp") == "4950"
    )
