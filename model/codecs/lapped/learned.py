"""`aedcst`'s transform of a folded block, on 16-bit words: a matrix, tanh, and the DCST."""

from functools import cache
from typing import Any

import numpy as np

from vibzip.model.codecs.lapped.analysis import Frames
from vibzip.model.dsp import dcst, fixed, products
from vibzip.model.dsp.dcst import SIZE
from vibzip.model.dsp.fixed import WORD_BITS
from vibzip.model.jit.native import entry, inlined, leading_zeros

WEIGHT_BITS = 10
LARGEST_WEIGHT = (1 << WEIGHT_BITS - 1) - 1
SHIFTS = 9, 10, 11
NORM_BITS = 14
"""A block's Euclidean norm is brought under 2^14. That is half of tanh's unit, where it bends
little, and leaves the matrix and the butterflies room in 16 bits."""
SAG_BITS = 8
_ONE, _STEEPEST = np.float32(1 << WORD_BITS - 1), np.float32(0.8)
"""tanh gives no more than 0.8, so whatever lies beyond is the quantiser's doing."""
_NUMERATOR = np.array([16_384, -638_055, 3_738_735, -6_831_825, 3_828_825], np.float32)
_DENOMINATOR = np.array([99_225, -1_455_300, 5_675_670, -8_108_100, 3_828_825], np.float32)


def _sag() -> np.ndarray:
    middles = (np.arange(1 << SAG_BITS).astype(np.int8) + 0.5) / (1 << SAG_BITS - 1)
    sag = float(_ONE) * (middles - np.tanh(middles))
    assert np.abs(sag % 1 - 0.5).min() > 1e-6, "a library's last bit could change the table"
    return np.rint(sag).astype(np.int32)


SAG = _sag()
"""x − tanh x, by the top byte of x. A word spans ±1."""


def cosine_basis() -> np.ndarray:
    """The DCT-IV, with which `aedcst` is an MDCT of 64 points."""
    places = np.arange(SIZE) + 0.5
    return np.sqrt(2 / SIZE) * np.cos(np.pi / SIZE * np.outer(places, places))


def matrix_fields(basis: np.ndarray) -> dict[str, Any]:
    """The weights and shift with which the transform projects on the rows of `basis`."""
    matrix = dcst.matrix(SIZE).T @ basis
    shift = next((s for s in (11, 10) if np.abs(matrix).max() * (1 << s) <= LARGEST_WEIGHT), 9)
    weights = np.rint(matrix * (1 << shift)).clip(-LARGEST_WEIGHT, LARGEST_WEIGHT)
    return {"weights": weights.astype(np.int16), "shift": shift}


@cache
def usual_matrix() -> dict[str, Any]:
    return matrix_fields(cosine_basis())


def inverse_matrix(weights: np.ndarray, shift: int) -> np.ndarray:
    """Of the matrix as it was rounded, for rows."""
    return np.linalg.inv(weights / (1 << shift)).T.astype(np.float32, order="C")


def forward(
    frames: Frames, frame: int, weights: np.ndarray, shift: int
) -> tuple[np.ndarray, np.ndarray]:
    """The interleaved coefficients, and each frame's exponent."""
    words, exponents = _narrowed(frames.words, frames.exponents, frame)
    sums = fixed.dense(words, weights, np.full(SIZE, 1 << shift - 1), shift)
    return _interleaved(dcst.transform(_tanh(sums)), frame // SIZE), exponents


@entry
def _narrowed(wide: np.ndarray, exponents: np.ndarray, frame: int) -> tuple[np.ndarray, np.ndarray]:
    """Shift each frame down until its loudest block has a norm under 2^NORM_BITS."""
    words, exponents = np.empty(len(wide), np.int16), exponents.copy()
    for number in range(len(exponents)):
        own, results = wide[number * frame :][:frame], words[number * frame :]
        loudest = 1
        for start in range(0, len(own), SIZE):
            block, energy = own[start:], 0
            for index in range(SIZE):
                energy += block[index] * block[index] >> 6
            loudest = max(loudest, energy + 1)
        shift = max((71 - leading_zeros(loudest) >> 1) - NORM_BITS, 1)
        exponents[number] -= shift
        for index in range(len(own)):
            results[index] = own[index] + (1 << shift - 1) >> shift
    return words.reshape(-1, SIZE), exponents


@entry
def _tanh(sums: np.ndarray) -> np.ndarray:
    flat = sums.ravel()
    for index in range(len(flat)):
        flat[index] -= SAG[np.uint8(flat[index] >> WORD_BITS - SAG_BITS)]
    return sums


@entry
def _interleaved(rows: np.ndarray, blocks: int) -> np.ndarray:
    results = np.empty(rows.size, np.int32)
    for first in range(0, len(rows), blocks):
        own, target = rows[first : first + blocks], results[first * SIZE :]
        for number in range(len(own)):
            for bin in range(SIZE):
                target[np.uint64(bin * len(own) + number)] = own[number, bin]
    return results


@entry
def invert(blocks: np.ndarray, inverse: np.ndarray) -> None:
    """Undo the transform of float32 rows, in place."""
    hidden = np.zeros((SIZE, dcst.LANES), np.float32)
    values = hidden.ravel()
    for first in range(0, len(blocks), dcst.LANES):
        rows = blocks[first : first + dcst.LANES]
        dcst.invert_lanes(rows, values)
        for index in range(SIZE * dcst.LANES):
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
