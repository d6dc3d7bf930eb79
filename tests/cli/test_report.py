import pytest
from click.testing import CliRunner
from PIL import Image
from playwright.sync_api import expect

from atlaslab.cli import main

HOSTILE = "</script><script>alert(1)</script>"
PROGRAM = f"""#include <stdio.h>
int main(int argc, char **argv) {{
    for (volatile int i = 0; i < 300; i++) {{}} // {HOSTILE}
    puts(argv[1]);
}}
"""


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a <b>.c").write_text(PROGRAM)
    return lambda *words: CliRunner().invoke(main, ["report", "a <b>.c", *words, "--", HOSTILE])


def test_the_report_is_an_explorer_that_works_offline(report, window):
    assert report("--hot", "100").output == "Wrote a <b>.html\n"
    page = window.open_file("a <b>.html")
    page.get_by_role("treegrid").get_by_text("300").click()
    expect(page.get_by_role("row", selected=True)).to_contain_text("main:3")
    expect(page.locator("code", has_text="volatile")).to_contain_text(HOSTILE)
    page.get_by_role("slider", name="hot").press("End")
    expect(page.get_by_text("No kernel meets")).to_be_visible()
    page.get_by_role("tab", name="Output").click()
    expect(page.locator("pre", has_text=HOSTILE)).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_name_chooses_the_format(report):
    assert report("-o", "picture.PNG").exit_code == 0
    assert Image.open("picture.PNG").format == "PNG"


@pytest.mark.parametrize(
    ("name", "message"), [("a <b>.c", "must end in"), ("no/a.html", "no folder")]
)
def test_a_bad_name_is_refused(report, name, message):
    result = report("-o", name)
    assert result.exit_code == 2 and message in result.output
