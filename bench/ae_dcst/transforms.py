"""The three baselines that are built on a fixed transform."""

import numpy as np
import torch
from scipy.fft import dct
from scipy.linalg import hadamard
from torch import Tensor, nn

from bench.ae_dcst.network import Network, dense, tensor
from vibzip.model.codecs.weights import JPEG_LUMINANCE
from vibzip.model.dsp import dcst

_KEPT = 38
"""Of 64: the paper's "top sixty percent"."""
_SOFT_ZEROS = 0.1
_TILE = 8
_JPEG_ERROR = 0.1
"""The share of the RMS at which the rounding is simulated."""


def dct_macs(size: int) -> int:
    """The multiplications of the fast algorithm in the paper's Section 3.3."""
    return size * (size.bit_length() - 1) - 3 * size // 2 + 4


def dcst_macs(size: int) -> int:
    return (2 * size + 4) * (size.bit_length() - 1) - 5 * size + 7


class PlainDcst(Network):
    """The paper's "top" coefficients are read as each block's largest."""

    block = 64
    macs = dcst_macs(block)

    def __init__(self, windows: np.ndarray) -> None:
        super().__init__()
        self._matrix = tensor(dcst.matrix(self.block))

    def encode(self, blocks: Tensor) -> Tensor:
        coefficients = blocks @ self._matrix.T
        return coefficients.scatter(1, coefficients.abs().argsort(dim=1)[:, :-_KEPT], 0)

    def decode(self, latent: Tensor) -> Tensor:
        return latent @ self._matrix


class HadamardPerceptron(Network):
    """One path: Hadamard transform, scales and soft thresholds; then scales and the inverse."""

    block = 64
    macs = block
    """The transform only adds."""

    def __init__(self, windows: np.ndarray) -> None:
        super().__init__()
        matrix = hadamard(self.block) / np.sqrt(self.block)
        # In the order of their sign changes, weak coefficients stand together for the run lengths.
        matrix = matrix[np.count_nonzero(np.diff(matrix), axis=1).argsort()]
        self._matrix = tensor(matrix)
        self._unit = float(np.quantile(np.abs(windows @ matrix.T), _SOFT_ZEROS))
        self.scales, self.thresholds, self.gains = (
            nn.Parameter(torch.ones(self.block)) for _ in range(3)
        )

    def encode(self, blocks: Tensor) -> Tensor:
        scaled = blocks @ self._matrix.T * self.scales
        return scaled.sign() * (scaled.abs() - self._unit * self.thresholds.abs()).relu()

    def decode(self, latent: Tensor) -> Tensor:
        return latent * self.gains @ self._matrix


class JpegNetwork(Network):
    """JPEG as layers: 256 samples are a 16×16 image, and each 8×8 tile of it has a DCT.

    The DCT, its inverse and a step for each of the 256 coefficients are trained, which is what fits
    Table 4. Noise stands for the rounding. With no price on the bits the steps would only shrink,
    so the loss has one, and it is also what the weights are chosen by.
    """

    block = 4 * _TILE**2
    macs = block * _TILE**2 + block

    def __init__(self, windows: np.ndarray) -> None:
        super().__init__()
        cosines = dct(np.eye(_TILE), axis=0, norm="ortho")
        self.transform, self.inverse = (dense(np.kron(c, c)) for c in (cosines, cosines.T))
        self._noise = _JPEG_ERROR**2 * float(windows.var())
        table = JPEG_LUMINANCE * np.sqrt(12 * self._noise / np.mean(JPEG_LUMINANCE**2))
        self._first_steps = tensor(np.tile(table.ravel(), 4))
        self.log_steps = nn.Parameter(torch.zeros(self.block))

    def _steps(self) -> Tensor:
        return self._first_steps * self.log_steps.exp()

    def encode(self, blocks: Tensor) -> Tensor:
        tiles = blocks.view(-1, 2, _TILE, 2, _TILE).transpose(2, 3).reshape(-1, _TILE**2)
        return self.transform(tiles).view(-1, self.block) / self._steps()

    def decode(self, latent: Tensor) -> Tensor:
        tiles = self.inverse((latent * self._steps()).view(-1, _TILE**2))
        return tiles.view(-1, 2, 2, _TILE, _TILE).transpose(2, 3).reshape(-1, self.block)

    def loss(self, blocks: Tensor) -> Tensor:
        latent = self.encode(blocks)
        error = nn.functional.mse_loss(self.decode(latent + torch.rand_like(latent) - 0.5), blocks)
        # At fine steps, each further nat takes a factor of e² off the error.
        return error + 2 * self._noise * latent.abs().log1p().mean()

    def shortfall(self, blocks: Tensor) -> float:
        return float(self.loss(blocks))
