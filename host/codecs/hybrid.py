"""The paper's hybrid code (its Fig. 7): run-length coding twice, then Huffman coding.

The levels become values v1 and counts c1. The second pass is there to remove the many ones in c1:
v2 holds the other counts, and c2 how many ones precede each. (Listing the ones in v2 as well would
spend a Huffman code on every other symbol to say nothing.) Each of v1, v2 and c2 gets a Huffman
code of its own. Those codes are DEFLATE's with matching switched off, which gives canonical tables
in a compact standard form.
"""

import struct
import zlib

import numpy as np

from vibzip.model.codecs.deflate import deflate
from vibzip.model.errors import InputError
from vibzip.model.jit.native import entry

MOST_LEVELS = (1 << 16) - 1
_SIZES = struct.Struct("<HH")
_SIZES_BYTES = _SIZES.size
_ESCAPE = 255
"""Stands for a symbol too large for a byte. Those follow the three lists, as 16-bit words."""
_RAW_DEFLATE = -15


def encode(levels: np.ndarray) -> bytes:
    """The code for 1 to 65,535 levels of 16 bits."""
    return _code(np.ascontiguousarray(levels, np.int16).ravel()).tobytes()


@entry
def _code(levels: np.ndarray) -> np.ndarray:
    symbols, large, first, second = _symbols(levels)
    stream = deflate(symbols, (first, second, len(symbols)))
    code = np.empty(_SIZES_BYTES + len(stream) + 2 * len(large), np.uint8)
    code[0], code[1], code[2], code[3] = first, first >> 8, second - first, second - first >> 8
    for index in range(len(stream)):
        code[_SIZES_BYTES + index] = stream[index]
    rest = code[_SIZES_BYTES + len(stream) :]
    for index in range(len(large)):
        rest[2 * index], rest[2 * index + 1] = large[index], large[index] >> 8
    return code


@entry
def _symbols(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, int]:
    """v1, v2 and c2 as bytes; the symbols too large for that; and where v1 and v2 end.

    Each list's next word is written whether or not it is due, which spares the branches.
    """
    symbols, c2 = np.empty(2 * len(levels) + 1, np.uint16), np.empty(len(levels), np.uint16)
    ends, first = np.empty(len(levels) + 1, np.int32), 0
    for index in range(len(levels)):
        level, own = levels[index], np.uint64(first)
        # 0, -1, 1, -2 ... become 0, 1, 2, 3 ...
        symbols[own], ends[own] = level << 1 ^ level >> 15, index + 1
        first += index + 1 == len(levels) or levels[np.uint64(index + 1)] != level
    repeats = ones = start = 0
    for run in range(first):
        count, start = ends[run] - start, ends[run]
        symbols[np.uint64(first + repeats)], c2[np.uint64(repeats)] = count, ones
        repeats, ones = repeats + (count > 1), ones + 1 & (count > 1) - 1
    second, total, escapes = first + repeats, first + 2 * repeats, 0
    for index in range(repeats):
        symbols[second + index] = c2[index]
    small = np.empty(total, np.uint8)
    for index in range(total):
        small[index] = min(symbols[index], _ESCAPE)
        if symbols[index] >= _ESCAPE:
            symbols[escapes], escapes = symbols[index], escapes + 1
    return small, symbols[:escapes], first, second


def decode(code: bytes, count: int) -> np.ndarray:
    """The `count` levels in `code`. Memory is bounded by `count`, whatever `code` claims."""
    try:
        first, second = _SIZES.unpack_from(code)
        decoder = zlib.decompressobj(_RAW_DEFLATE)
        small = decoder.decompress(code[_SIZES.size :], first + 2 * second + 1)
        symbols = np.frombuffer(small, np.uint8).astype(np.uint16)
        if decoder.unused_data or _ESCAPE in small:
            symbols[symbols == _ESCAPE] = np.frombuffer(decoder.unused_data, "<u2")
        levels = np.empty(count, np.int16)
        if len(small) == first + 2 * second and _expand(symbols, first, second, levels):
            return levels
    except (struct.error, zlib.error, ValueError, IndexError):
        pass
    raise InputError("a segment's Huffman code is malformed")


@entry
def _expand(symbols: np.ndarray, first: int, second: int, levels: np.ndarray) -> bool:
    """From `first` values and `second` repeats. Gives whether they fill the levels exactly."""
    # A 1 marks each level that is not a repeat of the one before.
    fresh, place, repeated = np.ones(len(levels), np.uint8), 0, 0
    for repeat in range(first, first + second):
        count, place = symbols[repeat], place + symbols[repeat + second]
        if not count or place + count > len(levels):
            return False
        for index in range(place + 1, place + count):
            fresh[np.uint64(index)] = 0
        place, repeated = place + count, repeated + count - 1
    if first + repeated != len(levels):
        return False
    taken = -1
    for index in range(len(levels)):
        taken += fresh[index]
        folded = symbols[np.uint64(taken)]
        levels[index] = folded >> 1 ^ -np.int64(folded & 1)
    return True
