"""The explorer in JupyterLab, and as a saved page."""

import re

import pytest
from playwright.sync_api import expect

import atlaslab as al
from tests.views.explorer.programs import CRASH, HOSTILE, HOSTILE_NAME, NEST, generated


@pytest.fixture
def explore(notebook, server):
    def show(text=NEST, name="nest.c", variable="e"):
        (server.root / name).write_text(text)
        code = f"import atlaslab as al\n{variable} = al.explore({name!r}, opt=0)\n{variable}"
        view = notebook.run(code).locator(".al-explorer")
        view.locator(".al-item").first.wait_for()
        return view

    return show


def row(view, name):
    return view.get_by_role("row").filter(has_text=name)


def box(view, title):
    named = re.compile(f"^{re.escape(title)}$")
    return view.locator(".al-item").filter(has=view.page.locator(".al-title", has_text=named))


def line(view, number):
    return view.locator(f".al-line[data-line='{number}']").first


def places(view):
    script = "items => items.map(item => item.getScreenCTM()).map(({a, e, f}) => [a, e, f])"
    corner = view.bounding_box()
    placed = view.locator(".al-item").evaluate_all(script)
    return [(scale, round(x - corner["x"]), round(y - corner["y"])) for scale, x, y in placed]


def until(notebook, expression, expected):
    for _ in range(100):
        if notebook.value(expression) == expected:
            return
        notebook.page.wait_for_timeout(100)
    assert notebook.value(expression) == expected


def expect_selected(notebook, view, name, number):
    expect(row(view, name)).to_have_attribute("aria-selected", "true")
    expect(box(view, name)).to_contain_class("al-chosen")
    expect(line(view, number)).to_contain_class("al-chosen")
    expect(view.locator(".al-icicle [aria-pressed=true]")).to_have_attribute(
        "title", re.compile(f":{number}:")
    )
    expect(view.locator(".al-crumbs [aria-current=true]")).to_have_text(name)
    until(notebook, "e.selection and e.selection.line", number)


def test_a_click_anywhere_selects_everywhere(notebook, explore):
    view = explore()
    expect(row(view, "main:11").get_by_role("gridcell")).to_contain_text(["%", "50", "100K"])
    expect(line(view, 13).locator(".al-heat")).to_have_text("25K")

    box(view, "main:10").locator(".al-title").click()
    expect_selected(notebook, view, "main:10", 10)
    row(view, "fill:4").click()
    expect_selected(notebook, view, "fill:4", 4)
    line(view, 11).click()
    expect_selected(notebook, view, "main:11", 11)
    view.locator(".al-icicle").get_by_text("main:10").click()
    expect_selected(notebook, view, "main:10", 10)
    view.locator(".al-timeline .al-chart").click()
    expect_selected(notebook, view, "main:11", 11)
    notebook.value("setattr(e, 'selection', e.kernels[0])")
    expect_selected(notebook, view, "fill:4", 4)

    line(view, 13).click()
    expect(view.locator(".al-ir")).to_contain_text("mul nsw i32")
    expect(row(view, "main:11")).to_have_attribute("aria-selected", "true")
    notebook.screenshots("explorer", view)


def test_sliders_change_the_kernels_and_move_nothing(notebook, explore):
    view = explore()
    expect(view.locator(".al-count")).to_have_text("3 kernels")
    expect(view.locator(".al-plot").first.locator("title").nth(10)).to_contain_text(
        "1,024: 2 found"
    )
    before = places(view)

    view.get_by_role("slider", name="hot").press("ArrowRight")
    expect(view.locator(".al-count")).to_have_text("2 kernels")
    until(notebook, "[e.thresholds.hot, len(e.kernels)]", [1024, 2])
    view.get_by_role("slider", name="recur").press("End")
    expect(view.locator(".al-coverage")).to_have_text("0.0% coverage")
    expect(view.locator(".al-item.al-kernel")).to_have_count(0)
    assert places(view) == before

    notebook.value("setattr(e, 'thresholds', al.Thresholds(hot=1))")
    expect(view.locator(".al-count")).to_have_text("4 kernels")
    view.get_by_label("recur, exactly").fill("7")
    view.get_by_label("recur, exactly").press("Enter")
    expect(notebook.page.get_by_role("alert").filter(has_text="from 0 to 1")).to_be_visible()
    expect(view.get_by_label("recur, exactly")).to_have_value("0.5")
    until(notebook, "e.thresholds.recur", 0.5)


def test_a_fast_drag_asks_only_for_the_newest_thresholds(notebook, explore):
    view = explore()
    notebook.run(
        "asked, laid = [], e._overlay\n"
        "e._overlay = lambda thresholds: (asked.append(thresholds.hot), laid(thresholds))[1]"
    )
    view.get_by_role("slider", name="hot").evaluate(
        """async slider => {
            for (let stop = 0; stop <= 16; stop++) {
                slider.value = stop;
                slider.dispatchEvent(new Event("input", { bubbles: true }));
                for (let turn = 0; turn < 5; turn++) await null;
            }
        }"""
    )
    expect(view.locator(".al-count")).to_have_text("2 kernels")
    until(notebook, "e.thresholds.hot", 65536)
    assert set(notebook.value("asked")) <= {512, 1, 65536}


def test_why_and_why_not(explore):
    view = explore()
    why = view.locator(".al-why")
    row(view, "main:11").click()
    expect(why).to_contain_text("Why is this a kernel?")
    expect(why).to_contain_text("100,000 of 100,050 times")
    expect(why.get_by_role("img", name="holds")).to_have_count(5)
    line(view, 15).click()
    expect(why).to_contain_text("Why not a kernel?")
    expect(why.locator(".al-bad")).to_contain_text("ran 4 times; hot is 512")


def test_the_detectors_side_by_side(notebook, explore):
    view = explore()
    view.get_by_role("button", name="affinity").click()
    expect(view.get_by_role("slider")).to_have_count(3)
    until(notebook, "e.kernels.thresholds.method", "affinity")
    view.get_by_role("tab", name="Detectors").click()
    # The outer loop's own blocks are too cold to be seeds.
    expect(view.locator("button.al-dispute")).to_contain_text(["main:10"])
    expect(view.locator(".al-evidence")).to_contain_text("Only cycles finds this kernel")
    expect(view.locator(".al-evidence .al-line .al-badge")).to_have_text("cycles only")
    notebook.screenshots("detectors", view)
    view.get_by_role("slider", name="hot").press("End")
    expect(view.locator(".al-disputes")).to_contain_text("0 of 0")


def test_the_keyboard_reaches_everything(notebook, explore):
    view = explore()
    cells = notebook.page.locator(".jp-Cell").count()
    view.get_by_role("treegrid").press("ArrowDown")
    expect_selected(notebook, view, "main:10", 10)
    graph = view.locator(".al-frame")
    graph.press("ArrowLeft")
    expect(box(view, "main:11")).to_have_count(0)
    graph.press("Enter")
    expect(box(view, "main:11")).to_have_count(1)
    search = view.get_by_role("combobox", name="Find a function or line")
    search.press_sequentially("fil")
    view.get_by_role("option", name="fill").wait_for()
    search.press("Enter")
    expect(view.locator(".al-crumbs")).to_contain_text("fill()")
    search.fill("nest.c:11")
    search.press("Enter")
    expect_selected(notebook, view, "main:11", 11)

    span = view.locator(".al-timeline header")
    view.locator(".al-timeline .al-chart").press("+")
    expect(span).not_to_contain_text("instructions 0 to")
    view.locator(".al-timeline .al-chart").press("0")
    expect(span).to_contain_text("instructions 0 to")
    view.get_by_role("button", name="Copy as code").press("Enter")
    expect(view.get_by_label("Python code")).to_have_value(re.compile(r"kernel = kernels\[2\]"))
    assert notebook.page.locator(".jp-Cell").count() == cells


def test_a_crash_shows_where_and_a_region_its_lines(notebook, explore):
    view = explore(CRASH, "crash.c")
    expect(view.locator(".al-failed")).to_contain_text("signal 11")
    view.get_by_role("button", name="poke, crash.c:5").click()
    expect(line(view, 5)).to_contain_class("al-chosen")
    notebook.screenshots("explorer-crash", view)
    view.locator(".al-region").filter(has_text="warm up").click()
    expect(line(view, 10)).to_contain_class("al-chosen")
    expect(line(view, 13)).not_to_contain_class("al-chosen")


def test_two_explorers_keep_apart_and_hostile_text_stays_text(notebook, explore):
    dialogs = []
    notebook.page.once("dialog", dialogs.append)
    first = explore()
    second = explore(HOSTILE, HOSTILE_NAME, "other")
    expect(second.locator(".al-heading > b")).to_have_text(HOSTILE_NAME)
    expect(second.locator(".al-region")).to_contain_text("<script>alert(3)</script>")
    line(second, 7).click()
    expect(line(second, 7)).to_contain_text("</text><script>alert(2)</script>")
    expect(second.locator(".al-crumbs")).to_contain_text('"];}')
    second.get_by_role("slider", name="hot").press("End")
    expect(second.locator(".al-count")).to_have_text("0 kernels")
    second.get_by_role("tab", name="Output").click()
    expect(second.get_by_label("Standard output")).to_contain_text("<script>alert(4)</script>")
    assert not dialogs
    assert not second.locator("script, img").count()
    expect(first.locator(".al-count")).to_have_text("3 kernels")
    assert notebook.value("[e.selected, e.thresholds.hot]") == [None, 512]


def test_a_big_program_starts_folded_and_its_switch_opens(notebook, explore):
    view = explore(generated(12, 30, 300), "big.c")
    assert view.locator(".al-item").count() < 60 < notebook.value("len(e.run.graph)") / 15
    search = view.get_by_role("combobox", name="Find a function or line")
    number = generated(12, 30, 300).splitlines().index("case 257: sink ^= 257; break;") + 1
    search.fill(str(number))
    view.get_by_role("option", name=f"Line {number}").click()
    expect(view.locator(".al-block.al-chosen")).to_contain_text("case 257")
    expect(view.locator(".al-block.al-chosen")).to_be_in_viewport()
    expect(line(view, number)).to_be_in_viewport()

    lens = view.locator(".al-lens")
    before = lens.get_attribute("y")
    view.get_by_label("Minimap").click(position={"x": 4, "y": 2})
    expect(lens).not_to_have_attribute("y", before)
    notebook.page.set_viewport_size({"width": 520, "height": 1000})
    assert view.evaluate("view => view.scrollWidth <= view.clientWidth")
    notebook.screenshots("explorer-narrow", view)


def test_a_saved_page_works_without_python(window, explorer, tmp_path):
    explorer.selection = explorer.kernels[1]
    page = window.open_file(explorer.save_html(tmp_path / "nest.html"))
    view = page.locator(".al-explorer")
    expect(row(view, "main:10")).to_have_attribute("aria-selected", "true")
    row(view, "fill:4").click()
    box(view, "fill:4").locator(".al-toggle").click()
    line(view, 5).click()
    expect(view.locator(".al-ir")).to_contain_text("store volatile")
    view.get_by_role("slider", name="hot").press("ArrowRight")
    expect(view.locator(".al-count")).to_have_text("2 kernels")
    expect(view.locator(".al-why .al-bad")).to_contain_text("ran 601 times; hot is 1,024")
    view.get_by_role("button", name="affinity").click()
    view.get_by_role("slider", name="radius").press("End")
    expected = al.find_kernels(explorer.run, "affinity", radius=10)
    expect(view.locator(".al-count b")).to_have_text(str(len(expected)))
    view.get_by_role("tab", name="Output").click()
    expect(view.get_by_label("Standard output")).to_contain_text(explorer.run.stdout.strip())
    assert not page.get_by_role("alert").count()


def test_a_short_loop_is_a_click_away_from_being_a_kernel(explore):
    view = explore("volatile int s;\nint main(void) { for (int i = 0; i < 100; i++) s++; }\n")
    expect(view).to_contain_text("no block ran more than 101 times")
    view.get_by_role("button", name="Set hot to 64").click()
    expect(row(view, "main")).to_have_count(1)


def test_it_fits_a_projector_and_can_fill_it(explore, notebook):
    notebook.page.set_viewport_size({"width": 1280, "height": 720})
    view = explore()
    room = notebook.page.locator(".jp-Notebook").bounding_box()["height"]
    assert view.bounding_box()["height"] <= room
    view.get_by_role("button", name="Full screen").click()
    expect(view).to_have_css("height", "720px")
    view.get_by_role("button", name="Full screen").click()
    expect(view).not_to_have_css("height", "720px")
