import platform
import re
import shutil
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest

import atlaslab as al
from atlaslab import progress
from atlaslab.outlining import Part
from atlaslab.tune import calls, planner, wrapper
from atlaslab.tune.knowledge import KnowledgeBase
from atlaslab.tune.tree import Exact, Split, Tree
from tests.tune.tuned import BY_ROWS, assert_same_output, kernel_of, printed, tune


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return KnowledgeBase(tmp_path_factory.mktemp("knowledge") / "base.sqlite")


@pytest.fixture(scope="module")
def tuning(base):
    """Its outermost kernel only repeats the product."""
    return tune(kernel_of("product", 20, 3), [[4, 3000], ["128"]], trials=6, knowledge=base)


def test_the_tuned_program_prints_the_same_at_any_size(tuning):
    assert tuning.kernel.function == "multiply"
    assert tuning.choose(n=128).kind == "recipe"
    assert_same_output(tuning, [0], [1], [4, 7], [5, 2], [61], [128], [203])
    assert tuning.program.run(61).stdout == tuning.original.run(61).stdout


def test_by_default_variants_use_one_thread(tuning):
    assert not any("#pragma omp" in variant.c for variant in tuning.variants.values())


def test_a_small_size_that_recurs_gets_variants_of_its_own(tuning):
    fixed = [variant for variant in tuning.variants.values() if variant.fixed]
    assert fixed and all(variant.fixed == {"n": 4} for variant in fixed)
    assert {t.size for t in tuning.trials if tuning.variants[t.variant].fixed} == {"n=4"}
    assert not tuning.choose(n=5).fixed


def test_sizes_between_the_inputs_are_measured_too(tuning):
    table = tuning.to_pandas()
    assert dict(table[table["count"] > 0][["n", "count"]].to_numpy()) == {4: 3000, 128: 1}
    assert table["n"].between(5, 127).sum() >= 5
    assert [tuning.choose(n=n).name for n in table["n"]] == list(table["winner"])


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_the_export_builds_with_its_makefile_and_without(tuning, compiler, tmp_path):
    folder = tuning.export(tmp_path / "tuned café")
    printed("make", "-C", folder, f"CC={compiler}")
    printed(compiler, "-O1", *folder.glob("*.c"), "-lm", "-o", folder / "bare")
    for args in ["4", "3"], ["77"], ["130"]:
        wanted = tuning.original.run(args, trace=False).stdout
        assert printed(folder / "product", *args) == printed(folder / "bare", *args) == wanted
    if shutil.which("qemu-x86_64") and platform.machine() == "x86_64":
        assert printed("qemu-x86_64", "-cpu", "Nehalem", folder / "product", *args) == wanted


def test_the_export_keeps_a_users_edits_unless_told(tuning, tmp_path):
    tuning.export(tmp_path)
    tuning.export(tmp_path)
    (tmp_path / "product.c").write_text("mine")
    with pytest.raises(al.AtlasError, match="overwrite=True"):
        tuning.export(tmp_path)
    assert (tmp_path / "product.c").read_text() == "mine"
    tuning.export(tmp_path, overwrite=True)
    assert "main" in (tmp_path / "product.c").read_text()


def test_the_smallest_calls_stay_in_the_programs_own_loops(tuning):
    tree = Tree(Split("n", 12, "original", "v1"), (Exact({"n": 5}, "v1"),))
    # A dispatcher that does nothing shows which calls reach it.
    idle = Part("idle.c", f"{tuning.outline.signature} {{}}")
    program = replace(tuning, tree=tree, parts=(idle,)).program
    printing = {
        n: [p.run(n, trace=False).stdout for p in (program, tuning.original)]
        for n in (4, 5, 11, 12)
    }
    assert [n for n, (ours, theirs) in printing.items() if ours == theirs] == [4, 11]


def test_more_threads_give_the_same_result():
    tuning = tune(kernel_of("product", 20, 3, function="multiply"), [[260]], trials=1, threads=2)
    assert "-fopenmp" in tuning.variants["v1"].flags
    assert {trial.status for trial in tuning.trials} <= {"ok", "cut off"}
    assert_same_output(tuning, [301])


def test_the_knowledge_base_remembers_the_winners(tuning, base):
    recipes = {start.recipe["recipe"] for start in base.warm_starts(tuning.outline.c, most=30)}
    assert recipes & {str(variant.recipe) for variant in tuning.variants.values()}


def test_a_kernel_that_is_not_affine_gets_the_compilers_variants():
    tuning = tune(kernel_of("sorting", 500, 500), [[40, 40]], trials=3)
    assert "not affine" in tuning.notes[0]
    assert [variant.kind for variant in tuning.variants.values()] == ["original", *["compiler"] * 3]
    assert {trial.status for trial in tuning.trials} <= {"ok", "cut off"}
    assert_same_output(tuning, [1000, 1000])


def test_cancelling_keeps_what_was_found():
    cancel = threading.Event()
    kernel = kernel_of("product", 20, 3, function="multiply")
    with progress.listen(lambda status: None, cancel):
        tuning = tune(
            kernel, [[128]], trials=None, candidates=BY_ROWS, on_trial=lambda trial: cancel.set()
        )
    assert tuning.interrupted and "interrupted" in repr(tuning)
    assert [tuning.choose(n=n).name for n in (2, 128)] == ["original", "by_rows"]
    assert_same_output(tuning, [50])


def test_a_recipe_that_takes_too_long_to_work_out_is_given_up(monkeypatch):
    monkeypatch.setattr(planner, "_MOST_SECONDS", 1e-6)
    tuning = tune(kernel_of("product", 20, 3, function="multiply"), [[3]], trials=1)
    assert [variant.kind for variant in tuning.variants.values()] == ["original", "compiler"]
    assert any("too long" in note for note in tuning.notes)


def test_the_clock_ends_a_search_that_has_no_other_end():
    tuning = tune(kernel_of("product", 20, 3), [[48]], trials=None, seconds=1)
    assert not tuning.interrupted
    assert_same_output(tuning, [48])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seconds": 0}, "seconds"),
        ({"seconds": "60"}, "seconds"),
        ({"inputs": []}, "argument lists"),
        ({"inputs": "64"}, "argument lists"),
        ({"inputs": [[None]]}, "not an argument"),
        ({"threads": 0}, "threads"),
        ({"tolerance": -1}, "tolerance"),
        ({"trials": 1.5}, "trials"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(al.AtlasError, match=message):
        tune(kernel_of("product", 20, 3), **options)


def test_it_takes_one_kernel_and_never_runs_a_saved_run(tmp_path):
    kernel = kernel_of("product", 20, 3)
    with pytest.raises(al.AtlasError, match="one kernel"):
        tune(kernel.kernels)
    kernel.run.save(tmp_path / "run.atlas")
    with pytest.raises(al.AtlasError, match="program="):
        tune(al.find_kernels(al.open(tmp_path / "run.atlas"))[kernel.index])


def test_a_program_that_is_slow_to_reach_its_kernel_is_stopped_in_time(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "_LEAST_TIMEOUT", 0.2)
    (tmp_path / "late.c").write_text(
        "#include <unistd.h>\nint a[9999];\nint main(int n, char **v) {\n  if (n > 1) sleep(500);\n"
        "  for (int i = 0; i < 9999; i++) a[i] += i * n;\n  return a[n] < 0;\n}\n"
    )
    [kernel] = al.find_kernels(al.load(tmp_path / "late.c").run())
    with pytest.raises(al.AtlasError, match=r"had not reached .* Allow more seconds"):
        tune(kernel, [["slowly"]], seconds=0.2)


def test_a_call_reaches_its_variant_by_tests_and_a_jump_and_finds_it_aligned(tuning):
    tree = Tree(Split("n", 12, "original", "v1"))
    parts = wrapper.parts(tuning.outline, tree, tuning.variants, SimpleNamespace(features={}))
    library, name = tuning.outline.build(parts).library, tuning.outline.name
    code = printed("objdump", f"--disassemble={name}", "--no-show-raw-insn", library)
    assert not re.search(r"\b(push|call)", code)
    [address] = set(re.findall(rf"(\w+) <{name}_v1>", code))
    assert int(address, 16) % 64 == 0
