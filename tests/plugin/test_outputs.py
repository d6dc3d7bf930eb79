"""A saved notebook is never blank."""

import subprocess
import sys
import time

import nbformat
from playwright.sync_api import expect

from tests.views.probe import IMPORT

PICTURE = ".al-lab-picture img"


def saved_picture(notebook):
    notebook.command("docmanager:save")
    return nbformat.read(notebook.path, 4).cells[-1].outputs[0].data["image/svg+xml"]


def test_a_closed_view_turns_into_its_picture(notebook):
    out = notebook.run(IMPORT + "probe = Probe('outer', Probe('inner')); probe")
    expect(out.locator("h3")).to_have_text(["outer", "inner"])
    expect(out.locator(PICTURE)).to_be_hidden()
    notebook.value("probe.close()")
    expect(out.get_by_role("img", name="outer")).to_be_visible()
    expect(out.locator("h3")).to_have_count(0)


def test_a_view_answers_while_a_cell_runs_and_the_cell_can_be_interrupted(notebook):
    notebook.run(IMPORT + "import time; outer = Probe('outer', Probe('inner'))")
    notebook.page.evaluate(
        """(source) => {
            const notebook = jupyterapp.shell.currentWidget.content;
            notebook.model.sharedModel.insertCell(0, { cell_type: "code", source });
            notebook.activeCellIndex = 0;
            jupyterapp.commands.execute("notebook:run-cell").catch(() => undefined);
        }""",
        "display(outer); time.sleep(120)",
    )
    out = notebook.output(0)
    for depth in (0, 1):
        out.get_by_role("button", name="Drag").nth(depth).click()
    expect(out.locator("output")).to_have_text(["99", "99"])
    notebook.command("notebook:interrupt-kernel")
    expect(out).to_contain_text("KeyboardInterrupt")


def test_deleting_a_cell_frees_its_view_unless_a_variable_holds_it(notebook):
    notebook.run(IMPORT + "import weakref; made = weakref.WeakSet(); kept = Probe('kept'); kept")
    out = notebook.run(
        "(lambda view: made.add(view) or view)(Probe('loose', Probe('inner')))",
    )
    expect(out.locator("h3")).to_have_text(["loose", "inner"])
    assert notebook.value("len(made)") == 1
    notebook.delete_cells()
    deadline = time.monotonic() + 30
    while notebook.value("len(made)") and time.monotonic() < deadline:
        notebook.page.wait_for_timeout(300)
    assert notebook.value("len(made)") == 0

    again = notebook.run("kept")
    again.get_by_role("button", name="Count").click()
    expect(again.locator("output")).to_contain_text("Float64Array")
    held = "[view.label for view in __import__('ipywidgets').widgets.widget._instances.values()]"
    assert notebook.value(held) == ["kept"]


def test_a_view_through_reload_restart_and_shutdown(own_notebook):
    notebook, page = own_notebook, own_notebook.page
    out = notebook.run(IMPORT + "Probe('first')")
    out.get_by_role("button", name="Rename").click()
    page.wait_for_function(f"document.querySelector('{PICTURE}').src.includes('renamed')")
    assert "renamed" in saved_picture(notebook)

    notebook.reload()
    expect(out.locator("h3")).to_have_text("renamed")

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(out.locator(PICTURE)).to_be_visible()
    again = notebook.run(IMPORT + "Probe('second')")
    expect(again.locator("h3")).to_have_text("second")

    notebook.command("docmanager:save")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    expect(again.locator(PICTURE)).to_be_visible()
    notebook.reload()
    expect(out.locator(PICTURE)).to_be_visible()
    expect(again.locator(PICTURE)).to_be_visible()
    expect(page.get_by_text("model not found")).to_have_count(0)


def test_nbconvert_and_an_untrusted_notebook_show_the_picture(lab, server):
    source = server.root / "batch.ipynb"
    cell = nbformat.v4.new_code_cell(IMPORT + "Probe('in batch')")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), source)
    convert = [sys.executable, "-m", "nbconvert", source]
    subprocess.run([*convert, "--execute", "--inplace"], check=True)
    assert source.stat().st_size < 3000

    subprocess.run([*convert, "--to", "html"], check=True)
    exported = source.with_suffix(".html").read_text()
    assert 'data-mime-type="image/svg+xml"' in exported
    assert "widget-view" not in exported

    lab.command("docmanager:open", path=source.name)
    lab.await_kernel()
    expect(lab.page.get_by_role("img", name="in batch")).to_be_visible()


def test_views_are_live_in_notebook_7(window, server):
    cell = nbformat.v4.new_code_cell(IMPORT + "Probe('seven')")
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=[cell], metadata=metadata), server.root / "7.ipynb"
    )
    window.page.goto(server.address("notebooks/7.ipynb"))
    window.await_kernel()
    window.command("notebook:run-all-cells")
    window.page.get_by_role("button", name="Count").click()
    expect(window.page.locator(".al-view output")).to_contain_text("Float64Array")
    # At start-up Notebook 7.7 trips over its own shortcut settings, with or without our plug-in,
    # and on a busy machine over its own file browser.
    its_own = "(reading 'schema')", "'filebrowser:open-path' not registered"
    window.problems = [
        text for text in window.problems if not any(each in text for each in its_own)
    ]
