"""The paper's hybrid code (its Fig. 7): run-length coding twice, then Huffman coding.

The levels become values v1 and counts c1. The second pass is there to remove the many ones in c1:
v2 holds the other counts, and c2 how many ones precede each. (Listing the ones in v2 as well would
spend a Huffman code on every other symbol to say nothing.) Each of v1, v2 and c2 gets a Huffman
code of its own. Those codes are DEFLATE's with matching switched off, which gives canonical tables
in a compact standard form, and zlib's speed.
"""

import struct
import zlib

import numpy as np

from vibzip.model.errors import InputError

_SIZES = struct.Struct("<HH")
_ESCAPE = 255
"""Stands for a symbol too large for a byte. Those follow the three lists, as 16-bit words."""
_RAW_DEFLATE = -15


def encode(levels: np.ndarray) -> bytes:
    """The code for 1 to 65,535 levels of 16 bits."""
    levels = levels.ravel()
    changes = np.ones(len(levels) + 1, bool)
    np.not_equal(levels[1:], levels[:-1], out=changes[1:-1])
    edges = np.flatnonzero(changes)
    v1, c1 = levels[edges[:-1]], edges[1:] - edges[:-1]
    repeats = np.flatnonzero(c1 > 1)
    v2, c2 = c1[repeats], np.diff(repeats, prepend=-1) - 1
    # 0, -1, 1, -2 ... become 0, 1, 2, 3 ...
    symbols = np.concatenate([v1 << 1 ^ v1 >> 15, v2, c2], dtype=np.uint16, casting="unsafe")
    small = np.minimum(symbols, _ESCAPE).astype(np.uint8).tobytes()
    large = symbols[symbols >= _ESCAPE].astype("<u2").tobytes()
    first, second = len(v1), len(v1) + len(v2)
    coder = zlib.compressobj(wbits=_RAW_DEFLATE, memLevel=9, strategy=zlib.Z_HUFFMAN_ONLY)
    return b"".join(
        [
            _SIZES.pack(len(v1), len(v2)),
            coder.compress(small[:first]) + coder.flush(zlib.Z_BLOCK),
            coder.compress(small[first:second]) + coder.flush(zlib.Z_BLOCK),
            coder.compress(small[second:]) + coder.flush(),
            large,
        ]
    )


def decode(code: bytes, count: int) -> np.ndarray:
    """The `count` levels in `code`. Memory is bounded by `count`, whatever `code` claims."""
    try:
        first, second = _SIZES.unpack_from(code)
        decoder = zlib.decompressobj(_RAW_DEFLATE)
        small = decoder.decompress(code[_SIZES.size :], first + 2 * second + 1)
        symbols = np.frombuffer(small, np.uint8).astype(np.uint16)
        if decoder.unused_data or _ESCAPE in small:
            symbols[symbols == _ESCAPE] = np.frombuffer(decoder.unused_data, "<u2")
        folded, v2, c2 = symbols[:first], symbols[first : first + second], symbols[first + second :]
        c1 = np.ones(first, np.intp)
        c1[np.cumsum(c2, dtype=np.intp) + np.arange(len(c2))] = v2
        if len(small) == first + 2 * second and c1.sum() == count:
            return (folded >> 1 ^ -(folded & 1)).view(np.int16).repeat(c1)
    except (struct.error, zlib.error, ValueError, IndexError):
        pass
    raise InputError("a segment's Huffman code is malformed")
