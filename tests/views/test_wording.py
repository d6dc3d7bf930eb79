import xml.etree.ElementTree as ET

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.views.markup import tag
from atlaslab.views.wording import clip, compact


@pytest.mark.parametrize(
    ("count", "text"),
    [(0, "0"), (999, "999"), (1000, "1K"), (999_600, "1M"), (1_234_567, "1.23M"), (2**40, "1.1T")],
)
def test_compact(count, text):
    assert compact(count) == text


@given(st.text(st.characters() | st.sampled_from("<>&\"'\x00\x1b\ud800")))
def test_any_clipped_text_stays_text_in_markup(text):
    shown = clip(text, 40)
    element = ET.fromstring(tag("g", tag("text", shown, data_name=shown)))[0]
    assert (element.text or "", element.get("data-name"), len(element)) == (shown, shown, 0)
