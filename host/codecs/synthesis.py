"""From a lapped segment to samples: parse it, invert the transform, and unfold its blocks."""

import numpy as np

from vibzip.model.codecs.interface import Decoded, Edge
from vibzip.model.codecs.lapped import parser
from vibzip.model.codecs.lapped.bitstream import layout
from vibzip.model.codecs.lapped.models import Lapped
from vibzip.model.dsp import mdct
from vibzip.model.jit import lanes
from vibzip.model.jit.lanes import Lanes
from vibzip.model.jit.native import entry, inlined, kernel

_LANES = 8


def synthesise(
    packed: bytes, model: Lapped, unit: float, origin: float, samples: np.ndarray
) -> Decoded:
    """Fill `samples` with origin + unit · counts, except under the overlaps, which it returns."""
    blocks, offsets, exponents = parser.parse(packed, len(samples), model)
    model.inverse(blocks, exponents)
    before, after = (overlap // 2 for overlap in layout.overlaps(packed))
    levels, folded = origin + unit * offsets, blocks.ravel()
    _unfold_all(folded, unit, levels, mdct.window(blocks.shape[1]), samples)
    head = Edge(unit * folded[:before].astype(float), levels[0]) if before else None
    return Decoded(head, Edge(unit * folded[-after:].astype(float), levels[-1]) if after else None)


def join(before: Edge, after: Edge) -> np.ndarray:
    """The samples under the overlap of two segments."""
    folded = np.concatenate([before.folded, after.folded])
    _unfold_one(folded, before.offset, after.offset, mdct.window(len(folded)))
    return folded


@inlined
def _double(values: np.ndarray, index: int) -> Lanes:
    return lanes.widen(lanes.load(values, index, _LANES))


@kernel
def _unfold(
    folded: np.ndarray,
    unit: float,
    earlier: float,
    later: float,
    window: np.ndarray,
    samples: np.ndarray,
) -> None:
    """Undo the fold about the middle of `folded`. The two blocks had these offsets taken off.

    Only the difference of the offsets goes through the window, so a constant comes back exactly.
    """
    half = len(window) // 2
    for distance in range(0, half, _LANES):
        after, before = half + distance, half - _LANES - distance
        high = lanes.load(window, after, _LANES)
        low = lanes.reverse(lanes.load(window, before, _LANES))
        right = _double(folded, after) * unit + (high + low) * (later - earlier)
        left = lanes.reverse(_double(folded, before)) * unit
        lanes.store(samples, after, high * right - low * left + earlier)
        lanes.store(samples, before, lanes.reverse(low * right + high * left + earlier))


@entry
def _unfold_one(folded: np.ndarray, earlier: float, later: float, window: np.ndarray) -> None:
    _unfold(folded, 1.0, earlier, later, window, folded)


@entry
def _unfold_all(
    folded: np.ndarray, unit: float, levels: np.ndarray, window: np.ndarray, samples: np.ndarray
) -> None:
    block, half, length = len(window), len(window) // 2, len(samples)
    spare = np.empty(block)
    for index in range(min(half, length)):
        samples[index] = folded[index] * unit + levels[0]
    for index in range(len(folded) - half, length):
        samples[index] = folded[index] * unit + levels[-1]
    for number in range(1, len(levels)):
        start = number * block - half
        # The last blocks may reach past the samples, into padding.
        target = samples[start:] if start + block <= length else spare
        _unfold(folded[start:], unit, levels[number - 1], levels[number], window, target)
        for index in range(length - start if start + block > length else 0):
            samples[start + index] = spare[index]
