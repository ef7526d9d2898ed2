"""The AE-DCST in integers: the golden model, which defines every bit that the gateware computes.

    counts ─ dense ─ tanh ─ DCST ─ threshold, scale, round ─ levels

All four stages work on signed 16-bit words. Only `reconstruct`, on the host, uses floats.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vibzip.model.codecs.base import MatrixModel
from vibzip.model.dsp import dcst, products, tanh
from vibzip.model.dsp.fixed import dense, exceeds, quantise
from vibzip.model.stream.geometry import Geometry, Transform

BLOCK = 80
LATENT = 64


@dataclass(frozen=True, eq=False, kw_only=True)
class AeDcst(MatrixModel):
    steps: np.ndarray
    """What one level of each coefficient is worth to the decoder."""
    output_weights: np.ndarray
    output_biases: np.ndarray

    saturation_limit = tanh.INPUT_LIMIT

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_arrays(np.int16, weights=(LATENT, BLOCK))
        self._require_arrays(
            np.float32, steps=(LATENT,), output_weights=(BLOCK, LATENT), output_biases=(BLOCK,)
        )

    @property
    def geometry(self) -> Geometry:
        return Geometry(Transform.AEDCST, BLOCK, LATENT)

    def encode(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = dense(blocks, self.weights, self.biases, self.shift)
        # Eq. 10, 19 and 26 come to one threshold and one scale for each coefficient.
        levels = quantise(dcst.transform(tanh.tanh(sums)), self.thresholds, self.scales)
        return levels, exceeds(sums, self.saturation_limit)

    @cached_property
    def _synthesis(self) -> np.ndarray:
        """Dequantising, the IDCST and the output layer are all linear, so they are one matrix."""
        matrix = self.steps[:, None] * dcst.matrix(LATENT) @ self.output_weights.T
        return matrix.astype(np.float32, order="C")

    def reconstruct(self, levels: np.ndarray) -> np.ndarray:
        """Rows of levels back to rows of counts, as floats (Eq. 21 and 22)."""
        rows = np.ascontiguousarray(levels, np.int16)
        return products.affine(rows, self._synthesis, self.output_biases)
