import subprocess
import sys

CALLEE = """from atlaslab.trace.compiled import internal
FACTOR = {}
@internal
def scaled(x):
    return x {} FACTOR
"""
CALLER = """import sys
from atlaslab.trace.compiled import compiled
from callee import scaled
@compiled
def total(x):
    return scaled(x) + 1
print(total(10), len(total.stats.cache_hits), "scipy.linalg" in sys.modules)
"""


def test_compiled_code_is_kept_until_anything_inside_it_changes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)

    def printed(factor, operator):
        (tmp_path / "callee.py").write_text(CALLEE.format(factor, operator))
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert printed(2, "*")[:2] == ["21", "0"]
    assert printed(2, "*") == ["21", "1", "False"]
    assert printed(3, "*")[:2] == ["31", "0"]
    assert printed(3, "+")[:2] == ["14", "0"]
