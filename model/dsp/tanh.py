"""tanh in fixed point: 256 straight pieces over 0 to 4, mirrored for negative inputs.

Slopes are sixteenths, so that the product is 4 bits by 6 and needs no DSP block.
"""

from functools import cache

import numpy as np

from vibzip.model.jit.native import entry

FRACTION_BITS = 12
PIECE_BITS = 8
OFFSET_BITS = 6
SLOPE_BITS = 4
INPUT_LIMIT = (1 << PIECE_BITS + OFFSET_BITS) - 1
"""Inputs of a greater magnitude saturate."""


def _rise(offset: np.ndarray, droop: np.ndarray) -> np.ndarray:
    return offset - (offset * droop >> SLOPE_BITS)


@cache
def pieces() -> tuple[np.ndarray, np.ndarray]:
    """Each piece's value at its start, and its droop: how many sixteenths its slope is below 1."""
    one = 1 << FRACTION_BITS
    exact = one * np.tanh(np.arange(INPUT_LIMIT + 1) / one).reshape(1 << PIECE_BITS, -1)
    offset = np.arange(1 << OFFSET_BITS)
    slope = (exact[:, -1] - exact[:, 0]) / offset[-1]
    droop = np.rint((1 - slope) * (1 << SLOPE_BITS)).astype(int).clip(max=(1 << SLOPE_BITS) - 1)
    rise = _rise(offset, droop[:, None])
    start = np.rint((exact - rise).mean(axis=1)).astype(int)
    # Staying at or under tanh(4) leaves the DCST room for its rounding errors in 16 bits.
    return np.minimum(start, int(exact.max()) - rise[:, -1]), droop


@cache
def _table() -> np.ndarray:
    start, droop = pieces()
    positive = (start[:, None] + _rise(np.arange(1 << OFFSET_BITS), droop[:, None])).ravel()
    inputs = np.arange(1 << 16).astype(np.int16).astype(int)
    return (np.sign(inputs) * positive[np.abs(inputs).clip(max=INPUT_LIMIT)]).astype(np.int16)


def tanh(values: np.ndarray) -> np.ndarray:
    """tanh of 16-bit values. Both sides have FRACTION_BITS fraction bits."""
    return _look_up(_table(), values.astype(np.uint16).ravel()).reshape(values.shape)


@entry
def _look_up(table: np.ndarray, places: np.ndarray) -> np.ndarray:
    """numpy would first widen the places to 64 bits."""
    found = np.empty(len(places), table.dtype)
    for index in range(len(places)):
        found[index] = table[places[index]]
    return found
