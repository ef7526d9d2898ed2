"""What the host says to a node, and the node's acknowledgements.

A command's body is an opcode, a sequence number and the arguments. Numbers are little-endian.
"""

import enum
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vibzip.model.aedcst import BLOCK, LATENT, Model
from vibzip.model.packets import FIRST, LAST, Kind
from vibzip.model.segments import FORMAT_VERSION

BAUD = 1_000_000
LONGEST_ARGUMENTS = 250
SEQUENCES = 256


class Opcode(enum.IntEnum):
    START = 1
    """Channels less one, and the payload size. Drops all work in hand; obeyed at any sequence."""
    LOAD = 2
    """An address, and the parameter words that go there and after it. Weights must come in order."""
    SAMPLES = 3
    """Words, channel fastest."""
    LAST_SAMPLES = 4
    """The same, and the final word ends the segment on every channel."""
    NOTE = 5
    """A packet header (kind, channel, LAST to close), and bytes to put into that segment."""


class Command(NamedTuple):
    opcode: Opcode
    arguments: bytes

    def body(self, sequence: int) -> bytes:
        return bytes([self.opcode, sequence]) + self.arguments


class Acknowledgement(NamedTuple):
    """The last command that the node obeyed, and what the node is."""

    started: bool
    """Whether this answers a START, after which nothing of an earlier stream can follow."""
    sequence: int
    version: int
    codec: int
    channels: int
    window_bits: int
    """The host may leave 2 to this power bytes of commands unacknowledged."""

    def body(self) -> bytes:
        return bytes([Kind.ACKNOWLEDGEMENT | FIRST * self.started, *self[1:]])

    @classmethod
    def from_body(cls, body: bytes) -> "Acknowledgement":
        # A node of another version may say more or less, and is known by its version alone.
        size = len(cls._fields)
        return cls(bool(body[0] & FIRST), *body.ljust(size, b"\0")[1:size])


def identity(codec: int, channels: int, window_bits: int) -> bytes:
    """The part of an acknowledgement that never changes."""
    return Acknowledgement(False, 0, FORMAT_VERSION, codec, channels, window_bits).body()[2:]


class Table(enum.IntEnum):
    """Parameters stand in tables of LATENT words. Tables 0 to 79 are the weights' columns."""

    BIASES_LOW = BLOCK
    BIASES_HIGH = enum.auto()
    THRESHOLDS = enum.auto()
    SCALES = enum.auto()
    SHIFT = enum.auto()


def parameter_words(model: Model) -> np.ndarray:
    """Every word that the gateware holds of `model`, by address."""
    words = np.zeros((Table.SHIFT + 1, LATENT), np.int16)
    words[:BLOCK] = model.weights.T
    words[Table.BIASES_LOW] = model.biases.astype(np.int16)
    words[Table.BIASES_HIGH] = model.biases >> 16
    words[Table.THRESHOLDS] = model.thresholds
    words[Table.SCALES] = model.scales
    words[Table.SHIFT, 0] = model.shift
    return words.ravel()[: Table.SHIFT * LATENT + 1]


def start(channels: int, payload_size: int) -> Command:
    return Command(Opcode.START, bytes([channels - 1, payload_size]))


def _pieces(data: bytes, size: int) -> Iterator[tuple[int, bytes, bool]]:
    """Each piece's offset, its bytes, and whether it is the final one."""
    for offset in range(0, len(data), size):
        yield offset, data[offset : offset + size], offset + size >= len(data)


def load(model: Model) -> Iterator[Command]:
    words = parameter_words(model).astype("<i2").tobytes()
    for offset, piece, _ in _pieces(words, LONGEST_ARGUMENTS - 2):
        yield Command(Opcode.LOAD, (offset // 2).to_bytes(2, "little") + piece)


def samples(counts: np.ndarray) -> Iterator[Command]:
    """One segment of every channel, from (samples, channels)."""
    for _, piece, final in _pieces(counts.astype("<i2").tobytes(), LONGEST_ARGUMENTS):
        yield Command(Opcode.LAST_SAMPLES if final else Opcode.SAMPLES, piece)


def note(channel: int, content: bytes) -> Command:
    """Open a channel's next segment with `content`."""
    return Command(Opcode.NOTE, bytes([Kind.SEGMENT | channel]) + content)


def record(content: bytes) -> Iterator[Command]:
    for _, piece, final in _pieces(content, LONGEST_ARGUMENTS - 1):
        yield Command(Opcode.NOTE, bytes([Kind.RECORD | LAST * final]) + piece)
