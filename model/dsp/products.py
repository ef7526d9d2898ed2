"""Rows times a small matrix, compiled.

BLAS has no whole numbers, rounds a row by its place among the others, and starts threads of its
own, which would fight the host's.
"""

import numpy as np

from vibzip.model.jit import lanes
from vibzip.model.jit.native import entry, kernel

WIDTH = 16
"""The results that are worked out side by side."""
_PAIRS = 2 * WIDTH


def padded(array: np.ndarray, dtype: type, *multiples: int) -> np.ndarray:
    """A contiguous copy, with zeros up to a multiple along each axis."""
    shape = [size + -size % multiple for size, multiple in zip(array.shape, multiples, strict=True)]
    result: np.ndarray = np.zeros(shape, dtype)
    result[tuple(map(slice, array.shape))] = array
    return result


def paired(weights: np.ndarray) -> np.ndarray:
    """(results, words), as `weigh` reads them: (results / WIDTH, words / 2, WIDTH, 2)."""
    whole = padded(weights, np.int16, WIDTH, 2)
    return whole.reshape(-1, WIDTH, whole.shape[1] // 2, 2).transpose(0, 2, 1, 3).copy()


@kernel
def weigh(words: np.ndarray, weights: np.ndarray, biases: np.ndarray, sums: np.ndarray) -> None:
    """sums = W·words + biases, in 32 bits, for 16-bit words and `paired` weights."""
    groups, pairs = weights.shape[:2]
    for group in range(groups):
        total = lanes.load(biases, group * WIDTH, WIDTH)
        for pair in range(pairs):
            own = lanes.load(weights, (group * pairs + pair) * _PAIRS, _PAIRS)
            total = total + lanes.dot_pairs(own, lanes.load(words, 2 * pair, 2))
        lanes.store(sums, group * WIDTH, total)


@entry
def affine(words: np.ndarray, matrix: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """words @ matrix + biases, as `multiply_into` makes it."""
    rows: np.ndarray = np.empty(words.shape, np.float32)
    for row in range(len(rows)):
        for index in range(rows.shape[1]):
            rows[row, index] = words[row, index]
    results = np.empty((len(rows), len(biases)), np.float32)
    multiply_into(rows, matrix, results)
    for row in range(len(rows)):
        for index in range(len(biases)):
            results[row, index] += biases[index]
    return results


@kernel
def multiply_into(rows: np.ndarray, matrix: np.ndarray, results: np.ndarray) -> None:
    """As many of rows @ matrix as `results` has room for, in float32.

    The matrix is contiguous, and a multiple of WIDTH wide.
    """
    (depth, width), last = matrix.shape, len(results) - 1
    # Four rows at once keep the multipliers busy. At the end, the last one stands in for the rest.
    for a in range(0, len(results), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for column in range(0, width, WIDTH):
            own = lanes.load(matrix, column, WIDTH)
            w, x, y, z = own * rows[a, 0], own * rows[b, 0], own * rows[c, 0], own * rows[d, 0]
            for index in range(1, depth):
                own, at = lanes.load(matrix, index * width + column, WIDTH), np.uint64(index)
                w, x = w + own * rows[a, at], x + own * rows[b, at]
                y, z = y + own * rows[c, at], z + own * rows[d, at]
            for row, result in ((a, w), (b, x), (c, y), (d, z)):
                lanes.store(results, row * width + column, result)
