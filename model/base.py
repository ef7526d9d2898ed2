"""What every codec's model is: a matrix for the MAC array, a quantiser, and a way to encode."""

import enum
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np

from vibzip.model.errors import InputError
from vibzip.model.fixed import MAX_SHIFT, SUM_BITS, WEIGHT_BITS, largest_sum

LONGEST_BLOCK = 256


class Transform(enum.IntEnum):
    """The hardware between the block buffer and the quantiser."""

    AEDCST = 0
    MATRIX = 1
    SIGNS = 2


class Geometry(NamedTuple):
    """What a bitstream fixes. Models of one geometry replace each other over the link."""

    transform: Transform
    block: int
    """Samples in a block."""
    size: int
    """Levels in a block."""

    @property
    def codec(self) -> str:
        return "aedcst" if self.transform == Transform.AEDCST else "cs"

    def to_bytes(self) -> bytes:
        return bytes([self.transform, self.block - 1, self.size - 1])

    @classmethod
    def from_bytes(cls, data: bytes) -> "Geometry":
        if data[0] not in list(Transform) or data[2] > data[1]:
            raise InputError("the stream is of a codec that this vibzip does not know; upgrade it")
        return cls(Transform(data[0]), data[1] + 1, data[2] + 1)

    def __str__(self) -> str:
        return f"{self.codec} {self.block}→{self.size}" + " (±1)" * (
            self.transform == Transform.SIGNS
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """A trained codec. One that could overflow any word of the gateware cannot be constructed."""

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
        require(
            np.abs(self.weights.astype(int)).max() < 1 << WEIGHT_BITS - 1,
            f"weights do not fit {WEIGHT_BITS} bits",
        )
        require(
            largest_sum(self.weights, self.biases) < 1 << SUM_BITS - 1,
            f"weights could overflow the {SUM_BITS}-bit sum",
        )
        require(min(self.thresholds.min(), self.scales.min()) >= 0, "quantiser is negative")
        figures = self.prd, self.worst_prd
        require(all(0 <= prd < math.inf for prd in figures), "training figures are invalid")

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

    @abstractmethod
    def encode(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of counts to rows of levels, and whether each block saturated."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise InputError(f"the model's {fault}; train it again")
