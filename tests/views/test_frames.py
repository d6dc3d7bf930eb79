"""The Frames view, in JupyterLab and as a saved page."""

import re
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import atlaslab as al
from atlaslab.views.frames import explore_frames
from atlaslab.views.frames.marks import frame_scene, ranges

SLOW = {"timeout": 60_000}
FIRST = re.compile(r"Path 1 of \d")
SETUP = """
import atlaslab as al
from atlaslab.views.frames import explore_frames
program = al.load(al.examples.path("interpreter"))
run = program.run(40)
"""


@pytest.fixture(scope="module")
def run():
    return al.load(al.examples.path("sieve")).run(20_000)


def test_paths_are_numbered_and_guards_marked_on_their_lines(run):
    frame = al.mine_frames(al.find_kernels(run)[0], length=3)[0]
    drawn = frame_scene(frame)
    marks = [(mark["label"], mark["tone"]) for mark in drawn["scene"]["marks"]]
    assert marks == [("1–3: P2", "accent"), ("guard 1–3", "warning")]
    assert drawn["guards"] == [[], [1, 2, 3]]
    guard = drawn["scene"]["marks"][1]
    assert "multiple <= limit" in run.code.sources[guard["file"]].splitlines()[guard["line"] - 1]
    assert ranges([1, 2, 3, 5, 7, 8]) == "1–3,5,7–8"


def test_results_have_tables_and_the_view_a_picture(run):
    frames = al.mine_frames(run)
    outcome = al.train_predictor(frames).evaluate(run)
    shown = {
        frames: f"covering {frames.coverage:.1%}",
        frames[0]: "the branch (sieve.c:",
        outcome: f"{outcome.success:.1%}",
        al.extract(frames[0]): "define i32 @frame0",
        al.run_with_frames(frames): "are the same",
    }
    for result, words in shown.items():
        assert words in result._repr_mimebundle_()["text/html"]
    picture = "".join(ElementTree.fromstring(explore_frames(frames).to_svg()).itertext())
    assert frames[0].name in picture and "guard" in picture


def test_bad_arguments_are_refused_at_once(run):
    other = al.load(al.examples.path("fir")).run(100)
    for options, words in (({"test": other}, "another program"), ({"model": "x"}, "no model")):
        with pytest.raises(al.AtlasError, match=words):
            explore_frames(run, **options)


def test_sliders_replay_and_panels(notebook):
    out = notebook.run(SETUP + "v = explore_frames(run, model='most-frequent'); v")
    expect(out.get_by_text("the run that it was trained on")).to_be_visible(**SLOW)

    out.get_by_role("slider", name="Length").fill("4")
    out.get_by_label("Top").fill("7")
    coverage = notebook.value("al.mine_frames(run, 4, 7).coverage")
    expect(out.locator(".al-frames-coverage")).to_have_text(f"Coverage {coverage:.1%}")
    out.get_by_role("button", name="Frame 6:").click()
    expect(out.get_by_role("button", name="Frame 6:")).to_have_attribute("aria-pressed", "true")
    assert notebook.value("v.selection.paths == al.mine_frames(run, 4, 7)[6].paths")

    out.get_by_label("Arguments of the test run").fill("60 700")
    out.get_by_role("button", name="Run and test").click()
    expect(out.get_by_text("the run that it was trained on")).to_be_hidden(**SLOW)
    expect(out.get_by_text(FIRST)).to_be_visible(**SLOW)
    assert notebook.value("v.outcome.run.args") == ["60", "700"]

    for miss in notebook.value("[m._asdict() for m in v.outcome.decisions(1, 2, misses=True)]"):
        out.get_by_role("button", name="Next miss").click()
        expect(out.get_by_text(re.compile(rf"Path {miss['position'] + 1:,} of \d"))).to_be_visible()
        expect(out.locator(".al-frames-moment")).to_contain_text(
            f"Guard {miss['guard'] + 1} failed"
        )
        expect(out.locator(".al-frames-moment")).to_contain_text(f"{miss['confidence']:.2f}")
        expect(out.locator(".al-panes")).to_contain_text(f"guard {miss['guard'] + 1} failed")
    notebook.screenshots("frames-miss", out)

    out.get_by_label("Position in the run").fill("9000")
    position = out.locator(".al-frames-position")
    expect(position).to_have_text(re.compile(r"Path 9,00\d"))
    out.get_by_label("Speed").select_option("30")
    out.get_by_role("button", name="Play").click()
    expect(position).to_have_text(re.compile(r"Path 9,0[2-9]\d"))
    out.get_by_role("button", name="Pause").click()

    out.get_by_label("Predictor").select_option("table")
    out.get_by_role("tab", name="Plots").click()
    expect(out.get_by_role("img", name="Path embeddings")).to_be_visible(**SLOW)
    notebook.screenshots("frames-plots", out)
    out.locator(".series.coverage circle").nth(2).click()
    expect(out.get_by_role("slider", name="Length")).to_have_value("3")

    out.get_by_role("tab", name="Baselines").click()
    expect(out.get_by_role("cell", name="hyperblock 0")).to_be_visible(**SLOW)
    notebook.screenshots("frames-baselines", out)
    out.get_by_role("tab", name="LLVM").click()
    out.get_by_role("button", name="Run with frames switched in").click(**SLOW)
    expect(out.get_by_text("The output and the exit code are the same")).to_be_visible(**SLOW)
    notebook.screenshots("frames-llvm", out)


def test_the_explorer_tab_follows_the_selection(notebook):
    out = notebook.run(SETUP + "e = al.explore(al.examples.path('sieve'), args=[50_000]); e")
    out.get_by_role("tab", name="Frames").click()
    expect(out.get_by_role("button", name="Frame 0:")).to_be_visible(**SLOW)
    notebook.value("setattr(e, 'selection', e.kernels[0])")
    heading = out.locator(".al-frames-ranking header")
    expect(heading).to_contain_text("the loop in cross_out at sieve.c:8", **SLOW)
    expect(out.get_by_role("button", name="Frame 0: P2 P2")).to_be_visible()
    expect(out.get_by_text(FIRST)).to_be_visible(**SLOW)
    notebook.screenshots("frames-tab", out)


def test_a_saved_page_plays_and_changes_length(run, window, tmp_path):
    view = explore_frames(run, model="most-frequent")
    page = window.open_file(view.save_html(tmp_path / "frames.html"))
    expect(page.get_by_text(FIRST)).to_be_visible()
    page.get_by_role("button", name="Next miss").click()
    expect(page.locator(".al-frames-moment")).to_contain_text("failed")
    page.get_by_role("tab", name="Plots").click()
    expect(page.get_by_role("img", name="Outcomes against confidence")).to_be_visible()
    page.get_by_role("slider", name="Length").fill("6")
    expect(page.get_by_role("button", name="Frame 0:")).to_have_accessible_name(re.compile("×6"))
    expect(page.get_by_text("for length 2 only")).to_be_visible()
    expect(page.locator(".al-error")).to_be_hidden()
