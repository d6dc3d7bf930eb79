import dataclasses
import gc
import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import atlaslab as al
from atlaslab.classify.labels import CLASSES, UNKNOWN, label_all

HERE = Path(__file__).parent
NAMES = (*CLASSES, UNKNOWN)


@cache
def run_at(opt):
    return al.load(HERE / "classes.c", opt=opt).run()


def labels_in(function, run):
    return [each for each in al.label(al.find_kernels(run)) if each.kernel.function == function]


@pytest.mark.parametrize("opt", [0, 1, 2, 3])
@pytest.mark.parametrize("name", NAMES)
def test_every_loop_of_a_nest_has_its_class(name, opt):
    assert {each.name for each in labels_in(name, run_at(opt))} == {name}


@pytest.mark.parametrize("opt", [0, 2])
def test_a_loop_round_kernels_has_their_class_if_they_agree(opt):
    assert [each.name for each in labels_in("repeated", run_at(opt))] == ["Transpose"]
    (mixed,) = labels_in("mixed", run_at(opt))
    assert mixed.name == UNKNOWN
    assert {part.name for part in mixed.parts} == {"RandInit", "ZIP", "Reduction", "IIR"}


def test_names_count_for_nothing(tmp_path):
    text = (HERE / "classes.c").read_text()
    swapped = dict(zip(NAMES, [*NAMES[1:], NAMES[0]], strict=True)) | {"re": "taps", "taps": "re"}
    (tmp_path / "sort.c").write_text(re.sub(r"\w+", lambda w: swapped.get(w[0], w[0]), text))
    before, after = (al.label(al.loops(r)) for r in (run_at(2), al.load(tmp_path / "sort.c").run()))
    assert [dict(each.probabilities) for each in before] == [
        dict(each.probabilities) for each in after
    ]


def test_a_label_depends_on_neither_thresholds_nor_company():
    together = {e.kernel.blocks: e.probability for e in al.label(al.loops(run_at(2)))}
    fresh = run_at(2).program.run()
    for kernel in reversed(al.find_kernels(fresh, "affinity")):
        assert al.label(kernel).probability == together[kernel.blocks]
    assert gc.isenabled()


def test_a_saved_run_is_labelled_alike_without_heavy_libraries(tmp_path):
    run_at(0).save(tmp_path / "run.atlas")
    code = (
        "import sys, atlaslab as al\n"
        "print(al.label(al.find_kernels(al.open(sys.argv[1]))).to_json())\n"
        "assert not {'torch', 'sklearn', 'pandas'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "run.atlas"])
    assert json.loads(printed) == json.loads(al.label(al.find_kernels(run_at(0))).to_json())


def test_a_run_saved_without_parameters_says_what_to_do():
    code = run_at(2).code
    old = tuple(function._replace(parameters=None) for function in code.functions)
    run = dataclasses.replace(run_at(2), code=dataclasses.replace(code, functions=old))
    with pytest.raises(al.AtlasError, match="Run the program again"):
        al.label(al.find_kernels(run))


def test_probabilities_reasons_and_tables():
    labels = label_all(al.find_kernels(run_at(2)))
    for each in labels:
        assert sum(each.probabilities.values()) == pytest.approx(1)
        assert set(each.probabilities) == set(NAMES)
    transpose = labels_in("Transpose", run_at(2))[0]
    assert transpose.reasons[0].text == "rows moved to columns"
    assert transpose == al.label(transpose.kernel)
    table = labels.to_pandas()
    assert table.loc[transpose.kernel.index, "label"] == "Transpose"
    assert len(labels.to_text(3).splitlines()) == 5
    assert "no kernels" in repr(al.label(al.find_kernels(run_at(2), hot=10**9)))


@pytest.mark.parametrize("given", [None, "fft.c", 3, [1]])
def test_only_kernels_are_labelled(given):
    with pytest.raises(al.AtlasError, match="find_kernels"):
        al.label(given)


def test_eigen():
    run = al.load(HERE / "eigen.cpp", flags="-I/usr/include/eigen3 -DNDEBUG").run()
    kernels = al.find_kernels(run)
    regions = al.find_regions(run)
    largest = [max(region.kernels(kernels), key=lambda k: k.share) for region in regions]
    assert [each.name for each in al.label(largest)] == [region.name for region in regions]


def test_python():
    def work(a, x, y):
        for i in range(1, len(a) - 1):
            for j in range(1, len(a) - 1):
                y[i, j] = a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]
        for i in range(len(a)):
            for j in range(len(a)):
                x[i] += a[i, j] * y[1, j]

    run = al.load(work).run(np.ones((40, 40)), np.ones(40), np.ones((40, 40)))
    assert [each.name for each in al.label(al.find_kernels(run).roots)] == [
        "Stencil",
        "MatrixMultiply",
    ]


@pytest.mark.parametrize("opt", [0, 2])
def test_odd_code_is_read_and_has_no_class(opt):
    run = al.load(HERE / "odd.cpp", opt=opt).run()
    assert run.exit_code < 0
    labels = al.label(al.loops(run))
    assert len(labels) >= 12
    # `total` adds up its arguments, and a loop repeats it.
    assert [each.name for each in labels if each.name != UNKNOWN] == ["Reduction"] * 2
    assert all(each.reasons for each in labels)


@pytest.mark.parametrize("opt", [0, 2])
def test_triangles_bands_and_generic_sorts(opt):
    run = al.load(HERE / "shapes.c", opt=opt).run()
    kernels, regions = al.find_kernels(run), al.find_regions(run)
    largest = [max(region.kernels(kernels), key=lambda k: k.share) for region in regions]
    assert len(regions) == 5
    assert [each.name for each in al.label(largest)] == [r.name.split("/")[0] for r in regions]


@pytest.mark.parametrize("opt", [0, 2])
def test_members_queues_and_the_steps_of_solvers(opt):
    run = al.load(HERE / "libraries.c", opt=opt).run()
    kernels = al.find_kernels(run)
    found = {r.name: {e.name for e in al.label(r.kernels(kernels))} for r in al.find_regions(run)}
    assert len(found) == 6
    assert found == {name: {name.split("/")[0]} for name in found}
