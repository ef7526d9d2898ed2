"""The `raw` codec: the counts themselves, low byte first, and a byte that closes the segment."""

from dataclasses import dataclass

import numpy as np

from vibzip.model.codecs.base import Model
from vibzip.model.errors import InputError
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.stream.parameters import Parameters
from vibzip.model.stream.segments import Packed

RAW = Geometry(Transform.RAW, 1, 1)
CLOSING_BYTE = 0
"""The gateware learns of a segment's end only at the last channel, and closes each with a byte."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Raw(Model):
    """It has no parameters, and every bitstream holds it beside its own codec."""

    @property
    def geometry(self) -> Geometry:
        return RAW

    def parameters(self) -> Parameters:
        return {}


def pack(counts: np.ndarray) -> list[Packed]:
    """One segment of every channel, from (samples, channels)."""
    moments = np.arange(2 * len(counts) + 1) >> 1
    closing = bytes([CLOSING_BYTE])
    return [Packed(channel.astype("<i2").tobytes() + closing, moments) for channel in counts.T]


def unpack(content: bytes, length: int) -> np.ndarray:
    if not length or len(content) != 2 * length + 1:
        raise InputError(f"a segment does not hold the {length} samples that it should")
    return np.frombuffer(content, "<i2", length)
