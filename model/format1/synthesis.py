"""From a tuned segment's whole numbers back to counts."""

from functools import cache

import numpy as np

from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.dsp import dcst, products
from vibzip.model.dsp.fixed import WORD_MAX
from vibzip.model.format1 import inverse_dct, layout
from vibzip.model.format1.models import Folded, Tuned
from vibzip.model.format1.parsing import Parsed
from vibzip.model.jit.native import entry, inlined

_ONE, _STEP = np.float32(WORD_MAX + 1), np.float32(1 << layout.STEP_BITS)
_STEEPEST = np.float32(0.8)
"""tanh gives no more than this, so whatever lies beyond is the quantiser's doing."""
_NUMERATOR = np.array([16_384, -638_055, 3_738_735, -6_831_825, 3_828_825], np.float32)
_DENOMINATOR = np.array([99_225, -1_455_300, 5_675_670, -8_108_100, 3_828_825], np.float32)


def synthesise(parsed: Parsed, model: Tuned) -> np.ndarray:
    """Whole frames, as float32."""
    blocks = _dequantise(parsed.steps, parsed.scales)
    if isinstance(model, Folded):
        _invert_learned(blocks, model.inverse)
    else:
        inverse_dct.invert(blocks)
    turns = _turns(blocks.shape[1], model.window_points, inverse=True)
    _assemble(blocks, parsed.gains, parsed.knots, parsed.bounds, *turns)
    return blocks.ravel()


def fold(blocks: np.ndarray, points: int) -> None:
    """`transforms.fold` of one segment's rows, in floats and in place."""
    _rotate_edges(blocks, *_turns(blocks.shape[1], points, inverse=False))


@entry
def _dequantise(steps: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """As rows of a block each."""
    block = scales.shape[1]
    blocks = np.empty((steps.size // block, block), np.float32)
    for number in range(len(blocks)):
        frame, start = divmod(number * block, steps.shape[1])
        row, counted, own = blocks[number], steps[frame, start:], scales[frame]
        for index in range(block):
            row[index] = np.float32(counted[index]) / np.float32(own[index]) * _STEP
    return blocks


@entry
def _invert_learned(blocks: np.ndarray, inverse: np.ndarray) -> None:
    hidden = np.zeros((LATENT, dcst.LANES), np.float32)
    values = hidden.ravel()
    for first in range(0, len(blocks), dcst.LANES):
        rows = blocks[first : first + dcst.LANES]
        dcst.invert_lanes(rows, values)
        for index in range(LATENT * dcst.LANES):
            tanh = max(min(values[index] * (np.float32(1) / _ONE), _STEEPEST), -_STEEPEST)
            values[index] = _ONE * _arctanh(tanh)
        products.multiply_into(hidden.T, inverse, rows)


@inlined
def _arctanh(x: np.float32) -> np.float32:
    """Gauss's continued fraction, which vectorises. Up to _STEEPEST, it errs by under 1e-5."""
    square, above, below = x * x, _NUMERATOR[0], _DENOMINATOR[0]
    for power in range(1, len(_NUMERATOR)):
        above, below = above * square + _NUMERATOR[power], below * square + _DENOMINATOR[power]
    return x * above / below


@cache
def _turns(block: int, points: int, *, inverse: bool) -> tuple[np.ndarray, np.ndarray]:
    """The cosine and sine for each pair of samples about an edge."""
    window, length = layout.block_window(block, points), 1 << layout.WINDOW_BITS
    own, other = window[block // 2 :], window[block // 2 - 1 :: -1]
    if inverse:
        # The rounded pair is not quite of unit length, and this makes up for that.
        other, length = -other, (own**2 + other**2) / length
    return (own / length).astype(np.float32), (other / length).astype(np.float32)


@entry
def _rotate_edges(blocks: np.ndarray, cos: np.ndarray, sin: np.ndarray) -> None:
    last = blocks.shape[1] - 1
    for number in range(1, len(blocks)):
        before, after = blocks[number - 1], blocks[number]
        for offset in range(len(cos)):
            mirror = np.uint64(last - offset)
            early, late = after[offset], before[mirror]
            after[offset] = cos[offset] * early + sin[offset] * late
            before[mirror] = cos[offset] * late - sin[offset] * early


@entry
def _assemble(
    blocks: np.ndarray,
    gains: np.ndarray,
    knots: np.ndarray,
    bounds: np.ndarray,
    cos: np.ndarray,
    sin: np.ndarray,
) -> None:
    """Undo each frame's gain, then the fold within each segment, and add the baseline."""
    frames, each = blocks.reshape(len(gains), -1), len(blocks) // len(gains)
    for segment in range(len(bounds) - 1):
        first, stop = bounds[segment], bounds[segment + 1]
        for number in range(first, stop):
            frame = frames[number]
            loss = np.float32((1 << layout.UNITY_GAIN + 1) / (1 << gains[number] + 1))
            for index in range(len(frame)):
                frame[index] *= loss
        _rotate_edges(blocks[first * each : stop * each], cos, sin)
        for number in range(first, stop):
            frame, knot = frames[number], knots[number, 0]
            slope = (knots[number, 1] - knot << layout.BASELINE_BITS) // len(frame)
            for index in range(len(frame)):
                rise = np.int32(slope * index) >> layout.BASELINE_BITS
                frame[index] += np.float32(np.int32(knot + rise))
