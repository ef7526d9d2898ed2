"""Segments, the upper layer of the stream: some samples of one channel, with their position.

Records, which describe the stream, travel in the same way.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vibzip.model.jit.native import entry
from vibzip.model.stream.packets import Kind

POSITION_BYTES = 6
"""Enough for 300 years at 26,667 Hz."""
POSITIONS = 1 << 8 * POSITION_BYTES
LONGEST_SEGMENT = 1 << 17
"""In samples. The sum of their 24-bit squares fits 64 bits."""
LARGEST_SEGMENT_BYTES = 1 << 20
"""More than six bytes for every sample of the longest segment."""
_LONGEST_SECOND = (1 << 16) - 1


def segment_length(rate: float, hop: int) -> int:
    """The whole blocks in a second, at least two, and at most 65,535 samples."""
    return hop * min(max(int(rate // hop), 2), _LONGEST_SECOND // hop)


class Segment(NamedTuple):
    kind: Kind
    channel: int
    position: int
    """The number of the segment's first sample, counted from 0."""
    length: int
    """0 for a record, and for a segment whose end was lost."""
    content: bytes
    tag: int | None = None
    """That of a segment's recording. Format 1 has none."""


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
