"""Files as people save, name and type them give the clean file's result."""

import csv
import io
import shutil

import pytest
from click.testing import CliRunner

import atlaslab as al
from atlaslab.cli import main
from atlaslab.toolchain import modules
from tests.stress.samples import READERS

SAVED = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "spaces": lambda text: text.replace(b"\n", b" \n") + b"\n\n",
    "unended": lambda text: text.rstrip(),
}
# Only AtlasLab and the build tools write the others.
EDITED = [name for name in READERS if name.endswith((".json", ".txt"))]
FOLDER = "Données 表 (copy 2) #1 100%?"


def atlaslab(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def elsewhere(tmp_path):
    (tmp_path / FOLDER).mkdir()
    return tmp_path / FOLDER


@pytest.mark.parametrize("name", EDITED)
@pytest.mark.parametrize("way", SAVED)
def test_another_editor(samples, tmp_path, name, way):
    (tmp_path / name).write_bytes(SAVED[way]((samples / name).read_bytes()))
    assert READERS[name](tmp_path / name) == READERS[name](samples / name)


@pytest.mark.parametrize("name", READERS)
def test_another_name(samples, elsewhere, name):
    copy = elsewhere / (name if name == "build.ninja" else name.upper())
    assert READERS[name](shutil.copy(samples / name, copy)) == READERS[name](samples / name)


def test_sources_headers_and_ir_from_windows(samples, elsewhere):
    def loops(file):
        run = al.load(file).run()
        return run.stdout, [kernel.iterations for kernel in al.loops(run)]

    def save(name, text):
        (elsewhere / name).write_bytes(SAVED["bom"](SAVED["crlf"](text)))
        return elsewhere / name

    clean, ir = loops(samples / "main.c"), al.load(samples / "main.c").build.ir
    source = (samples / "main.c").read_bytes().replace(b"4 * n", b"FOUR * n")
    save("Größe.H", b"// caf\xe9\n#define FOUR \\\n  4")
    assert loops(save("MAIN.CPP", '#include "Größe.H"\n'.encode() + source)) == clean
    assert loops(save("MAIN.LL", b"; caf\xe9\n" + ir.encode())) == clean
    (elsewhere / "MAIN.BC").write_bytes(modules.assemble(ir))
    assert loops(elsewhere / "MAIN.BC") == clean


ECHO = """#include <stdio.h>
int main(int n, char **v) {
  for (int c; (c = getchar()) != EOF;) printf("%02x", c);
  for (int i = 1; i < n; i++) printf("[%s]", v[i]);
}"""


def test_input_and_arguments_arrive_unchanged(elsewhere, monkeypatch):
    monkeypatch.chdir(elsewhere)
    (elsewhere / "echo.c").write_text(ECHO)
    (elsewhere / "IN.TXT").write_bytes(data := b"\xef\xbb\xbfcaf\xe9\r\n\0\x1a1,5")
    words = ["é 表", "", "--hot", "007", "$HOME", "*"]
    atlaslab("run", "echo.c", "--stdin", "IN.TXT", "-o", "RUN.ATLAS", "--", *words)
    assert al.open("RUN.ATLAS").stdout == data.hex() + "".join(f"[{word}]" for word in words)


def test_a_spreadsheet_takes_a_sweeps_text_as_text(samples):
    words = ["=1+1", "+a", "@b", "-c", 'd"e']
    axis = f"word={','.join(words)}"
    table = atlaslab(
        "sweep", samples / "main.c", "-v", axis, "--csv", "--workers=1", "--", "{word}"
    )
    cells = [row["word"] for row in csv.DictReader(io.StringIO(table))]
    assert cells == ["'=1+1", "'+a", "'@b", "'-c", 'd"e']
