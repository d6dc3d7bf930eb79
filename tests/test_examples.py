import subprocess

import pytest

from atlaslab import examples
from atlaslab.errors import AtlasError
from atlaslab.toolchain import compile_sources
from tests.toolchain.helpers import executable, run

CHECKED = ["gcc", "-Wall", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
KNOWN = {
    "sieve": ("1000", "168 primes"),
    "nqueens": ("8", "checksum 92 "),
    "interpreter": ("10", "checksum 67 "),  # 0 + 1 + 7 + 2 + 5 + 8 + 16 + 3 + 19 + 6
    "sorts": ("1000", "0 disagreements"),
    "lz": ("100000", " 0 disagreements"),
}


@pytest.mark.parametrize("name", examples.names())
def test_an_example_is_well_defined_and_follows_its_arguments(name, tmp_path):
    checked, ours = tmp_path / name, executable(compile_sources(examples.path(name)))
    run(*CHECKED, examples.path(name), "-o", checked, "-lm")
    size, fact = KNOWN.get(name, ("60", "checksum"))
    inputs = [(size,), (size, "7"), ("5", "7")]
    outputs = [run(ours, *args) for args in inputs]
    assert outputs == [
        run(checked, *args, env={"ASAN_OPTIONS": "detect_leaks=0"}) for args in inputs
    ]
    assert fact in outputs[0] and len(set(outputs)) == 3
    assert subprocess.run([ours, "-1"], capture_output=True).returncode == 2


def test_the_catalog():
    table = examples.catalog().to_pandas()
    assert list(table.index) == examples.names() and len(table) >= 12
    assert table.arguments.str.startswith("[size [seed]]. The size is").all()
    assert "blur          Box blur" in repr(examples)
    assert "Conway&#x27;s" in examples._repr_html_()
    assert examples.path("Blur.c") == table.path["blur"]
    with pytest.raises(AtlasError, match="Did you mean 'sieve'"):
        examples.path("seive")
