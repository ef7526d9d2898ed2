"""Base-2 logarithms in fixed point, from a leading-one detector and two small tables.

A logarithm is in Q8: `OCTAVE` stands for a factor of 2. Both directions are within 0.4%.
"""

import math

import numpy as np

from vibzip.model.jit.native import inlined, leading_zeros

OCTAVE = 256
NOTHING = -128 * OCTAVE
"""Stands for the logarithm of zero."""
MANTISSA_BITS = 15
_FRACTIONS = np.arange(OCTAVE) / OCTAVE
_LOGARITHMS = np.rint(OCTAVE * np.log2(1 + _FRACTIONS)).astype(np.int64)
_POWERS = np.rint(2 ** (MANTISSA_BITS + _FRACTIONS)).astype(np.int64)

Sum = tuple[int, int]
"""A sum of terms that were given by their logarithms: a mantissa, and its exponent."""
EMPTY: Sum = (0, NOTHING // OCTAVE)


def from_db(decibels: float) -> int:
    """The logarithm of an amplitude ratio. Twice this is that of the energy ratio."""
    return round(OCTAVE * decibels / (20 * math.log10(2)))


@inlined
def log2(value: int) -> int:
    if value <= 0:
        return NOTHING
    zeros = leading_zeros(value)
    return (63 - zeros) * OCTAVE + int(_LOGARITHMS[np.uint8(value << zeros >> 55)])


@inlined
def mantissa(logarithm: int) -> int:
    """2 to the power of the logarithm's fraction, with MANTISSA_BITS fraction bits."""
    return int(_POWERS[np.uint8(logarithm)])


@inlined
def add(total: Sum, logarithm: int) -> Sum:
    """`total` plus the number with this logarithm."""
    exponent = max(total[1], logarithm >> 8)
    old = total[0] >> min(exponent - total[1], 63)
    return old + (mantissa(logarithm) >> min(exponent - (logarithm >> 8), 63)), exponent


@inlined
def log2_of(total: Sum) -> int:
    return max(log2(total[0]) + (total[1] - MANTISSA_BITS) * OCTAVE, NOTHING)
