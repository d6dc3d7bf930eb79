"""Browser pages that notice console errors and outside requests, and a notebook to drive."""

import json
import os
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
from playwright.sync_api import expect

SCREENSHOTS = Path(__file__).parents[2] / ".screenshots"
PATIENCE_MS = 60_000

expect.set_options(timeout=PATIENCE_MS / 2)


class Window:
    """A browser window of its own. `page` is Playwright's."""

    def __init__(self, chromium):
        self.page = chromium.new_page(viewport={"width": 1500, "height": 1000})
        self.page.set_default_timeout(PATIENCE_MS)
        self.problems = []
        self.page.on("console", self._note_console)
        self.page.on("pageerror", lambda error: self.problems.append(f"Uncaught: {error.stack}"))
        self.page.on("request", self._note_request)

    def _note_console(self, message):
        if message.type == "error":
            self.problems.append(f"Console: {message.text} at {message.location['url']}")

    def _note_request(self, request):
        url = urlsplit(request.url)
        if url.scheme in ("http", "https") and url.hostname != "127.0.0.1":
            self.problems.append(f"Outside request: {request.url}")

    def check(self):
        problems, self.problems = self.problems, []
        assert not problems, "\n".join(problems)

    def open_file(self, path):
        self.page.goto(Path(path).resolve().as_uri())
        return self.page

    def open_lab(self, server):
        """Open JupyterLab in a workspace of its own."""
        self.page.goto(server.address(f"lab/workspaces/{uuid.uuid4().hex}"))
        self.await_app()
        return self.page

    def await_app(self):
        self.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def reload(self):
        # JupyterLab stores the layout a moment after it changes.
        self.page.wait_for_timeout(1000)
        self.page.reload()
        self.await_app()

    def await_kernel(self):
        session = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session"
        self.page.wait_for_function(f"{session}?.kernel?.status === 'idle'")

    def command(self, name, **args):
        """Run a JupyterLab command to its end."""
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, args])

    def set_theme(self, theme):
        """Switch to "light" or "dark", in JupyterLab or in a saved page."""
        self.page.emulate_media(color_scheme=theme)
        if self.page.evaluate("'jupyterapp' in window"):
            light = json.dumps(theme == "light")
            self.page.locator(f"body[data-jp-theme-light={light}]").wait_for(state="attached")
            self.await_app()

    def screenshots(self, name, target=None):
        """With SCREENSHOTS=1, save .screenshots/NAME-dark.png and NAME-light.png."""
        if os.environ.get("SCREENSHOTS"):
            for theme in ("dark", "light"):
                self.set_theme(theme)
                (target or self.page).screenshot(path=SCREENSHOTS / f"{name}-{theme}.png")


class Notebook(Window):
    """A new notebook in JupyterLab, with a running Jupyter kernel."""

    def __init__(self, chromium, server):
        super().__init__(chromium)
        self.path = server.root / f"test-{uuid.uuid4().hex[:8]}.ipynb"
        kernelspec = {"name": "python3", "display_name": "Python 3"}
        cells = [nbformat.v4.new_code_cell()]
        document = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec})
        nbformat.write(document, self.path)
        self.open_lab(server)
        self.command("application:toggle-left-area")
        self.command("docmanager:open", path=self.path.name)
        self.await_kernel()

    def run(self, code, fails=False):
        """Run `code` in a new last cell and return a locator for its output."""
        self.await_views()
        index, errors = self.page.evaluate(
            """async (source) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                const index = notebook.widgets.length;
                notebook.model.sharedModel.insertCell(index, { cell_type: "code", source });
                notebook.activeCellIndex = index;
                notebook.deselectAll();
                await notebook.scrollToItem(index);
                await jupyterapp.commands.execute("notebook:run-cell");
                const outputs = notebook.widgets[index].model.outputs.toJSON();
                return [index, outputs.flatMap((output) => output.traceback ?? [])];
            }""",
            code,
        )
        assert bool(errors) == fails, "\n".join(errors)
        return self.output(index)

    def await_views(self):
        """Views talk to Python on a subshell. Let it catch up, as it would with a person."""
        self.page.evaluate(
            """async () => {
                const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
                const ids = new Set([...kernel._comms.values()].map((comm) => comm.subshellId));
                for (const subshell_id of [...ids].filter(Boolean)) {
                    const header = {
                        msg_id: `${Math.random()}`, msg_type: "kernel_info_request", subshell_id,
                        session: kernel.clientId, username: "", version: "5.2", date: new Date(),
                    };
                    const message = { header, parent_header: {}, metadata: {}, content: {} };
                    await kernel.sendShellMessage({ ...message, channel: "shell" }, true).done;
                }
            }"""
        )

    def output(self, index):
        cell = self.page.locator(f".jp-Cell[data-windowed-list-index='{index}']")
        return cell.locator(".jp-OutputArea").first

    def value(self, expression):
        """The value of a Python expression, which must suit JSON. It adds no cell."""
        self.await_views()
        reply = self.page.evaluate(
            """async (value) => {
                const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
                const request = { code: "", silent: true, user_expressions: { value } };
                return (await kernel.requestExecute(request).done).content.user_expressions.value;
            }""",
            f"__import__('json').dumps({expression}).encode().hex()",
        )
        assert reply["status"] == "ok", "\n".join(reply["traceback"])
        return json.loads(bytes.fromhex(reply["data"]["text/plain"].strip("'")))

    def clear(self):
        self.run("__import__('ipywidgets').Widget.close_all()")
        self.delete_cells()

    def delete_cells(self):
        self.page.evaluate(
            """() => {
                const { sharedModel } = jupyterapp.shell.currentWidget.content.model;
                sharedModel.deleteCellRange(1, sharedModel.cells.length);
            }"""
        )
