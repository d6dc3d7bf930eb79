"""A real Jupyter server on loopback, with settings of its own."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import urllib3

START_SECONDS = 120

QUIET_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/apputils-extension/themes": {"adaptive-theme": True},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}
# The debugger logs errors of its own when a Jupyter kernel stops just after it started.
PAGE_CONFIG = {"disabledExtensions": {"@jupyterlab/debugger-extension": True}}


@dataclass
class Server:
    url: str
    token: str
    root: Path
    """The folder that the file browser shows."""

    def address(self, path):
        return f"{self.url}{path}{'&' if '?' in path else '?'}token={self.token}"

    def api(self, method, path):
        # A server gives out its address a moment before it listens there.
        patience = urllib3.Retry(connect=8, backoff_factor=0.1)
        response = urllib3.request(
            method, self.address(f"api/{path}"), retries=patience, timeout=60
        )
        assert response.status < 300, response.data
        return response.json() if response.data else None


def own_folders(home):
    """Environment variables that keep a server away from the user's own Jupyter files."""
    return {
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
        "IPYTHONDIR": str(home / "ipython"),
    }


@contextmanager
def serve(home):
    root, runtime = home / "files", home / "runtime"
    root.mkdir()
    for plugin, values in QUIET_SETTINGS.items():
        file = home / "settings" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    (home / "config/labconfig").mkdir(parents=True)
    (home / "config/labconfig/page_config.json").write_text(json.dumps(PAGE_CONFIG))
    token = secrets.token_hex()
    environment = os.environ | own_folders(home) | {"JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"]
    command += ["--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    command += ["--JupyterNotebookApp.expose_app_in_browser=True"]
    log = home / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=root, env=environment, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        server = Server(_await_url(process, runtime, log), token, root)
        server.api("GET", "status")
        yield server
    finally:
        process.terminate()
        process.wait()


def _await_url(process, runtime, log):
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if "is running at" in log.read_text():
            return json.loads(next(runtime.glob("jpserver-*.json")).read_text())["url"]
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")
