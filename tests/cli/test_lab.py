import os
import re
import subprocess
import sys

from tests.browser.server import Server, own_folders


def test_lab_serves_the_folder_and_opens_on_the_welcome_notebook(tmp_path):
    command = [sys.executable, "-m", "atlaslab", "lab", "--dir", tmp_path / "new folder"]
    command += ["--no-browser", "--ip", "127.0.0.1", "--port=0"]
    environment = os.environ | own_folders(tmp_path)
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            links = (re.search(r"(http://127\S+?/)(lab\S+)\?token=(\w+)", x) for x in server.stderr)
            host, page, token = next(filter(None, links)).groups()
            listing = Server(host, token, tmp_path).api("GET", "contents/atlaslab-lessons")
        finally:
            server.terminate()
            server.communicate()
    assert page == "lab/tree/atlaslab-lessons/welcome.ipynb"
    assert {"welcome.ipynb", "enough.c"} <= {file["name"] for file in listing["content"]}
