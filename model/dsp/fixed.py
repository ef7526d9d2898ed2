"""The gateware's words, and the integer stages that more than one codec uses."""

import numpy as np

from vibzip.model.dsp import products
from vibzip.model.errors import InputError
from vibzip.model.jit.native import entry

WORD_BITS = 16
WORD_MIN, WORD_MAX = -1 << WORD_BITS - 1, (1 << WORD_BITS - 1) - 1
WEIGHT_BITS = 12
SUM_BITS = 32
MAX_SHIFT = 15
SCALE_BITS = 16


def dense(blocks: np.ndarray, weights: np.ndarray, biases: np.ndarray, shift: int) -> np.ndarray:
    """(W·x + b) >> shift for each row x, saturated to a word."""
    words = products.padded(blocks, np.int16, 1, 2)
    results = np.empty((len(blocks), len(weights)), np.int16)
    whole = products.paired(weights), products.padded(biases, np.int32, products.WIDTH)
    _dense(words, *whole, shift, results)
    return results


@entry
def _dense(
    words: np.ndarray, weights: np.ndarray, biases: np.ndarray, shift: int, results: np.ndarray
) -> None:
    sums = np.empty(len(biases), np.int32)
    for number in range(len(words)):
        products.weigh(words[number], weights, biases, sums)
        for row in range(results.shape[1]):
            value = np.int32(sums[row] >> (shift & MAX_SHIFT))
            results[number, row] = max(min(value, np.int32(WORD_MAX)), np.int32(WORD_MIN))


def largest_sum(weights: np.ndarray, biases: np.ndarray) -> float:
    """A bound on the magnitude of every partial sum of `dense`, for any input."""
    rows = np.abs(weights.astype(np.float64)).sum(axis=1) * (WORD_MAX + 1)
    return float((rows + np.abs(biases.astype(np.float64))).max())


def round_dense(weights: np.ndarray, biases: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The weights, biases and shift with which `dense` comes closest to these real ones."""
    for shift in range(MAX_SHIFT, -1, -1):
        rows = np.rint(weights * (1 << shift))
        # The gateware truncates the sum, so the bias carries the half that rounds it.
        halves = np.rint(biases * (1 << shift)) + (1 << shift >> 1)
        fits_words = np.abs(rows).max() < 1 << WEIGHT_BITS - 1
        if fits_words and largest_sum(rows, halves) < 1 << SUM_BITS - 1:
            return rows.astype(np.int16), halves.astype(np.int32), shift
    raise InputError("training gave weights too large for the gateware; try another --seed")


@entry
def exceeds(blocks: np.ndarray, limit: int) -> np.ndarray:
    """For each row of words, whether any of them lies outside -limit - 1 to limit."""
    found = np.empty(len(blocks), np.bool_)
    for number in range(len(blocks)):
        size = np.int16(0)
        for index in range(blocks.shape[1]):
            word = np.int16(blocks[number, index])
            size = max(size, np.int16(word ^ word >> WORD_BITS - 1))
        found[number] = size > limit
    return found


@entry
def quantise(coefficients: np.ndarray, thresholds: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Of rows of words: zero up to the threshold; otherwise scaled, and rounded, halves upward."""
    levels = np.empty(coefficients.shape, np.int16)
    for number in range(len(levels)):
        for index in range(len(scales)):
            value = coefficients[number, index]
            level = np.int32(value * scales[index] + (1 << SCALE_BITS - 1)) >> SCALE_BITS
            levels[number, index] = (
                level if np.int32(abs(np.int64(value))) > thresholds[index] else 0
            )
    return levels
