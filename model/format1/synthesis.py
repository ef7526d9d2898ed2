"""From a tuned segment's whole numbers back to counts."""

from functools import cache

import numpy as np

from vibzip.model.codecs.lapped import learned
from vibzip.model.format1 import inverse_dct, layout
from vibzip.model.format1.models import Folded, Tuned
from vibzip.model.format1.parsing import Parsed
from vibzip.model.jit.native import entry

_STEP = np.float32(1 << layout.STEP_BITS)


def synthesise(parsed: Parsed, model: Tuned) -> np.ndarray:
    """Whole frames, as float32."""
    blocks = _dequantise(parsed.steps, parsed.scales)
    if isinstance(model, Folded):
        learned.invert(blocks, model.inverse)
    else:
        inverse_dct.invert(blocks)
    turns = _turns(blocks.shape[1], model.window_points)
    _assemble(blocks, parsed.gains, parsed.knots, parsed.bounds, *turns)
    return blocks.ravel()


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


@cache
def _turns(block: int, points: int) -> tuple[np.ndarray, np.ndarray]:
    """The cosine and sine for each pair of samples about an edge."""
    window, length = layout.block_window(block, points), 1 << layout.WINDOW_BITS
    own, other = window[block // 2 :], window[block // 2 - 1 :: -1]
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
