import re

from playwright.sync_api import expect

import atlaslab as al
from atlaslab.views.palette import category_colour
from tests.cgra.shapes import dot_product

COLOUR_AT = """(sheet, [x, y]) => {
    const pixel = sheet.lastChild.getContext("2d").getImageData(x, y, 1, 1).data;
    return "#" + [...pixel.slice(0, 3)].map((part) => part.toString(16).padStart(2, "0")).join("");
}"""


def on_tile(out, row, col, side=4, aside=0.0):
    """Where a tile is on the array's canvas: tiles are 100 apart, inside a margin of 8."""
    box = out.get_by_role("application").bounding_box()
    scale = min(box["width"], box["height"]) / (100 * side + 16)
    return {
        "x": box["width"] / 2 + scale * 100 * (col + aside - (side - 1) / 2),
        "y": box["height"] / 2 + scale * 100 * (row + aside - (side - 1) / 2),
    }


def caption(out):
    return out.locator(".al-cgra-caption").get_by_role("status")


def test_a_saved_page_plays_steps_and_scrubs(view, window, tmp_path):
    page = window.open_file(view.save(tmp_path / "a.html"))
    position = page.get_by_role("slider", name="Position")
    page.get_by_label("Speed").select_option("8")
    expect(position).not_to_have_value("0")
    position.fill("0")
    expect(caption(page)).to_contain_text("Cycle 0 Prologue")
    for name, cycle in (("Step forward", 1), ("Step forward", 2), ("Step back", 1)):
        page.get_by_role("button", name=name).click()
        expect(position).to_have_value(str(cycle))
    position.fill(str(view.mapping.length))
    expect(caption(page)).to_contain_text("Steady state")
    position.press("End")
    expect(caption(page)).to_contain_text("Epilogue")
    expect(page.get_by_text("Matches native execution")).to_be_visible()
    bounds = page.get_by_role("group", name="Bounds on the interval")
    expect(bounds).to_contain_text(re.compile(rf"II {view.mapping.ii}ResMII \d+RecMII \d+"))
    page.get_by_role("button", name="Play").click()
    expect(caption(page)).to_contain_text("Steady state")
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_a_tile_shows_its_iteration_its_value_and_its_source_line(view, window, tmp_path):
    mapping = view.mapping
    row, col, cycle = mapping.places[[node.op for node in mapping.graph.nodes].index("mul")]
    view.position = cycle + 2 * mapping.ii
    page = window.open_file(view.save(tmp_path / "a.html"))
    expect(page.get_by_text("Matches native execution")).to_be_visible()
    array = page.get_by_role("application")
    array.hover(position=on_tile(page, row, col))
    expect(page.get_by_role("tooltip")).to_contain_text(f"= {1002**2} in iteration 2")
    line = page.locator("[role=listitem][aria-current=true]")
    expect(line).to_contain_text('a[i] * a[i]; // <b>bold</b> & "quoted"')
    corner = on_tile(page, row, col, aside=-0.26)
    assert array.evaluate(COLOUR_AT, [corner["x"], corner["y"]]) == category_colour(2)
    window.screenshots("cgra-execution")


def test_the_search_shows_congestion_rip_up_and_a_raised_interval(window, tmp_path):
    view = al.animate(dot_product(4), al.Cgra(2, 3, registers=2, operations={"mul": [(1, 2)]}))
    assert view.mapping.ii > view.mapping.min_ii
    page = window.open_file(view.save(tmp_path / "a.html"))
    page.get_by_role("button", name="Search").click()
    expect(caption(page)).to_contain_text("Placing")
    moments = view.search()["moments"]
    for words in ("Annealing", "out of registers", "Ripping up", "Gave up", "mapped."):
        step = next(at for at, moment in enumerate(moments) if words in moment["caption"])
        page.get_by_role("slider").fill(str(step))
        expect(caption(page)).to_contain_text(words)
    expect(caption(page)).to_contain_text(f"Interval {view.mapping.ii} ")
    window.screenshots("cgra-search")


def test_a_frame_can_be_seen_to_roll_back(squares, window, tmp_path):
    view = al.animate(al.mine_frames(squares, length=8)[0])
    page = window.open_file(view.save(tmp_path / "a.html"))
    page.get_by_role("slider").press("End")
    expect(caption(page)).to_contain_text("committed")
    window.screenshots("cgra-frame")
    page.get_by_role("button", name="Show a rollback").click()
    page.get_by_role("slider").press("End")
    expect(caption(page)).to_contain_text("A guard has failed")


def test_an_animated_svg_moves_by_itself(view, window, tmp_path):
    page = window.open_file(view.save(tmp_path / "a.svg"))
    seek = "t => { const s = document.rootElement; s.pauseAnimations(); s.setCurrentTime(t) }"
    for cycle in (0, 3):
        page.evaluate(seek, 0.8 * cycle + 0.4)
        expect(page.get_by_text(re.compile("^Cycle")).filter(visible=True)).to_contain_text(
            f"Cycle {cycle},"
        )


def test_clicking_a_tile_in_jupyterlab_remaps(notebook, source):
    out = notebook.run(
        f"import atlaslab as al\nkernels = al.find_kernels(al.load({str(source)!r}).run())\n"
        "view = al.animate(next(k for k in kernels if k.line == 5), simulate=False)\nview"
    )
    out.get_by_role("button", name="Show real values").click()
    expect(out.get_by_text("Matches native execution")).to_be_visible()
    array = out.get_by_role("application")
    for row in range(3):
        array.click(position=on_tile(out, row, 0))
        expect(out.get_by_text(f"4×4 mesh with {row + 1} disabled")).to_be_visible()
    assert notebook.value("view.cgra.disabled") == [[0, 0], [1, 0], [2, 0]]
    assert notebook.value("min(p.row for p in view.mapping.places if p.col == 0)") == 3
    expect(out.get_by_text("Matches native execution")).to_be_visible()
    notebook.screenshots("cgra-notebook", out)

    notebook.page.mouse.move(0, 0)
    for key in ["ArrowDown"] * 4 + ["Enter"]:
        array.press(key)
    expect(out.get_by_role("alert")).to_contain_text("No working tile")
    out.get_by_role("button", name="Enable all tiles").click()
    out.get_by_label("Preset").select_option("torus4")
    expect(out.get_by_text("4×4 torus")).to_be_visible()
    expect(out.get_by_role("alert")).to_be_hidden()
    with notebook.page.expect_download() as saved:
        out.get_by_role("button", name="Animated SVG").click()
    assert "4×4 torus" in saved.value.path().read_text()


def test_the_explorer_has_it_as_a_tab(notebook, source):
    out = notebook.run(f"import atlaslab as al\nal.explore({str(source)!r})")
    out.get_by_role("tab", name="CGRA").click()
    expect(out.get_by_text("Matches native execution")).to_be_visible()
    out.get_by_label("Unrolling").select_option("4")
    expect(out.get_by_text(re.compile(r"Dataflow graph, [2-9]\d operations"))).to_be_visible()
    expect(out.get_by_text("Matches native execution")).to_be_visible()
    notebook.screenshots("cgra-tab", out)
    out.get_by_label("What to map").select_option("frame 2")
    expect(out.get_by_text("cycles from start to finish")).to_be_visible()
