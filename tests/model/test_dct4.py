"""The integer DCT-IV against SciPy's."""

import numpy as np
import pytest
from scipy.fft import dct

from vibzip.model.dsp.dct4 import FEWEST_BITS, MOST_BITS, NORM_LIMIT, SCRATCH, transform

pytestmark = pytest.mark.parametrize("bits", range(FEWEST_BITS, MOST_BITS + 1))


def errors(shapes, bits, norm=NORM_LIMIT):
    """For each row of `shapes`, scaled to that norm."""
    scales = norm / np.linalg.norm(shapes, axis=1, keepdims=True)
    blocks = np.trunc(shapes * scales).astype(np.int32, order="C")
    exact = dct(blocks.astype(float), type=4, norm="ortho")
    for block in blocks:
        transform(block, bits, np.empty(SCRATCH, np.int32))
    return blocks - exact


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.parametrize("norm", [300, NORM_LIMIT])
def test_noise_errs_by_little_more_than_one_rounding_and_without_bias(bits, norm):
    error = errors(np.random.default_rng(bits).normal(size=(400, 1 << bits)), bits, norm)
    assert rms(error) < 0.33
    assert abs(error.mean()) < 0.01
    assert abs(error.mean(axis=0)).max() < 0.08


def test_tones(bits):
    steps, phases = np.random.default_rng(bits).uniform(0, np.pi, (2, 100, 1))
    error = errors(np.cos(steps * np.arange(1 << bits) + 2 * phases), bits)
    assert rms(error) < 0.33
    assert abs(error).max() < 2.5


@pytest.mark.parametrize("sign", [1, -1])
def test_nothing_wraps_with_all_the_energy_in_one_input_or_output(bits, sign):
    impulses = sign * np.eye(1 << bits)
    for shapes in (impulses, dct(impulses, type=4)):
        error = errors(shapes, bits)
        assert rms(error) < 0.36
        assert abs(error).max() < 2.5


def test_nothing_wraps_with_all_the_energy_in_one_point_of_any_stage(bits):
    """Such an input is a tone on every `stride`-th complex point."""
    points, dice, shapes = 1 << bits - 1, np.random.default_rng(bits), []
    for stride in np.repeat(1 << np.arange(bits), 32):
        length, z = points // stride, np.zeros(points, complex)
        turns = (dice.integers(length) + 0.25) * np.arange(length) / length + dice.integers(8) / 8
        z[dice.integers(stride) :: stride] = np.exp(2j * np.pi * turns)
        shapes.append(np.column_stack([z.real, z.imag[::-1]]).ravel())
    assert abs(errors(np.array(shapes), bits)).max() < 2.5


def test_silence_stays_silent_and_the_rest_of_the_array_is_kept(bits):
    block = np.repeat(np.array([0, 7], np.int32), 1 << bits)
    before = block.copy()
    transform(block, bits, np.full(SCRATCH, 12345, np.int32))
    assert np.array_equal(block, before)
