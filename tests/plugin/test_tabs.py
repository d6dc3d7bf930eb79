"""From a source file to its kernels without Python: the gallery, the menus and the explorer tab."""

import json
import re
import uuid
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

import atlaslab as al

SCHEMA = Path(__file__).parents[2] / "extension/schema/workspace.json"
HOSTILE = """<img src=x onerror="alert('x')"> a->{b};"""
PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include "extra.h"
int main(int argc, char **argv) {
    int typed = 0;
    scanf("%d", &typed);
    long rounds = atol(argv[1]) + typed + FLAG + EXTRA;
    puts(argv[2]);
    for (volatile long i = 0; i < rounds; i++) {}
}
"""
ENDLESS = """#include <stdio.h>
#include <unistd.h>
int main(void) {
    FILE *file = fopen("pid", "w");
    fprintf(file, "%d", getpid());
    fclose(file);
    alarm(120);
    for (volatile unsigned i = 0;;) i++;
}
"""


@pytest.fixture
def folder(server):
    made = server.root / f"prøgram {uuid.uuid4().hex[:6]}"
    made.mkdir()
    return made


def listed(lab, folder, name):
    lab.command("filebrowser:go-to-path", path=folder.name)
    return lab.page.locator(".jp-DirListing-item", has_text=name)


def explore_from_menu(lab, folder, name):
    listed(lab, folder, name).click(button="right")
    lab.page.get_by_role("menuitem", name="Explore with AtlasLab").click()
    return lab.page.locator(".al-lab-tab:visible")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def expect_loop(tab, rounds):
    """A kernel's iterations are in the tooltip of its row's last cell."""
    expect(tab.get_by_role("treegrid").get_by_title(f"{rounds:,}", exact=True)).to_be_visible()


def tab_sessions(server):
    return [each for each in server.api("GET", "sessions") if each["type"] == "atlaslab"]


def test_a_program_from_the_menu_through_edit_reload_restart_and_close(lab, server, folder):
    name, page = f"{HOSTILE}.c", lab.page
    (folder / name).write_text(PROGRAM)
    (folder / "extra.h").write_text("#define EXTRA 0\n")
    tab = explore_from_menu(lab, folder, HOSTILE)
    expect(tab.get_by_label("Arguments")).to_be_focused()
    page.keyboard.type("1000 '<script>alert(1)</script>'\n")
    expect(tab.get_by_role("alert")).to_contain_text(f"{name}:8:")
    lab.screenshots("tab-error")

    tab.get_by_label("Flags").fill("-DFLAG=200")
    press(tab, "Input…")
    tab.get_by_label("Standard input").fill("30")
    press(tab, "Run")
    expect_loop(tab, 1230)
    expect(tab.get_by_role("alert")).to_be_hidden()
    expect(page.locator(".lm-TabBar-tabLabel", has_text=f"Kernels of {name}")).to_be_visible()
    tab.get_by_role("tab", name="Output").click()
    expect(tab).to_contain_text("<script>alert(1)</script>")
    tab.get_by_role("tab", name="Graph").click()
    hot = tab.get_by_label("hot, exactly")
    hot.fill("77")
    hot.press("Enter")

    lab.command("docmanager:open", path=f"{folder.name}/extra.h", options={"mode": "split-left"})
    page.locator(".jp-FileEditor .cm-content").fill("#define EXTRA 4\n")
    lab.command("docmanager:save")
    expect(tab).to_contain_text("extra.h has changed")
    lab.screenshots("tab-changed")
    press(tab, "Run again")
    expect_loop(tab, 1234)
    expect(hot).to_have_value("77")

    # Were the program run again, the count would change.
    (folder / "extra.h").write_text("#define EXTRA 5\n")
    lab.reload()
    expect_loop(tab, 1234)
    expect(hot).to_have_value("77")
    expect(tab.get_by_label("Flags")).to_have_value("-DFLAG=200")
    hot.fill("5000")
    hot.press("Enter")
    expect(tab).to_contain_text("No kernel meets")

    page.evaluate(
        "model => jupyterapp.serviceManager.kernels.connectTo({ model }).shutdown()",
        tab_sessions(server)[0]["kernel"],
    )
    expect(tab).to_contain_text("Jupyter kernel stopped")
    press(tab, "Start again")
    expect_loop(tab, 1235)

    with page.expect_response(lambda response: response.request.method == "DELETE"):
        lab.command("application:close-all")
    assert tab_sessions(server) == []


def test_an_endless_program_stops_on_cancel_with_its_trace_and_on_closing(lab, folder):
    (folder / "spin.c").write_text(ENDLESS)
    (folder / "other.c").write_text("int main(void) {}")
    entries = [
        {"directory": str(folder), "file": file, "arguments": ["cc", "-c", file]}
        for file in ("other.c", "spin.c")
    ]
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    tab = explore_from_menu(lab, folder, "compile_commands.json")
    tab.get_by_role("textbox", name="Main").fill("spin.c")

    def start():
        press(tab, "Run")
        expect(tab.locator(".al-progress").first).to_contain_text(re.compile(r"Running .*\([1-9]"))
        return psutil.Process(int((folder / "pid").read_text()))

    start()
    press(tab, "Cancel")
    expect(tab.get_by_role("treegrid")).to_contain_text("main:8")
    expect(tab).to_contain_text("interrupted")

    program = start()
    with lab.page.expect_response(lambda response: response.request.method == "DELETE"):
        lab.command("application:close-all")
    assert psutil.wait_procs([program], timeout=30)[1] == []


def test_the_gallery_opens_an_example_with_the_thresholds_of_the_settings(lab, server, folder):
    settings = "api/settings/atlaslab:workspace"
    lab.command("filebrowser:go-to-path", path=folder.name)
    lab.command("atlaslab:settings")
    lab.screenshots("settings")
    with lab.page.expect_response(lambda r: r.request.method == "PUT" and settings in r.url):
        lab.page.locator("input[id$='thresholds_hot']").fill("99")
    lab.command("application:close-all")

    lab.page.locator(".jp-LauncherCard", has_text="AtlasLab").click()
    gallery = lab.page.locator(".al-lab-gallery")
    expect(gallery.get_by_role("button", name="Welcome to AtlasLab")).to_be_visible()
    lab.screenshots("gallery")
    gallery.get_by_role("button", name="blur.c").click()
    tab = lab.page.locator(".al-lab-tab")
    expect(tab.get_by_role("treegrid")).to_contain_text("blur:")
    expect(tab.get_by_label("hot, exactly")).to_have_value("99")
    lab.screenshots("tab")
    copy = folder / "atlaslab-examples/blur.c"
    assert copy.read_text() == al.examples.path("blur").read_text()

    mine = folder / "atlaslab-lessons/welcome.ipynb"
    mine.parent.mkdir()
    cell = {"cell_type": "markdown", "metadata": {}, "source": "My own notes"}
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notes = {"nbformat": 4, "nbformat_minor": 4, "metadata": metadata, "cells": [cell]}
    mine.write_text(json.dumps(notes))
    lab.command("apputils:activate-command-palette")
    lab.page.keyboard.type("AtlasLab Gallery")
    lab.page.get_by_role("menuitem", name="Open the AtlasLab Gallery").click()
    gallery.get_by_role("button", name="Welcome to AtlasLab").click()
    expect(lab.page.locator(".jp-RenderedMarkdown")).to_have_text("My own notes")
    lab.await_kernel()


def test_the_editors_menu_explores_its_file_as_it_stands(lab, folder):
    (folder / "edited.cpp").touch()
    listed(lab, folder, "edited.cpp").dblclick()
    editor = lab.page.locator(".jp-FileEditor .cm-content")
    editor.fill("int main() {}")
    editor.click(button="right")
    lab.page.get_by_role("menuitem", name="Explore This File with AtlasLab").click()
    expect(lab.page.locator(".al-lab-tab")).to_contain_text("Give edited.cpp any arguments")
    assert (folder / "edited.cpp").read_text() == "int main() {}"


def test_a_saved_run_opens_on_a_double_click(lab, folder):
    run = al.load(al.examples.path("sieve")).run()
    run.save(folder / "sieve.atlas")
    (folder / "numpy.py").write_text("raise RuntimeError('a file beside the run was imported')")
    before = (folder / "sieve.atlas").read_bytes()
    listed(lab, folder, "sieve.atlas").dblclick()
    tab = lab.page.locator(".al-lab-tab")
    expect_loop(tab, max(kernel.iterations for kernel in al.find_kernels(run)))

    lab.command("docmanager:save")
    assert (folder / "sieve.atlas").read_bytes() == before

    (folder / "sieve.atlas").write_bytes(before[:1000])
    lab.command("atlaslab:run-again")
    expect(tab.get_by_role("alert")).to_contain_text("sieve.atlas is truncated")


def test_the_settings_have_the_defaults_and_ranges_of_the_thresholds():
    schema = json.loads(SCHEMA.read_text())["properties"]["thresholds"]["properties"]
    assert {name: each["default"] for name, each in schema.items()} == vars(al.Thresholds())
    for field in al.Thresholds.tunable():
        bounds = schema[field.name]["minimum"], schema[field.name].get("maximum", float("inf"))
        assert bounds == (field.metadata["low"], field.metadata["high"])
