"""`atlaslab lab`: JupyterLab, opened on the welcome notebook."""

import os
import subprocess
import sys
from pathlib import Path
from subprocess import DEVNULL

import click

from atlaslab import lessons


@click.command(context_settings={"ignore_unknown_options": True})
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    help="The folder that JupyterLab shows.  [default: this one]",
)
@click.argument("jupyter_options", nargs=-1, type=click.UNPROCESSED)
def command(folder: Path, jupyter_options: tuple[str, ...]) -> None:
    """Open JupyterLab on the welcome notebook.

    The lessons are copied to atlaslab-lessons/, where your changes to them are kept. Other
    options, such as --no-browser and --port, go to JupyterLab.
    """
    lessons.copy_to(folder / lessons.FOLDER)
    lessons.fetch_enough(folder / lessons.FOLDER)
    jupyter = [sys.executable, "-P", "-m", "jupyterlab"]
    jupyter.append(f"--LabApp.default_url=/lab/tree/{lessons.FOLDER}/{lessons.WELCOME}")
    # In a container there is often no other user.
    if os.geteuid() == 0 and "--allow-root" not in jupyter_options:
        jupyter.append("--allow-root")
    # While the user reads the welcome notebook. Once done, it only loads what it finds.
    warming = ["nice", sys.executable, "-P", "-m", "atlaslab", "warm"]
    subprocess.Popen(warming, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
    os.chdir(folder)
    os.execv(sys.executable, [*jupyter, *jupyter_options])
