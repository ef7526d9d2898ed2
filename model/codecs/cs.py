"""Compressive sensing in integers: y = Φx, then the shared quantiser with one step for all.

counts ─ dense ─ scale, round ─ levels
"""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from vibzip.model.codecs.base import MatrixModel, require
from vibzip.model.dsp import signs
from vibzip.model.dsp.fixed import SCALE_BITS, WORD_MAX, dense, exceeds, quantise, round_dense
from vibzip.model.errors import InputError
from vibzip.model.stream.geometry import LONGEST_BLOCK, Geometry, Transform
from vibzip.model.stream.parameters import Parameters, Table

BLOCKS = range(32, LONGEST_BLOCK + 1)
ROW_NORM = 0.25
"""At the level that the host sends, no block is long enough to saturate a row of this length."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection(MatrixModel):
    """The matrix, and what the host's recovery keeps of training (`sparse.design.Prior`)."""

    seed: int
    """Of a ±1 matrix; 0 for any other."""
    dictionary: np.ndarray
    variances: np.ndarray
    autocorrelation: np.ndarray
    error_gain: float
    lags: np.ndarray
    """The training data's autocorrelation within a block, at unit power."""
    worst_novelty: float = 1.0
    """The most that a training segment showed (`reconstruction.novelty`)."""

    saturation_limit = WORD_MAX - 1

    def __post_init__(self) -> None:
        super().__post_init__()
        size, block = self.weights.shape
        require(block in BLOCKS, "block is too short")
        require(self.scales.min() == self.scales.max() > 0, "quantiser is not uniform")
        require(
            type(self.seed) is int and (not self.seed or self.seed in signs.SEEDS), "seed is bad"
        )
        if self.seed:
            expected = signs.matrix(self.seed, size, block)
            require(np.array_equal(self.weights, expected), "weights are not those of its seed")
            require(np.all(self.biases == 1 << self.shift >> 1), "biases are not halves")
        atoms = self.dictionary.shape[-1]
        self._require_arrays(
            np.float32,
            lags=(block,),
            dictionary=(block, atoms),
            variances=(atoms + 1 if atoms else 0,),
            autocorrelation=(0 if atoms else 3 * block,),
        )
        sound = self.weights.any() and np.all(self.variances > 0) and 0 <= self.error_gain < np.inf
        require(sound and self.worst_novelty >= 1, "training figures are invalid")

    @property
    def geometry(self) -> Geometry:
        size, block = self.weights.shape
        return Geometry(Transform.SIGNS if self.seed else Transform.MATRIX, block, size)

    @property
    def sum_bits(self) -> int:
        return signs.sum_bits(self.weights.shape[1]) if self.seed else super().sum_bits

    def _matrix_table(self) -> Parameters:
        return {Table.SEED: np.array([self.seed])} if self.seed else super()._matrix_table()

    def encode(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = dense(blocks, self.weights, self.biases, self.shift)
        return quantise(sums, self.thresholds, self.scales), exceeds(sums, self.saturation_limit)

    @cached_property
    def matrix(self) -> np.ndarray:
        """Φ as it really measures, rounded and scaled: levels ≈ counts @ Φᵀ."""
        return self.weights * (float(self.scales[0]) / (1 << SCALE_BITS + self.shift))

    @property
    def noise_variance(self) -> float:
        """Of a level, which is rounded twice: after the shift, and after the scale."""
        return (1 + (float(self.scales[0]) / (1 << SCALE_BITS)) ** 2) / 12


def checked_geometry(transform: Transform, block: int, measurements: int) -> Geometry:
    if not isinstance(block, Integral) or block not in BLOCKS:
        raise InputError(
            f"--block must be a whole number from {BLOCKS[0]} to {BLOCKS[-1]} samples, not {block}"
        )
    if not isinstance(measurements, Integral) or measurements not in range(1, block + 1):
        raise InputError(
            f"--measurements must be a whole number from 1 to the block's {block} samples, "
            f"not {measurements}"
        )
    return Geometry(transform, int(block), int(measurements))


def matrix_fields(matrix: np.ndarray, seed: int = 0) -> dict[str, Any]:
    """A model's integers for `matrix`, whose rows have unit length, or else are `seed`'s signs."""
    size, block = matrix.shape
    if seed:
        shift = int(np.ceil(np.log2(np.sqrt(block) / ROW_NORM)))
        weights, biases = matrix.astype(np.int16), np.full(size, 1 << shift - 1, np.int32)
    else:
        weights, biases, shift = round_dense(ROW_NORM * matrix, np.zeros(size))
    thresholds = np.zeros(size, np.int16)
    return dict(weights=weights, biases=biases, shift=shift, seed=seed, thresholds=thresholds)
