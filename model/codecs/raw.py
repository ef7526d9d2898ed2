"""The `raw` codec: a byte that gives the samples' width, and then the counts, low byte first."""

from dataclasses import dataclass

import numpy as np

from vibzip.model.codecs.base import Model
from vibzip.model.codecs.interface import Quality
from vibzip.model.errors import InputError
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.stream.parameters import Parameters
from vibzip.model.stream.segments import Packed

RAW = Geometry(Transform.RAW, 1, 1)
QUALITY_SHIFT = 5
"""In a segment's first byte, whose two lowest bits give the bytes of a sample."""
CLOSING_BYTE = 0
"""The gateware learns of a segment's end only at the last channel, and closes each with a byte."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Raw(Model):
    """It has no parameters, and every bitstream holds it beside its own codec."""

    @property
    def geometry(self) -> Geometry:
        return RAW

    @property
    def is_trained(self) -> bool:
        return False

    def parameters(self) -> Parameters:
        return {}


def pack(counts: np.ndarray) -> list[Packed]:
    """As the gateware sends one segment of every channel in format 1, from (samples, channels)."""
    moments = np.arange(2 * len(counts) + 1) >> 1
    closing = bytes([CLOSING_BYTE])
    return [Packed(channel.astype("<i2").tobytes() + closing, moments) for channel in counts.T]


def encode(counts: np.ndarray, sample_bytes: int, quality: Quality) -> bytes:
    octets = counts.astype("<i4", copy=False).view(np.uint8).reshape(-1, 4)
    data = counts.astype("<i2") if sample_bytes == 2 else octets[:, :sample_bytes]
    return bytes([sample_bytes | quality << QUALITY_SHIFT]) + data.tobytes()


def unpack(packed: bytes, length: int) -> np.ndarray:
    width = packed[0] & 3
    if width < 2 or len(packed) != 1 + width * length:
        raise InputError(f"a segment does not hold the {length} samples that it should")
    if width == 2:
        return np.frombuffer(packed, "<i2", length, offset=1)
    # Each word holds a sample, and below it the byte before.
    return np.ndarray(length, "<i4", packed, strides=(width,)) >> 8


def salvage(packed: bytes) -> tuple[bytes, int]:
    """The whole samples of a segment whose end was lost, and their number."""
    width = max(packed[0] & 3, 2)
    length = (len(packed) - 1) // width
    return packed[: 1 + width * length], length
