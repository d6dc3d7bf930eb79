import codecs
import json

from click.testing import CliRunner

from atlaslab.cli import main
from atlaslab.tune.knowledge import KnowledgeBase, Measurement
from tests.tune.knowledge.test_base import GEMM
from tests.tune.knowledge.test_plan import PIPELINE


def atlaslab(*words):
    return CliRunner().invoke(main, list(map(str, words)))


def test_show_and_model(tmp_path):
    file = ("--knowledge", tmp_path / "k.db")
    assert "0 measurements" in atlaslab("knowledge", "show", *file).stdout
    timings = [Measurement(sizes={"n": n}, seconds=1e-9 * n**3) for n in (10, 20, 40, 80)]
    KnowledgeBase(file[1]).record(GEMM, "gemm", [*timings, Measurement("tiled", {"n": 80}, 128e-6)])
    assert "4.00×  gemm: tiled at n=80" in atlaslab("knowledge", "show", *file).stdout
    listed = json.loads(atlaslab("knowledge", "show", "--json", *file).stdout)
    assert [row["sizes"]["n"] for row in listed] == [10, 20, 40, 80, 80]
    seconds, unit, basis = atlaslab("knowledge", "model", "gemm", "n=200", *file).stdout.split()[
        -3:
    ]
    assert (round(float(seconds)), unit, basis) == (8, "ms,", "modelled")
    answer = json.loads(atlaslab("knowledge", "model", "gemm", "n=200", "--json", *file).stdout)
    assert (answer["sizes"], round(answer["modelled_seconds"], 3)) == (["n"], 0.008)
    assert "NAME=NUMBER" in atlaslab("knowledge", "model", "gemm", "n", *file).stderr
    assert "has not been timed" in atlaslab("knowledge", "model", "gemv", *file).stderr


def test_learn(tmp_path):
    words = ["knowledge", "learn", PIPELINE, "--knowledge", tmp_path / "k.db", "--samples", 3]
    assert "SizeModel of square" in atlaslab(*words, "-k", 2, "--", 48).stdout
    assert "no kernel 99" in atlaslab(*words, "-k", 99).stderr


def test_predict_on_a_described_machine(tmp_path):
    def predicted(ghz):
        text = json.dumps({"ghz": ghz}, indent=1).replace("\n", "\r\n")
        (tmp_path / "m.json").write_bytes(codecs.BOM_UTF8 + text.encode())
        done = atlaslab(
            "knowledge", "predict", PIPELINE, "--machine", tmp_path / "m.json", "--json"
        )
        return json.loads(done.stdout)["parts"]["core"]

    assert predicted(1) == 2 * predicted(2)
    text = atlaslab("knowledge", "predict", PIPELINE, "--machine", tmp_path / "m.json").stdout
    assert text.startswith("Modelled cost of pipeline.c on a described machine")
