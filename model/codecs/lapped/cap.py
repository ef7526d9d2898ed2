"""Turns a cap on the bit rate into the bytes that each frame may take."""

import math
from typing import NamedTuple

from vibzip.model.codecs.lapped.bitstream import layout
from vibzip.model.errors import InputError
from vibzip.model.stream import framing
from vibzip.model.stream.binary_scaling import LONGEST_SCALING_BYTES
from vibzip.model.stream.segments import POSITION_BYTES

SMALLEST_BUDGET = 16
"""More bytes than a frame without levels can take."""
_SEGMENT_BYTES = (
    framing.OVERHEAD_BYTES
    + framing.WRAPPING_BYTES
    + LONGEST_SCALING_BYTES
    + layout.HEADER_BYTES
    + layout.TRAILER_BYTES
)
_LARGEST_BUDGET = 1 << 16


class Cap(NamedTuple):
    """A limit on the bits of any second of the stream, and what else has to fit under it."""

    bitrate: float
    channels: int
    packet_size: int
    description_bytes: int
    restarts: int = 0
    """The most gaps that end within one second, over all channels."""

    def budget(self, rate: float, frame: int, segment: int) -> int:
        # Beside its whole segments, a second may hold a short last one, and two descriptions.
        segments = (math.ceil(rate / segment) + 1) * self.channels + self.restarts
        record = self.description_bytes + POSITION_BYTES + framing.OVERHEAD_BYTES
        fixed = segments * _SEGMENT_BYTES + 2 * record
        frames = math.ceil(rate / frame) * self.channels + self.restarts
        swell = 8 * self.packet_size / (self.packet_size - framing.OVERHEAD_BYTES)
        budget = int((self.bitrate / swell - fixed) // frames)
        if budget < SMALLEST_BUDGET:
            least = math.ceil(swell * (fixed + frames * SMALLEST_BUDGET))
            raise InputError(
                f"--bitrate {self.bitrate:g} leaves no room beside the headers: "
                f"this recording needs at least {least} bits a second"
            )
        return min(budget, _LARGEST_BUDGET)
