"""What a bitstream fixes: its transform, and the sizes of a block."""

import enum
from typing import NamedTuple

from vibzip.model.errors import InputError

LONGEST_BLOCK = 256
"""Of a matrix."""


class Transform(enum.IntEnum):
    """The hardware between the block buffer and the quantiser."""

    AEDCST = 0
    MATRIX = 1
    SIGNS = 2
    RAW = 3
    MDCT = 4
    FOLDED = 5
    """The tuned `aedcst`."""


_CODECS = {
    Transform.AEDCST: "aedcst",
    Transform.MATRIX: "cs",
    Transform.SIGNS: "cs",
    Transform.RAW: "raw",
    Transform.MDCT: "mdct",
    Transform.FOLDED: "aedcst",
}
SQUARE_BLOCKS = {
    Transform.RAW: (1,),
    Transform.MDCT: (64, 128, 256, 512, 1024, 2048, 4096, 8192),
    Transform.FOLDED: (64,),
}
"""The blocks of the transforms that give a level for each sample."""


class Geometry(NamedTuple):
    """Models that it `holds` replace each other over the link."""

    transform: Transform
    block: int
    """Samples in a block."""
    size: int
    """Levels in a block."""

    @property
    def codec(self) -> str:
        return _CODECS[self.transform]

    @property
    def is_tuned(self) -> bool:
        return self.transform in (Transform.MDCT, Transform.FOLDED)

    def holds(self, other: "Geometry") -> bool:
        """Whether a bitstream of this geometry can run `other`."""
        if self.transform == other.transform == Transform.MDCT:
            return other.block <= self.block
        return other == self or other.transform == Transform.RAW

    def to_bytes(self) -> bytes:
        if self.transform in SQUARE_BLOCKS:
            return bytes([self.transform]) + (self.block - 1).to_bytes(2, "little")
        return bytes([self.transform, self.block - 1, self.size - 1])

    @classmethod
    def from_bytes(cls, data: bytes) -> "Geometry":
        if len(data) == 3 and data[0] in list(Transform):
            transform, block = Transform(data[0]), int.from_bytes(data[1:], "little") + 1
            if block in SQUARE_BLOCKS.get(transform, ()):
                return cls(transform, block, block)
            if transform not in SQUARE_BLOCKS and data[2] <= data[1]:
                return cls(transform, data[1] + 1, data[2] + 1)
        raise InputError("the stream is of a codec that this vibzip does not know; upgrade it")

    def __str__(self) -> str:
        if self.transform in SQUARE_BLOCKS:
            return self.codec + f" {self.block}" * self.is_tuned
        return f"{self.codec} {self.block}→{self.size}" + " (±1)" * (
            self.transform == Transform.SIGNS
        )
