"""The last commit, built from its git URL into a wheel, works away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

USE = """
import json, atlaslab as al
from atlaslab.server import gallery
explorer = al.explore("marked.c")
explorer.save_html("report.html")
print(json.dumps({
    "package": al.__file__,
    "iterations": [kernel.iterations for kernel in explorer.kernels],
    "cards": {kind: [card["file"] for card in cards] for kind, cards in gallery().items()},
}))
"""
PROGRAM = """
#include <atlaslab.h>
volatile int sink;
int main(void) { for (int i = 0; i < 1000; i++) sink = i; }
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def names(folder, pattern):
    return sorted(str(file.relative_to(folder)) for file in folder.glob(pattern))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_wheel_built_from_git_without_node_is_complete(tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for tool in ("git", "sh"):
        (tools / tool).symlink_to(shutil.which(tool))
    bare = os.environ | {"PATH": str(tools)}
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", f"git+{ROOT.as_uri()}", cwd=tmp_path, env=bare)

    home = tmp_path / "home"
    venv.create(home, symlinks=True)
    python, site = home / "bin/python", next(home.glob("lib/*/site-packages"))
    run(*pip, "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl"))
    # The libraries are borrowed, to save a download. That does not bring in the checkout.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    (tmp_path / "marked.c").write_text(PROGRAM)
    found = json.loads(run(python, "-c", USE, cwd=tmp_path, env=bare))
    assert Path(found["package"]).is_relative_to(site)
    assert found["iterations"] == [1000]
    assert sorted(found["cards"]["examples"]) == names(ROOT / "data/examples", "*.c")
    assert sorted(found["cards"]["lessons"]) == names(ROOT / "notebooks", "*.ipynb")
    assert names(site / "atlaslab", "[!d]*/**/*.[ch]") == names(ROOT / "atlaslab", "**/*.[ch]")
    assert list(home.glob("share/jupyter/labextensions/atlaslab/static/remoteEntry.*.js"))
    assert (home / "etc/jupyter/jupyter_server_config.d/atlaslab.json").exists()
    assert "report" in run(home / "bin/atlaslab", "--help", cwd=tmp_path, env=bare)
