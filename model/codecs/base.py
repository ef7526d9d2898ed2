"""What every codec's model is, and what those of the two papers share."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from vibzip.model.bounds import matrix
from vibzip.model.bounds.intervals import Bound, first_fault
from vibzip.model.dsp.fixed import MAX_SHIFT, SUM_BITS
from vibzip.model.errors import InputError
from vibzip.model.stream.geometry import LONGEST_BLOCK, Geometry
from vibzip.model.stream.parameters import Parameters, Table, sum_tables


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

    @property
    def is_trained(self) -> bool:
        """If not, it comes with vibzip, and neither a file nor a description names it."""
        return True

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
