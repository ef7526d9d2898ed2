"""The scaling of `raw` and the tuned codecs, and the statistics that go through it."""

import numpy as np
import pytest

from vibzip.model.errors import InputError
from vibzip.model.stream.binary_scaling import BinaryScaling, to_binary_counts
from vibzip.model.stream.statistics import Statistics

NOISE = np.random.default_rng(0).uniform(-1, 1, 500)
COUNTS = np.append(np.rint(32767 * NOISE), [-32768, 32767])


def through_the_note(values):
    counts, scaling = to_binary_counts(values)
    assert counts.dtype == np.int16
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
    assert np.array_equal(scaling.restore(counts), values)
    assert len(scaling.to_bytes()) == note_bytes
    statistics = Statistics.of(counts)
    sums = scaling.distortion(statistics)
    assert (sums.error, sums.peak, statistics.clipped) == (0, np.abs(values).max(), clipped)


def test_any_span_of_whole_numbers_within_16_bits_is_exact():
    random = np.random.default_rng(1)
    for _ in range(3000):
        span = random.choice([1, 65_533, 65_534, 65_535, random.integers(1, 65_536)])
        low = random.choice([-65_535, -32_769, -32_767, 0, 1, random.integers(-(10**6), 10**6)])
        values = np.array([low, low + 1, low + span])
        counts, scaling = through_the_note(values)
        assert np.array_equal(scaling.restore(counts), values)
        assert scaling.distortion(Statistics.of(counts)).peak == np.abs(values).max()


@pytest.mark.parametrize("level", [1e-250, 1e-9, 0.999, 1, 1.001, 3e5, 1e90])
@pytest.mark.parametrize("centre", [0, 0.9, -1.5, 1000, -1e9])
def test_anything_else_fills_the_bits_without_clipping(level, centre):
    values = level * (NOISE + centre)
    counts, scaling = through_the_note(values)
    statistics = Statistics.of(counts)
    assert scaling.rounded
    assert 16_000 < statistics.peak < 32_767
    assert np.abs(scaling.restore(counts) - values).max() <= 0.51 * scaling.unit
    assert bool(scaling.offset) == (abs(centre) > 1)
    peak = scaling.distortion(statistics).peak
    assert peak == pytest.approx(np.abs(values).max(), rel=0, abs=scaling.unit)


def test_the_usual_note_is_one_byte_and_gravity_adds_a_few():
    assert len(to_binary_counts(0.03 * NOISE)[1].to_bytes()) == 1
    assert len(to_binary_counts(0.02 * NOISE + 1)[1].to_bytes()) <= 5


@pytest.mark.parametrize(
    "note", ["", "3f00", "3fff7f", "50", "50023f", "50027ff8", "5009" + "1" * 18]
)
def test_a_malformed_note_is_refused(note):
    with pytest.raises(InputError):
        BinaryScaling.split(bytes.fromhex(note))
