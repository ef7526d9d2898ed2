"""The scaling of `mdct`, `aedcst` and `raw`, and the statistics that go through it."""

import numpy as np
import pytest

from vibzip.model.errors import InputError
from vibzip.model.stream.binary_scaling import BinaryScaling, to_binary_counts
from vibzip.model.stream.statistics import Statistics

NOISE = np.random.default_rng(0).uniform(-1, 1, 500)
COUNTS = np.append(np.rint(32767 * NOISE), [-32768, 32767])


def restore(counts, scaling):
    values = np.empty(len(counts))
    scaling.restore(counts, 1.0, values)
    return values


def through_the_note(values, widest=3, width=2):
    counts, scaling, found = to_binary_counts(values, widest)
    assert found == width
    assert -(1 << 8 * width - 1) <= counts.min() <= counts.max() < 1 << 8 * width - 1
    assert BinaryScaling.split(scaling.to_bytes() + b"rest") == (scaling, b"rest")
    return counts, scaling


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.int64, np.float32, ">f8"])
@pytest.mark.parametrize("values", [COUNTS, COUNTS // 256 * 256, [0], [7, 7], [-32768]])
def test_counts_go_as_they_are(dtype, values):
    counts, scaling = through_the_note(np.array(values, dtype))
    assert np.array_equal(counts, values)
    assert scaling == BinaryScaling()


@pytest.mark.parametrize(
    ("values", "note_bytes", "clipped"),
    [
        ((COUNTS + 32768).astype(np.uint16), 4, 2),
        (np.array([40_001, 65_535], np.uint16), 4, 1),
        (np.array([65_535], np.uint16), 4, 1),
        (np.array([100, 40_001], np.uint16), 4, 0),
        (COUNTS - 10**9, 6, 2),
        ((COUNTS / 32768).astype(np.float32), 1, 2),
        (COUNTS.astype(np.int32) << 8, 1, 2),
        (COUNTS * 2.0**-200, 3, 2),
        (np.full(3, 0.1), 10, 0),
        (np.full(3, -1e100), 10, 0),
    ],
)
def test_what_fits_16_bits_is_exact(values, note_bytes, clipped):
    counts, scaling = through_the_note(values)
    assert np.array_equal(restore(counts, scaling), values)
    assert len(scaling.to_bytes()) == note_bytes
    statistics = Statistics.of(counts)
    sums = scaling.summary(statistics).distortion
    assert (sums.error, sums.peak, statistics.clipped) == (0, np.abs(values).max(), clipped)


@pytest.mark.parametrize("width", [2, 3])
def test_any_span_of_whole_numbers_that_fits_is_exact(width):
    random, full = np.random.default_rng(1), 1 << 8 * width
    least = 1 if width == 2 else 1 << 16
    for _ in range(3000):
        span = random.choice([least, full - 3, full - 2, full - 1, random.integers(least, full)])
        edges = [1 - full, -full // 2 - 1, -full // 2 + 1, 0, 1]
        low = random.choice([*edges, random.integers(-16 * full, 16 * full)])
        values = np.array([low, low + 1, low + span])
        counts, scaling = through_the_note(values, width=width)
        assert not scaling.rounded
        assert np.array_equal(restore(counts, scaling), values)
        assert scaling.summary(Statistics.of(counts, width)).distortion.peak == np.abs(values).max()


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize("level", [1e-250, 1e-9, 0.999, 1, 1.001, 3e5, 1e90])
@pytest.mark.parametrize("centre", [0, 0.9, -1.5, 1000, None])
def test_anything_else_fills_the_bits_without_clipping(width, level, centre):
    # The farthest leaves float64 the same few bits below a count at either width.
    centre = -1e9 / 256 ** (width - 2) if centre is None else centre
    values, full = level * (NOISE + centre), 1 << 8 * width - 1
    counts, scaling = through_the_note(values, width, width)
    assert scaling.rounded
    assert 0.49 * full < np.abs(counts).max() < full - 1
    assert np.abs(restore(counts, scaling) - values).max() <= 0.51 * scaling.unit
    assert bool(scaling.offset) == (abs(centre) > 1)
    peak = scaling.summary(Statistics.of(counts, width)).distortion.peak
    assert peak == pytest.approx(np.abs(values).max(), rel=0, abs=scaling.unit)


def test_the_usual_note_is_one_byte_and_gravity_adds_a_few():
    assert len(to_binary_counts(0.03 * NOISE).scaling.to_bytes()) == 1
    assert len(to_binary_counts(0.02 * NOISE + 1).scaling.to_bytes()) <= 5


@pytest.mark.parametrize(
    "note", ["", "3f00", "3fff7f", "50", "50023f", "50027ff8", "5009" + "1" * 18]
)
def test_a_malformed_note_is_refused(note):
    with pytest.raises(InputError):
        BinaryScaling.split(bytes.fromhex(note))
