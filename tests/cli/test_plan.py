import json

from tests.cli.test_knowledge import PIPELINE, atlaslab


def test_plan(tmp_path):
    (tmp_path / "slow.json").write_text('{"ghz": 0.01}')
    words = ["plan", PIPELINE, "--no-knowledge", "--machine", tmp_path / "slow.json", "--no-cgra"]
    found = json.loads(atlaslab(*words, "-g", "start_seconds=0", "--json").stdout)
    assert [line["on"] for line in found["plan"][:4]] == ["cpu", "gpu", "gpu", "cpu"]
    assert "1.00×, modelled" in atlaslab(*words, "--no-gpu").stdout
    assert "A GPU has no 'speed'" in atlaslab(*words, "-g", "speed=3").stderr
