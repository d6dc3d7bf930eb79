"""The manual's examples run, its links lead somewhere, and its reference is current."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import atlaslab as al
from tests.manual import reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\n+)?```(python|sh)\n(.*?)```", re.S)

# What a page takes for granted.
PRELUDE = """
import atlaslab as al
program = al.load("product.c")
run, other_run = program.run(40), program.run(30)
kernel = max(al.find_kernels(run), key=lambda kernel: {choice})
"""
INNERMOST = {"precision", "simulation"}


def examples_of(page):
    """Its Python as one script, and its `atlaslab` commands. Long searches are cut short."""
    script, commands = [], []
    for skipped, language, text in _BLOCK.findall(page.read_text()):
        if not skipped and language == "python":
            script.append(re.sub(r"(autotune|learn)(\(.*seconds=)\d+", r"\g<1>\g<2>3", text))
        elif not skipped:
            lines = re.sub(r"(tune .*--seconds) \d+", r"\1 3", text).splitlines()
            commands += [shlex.split(line, True)[1:] for line in lines if line[:9] == "atlaslab "]
    return "\n".join(script), commands


@pytest.fixture
def folder(tmp_path):
    """The files that the examples name."""
    for name in ("blur", "fft", "sieve"):
        shutil.copy(al.examples.path(name), tmp_path)
    shutil.copytree(Path(__file__).with_name("files"), tmp_path, dirs_exist_ok=True)
    shutil.copy(al.examples.path("fir"), tmp_path / "other.c")
    library = ["gcc", "-shared", "-fPIC", "-o", "libblack.so", "black.c"]
    subprocess.run(library, cwd=tmp_path, check=True)
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples_of(page))], ids=lambda page: page.stem
)
def test_a_pages_examples_run(page, folder):
    script, commands = examples_of(page)
    choice = "kernel.iterations" if page.stem in INNERMOST else "kernel.share"
    # One process serves the commands too, which spares their start.
    calls = "".join(f"main({words!r}, standalone_mode=False)\n" for words in commands)
    text = f"{PRELUDE.format(choice=choice)}{script}\nfrom atlaslab.cli import main\n{calls}"
    (folder / "page.py").write_text(text)
    env = os.environ | {"ATLASLAB_KNOWLEDGE": os.environ["ATLASLAB_KNOWLEDGE"] + ".manual"}
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}


def test_the_reference_is_current():
    assert (ROOT / "docs" / "api.md").read_text() == reference.page(), "Run scripts/reference."
