"""The integer model of `mdct` and `aedcst`, part by part, against floats and by round trips."""

import numba
import numpy as np
import pytest
from scipy import fft

from vibzip.host.codecs.counts import CountsCodec
from vibzip.host.decoding.assembly import Assembly
from vibzip.model.codecs.interface import Stored
from vibzip.model.codecs.lapped import config, encoder, quantiser
from vibzip.model.codecs.lapped.bitstream import side_info, tans
from vibzip.model.codecs.lapped.bitstream.contexts import CONTEXTS
from vibzip.model.codecs.lapped.bitstream.layout import BLOCKS, LEVEL_BITS, TRELLISES
from vibzip.model.codecs.lapped.config import Config
from vibzip.model.codecs.lapped.models import Aedcst, Mdct
from vibzip.model.codecs.lapped.state import MARGIN
from vibzip.model.dsp import logarithms, mdct
from vibzip.model.stream.binary_scaling import BinaryScaling

DATAPATHS = {"host": config.HOST, "ECP5": config.ECP5, "iCE40": config.ICE40}


def integer_dct(words, bits):
    results, scratch = np.empty_like(words), np.empty_like(words)
    mdct.dct4(words, results, 1, mdct.twiddles(len(words), bits), bits, scratch)
    return results


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize("name", DATAPATHS)
def test_the_integer_dct_is_near_scipys_and_never_leaves_its_word(block, name):
    word_bits, bits = DATAPATHS[name][:2]
    # The fold leaves room for the factor √2 of pairing words into complex numbers.
    peak, random = int((1 << word_bits - 1) / np.sqrt(2)) - 1, np.random.default_rng(block)
    places = np.arange(block) + 0.5
    worst = [np.sign(np.cos(np.pi / block * places * (k + 0.5))) for k in (0, 7, block - 1)]
    for shape in [*worst, random.uniform(-1, 1, block)]:
        words = (peak * shape).astype(np.int32)
        found = integer_dct(words, bits)
        error = found - fft.dct(words.astype(float), 4, norm="ortho") / np.sqrt(block / 2)
        assert np.abs(found).max() < 1 << word_bits - 1
        assert np.abs(error).max() < 3 + 4 * peak / (1 << bits)


@pytest.mark.parametrize("overlap", BLOCKS)
def test_the_window_cancels_aliasing(overlap):
    window = mdct.window(overlap)
    np.testing.assert_allclose(window**2 + window[::-1] ** 2, 1, atol=1e-15)


def test_logarithms_and_their_sums_are_within_a_percent():
    random = np.random.default_rng(0)
    for value in (2 ** random.uniform(0, 62, 500)).astype(np.int64):
        assert logarithms.log2(value) == pytest.approx(256 * np.log2(float(value)), abs=2)
    for terms in random.integers(-9000, 9000, (50, 1)) + random.integers(0, 2000, (50, 40)):
        total = logarithms.EMPTY
        for term in terms:
            total = logarithms.add(total, term)
        assert logarithms.log2_of(total) == pytest.approx(
            256 * np.log2(np.exp2(terms / 256).sum()), abs=3
        )


@pytest.mark.parametrize("differences", [False, True])
def test_side_information_comes_back(differences):
    random, data = np.random.default_rng(1), np.zeros(4096, np.uint8)
    for density in np.linspace(0, 1, 30):
        values = random.integers(-300, 300, 40) * (random.random(40) < density)
        number, start = random.integers(-(1 << 24), 1 << 24), random.integers(20)
        place = side_info.put_signed(data, start, number)
        stop, found = side_info.put_list(data, place, values, differences), np.empty_like(values)
        assert side_info.get_signed(data, start) == (number, place)
        assert side_info.get_list(data, place, found, differences) == stop
        assert np.array_equal(found, values)


@numba.njit
def quantised(coefficients, prices, contexts, trellis):
    """From coefficients in 64ths of a step: the values, and the table of each."""
    size, tables = len(contexts), (2 * contexts).astype(np.uint8)
    magnitudes, values = np.abs(coefficients), np.empty(size + MARGIN, np.int32)
    if trellis:
        quantiser.search(magnitudes, coefficients, prices, tables, values.copy(), values[:size])
    else:
        quantiser.round_plainly(magnitudes, coefficients, quantiser.ONE, values[:size])
    return values[:size], tables


@pytest.mark.parametrize("trellis", [False, True])
@pytest.mark.parametrize("steps", [0.1, 1, 30, 1 << LEVEL_BITS - 2])
def test_any_values_come_back_under_any_contexts(trellis, steps):
    random, coder, size = np.random.default_rng(2), tans.tables(trellis), 1024
    coefficients = (quantiser.ONE * steps * random.uniform(-3, 3, size)).astype(np.int32)
    contexts = random.integers(CONTEXTS, size=size)
    values, tables = quantised(coefficients, quantiser.costs(0.2), contexts, trellis)
    data = np.zeros(tans.VALUE_BYTES * size + MARGIN, np.uint8)
    coded = data[tans.encode(coder, values, tables, data) :]
    padded, found = np.pad(coded, (0, tans.SPARE_BYTES)), np.empty(size, np.int32)
    assert tans.decode(coder, padded, 0, 8 * len(coded), (2 * contexts).astype(np.uint8), found)
    assert np.array_equal(found, values)
    assert np.abs(values - coefficients / quantiser.ONE).max() <= 2


def test_the_search_finds_the_best_path_of_the_trellis():
    """Against every sequence of parities, for each of the interleaved trellises."""
    length, random = 9, np.random.default_rng(3)
    coefficients = random.integers(-400, 400, length * TRELLISES).astype(np.int32)
    values, _ = quantised(coefficients, quantiser.costs(0), 0 * coefficients, True)
    errors = ((coefficients - quantiser.ONE * values) ** 2).reshape(length, -1).sum(axis=0)
    levels = np.arange(9)
    for lane, sizes in enumerate(np.abs(coefficients).reshape(length, -1).T):
        paths = [(0, 0)]
        for size in sizes:
            misses = [size - quantiser.ONE * (2 * levels - odd).clip(0) for odd in (0, 1)]
            paths = [
                (2 * (s & 1) + (parity ^ s >> 1), cost + (misses[s & 1][parity::2] ** 2).min())
                for s, cost in paths
                for parity in (0, 1)
            ]
        assert errors[lane] == min(cost for _, cost in paths)


def decoded(model, segments, length):
    stored = [
        Stored(0, own.start, len(own), BinaryScaling().to_bytes() + coded)
        for own, coded in segments
    ]
    samples = np.empty((1, length))
    Assembly(CountsCodec(model.geometry), model, 1.0).fill(stored, range(length), samples)
    return samples[0]


@pytest.mark.parametrize(
    ("model", "name", "decibels"),
    [(Mdct(), "host", 100), (Mdct(), "ECP5", 90), (Mdct(), "iCE40", 70), (Aedcst(), "iCE40", 55)],
)
@pytest.mark.parametrize("fraction", [0.0123, 0.2345, 0.4567])
def test_the_arithmetic_noise_lies_far_under_a_full_scale_tone(model, name, decibels, fraction):
    tone = np.rint(((1 << 23) - 1) * np.sin(2 * np.pi * fraction * np.arange(8192)))
    block, own = min(1024, model.blocks[-1]), range(len(tone))
    finest = Config(
        model=model, rate=1e4, block=block, frame=1024, datapath=DATAPATHS[name], prd=1e-6
    )
    coded = encoder.encode(finest, tone.astype(np.int32), own, 3)
    error = decoded(model, [(own, coded)], len(tone)) - tone
    assert 20 * np.log10(tone.std() / error.std()) > decibels


@pytest.mark.parametrize("seed", range(4))
def test_blocks_overlap_across_changes_of_size_and_offset(seed):
    random, model, length = np.random.default_rng(seed), Mdct(), 8192
    blocks = random.choice(BLOCKS, 5).tolist()
    counts = random.normal(0, 3000, 5 * length).cumsum().astype(np.int32)
    overlaps = [0, *map(min, blocks[:-1], blocks[1:]), 0]
    segments = []
    for number, block in enumerate(blocks):
        own = range(number * length, (number + 1) * length)
        fine = Config(model=model, rate=1e4, block=block, frame=max(block, 1024), snr=70)
        ends = overlaps[number], overlaps[number + 1]
        segments.append((own, encoder.encode(fine, counts, own, 3, ends)))
    assert np.abs(decoded(model, segments, len(counts)) - counts).max() < 30
