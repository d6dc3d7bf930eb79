"""Properties of whole generated programs."""

import tempfile

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import atlaslab as al
from tests.kernels.properties import assert_well_formed
from tests.trace.oracles import assert_exact, assert_lines_equal_gcov, native, write
from tests.trace.programs import programs

# Each example is built three times, so there are few, and a failure is not shrunk.
few = settings(max_examples=max(12, settings().max_examples // 10), phases=[Phase.generate])


@few
@given(programs())
def test_line_counts_equal_gcov(text):
    with tempfile.TemporaryDirectory() as folder:
        run, _ = assert_lines_equal_gcov(write(folder, text))
        assert_exact(run)
        assert_well_formed(run)


@few
@given(programs(), st.integers(1, 3))
def test_decoding_reproduces_the_block_sequence(text, opt):
    with tempfile.TemporaryDirectory() as folder:
        source = write(folder, text)
        run = al.load(source, opt=opt).run()
        assert (run.exit_code, run.stdout) == native(source)
        assert_exact(run)
        assert_well_formed(run)
