import os
import subprocess
import sys

import atlaslab as al


def test_after_warming_a_verb_loads_its_analysis_and_compiles_none():
    atlaslab = [sys.executable, "-m", "atlaslab"]
    subprocess.run([*atlaslab, "warm"], check=True)
    command = [*atlaslab, "cgra", al.examples.path("fir"), "--", "64"]
    said = subprocess.check_output(command, text=True, env=os.environ | {"NUMBA_DEBUG_CACHE": "1"})
    assert "data loaded" in said and "data saved" not in said
