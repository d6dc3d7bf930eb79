import functools
import json
import operator
import subprocess

import numpy as np
import pytest

import atlaslab as al
from atlaslab.outlining import NotOutlinable, Part
from atlaslab.views.outline import show_outline

SEPARATE = [
    *("variable_length", "fields", "rows", "returns", "overlapping", "list", "aliased"),
    *("recursion", "globals", "shared_state", "helpers", "live_after", "two_on_a_line"),
    *("inside_macro", "made_by_macro", "structs", "text", "carried_around"),
]


def built_by_make(folder, name):
    subprocess.run(["make", "-s", "CC=gcc"], cwd=folder, check=True, capture_output=True)
    return lambda *args: subprocess.run([folder / name, *args], capture_output=True, text=True)


def test_a_program_with_every_kernel_outlined_prints_the_same(shapes, outlined, tmp_path):
    each = [outlined(name).replace(outlined(name).c, flags=["-O2"]) for name in SEPARATE]
    replacement = functools.reduce(operator.add, each)
    exported = built_by_make(replacement.export(tmp_path / "out"), "shapes")
    for args in ([], ["7", "Other WORDS"]):
        expected = shapes.run.program.run(args, trace=False).stdout
        assert replacement.program.run(args, trace=False).stdout == expected
        assert exported(*args).stdout == expected


def test_the_replacement_is_what_runs(outlined):
    walk = outlined("list")
    program = walk.replace(f"{walk.prelude}{walk.signature} {{ *sum_ref = 123456; }}").program
    assert "\n123456 " in program.run().stdout


@pytest.mark.parametrize(
    ("name", "declarations"),
    [
        ("variable_length", "int n, int m, real (*a)[m], real *out"),
        ("inner", "int m, int i, real (*a)[m], real *out"),
        ("fields", "int a_rows, int a_cols, int c_cols, double *c_data, double *a_data"),
        ("globals", "double (*A)[24], double (*B)[24]"),
        ("live_after", "int n, double (*B)[24], int *i_ref, double *sum_ref"),
        ("carried_around", "int n, int *x, int *last_ref"),
    ],
)
def test_parameters(outlined, name, declarations):
    assert outlined(name).signature.partition("(")[2] == f"{declarations})"


def test_its_display_has_the_code_as_text(outlined):
    html = show_outline(outlined("fields"))
    assert "i &lt; (a_rows)" in html
    assert "written" in html


def test_what_is_read_written_and_a_size(outlined):
    facts = {p.name: (p.read, p.written, p.is_size) for p in outlined("fields").parameters}
    assert facts["c_data"] == (False, True, False)
    assert facts["a_data"] == (True, False, False)
    assert (facts["a_rows"][2], facts["c_cols"][2]) == (True, False)


@pytest.mark.parametrize(("name", "reason"), [("prints", "calls printf"), ("allocates", "frees")])
def test_effects_outside_memory_are_refused(marked, name, reason):
    with pytest.raises(NotOutlinable, match=f"shapes.c:.*{reason}"):
        al.outline(marked(name))


def test_overlapping_kernels_are_not_replaced_together(outlined):
    outer, inner = outlined("variable_length"), outlined("inner")
    with pytest.raises(al.AtlasError, match="overlap"):
        outer.replace(outer.c) + inner.replace(inner.c)


SIBLINGS = """#include <stdio.h>
double x[50], y[50];
int main(int argc, char **argv) {
  for (int i = 0; i < 50; i++) x[i] = i * argc;
  for (int i = 1; i < 50; i++) y[i] = y[i - 1] + x[i];
  for (int i = 0; i < 50; i++) printf("%g ", y[i]);
}
"""


def test_siblings_are_the_loops_next_to_it_that_only_compute(kernels_of):
    kernel = next(k for k in kernels_of(SIBLINGS) if k.line == 5)
    assert al.outline(kernel, siblings=True).c.count("for (") == 2
    with pytest.raises(NotOutlinable, match="fewer statements"):
        al.outline(kernel, leading=2)


def test_an_edited_source_is_noticed(kernels_of, tmp_path):
    kernel = kernels_of(SIBLINGS)[0]
    (tmp_path / "program.c").write_text(SIBLINGS.replace("50", "60"))
    with pytest.raises(al.AtlasError, match="changed since it was loaded"):
        al.outline(kernel)


def test_a_saved_run_needs_its_program(kernels_of, tmp_path):
    run = kernels_of(SIBLINGS).run
    run.save(tmp_path / "saved.atlas")
    kernel = al.find_kernels(al.open(tmp_path / "saved.atlas"), hot=8)[0]
    with pytest.raises(al.AtlasError, match="opened from a file"):
        al.outline(kernel)
    assert al.outline(kernel, run.program).capture().calls[0].values == {"argc": 1}


def test_cpp_is_refused(kernels_of):
    kernel = kernels_of(SIBLINGS, name="program.cpp")[0]
    with pytest.raises(NotOutlinable, match=r"C\+\+"):
        al.outline(kernel)


def test_export_keeps_other_files(kernels_of, tmp_path):
    found = al.outline(kernels_of(SIBLINGS)[0])
    replacement = found.replace([Part("fast.c", found.c)])
    with pytest.raises(al.AtlasError, match="one of the program's sources"):
        replacement.export(tmp_path, overwrite=True)
    (replacement.export(tmp_path / "out") / "fast.c").write_text("mine")
    with pytest.raises(al.AtlasError, match="overwrite=True"):
        replacement.export(tmp_path / "out")
    assert (tmp_path / "program.c").read_text() == SIBLINGS


PROJECT = {
    "include/lib/blur.h": """// Fl\xe9ou
#pragma once
#include "../types.h"
static inline void blur(Image *image) {
\tfor (int i = 1; i < image->size; i++) /* \xe9 */
\t\timage->pixels[i] = mix(image->pixels[i - 1], image->pixels[i]) * GAIN;
}
""",
    "include/types.h": """#pragma once
typedef struct { int size; float *pixels; } Image;
float mix(float a, float b);
int calls(void);
""",
    "src/mix.C": """#include <types.h>
static int count;
float mix(float a, float b) { count++; return (a + b) / 2; }
int calls(void) { return count; }
""",
    "src/my main.c": """#include <stdio.h>
#include <lib/blur.h>
int main(void) {
  static float pixels[100] = {64};
  blur(&(Image){100, pixels});
  printf("%g %d %d\\n", pixels[9], calls(), __LINE__);
}
""",
}


def test_a_project_as_people_save_them(tmp_path):
    root = tmp_path / "caf\xe9 project"
    for name, text in PROJECT.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode("latin-1"))
    flags = ["gcc", "-I", "include", "-DGAIN=1.5f", "-fno-tree-loop-ivcanon", "-xc", "-c"]
    sources = [name for name in PROJECT if name.startswith("src")]
    entries = [{"directory": str(root), "file": s, "arguments": [*flags, s]} for s in sources]
    (root / "compile_commands.json").write_text(json.dumps(entries))
    run = al.load(root).run()
    found = al.outline(al.find_kernels(run, hot=8)[0])

    after = found.run(found.build(), found.capture().calls[0]).after
    assert after.array("image_pixels")[:10] == pytest.approx(64 * 0.75 ** np.arange(10))
    assert after.array("count_ref")[0] == 99
    replacement = found.replace(found.c)
    assert replacement.program.run(trace=False).stdout == run.stdout
    out = replacement.export(tmp_path / "out")
    subprocess.run(["gcc", *out.glob("*.c"), "-o", out / "plain"], check=True)
    assert subprocess.check_output([out / "plain"], text=True) == run.stdout


TWICE = """#include <stdio.h>
#define NAME ints
#define T int
#include "sum.h"
#undef NAME
#undef T
#define NAME reals
#define T double
#include "sum.h"
int main(int argc, char **argv) { printf("%d %g", ints(99 * argc), reals(99 * argc)); }
"""


def test_a_header_that_serves_as_a_template_is_refused(kernels_of, tmp_path):
    header = "T NAME(int n) {\n T s = 1;\n for (int i = 0; i < n; i++) s += i / s;\n return s; }\n"
    (tmp_path / "sum.h").write_text(header)
    with pytest.raises(NotOutlinable, match="more than once"):
        al.outline(kernels_of(TWICE)[0])


def test_a_replacement_compiles_only_the_files_that_change(tmp_path):
    main, other = tmp_path / "main.c", tmp_path / "other.c"
    main.write_text(
        "#include <stdio.h>\nint size(void);\n"
        "int main(void) { int n = size(), s = 0;\n"
        'for (int i = 0; i < n; i++) s += i % 7;\nprintf("%d", s); }'
    )
    other.write_text("int size(void) { return 70; }")
    found = al.outline(al.find_kernels(al.load([main, other]).run(), hot=8)[0])
    assert found.replace(found.c).build.files[1:] == (other,)
    other.write_text("int size(void) { return 7; }")
    assert found.replace(found.c).program.run().stdout == "210"


def test_a_large_table_is_parsed_only_for_a_loop_that_names_it(kernels_of):
    numbers = ", ".join(map(str, range(1000)))
    [kernel] = kernels_of(
        f"""#include <stdio.h>
        static const struct {{ int step, at[1000]; }} spare = {{ 1, {{ {numbers} }} }};
        static const int used[] = {{ {numbers} }}, sized[] = {{ {numbers} }};
        enum {{ N = sizeof sized / sizeof (int) }};
        int other(int i) {{ return spare.at[i]; }}
        int main(int argc, char **argv) {{ int s = 0;
          for (int i = 0; i < N; i++) s += used[i * argc];
          printf("%d", s); }}"""
    )
    found = al.outline(kernel)
    assert found.replace(found.c).program.run().stdout == "499500"
    tree = found.project.sources[0].tree(["main"])
    assert sum(node.kind == "IntegerLiteral" for node in tree.walk()) < 2500


def test_a_loop_that_leads_to_much_of_the_program_is_refused(kernels_of):
    chain = "".join(f"int f{n + 1}(int x) {{ return f{n}(x) + 1; }}\n" for n in range(200))
    kernels = kernels_of(
        f"int f0(int x) {{ return x % 7; }}\n{chain}"
        "int main(int n, char **v) { for (int i = 0; i < 99; i++) n += f200(n); return !n; }"
    )
    with pytest.raises(al.AtlasError, match="over 200 functions"):
        al.outline(kernels[0])
