"""Format 1's segments on the wire: sliced into packets with a CRC-16, and closed by a trailer."""

import zlib
from collections.abc import Iterator

from vibzip.model.stream.packets import (
    CHANNEL_MASK,
    FIRST,
    KIND_MASK,
    LAST,
    OVERHEAD_BYTES,
    Kind,
    Splitter,
    pieces,
)
from vibzip.model.stream.segments import POSITION_BYTES, Segment

LENGTH_BYTES = 2
CRC_BYTES = 4
TRAILER_BYTES = POSITION_BYTES + LENGTH_BYTES + CRC_BYTES
LONGEST_SEGMENT = (1 << 8 * LENGTH_BYTES) - 1
LARGEST_SEGMENT_BYTES = 1 << 18
"""More than three bytes for every sample of the longest segment."""


def wire_bytes(segment: Segment, payload_size: int) -> int:
    """What its packets take, sealed."""
    size = len(segment.content) + TRAILER_BYTES
    return size + -(-size // payload_size) * OVERHEAD_BYTES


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


class Receiver:
    """From bytes to segments, as `framing.Receiver` does for format 2."""

    def __init__(self) -> None:
        self._splitter, self._assembler = Splitter(), Assembler()

    @property
    def damaged(self) -> int:
        return self._splitter.damaged

    def feed(self, data: bytes) -> Iterator[Segment]:
        return filter(None, map(self._assembler.feed, self._splitter.feed(data)))

    def flush(self) -> Iterator[Segment]:
        """Only the trailer says where a segment belongs, so nothing is left of one without it."""
        return iter(())
