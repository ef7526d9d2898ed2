"""The first paper's experiments measure what they say, on a user's recordings too."""

import json

import numpy as np
import pytest
import torch

from bench import labelled
from bench.ae_dcst import classifier, published
from bench.ae_dcst.__main__ import main
from bench.ae_dcst.coders import NetworkCoder
from bench.ae_dcst.costs import costs
from bench.ae_dcst.methods import ABLATIONS, PAPERS, PROPOSED
from bench.ae_dcst.network import tensor, trained
from bench.ae_dcst.transforms import HadamardPerceptron
from vibzip import InputError
from vibzip.model import synthetic
from vibzip.model.metrics import prdn

SIGNAL = synthetic.gearbox(25_600)
SIGNAL /= np.abs(SIGNAL).max()


def windows(block):
    return np.lib.stride_tricks.sliding_window_view(SIGNAL, block)[::7].copy()


def started(method):
    return method.network(windows(method.network.block), **method.options)


def test_every_network_has_the_parameters_and_macs_of_the_papers_table_4():
    found = {name: (cost.parameters, cost.macs) for name, cost in costs()}
    assert {name: found[name] for name in published.COSTS} == published.COSTS


@pytest.mark.parametrize("method", PAPERS + ABLATIONS, ids=lambda method: method.name)
def test_every_network_starts_as_a_fair_coder_and_keeps_to_its_bits(method):
    network = started(method).requires_grad_(False)
    returned = NetworkCoder(network)(SIGNAL[:-5], 3.3)
    assert 3.2 < 8 * returned.size / len(SIGNAL) <= 3.3
    assert prdn(SIGNAL[:-5], returned.samples) < 25


@pytest.mark.parametrize("method", PAPERS + ABLATIONS, ids=lambda method: method.name)
def test_every_trainable_parameter_learns(method):
    network = started(method)
    learning = [each for each in network.parameters() if each.requires_grad]
    assert bool(learning) == (method.name not in ("Standard DCST", "No learning"))
    if learning:
        network.loss(tensor(windows(network.block))).backward()
        assert all(each.grad.abs().max() > 0 for each in learning)


def test_training_keeps_the_best_weights_and_not_the_last(monkeypatch):
    monkeypatch.setattr("vibzip.host.training.descent.EPOCHS", 10)
    rows = windows(HadamardPerceptron.block)
    check, start = tensor(rows), HadamardPerceptron(rows).error(tensor(rows))
    assert trained(HadamardPerceptron(rows), lambda n: rows[:n], check).error(check) < 0.95 * start

    class Misled(HadamardPerceptron):
        def loss(self, blocks):
            return -self.error(blocks)

    assert trained(Misled(rows), lambda n: rows[:n], check).error(check) == start


def test_no_sample_is_both_learned_and_tested():
    signal = classifier.Labelled(np.arange(10_000), 0)
    assert signal.training.max() + 1 == signal.test.min() == 7000


def test_the_classifier_does_not_hear_the_level():
    rows, untrained = tensor(windows(classifier.WINDOW)[:8]), classifier.Classifier(3).eval()
    torch.testing.assert_close(untrained(rows), untrained(0.001 * rows + 0.002), atol=1e-4, rtol=0)


def save(folder, name, samples):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    np.save(folder / name, samples)


@pytest.mark.slow
def test_the_command_takes_a_folder_of_labelled_recordings(tmp_path, capsys):
    rig, hum = tmp_path / "rig", 0.5 * np.sin(0.3 * np.arange(12_800))
    for seed, speed in enumerate(["20 Hz", "30 Hz"]):
        save(rig, f"{speed}/sound.npy", synthetic.gearbox(12_800, seed))
        save(rig, f"{speed}/humming.npy", synthetic.gearbox(12_800, seed + 2) + hum)
    options = ["--rate=12800", "--healthy=sound", f"-o{tmp_path}", f"--json={tmp_path}/all.json"]
    main([str(rig), *options, "--jobs=1", "--only=DCST, ξ = 0.4", "--only=no model"])

    assert "| Originals | 100.0 |" in capsys.readouterr().out
    found = json.loads((tmp_path / "all.json").read_text())
    assert found["shared"]["rig"]["`mdct`, default, no model"]["accuracy"] == 100
    assert found["other"]["rig"][PROPOSED.name]["cr"] == pytest.approx(32 / 3.3, rel=0.02)
    assert len(list(tmp_path.glob("ae-*.png"))) == 3


def test_a_folder_starts_with_the_healthy_run_of_its_first_condition(tmp_path):
    for name in ("b/chip", "b/healthy", "a/healthy", "a/chip", "a/.hidden"):
        save(tmp_path, f"{name}.npy", SIGNAL)
    (tmp_path / "README.md").write_text("Our rig")
    dataset = labelled.from_folder(tmp_path, None, 5000, "healthy")
    expected = [("healthy", "a"), ("chip", "a"), ("healthy", "b"), ("chip", "b")]
    assert [run[:2] for run in dataset.runs] == expected


@pytest.mark.parametrize(
    ("name", "samples", "rate", "message"),
    [
        ("chip", SIGNAL, 5000, "give --healthy one of chip"),
        ("healthy", SIGNAL, None, "give it with --rate"),
        ("healthy", SIGNAL.reshape(-1, 2), 5000, "choose one with --channel"),
        ("healthy", SIGNAL[:5000], 5000, "at least 12800"),
        ("rig/a/healthy", SIGNAL, 5000, "lies too deep"),
        ("healthy", 0 * SIGNAL, 5000, "is constant"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(name, samples, rate, message, tmp_path):
    save(tmp_path, f"{name}.npy", samples)
    with pytest.raises(InputError, match=message):
        labelled.from_folder(tmp_path, None, rate, "healthy")
