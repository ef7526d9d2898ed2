"""The numbers that the encoder, decoder and gateware of format 1's `mdct` and `aedcst` share."""

from functools import cache

import numpy as np

from vibzip.model.jit.native import kernel
from vibzip.model.stream.geometry import Transform

SHORTEST_BITS, MOST_BITS = 6, 11
"""Of a block's length, and so of a frame's."""
BLOCKS = {
    Transform.MDCT: tuple(1 << bits for bits in range(SHORTEST_BITS, MOST_BITS + 1)),
    Transform.FOLDED: (1 << SHORTEST_BITS,),
}
"""The lengths that format 1, and so the gateware, has. Format 2 has longer ones."""

UNITY_GAIN = 8
GAINS = 16
"""Gain g multiplies by 2^(g - UNITY_GAIN). In the stream, a frame with no levels has gain -1."""
SILENT = -1
"""The gain of a frame with no levels."""
FIRST_GAIN, FIRST_FINENESS = UNITY_GAIN - 1, 24
"""What a segment's first are sent as changes from."""
BASELINE_BITS = 11
"""The fraction bits of the baseline, which make its slope exact in the longest frame."""

WINDOW_BITS = 14
_KAISER_ALPHA = 2.0

STEP_BITS = 15
"""A coefficient times its scale counts steps, with this many fraction bits."""
FINENESSES = 96
"""The scales that there are, eight to an octave."""
EQUAL_BANDS_BITS = 4
MOST_BANDS = 23

MAGNITUDE_BITS = 8
MEAN_FRACTION_BITS = 6
MEAN_BITS = MAGNITUDE_BITS + MEAN_FRACTION_BITS
"""Of a running mean of magnitudes, in steps."""
NEIGHBOUR_SHIFT = 2
FIRST_NEIGHBOURS = 1 << MEAN_FRACTION_BITS
CONTEXTS = 2 * MEAN_BITS
FIRST_WIDE_CONTEXT = 16
"""From here on, every second context sends one more bit of a level plainly."""
RUNGS = 4
TABLE_SIZE = CONTEXTS * 2 * RUNGS
PROBABILITY_BITS = 11
RANGE_BITS = 16
COST_BITS = 5
COST_FRACTION_BITS = 3
"""A table's word holds a probability, and above it what the trellis charges, in steps²."""

SUCCESSORS = np.array(
    [
        *((0, 2), (5, 7), (1, 3), (6, 4), (2, 0), (4, 6), (3, 1), (7, 5)),
        *((0, 1), (2, 3), (1, 0), (3, 2)),
    ],
    np.uint8,
)
"""Of the states of the trellises of 8 and of 4, after an even level and after an odd one."""

_SUCCESSORS_OF_8, _SUCCESSORS_OF_4 = (
    int.from_bytes((rows @ (1, 16)).astype(np.uint8).tobytes(), "little")
    for rows in (SUCCESSORS[:8], SUCCESSORS[8:])
)
"""The same as nibbles of a number, which is quicker to look into."""

SMALLEST_BUDGET = 16
"""More bytes than a frame with no levels can take."""
ERROR_FRACTION_BITS = 24
"""A segment's error is sent as 16 bits, times 2 to the power of its unit less this."""
LIMITED = 0x80
STATISTICS_BYTES = 17
"""At a segment's end: sum of squares (6), sum (4), peak (2), clipped (2), error (2), its unit."""


@kernel
def successor(states: int, state: int, parity: int) -> int:
    """Odd states use the odd steps."""
    table = _SUCCESSORS_OF_8 if states == 8 else _SUCCESSORS_OF_4
    return (table >> 4 * parity >> 8 * state) & 7


@kernel
def scale(fineness: int, gain: int) -> int:
    """The stream gives a fineness as at unity gain, so that it stays when the gain changes."""
    fineness = max(min(fineness + (UNITY_GAIN - gain << 3), FINENESSES - 1), 0)
    return 8 + (fineness & 7) << (fineness >> 3)


@kernel
def band_width(first: int, narrowest: int, widest: int) -> int:
    """Equal bands, the lowest of which is cut into octaves."""
    return min(max(first, narrowest), widest)


@cache
def window(points: int) -> np.ndarray:
    """The rising half of a Kaiser-Bessel-derived window."""
    places = (2 * np.arange(points + 1) / points - 1) ** 2
    energies = np.cumsum(np.i0(np.pi * _KAISER_ALPHA * np.sqrt(1 - places)))
    scaled = np.sqrt(energies[:-1] / energies[-1]) * (1 << WINDOW_BITS)
    assert np.abs(scaled % 1 - 0.5).min() > 1e-6, "a library's last bit could change the window"
    return np.rint(scaled).astype(np.int32)


@cache
def block_window(block: int, points: int) -> np.ndarray:
    """The rising half for a block of any length, from a table of `points`."""
    own = points // 2 + (2 * np.arange(block // 2) + 1) * points // (2 * block)
    return window(points)[np.concatenate([points - 1 - own[::-1], own])]
