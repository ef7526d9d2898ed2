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
_PAIRS = 2 * LANES
_EVEN, _ODD_REVERSED = tuple(range(0, _PAIRS, 2)), tuple(range(_PAIRS - 1, 0, -2))
_LOWER, _UPPER = tuple(range(LANES)), tuple(range(LANES, _PAIRS))
_LAST_STAGES = 3
"""Their butterflies pair points that lie within one vector."""
_Complex = tuple[Lanes, Lanes]


class Twiddles(NamedTuple):
    """The tables for one size."""

    groups: np.ndarray
    """The cosine and sine for each group of butterflies, in all but the last stages."""
    last: np.ndarray
    """For each 16 points: the last stages' twiddles, and then two for the rotation. Each is a
    vector of cosines and one of sines."""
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

    def table(turns: np.ndarray, scale: np.ndarray | float = 1.0) -> np.ndarray:
        both = np.stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)], axis=-2)
        return _fixed(both * scale, bits).astype(dtype).ravel()

    points, stages = block // 2, block.bit_length() - 2
    turns = [(_bit_reversed(stage) + 0.25) / (2 << stage) for stage in range(stages)]
    last = [each.reshape(points // _PAIRS, -1) for each in turns[-_LAST_STAGES:]]
    last = [np.tile(each, LANES // each.shape[1]) for each in last]
    frequencies = _bit_reversed(stages).reshape(-1, LANES, 2).transpose(0, 2, 1)
    rotations = (frequencies + 0.25) / 4 / points
    scales = np.ones((_LAST_STAGES + 2, 1, 1))
    if bits is None:
        scales[_LAST_STAGES:] /= np.sqrt(points)
    places = frequencies.ravel().argsort()
    return Twiddles(
        table(np.concatenate(turns[:-_LAST_STAGES])[:, None]),
        table(np.hstack([np.stack(last, axis=1), rotations]), scales),
        np.column_stack([places, points + places[::-1]]).ravel().astype(np.uint16),
    )


@inlined
def _rotated(z: _Complex, cos: Lanes, sin: Lanes, bits: int | None, bias: int) -> _Complex:
    """The conjugate of z · (cos − i·sin). Whole numbers get the `bias`, and are rounded down."""
    re = lanes.products(z[0], cos) + lanes.products(z[1], sin)
    im = lanes.products(z[0], sin) - lanes.products(z[1], cos)
    if bits is not None:
        re, im = re + bias, im + bias
    return lanes.narrowed(re, bits), lanes.narrowed(im, bits)


@inlined
def _butterfly(
    a: _Complex, b: _Complex, cos: Lanes, sin: Lanes, bits: int | None
) -> tuple[_Complex, _Complex]:
    """a ± b · (cos − i·sin). The product is rounded down, which leaves the halves unbiased."""
    re, im = _rotated(b, cos, sin, bits, 0)
    if bits is None:
        return (a[0] + re, a[1] - im), (a[0] - re, a[1] + im)
    return (a[0] + re + 1 >> 1, a[1] - im >> 1), (a[0] - re >> 1, a[1] + im + 1 >> 1)


@inlined
def _load(values: np.ndarray, index: int, gap: int) -> _Complex:
    return lanes.load(values, index, LANES), lanes.load(values, index + gap, LANES)


@inlined
def _store(values: np.ndarray, index: int, gap: int, z: _Complex) -> None:
    lanes.store(values, index, z[0])
    lanes.store(values, index + gap, z[1])


@inlined
def _last_stage(
    a: _Complex, b: _Complex, table: np.ndarray, place: int, bits: int | None
) -> tuple[_Complex, _Complex]:
    """Interleaving puts the points that the next stage pairs into different vectors."""
    re, im = lanes.interleave(a[0], b[0]), lanes.interleave(a[1], b[1])
    a = lanes.pick(re, _LOWER), lanes.pick(im, _LOWER)
    b = lanes.pick(re, _UPPER), lanes.pick(im, _UPPER)
    cos, sin = _load(table, place, LANES)
    return _butterfly(a, b, cos, sin, bits)


@inlined
def _half(bits: int | None) -> int:
    return 0 if bits is None else 1 << bits - 1


@kernel
def dct4(
    block: np.ndarray,
    results: np.ndarray,
    stride: int,
    tables: Twiddles,
    bits: int | None,
    work: np.ndarray,
) -> None:
    """Transform `block` into every `stride`-th element of `results`, which may be the block.

    With `bits`, the twiddles' fraction bits, all arrays are int32, and the result fits any width
    of up to 31 bits that √2 times the largest input fits. `work` is room for a block.
    """
    size, points, last = len(block), len(block) // 2, tables.last
    # The real parts, and then the imaginary ones.
    for n in range(0, points, LANES):
        pairs = lanes.load(block, 2 * n, _PAIRS)
        lanes.store(work, n, lanes.pick(pairs, _EVEN))
        lanes.store(work, size - LANES - n, lanes.pick(pairs, _ODD_REVERSED))
    span, group = points // 2, 0
    while span >= LANES:
        n = 0
        while n < points:
            stop = n + span
            while n < stop:
                # Read within the loop, or LLVM forgets that they have only 32 bits.
                cos, sin = tables.groups[np.uint64(group)], tables.groups[np.uint64(group + 1)]
                a, b = _load(work, n, points), _load(work, n + span, points)
                a, b = _butterfly(a, b, cos, sin, bits)
                _store(work, n, points, a)
                _store(work, n + span, points, b)
                n += LANES
            n, group = n + span, group + 2
        span //= 2
    for n in range(0, points, _PAIRS):
        a, b, own = _load(work, n, points), _load(work, n + LANES, points), (_LAST_STAGES + 2) * n
        for stage in range(_LAST_STAGES):
            a, b = _last_stage(a, b, last, own + stage * _PAIRS, bits)
        cosines, sines = _load(last, own + _LAST_STAGES * _PAIRS, LANES)
        _store(work, n, points, _rotated(a, cosines, sines, bits, _half(bits)))
        cosines, sines = _load(last, own + (_LAST_STAGES + 1) * _PAIRS, LANES)
        _store(work, n + LANES, points, _rotated(b, cosines, sines, bits, _half(bits)))
    for index in range(size):
        results[np.uint64(index * stride)] = work[tables.order[index]]
