"""Packet headers, and the packets of commands and of format 1: a body and its CRC-16, in COBS.

`framing` has the packets of format 2.
"""

import binascii
import enum
from collections.abc import Iterator
from numbers import Integral

from cobs import cobs

from vibzip.model.errors import InputError

DELIMITER = b"\0"
CRC_START = 0xFFFF
CRC_RESIDUE = 0x1D0F
"""What the register holds after a sound body and its CRC."""
SEALING_BYTES = 4
"""Bytes on the wire beside the body: the CRC, COBS's code and the delimiter."""
OVERHEAD_BYTES = SEALING_BYTES + 1
"""Those and the header, which is all that is not payload."""
SIZES = range(64, 257)
"""Up to 256, COBS adds exactly one byte whatever the packet holds."""
DEFAULT_SIZE = 244
"""One Bluetooth LE payload."""

MAX_CHANNELS = 16
CHANNEL_MASK = MAX_CHANNELS - 1
LAST = 0x10
FIRST = 0x20
KIND_MASK = 0xC0


class Kind(enum.IntEnum):
    """The top two bits of the header of a packet from the node."""

    SEGMENT = 0x00
    RECORD = 0x40
    ACKNOWLEDGEMENT = 0x80


def payload_size(packet_size: int) -> int:
    if not isinstance(packet_size, Integral) or packet_size not in SIZES:
        raise InputError(f"--packet must be from {SIZES[0]} to {SIZES[-1]} bytes")
    return packet_size - OVERHEAD_BYTES


def pieces(data: bytes, size: int) -> Iterator[tuple[int, bytes, bool]]:
    """`data` cut to fit packets: each piece's offset, its bytes, and whether it is the last."""
    for offset in range(0, len(data), size):
        yield offset, data[offset : offset + size], offset + size >= len(data)


def crc16(data: bytes, state: int = CRC_START) -> int:
    """The register of CRC-16/GENIBUS, which is sent inverted, high byte first.

    Without the inversion a sound packet would leave 0, and so would one that gained or lost a zero
    at its end, which under COBS takes only one byte of damage.
    """
    return binascii.crc_hqx(data, state)


def seal(body: bytes) -> bytes:
    """A packet as it goes on the wire."""
    return cobs.encode(body + (crc16(body) ^ 0xFFFF).to_bytes(2, "big")) + DELIMITER


def unseal(frame: bytes) -> bytes | None:
    """The body of what stood between two delimiters, or None if it is damaged."""
    try:
        checked = cobs.decode(frame)
    except cobs.DecodeError:
        return None
    return checked[:-2] if len(checked) > 2 and crc16(checked) == CRC_RESIDUE else None


class Splitter:
    """Finds the packets in bytes that arrive in any pieces, from any point of a stream."""

    def __init__(self) -> None:
        self._rest = b""
        self.damaged = 0

    def feed(self, data: bytes) -> list[bytes]:
        """The bodies of the sound packets that `data` completes."""
        *frames, rest = (self._rest + data).split(DELIMITER)
        # Anything longer is no packet, and need not be kept to find that out.
        self._rest = rest[: SIZES[-1] + 1]
        bodies = [unseal(frame) for frame in frames if frame]
        self.damaged += bodies.count(None)
        return [body for body in bodies if body is not None]
