"""The bounds on levelling and on coding, against the golden model at its worst."""

from itertools import product

import numpy as np
import pytest

from vibzip.host.toolchain.widths import words
from vibzip.model.bounds import coding, levelling, loadable
from vibzip.model.dsp.dct4 import NORM_LIMIT
from vibzip.model.format1 import generic, layout
from vibzip.model.format1.layout import BLOCKS
from vibzip.model.format1.models import Folded, Mdct
from vibzip.model.format1.range_decoder import FULL_RANGE, share
from vibzip.model.jit.native import entry, plain
from vibzip.model.stream.geometry import Transform
from vibzip.model.tuned import range_coder
from vibzip.model.tuned.encoder import machine
from vibzip.model.tuned.firmware.levelling import level_span
from vibzip.model.tuned.firmware.words import Word
from vibzip.model.tuned.machine import Register
from vibzip.model.tuned.setup import Setup
from vibzip.model.tuned.transforms import BOTH_OPEN


def bound(name, model):
    return next(each for each in words(model) if each.name == name)


def test_every_block_is_within_the_norm_that_the_transforms_take():
    for kind, transform in ((Mdct, Transform.MDCT), (Folded, Transform.FOLDED)):
        for block in BLOCKS[transform]:
            assert levelling.folded_norm(block, max(block, 1024), kind.window_points) <= NORM_LIMIT


@entry
def run_levelling(node):
    level_span(node)


def test_no_span_is_levelled_beyond_its_bound_and_one_comes_near():
    size, random = 2048, np.random.default_rng(0)
    node = machine(Setup(model=generic.mdct(size), rate=25_600))
    node.registers[[Register.CHANNELS, Register.BLOCK_BITS, Register.FRAME_BITS]] = 1, 11, 11
    node.words[[Word.CHANNELS, Word.FRAMES, Word.REMAINING, Word.EDGES]] = 1, 1, 2 * size, BOTH_OPEN
    node.words[Word.SLOT :][:3] = 0, size, 2 * size

    def levelled(samples, knots=0):
        node.ring[: 3 * size], node.words[Word.KNOT :][:4] = samples, knots
        run_levelling(node)
        return node.work[: 2 * size].astype(float)

    # Halving hides the most of an odd constant. A lone sample can take the whole norm.
    steady = [
        levelled(2 * (random.random(3 * size) < s % 1) + 2 * int(s) + 1)
        for s in np.arange(0, 16, 0.02)
    ]
    lone = [levelled(np.eye(1, 3 * size, size) * peak) for peak in range(1, 32768, 37)]
    ends = [-32768, 32767]
    wild = [levelled(random.choice(ends, 3 * size), random.choice(ends, 4)) for _ in range(50)]
    wild += [levelled(sample, knot) for sample, knot in product(ends, ends)]
    most = levelling.span_norm(2 * size)
    assert most - 50 < np.linalg.norm(steady + lone + wild, axis=1).max() <= most
    assert np.abs(lone).max() > 29_800


@pytest.mark.parametrize("probability", [1, 700, 2047])
def test_every_share_of_every_range_is_within_its_bound(probability):
    spans = np.arange(1 << 15, 1 << 16)
    upper = plain(share)(spans, probability)
    (found,) = loadable.odds(np.array([probability], np.uint16))
    assert (found.low, found.high) == (
        np.min([upper, spans - upper]),
        np.max([upper, spans - upper]),
    )


@pytest.mark.parametrize("model", [generic.mdct(64), generic.folded()], ids=str)
def test_no_branch_costs_spread_the_metrics_beyond_their_bound(model):
    random, states = np.random.default_rng(1), np.arange(model.states)
    ahead = np.array(
        [[plain(layout.successor)(len(states), s, p) for p in (0, 1)] for s in states.tolist()]
    )
    metrics, widest = np.zeros((500, len(states)), int), 0
    for _ in range(200):
        branches = random.choice([0, 61], (500, 2, 2))
        candidates = branches[:, states & 1] + metrics[:, ahead]
        metrics, widest = candidates.min(axis=2), max(widest, np.abs(np.diff(candidates)).max())
    assert coding.metric_spread(model.states) / 2 <= widest <= coding.metric_spread(model.states)


@entry
def code_levels(node, levels, contexts, lows):
    for index in range(len(levels)):
        range_coder.put_level(node, levels[index], index & 1, contexts[index], 0)
        lows[index] = node.registers[Register.LOW]


@pytest.mark.parametrize("probability", [1, 2047])
def test_the_dearest_levels_keep_to_the_coders_bounds(probability):
    model, random = generic.mdct(64), np.random.default_rng(2)
    tables = np.full_like(model.tables, probability)
    node = machine(Setup(model=Mdct(**model.values() | {"tables": tables}), rate=25_600))
    node.registers[[Register.SHIFTS_LEFT, Register.RANGE]] = 8, FULL_RANGE
    largest, lows = bound("level", model).high, np.zeros(1024, int)
    code_levels(node, np.full(1024, largest), np.zeros(1024, int), lows)
    most = bound("bytes of a frame", model).high
    assert (probability == 1) * 0.75 * most < node.registers[Register.PRODUCED] <= most
    code_levels(node, random.integers(largest, size=1024), random.integers(28, size=1024), lows)
    assert 2**22 < lows.max() <= bound("range's low end", model).high
