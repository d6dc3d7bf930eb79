import subprocess
import sys

from playwright.sync_api import expect

from tests.views.explorer.programs import HOSTILE, HOSTILE_NAME, NEST


def test_importing_leaves_the_display_machinery_alone():
    code = "import sys, atlaslab as al; al.Run, al.Kernels; print('atlaslab.views' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_each_result_shows_itself(notebook, server):
    (server.root / "nest.c").write_text(NEST)
    out = notebook.run(
        "import atlaslab as al\n"
        "program = al.load('nest.c', opt=0)\n"
        "run = program.run()\n"
        "kernels = al.find_kernels(run)\n"
        "display(program, run, kernels, kernels[1], al.compare(kernels, al.loops(run)))"
    )
    program, run, kernels, kernel, comparison = out.locator(".jp-RenderedHTML").all()
    expect(program).to_contain_text("built at opt=0")
    expect(run.locator("pre")).to_contain_text("sum ")
    expect(kernels.locator("tbody tr").last.locator("td")).to_contain_text(
        ["main at nest.c:11", "loop", "%", "50", "100,050"]
    )
    expect(kernel.locator("pre")).to_contain_text("13    25K │                 sink += x * y;")
    expect(comparison.locator("tr", has_text="nest.c:15").locator("td")).to_contain_text(
        ["nest.c:15", "–", "0.0%", "+0.0", "–", "4"]
    )
    notebook.screenshots("display", out)


def test_hostile_text_stays_text(notebook, server):
    (server.root / HOSTILE_NAME).write_text(HOSTILE)
    out = notebook.run(
        "import atlaslab as al\n"
        f"run = al.load({HOSTILE_NAME!r}, opt=0).run('<b>')\n"
        "kernels = al.find_kernels(run)\n"
        "display(run.program, run, kernels, kernels[0], al.find_regions(run), al.compare(run, run))"
    )
    for shown in out.locator(".jp-RenderedHTML").all():
        expect(shown).to_contain_text(HOSTILE_NAME)
    for number in (2, 3, 4):
        expect(out).to_contain_text(f"<script>alert({number})</script>")
    assert not out.locator("script, img, mjx-container").count()
