import numpy as np
import pytest

from vibzip.host.codecs.sparse.bases import dct
from vibzip.host.codecs.sparse.lap_cbcs import GROUP, _Model, lap_cbcs, learn_prior
from vibzip.host.codecs.sparse.recovery import View, energy
from vibzip.model.errors import InputError

BASIS = dct(32)
MATRIX = np.random.default_rng(0).standard_normal((12, 32))


def blocks_of(atoms, count, seed=1):
    return np.random.default_rng(seed).standard_normal((count, len(atoms))) @ BASIS.T[atoms]


def error(blocks, recovery):
    return np.sqrt(energy(blocks - recovery.blocks) / energy(blocks))


@pytest.mark.parametrize("count", [20, GROUP, GROUP + 1, 2000])
def test_finds_a_shared_support(count):
    blocks = blocks_of([2, 3, 11, 20], count)
    assert error(blocks, lap_cbcs(BASIS, MATRIX, blocks @ MATRIX.T)) < 0.05


def test_follows_a_changing_spectrum_from_a_wrong_prior():
    supports = np.arange(16).reshape(4, 4) * 2
    blocks = np.vstack([blocks_of(atoms, GROUP) for atoms in supports])
    prior = learn_prior(BASIS, blocks_of([1, 5], 100) + 0.05 * blocks_of(range(32), 100, 2))
    measurements = blocks @ MATRIX.T
    assert error(blocks, lap_cbcs(BASIS, MATRIX, measurements, prior=prior)) < 0.1
    assert error(blocks, lap_cbcs(BASIS, MATRIX, measurements, prior=prior, group=512)) > 0.3


def test_stands_still_where_equation_18_does():
    """With the paper's own λ and Σ, at the level that the iteration restores."""
    tasks = 40
    view = View.of(MATRIX, blocks_of(range(32), tasks) @ MATRIX.T / 6)
    model = _Model(BASIS, view)
    moments = view.values.T @ view.values / tasks
    [found] = model.fit(model.start(None), moments[None], np.array([tasks]), np.zeros(1), 2000)
    gamma, noise = found[:-2], np.diag(found[-2:] @ model.diagonals)
    weighted = model.theta.T @ np.linalg.inv(noise)
    sigma = np.linalg.inv(weighted @ model.theta + np.diag(1 / gamma))
    mu = sigma @ weighted @ view.values.T * np.sqrt(1 + 62 / tasks / 12)
    second_moments = (np.square(mu) + np.diag(sigma)[:, None]).sum(axis=1)
    rate = 62 / (found @ model.energies)
    updated = (np.sqrt(tasks**2 + 4 * rate * second_moments) - tasks) / (2 * rate)
    np.testing.assert_allclose(updated, gamma, atol=1e-5 * gamma.max())


def test_estimates_the_noise_and_keeps_to_its_floor():
    blocks = blocks_of([2, 3, 11], GROUP)
    noisy = blocks @ MATRIX.T + np.random.default_rng(2).normal(0, 0.2, (GROUP, 12))
    estimated = lap_cbcs(BASIS, MATRIX, noisy, iterations=200)
    assert estimated.noise_variance == pytest.approx(0.04, rel=0.25)
    floored = lap_cbcs(BASIS, MATRIX, noisy, 0.5)
    assert floored.noise_variance == pytest.approx(0.5)
    assert energy(floored.blocks) < 0.95 * energy(estimated.blocks)


@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_the_posterior_knows_its_error(noise):
    rng = np.random.default_rng(3)
    blocks = (rng.standard_normal((1024, 32)) * 0.85 ** np.arange(32)) @ BASIS.T
    measurements = blocks @ MATRIX.T + rng.normal(0, noise, (1024, 12))
    found = lap_cbcs(BASIS, MATRIX, measurements, noise**2, prior=learn_prior(BASIS, blocks))
    assert found.error_energy == pytest.approx(energy(blocks - found.blocks), rel=0.2)


def test_one_block_leans_on_the_prior():
    block = blocks_of(range(8), 1)
    prior = learn_prior(BASIS, blocks_of(range(8), 200, 2))
    assert error(block, lap_cbcs(BASIS, MATRIX, block @ MATRIX.T, prior=prior)) < 0.1
    assert 0.3 < error(block, lap_cbcs(BASIS, MATRIX, block @ MATRIX.T)) < 1.2


def test_a_silent_group_stays_silent_beside_a_loud_one():
    blocks = np.vstack([np.zeros((GROUP, 32)), blocks_of([4, 9], GROUP)])
    found = lap_cbcs(BASIS, MATRIX, blocks @ MATRIX.T, 1e-4)
    assert not found.blocks[:GROUP].any()
    assert error(blocks, found) < 0.02


def test_refuses_measurements_of_another_matrix():
    with pytest.raises(InputError, match="12 rows"):
        lap_cbcs(BASIS, MATRIX, np.ones((5, 11)))
