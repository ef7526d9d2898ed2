"""The compiled products and transforms, against numpy and scipy."""

import numpy as np
import pytest
from scipy import fft

from vibzip.model.codecs.lapped import learned
from vibzip.model.dsp import fixed, products
from vibzip.model.format1 import inverse_dct


@pytest.mark.parametrize(("size", "block"), [(1, 1), (7, 33), (64, 80), (250, 256)])
def test_dense_is_exact_at_any_shape(size, block):
    random = np.random.default_rng(size)
    weights = random.integers(-200, 200, (size, block)).astype(np.int16)
    biases = random.integers(-(2**20), 2**20, size).astype(np.int32)
    blocks = random.choice([-32768, 32767, *random.integers(-999, 999, 9)], (5, block))
    exact = blocks @ weights.T + biases >> 9
    assert np.array_equal(fixed.dense(blocks, weights, biases, 9), exact.clip(-32768, 32767))


@pytest.mark.parametrize("count", [0, 1, 4, 7])
def test_affine_gives_each_row_the_same_wherever_it_stands(count):
    random = np.random.default_rng(count)
    matrix, biases = (random.standard_normal(shape, np.float32) for shape in ((9, 32), 32))
    rows = random.integers(-3, 4, (count, 9), np.int16)
    results = products.affine(rows, matrix, biases)
    np.testing.assert_allclose(results, rows @ matrix + biases, atol=1e-5)
    assert np.array_equal(results[1:], products.affine(rows[1:], matrix, biases))


@pytest.mark.parametrize("size", [64, 128, 2048])
def test_the_decoders_dct_is_scipys(size):
    blocks = np.random.default_rng(size).standard_normal((3, size), np.float32)
    expected = fft.dct(blocks, 4, norm="ortho")
    inverse_dct.invert(blocks)
    np.testing.assert_allclose(blocks, expected, atol=5e-6)


def test_the_decoders_arctanh_is_within_a_third_of_a_count():
    values = np.linspace(-0.8, 0.8, 2001, dtype=np.float32)
    found = learned._arctanh.py_func(values)
    assert np.abs(found - np.arctanh(values.astype(float))).max() < 1e-5
