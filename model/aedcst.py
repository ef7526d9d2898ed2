"""The AE-DCST in integers: the golden model, which defines every bit that the gateware computes.

    counts ─ dense ─ tanh ─ DCST ─ threshold, scale, round ─ levels

All four stages work on signed 16-bit words. Only `Model.reconstruct`, on the host, uses floats.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from vibzip.model import dcst, tanh
from vibzip.model.errors import InputError

BLOCK = 80
LATENT = 64
WORD_BITS = 16
WORD_MAX = (1 << WORD_BITS - 1) - 1
WEIGHT_BITS = 12
SUM_BITS = 32
MAX_SHIFT = 15
SCALE_BITS = 16


def dense(blocks: np.ndarray, weights: np.ndarray, biases: np.ndarray, shift: int) -> np.ndarray:
    """(W·x + b) >> shift for each row x, saturated to a word."""
    # Every partial sum is a whole number under 2^31, so float64 is exact in any order of summing,
    # and unlike an integer product it runs on BLAS.
    sums = (blocks.astype(np.float64) @ weights.T.astype(np.float64)).astype(np.int32) + biases
    return (sums >> shift).clip(-WORD_MAX - 1, WORD_MAX).astype(np.int16)


def quantise(coefficients: np.ndarray, thresholds: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Eq. 10, 19 and 26 in one step: zero up to the threshold, else scaled and rounded half up."""
    wide = coefficients.astype(np.int32, copy=False)
    levels = wide * scales + (1 << SCALE_BITS - 1) >> SCALE_BITS
    return np.multiply(levels, np.abs(wide) > thresholds, dtype=np.int16, order="C")


def largest_sum(weights: np.ndarray, biases: np.ndarray) -> float:
    """A bound on the magnitude of every partial sum of `dense`, for any input."""
    rows = np.abs(weights.astype(np.float64)).sum(axis=1) * (WORD_MAX + 1)
    return float((rows + np.abs(biases.astype(np.float64))).max())


_ARRAYS = {
    "weights": (np.int16, (LATENT, BLOCK)),
    "biases": (np.int32, (LATENT,)),
    "thresholds": (np.int16, (LATENT,)),
    "scales": (np.int16, (LATENT,)),
    "steps": (np.float32, (LATENT,)),
    "output_weights": (np.float32, (BLOCK, LATENT)),
    "output_biases": (np.float32, (BLOCK,)),
}


@dataclass(frozen=True, eq=False)
class Model:
    """A trained codec. One that could overflow any word of the gateware cannot be constructed."""

    weights: np.ndarray
    biases: np.ndarray
    shift: int
    thresholds: np.ndarray
    scales: np.ndarray

    steps: np.ndarray
    """What one level of each coefficient is worth to the decoder."""
    output_weights: np.ndarray
    output_biases: np.ndarray

    rms: float
    """The level of the training data, in that data's units."""
    prd: float
    """The PRD that this integer model reached on its training data."""

    codec = "aedcst"
    recipe = "paper"

    def __post_init__(self) -> None:
        for name, (dtype, shape) in _ARRAYS.items():
            array = getattr(self, name)
            _require(array.dtype == dtype and array.shape == shape, f"{name} have the wrong shape")
            _require(np.isfinite(array).all(), f"{name} are not finite")
        _require(type(self.shift) is int and 0 <= self.shift <= MAX_SHIFT, "shift is out of range")
        _require(
            np.abs(self.weights.astype(int)).max() < 1 << WEIGHT_BITS - 1,
            f"weights do not fit {WEIGHT_BITS} bits",
        )
        _require(
            largest_sum(self.weights, self.biases) < 1 << SUM_BITS - 1,
            f"weights could overflow the {SUM_BITS}-bit sum",
        )
        _require(min(self.thresholds.min(), self.scales.min()) >= 0, "quantiser is negative")
        _require(0 < self.rms < np.inf and 0 <= self.prd < np.inf, "training figures are invalid")

    @classmethod
    def blank(cls) -> "Model":
        """All zeros, for a node that the host is going to load."""
        arrays = {name: np.zeros(shape, dtype) for name, (dtype, shape) in _ARRAYS.items()}
        return cls(**arrays, shift=0, rms=1.0, prd=100.0)

    def values(self) -> dict[str, np.ndarray | int | float]:
        """The arguments that construct this model."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def encode(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of BLOCK counts to rows of LATENT levels, and whether tanh saturated in each."""
        sums = dense(blocks, self.weights, self.biases, self.shift)
        levels = quantise(dcst.transform(tanh.tanh(sums)), self.thresholds, self.scales)
        return levels, tanh.saturates(sums)

    @cached_property
    def _synthesis(self) -> np.ndarray:
        """Dequantising, the IDCST and the output layer are all linear, so they are one matrix."""
        matrix = self.steps[:, None] * dcst.matrix(LATENT) @ self.output_weights.T
        return matrix.astype(np.float32)

    def reconstruct(self, levels: np.ndarray) -> np.ndarray:
        """Rows of levels back to rows of counts, as floats (Eq. 21 and 22)."""
        return levels.astype(np.float32) @ self._synthesis + self.output_biases


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise InputError(f"the model's {fault}; train it again")
