"""Reads what `range_coder` wrote. Past the end of the data, it reads zeros."""

import numpy as np

from vibzip.model.format1.contexts import plain_bits, table_place
from vibzip.model.format1.layout import PROBABILITY_BITS, RANGE_BITS, RUNGS
from vibzip.model.jit.native import inlined, kernel, leading_zeros, seldom

Reading = tuple[int, int, int, int]
"""The offset into the range, the spare bits at the offset's low end, the range, and the next
parcel's place. As a tuple, they stay in the processor's registers."""
FULL_RANGE = (1 << RANGE_BITS) - 1
UNUSED_BITS = 64 - RANGE_BITS
PARCEL_BYTES = 5
_LONGEST_LADDER = 18
_MORE, _PARCEL_PLACE = 1 << 6, 7


@kernel
def share(span: int, word: int) -> int:
    """The upper part of the range, which stands for a one."""
    return (span >> 1) * (word & (1 << PROBABILITY_BITS) - 1) >> PROBABILITY_BITS - 1


@kernel
def parcel(data: np.ndarray, parcels: np.ndarray) -> None:
    """Join the bytes into words, since a processor cannot foresee when the next is due.

    Each holds their number, whether `_MORE` follow, and in its low six bits the bits that they add.
    The last has zeros. A segment's first byte is the one that the encoder started by holding.
    """
    count = 0
    for first in range(1, len(data) + 1, PARCEL_BYTES):
        value = bits = 0
        for place in range(first, first + PARCEL_BYTES):
            own = 8 - (place <= len(data) and data[place - 1] == 0xFF)
            value, bits = (value << own) + (data[place] if place < len(data) else 0), bits + own
        parcels[count], count = value << _PARCEL_PLACE | _MORE | bits, count + 1
    parcels[count] = 8 * PARCEL_BYTES


@kernel
def start_reading() -> Reading:
    return 0, -RANGE_BITS, FULL_RANGE, 0


@inlined
def _filled(parcels: np.ndarray, state: Reading) -> Reading:
    offset, spare, span, place = state
    if seldom(spare < 0):
        word = parcels[np.uint64(place)]
        offset = (offset << (word & _MORE - 1)) + (word >> _PARCEL_PLACE)
        spare, place = spare + (word & _MORE - 1), place + (word & _MORE > 0)
    return offset, spare, span, place


@inlined
def get(parcels: np.ndarray, state: Reading) -> tuple[int, Reading]:
    """A bit at even odds. It is found with masks, as a branch would go astray half the time."""
    offset, spare, span, place = _filled(parcels, state)
    lower = span + 1 >> 1
    bit = int(offset >> (spare & 63) >= lower)
    offset -= lower << (spare & 63) & -bit
    half = span + 1 - bit >> 1
    # Only the larger half of the full range needs no doubling.
    if seldom(half >> RANGE_BITS - 1 > 0):
        return bit, (offset, spare, half, place)
    return bit, (offset, spare - 1, 2 * half, place)


@inlined
def _doubled(span: int) -> tuple[int, int]:
    """Until its top bit is set, and how often that was."""
    zeros = leading_zeros(span)
    return int(np.int64(np.uint64(span << zeros) >> np.uint64(UNUSED_BITS))), zeros - UNUSED_BITS


@inlined
def _climbs(parcels: np.ndarray, state: Reading, word: int) -> tuple[bool, Reading]:
    """A rung. The caller branches on it anyway, so the range need not wait for the comparison."""
    offset, spare, span, place = _filled(parcels, state)
    upper = share(span, word)
    if offset >> (spare & 63) < span - upper:
        span, shifts = _doubled(span - upper)
        return False, (offset, spare - shifts, span, place)
    offset -= span - upper << (spare & 63)
    span, shifts = _doubled(upper)
    return True, (offset, spare - shifts, span, place)


@kernel
def ladder(table: np.ndarray, context: int, odd: int) -> int:
    """All that reading a level takes, in one word: the rungs' odds, and then the plain bits."""
    word = plain_bits(context)
    for rung in range(RUNGS - 1, -1, -1):
        odds = table[table_place(context, odd, rung)] & (1 << PROBABILITY_BITS) - 1
        word = word << PROBABILITY_BITS | odds
    return word


@inlined
def get_level(parcels: np.ndarray, state: Reading, ladder: int) -> tuple[int, int, Reading]:
    """What `put_level` was given: the level, and whether it is negative."""
    level, bits, negative = 0, ladder >> RUNGS * PROBABILITY_BITS & 7, 0
    for _ in range(RUNGS - 1):
        higher, state = _climbs(parcels, state, ladder)
        if not higher:
            break
        level, ladder = level + (1 << bits), ladder >> PROBABILITY_BITS
    else:
        for _ in range(_LONGEST_LADDER - RUNGS + 1):
            higher, state = _climbs(parcels, state, ladder)
            if not higher:
                break
            level, bits = level + (1 << bits), bits + 1
    if seldom(bits > 0):
        for place in range(bits):
            bit, state = get(parcels, state)
            level += bit << place
    if level:
        negative, state = get(parcels, state)
    return level, negative, state
