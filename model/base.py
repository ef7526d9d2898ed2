"""What every codec's model is, and what those of the two papers share."""

import enum
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np

from vibzip.model.bounds import matrix
from vibzip.model.bounds.intervals import Bound, first_fault
from vibzip.model.errors import InputError
from vibzip.model.fixed import MAX_SHIFT, SUM_BITS
from vibzip.model.parameters import Parameters, Table, sum_tables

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
    Transform.MDCT: (64, 128, 256, 512, 1024, 2048),
    Transform.FOLDED: (64,),
}
"""The blocks of the transforms that give a level for each sample."""


class Geometry(NamedTuple):
    """What a bitstream fixes. Models that it `holds` replace each other over the link."""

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


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """A codec's parameters. Ones that could overflow a word of the gateware are refused."""

    def _require_arrays(self, dtype: type, **shapes: tuple[int, ...]) -> None:
        for name, shape in shapes.items():
            array = getattr(self, name)
            require(array.dtype == dtype and array.shape == shape, f"{name} have the wrong shape")
            require(np.isfinite(array).all(), f"{name} are not finite")

    def values(self) -> dict[str, Any]:
        """The arguments that construct this model."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    @abstractmethod
    def geometry(self) -> Geometry: ...

    def parameters(self) -> Parameters:
        """Every word that the gateware holds of it."""
        raise NotImplementedError(f"a node cannot be loaded with a {type(self).__name__} as it is")


@dataclass(frozen=True, eq=False, kw_only=True)
class MatrixModel(Model):
    """The papers' codecs: a matrix for the MAC array, a quantiser, and a way to encode."""

    weights: np.ndarray
    """(size, block)"""
    biases: np.ndarray
    shift: int
    thresholds: np.ndarray
    scales: np.ndarray
    prd: float
    """The PRD that this integer model reached on its training data."""
    worst_prd: float = 0.0
    """The same on its worst segments, by which a change is told from the usual spread."""
    recipe: str = "paper"

    saturation_limit: ClassVar[int]
    """A block is marked as saturated if the MAC array gives a value beyond this."""

    def __post_init__(self) -> None:
        require(np.ndim(self.weights) == 2, "weights have the wrong shape")
        size, block = self.weights.shape
        require(1 <= size <= block <= LONGEST_BLOCK, "weights have the wrong shape")
        self._require_arrays(np.int16, weights=(size, block), thresholds=(size,), scales=(size,))
        self._require_arrays(np.int32, biases=(size,))
        require(type(self.shift) is int and 0 <= self.shift <= MAX_SHIFT, "shift is out of range")
        require_room(self.bounds())
        figures = self.prd, self.worst_prd
        require(all(0 <= prd < math.inf for prd in figures), "training figures are invalid")

    @property
    def sum_bits(self) -> int:
        return SUM_BITS

    def bounds(self) -> list[Bound]:
        """The words whose reach depends on the model."""
        product = matrix.product(self.weights, self.biases, self.shift, self.sum_bits)
        return product + matrix.quantiser(self.thresholds, self.scales)

    def parameters(self) -> Parameters:
        quantiser: Parameters = {Table.THRESHOLDS: self.thresholds, Table.SCALES: self.scales}
        return sum_tables(self.biases, self.shift) | quantiser | self._matrix_table()

    def _matrix_table(self) -> Parameters:
        return {Table.WEIGHTS: self.weights.T.ravel()}

    @abstractmethod
    def encode(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of counts to rows of levels, and whether each block saturated."""


def require_room(bounds: list[Bound]) -> None:
    fault = first_fault(bounds)
    require(not fault, str(fault))


def require(condition: object, fault: str) -> None:
    if not condition:
        raise InputError(f"the model's {fault}; train it again")
