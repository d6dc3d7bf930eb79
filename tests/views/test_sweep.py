from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import atlaslab as al

AWKWARD = pd.DataFrame(
    {
        "flags": ["<b>&", "<b>&", None, "-O2"],
        "n": [1, 64, 64, 4096],
        "gain": [1.0, np.inf, 3.0, np.nan],
        "error": [None, None, None, "ValueError: <i>"],
    }
)


@pytest.mark.parametrize("kind", ["heatmap", "parallel", "pareto"])
@pytest.mark.parametrize("rows", [slice(0), slice(1), slice(3, 4), slice(None)])
def test_any_table_gives_a_well_formed_picture(kind, rows):
    picture = al.explore_sweep(AWKWARD[rows], kind).to_svg()
    assert "nan" not in picture
    assert ElementTree.fromstring(picture).tag.endswith("svg")


def test_a_cell_stands_for_its_best_row():
    table = pd.DataFrame({"a": [1, 1, 2, 2], "b": [0, 0, 0, 0], "gain": [5, 9, 7, 3]})
    for minimize, best in (([], ["1", "2"]), ("gain", ["0", "3"])):
        picture = ElementTree.fromstring(al.explore_sweep(table, minimize=minimize).to_svg())
        assert [mark.get("data-row") for mark in picture.findall(".//*[@data-row]")] == best


def test_a_saved_page_switches_plots_and_shows_a_failure(window, tmp_path):
    page = window.open_file(al.explore_sweep(AWKWARD).save_html(tmp_path / "a.html"))
    page.get_by_role("button", name="First failure").click()
    expect(page.get_by_label("The point", exact=True)).to_contain_text("ValueError: <i>")
    page.get_by_role("button", name="Parallel coordinates").click()
    expect(page.locator("polyline")).to_have_count(4)


def test_a_sweep_draws_itself_and_a_click_opens_the_explorer(notebook):
    out = notebook.run("""
import atlaslab as al
run = al.load(al.examples.path("edges")).run()
def measure(hot, recur):
    kernels = al.find_kernels(run, hot=hot, recur=recur)
    return {"coverage": kernels.coverage, "kernels": len(kernels)}
grid = {"hot": [8**n for n in range(1, 8)], "recur": [0.3, 0.5, 0.9, 0.99, 2]}
table = al.sweep(measure, grid, workers=1)""")
    expect(out.get_by_role("status").filter(has_text="35 of 35 points · 7 failed")).to_be_visible()
    out.locator("[data-row='6']").click()
    expect(out.locator(".al-sweep-opened .al-view")).to_contain_text("gradient", timeout=60_000)
    notebook.screenshots("sweep-heatmap", out)
    opened = "[w for w in __import__('ipywidgets').widgets.widget._instances.values()]"
    thresholds = f"[w.settings for w in {opened} if isinstance(w, al.Explorer)][-1]"
    assert notebook.value(f"[{thresholds}[name] for name in grid]") == [64, 0.5]

    out = notebook.run("view = al.explore_sweep(table, 'parallel', open=lambda **p: 0); view")
    axis = out.locator("[data-axis='0']")
    axis.hover()
    box = axis.bounding_box()
    notebook.page.mouse.down()
    notebook.page.mouse.move(box["x"], box["y"])
    notebook.page.mouse.up()
    expect(out.locator("polyline.al-sweep-faint").first).to_be_attached()
    # The drag starts on the middle of the seven values of `hot`.
    assert out.locator("polyline:not(.al-sweep-faint)").count() in (15, 20)
    notebook.screenshots("sweep-parallel", out)
    out.get_by_role("button", name="Pareto front").click()
    expect(out.locator("circle")).to_have_count(28)
    out.locator(".al-sweep-plot").press("ArrowLeft")
    out.locator(".al-sweep-plot").press("Enter")
    expect(out.locator(".al-sweep-opened pre")).to_have_text("0")
    notebook.screenshots("sweep-pareto", out)
    best = "table.coverage.max() == measure(**view.selection)['coverage']"
    assert notebook.value(f"bool({best})")


def test_points_show_while_the_cell_runs_and_stay_after_an_interrupt(notebook):
    notebook.page.evaluate("""() => {
        const timer = setInterval(() => {
            const plot = document.querySelector(".al-sweep:has(progress):has([data-row])");
            if (!plot) return;
            clearInterval(timer);
            jupyterapp.commands.execute("notebook:interrupt-kernel");
        }, 50);
    }""")
    code = "al.sweep(lambda x: time.sleep(0.2) or x, {'x': range(100)}, workers=1, resume=False)"
    out = notebook.run(f"import time, atlaslab as al; {code}", fails=True)
    expect(out.get_by_role("status").filter(has_text="of 100 points · stopped")).to_be_visible()
    expect(out.locator("[data-row='0']")).to_be_visible()
