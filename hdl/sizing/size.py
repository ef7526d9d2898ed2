"""What is chosen of an encoder beside its model, and the multipliers that this takes."""

from dataclasses import dataclass
from typing import NamedTuple

from vibzip.model.errors import InputError
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.stream.packets import MAX_CHANNELS

USUAL_CHANNELS = 3
SHARERS = 4
"""Tuned `aedcst` encoders to a matrix. Each needs it for less than a quarter of its time."""
_TUNED_MULTIPLIERS = 4
"""For squares, the window, the scales and the range."""


def check_channels(channels: int) -> None:
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"--channels must be from 1 to {MAX_CHANNELS}")


@dataclass(frozen=True)
class Size:
    """An encoder's bytes are the same at every size. `engines` are the DCST's, if it has one."""

    channels: int
    lanes: int = 0
    engines: int = 0
    crcs_in_ram: bool = False
    """A tuned encoder's choice; see `Segmenter`."""
    roomy: bool = False
    """Another: whether it spends some 500 cells on `Logarithms` and a quicker `RangeCoder`."""

    def __post_init__(self) -> None:
        check_channels(self.channels)

    @property
    def transform_multipliers(self) -> int:
        return self.lanes + 2 * self.engines

    def multipliers(self, geometry: Geometry) -> int:
        """One a lane unless the matrix is ±1, two a DCST engine or DCT-IV, and the others'."""
        if geometry.is_tuned:
            return _TUNED_MULTIPLIERS + (self.transform_multipliers or 2)
        return self.lanes * (geometry.transform != Transform.SIGNS) + 2 * self.engines + 1


def sharing_groups(geometry: Geometry, encoders: int) -> list[int]:
    """How many encoders use each shared transform, if there is any."""
    if geometry.transform != Transform.FOLDED or encoders == 1:
        return []
    return [min(SHARERS, encoders - first) for first in range(0, encoders, SHARERS)]


class Width(NamedTuple):
    """So many encoders side by side. A node has one."""

    size: Size
    """Of each encoder."""
    encoders: int = 1

    @property
    def channels(self) -> int:
        return self.encoders * self.size.channels

    def is_thrifty(self, geometry: Geometry) -> bool:
        """Whether it is so short of block RAM that its small memories are kept in logic."""
        return geometry.is_tuned and self.encoders > 1

    def transforms(self, geometry: Geometry) -> int:
        """Fewer than the encoders, if they share."""
        return len(sharing_groups(geometry, self.encoders)) or self.encoders

    def multipliers(self, geometry: Geometry) -> int:
        borrowed = (self.encoders - self.transforms(geometry)) * self.size.transform_multipliers
        return self.encoders * self.size.multipliers(geometry) - borrowed
