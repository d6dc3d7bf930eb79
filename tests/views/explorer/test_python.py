"""The explorer as Python sees it."""

import gc
import weakref
import xml.etree.ElementTree as ET
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import atlaslab as al
from atlaslab.kernels.timeline import timeline
from tests.views.explorer.programs import HOSTILE, HOSTILE_NAME, NEST


def lines(kernels):
    return [kernel.line for kernel in kernels]


def texts(svg):
    return [text.text for text in ET.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_thresholds_can_be_read_and_assigned(explorer):
    assert (explorer.thresholds, lines(explorer.kernels)) == (al.Thresholds(), [4, 10, 11])
    explorer.thresholds = {"hot": 1}
    assert lines(explorer.kernels) == [4, 10, 11, 15]
    explorer.thresholds = al.Thresholds(hot=1000)
    assert lines(explorer.kernels) == [10, 11]
    with pytest.raises(al.AtlasError, match="recur is 2"):
        explorer.thresholds = {"recur": 2}
    assert explorer.thresholds.recur == 0.5


def test_the_selection_follows_its_loop_across_thresholds(explorer):
    assert explorer.selection is None
    explorer.selection = explorer.kernels[0]
    assert explorer.selection is explorer.kernels[0]
    explorer.thresholds = {"hot": 1000}
    assert explorer.selection is None
    explorer.thresholds = {"hot": 1}
    assert explorer.selection.line == 4


def test_a_block_selects_its_innermost_kernel(explorer):
    for node in explorer.run.cfg:
        explorer.select_block(node)
        around = [kernel for kernel in explorer.kernels if node in kernel.blocks]
        assert explorer.selection is (around[-1] if around else None)


def test_any_step_can_be_explored(nest_run, tmp_path):
    nest_run.save(tmp_path / "nest.ATLAS")
    for subject in (nest_run.program, tmp_path / "nest.ATLAS"):
        assert lines(al.explore(subject, hot=1000).kernels) == [10, 11]
    kernel = al.find_kernels(nest_run, hot=1)[3]
    assert al.explore(kernel).selection == kernel


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hott": 1}, "Did you mean 'hot'"),
        ({"args": ["1"]}, "has run already"),
        ({"opt": 0}, "opt would have no effect"),
        ({"method": "cycle"}, "Did you mean 'cycles'"),
    ],
)
def test_options_that_would_do_nothing_are_refused(nest_run, options, message):
    with pytest.raises(al.AtlasError, match=message):
        al.explore(nest_run, **options)


def test_only_a_kernel_of_its_run_can_be_selected(explorer):
    for stranger in (al.find_kernels(explorer.run.program.run())[0], 3):
        with pytest.raises(al.AtlasError, match="not a kernel of this run"):
            explorer.selection = stranger


def test_its_code_gives_the_same_view(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("it's.c").write_text(NEST)
    Path("in.txt").write_text("text")
    options = {"flags": ["-DX=1"], "opt": 0, "stdin": Path("in.txt"), "env": {"A": "b"}}
    first = al.explore("it's.c", "one 'two words'", hot=2, **options)
    first.select_block(first.kernels[3].header)
    scope = {}
    exec(first.as_code(), scope)
    second = scope["explorer"]
    assert second.run.args == ("one", "two words")
    assert (second.run.invocation, second.run.code.key) == (
        first.run.invocation,
        first.run.code.key,
    )
    assert (second.thresholds, second.selected) == (first.thresholds, first.selected)
    assert str(tmp_path) not in first.as_code()


@pytest.mark.parametrize("changes", [{}, {"hot": 1000}, {"recur": 0.99}, {"method": "affinity"}])
def test_the_timeline_agrees_with_a_pass_for_these_very_kernels(explorer, changes):
    explorer.thresholds = changes
    bands = explorer.timeline(asdict(explorer.thresholds), 100, 9000)
    own = timeline(explorer.kernels, 100, 9000, len(bands[0]["shares"])).own
    expected = [row / own.sum(axis=0) for row in own[:-1] if row.any()]
    assert np.allclose([band["shares"] for band in bands[:-1]], expected)


def test_a_curve_has_the_count_and_coverage_at_each_stop(explorer):
    curve = explorer.sliders.curve(explorer.thresholds, "hot")
    at = dict(zip(explorer.sliders.stops["hot"], curve, strict=True))
    assert [at[hot][0] for hot in (4, 8, 512, 1024, 65536, 131072)] == [4, 3, 3, 2, 2, 0]
    assert (at[512][1], at[131072][1]) == (explorer.kernels.coverage, 0)


def test_the_picture_shows_the_kernels_and_the_source(explorer):
    shown = texts(explorer._repr_mimebundle_()["image/svg+xml"])
    assert shown.count("main:11") == 2
    assert {"×25K", "sink += x * y;", "100K"} <= set(shown)


def test_hostile_text_stays_text_in_the_picture(tmp_path):
    (tmp_path / HOSTILE_NAME).write_text(HOSTILE)
    svg = al.explore(tmp_path / HOSTILE_NAME, opt=0).to_svg()
    assert HOSTILE_NAME in texts(svg)
    assert {each.tag.split("}")[1] for each in ET.fromstring(svg).iter()} == {
        *("svg", "g", "rect", "path", "text")
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("empty.c", "int main(void) { return 0; }"),
        ("crash.c", "int main(void) { return *(volatile int *)0; }"),
        ("bare.ll", "define i32 @main() {\n  ret i32 0\n}\n"),
    ],
)
def test_a_program_without_loops_or_source_is_shown_too(tmp_path, window, name, text):
    (tmp_path / name).write_text(text)
    page = window.open_file(al.explore(tmp_path / name).save_html(tmp_path / "page.html"))
    page.get_by_text("No kernel meets these thresholds").wait_for()
    if name == "crash.c":
        page.get_by_text("signal 11").wait_for()
    else:
        page.locator(".al-block").click()
        page.locator(".al-ir").get_by_text("ret").wait_for()
    assert not page.get_by_role("alert").count()


def test_closing_frees_the_run(nest_run):
    explorer = al.explore(nest_run.program)
    explorer.tab("Detectors", explorer.settings, None)
    explorer.timeline(explorer.settings, 0, 100)
    run = weakref.ref(explorer.run)
    explorer.close()
    gc.collect()
    assert run() is None
    with pytest.raises(al.AtlasError, match="closed"):
        explorer.kernels  # noqa: B018


def test_a_very_deep_nest_starts_with_only_its_top_open(tmp_path):
    levels = [
        f"void f{n}(void) {{ for (int i = 0; i < 1; i++) f{n - 1}(); }}" for n in range(1, 99)
    ]
    inner = "volatile int sink; void f0(void) { for (int i = 0; i < 9999; i++) sink++; }"
    (tmp_path / "deep.c").write_text("\n".join([inner, *levels, "int main(void) { f98(); }"]))
    explorer = al.explore(tmp_path / "deep.c", opt=0, recur=0)
    assert len(explorer.opened) < 60 < len(explorer.kernels)
    explorer.selection = explorer.kernels[-1]
    assert explorer.selection.function == "f0"


def test_a_loop_that_the_optimiser_removed_is_explained(tmp_path):
    (source := tmp_path / "idle.c").write_text("int main(void) { for (int i = 0; i < 999; i++); }")
    view = al.explore(source)
    assert "-O0" in view.summary(view.settings)["remedy"]["text"]
    view.close()


def test_a_block_that_only_jumps_stands_at_the_test_before_it(tmp_path):
    text = "int main(void) {\nint n = 9;\nagain: n--;\nif (n) goto again;\n}\n"
    (source := tmp_path / "jump.c").write_text(text)
    view = al.explore(source, opt=0)
    [jump] = [node for node, label in view.run.cfg.nodes(data="label") if label == "if.then"]
    assert view.chart.listing.place(jump)[1] == 4
    view.close()
