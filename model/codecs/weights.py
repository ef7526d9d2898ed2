"""The AE-DCST's parameters in floating point: where training starts, and how they become integers.

Nothing here needs torch, so the demo and the build can make a model without it.
"""

from dataclasses import dataclass, replace

import numpy as np

from vibzip.model.codecs.aedcst import LATENT, AeDcst
from vibzip.model.dsp import dcst, tanh
from vibzip.model.dsp.fixed import SCALE_BITS, WORD_MAX, round_dense
from vibzip.model.metrics import prdn

THETA = 3
"""The decimal places that Eq. 26 keeps."""

# ITU-T T.81, Table K.1.
JPEG_LUMINANCE = np.array([
    [16, 11, 10, 16, 24, 40, 51, 61],
    [12, 12, 14, 19, 26, 58, 60, 55],
    [14, 13, 16, 24, 40, 57, 69, 56],
    [14, 17, 22, 29, 51, 87, 80, 62],
    [18, 22, 37, 56, 68, 109, 103, 77],
    [24, 35, 55, 64, 81, 104, 113, 92],
    [49, 64, 78, 87, 103, 121, 120, 101],
    [72, 92, 95, 98, 112, 100, 103, 99],
])  # fmt: skip

HIDDEN_RMS = 0.08
"""Where tanh starts: it bends such values by 0.2%, and they still span 330 steps of a word."""


def starting_zeros(xi: float) -> float:
    """The paper starts T "large". This zeroes a third of what its stop rule would keep."""
    return xi + (1 - xi) / 3


def jpeg_scales() -> np.ndarray:
    """The JPEG luminance table in zig-zag order, which is where V starts."""
    cells = sorted(np.ndindex(8, 8), key=lambda rc: (sum(rc), rc[0] if sum(rc) % 2 else rc[1]))
    return np.array([JPEG_LUMINANCE[cell] for cell in cells], dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Weights:
    """The paper's 10,512 parameters, for samples divided by the training maximum, and its φ."""

    w1: np.ndarray
    b1: np.ndarray
    v: np.ndarray
    t: np.ndarray
    w2: np.ndarray
    b2: np.ndarray
    phi: float = 3.5

    @property
    def step(self) -> float:
        return self.phi / 10**THETA

    def scaled(self, blocks: np.ndarray) -> np.ndarray:
        """Q of Eq. 10."""
        return np.tanh(blocks @ self.w1.T + self.b1) @ dcst.matrix(LATENT).T / self.v

    def latent(self, blocks: np.ndarray) -> np.ndarray:
        """Q̃ of Eq. 19."""
        scaled = self.scaled(blocks)
        return np.where(np.abs(scaled) > self.t, scaled, 0)

    def output(self, latent: np.ndarray) -> np.ndarray:
        return latent @ dcst.matrix(LATENT) @ self.w2.T + self.b2

    def rounded(self, latent: np.ndarray) -> np.ndarray:
        """What the decoder recovers from Eq. 26's integers."""
        return np.rint(latent / self.step) * self.step


def principal_axes(blocks: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of the rows' second moments, and their eigenvectors as columns."""
    energies, vectors = np.linalg.eigh(blocks.T @ blocks / len(blocks))
    energies, basis = energies[::-1][:count], vectors[:, ::-1][:, :count]
    # LAPACK leaves each eigenvector's sign open.
    return energies, basis * np.sign(basis[np.abs(basis).argmax(axis=0), np.arange(count)])


def starting_weights(blocks: np.ndarray, zeros: float, v: np.ndarray | None = None) -> Weights:
    """Weights that make the network a Karhunen-Loève coder of `blocks`, with that share of zeros.

    The paper gives no start for W. This one undoes the DCST and V, so that Q holds the projections
    on the 64 leading eigenvectors. The decoder starts as its inverse.
    """
    energies, basis = principal_axes(blocks, LATENT)
    v, transform = jpeg_scales() if v is None else v, dcst.matrix(LATENT)
    gain = HIDDEN_RMS / np.sqrt(np.mean(v**2 * energies))
    weights = Weights(
        w1=transform.T @ (gain * v * basis).T,
        b1=np.zeros(LATENT),
        v=v,
        t=np.zeros(LATENT),
        w2=basis @ transform / gain,
        b2=np.zeros(len(basis)),
    )
    return replace(weights, t=np.full(LATENT, np.quantile(np.abs(weights.scaled(blocks)), zeros)))


def to_integers(weights: Weights, counts: np.ndarray, peak: float) -> AeDcst:
    """The integer model nearest to `weights`.

    `counts` are training blocks, and `peak` is the count that the network sees as 1.
    """
    one = 1 << tanh.FRACTION_BITS
    rows, biases, shift = round_dense(weights.w1 / peak * one, weights.b1 * one)
    scales = np.rint((1 << SCALE_BITS) / (one * weights.v * weights.step)).clip(1, WORD_MAX)
    model = AeDcst(
        weights=rows,
        biases=biases,
        shift=shift,
        thresholds=np.floor(weights.t * weights.v * one).clip(0, WORD_MAX).astype(np.int16),
        scales=scales.astype(np.int16),
        # From the rounded scales, so that their rounding costs nothing.
        steps=((1 << SCALE_BITS) / (one * weights.v * scales)).astype(np.float32),
        output_weights=(weights.w2 * peak).astype(np.float32),
        output_biases=(weights.b2 * peak).astype(np.float32),
        prd=0.0,
    )
    return replace(model, prd=prdn(counts, model.reconstruct(model.encode(counts)[0])))
