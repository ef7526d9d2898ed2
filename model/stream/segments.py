"""Segments, the upper layer of the stream: one channel for up to a second, decodable alone.

Records, which describe the stream, travel in the same wrapping.
"""

import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vibzip.model.jit.native import entry
from vibzip.model.stream.packets import (
    CHANNEL_MASK,
    FIRST,
    KIND_MASK,
    LAST,
    OVERHEAD_BYTES,
    Kind,
    pieces,
)

POSITION_BYTES = 6
"""Enough for 300 years at 26,667 Hz."""
POSITIONS = 1 << 8 * POSITION_BYTES
LENGTH_BYTES = 2
CRC_BYTES = 4
TRAILER_BYTES = POSITION_BYTES + LENGTH_BYTES + CRC_BYTES
LONGEST_SEGMENT = (1 << 8 * LENGTH_BYTES) - 1
LARGEST_SEGMENT_BYTES = 1 << 18
"""More than three bytes for every sample of the longest segment."""


def segment_length(rate: float, hop: int) -> int:
    """The whole blocks in a second, and at least two."""
    return hop * min(max(int(rate // hop), 2), LONGEST_SEGMENT // hop)


class Segment(NamedTuple):
    kind: Kind
    channel: int
    position: int
    """The number of the segment's first sample, counted from 0."""
    length: int
    content: bytes

    def wire_bytes(self, payload_size: int) -> int:
        """What its packets take, sealed."""
        size = len(self.content) + TRAILER_BYTES
        return size + -(-size // payload_size) * OVERHEAD_BYTES


class Packed(NamedTuple):
    """What a codec makes of one channel of one segment: at least one byte."""

    content: bytes
    moments: np.ndarray
    """For each byte, when the gateware produces it: whole numbers from 0 that never fall. Only
    their order matters, and at the same moment the lower channel goes first."""

    @classmethod
    def split(cls, data: np.ndarray, owners: np.ndarray, channels: int) -> "list[Packed]":
        """From every channel's bytes in the order of their production, and the channel of each."""
        if channels == 1:
            return [cls(data.astype(np.uint8, copy=False).tobytes(), np.arange(len(data)))]
        ordered, moments, ends = _by_owner(data.astype(np.uint8), owners.astype(np.uint8), channels)
        bounds = pairwise([0, *ends.tolist()])
        return [cls(ordered[start:end].tobytes(), moments[start:end]) for start, end in bounds]


@entry
def _by_owner(
    data: np.ndarray, owners: np.ndarray, channels: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort. Gives the bytes, where each was, and where each channel's end."""
    places = np.zeros(channels + 1, np.int64)
    for owner in owners:
        places[owner + 1] += 1
    for channel in range(channels):
        places[channel + 1] += places[channel]
    ordered, moments = np.empty(len(data), np.uint8), np.empty(len(data), np.int32)
    for moment in range(len(data)):
        place = np.uint64(places[owners[moment]])
        ordered[place], moments[place] = data[moment], moment
        places[owners[moment]] += 1
    return ordered, moments, places[:channels]


def trailer(content: bytes, position: int, length: int) -> bytes:
    """What closes a segment that holds `content`."""
    fields = position.to_bytes(POSITION_BYTES, "little") + length.to_bytes(LENGTH_BYTES, "little")
    return fields + zlib.crc32(fields, zlib.crc32(content)).to_bytes(CRC_BYTES, "little")


def slices(kind: Kind, channel: int, data: bytes, payload_size: int) -> Iterator[bytes]:
    """The packet bodies that carry a closed segment."""
    for offset, piece, final in pieces(data, payload_size):
        yield bytes([kind | channel | FIRST * (offset == 0) | LAST * final]) + piece


class Assembler:
    """Joins packets into segments. A lost packet costs only the segment that it belongs to."""

    def __init__(self) -> None:
        self._open: dict[int, bytearray] = {}

    def feed(self, body: bytes) -> Segment | None:
        """The segment that this packet completes, if it does and the segment is sound."""
        header = body[0]
        key = header & (KIND_MASK | CHANNEL_MASK)
        if header & FIRST and header & KIND_MASK in (Kind.SEGMENT, Kind.RECORD):
            self._open[key] = bytearray()
        if (data := self._open.get(key)) is None:
            return None
        data += body[1:]
        if not header & LAST and len(data) <= LARGEST_SEGMENT_BYTES:
            return None
        del self._open[key]
        content, tail = bytes(data[:-TRAILER_BYTES]), data[-TRAILER_BYTES:]
        position = int.from_bytes(tail[:POSITION_BYTES], "little")
        length = int.from_bytes(tail[POSITION_BYTES : POSITION_BYTES + LENGTH_BYTES], "little")
        if tail != trailer(content, position, length):
            return None
        return Segment(Kind(header & KIND_MASK), header & CHANNEL_MASK, position, length, content)
