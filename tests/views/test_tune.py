from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import atlaslab as al
from atlaslab.units import format_speedup
from atlaslab.views.tune import TuneTab, TuningView
from tests.tune.tuned import BY_ROWS, PROGRAMS, kernel_of, tune


@pytest.fixture(scope="module")
def tuning():
    candidates = {"by_rows": BY_ROWS, "wrong": BY_ROWS.replace("+=", "-=")}
    return tune(kernel_of("product", 20, 3, function="multiply"), [[128]], candidates=candidates)


def test_the_picture_says_what_the_result_does(tuning):
    picture = ElementTree.fromstring(tuning._repr_mimebundle_()["image/svg+xml"])
    text = " ".join(picture.itertext())
    assert (
        format_speedup(tuning.speedup) in text and "by_rows" in text and "wrong was refused" in text
    )
    large = [dot for dot in picture.findall(".//{*}circle") if dot.get("r") == "6"]
    assert len(large) == sum(size.count > 0 for size in tuning.sizes) == 1


def test_the_tab_offers_nothing_for_a_saved_run_or_for_no_kernel(tuning, tmp_path):
    run = tuning.kernel.run
    run.save(tmp_path / "run.atlas")
    tab = TuneTab(al.find_kernels(al.open(tmp_path / "run.atlas")), None)
    assert "saved run" in tab.scene(0)["hint"]
    tab.follow(al.find_kernels(run, hot=10**9), None)
    assert "no kernel" in tab.scene(0)["hint"]
    assert "Nothing has been tuned" in tab.to_svg()


def test_a_saved_page_shows_each_file(tuning, window, tmp_path):
    page = window.open_file(TuningView(tuning).save_html(tmp_path / "tuning.html"))
    expect(page.get_by_role("region", name="Before")).to_contain_text("c[i * n + j] +=")
    after = page.get_by_role("region", name="After")
    expect(after).to_contain_text("multiply_7_by_rows(n, a, b, c);")
    page.get_by_role("region", name="Tree").get_by_role("button", name="by_rows").first.click()
    expect(after).to_contain_text("void by_rows(int n")
    window.screenshots("tune-saved")


def test_the_tab_tunes_on_a_click_and_cancel_keeps_what_was_found(notebook, tmp_path):
    output = notebook.run(
        "import atlaslab as al\n"
        f"tuned = al.explore({str(PROGRAMS / 'product.c')!r}, args=[20])\ntuned"
    )
    output.get_by_role("tab", name="Tune").click()
    expect(output.locator(".al-tune-hint")).to_contain_text("runs the program again")
    notebook.screenshots("tune-offer", output)
    output.get_by_label("Arguments, one run a line").fill("4 500\n128")
    output.get_by_label("Seconds").fill("600")
    output.get_by_role("button", name="Tune", exact=True).click()
    expect(output.locator(".al-tune figure circle").nth(3)).to_be_attached(timeout=120_000)
    notebook.screenshots("tune-running", output)
    output.get_by_role("button", name="Cancel").click()
    expect(output.locator(".al-tune h3")).to_contain_text("interrupted")
    expect(output.get_by_role("region", name="Calls")).to_contain_text("n=128")
    expect(output.get_by_role("region", name="After")).to_contain_text("multiply_7_original")
    output.get_by_label("Folder").fill(str(tmp_path / "out"))
    output.get_by_role("button", name="Export C").click()
    expect(output.locator(".al-tune")).to_contain_text("Wrote")
    assert (tmp_path / "out" / "Makefile").exists()
    assert "inputs=[['4', '500'], ['128']], seconds=600" in notebook.value("tuned.as_code()")
    notebook.screenshots("tune-tab", output)
