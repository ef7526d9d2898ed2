"""How segments and records travel in packets.

Each packet ends with a CRC-32 that starts from that of the packet before it in the same segment.
So a packet is sound only in its own place: a loss is noticed at the next one, all that came before
is still known to be right, and parts of two segments can never be joined.
"""

import zlib
from collections.abc import Iterator

from cobs import cobs

from vibzip.model.stream.packets import (
    CHANNEL_MASK,
    DELIMITER,
    FIRST,
    KIND_MASK,
    LAST,
    Kind,
    pieces,
)
from vibzip.model.stream.segments import LARGEST_SEGMENT_BYTES, POSITION_BYTES, Segment

SIZES = range(20, 257)
"""Of a packet on the wire. Up to 256, COBS adds exactly one byte whatever it holds."""
TAG_BYTES, LENGTH_BYTES, CRC_BYTES = 4, 3, 4
OVERHEAD_BYTES = 3 + CRC_BYTES
"""Of a packet: COBS's code, the header, the CRC and the delimiter."""
WRAPPING_BYTES = POSITION_BYTES + TAG_BYTES + LENGTH_BYTES
"""Of a segment. A record has only its position."""


def _wrapped(segment: Segment) -> bytes:
    position = segment.position.to_bytes(POSITION_BYTES, "little")
    if segment.tag is None:
        return position + segment.content
    tag = segment.tag.to_bytes(TAG_BYTES, "little")
    return position + tag + segment.content + segment.length.to_bytes(LENGTH_BYTES, "little")


def wire_bytes(segment: Segment, packet_size: int) -> int:
    size = len(segment.content) + (POSITION_BYTES if segment.tag is None else WRAPPING_BYTES)
    return size + -(-size // (packet_size - OVERHEAD_BYTES)) * OVERHEAD_BYTES


def packets(segment: Segment, packet_size: int) -> Iterator[bytes]:
    """As they go on the wire."""
    crc, header = 0, segment.kind | segment.channel
    for offset, piece, final in pieces(_wrapped(segment), packet_size - OVERHEAD_BYTES):
        body = bytes([header | FIRST * (offset == 0) | LAST * final]) + piece
        crc = zlib.crc32(body, crc)
        yield cobs.encode(body + crc.to_bytes(CRC_BYTES, "little")) + DELIMITER


class Receiver:
    """Finds the segments and records in bytes that arrive in any pieces, from any point on.

    A segment whose later packets were lost is given as far as it came, with a length of 0.
    """

    def __init__(self) -> None:
        self._rest = b""
        self._open: dict[int, tuple[bytearray, int]] = {}
        """By kind and channel: the payload so far, and its last packet's CRC."""
        self.damaged = 0
        """Packets that fit nowhere, not counting those of a segment whose start was missed."""

    def feed(self, data: bytes) -> Iterator[Segment]:
        *frames, rest = (self._rest + data).split(DELIMITER)
        # Anything longer is no packet, and need not be kept to find that out.
        self._rest = rest[: SIZES[-1] + 1]
        for frame in filter(None, frames):
            try:
                yield from self._take(cobs.decode(frame))
            except cobs.DecodeError:
                self.damaged += 1

    def flush(self) -> Iterator[Segment]:
        """At the stream's end: the segments that never closed."""
        for key in list(self._open):
            yield from self._close(key, whole=False)

    def _take(self, packet: bytes) -> Iterator[Segment]:
        body, crc = packet[:-CRC_BYTES], int.from_bytes(packet[-CRC_BYTES:], "little")
        header = body[0] if body else FIRST
        key = header & (KIND_MASK | CHANNEL_MASK)
        if not header & FIRST and key not in self._open:
            return
        payload, seed = (bytearray(), 0) if header & FIRST else self._open[key]
        if not body or zlib.crc32(body, seed) != crc:
            self.damaged += 1
        elif header & KIND_MASK in (Kind.SEGMENT, Kind.RECORD):
            if header & FIRST and key in self._open:
                yield from self._close(key, whole=False)
            payload += body[1:]
            self._open[key] = payload, crc
            if header & LAST or len(payload) > LARGEST_SEGMENT_BYTES:
                yield from self._close(key, whole=bool(header & LAST))

    def _close(self, key: int, *, whole: bool) -> Iterator[Segment]:
        data, kind = bytes(self._open.pop(key)[0]), Kind(key & KIND_MASK)
        position, start = (
            int.from_bytes(data[:POSITION_BYTES], "little"),
            POSITION_BYTES + TAG_BYTES,
        )
        if kind == Kind.RECORD and whole:
            yield Segment(kind, 0, position, 0, data[POSITION_BYTES:])
        elif kind == Kind.SEGMENT and len(data) > WRAPPING_BYTES:
            # Of a segment that was cut, the last bytes may be the start of its length.
            length = int.from_bytes(data[-LENGTH_BYTES:], "little") * whole
            tag, content = data[POSITION_BYTES:start], data[start : -LENGTH_BYTES + 1 - whole]
            channel = key & CHANNEL_MASK
            yield Segment(kind, channel, position, length, content, int.from_bytes(tag, "little"))
