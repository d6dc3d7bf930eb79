"""The figures, on programs whose graphs and counts can be read off their text."""

import re
from xml.etree import ElementTree

import pytest

import atlaslab as al
from atlaslab.course import draw_dominators, draw_paths, draw_pipeline
from atlaslab.course.figures.flowchart import Flowchart
from atlaslab.course.figures.paths import listed_paths

SOURCE = """\
#include <stdio.h>
volatile int sink;
int a[1000];
void fizz(void) {
    for (int n = 0; n < 1200; n++) {
        if (n % 2 == 0) sink++;
        if (n % 4 == 0) sink++;
        if (n == 7) puts("<b>rare</b>");
    }
}
void tangle(int odd) {
    int left = 20;
    if (odd) goto second;
first:
    sink += 2;
second:
    if (--left) goto first;
}
__attribute__((noinline)) void echo(int gain) {
    for (int i = 2; i < 1000; i++)
        a[i] = a[i - 2] * gain + 1;
}
int main(int argc, char **argv) {
    fizz();
    tangle(0);
    echo(argc);
}
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    file = tmp_path_factory.mktemp("figures") / "lecture.c"
    file.write_text(SOURCE)
    return file


@pytest.fixture(scope="module")
def run(source):
    return al.load(source, opt=0).run()


def words(drawing):
    return [each.text for each in ElementTree.fromstring(drawing.svg).findall(".//{*}text")]


def test_dominators_tell_a_natural_loop_from_an_irreducible_one(run):
    assert draw_dominators(run, "fizz").notes[1:] == ("Blue: 1 back edge and 1 natural loop.",)
    # The second way in was never taken, and counts all the same.
    _, natural, tangled = draw_dominators(run, "tangle").notes
    assert "no back edge" in natural
    assert set(re.findall("first|second", tangled)) == {"first", "second"}


def test_a_path_s_additions_sum_to_its_number_and_it_has_its_count(run):
    rows, total = listed_paths(Flowchart(run, "fizz"))
    assert len(rows) == total == len({(row.end, row.number) for row in rows})
    assert all(sum(row.additions) == row.number for row in rows)
    # From the entry, four ways past the first two tests, and on from the call.
    round_again = sorted(row.times for row in rows if row.end == "on reaching for.cond")
    assert round_again == [0, 1, 1, 300, 300, 599]
    assert sorted(row.times for row in rows if "call" in row.end) == [0, 0, 0, 1]
    assert "Of 11 paths, 7 ran." in draw_paths(run, "fizz").notes


def test_a_pipeline_has_its_bounds_and_each_operation_of_each_iteration(source):
    kernels = al.find_kernels(al.load(source).run())
    [echo] = [kernel for kernel in kernels if kernel.function == "echo"]
    mapping = al.map_to_cgra(echo, al.Cgra(2, 2, latencies={"multiply": 5}))
    drawing = draw_pipeline(mapping)
    # A load, the multiplication, an addition and a store, over a distance of two.
    assert any(note.startswith("RecMII = 4:") for note in drawing.notes)
    assert any(note.startswith("ResMII = ") for note in drawing.notes)
    shown = words(drawing)
    assert {"prologue", "steady state", "epilogue"} <= set(shown)
    assert shown.count("store") == sum(word.startswith("iteration") for word in shown) > 2
    assert "RecMII 4" in (still := al.animate(mapping, simulate=False).to_svg())
    assert ">d=2<" in still


def test_saving_and_refusals(run, tmp_path):
    drawing = draw_paths(run, "tangle")
    assert drawing.save(tmp_path / "paths.PNG").read_bytes().startswith(b"\x89PNG")
    assert drawing.save(tmp_path / "paths.svg").read_text() == drawing.svg
    for attempt, message in [
        (lambda: drawing.save(tmp_path / "paths.doc"), "End the name"),
        (lambda: draw_paths(run, "buzz"), "no function 'buzz'. Choose from: .*fizz"),
        (lambda: draw_dominators("lecture.c"), "Pass a run"),
        (lambda: draw_pipeline(run), "a loop's mapping"),
    ]:
        with pytest.raises(al.AtlasError, match=message):
            attempt()
