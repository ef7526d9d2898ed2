"""The AE-DCST in PyTorch, as published (arXiv 2310.02862). Equation numbers are the paper's."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.codecs.weights import Weights
from vibzip.model.dsp import dcst

ETA = 100.0
GAMMA = 0.0001


class AEDCST(nn.Module):
    """80→64 layer, tanh, DCST, scale, hard threshold, IDCST, 64→80 layer."""

    transform: Tensor
    first_thresholds: Tensor

    def __init__(self, start: Weights) -> None:
        super().__init__()
        self._start, self.eta = start, ETA
        self.activation: nn.Module = nn.Tanh()
        self.w1, self.b1, self.v, self.w2, self.b2 = (
            nn.Parameter(torch.tensor(array, dtype=torch.float32))
            for array in (start.w1, start.b1, start.v, start.w2, start.b2)
        )
        # T is about as small as the learning rate, so it is trained by its logarithm.
        self.log_t = nn.Parameter(torch.zeros(LATENT))
        self.register_buffer("first_thresholds", torch.tensor(start.t, dtype=torch.float32))
        self.register_buffer("transform", torch.tensor(dcst.matrix(LATENT), dtype=torch.float32))

    @property
    def t(self) -> Tensor:
        return self.first_thresholds * self.log_t.exp()

    def encode(self, blocks: Tensor) -> Tensor:
        """Rows of samples to rows of Q̃."""
        hidden = self.activation(nn.functional.linear(blocks, self.w1, self.b1))  # Eq. 7
        return hard_threshold(hidden @ self.transform.T / self.v, self.t)  # Eq. 10, 19

    def decode(self, latent: Tensor) -> Tensor:
        return nn.functional.linear(latent @ self.transform, self.w2, self.b2)  # Eq. 22

    def loss(self, blocks: Tensor) -> Tensor:
        """Eq. 25."""
        latent = self.encode(blocks)
        output = self.decode(latent)
        return self.eta * sparsity_penalty(latent) + nn.functional.mse_loss(output, blocks)

    def weights(self) -> Weights:
        """A copy of the present parameters."""
        names = ("w1", "b1", "v", "t", "w2", "b2")
        arrays = {name: getattr(self, name).detach().double().numpy() for name in names}
        return replace(self._start, **arrays)


def hard_threshold(values: Tensor, thresholds: Tensor) -> Tensor:
    """Eq. 19, with a gradient for the thresholds.

    As printed, the equation's two terms in T cancel, so backpropagation could never move it. The
    value here is exactly Eq. 19's; T's gradient is that of a gate with a soft edge.
    """
    magnitude = values.detach().abs()
    soft = torch.sigmoid(4 * (magnitude / thresholds - 1))
    return values * ((magnitude > thresholds) + (soft - soft.detach()))


def sparsity_penalty(latent: Tensor) -> Tensor:
    """Eq. 23 and 24, averaged over the batch."""
    activity = torch.softmax(latent.abs(), dim=1)
    active = GAMMA * torch.log(GAMMA / activity)
    idle = (1 - GAMMA) * torch.log((1 - GAMMA) / (1 - activity))
    return (active + idle).sum(dim=1).mean()
