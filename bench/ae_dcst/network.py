"""What the experiments ask of a network, and the one way in which all of them are trained."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from vibzip.host.training.descent import epochs

_PATIENCE = 80
"""Epochs without a gain, after which training ends."""


class Network(nn.Module):
    """Rows of `block` samples to a latent that is rounded in equal steps, and back.

    Each is built from training windows, at the best start that we know for it.
    """

    block: int
    macs: int
    """The encoder's for a block, counted as in the paper's Table 4."""

    def encode(self, blocks: Tensor) -> Tensor:
        raise NotImplementedError

    def decode(self, latent: Tensor) -> Tensor:
        raise NotImplementedError

    def error(self, blocks: Tensor) -> Tensor:
        return nn.functional.mse_loss(self.decode(self.encode(blocks)), blocks)

    def loss(self, blocks: Tensor) -> Tensor:
        return self.error(blocks)

    def shortfall(self, blocks: Tensor) -> float:
        """Training keeps the weights for which this is lowest: by Algorithm 2, the error."""
        return float(self.error(blocks))

    def is_done(self, blocks: Tensor) -> bool:
        return False

    @property
    def trainable(self) -> int:
        return sum(each.numel() for each in self.parameters() if each.requires_grad)


def tensor(array: np.ndarray) -> Tensor:
    return torch.tensor(np.ascontiguousarray(array), dtype=torch.float32)


def dense(weights: np.ndarray, bias: float = 0) -> nn.Linear:
    layer = nn.Linear(*weights.shape[::-1])
    layer.load_state_dict({"weight": tensor(weights), "bias": torch.full([len(weights)], bias)})
    return layer


def trained(network: Network, draw: Callable[[int], np.ndarray], check: Tensor) -> Network:
    """As `vibzip train --recipe paper` does it. The start counts among the candidates."""
    best, best_epoch = copy.deepcopy(network), 0
    with torch.no_grad():
        least = best.shortfall(check)
    for epoch, candidate in enumerate(epochs(network, draw) if network.trainable else ()):
        with torch.no_grad():
            if (shortfall := candidate.shortfall(check)) < least:
                least, best_epoch = shortfall, epoch
                best.load_state_dict(candidate.state_dict())
            if candidate.is_done(check) or epoch - best_epoch >= _PATIENCE:
                break
    return best
