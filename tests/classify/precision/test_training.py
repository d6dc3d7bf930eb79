import sys

import numpy as np
import pytest
import torch
from torch import nn

import atlaslab as al
from atlaslab.classify.precision.layers import Narrowed, rounded


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


def network():
    return nn.Sequential(nn.Linear(64, 24), nn.ReLU(), nn.Linear(24, 10))


def test_rounding_leaves_as_many_levels_as_the_bits_hold():
    values = torch.linspace(-1, 1, 10001)
    assert [len(rounded(values, bits).unique()) for bits in (2, 4, 8)] == [3, 15, 255]
    small = torch.cat([torch.ones(1), torch.full((20000,), 0.01)])
    assert rounded(small, 4)[1:].sum() == 0
    assert rounded(small, 4, at_random=True)[1:].mean() == pytest.approx(0.01, rel=0.1)


def test_a_narrow_layer_rounds_its_weights_inputs_and_gradients():
    layer, x = nn.Linear(5, 3), torch.randn(4, 5)
    out = Narrowed(layer, 3)(x)
    assert torch.allclose(out, rounded(x, 3) @ rounded(layer.weight, 3).T + layer.bias, atol=1e-6)
    out.backward(torch.tensor([[3.0, 0.5, 1.2]]).expand(4, 3))
    assert torch.allclose(layer.bias.grad, layer.bias.grad.round(), atol=1e-5)
    assert torch.equal(Narrowed(layer)(x), nn.functional.linear(x, layer.weight, layer.bias))


def test_chosen_widths_are_narrow_and_learn_as_well():
    model = network()
    before, state = model[0].weight.clone(), torch.get_rng_state()
    training = al.tune_precision(model, epochs=6, compare=[2, 32])
    assert torch.equal(model[0].weight, before) and torch.equal(torch.get_rng_state(), state)
    assert training.accuracy > training.compared[32].accuracy - 0.03 > 0.88
    assert training.compared[2].accuracy < 0.7 and training.compute < 0.15
    assert {each.epoch for each in training.candidates} == {1, 4}
    passed = [(each.epoch, each.bits) for each in training.candidates if each.passed]
    assert (4, training.bits) in passed and len(passed) < len(training.candidates)


def test_divergence_goes_back_to_the_checkpoint_with_more_bits():
    # Every candidate passes, so the engine chooses 2 bits.
    training = al.tune_precision("digits", epochs=12, agreement=-1, tolerance=1e9, compare=())
    at = next(n for n, epoch in enumerate(training.epochs) if epoch.undone)
    again = next(e for e in training.epochs[at:] if not e.undone)
    assert again.number == training.epochs[at].number and training.rollbacks
    assert min(again.bits.values()) > min(training.epochs[at].bits.values())
    assert [epoch.number for epoch in training.kept] == list(range(1, 13))


def test_widths_by_hand_may_differ_by_layer_and_epoch():
    def tuned():
        return al.tune_precision(
            network(), bits=lambda epoch: {"0": 4 * epoch}, epochs=2, compare=()
        )

    training = tuned()
    assert [e.bits for e in training.epochs] == [{"0": 4, "2": 32}, {"0": 8, "2": 32}]
    assert training.compute == pytest.approx(
        (64 * 24 * (16 + 64) / 2 / 1024 + 240) / (64 * 24 + 240)
    )
    assert list(training.to_pandas()["bits 0"]) == [4, 8]
    torch.manual_seed(0)
    assert tuned().epochs == training.epochs


def test_convolutions_regression_and_datasets():
    x = np.random.default_rng(0).normal(size=(200, 1, 6))
    data = torch.utils.data.TensorDataset(torch.tensor(x), torch.tensor(x.sum(axis=(1, 2))))
    model = nn.Sequential(nn.Conv1d(1, 2, 3), nn.BatchNorm1d(2), nn.Flatten(), nn.Linear(8, 1))
    training = al.tune_precision(model, data=data, epochs=4, every=2, batch=8)
    assert training.accuracy is None and training.loss < 1
    assert training.layers["0"].products == 2 * 3 * 4
    assert "Validation loss" in training._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bits": 1}, "from 2 to 32"),
        ({"bits": {"first": 8}}, "Choose from '0', '2'"),
        ({"data": (np.zeros((9, 3)), np.zeros(9, int))}, "does not fit"),
        ({"data": (np.zeros((9, 64)), np.zeros(8))}, "9 inputs and 8 targets"),
        ({"data": 7}, "cannot be read"),
        ({"loss": "mse"}, "Give a function"),
        ({"optimizer": "sgd"}, "optimiser of its own"),
        ({"seed": "a"}, "seed is"),
        ({"epochs": 0}, "epochs is 0"),
        ({"error": 0.1}, "For a model it takes data"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(al.AtlasError, match=message):
        al.tune_precision(network(), **options)


def test_a_missing_torch_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(al.AtlasError, match="pip install torch"):
        al.tune_precision("digits")
