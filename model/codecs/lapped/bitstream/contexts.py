"""The context model: what earlier frames say about the size of each coefficient.

Each bin has a history: a running mean of its magnitude in steps, in Q8 and 16 bits. A context is a
third of an octave of that mean. No context depends on a value of the same frame, so hardware and
vector instructions can work on many coefficients at once.

A frame of several blocks is interleaved: coefficient i is bin i // blocks of block i % blocks.
"""

import numpy as np

from vibzip.model.codecs.lapped.bitstream.layout import BLOCK_GAIN, COARSE, STEP_OCTAVE
from vibzip.model.jit import lanes
from vibzip.model.jit.lanes import Lanes
from vibzip.model.jit.native import inlined, int32, kernel

ONE_STEP = 256
LEAST_HISTORY, MOST_HISTORY = 2, (1 << 16) - 1
CONTEXTS = 31
FIRST_WIDE = 15
"""From this context on, the low bits of a level are sent raw: one more for each octave."""
POWERS = np.rint(256 * 2 ** (np.arange(STEP_OCTAVE) / STEP_OCTAVE)).astype(np.int32)
LEAST_GAIN, MOST_GAIN = -16 * STEP_OCTAVE, 8 * STEP_OCTAVE - 1
_FIRST_LOGARITHM = 128
"""Of six times the history, for a mean of a sixth of a step. Below that, nearly all are zero."""
_ZERO_MAGNITUDE = ONE_STEP // 4
_LANES = 16


def raw_bits(context: int) -> int:
    return min(max(context - FIRST_WIDE + 3, 0) // 3, 5)


def first_history(prior: np.ndarray, block: int) -> np.ndarray:
    """From a model's prior, which is in quarter octaves, and may have any block's length."""
    gains = COARSE * prior.astype(np.int64)
    history = POWERS[gains % STEP_OCTAVE].astype(np.int64) << 8 >> 8 - gains // STEP_OCTAVE
    while len(history) > block:
        wide = np.pad(history, 1, "edge")
        history = wide[:-2:2] + 3 * (wide[1:-1:2] + wide[2::2]) + wide[3::2] >> 3
    return history.repeat(block // len(history)).astype(np.int32)


@kernel
def rescale(history: np.ndarray, scaled: np.ndarray, edges: np.ndarray, gains: np.ndarray) -> None:
    """Multiply each band's history by 2^(gain / STEP_OCTAVE).

    `scaled` gets bin k at k + 1, and the outermost bins once more at its ends. Both arrays have
    room for a vector beyond that, since a narrow band writes over the start of the next.
    """
    for band in range(len(edges) - 1):
        gain = min(max(gains[band], LEAST_GAIN), MOST_GAIN)
        factor, shift = POWERS[gain & STEP_OCTAVE - 1], 8 - (gain >> 4)
        for first in range(edges[band], edges[band + 1], _LANES):
            means = lanes.load(history, first, _LANES) * factor + (1 << shift - 1) >> shift
            means = lanes.minimum(lanes.maximum(means, LEAST_HISTORY), MOST_HISTORY)
            lanes.store(scaled, first + 1, means)
    scaled[0], scaled[edges[-1] + 1] = scaled[1], scaled[edges[-1]]


@inlined
def _logarithms(scaled: np.ndarray, bin: int) -> Lanes:
    """Of the history smoothed 1:4:1: 16 times the leading one's place, plus the next four bits."""
    below, above = lanes.load(scaled, bin, _LANES), lanes.load(scaled, bin + 2, _LANES)
    smooth = below + (lanes.load(scaled, bin + 1, _LANES) << 2) + above
    # A float's exponent and top mantissa bits are just that, and every processor has the vectors.
    return (lanes.float_bits(smooth) >> 19) - ((127 << 4) + _FIRST_LOGARITHM)


@inlined
def _tables(logarithms: Lanes) -> Lanes:
    return lanes.minimum(lanes.maximum(logarithms * 3 >> 4, 0), CONTEXTS - 1) << 1


@kernel
def choose(scaled: np.ndarray, block_gains: np.ndarray, tables: np.ndarray) -> None:
    """Fill `tables` with twice each coefficient's context. The trellis adds its state's parity."""
    blocks = len(block_gains)
    for first in range(0, len(tables) // blocks, _LANES):
        logarithms = _logarithms(scaled, first)
        if blocks == 1:
            lanes.store(tables, first, _tables(logarithms))
            continue
        for block in range(blocks):
            own = _tables(logarithms + BLOCK_GAIN * block_gains[block])
            lanes.scatter(tables, first * blocks + block, blocks, own)


@inlined
def _magnitude(value: int, history: int) -> int:
    """A zero stands for a small value, and not for none at all."""
    size = int32(min(abs(int32(value)), 255) * ONE_STEP)
    return size if size else int32(min(int32(history) >> 1, _ZERO_MAGNITUDE))


@kernel
def update(
    history: np.ndarray, scaled: np.ndarray, values: np.ndarray, block_bits: int, slowness: int
) -> None:
    """Move each history towards the frame's mean magnitude, by 2^(−slowness / 4) of the way."""
    rate = int32(POWERS[-COARSE * slowness & STEP_OCTAVE - 1] >> (slowness + 3 >> 2))
    blocks, old = 1 << block_bits, scaled[1:]
    if blocks == 1:
        for bin in range(len(values)):
            change = int32(_magnitude(values[bin], old[bin]) - old[bin])
            history[bin] = old[bin] + (int32(change * rate) >> 8)
        return
    for bin in range(len(values) >> block_bits):
        row, total = values[bin * blocks :], int32(0)
        for block in range(blocks):
            total = int32(total + _magnitude(row[block], old[bin]))
        history[bin] = old[bin] + (((total >> block_bits) - old[bin]) * rate >> 8)
