"""The gateware's words, and the integer stages that more than one codec uses."""

import numpy as np

from vibzip.model.errors import InputError

WORD_BITS = 16
WORD_MAX = (1 << WORD_BITS - 1) - 1
WEIGHT_BITS = 12
SUM_BITS = 32
MAX_SHIFT = 15
SCALE_BITS = 16


def dense(blocks: np.ndarray, weights: np.ndarray, biases: np.ndarray, shift: int) -> np.ndarray:
    """(W·x + b) >> shift for each row x, saturated to a word."""
    # Every partial sum is a whole number under 2^31, so float64 is exact in any order of summing,
    # and unlike an integer product it runs on BLAS.
    sums = (blocks.astype(np.float64) @ weights.T.astype(np.float64)).astype(np.int32) + biases
    return (sums >> shift).clip(-WORD_MAX - 1, WORD_MAX).astype(np.int16)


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


def exceeds(blocks: np.ndarray, limit: int) -> np.ndarray:
    """For each row, whether any of its values lies outside -limit - 1 to limit."""
    return (blocks.max(axis=1) > limit) | (blocks.min(axis=1) < -limit - 1)


def quantise(coefficients: np.ndarray, thresholds: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Zero up to the threshold; otherwise scaled, and rounded with halves upward."""
    wide = coefficients.astype(np.int32, copy=False)
    levels = wide * scales + (1 << SCALE_BITS - 1) >> SCALE_BITS
    return np.multiply(levels, np.abs(wide) > thresholds, dtype=np.int16, order="C")
