import zipfile
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import atlaslab as al
from atlaslab.classify.labels import CLASSES, UNKNOWN, corpus, training
from atlaslab.classify.labels.features.patterns import CONDITIONS
from atlaslab.classify.labels.model import SHIPPED, shipped

HERE = Path(__file__).parent


@cache
def histograms():
    return al.load(HERE / "histograms.c").run()


def test_a_users_class_is_learnt_beside_the_others(tmp_path):
    kernels = {kernel.function: kernel for kernel in al.find_kernels(histograms())}
    assert al.label(kernels["unmarked"]).name == UNKNOWN
    al.train_labels(al.find_regions(histograms())[:2]).save(tmp_path / "my model")
    assert al.label(kernels["unmarked"], tmp_path / "my model").name == "Histogram"
    assert al.label(kernels["main"], tmp_path / "my model").name == "RandInit"


def test_what_cannot_be_learnt_from():
    with pytest.raises(al.AtlasError, match="'Straight' holds no loop"):
        al.train_labels(histograms())
    with pytest.raises(al.AtlasError, match="No marks ran"):
        al.train_labels(al.load(HERE / "classes.c").run())
    with pytest.raises(al.AtlasError, match="runs or marked regions"):
        al.train_labels("histograms.c")


def test_the_shipped_examples_are_those_of_the_corpus():
    """If this fails, run `python -m atlaslab.classify.labels`."""
    setting, kept = corpus.SETTINGS[0], corpus.bundled_examples()
    run = al.load(al.examples.data("corpus") / "iir.c", flags=setting.flags, opt=setting.opt).run()
    rows = {(each.implementation, *each.features.values()) for each in kept}
    fresh = corpus.corpus_examples([run])
    assert len(fresh) > 20
    assert tuple(fresh[0].features) == tuple(kept[0].features) == shipped().features
    for each in fresh:
        assert (each.implementation, *np.float16([*each.features.values()]).tolist()) in rows


def test_each_class_has_many_implementations_and_no_fold_parts_one():
    examples = corpus.bundled_examples()
    counts = Counter(name for name, _ in {each[:2] for each in examples})
    assert set(counts) == {*CLASSES, UNKNOWN}
    assert min(counts.values()) >= 15
    for sides in training.folds(examples):
        train, test = ({examples[at].implementation for at in side} for side in sides)
        assert test
        assert not train & test


def test_patterns_name_real_features():
    named = {feature for _, present, absent in CONDITIONS for feature in present | absent}
    assert named <= set(shipped().features)


def test_a_model_of_version_1_opens():
    model = al.LabelModel.open(HERE / "version1.npz")
    assert model.classes == ("Busy", UNKNOWN)
    assert {each.name for each in al.label(al.find_kernels(histograms()), model)} == {"Busy"}


def test_bad_models_are_refused(tmp_path):
    with np.load(SHIPPED) as saved:
        good = dict(saved)
    changes = {
        "format 2": {"version": 2},
        "is damaged": {"hidden": good["hidden"][1:]},
        "not a label model": {"classes": np.array([print], object)},
    }
    for words, change in changes.items():
        np.savez(tmp_path / "bad.npz", **good | change)
        with pytest.raises(al.AtlasError, match=words):
            al.LabelModel.open(tmp_path / "bad.npz")
    for content in (b"", b"text", SHIPPED.read_bytes()[:999]):
        (tmp_path / "bad.npz").write_bytes(content)
        with pytest.raises(al.AtlasError, match="not a label model"):
            al.LabelModel.open(tmp_path / "bad.npz")
    with zipfile.ZipFile(tmp_path / "bad.npz", "w") as archive:
        archive.writestr("version.npy", b"\x93NUMPY\x01\x00\x04\x00{'(\n")
    with pytest.raises(al.AtlasError, match="not a label model"):
        al.LabelModel.open(tmp_path / "bad.npz")
    with pytest.raises(al.AtlasError, match="Cannot open"):
        al.LabelModel.open(tmp_path / "absent.npz")
    with pytest.raises(al.AtlasError, match="Cannot write"):
        shipped().save(tmp_path / "absent" / "model.npz")
    np.savez(tmp_path / "old.npz", **good | {"features": ["gone", *good["features"][1:]]})
    with pytest.raises(al.AtlasError, match="Train it again"):
        al.label(al.find_kernels(histograms()), tmp_path / "old.npz")
