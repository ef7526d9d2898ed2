"""The AE-DCST in PyTorch, as published (arXiv 2310.02862). Equation numbers are the paper's."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from vibzip.model import dcst
from vibzip.model.aedcst import BLOCK, LATENT
from vibzip.model.weights import Weights

ETA = 100.0
GAMMA = 0.0001


class AEDCST(nn.Module):
    """80→64 layer, tanh, DCST, scale, hard threshold, IDCST, 64→80 layer."""

    transform: Tensor
    first_thresholds: Tensor

    def __init__(self, start: Weights) -> None:
        super().__init__()
        self._start = start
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

    def forward(self, blocks: Tensor) -> tuple[Tensor, Tensor]:
        """Rows of samples to their reconstruction and their latent rows Q̃."""
        hidden = torch.tanh(nn.functional.linear(blocks.view(-1, BLOCK), self.w1, self.b1))  # Eq. 7
        latent = hard_threshold(hidden @ self.transform.T / self.v, self.t)  # Eq. 10, 19
        return nn.functional.linear(latent @ self.transform, self.w2, self.b2), latent  # Eq. 22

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


def loss(blocks: Tensor, output: Tensor, latent: Tensor, eta: float = ETA) -> Tensor:
    """Eq. 25."""
    return eta * sparsity_penalty(latent) + nn.functional.mse_loss(output, blocks)
