"""The quantiser: trellis-coded with four states, or plain rounding for a small device.

A value is a whole number of steps. The plain quantiser has the even numbers. The trellis also has
a second quantiser with zero and the odd numbers, and the parity of each level decides which of the
two the next coefficient gets. A Viterbi search finds the path that costs least in error and bits
together, which saves about a sixth of a bit.
"""

from functools import cache

import numpy as np

from vibzip.model.codecs.lapped.bitstream import tans
from vibzip.model.codecs.lapped.bitstream.contexts import CONTEXTS, FIRST_WIDE
from vibzip.model.codecs.lapped.bitstream.layout import TRELLISES
from vibzip.model.dsp import logarithms
from vibzip.model.dsp.logarithms import MANTISSA_BITS, OCTAVE
from vibzip.model.jit import lanes
from vibzip.model.jit.lanes import Lanes
from vibzip.model.jit.native import inlined, int32, kernel

FRACTION_BITS = 6
"""Of a magnitude in steps."""
ONE = 1 << FRACTION_BITS
_COST_BITS, _COST_FRACTION_BITS = 5, 4
_COST_LEVELS = 3
"""Levels from 2 up are taken to cost alike."""
_FAR = 1 << 20
_LANES = 16


@cache
def costs(price: float) -> np.ndarray:
    """For each table, six 5-bit costs in a word: levels 0 to 2 of either quantiser.

    `price` is what a bit is worth, in squared steps of error.
    """
    words = np.zeros(2 * CONTEXTS, np.int32)
    for context in range(FIRST_WIDE):
        rows = [tans.counts_of(context, odd, trellis=True) for odd in (0, 1)]
        # An escape costs about a byte more than its symbol, and a sign one bit.
        bits = np.array(
            [
                (level > 0) + 8 * (level >= len(row) - 1) - np.log2(row[min(level, len(row) - 1)])
                for row in rows
                for level in range(_COST_LEVELS)
            ]
        )
        fixed = np.rint((bits - bits.min()) * price * (1 << _COST_FRACTION_BITS))
        fields = fixed.clip(max=(1 << _COST_BITS) - 1).astype(np.int32)
        words[2 * context] = (fields << _COST_BITS * np.arange(len(fields))).sum()
    return words


@kernel
def scale(
    coefficients: np.ndarray, bounds: np.ndarray, steps: np.ndarray, magnitudes: np.ndarray
) -> None:
    """Divide each band's magnitudes by its step, a Q8 logarithm in the coefficients' own unit.

    Both arrays have room for a vector past their end.
    """
    for band in range(len(steps)):
        inverse = FRACTION_BITS * OCTAVE - steps[band]
        factor, shift = logarithms.mantissa(inverse), min(MANTISSA_BITS - (inverse >> 8), 62)
        half = 1 << shift - 1
        for first in range(bounds[band], bounds[band + 1], _LANES):
            values = lanes.load(coefficients, first, _LANES)
            scaled = lanes.products(lanes.maximum(values, values * -1), factor)
            lanes.store(magnitudes, first, lanes.narrowed(scaled + half, shift))


@inlined
def _signed(magnitudes: Lanes, coefficients: np.ndarray, index: int) -> Lanes:
    sign = lanes.load(coefficients, index, TRELLISES) >> 31
    return (magnitudes ^ sign) - sign


@kernel
def round_plainly(
    magnitudes: np.ndarray, coefficients: np.ndarray, rounding: int, values: np.ndarray
) -> None:
    """To even numbers of steps. With a `rounding` under ONE, there is a dead zone."""
    for index in range(0, len(values), TRELLISES):
        even = lanes.load(magnitudes, index, TRELLISES) + rounding >> FRACTION_BITS + 1 << 1
        lanes.store(values, index, _signed(even, coefficients, index))


@inlined
def _candidate(magnitude: Lanes, odd: Lanes, parity: Lanes) -> tuple[Lanes, Lanes]:
    """The nearest level with this parity in one of the quantisers, and its value in steps."""
    below = magnitude + (odd << FRACTION_BITS) >> FRACTION_BITS + 1
    level = below + ((below ^ parity) & 1)
    return level, lanes.maximum(level + level - odd, 0)


@inlined
def _branch(magnitude: Lanes, prices: Lanes, odd: int, parity: int) -> Lanes:
    """The squared error plus the cost of the bits."""
    zero = magnitude & 0
    level, value = _candidate(magnitude, zero + odd, zero + parity)
    error = magnitude - (value << FRACTION_BITS)
    place = lanes.minimum(level, _COST_LEVELS - 1) + _COST_LEVELS * odd
    cost = prices >> place * _COST_BITS & (1 << _COST_BITS) - 1
    return error * error + (cost << 2 * FRACTION_BITS - _COST_FRACTION_BITS)


@inlined
def _select(low: Lanes, high: Lanes, state: int) -> tuple[Lanes, Lanes]:
    """The cheaper way into a state, and a bit at that state's place if it is the higher state's."""
    return lanes.minimum(low, high), high - low >> 31 & 1 << state


@kernel
def search(
    magnitudes: np.ndarray,
    coefficients: np.ndarray,
    prices: np.ndarray,
    tables: np.ndarray,
    decisions: np.ndarray,
    values: np.ndarray,
) -> None:
    """Find the signed `values`, and add each one's quantiser to its entry of `tables`.

    State s and a level of parity p lead to state 2·(s & 1) + (p ^ s >> 1). Odd states have the odd
    quantiser. Every trellis starts in state 0.
    """
    for index in range(len(values)):
        decisions[index] = prices[tables[index]]
    zero = lanes.load(magnitudes, 0, TRELLISES) & 0
    m0, m1, m2, m3 = zero, zero + _FAR, zero + _FAR, zero + _FAR
    for index in range(0, len(values), TRELLISES):
        size = lanes.load(magnitudes, index, TRELLISES)
        own = lanes.load(decisions, index, TRELLISES)
        a, b = _branch(size, own, 0, 0), _branch(size, own, 0, 1)
        c, d = _branch(size, own, 1, 0), _branch(size, own, 1, 1)
        (m0, d0), (m1, d1), (m2, d2), (m3, d3) = (
            _select(m0 + a, m2 + b, 0),
            _select(m0 + b, m2 + a, 1),
            _select(m1 + c, m3 + d, 2),
            _select(m1 + d, m3 + c, 3),
        )
        lanes.store(decisions, index, d0 | d1 | d2 | d3)
    best = lanes.minimum(m0 << 2, m1 << 2 | 1)
    state = lanes.minimum(best, lanes.minimum(m2 << 2 | 2, m3 << 2 | 3)) & 3
    for index in range(len(values) - TRELLISES, -1, -TRELLISES):
        high, odd = lanes.load(decisions, index, TRELLISES) >> state & 1, state >> 1
        _, value = _candidate(lanes.load(magnitudes, index, TRELLISES), odd, state ^ high)
        lanes.store(values, index, _signed(value, coefficients, index))
        own = lanes.convert(lanes.load(tables, index, TRELLISES), np.int32)
        lanes.store(tables, index, own + odd)
        state = odd + high + high


@kernel
def error(magnitudes: np.ndarray, values: np.ndarray, bounds: np.ndarray, steps: np.ndarray) -> int:
    """The Q8 logarithm of the error's energy, in the unit of the Q8 logarithms `steps`."""
    total, band = logarithms.EMPTY, 0
    while band < len(steps):
        first, step = bounds[band], steps[band]
        while band < len(steps) and steps[band] == step:
            band += 1
        before, after, energy = magnitudes[first : bounds[band]], values[first:], int32(0)
        for index in range(len(before)):
            difference = int32(before[index] - int32(abs(after[index]) << FRACTION_BITS))
            energy = int32(energy + int32(difference * difference))
        total = logarithms.add(total, logarithms.log2(energy) + 2 * (step - FRACTION_BITS * OCTAVE))
    return logarithms.log2_of(total)
