"""The discrete cosine Stockwell transform, as a matrix and as a network of butterflies.

The DCST (the paper's Algorithm 1) is a DCT-II whose output is cut into octave bands, 1, 1, 2, 4 ...
wide, each of which goes through an inverse DCT. Algorithm 1 never assigns X[0]; it is C[0].

The network uses only orthogonal butterflies (the Plonka-Tasche factorisation), so no value in it
can exceed the input's Euclidean norm and rounding errors are never amplified. Signs and
permutations are tracked while the network is built. That leaves one kind of butterfly,

    a, b = cos·a + sin·b, sin·a - cos·b        with the angle in (0, π/4],

which works in place, and a signed permutation at the end.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from vibzip.model.jit import lanes
from vibzip.model.jit.native import entry, kernel

COEFFICIENT_BITS = 15


class Butterfly(NamedTuple):
    """Two addresses and an angle, as a multiple of π / (2 · the transform's size)."""

    a: int
    b: int
    angle: int


class Wire(NamedTuple):
    """A value of the algorithm: `sign` times what is stored at `address`."""

    address: int
    sign: int

    def __neg__(self) -> "Wire":
        return Wire(self.address, -self.sign)


class Network(NamedTuple):
    butterflies: tuple[Butterfly, ...]
    outputs: tuple[Wire, ...]


def _dct_matrix(size: int) -> np.ndarray:
    k, n = np.ogrid[:size, :size]
    return np.sqrt(np.where(k == 0, 1, 2) / size) * np.cos(np.pi * (n + 0.5) * k / size)


def _bands(size: int) -> list[slice]:
    return [slice(1 << octave, 2 << octave) for octave in range(size.bit_length() - 1)]


def matrix(size: int) -> np.ndarray:
    """The orthogonal matrix D with X = D·c."""
    result = _dct_matrix(size)
    for band in _bands(size):
        result[band] = _dct_matrix(band.stop - band.start).T @ result[band]
    return result


class _Builder:
    """Runs the fast algorithm on wires, and notes the butterflies that it needs."""

    def __init__(self, size: int) -> None:
        self.eighth_turn = size // 2
        self.butterflies: list[Butterfly] = []

    def reflect(self, x: Wire, y: Wire, angle: int) -> tuple[Wire, Wire]:
        """The wires cos·x + sin·y and sin·x - cos·y."""
        if x.sign == y.sign:
            self.butterflies.append(Butterfly(x.address, y.address, angle))
            return x, y
        # With opposite signs, the same butterfly on swapped operands gives both results.
        self.butterflies.append(Butterfly(y.address, x.address, angle))
        return -x, -y

    def add_subtract(self, x: Wire, y: Wire) -> tuple[Wire, Wire]:
        return self.reflect(x, y, self.eighth_turn)

    def dct2(self, x: list[Wire]) -> list[Wire]:
        if len(x) == 1:
            return x
        pairs = [self.add_subtract(x[n], x[-1 - n]) for n in range(len(x) // 2)]
        even = self.dct2([total for total, _ in pairs])
        odd = self.dct4([difference for _, difference in pairs])
        return [wire for pair in zip(even, odd, strict=True) for wire in pair]

    def idct2(self, x: list[Wire]) -> list[Wire]:
        if len(x) == 1:
            return x
        halves = zip(self.idct2(x[0::2]), self.dct4(x[1::2]), strict=True)
        pairs = [self.add_subtract(even, odd) for even, odd in halves]
        return [total for total, _ in pairs] + [difference for _, difference in reversed(pairs)]

    def dct4(self, x: list[Wire]) -> list[Wire]:
        if len(x) == 1:
            return x
        half, unit = len(x) // 2, self.eighth_turn // len(x)
        pairs = [self.reflect(x[n], x[-1 - n], (2 * n + 1) * unit) for n in range(half)]
        cosines = self.dct2([first for first, _ in pairs])
        # A DST-II: a DCT-II with alternating signs before it, read backwards.
        sines = self.dct2([-second if n % 2 else second for n, (_, second) in enumerate(pairs)])
        result = [cosines[0]]
        for k in range(1, half):
            result += self.add_subtract(cosines[k], sines[half - k])
        return [*result, sines[0]]


@cache
def network(size: int) -> Network:
    """The butterflies of a DCST of `size` points, a power of two, in an order that is valid."""
    builder = _Builder(size)
    outputs = builder.dct2([Wire(address, 1) for address in range(size)])
    for band in _bands(size):
        outputs[band] = builder.idct2(outputs[band])
    return Network(tuple(builder.butterflies), tuple(outputs))


@cache
def cos_sin(angle: int, size: int) -> tuple[int, int]:
    """A butterfly's two coefficients, with COEFFICIENT_BITS fraction bits."""
    radians = angle * math.pi / (2 * size)
    one = 1 << COEFFICIENT_BITS
    return round(one * math.cos(radians)), round(one * math.sin(radians))


SIZE = 64
LANES = 16
"""Blocks that are transformed side by side, so that each butterfly is a few vector instructions."""
_ADDRESSES = np.array([(a, b) for a, b, _ in network(SIZE).butterflies], np.int32) * LANES
_FACTORS = np.array([cos_sin(angle, SIZE) for _, _, angle in network(SIZE).butterflies], np.int16)
_FACTORS = np.hstack([_FACTORS, _FACTORS[:, 1:], -_FACTORS[:, :1]])
_RADIANS = np.array([angle for _, _, angle in network(SIZE).butterflies]) * np.pi / (2 * SIZE)
_TURNS = np.column_stack([np.cos(_RADIANS), np.sin(_RADIANS)]).astype(np.float32)
_OUTPUTS = np.array(network(SIZE).outputs, np.int32)


@kernel
def transform_lanes(memory: np.ndarray, results: np.ndarray) -> None:
    """The integer DCST of the blocks in `memory`, (SIZE, LANES), to as many rows as `results` has.

    Both are flat, and `memory` has 16 bits. Each butterfly rounds both results, halves upward.
    """
    half = 1 << COEFFICIENT_BITS - 1
    for step in range(len(_ADDRESSES)):
        a, b = _ADDRESSES[step, 0], _ADDRESSES[step, 1]
        pairs = lanes.interleave(lanes.load(memory, a, LANES), lanes.load(memory, b, LANES))
        ours = lanes.dot_pairs(pairs, lanes.load(_FACTORS, 4 * step, 2))
        theirs = lanes.dot_pairs(pairs, lanes.load(_FACTORS, 4 * step + 2, 2))
        lanes.store(memory, a, ours + half >> COEFFICIENT_BITS)
        lanes.store(memory, b, theirs + half >> COEFFICIENT_BITS)
    for row in range(SIZE):
        source, sign = memory[_OUTPUTS[row, 0] * LANES :], _OUTPUTS[row, 1]
        for lane in range(len(results) // SIZE):
            results[np.uint64(lane * SIZE + row)] = source[lane] * sign


@kernel
def invert_lanes(rows: np.ndarray, memory: np.ndarray) -> None:
    """The inverse, in float32, from up to LANES `rows` to a flat (SIZE, LANES).

    Each butterfly is a reflection, and so undoes itself.
    """
    for row in range(SIZE):
        target, sign = memory[_OUTPUTS[row, 0] * LANES :], np.float32(_OUTPUTS[row, 1])
        for lane in range(len(rows)):
            target[lane] = rows[lane, row] * sign
    for step in range(len(_ADDRESSES) - 1, -1, -1):
        a, b = _ADDRESSES[np.uint64(step), 0], _ADDRESSES[np.uint64(step), 1]
        cos, sin = _TURNS[np.uint64(step), 0], _TURNS[np.uint64(step), 1]
        ours, theirs = lanes.load(memory, a, LANES), lanes.load(memory, b, LANES)
        lanes.store(memory, a, ours * cos + theirs * sin)
        lanes.store(memory, b, ours * sin - theirs * cos)


@entry
def transform(blocks: np.ndarray) -> np.ndarray:
    """The integer DCST of each row, whose Euclidean norm must fit a word."""
    results, memory = np.empty(blocks.size, np.int16), np.zeros(SIZE * LANES, np.int16)
    for first in range(0, len(blocks), LANES):
        rows = blocks[first : first + LANES]
        for lane in range(len(rows)):
            for row in range(SIZE):
                memory[row * LANES + lane] = rows[lane, row]
        transform_lanes(memory, results[first * SIZE : (first + LANES) * SIZE])
    return results.reshape(blocks.shape)
