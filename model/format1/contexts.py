"""What the signal so far says of a level's size: the same bin's history, and the bins before it."""

import numpy as np

from vibzip.model.format1.layout import (
    FIRST_WIDE_CONTEXT,
    MAGNITUDE_BITS,
    MEAN_BITS,
    MEAN_FRACTION_BITS,
    NEIGHBOUR_SHIFT,
    RUNGS,
)
from vibzip.model.jit.native import inlined, kernel


def _half_octave(mean: int) -> int:
    top = (mean | 1).bit_length() - 1
    return 2 * top + (2 * mean >> top & 1) if mean > 1 else mean


_CONTEXTS = np.array([_half_octave(mean) for mean in range(1 << MEAN_BITS)], np.uint8)
_LARGEST = (1 << MAGNITUDE_BITS) - 1
NO_PRIOR = 16
"""In a model's habits: every segment starts cold."""
COLD = 5


@kernel
def blended(history: int, neighbours: int, blend: int) -> int:
    """A mean of the two, in which the neighbours weigh 2^-blend."""
    return history + (neighbours - history >> blend)


@kernel
def half_octave(mean: int) -> int:
    return int(_CONTEXTS[np.uint64(mean)])


@kernel
def context(history: int, neighbours: int, blend: int) -> int:
    return half_octave(blended(history, neighbours, blend))


@kernel
def follow(mean: int, magnitude: int, shift: int = NEIGHBOUR_SHIFT) -> int:
    """A running mean after one more magnitude, in steps."""
    return mean + ((min(magnitude, _LARGEST) << MEAN_FRACTION_BITS) - mean >> shift)


@kernel
def table_place(context: int, odd: int, rung: int) -> np.uint64:
    """`odd` says whether the trellis's state uses the odd steps.

    Unsigned, which spares numba its check for an index that counts from the end.
    """
    return np.uint64((2 * context + odd) * RUNGS + min(rung, RUNGS - 1))


@kernel
def plain_bits(context: int) -> int:
    return max(context - FIRST_WIDE_CONTEXT, 0) >> 1


@inlined
def climb(level: int, bits: int) -> tuple[int, int, int]:
    """A ladder of "is it higher?", whose first rung is 2^`bits`, the context's `plain_bits`.

    Past the table's last rung, each is twice as far as the one before. Gives the rungs that the
    level climbs, the number of bits that this leaves open, and their value.
    """
    rungs = 0
    while level >> bits:
        level -= 1 << bits
        bits += rungs >= RUNGS - 1
        rungs += 1
    return rungs, bits, level


@kernel
def magnitude(level: int, odd: int) -> int:
    """In steps: 0, 2, 4 ... in an even state, and 0, 1, 3 ... in an odd one."""
    return max(2 * level - odd, 0)


@kernel
def habits(settled: int, chill: int) -> int:
    """A frame's blend, and two bits up its history's shift, from those of a settled segment.

    A frame that forgets the history has a chill of COLD, and each one after it has one less. They
    trust the neighbours more, and learn faster.
    """
    warmth = COLD - chill
    return min(settled & 3, warmth) + (min(settled >> 2 & 3, warmth + 1 >> 1) << 2)
