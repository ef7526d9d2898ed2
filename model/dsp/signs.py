"""A ±1 matrix from a 16-bit seed, which the gateware makes as it goes and so need not store.

Column n is the output of a maximal LFSR, started STRIDE · n steps after the seed. The columns are
thus stretches of one m-sequence, and the matrix is a part of a Hadamard matrix of order 2^16.
"""

from functools import cache

import numpy as np

from vibzip.model.dsp.fixed import WORD_BITS

SEED_BITS = 16
SEEDS = range(1, 1 << SEED_BITS)
STRIDE = 256
"""No two of the 256 columns that there may be overlap, but for the last entry of the last."""
_TAPS = 0xB400
"""x^16 + x^14 + x^13 + x^11 + 1"""


def sum_bits(columns: int) -> int:
    """Of the gateware's sums, which leave room for a bias of less than a word."""
    return WORD_BITS + columns.bit_length()


def advance(state: int, steps: int = 1) -> int:
    """A Galois LFSR. Its lowest bit is its output: 0 for +1, and 1 for -1."""
    for _ in range(steps):
        state = state >> 1 ^ _TAPS * (state & 1)
    return state


@cache
def _cycle() -> np.ndarray:
    states = [1]
    for _ in SEEDS[1:]:
        states.append(advance(states[-1]))
    return np.array(states, np.uint16)


def matrix(seed: int, rows: int, columns: int) -> np.ndarray:
    states = _cycle()
    steps = np.argmax(states == seed) + np.arange(rows)[:, None] + STRIDE * np.arange(columns)
    return 1 - 2 * (states.take(steps, mode="wrap") & 1).astype(np.int16)
