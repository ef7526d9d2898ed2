"""What the host says to a node, and the node's acknowledgements.

A command's body is an opcode, a sequence number and the arguments. Numbers are little-endian.
"""

import enum
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from vibzip.model.codecs.base import Model
from vibzip.model.format1.description import VERSION
from vibzip.model.sensors.sensors import AXES
from vibzip.model.sensors.station import Station
from vibzip.model.stream.geometry import Geometry
from vibzip.model.stream.packets import FIRST, LAST, Kind, pieces
from vibzip.model.stream.parameters import ROWS, Table

BAUD = 1_000_000
LONGEST_ARGUMENTS = 250
SEQUENCES = 256
RAW_MODE = 0x80
"""In a START's first byte: run `raw`, and not the bitstream's own codec."""
SENSOR_MODE = 0x40
"""In the same byte: take the samples from the sensor, once a COMMIT has passed."""


class Opcode(enum.IntEnum):
    START = 1
    """Channels less one, and the payload size. Drops all work in hand; obeyed at any sequence."""
    LOAD = 2
    """A row and a table, and the parameter words that go there and in the rows after it."""
    SAMPLES = 3
    """Words, channel fastest."""
    LAST_SAMPLES = 4
    """The same, and the final word ends the segment on every channel."""
    NOTE = 5
    """A packet header (kind, channel, LAST to close), and bytes to put into that segment."""
    COMMIT = 6
    """The `checksum` of the LOADs since the stream's start. If that is right, a node in
    SENSOR_MODE starts its stream afresh at position 0, and acknowledges as it does a START."""


class Command(NamedTuple):
    opcode: Opcode
    arguments: bytes

    def body(self, sequence: int) -> bytes:
        return bytes([self.opcode, sequence]) + self.arguments


class Acknowledgement(NamedTuple):
    """The last command that the node obeyed, and what the node is."""

    started: bool
    """Whether this answers a START, or a COMMIT that passed. No earlier stream can follow it."""
    sequence: int
    version: int
    channels: int
    window_bits: int
    """The host may leave 2 to this power bytes of commands unacknowledged."""
    geometry: bytes

    def body(self) -> bytes:
        return bytes([Kind.ACKNOWLEDGEMENT | FIRST * self.started, *self[1:-1]]) + self.geometry

    @classmethod
    def from_body(cls, body: bytes) -> "Acknowledgement":
        # A node of another version may say more or less, and is known by its version alone.
        header, sequence, version, channels, window_bits = body.ljust(5, b"\0")[:5]
        return cls(bool(header & FIRST), sequence, version, channels, window_bits, body[5:])


def identity(geometry: Geometry, channels: int, window_bits: int) -> bytes:
    """The part of an acknowledgement that never changes."""
    return Acknowledgement(False, 0, VERSION, channels, window_bits, geometry.to_bytes()).body()[2:]


def start(channels: int, payload_size: int, *, raw: bool = False, sensor: bool = False) -> Command:
    mode = RAW_MODE * raw | SENSOR_MODE * sensor
    return Command(Opcode.START, bytes([channels - 1 | mode, payload_size]))


def start_station(station: Station, payload_size: int) -> Command:
    """What `configure` follows."""
    return start(len(AXES), payload_size, raw=station.is_raw, sensor=True)


def configure(station: Station) -> Iterator[Command]:
    """All that follows `start_station`."""
    loads = list(load(station))
    yield from loads
    yield Command(Opcode.COMMIT, checksum(loads).to_bytes(2, "little"))


def checksum(loads: Iterable[Command]) -> int:
    """Each word of their arguments is added to a 16-bit sum, which is first rotated left.

    This is the word that would then bring the sum to 0. Packets have their own CRCs, so it has only
    to find commands that are missing, extra or out of order.
    """
    total = 0
    for command in loads:
        for word in np.frombuffer(command.arguments, "<u2").tolist():
            total = (total << 1 | total >> 15) + word & 0xFFFF
    return -(total << 1 | total >> 15) & 0xFFFF


def load(model: Model) -> Iterator[Command]:
    for table, words in model.parameters().items():
        for offset, piece, _ in pieces(words.astype("<u2").tobytes(), LONGEST_ARGUMENTS - 2):
            yield Command(Opcode.LOAD, bytes([offset // 2 % ROWS, table]) + piece)


def forget() -> Command:
    """Between segments: a tuned encoder's control starts again, as it does after a START."""
    from vibzip.model.tuned.firmware.words import Word  # the firmware is slow to import

    return Command(Opcode.LOAD, bytes([Word.STARTED, Table.SETTINGS, 0, 0]))


def samples(counts: np.ndarray) -> Iterator[Command]:
    """One segment of every channel, from (samples, channels)."""
    for _, piece, final in pieces(counts.astype("<i2").tobytes(), LONGEST_ARGUMENTS):
        yield Command(Opcode.LAST_SAMPLES if final else Opcode.SAMPLES, piece)


def note(channel: int, content: bytes) -> Command:
    """Open a channel's next segment with `content`."""
    return Command(Opcode.NOTE, bytes([Kind.SEGMENT | channel]) + content)


def record(content: bytes) -> Iterator[Command]:
    for _, piece, final in pieces(content, LONGEST_ARGUMENTS - 1):
        yield Command(Opcode.NOTE, bytes([Kind.RECORD | LAST * final]) + piece)
