from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import atlaslab as al
from atlaslab.views import tasks
from atlaslab.views.dataflow import TaskGraph


@pytest.fixture(scope="module")
def kernels():
    return al.find_kernels(al.load(al.examples.path("fft")).run(20, memory=True))


def test_the_scene_agrees_with_the_graph_and_says_what_it_leaves_out(kernels, monkeypatch):
    view = TaskGraph(kernels, depth=1)
    scene, graph = view.scene(0, view.opened), al.dataflow(kernels, depth=1)
    assert {(flow["from"], flow["to"]) for flow in scene["flows"]} == {
        (a.index, b.index) for a, b in graph.edges
    }
    assert [task["footprint"] for task in scene["tasks"]] == [
        f for _, f in graph.nodes("footprint")
    ]
    monkeypatch.setattr(tasks, "MOST_TASKS", 2)
    picture = ElementTree.fromstring(view.to_svg())
    assert f"{len(graph) - 2} smaller kernels not drawn" in "".join(picture.itertext())
    view.follow(al.find_kernels(kernels.run, hot=10**9), None)
    assert "There is no kernel" in view.to_svg()


def test_a_saved_page_opens_kernels(kernels, window, tmp_path):
    page = window.open_file(TaskGraph(kernels).save_html(tmp_path / "flow.html"))
    page.get_by_role("button", name="Open butterflies at fft.c:33").click()
    page.get_by_role("button", name="butterflies at fft.c:35", exact=True).press("Enter")
    expect(page.locator("aside")).to_contain_text("Footprint: 24,576 bytes")
    window.screenshots("dataflow-saved")


def test_the_graph_in_a_notebook(notebook):
    output = notebook.run(
        "import atlaslab as al\n"
        "al.dataflow(al.find_kernels(al.load(al.examples.path('edges')).run(100, memory=True)))"
    )
    output.get_by_role("button", name="gradient at edges.c:27").click()
    expect(output.locator("aside .al-partner").first).to_have_text("smooth at edges.c:229,800 B")
    expect(output.locator(".al-flow.al-near")).to_have_count(3)
    notebook.screenshots("dataflow", output)


def test_the_explorers_tab_runs_again_and_follows_thresholds(notebook):
    output = notebook.run(
        "import atlaslab as al\n"
        "flow_explorer = al.explore(al.examples.path('sorts'), args=[3000])\nflow_explorer"
    )
    output.get_by_role("tab", name="Dataflow").click()
    output.get_by_role("button", name="Run again with memory").click()
    expect(output.locator(".al-task", has_text="merge_sort").first).to_be_visible()
    output.get_by_role("button", name="Open all").click()
    expect(output.locator(".al-task")).to_have_count(notebook.value("len(flow_explorer.kernels)"))
    notebook.screenshots("dataflow-tab", output)
    notebook.value("setattr(flow_explorer, 'thresholds', al.Thresholds(hot=10**9))")
    expect(output.locator(".al-dataflow [role=status]")).to_contain_text("There is no kernel")
