"""The MDCT's window, and the DCT-IV of 64 to 8,192 points on radix-2 butterflies.

For N points and M = N/2, let z[n] = x[2n] + i·x[N−1−2n]. The DCT-IV is then

    X[2k] − i·X[N−1−2k] = sum of z[n] · exp(−2πi (n + 1/4)(k + 1/4) / M).

An FFT that decimates in time takes the factor n·(k + 1/4) into its own twiddles, and one rotation
after it does the rest. The orthonormal transform is that sum over √M.

One piece of code serves the encoder and the decoder. In whole numbers every stage halves its
results, so nothing grows, and the result is the sum over M. In floats it is orthonormal.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from vibzip.model.jit import lanes
from vibzip.model.jit.lanes import Lanes
from vibzip.model.jit.native import inlined, kernel

LANES = 8
SPACING = 160
"""Unused elements between the two halves of the scratch, so that they share no cache sets."""
_PAIRS = 2 * LANES
_EVEN, _ODD_REVERSED = tuple(range(0, _PAIRS, 2)), tuple(range(_PAIRS - 1, 0, -2))


class Twiddles(NamedTuple):
    """The tables for one size. Each has LANES cosines, then LANES sines, and so on."""

    stages: np.ndarray
    rotation: np.ndarray
    order: np.ndarray
    """Where the butterflies leave each coefficient."""


def _fixed(values: np.ndarray, bits: int | None) -> np.ndarray:
    """With `bits` fraction bits, or as floats for None."""
    if bits is None:
        return values
    return np.rint(values * (1 << bits)).clip(1 - (1 << bits), (1 << bits) - 1).astype(np.int32)


@cache
def window(overlap: int, bits: int | None = None) -> np.ndarray:
    """The rising half of the Vorbis window, for two blocks that share `overlap` samples."""
    places = (np.arange(overlap) + 0.5) / max(overlap, 1)
    return _fixed(np.sin(np.pi / 2 * np.sin(np.pi / 2 * places) ** 2), bits)


def _bit_reversed(bits: int) -> np.ndarray:
    return np.arange(1 << bits).reshape((2,) * bits).T.ravel()


@cache
def twiddles(block: int, bits: int | None, dtype: str = "int32") -> Twiddles:
    """With `bits` fraction bits, or for None as floats of the type `dtype`."""

    def table(turns: np.ndarray) -> np.ndarray:
        angles = 2 * np.pi * turns.reshape(-1, 1, LANES)
        return _fixed(np.hstack([np.cos(angles), np.sin(angles)]).ravel(), bits)

    points, stages = block // 2, block.bit_length() - 2
    turns = [
        np.resize((_bit_reversed(stage) + 0.25) / (2 << stage), max(1 << stage, LANES))
        for stage in range(stages)
    ]
    places = _bit_reversed(stages)
    order = np.column_stack([places, points + places[::-1]]).ravel().astype(np.uint16)
    rotation = table((places + 0.25) / 4 / points)
    if bits is None:
        rotation /= np.sqrt(points)
    return Twiddles(table(np.concatenate(turns)).astype(dtype), rotation.astype(dtype), order)


@inlined
def _wide(values: np.ndarray, index: int) -> Lanes:
    return lanes.convert(lanes.load(values, index, LANES), np.int64)


@inlined
def _rotated(
    source: np.ndarray, index: int, points: int, table: np.ndarray, place: int
) -> tuple[Lanes, Lanes]:
    """The conjugate of (re + i·im) · (cos − i·sin), before any rounding."""
    re, im = _wide(source, index), _wide(source, points + index)
    cos, sin = _wide(table, 2 * place), _wide(table, 2 * place + LANES)
    return re * cos + im * sin, re * sin - im * cos


@inlined
def _butterfly(a: Lanes, product: Lanes, bits: int | None) -> tuple[Lanes, Lanes]:
    """a ± product. The product is rounded down, which leaves both halved results unbiased."""
    if bits is None:
        plus, minus = a + product, a - product
    else:
        term = product >> bits
        plus, minus = a + term + 1 >> 1, a - term >> 1
    return lanes.convert(plus, np.int32), lanes.convert(minus, np.int32)


@inlined
def _rounded(product: Lanes, bits: int | None) -> Lanes:
    return product if bits is None else product + (1 << bits - 1) >> bits


@kernel
def dct4(
    block: np.ndarray,
    results: np.ndarray,
    stride: int,
    tables: Twiddles,
    bits: int | None,
    scratch: np.ndarray,
) -> None:
    """Transform `block` into every `stride`-th element of `results`, which may be the block.

    With `bits`, the twiddles' fraction bits, all arrays are int32, and the result fits any width
    that √2 times the largest input fits. `scratch` holds two blocks and the SPACING.
    """
    size, points, half = len(block), len(block) // 2, len(block) // 4
    # Each holds the real parts, and then the imaginary ones.
    source, target = scratch[:size], scratch[len(scratch) - size :]
    for n in range(0, points, LANES):
        pairs = lanes.load(block, 2 * n, _PAIRS)
        lanes.store(source, n, lanes.pick(pairs, _EVEN))
        lanes.store(source, size - LANES - n, lanes.pick(pairs, _ODD_REVERSED))
    # Pease's order: every stage pairs the two halves and interleaves its results.
    groups, first = 1, 0
    while groups < points:
        period = max(groups, LANES)
        for n in range(0, half, LANES):
            re, im = _rotated(source, half + n, points, tables.stages, first + (n & period - 1))
            plus, minus = _butterfly(_wide(source, n), re, bits)
            lanes.store(target, 2 * n, lanes.interleave(plus, minus))
            minus, plus = _butterfly(_wide(source, points + n), im, bits)
            lanes.store(target, points + 2 * n, lanes.interleave(plus, minus))
        source, target, groups, first = target, source, 2 * groups, first + period
    for n in range(0, points, LANES):
        re, im = _rotated(source, n, points, tables.rotation, n)
        lanes.store(target, n, _rounded(re, bits))
        lanes.store(target, points + n, _rounded(im, bits))
    for index in range(size):
        results[np.uint64(index * stride)] = target[tables.order[index]]
