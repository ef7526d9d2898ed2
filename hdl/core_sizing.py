"""How many encoders a device holds side by side, when no link has to share it."""

from dataclasses import replace
from typing import NamedTuple

from vibzip.constraints.boards import Board
from vibzip.hdl import sizing
from vibzip.hdl.sizing import PACKET_QUEUE, SEALER_RING, Size, check_channels, widest
from vibzip.model.base import Geometry, Transform
from vibzip.model.errors import InputError

SHARERS = 4
"""Tuned `aedcst` encoders to a matrix. Each needs it for less than a quarter of its time."""
SMALL_MEMORY = 256, 16
"""Several tuned encoders are short of block RAM, and keep memories up to this size in logic."""
_LANES_SIDE_BY_SIDE = 16
"""Of the first paper's encoder. With these, two share each of the 85F's rows of DSP blocks."""


def sharing_groups(geometry: Geometry, encoders: int) -> list[int]:
    """How many encoders use each shared transform, if there is any."""
    if geometry.transform != Transform.FOLDED or encoders == 1:
        return []
    return [min(SHARERS, encoders - first) for first in range(0, encoders, SHARERS)]


class Width(NamedTuple):
    size: Size
    """Of each encoder."""
    encoders: int = 1

    @property
    def channels(self) -> int:
        return self.encoders * self.size.channels

    def is_thrifty(self, geometry: Geometry) -> bool:
        """Whether SMALL_MEMORY applies."""
        return geometry.is_tuned and self.encoders > 1

    def _transforms(self, geometry: Geometry) -> int:
        return len(sharing_groups(geometry, self.encoders)) or self.encoders

    def multipliers(self, geometry: Geometry) -> int:
        borrowed = (self.encoders - self._transforms(geometry)) * self.size.transform_multipliers
        return self.encoders * self.size.multipliers(geometry) - borrowed

    def block_rams(self, geometry: Geometry, board: Board) -> int:
        own = [*sizing.other_memories(geometry, self.size, board), (PACKET_QUEUE, 9)]
        memories = self.encoders * own + [(SEALER_RING, 8)]
        memories += self._transforms(geometry) * sizing.transform_memories(geometry, self.size)
        if self.is_thrifty(geometry):
            depth, bits = SMALL_MEMORY
            memories = [(d, b) for d, b in memories if d > depth or b > bits]
        return sizing.rams_for(memories, board)


def _fitting(geometry: Geometry, board: Board, channels: int, encoders: int) -> Width | None:
    try:
        size = widest(geometry, board, channels // encoders)
    except InputError:
        return None
    if geometry.transform == Transform.AEDCST:
        size = replace(size, lanes=_LANES_SIDE_BY_SIDE)
    width = Width(size, encoders)
    has_multipliers = width.multipliers(geometry) <= board.multipliers
    fits = has_multipliers and width.block_rams(geometry, board) <= board.block_rams
    return width if fits and width.channels == channels else None


def widest_core(geometry: Geometry, board: Board, channels: int | None = None) -> Width:
    """The most encoders that can share the channels equally.

    By default each has one of its own, and a lone one has a node's three.
    """
    if channels is not None:
        check_channels(channels)
    for encoders in range(board.tuned_encoders if geometry.is_tuned else board.encoders, 1, -1):
        if width := _fitting(geometry, board, channels or encoders, encoders):
            return width
    return Width(widest(geometry, board, channels))
