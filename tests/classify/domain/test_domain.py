import subprocess
import sys

import numpy as np
import pytest

import atlaslab as al
from atlaslab.classify.domain import DOMAINS, corpus, features, fitting, models, train


@pytest.mark.parametrize(
    ("example", "domains"),
    [
        ("matmul", {"BLAS", "linear-algebra kernels"}),
        ("editdistance", {"medley"}),
        ("sorts", {"medley"}),
    ],
)
def test_examples_that_were_not_trained_on(example, domains):
    domain = al.find_domain(al.load(al.examples.path(example)).run())
    assert domain.name in domains and set(domain.probabilities) == set(DOMAINS)
    assert domain.to_pandas().probability.sum() == pytest.approx(1)


@pytest.mark.parametrize("folder", corpus.FOLDERS)
def test_the_shipped_model_still_fits_the_features(folder):
    # A training program, at a size and in a style that training did not use.
    *_, file = (file for file in corpus.programs() if file.parent.name == folder)
    domain = al.find_domain(al.load(file).run(115, 8))
    assert domain.name == DOMAINS[corpus.FOLDERS.index(folder)]


def test_a_saved_run_is_judged_without_torch_or_scikit_learn(tmp_path):
    run = al.load(al.examples.path("matmul")).run(40)
    run.save(tmp_path / "run.atlas")
    script = (
        "import sys; sys.modules.update(torch=None, sklearn=None); import atlaslab as al;"
        "print(al.find_domain(al.open('run.atlas')))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.strip() == repr(al.find_domain(run))
    assert models.FILE.stat().st_size < 500_000


def test_a_tiny_run_gets_finite_probabilities(tmp_path):
    (tmp_path / "tiny.c").write_text("int main(void) { return 0; }")
    assert 0 < al.find_domain(al.load(tmp_path / "tiny.c").run()).probability <= 1
    with pytest.raises(al.AtlasError, match="needs a run"):
        al.find_domain(None)


def made_up(programs=24):
    """Each domain raises one feature."""
    random, domains = np.random.default_rng(0), np.arange(programs) * 6 // programs
    sequences = random.uniform(size=(programs, features.LENGTH, len(features.FEATURES)))
    sequences[np.arange(programs), :, domains] += 3
    return corpus.Samples(sequences, domains, np.array([f"p{n // 2}-{n}" for n in range(programs)]))


def test_the_lstm_learns_and_runs_in_numpy_as_in_torch():
    import torch

    samples = made_up()
    model = fitting.fit_lstm(samples, epochs=15)
    found = models.probabilities(model, samples.sequences)
    assert np.array_equal(found.argmax(axis=1), samples.domains)
    lstm = torch.nn.LSTM(len(features.FEATURES), 128, batch_first=True)
    weights = model["input"], model["recurrent"], model["gate_bias"], 0 * model["gate_bias"]
    lstm.load_state_dict(dict(zip(lstm.state_dict(), map(torch.tensor, weights), strict=True)))
    rows = torch.tensor(models.standardised(model, samples.sequences), dtype=torch.float32)
    scores = lstm(rows)[0][:, -1].detach().numpy() @ model["weights"].T + model["bias"]
    assert found == pytest.approx(torch.tensor(scores).softmax(1).numpy(), abs=1e-4)


def test_retraining_keeps_the_model_that_is_better_on_programs_held_out(tmp_path, monkeypatch):
    def fit_wrongly(samples):
        return fitting.fit_baseline(samples._replace(domains=5 - samples.domains))

    samples = made_up()
    monkeypatch.setattr(train, "MODELS", {"wrong": fit_wrongly, "right": fitting.fit_baseline})
    train.retrain(samples, tmp_path / "model")
    with np.load(tmp_path / "model", allow_pickle=False) as saved:
        found = models.probabilities(dict(saved), samples.sequences)
    assert np.array_equal(found.argmax(axis=1), samples.domains)


def test_no_run_of_a_group_that_is_left_out_is_trained_on():
    samples, seen = made_up(), []

    def fit(kept):
        seen.append(set(samples.algorithms) - set(kept.algorithms))
        return fitting.fit_baseline(kept)

    train.held_out(fit, samples, samples.algorithms)
    assert seen == [{name} for name in sorted(set(samples.algorithms))]
