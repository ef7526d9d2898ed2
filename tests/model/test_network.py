import numpy as np
import pytest
import torch

from vibzip.model import synthetic
from vibzip.model.codecs import network
from vibzip.model.codecs.weights import jpeg_scales, starting_weights


@pytest.fixture(scope="module")
def blocks():
    samples = synthetic.gearbox(80 * 300)
    return (samples / np.abs(samples).max()).reshape(-1, 80)


def test_it_has_the_parameters_of_the_papers_table_4(blocks):
    model = network.AEDCST(starting_weights(blocks, 0.4))
    assert sum(parameter.numel() for parameter in model.parameters()) == 10_512


def test_scales_start_as_the_jpeg_table_in_zig_zag_order():
    assert jpeg_scales()[:10].tolist() == [16, 11, 12, 14, 12, 10, 16, 14, 13, 14]
    assert jpeg_scales()[-3:].tolist() == [101, 103, 99]


def test_torch_and_numpy_agree_and_every_parameter_learns(blocks):
    weights = starting_weights(blocks, 0.4)
    model, batch = network.AEDCST(weights), torch.tensor(blocks, dtype=torch.float32)
    output = model.decode(latent := model.encode(batch))
    assert (latent == 0).float().mean() == pytest.approx(0.4, abs=0.001)
    difference = output.detach().numpy() - weights.output(weights.latent(blocks))
    assert np.median(np.abs(difference)) < 1e-6
    model.loss(batch).backward()
    assert all(parameter.grad.abs().max() > 0 for parameter in model.parameters())


def test_hard_threshold_is_equation_19():
    q, t = torch.linspace(-2, 2, 41), torch.tensor(0.75)
    soft = q.sign() * (q.abs() - t).relu()
    torch.testing.assert_close(network.hard_threshold(q, t), soft + t * soft.sign())


def test_sparsity_penalty_of_an_even_latent():
    gamma, activity = 0.0001, 1 / 64
    each = gamma * np.log(gamma / activity) + (1 - gamma) * np.log((1 - gamma) / (1 - activity))
    assert network.sparsity_penalty(torch.ones(3, 64)).item() == pytest.approx(64 * each, rel=1e-4)
