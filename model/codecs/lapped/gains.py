"""Corrects the contexts where the history is wrong: at a segment's start, or as the level changes.

The encoder knows each band's level before it quantises, and the decoder does not. So where the
level differs enough from the history's, the ratio is sent as a gain.
"""

import numpy as np

from vibzip.model.codecs.lapped.bitstream.contexts import ONE_STEP
from vibzip.model.codecs.lapped.bitstream.layout import BLOCK_GAIN, COARSE, EQUAL_BANDS
from vibzip.model.codecs.lapped.quantiser import ONE
from vibzip.model.codecs.lapped.state import State
from vibzip.model.codecs.lapped.steps import STEP
from vibzip.model.dsp import logarithms
from vibzip.model.dsp.logarithms import MANTISSA_BITS, OCTAVE, log2
from vibzip.model.jit import lanes
from vibzip.model.jit.native import inlined, kernel

_GAIN, _BLOCK_GAIN = COARSE * STEP, BLOCK_GAIN * STEP
_LEAST, _MOST = -9 * OCTAVE // 4, 8 * OCTAVE
"""Mean magnitudes in steps. Beyond these, the context hardly changes."""
_LARGEST_MAGNITUDE = 32 * ONE
_LANES = 16
_PLACES = np.arange(_LANES, dtype=np.int32)


@kernel
def measure_history(state: State, history: np.ndarray) -> None:
    """Set `means` to each band's mean history, as a Q8 logarithm of steps."""
    for band in range(state.bands):
        first, stop = state.edges[band], state.edges[band + 1]
        total = lanes.load(history, first, _LANES)
        for index in range(first + _LANES, stop, _LANES):
            total = total + lanes.load(history, index, _LANES)
        inside = lanes.load(_PLACES, 0, _LANES) - (stop - first) >> 31
        state.means[band] = log2(lanes.total(total & inside)) - log2((stop - first) * ONE_STEP)


@inlined
def _quantised(wanted: int, held: int, unit: int, width: int) -> int:
    """The gain that is `held`, unless the `wanted` one would earn its bits.

    `width` is the logarithm of the number n of coefficients, whose mean is uncertain by 1 / √n.
    """
    spread = 10 * OCTAVE - (width >> 1)
    slack = unit // 2 + (logarithms.mantissa(spread) >> MANTISSA_BITS - (spread >> 8))
    return (wanted + unit // 2) // unit if abs(wanted - held * unit) > slack else held


@inlined
def _clamped(level: int) -> int:
    return min(max(level, _LEAST), _MOST)


@inlined
def step_change(state: State, band: int) -> int:
    """The decoder rescales the history by this much without being told."""
    return 0 if state.first else state.old_steps[band] - state.steps[band]


@inlined
def _shortfall(state: State, band: int, gain: int) -> int:
    level = state.levels[band] - state.steps[band] * STEP
    expected = state.means[band] + step_change(state, band) * STEP + gain * _GAIN
    return _clamped(level) - (expected if state.first else _clamped(expected))


@kernel
def for_bands(state: State, each: bool) -> None:
    """Set the global gain, and each band's further gain unless `each` is false."""
    total = 0
    for band in range(state.bands - EQUAL_BANDS, state.bands):
        total += _shortfall(state, band, 0)
    state.gain = _quantised(total // EQUAL_BANDS, 0, _GAIN, log2(state.length))
    for band in range(state.bands):
        held = state.gains[band - 1] if state.first and band else 0
        width = state.widths[band] + 2 * OCTAVE * state.first
        state.gains[band] = each * _quantised(
            _shortfall(state, band, state.gain), held, _GAIN, width
        )


@kernel
def for_blocks(magnitudes: np.ndarray, gains: np.ndarray) -> None:
    """Each block's level over the frame's, which follows impacts in a frame of short blocks."""
    blocks, block, total, held = len(gains), len(magnitudes) // len(gains), 0, 0
    gains[:] = block * ONE // 4
    for start in range(0, len(magnitudes), blocks):
        row = magnitudes[start:]
        for number in range(blocks):
            gains[number] += min(row[number], _LARGEST_MAGNITUDE)
    for number in range(blocks):
        total += gains[number]
    for number in range(blocks):
        ratio = log2(gains[number] * blocks) - log2(total)
        held = gains[number] = _quantised(ratio, held, _BLOCK_GAIN, log2(block))
