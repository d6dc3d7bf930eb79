import functools
import gc
import threading
import weakref
from concurrent.futures import CancelledError

import pytest
import resvg_py
from PIL import Image
from playwright.sync_api import expect

from atlaslab import progress
from atlaslab.errors import AtlasError
from tests.views.probe import IMPORT, Probe

HOSTILE = "</script></title><script>alert(\"x\")</script><img src=x onerror='alert(1)'> {0}"
COUNTS = "Float64Array 1099511627776,1099511627777,1099511627778"


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.click()


def test_requests_events_and_traits_cross_in_both_directions(notebook):
    out = notebook.run(IMPORT + "probe = Probe('first'); probe")
    press(out, "Count")
    expect(out.locator("output")).to_have_text(COUNTS)
    notebook.value("probe.emit('news', 'told')")
    expect(out.locator("output")).to_have_text("told")
    press(out, "Rename")
    press(out, "Drag")
    expect(out.locator("output")).to_have_text("99")
    assert notebook.value("probe.label") == "renamed"
    assert notebook.value("probe.echoed") == [0, 99]


def test_plain_keys_are_the_views_and_saving_is_jupyterlabs(notebook):
    out = notebook.run(IMPORT + "Probe('keys')")
    out.get_by_role("textbox").press_sequentially("typed\n")
    expect(out.locator("output")).to_have_text("typed")
    out.get_by_role("button", name="Count").press_sequentially("dd")
    with notebook.page.expect_response(lambda response: "ipynb/checkpoints" in response.url):
        notebook.page.keyboard.press("Control+s")
    assert "Probe('keys')" in notebook.path.read_text()


def test_errors_appear_in_words_and_only_marked_methods_can_be_called(notebook):
    out = notebook.run(IMPORT + "probe = Probe('first'); probe")
    press(out, "Refuse")
    expect(out.get_by_role("alert")).to_contain_text("No <b>way</b>.")
    press(out, "Close")
    expect(out.get_by_role("alert")).to_contain_text("no request named 'close'")
    press(out, "Dismiss")
    expect(out.get_by_role("alert")).to_be_hidden()


def test_slow_work_shows_progress_leaves_the_notebook_free_and_can_be_cancelled(notebook):
    out = notebook.run(IMPORT + "probe = Probe('first'); probe")
    press(out, "Spin")
    expect(out.locator(".al-progress")).to_contain_text("Spinning")
    assert notebook.value("probe.stopped") is False
    press(out, "Cancel")
    expect(out.locator(".al-progress")).to_be_hidden()
    assert notebook.value("probe.stopped") is True
    expect(out.get_by_role("alert")).to_be_hidden()


def test_the_buttons_download_each_format(notebook):
    out = notebook.run(IMPORT + "Probe('a/b c')")
    files = {}
    for kind in ("SVG", "PNG", "HTML"):
        with notebook.page.expect_download() as download:
            press(out, kind)
        files[download.value.suggested_filename] = download.value.path()
    assert "a/b c</text>" in files["a-b-c.svg"].read_text()
    assert Image.open(files["a-b-c.png"]).convert("RGB").getpixel((39, 39)) == (255, 0, 0)
    assert "<title>a/b c</title>" in files["a-b-c.html"].read_text()


def test_a_saved_page_answers_from_its_store_and_keeps_text_as_text(window, tmp_path):
    page = window.open_file(Probe(HOSTILE, Probe("inner")).save_html(tmp_path / "a page.html"))
    expect(page.locator("h3")).to_have_text([HOSTILE, "inner"])
    assert page.title() == HOSTILE
    expect(page.locator("img")).to_have_count(0)
    press(page, "Count")
    expect(page.locator("output").first).to_have_text(COUNTS)
    press(page, "Refuse")
    expect(page.get_by_role("alert")).to_contain_text("This saved page cannot")


def test_a_saved_page_shows_the_picture_where_scripts_may_not_run(chromium, tmp_path):
    page = chromium.new_page(java_script_enabled=False)
    page.goto(Probe("still").save_html(tmp_path / "page.html").as_uri())
    assert page.get_by_role("img", name="still").bounding_box()["width"] == 200
    page.close()


@pytest.mark.parametrize("no_fonts", [False, True])
def test_a_png_has_the_shapes_and_the_text(tmp_path, monkeypatch, no_fonts):
    render = functools.partial(resvg_py.svg_to_bytes, skip_system_fonts=no_fonts)
    monkeypatch.setattr(resvg_py, "svg_to_bytes", render)
    image = Image.open(Probe("text").save_png(tmp_path / "p.png", scale=3)).convert("RGB")
    assert image.size == (600, 60)
    assert image.getpixel((59, 59)) == (255, 0, 0)
    assert image.crop((70, 0, 600, 60)).convert("L").getextrema() == (0, 255)


def test_a_file_that_cannot_be_written_is_a_clear_error(tmp_path):
    with pytest.raises(AtlasError, match=r"Cannot write .*missing.*No such file"):
        Probe("a").save_svg(tmp_path / "missing" / "a.svg")


def test_newer_work_cancels_older_work_with_the_same_key_only():
    probe, go = Probe("a"), threading.Event()
    older, other = probe.background(go.wait, "x"), probe.background(go.wait, "y")
    newer = probe.background(go.wait, "x")
    go.set()
    assert newer.result() and other.result()
    with pytest.raises(CancelledError):
        older.result()


def test_closing_stops_work_and_frees_the_view_and_its_children():
    def wait_for_cancel():
        for _ in range(6000):
            progress.check()
            threading.Event().wait(0.01)

    before = set(threading.enumerate())
    child = Probe("inner")
    probe = Probe("outer", child)
    work = child.background(wait_for_cancel)
    data, views = weakref.ref(probe.held), [weakref.ref(probe), weakref.ref(child)]
    probe.close()
    assert data() is None
    for thread in set(threading.enumerate()) - before:
        thread.join()
    assert work.cancelled()
    del probe, child, work
    gc.collect()
    assert [view() for view in views] == [None, None]
