import pytest
from playwright.sync_api import expect

from atlaslab.errors import AtlasError, CompileError
from atlaslab.magics import explore_cell

LOOP = """#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    int new = atoi(argv[1]) * SCALE;
    for (volatile int i = 0; i < new; i++) {}
    puts(argv[2]);
}
"""


def test_arguments_flags_and_thresholds_reach_the_run():
    explorer = explore_cell("-O0 --flags -DSCALE=3 --hot 7 --recur 0.25 -- 10 '--hot b'", LOOP)
    [loop] = explorer.kernels
    # The magic is the cell's first line, and the loop's test runs once more than its body.
    assert (loop.line, loop.iterations) == (6, 31)
    assert explorer.run.stdout == "--hot b\n"
    assert (explorer.thresholds.hot, explorer.thresholds.recur) == (7, 0.25)


def test_headers_and_further_sources_come_from_the_notebooks_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "status.h").write_text("int status(void);")
    (tmp_path / "status.c").write_text("int status(void) { return 3; }")
    cell = '#include "status.h"\nint main(void) { return status(); }'
    assert explore_cell("status.c", cell).run.exit_code == 3


def test_cpp_is_recognised_even_without_its_headers():
    cell = "struct S { int f() { return 4; } };\nint main() { return S().f(); }"
    assert explore_cell("", cell).run.exit_code == 4
    with pytest.raises(CompileError):
        explore_cell("--language c", cell)


@pytest.mark.parametrize(
    ("first", "name"), [("#include <stdio.h>", "cell.c"), ("namespace a {}", "cell.cpp")]
)
def test_a_compile_error_is_at_the_cells_line(first, name):
    with pytest.raises(CompileError, match=rf"(?m)^{name}:4:\d+: error: .*'missing'"):
        explore_cell("", f"{first}\nint main() {{\n  return missing;\n}}")


@pytest.mark.parametrize(
    ("line", "message"),
    [("--hott 3", "No such option"), ("--recur 7", "recur is 7"), ("-- 'a", "closing quotation")],
)
def test_a_bad_line_is_a_clear_error(line, message):
    with pytest.raises(AtlasError, match=message):
        explore_cell(line, LOOP)


def test_two_explorers_in_one_notebook_and_a_cell_run_again(notebook):
    notebook.run("%load_ext atlaslab")
    first = notebook.run(f"%%atlas -f -DSCALE=1 -- 700 a\n{LOOP}")
    notebook.run("first = _")
    second = notebook.run(f"%%atlas -f -DSCALE=1 -- 900 b\n{LOOP}")
    expect(second.get_by_role("treegrid")).to_contain_text("900")
    second.get_by_label("hot, exactly").fill("1000")
    notebook.page.keyboard.press("Enter")
    expect(second).to_contain_text("No kernel meets")
    expect(first.get_by_role("treegrid")).to_contain_text("700")
    assert notebook.value("[first.thresholds.hot, _.thresholds.hot]") == [512, 1000]

    notebook.command("notebook:run-cell")
    expect(second.get_by_role("treegrid")).to_contain_text("900")
    assert notebook.value("['closed' in repr(view) for view in (first, __, _)]") == [
        False,
        True,
        False,
    ]
    notebook.command("docmanager:save")
    assert notebook.path.stat().st_size < 50_000
