"""The RLE packer's bytes. Each byte says by itself what it is.

    rrvvvvvv   r zeros (0 to 2), then a level whose low six bits are v
    110nnnnn   3·n zeros; with n = 0, a mark that the block that follows saturated
    111hhhhh   five higher bits of the next level (up to two such bytes, highest first)

A level is sign-extended from its highest bit. Every 64th level of a block and its last are always
sent, even as zeros. So no run is long, or enters the next block, which may be another channel's.
"""

import numpy as np

from vibzip.model.errors import InputError
from vibzip.model.jit.native import brief, entry, inlined

LEVEL_BITS = 6
PREFIX_BITS = 5
RUN_UNIT = 3
RUN = 0b1100_0000
SATURATED = RUN
PREFIX = 0b1110_0000
LONGEST_RUN = 63

_LEVEL_MASK = (1 << LEVEL_BITS) - 1
_FIELD_MASK = (1 << PREFIX_BITS) - 1
_MOST_BYTES = 3
"""Of a level. A run's byte stands for levels that take none."""


def pack(levels: np.ndarray, saturated: np.ndarray) -> tuple[bytes, np.ndarray]:
    """The bytes for rows of 16-bit levels, and the offset at which each row's bytes end."""
    tokens, ends = _pack(np.ascontiguousarray(levels, np.int16), np.array(saturated, bool))
    return tokens.tobytes(), ends


@entry
def _pack(levels: np.ndarray, saturated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    blocks, size = levels.shape
    tokens, ends = np.empty(blocks * (_MOST_BYTES * size + 1), np.uint8), np.empty(blocks, np.int64)
    count = zeros = 0
    for block in range(blocks):
        tokens[count] = SATURATED
        count += saturated[block]
        for index in range(size):
            level = levels[block, index]
            sent = (level != 0) | (index & LONGEST_RUN == LONGEST_RUN) | (index == size - 1)
            magnitude = level ^ level >> 15
            if (zeros & -int(sent) >= RUN_UNIT) | (magnitude >> LEVEL_BITS - 1):
                if zeros >= RUN_UNIT:
                    tokens[count] = RUN | zeros // RUN_UNIT
                    count, zeros = count + 1, zeros % RUN_UNIT
                for shift in range(LEVEL_BITS + PREFIX_BITS, 1, -PREFIX_BITS):
                    if magnitude >> shift - 1:
                        tokens[count] = PREFIX | level >> shift & _FIELD_MASK
                        count += 1
            # Written even if it is not sent, which spares a branch that cannot be foreseen.
            tokens[np.uint64(count)] = zeros << LEVEL_BITS | level & _LEVEL_MASK
            count, zeros = count + sent, zeros + 1 & sent - 1
        ends[block] = count
    return tokens[:count], ends


def unpack(data: bytes, blocks: int, size: int) -> tuple[np.ndarray, int]:
    """Rows of levels from `pack`'s bytes, and how many rows are marked as saturated."""
    levels = np.zeros(blocks * size, np.int16)
    if not data or data[-1] >= RUN or not _unpack(np.frombuffer(data, np.uint8), levels):
        raise InputError(f"a segment does not hold the {blocks} blocks that it should")
    return levels.reshape(blocks, size), data.count(SATURATED)


@inlined
def _signed(field: int, bits: int) -> int:
    sign = 1 << bits - 1
    return (field & 2 * sign - 1 ^ sign) - sign


@brief
def _unpack(tokens: np.ndarray, levels: np.ndarray) -> bool:
    """Gives whether they fill the levels exactly."""
    place = high = prefixes = 0
    for token in tokens:
        if token < RUN:
            place += token >> LEVEL_BITS
            if place >= len(levels):
                return False
            level = high << LEVEL_BITS | token & _LEVEL_MASK
            levels[np.uint64(place)] = _signed(level, LEVEL_BITS + prefixes * PREFIX_BITS)
            place, high, prefixes = place + 1, 0, 0
        elif token < PREFIX:
            place, high, prefixes = place + RUN_UNIT * (token - RUN), 0, 0
        else:
            high = (high & _FIELD_MASK) << PREFIX_BITS | token & _FIELD_MASK
            prefixes = min(prefixes + 1, _MOST_BYTES - 1)
    return place == len(levels)
