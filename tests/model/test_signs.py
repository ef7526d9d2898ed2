from dataclasses import replace

import numpy as np
import pytest

from vibzip.model.codecs import cs
from vibzip.model.dsp import signs
from vibzip.model.errors import InputError
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.stream.scaling import to_counts
from vibzip.sim.stimuli import usual_model


def test_the_lfsr_is_maximal():
    period = 2**16 - 1
    assert signs.advance(1, period) == 1
    assert all(signs.advance(1, period // prime) != 1 for prime in (3, 5, 17, 257))


def test_a_column_is_the_lfsr_from_its_own_start():
    state = signs.advance(0xACE1, 5 * signs.STRIDE)
    column = [1 - 2 * (signs.advance(state, row) & 1) for row in range(40)]
    assert signs.matrix(0xACE1, 40, 32)[:, 5].tolist() == column


@pytest.mark.parametrize("seed", [1, 0xACE1, 65535])
def test_the_signs_are_as_incoherent_as_random_ones(seed):
    matrix = signs.matrix(seed, 128, 256).astype(float)
    overlaps = (matrix.T @ matrix)[np.triu_indices(256, 1)] / 128
    assert np.linalg.matrix_rank(matrix) == 128
    assert overlaps.std() == pytest.approx(128**-0.5, rel=0.15)
    assert np.abs(overlaps).max() < 0.5


@pytest.mark.parametrize("transform", [Transform.MATRIX, Transform.SIGNS])
@pytest.mark.parametrize(("block", "size"), [(32, 1), (100, 37), (256, 256)])
def test_levels_are_the_matrix_product_and_a_burst_cannot_saturate(transform, block, size):
    model = usual_model(Geometry(transform, block, size))
    burst = np.zeros(200 * block)
    burst[:block] = model.weights[0]
    noise = np.random.default_rng(0).normal(size=len(burst))
    for values in (burst, noise):
        blocks = to_counts(values)[0].reshape(-1, block)
        levels, saturated = model.encode(blocks)
        assert not saturated.any()
    assert np.var(levels - blocks @ model.matrix.T) == pytest.approx(model.noise_variance, rel=0.2)


def test_a_sign_model_must_be_that_of_its_seed():
    with pytest.raises(InputError, match="seed"):
        replace(usual_model(Geometry(Transform.SIGNS, 32, 8)), seed=5)


@pytest.mark.parametrize(("block", "size"), [(31, 1), (257, 1), (32, 33), (32, 0), (32.0, 3)])
def test_impossible_sizes(block, size):
    with pytest.raises(InputError, match="must be a whole number from"):
        cs.checked_geometry(Transform.MATRIX, block, size)
