import pytest
from playwright.sync_api import expect

import atlaslab as al

FILTER = """
import atlaslab as al

def limited(n, m, h, x, y):
    for i in range(n):
        y[i] = min(sum(h[k] * x[i + k] for k in range(m)), 250)

view = al.explore_synthesis(
    limited, "void limited(int n, int m, double *h, double *x, double *y)",
    sizes={"h": "m", "x": "n + m - 1", "y": "n"}, seconds=200,
)
view
"""
HOPELESS = """
import atlaslab as al, zlib

def scramble(x):
    return x if x < 5 else zlib.crc32(str(x).encode()) % 1000

view = al.explore_synthesis(scramble, "int scramble(int x)", seconds=SECONDS)
view
"""
PATIENT = 200_000


def test_the_search_shows_its_probes_candidates_and_result(notebook):
    out = notebook.run(FILTER)
    expect(out.locator(".al-synthesis")).to_have_attribute("data-outcome", "found", timeout=PATIENT)
    expect(out.get_by_text("fresh calls, not proved")).to_be_visible()
    expect(out.get_by_label("Which elements of x affect y")).to_be_visible()
    expect(out.locator("[data-kind=refuted]").first).to_contain_text("is 250, not")
    code = out.locator(".al-synthesis pre")
    expect(code).to_contain_text("250.0")
    notebook.screenshots("synthesis", out)
    out.locator("[data-kind=candidate] button").first.click()
    expect(code).not_to_contain_text("250.0")
    out.get_by_role("button", name="LLVM IR").click()
    expect(code).to_contain_text("@limited(")
    assert notebook.value("view.model.outputs == ('y',)")


def test_a_running_search_shows_what_it_does_and_can_be_cancelled(notebook):
    out = notebook.run(HOPELESS.replace("SECONDS", "600"))
    expect(out.locator(".al-synthesis [role=status]")).to_contain_text("Searching", timeout=PATIENT)
    expect(out.locator("[data-kind=loops]").first).to_contain_text("may read x")
    notebook.screenshots("synthesis-running", out)
    out.get_by_role("button", name="Cancel").click()
    expect(out.locator(".al-synthesis")).to_have_attribute("data-outcome", "cancelled")


def test_a_failure_is_shown_and_raised_by_model():
    def broken(x):
        raise ValueError("<b>$no$</b>")

    view = al.explore_synthesis(broken, "int broken(int x)")
    with pytest.raises(al.AtlasError, match="raised ValueError"):
        _ = view.model
    assert view.search["outcome"] == "failed"
    assert "&lt;b&gt;$no$" in view.to_svg()


def test_a_finished_model_has_a_card_and_its_search_can_be_replayed():
    model = al.synthesize(lambda x, y: x < y, "int less(int x, int y)")
    card = model._repr_mimebundle_()["text/html"]
    assert "not proved" in card and "x &lt; y" in card
    view = al.explore_synthesis(model)
    assert view.model is model
    assert view.search["steps"][-1]["kind"] == "compiled"
