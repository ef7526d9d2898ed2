"""The three autoencoders that the paper compares with. Each starts as a Karhunen-Loève coder."""

import numpy as np
import torch
from torch import Tensor, nn

from bench.ae_dcst.network import Network, dense
from vibzip.model.codecs.aedcst import BLOCK
from vibzip.model.codecs.network import ETA, sparsity_penalty
from vibzip.model.codecs.weights import HIDDEN_RMS, jpeg_scales, principal_axes

HIDDEN, CODE = 64, 48
_NOISE_SHARE = 0.01
"""The variance that the variational decoder allows for, as a share of the weakest axis's."""


class MultiLayer(Network):
    """80→64→48→64→80. The paper names no activation for it, so it has the AE-DCST's."""

    block = BLOCK
    macs = BLOCK * HIDDEN + HIDDEN * CODE

    def __init__(self, windows: np.ndarray) -> None:
        super().__init__()
        energies, axes = principal_axes(windows, CODE)
        # The hidden units share the load, so that each starts where tanh is nearly straight.
        spread = nn.init.orthogonal_(torch.empty(HIDDEN, CODE)).double().numpy()
        gain = HIDDEN_RMS / np.sqrt(energies.sum() / HIDDEN)
        self.encoder = nn.Sequential(dense(gain * spread @ axes.T), nn.Tanh(), dense(spread.T))
        self.decoder = nn.Sequential(dense(spread), nn.Tanh(), dense(axes @ spread.T / gain))

    def encode(self, blocks: Tensor) -> Tensor:
        return self.encoder(blocks)

    def decode(self, latent: Tensor) -> Tensor:
        return self.decoder(latent)


class Sparse(MultiLayer):
    """The same, with the AE-DCST's penalty.

    There the penalty sees the latent after V has shrunk it, so here it is shrunk as much. At full
    size it would outweigh the error several times over.
    """

    _SHRINKING = jpeg_scales().mean()

    def loss(self, blocks: Tensor) -> Tensor:
        latent = self.encode(blocks)
        penalty = sparsity_penalty(latent / self._SHRINKING)
        return ETA * penalty + nn.functional.mse_loss(self.decode(latent), blocks)


class Variational(Network):
    """One layer each for the mean, the log variance and the decoder, which is what fits Table 4.

    Such a model is probabilistic PCA, so it starts at that optimum. The mean is what is sent, in
    steps that follow each unit's usual deviation.
    """

    block = BLOCK
    macs = 2 * BLOCK * CODE + CODE

    def __init__(self, windows: np.ndarray) -> None:
        super().__init__()
        energies, axes = principal_axes(windows, CODE)
        self._noise = _NOISE_SHARE * energies[-1]
        reach = np.sqrt(energies - self._noise)
        self.mean = dense((axes * reach / energies).T)
        self.log_variance = dense(np.zeros((CODE, BLOCK)))
        self.log_variance.bias.data = torch.from_numpy(np.log(self._noise / energies)).float()
        self.decoder = dense(axes * reach)

    def _deviations(self) -> Tensor:
        return (self.log_variance.bias / 2).exp()

    def encode(self, blocks: Tensor) -> Tensor:
        return self.mean(blocks) / self._deviations()

    def decode(self, latent: Tensor) -> Tensor:
        return self.decoder(latent * self._deviations())

    def loss(self, blocks: Tensor) -> Tensor:
        """The negative evidence bound, scaled so that its first term is the mean square error."""
        mean, log_variance = self.mean(blocks), self.log_variance(blocks)
        output = self.decoder(mean + (log_variance / 2).exp() * torch.randn_like(mean))
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum(dim=1).mean() / 2
        return nn.functional.mse_loss(output, blocks) + 2 * self._noise / BLOCK * divergence
