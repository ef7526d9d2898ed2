"""The paper's hybrid code (its Fig. 7): run-length coding twice, then Huffman coding.

The levels become values v1 and counts c1; c1, which is mostly ones, becomes v2 and c2. Each of v1,
v2 and c2 gets a Huffman code of its own. Those codes are DEFLATE's with matching switched off, which
gives canonical tables in a compact standard form, and zlib's speed.
"""

import struct
import zlib

import numpy as np
from vibzip.model.errors import InputError

_SIZES = struct.Struct("<HH")
_ESCAPE = 255
"""Stands for a symbol too large for a byte. Those follow the three lists, as 16-bit words."""
_RAW_DEFLATE = -15


def _runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    edges = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=edges[1:-1])
    places = np.flatnonzero(edges)
    return values[places[:-1]], (places[1:] - places[:-1]).astype(np.uint16)


def encode(levels: np.ndarray) -> bytes:
    """The code for 1 to 65,535 levels of 16 bits."""
    v1, c1 = _runs(levels.ravel())
    v2, c2 = _runs(c1)
    # 0, -1, 1, -2 ... become 0, 1, 2, 3 ...
    symbols = np.concatenate([(v1 << 1 ^ v1 >> 15).view(np.uint16), v2, c2])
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
        if len(c2) == second and c2.sum() == first and np.dot(v2, c2.astype(np.int64)) == count:
            v1 = (folded >> 1 ^ -(folded & 1)).view(np.int16)
            return v1.repeat(v2.repeat(c2))
    except (struct.error, zlib.error, ValueError):
        pass
    raise InputError("a segment's Huffman code is malformed")
