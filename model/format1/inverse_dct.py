"""The DCT-IV in floats, which is its own inverse. `dct4` has the algebra.

scipy's takes twice as long, and a fifth of a second to import.
"""

from functools import cache

import numpy as np

from vibzip.model.jit import lanes
from vibzip.model.jit.native import entry

_LANES = 4


def invert(blocks: np.ndarray) -> None:
    """Transform rows of float32 in place."""
    _transform(blocks, *_tables(blocks.shape[1] // 2))


@cache
def _tables(points: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The turns before and after an FFT, those of its stages, and the places of its results."""
    n, stages = np.arange(points), np.arange(points.bit_length() - 1)[:, None]
    outer = np.exp(-2j * np.pi / points * np.array([n + 1 / 4, n]) / 4) * [[points**-0.5], [1]]
    inner = np.exp(-2j * np.pi / points * (n[: points // 2] >> stages << stages))
    places = ((n >> stages & 1) << stages[::-1]).sum(axis=0)
    before, within = (np.stack([z.real, z.imag], axis=1).astype(np.float32) for z in (outer, inner))
    return before, within, places.astype(np.uint32)


@entry
def _transform(
    blocks: np.ndarray, outer: np.ndarray, inner: np.ndarray, places: np.ndarray
) -> None:
    points, half = len(places), len(places) // 2
    # Each holds the real parts, and then the imaginary ones.
    source, target = np.empty(2 * points, np.float32), np.empty(2 * points, np.float32)
    for number in range(len(blocks)):
        block = blocks[number]
        for n in range(points):
            re, im = block[np.uint64(2 * n)], block[np.uint64(2 * (points - n) - 1)]
            source[n] = re * outer[0, 0, n] - im * outer[0, 1, n]
            source[np.uint64(points + n)] = re * outer[0, 1, n] + im * outer[0, 0, n]
        # Every stage pairs the two halves and interleaves its results, so it is one long loop.
        for stage in range(len(inner)):
            for n in range(0, half, _LANES):
                a_re, b_re = lanes.load(source, n, _LANES), lanes.load(source, half + n, _LANES)
                a_im = lanes.load(source, points + n, _LANES)
                b_im = lanes.load(source, points + half + n, _LANES)
                cos = lanes.load(inner, stage * points + n, _LANES)
                sin = lanes.load(inner, stage * points + half + n, _LANES)
                x, y = a_re - b_re, a_im - b_im
                lanes.store(target, 2 * n, lanes.interleave(a_re + b_re, x * cos - y * sin))
                lanes.store(
                    target, points + 2 * n, lanes.interleave(a_im + b_im, x * sin + y * cos)
                )
            source, target = target, source
        for k in range(points):
            re, im = source[places[k]], source[np.uint64(points + places[k])]
            block[np.uint64(2 * k)] = re * outer[1, 0, k] - im * outer[1, 1, k]
            block[np.uint64(2 * (points - k) - 1)] = -re * outer[1, 1, k] - im * outer[1, 0, k]
