from hypothesis import given
from hypothesis import strategies as st

from atlaslab.views.panes.syntax import highlight_source

pieces = st.sampled_from(["/*", "*/", "//", '"', "'", "\\", "#if 0", "{", "}", "int x", "\t", "é"])


@given(st.lists(st.lists(pieces, max_size=5).map("".join), max_size=12), st.integers(0, 12))
def test_highlighting_keeps_every_line_as_it_is(lines, start):
    shown = highlight_source(lines, start, start + 5)
    assert ["".join(text for _, text in line) for line in shown] == lines[start : start + 5]


def test_a_page_may_start_inside_a_comment():
    lines = ["int a; /* one", "for two", "three */ for"]
    assert highlight_source(lines, 1, 3) == [
        [("comment", "for two")],
        [("comment", "three */"), ("", " "), ("keyword", "for")],
    ]
