"""The numbers and headers of a lapped segment, which every encoder and decoder must agree on."""

import struct
from functools import cache
from typing import NamedTuple

import numpy as np

from vibzip.model.codecs.interface import Quality
from vibzip.model.codecs.raw import QUALITY_SHIFT
from vibzip.model.errors import InputError
from vibzip.model.stream.segments import LONGEST_SEGMENT
from vibzip.model.stream.statistics import Statistics

BLOCKS = 64, 128, 256, 512, 1024, 2048, 4096, 8192
LONGEST_FRAME = BLOCKS[-1]
LONGEST_REACH = BLOCKS[-1] // 2
"""How far a block's window can reach into the next segment."""
EQUAL_BANDS = 32
MOST_BANDS = 40
TRELLISES = 8
"""Coefficient i of a frame belongs to trellis i mod 8, so none waits for its neighbour."""

STEP_OCTAVE = 16
"""A step of s is 2^(s / STEP_OCTAVE) counts."""
COARSE = 4
"""Scale factors and context gains move by this much of that scale: 1.5 dB."""
BLOCK_GAIN = 8
"""The same for the gain of a block within a frame: 3 dB."""
LARGEST_STEP = 1023
LARGEST_EXPONENT = 40
LEVEL_BITS = 24
"""A quantised value is less than 2^LEVEL_BITS steps."""

FRAME_LENGTH_BYTES = 2
FLAG_BITS, SLOWNESS_BITS, ESCAPE_BITS = 5, 4, 5
CLOSES, CODED = 8, 16
"""A frame's flags, above the logarithm of its number of blocks. A frame that closes is the last
before a gap or the end, and may hold padding. One that is not coded has only zeros."""

LAPPED = 4
"""In a segment's first byte, whose two lowest bits give the bytes of one input sample."""
_TRELLIS, _PRIOR = 8, 16
HEADER_BYTES = 2
_TRAILER = struct.Struct("<HB6sQ3s3s3sH")
TRAILER_BYTES = _TRAILER.size
_LIMITED, _SALVAGED = 16, 32
_ERROR_BIAS = 64 * 256
MALFORMED = "a segment's frames are malformed"


@cache
def band_edges(block: int) -> np.ndarray:
    """Each band's first bin, and then `block`. The lowest of the equal bands is cut in octaves."""
    width = block // EQUAL_BANDS
    octaves = [1 << power for power in range(width.bit_length() - 1)]
    return np.array([0, *octaves, *range(width, block + 1, width)], np.int64)


class Header(NamedTuple):
    sample_bytes: int
    trellis: bool
    prior: bool
    """Whether the contexts start from the model's spectrum."""
    quality: Quality
    block: int
    overlap: int
    """The samples that its first block shares with the segment before: half on either side."""

    def to_bytes(self) -> bytes:
        flags = LAPPED | _TRELLIS * self.trellis | _PRIOR * self.prior
        sizes = _log2(self.block) | _log2(self.overlap) << 4
        return bytes([self.sample_bytes | flags | self.quality << QUALITY_SHIFT, sizes])

    @staticmethod
    def read(packed: bytes) -> "Header":
        return _header(packed[:HEADER_BYTES])


@cache
def _header(packed: bytes) -> Header:
    if len(packed) < HEADER_BYTES:
        raise InputError(MALFORMED)
    flags, block = packed[0], 1 << (packed[1] & 15)
    if block not in BLOCKS or flags >> QUALITY_SHIFT > Quality.SNR or flags & 3 < 2:
        raise InputError(MALFORMED)
    quality, overlap = Quality(flags >> QUALITY_SHIFT), _overlap(packed[1] >> 4, block)
    return Header(flags & 3, bool(flags & _TRELLIS), bool(flags & _PRIOR), quality, block, overlap)


def trailer(overlap: int, statistics: Statistics, log_error: int) -> bytes:
    """What follows the frames. `log_error` is the Q8 logarithm of the error's energy."""
    return _TRAILER.pack(
        0,
        _log2(overlap) | _LIMITED * statistics.limited,
        statistics.sum.to_bytes(6, "little", signed=True),
        statistics.squares,
        *(n.to_bytes(3, "little", signed=True) for n in statistics[3:6]),
        max(log_error + _ERROR_BIAS, 0),
    )


def overlaps(packed: bytes) -> tuple[int, int]:
    """The samples that a segment shares with the one before, and with the one after."""
    header = Header.read(packed)
    if len(packed) < HEADER_BYTES + TRAILER_BYTES or packed[-TRAILER_BYTES:][:2] != b"\0\0":
        raise InputError(MALFORMED)
    return header.overlap, _overlap(packed[FRAME_LENGTH_BYTES - TRAILER_BYTES] & 15, header.block)


def statistics(packed: bytes, length: int) -> Statistics | None:
    """None for a segment whose end was lost."""
    if len(packed) < HEADER_BYTES + TRAILER_BYTES:
        raise InputError(MALFORMED)
    _, flags, total, squares, *extremes, error = _TRAILER.unpack(packed[-TRAILER_BYTES:])
    if flags & _SALVAGED:
        return None
    energy = 2 ** ((error - _ERROR_BIAS) / 256) if error else 0.0
    total, low, high, clipped = (
        int.from_bytes(n, "little", signed=True) for n in (total, *extremes)
    )
    clipped = min(max(clipped, 0), length)  # so that a digest can hold the sum
    return Statistics(length, total, squares, low, high, clipped, energy, bool(flags & _LIMITED))


def salvage(packed: bytes) -> tuple[bytes, int]:
    """Make a segment of the whole frames in one whose end was lost. Returns it, and its length."""
    if len(packed) < HEADER_BYTES:
        return b"", 0
    block, place, length = Header.read(packed).block, HEADER_BYTES, 0
    while True:
        first = place + FRAME_LENGTH_BYTES
        stop = first + int.from_bytes(packed[place:first], "little")
        # Only the trailer could say how much of a closing frame is padding.
        if not first < stop <= len(packed) or packed[first] & CLOSES:
            break
        place, length = stop, length + (block << packed[first] % CLOSES)
        if length > LONGEST_SEGMENT:
            raise InputError(MALFORMED)
    ending = _TRAILER.pack(0, _log2(block) | _SALVAGED, b"", 0, b"", b"", b"", 0)
    return packed[:place] + ending, length


def _log2(size: int) -> int:
    return max(size.bit_length() - 1, 0)


def _overlap(code: int, block: int) -> int:
    if code and not BLOCKS[0] <= 1 << code <= block:
        raise InputError(MALFORMED)
    return 1 << code if code else 0
