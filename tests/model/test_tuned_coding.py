"""The integer parts of format 1's `mdct` and `aedcst`, each against what it stands for."""

import numpy as np
import pytest
from scipy import fft

from vibzip.model.codecs.lapped.learned import cosine_basis
from vibzip.model.dsp import dct4
from vibzip.model.errors import InputError
from vibzip.model.format1 import contexts, generic, layout, parsing, range_decoder, tables
from vibzip.model.format1.models import Folded, Mdct
from vibzip.model.format1.range_decoder import FULL_RANGE
from vibzip.model.format1.synthesis import synthesise
from vibzip.model.jit.native import entry
from vibzip.model.tuned import range_coder, transforms
from vibzip.model.tuned.encoder import Encoder, machine
from vibzip.model.tuned.firmware import logarithms
from vibzip.model.tuned.machine import COEFFICIENTS, Register
from vibzip.model.tuned.setup import Setup

RATE = 12_800


@entry
def write_levels(node, rows):
    range_coder.swap_low(node, 8 << range_coder.LOW_BITS)
    range_coder.swap_range(node, FULL_RANGE << 8)
    for row in range(len(rows)):
        range_coder.put_level(node, abs(rows[row, 0]), rows[row, 0] < 0, rows[row, 1], rows[row, 2])
    for count in range(range_coder.FLUSH_BITS):
        range_coder.put(node, count == 0)


@entry
def read_levels(data, table, rows):
    state, found = range_decoder.start_reading(), np.empty(len(rows), np.int64)
    parcels = np.empty(len(data) + 2, np.int64)
    range_decoder.parcel(data, parcels)
    for row in range(len(rows)):
        ladder = range_decoder.ladder(table, rows[row, 1], rows[row, 2])
        level, negative, state = range_decoder.get_level(parcels, state, ladder)
        found[row] = -level if negative else level
    return found


@pytest.mark.parametrize("odds", ["any", "extreme"])
def test_the_range_coder_gives_back_any_levels_under_any_table(odds):
    random, node = np.random.default_rng(1), machine(Setup(model=generic.mdct(), rate=RATE))
    carries = 0
    for _ in range(400):
        choices = np.arange(1, tables.ONE) if odds == "any" else [1, 2, 1024, tables.ONE - 1]
        node.table[:] = random.choice(choices, layout.TABLE_SIZE)
        count = random.choice([1, 2, 7, 600])
        levels = np.rint(random.laplace(size=count) * 10 ** random.uniform(-1, 4.5))
        tables_at = random.integers(layout.CONTEXTS, size=count), random.integers(2, size=count)
        rows = np.stack([levels.clip(-15_360, 15_360), *tables_at], axis=1).astype(np.int64)
        node.registers[Register.SENT] = 0
        write_levels(node, rows)
        data = node.output[: node.registers[Register.SENT]].astype(np.uint8)
        assert (
            read_levels(data, np.array(node.table, np.uint16), rows).tolist() == rows[:, 0].tolist()
        )
        carries += np.count_nonzero((data[:-1] == 0xFF) & (data[1:] >= 0x80))
    assert carries, "no carry came after an 0xFF, so that case was not tried"


def tally(steps, prior, settled, states, counts):
    """Add up how often each probability is asked, and with which answer. Returns the raw bits."""
    history, raw_bits = prior.copy(), 0
    for number, frame in enumerate(steps.tolist()):
        chill = max(contexts.COLD - number, 0) if settled >= contexts.NO_PRIOR else 0
        habits, neighbours, state = contexts.habits(settled, chill), layout.FIRST_NEIGHBOURS, 0
        for index, step in enumerate(frame):
            own, odd, magnitude = index % len(history), state & 1, abs(step)
            context = contexts.context(history[own], neighbours, habits & 3)
            level = magnitude + odd >> 1
            climbed, bits, _ = contexts.climb(level, contexts.plain_bits(context))
            for rung in range(climbed + 1):
                counts[contexts.table_place(context, odd, rung), int(rung < climbed)] += 1
            raw_bits += bits + (level > 0)
            history[own] = contexts.follow(history[own], magnitude, habits >> 2)
            neighbours = contexts.follow(neighbours, magnitude)
            state = layout.successor(states, state, level & 1)
    return raw_bits


@pytest.mark.parametrize("prd", [None, 30])
def test_the_bytes_are_within_a_percent_of_the_tables_entropy(prd):
    model, random = generic.mdct(), np.random.default_rng(2)
    counts = np.rint(random.normal(0, 900, (12_288, 1))).astype(np.int16)
    packed = Encoder(Setup(model=model, rate=RATE, prd=prd))(counts)[0].content
    row, asked = model.tuning(prd), np.zeros((layout.TABLE_SIZE, 2), np.int64)
    steps, prior = parsing.parse(packed, len(counts), model).steps, model.priors[row]
    plain = tally(steps, prior.astype(np.int32), int(model.habits[row]), model.states, asked)
    climb = model.tables[row] % tables.ONE / tables.ONE
    ideal = plain - asked[:, 0] @ np.log2(1 - climb) - asked[:, 1] @ np.log2(climb)
    side = 0 if prd else 12 * 22 * 2.5
    assert 0 < 8 * (len(packed) - layout.STATISTICS_BYTES) - ideal < 0.01 * ideal + side


@pytest.mark.parametrize(("model", "gain_db"), [(generic.mdct(), 0.7), (generic.folded(), 0.55)])
def test_the_trellis_beats_the_best_scalar_quantiser(model, gain_db):
    """Which, for Gaussian noise and fine steps, lies 1.53 dB over the bound."""
    counts = np.rint(np.random.default_rng(3).normal(0, 900, (61_440, 1))).astype(np.int16)
    packed = Encoder(Setup(model=model, rate=1e6, prd=10))(counts)[0].content
    said = parsing.statistics(packed, len(counts))
    steps = parsing.parse(packed, len(counts), model).steps.ravel()
    levels, sightings = np.unique(steps, return_counts=True)
    shares = sightings / len(steps)
    # The two quantisers share only 0, and which one is in use is known, so that saves a bit.
    bits = -shares @ np.log2(shares) - 1 + shares[levels == 0][0]
    assert 6.02 * bits - 10 * np.log10(said.variation / said.error) < 1.53 - gain_db


def test_logarithms_and_powers_are_good_to_a_percent():
    values = np.unique(np.rint(np.geomspace(1, 2**30, 3000)).astype(int))
    found = np.array([logarithms.log(value) for value in values])
    assert np.abs(found / 256 - np.log2(values)).max() < np.log2(1.01)
    exponents = np.arange(10 * 256, 28 * 256, 7)
    powers = np.array([logarithms.power(exponent) for exponent in exponents])
    assert np.abs(powers / 2 ** (exponents / 256) - 1).max() < 0.008


def fold(blocks, points):
    """Rotate the pairs of samples about every edge between two rows, in floats and in place."""
    half = blocks.shape[1] // 2
    window = layout.block_window(2 * half, points) / (1 << layout.WINDOW_BITS)
    own, other = window[half:], window[half - 1 :: -1]
    after, before = blocks[1:, :half], blocks[:-1, : half - 1 : -1]
    after[:], before[:] = own * after + other * before, own * before - other * after


@entry
def run_transform(node, edges):
    transforms.transform(node, edges)


@pytest.mark.parametrize("model", [generic.folded(), *map(generic.mdct, (64, 256, 2048))], ids=str)
def test_the_integer_transform_is_near_the_float_one(model):
    block, node = model.geometry.block, machine(Setup(model=model, rate=RATE))
    frame = max(block, 1024)
    node.registers[[Register.BLOCK_BITS, Register.FRAME_BITS]] = np.log2([block, frame])
    samples = np.random.default_rng(4).normal(size=frame + 2 * block)
    samples = np.rint(samples * 0.9 * dct4.NORM_LIMIT / np.linalg.norm(samples))
    node.work[: frame + block] = samples[block // 2 : -block // 2]
    run_transform(node, transforms.OPEN_START | transforms.OPEN_END)

    blocks = samples.reshape(-1, block).copy()
    fold(blocks, model.window_points)
    expected = fft.dct(blocks[1:-1], 4, norm="ortho")
    if isinstance(model, Folded):
        expected = blocks[1:-1] @ np.linalg.inv(model.inverse)
        expected = 2**15 * np.tanh(expected / 2**15) @ transforms.dcst.matrix(block).T
        assert np.abs(expected - blocks[1:-1] @ cosine_basis()).std() < 3
    errors = node.work[COEFFICIENTS * node.region :][:frame] - expected.ravel()
    assert np.mean(errors**2) < model.arithmetic_noise


def test_the_decoder_undoes_the_fold():
    blocks = np.random.default_rng(5).normal(0, 1e6, (5, 1024))
    turned = blocks.copy()
    fold(turned, Mdct.window_points)
    assert np.sum(turned**2) == pytest.approx(np.sum(blocks**2), rel=1e-4)
    steps = np.rint(fft.dct(turned, 4, norm="ortho")).astype(np.int32)
    unity = np.full(steps.shape, 1 << layout.STEP_BITS), np.full(5, layout.UNITY_GAIN)
    decoded = synthesise(
        parsing.Parsed(steps, *unity, np.zeros((5, 2), int), np.array([0, 5])), generic.mdct()
    )
    assert np.abs(decoded - blocks.ravel()).max() < 5


@pytest.mark.parametrize("model", [generic.mdct(), generic.folded()], ids=str)
def test_any_bytes_parse_or_are_refused(model):
    random, parsed = np.random.default_rng(6), 0
    counts = np.rint(random.normal(0, 900, (3000, 1))).astype(np.int16)
    sound = Encoder(Setup(model=model, rate=RATE))(counts)[0].content
    for _ in range(300):
        data = bytearray(sound[: random.integers(layout.STATISTICS_BYTES + 1, len(sound))])
        data[random.integers(len(data))] = random.integers(256)
        try:
            parsed += parsing.parse(bytes(data), 3000, model).steps.size >= 3000
        except InputError as error:
            assert "not of this model" in str(error)
    assert parsed


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda m: {"tables": m.tables & 0xF800}, "share of the range could be 0"),
        (lambda m: {"priors": m.priors + 20_000}, "mean magnitude could reach"),
        (lambda m: {"weights": m.weights // 2 + np.eye(64, dtype=np.int16)}, "not orthogonal"),
        (lambda m: {"habits": m.habits + 32}, "habits"),
    ],
)
def test_a_model_that_could_overflow_is_refused(change, fault):
    model = generic.folded()
    with pytest.raises(InputError, match=fault):
        Folded(**model.values() | change(model))


@pytest.mark.parametrize("size", [0, 1, 17])
def test_a_segment_with_no_room_for_its_statistics_is_refused(size):
    with pytest.raises(InputError, match="too short"):
        parsing.parse(bytes(size), 1, generic.folded())
