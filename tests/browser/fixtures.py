"""One JupyterLab and one Chromium serve the whole test session.

A test that uses a page fails if the page logs an error or asks for anything off this machine.
"""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.pages import Notebook, Window
from tests.browser.server import serve

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # No name resolves, so a stray request is noticed without ever leaving the machine.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="session")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "The browser tests need chromium on PATH; ./scripts/test installs it."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("jupyter")) as running:
        yield running


@pytest.fixture
def window(chromium):
    """An empty browser window."""
    opened = Window(chromium)
    yield opened
    opened.page.close()
    opened.check()


@pytest.fixture(scope="session")
def shared_lab(chromium, server):
    opened = Window(chromium)
    opened.open_lab(server)
    return opened


@pytest.fixture
def lab(shared_lab):
    """JupyterLab with its file browser and no tabs. The page is shared with other tests."""
    yield shared_lab
    shared_lab.set_theme("light")
    # Closing would ask whether to save.
    shared_lab.page.evaluate("[...jupyterapp.shell.widgets('main')].forEach((w) => w.dispose())")
    shared_lab.check()


@pytest.fixture(scope="session")
def shared_notebook(chromium, server):
    return Notebook(chromium, server)


@pytest.fixture
def notebook(shared_notebook):
    """An empty notebook. Its page and its Jupyter kernel are shared with other tests, for speed."""
    size = shared_notebook.page.viewport_size
    yield shared_notebook
    shared_notebook.page.set_viewport_size(size)
    shared_notebook.page.emulate_media(reduced_motion="no-preference")
    shared_notebook.set_theme("light")
    shared_notebook.clear()
    shared_notebook.check()


@pytest.fixture
def own_notebook(chromium, server):
    """A notebook that a test may reload, restart or close."""
    opened = Notebook(chromium, server)
    yield opened
    opened.page.close()
    for session in server.api("GET", "sessions"):
        if session["path"] == opened.path.name:
            server.api("DELETE", f"sessions/{session['id']}")
    opened.check()
