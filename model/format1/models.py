"""The models of format 1's `mdct` and `aedcst`."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import ClassVar

import numpy as np

from vibzip.model.bounds import loadable
from vibzip.model.bounds.intervals import Bound
from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.codecs.base import Model, require, require_room
from vibzip.model.codecs.lapped.learned import SHIFTS, WEIGHT_BITS, inverse_matrix
from vibzip.model.format1.contexts import NO_PRIOR
from vibzip.model.format1.layout import BLOCKS, TABLE_SIZE
from vibzip.model.stream.geometry import Geometry, Transform

MOST_TUNINGS = 15
_LEAST_GAIN = Fraction(98, 100)
"""Steps are chosen as if the matrix were orthogonal. How far it may stretch, its words decide."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Tuned(Model):
    """Rows of the arrays are tunings: the first for the default quality, the rest for set PRDs."""

    targets: np.ndarray
    """Each tuning's PRD, and 0 for the first."""
    tables: np.ndarray
    priors: np.ndarray
    """Each bin's usual magnitude, with which a segment's history starts."""
    habits: np.ndarray
    """See `contexts.habits`."""
    prd: float | None = None
    """The one that it was trained for, which `encode` then holds unless told otherwise."""
    reason: str = ""
    """Why training chose this codec and size."""

    transform: ClassVar[Transform]
    states: ClassVar[int]
    """Of the trellis."""
    window_points: ClassVar[int]
    """A longer overlap repeats points. They come in pairs, so the fold stays orthogonal."""
    arithmetic_noise: ClassVar[float]
    """The variance that the transform's rounding adds to a coefficient."""

    def __post_init__(self) -> None:
        require(np.ndim(self.priors) == 2, "priors have the wrong shape")
        tunings, block = self.priors.shape
        require(2 <= tunings <= MOST_TUNINGS, "tunings are too few or too many")
        require(block in BLOCKS[self.transform], "block has a length that the codec lacks")
        self._require_arrays(np.float32, targets=(tunings,))
        self._require_arrays(np.uint16, tables=(tunings, TABLE_SIZE), priors=(tunings, block))
        self._require_arrays(np.uint8, habits=(tunings,))
        require(self.targets[0] == 0 and np.all(self.targets[1:] > 0), "targets are invalid")
        require(self.habits.max() < 2 * NO_PRIOR, "habits are invalid")
        require(self.prd is None or 0 < self.prd < 100, "PRD is invalid")
        require(isinstance(self.reason, str), "reason is no text")
        require_room(self.bounds())

    def bounds(self) -> list[Bound]:
        """The words whose reach depends on the model."""
        return loadable.means(self.priors) + loadable.odds(self.tables)

    @property
    def geometry(self) -> Geometry:
        block = self.priors.shape[1]
        return Geometry(self.transform, block, block)

    def tuning(self, prd: float | None) -> int:
        """The row that suits this quality best."""
        if prd is None:
            return 0
        ratios = self.targets[1:].astype(np.float64) / prd
        return 1 + int(np.maximum(ratios, 1 / ratios).argmin())


@dataclass(frozen=True, eq=False, kw_only=True)
class Mdct(Tuned):
    transform = Transform.MDCT
    states = 8
    window_points = 512
    arithmetic_noise = 0.3


@dataclass(frozen=True, eq=False, kw_only=True)
class Folded(Tuned):
    """The tuned `aedcst`: the fold, a matrix orthogonal but for rounding, tanh, the DCST."""

    weights: np.ndarray
    shift: int

    transform = Transform.FOLDED
    states = 4
    window_points = LATENT
    arithmetic_noise = 1.5

    def __post_init__(self) -> None:
        self._require_arrays(np.int16, weights=(LATENT, LATENT))
        require(self.shift in SHIFTS and type(self.shift) is int, "shift is out of range")
        require_room([self._weight])
        require(self._squared_gains[0] >= _LEAST_GAIN**2, "matrix is not orthogonal")
        super().__post_init__()

    @property
    def biases(self) -> np.ndarray:
        """It has none but the half that rounds each sum."""
        return np.full(LATENT, 1 << self.shift >> 1, np.int32)

    @property
    def _weight(self) -> Bound:
        return Bound.within("weight", np.abs(self.weights.astype(int)).max(), WEIGHT_BITS)

    @cached_property
    def _squared_gains(self) -> tuple[Fraction, Fraction]:
        return loadable.squared_gains(self.weights, self.shift)

    def bounds(self) -> list[Bound]:
        transform = loadable.folded(self.weights, self.shift, self._squared_gains[1])
        return [self._weight, *transform, *super().bounds()]

    @cached_property
    def inverse(self) -> np.ndarray:
        """Of the matrix as it was rounded, for rows."""
        return inverse_matrix(self.weights, self.shift)
