"""Gradient descent with the first paper's settings."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

BATCH = 16
LEARNING_RATE = 0.001
EPOCHS = 400
_EPOCH_BATCHES = 16
"""An epoch is a draw of windows, not a pass over all, so that a stop rule is met closely."""
_AVERAGING = 0.99

Network = TypeVar("Network", bound=torch.nn.Module)


def epochs(network: Network, draw: Callable[[int], np.ndarray]) -> Iterator[Network]:
    """Lower `network.loss` on the rows that `draw` gives, and show the result after each epoch.

    At this learning rate each step jolts the weights by about 2%. So the result is their running
    mean, which is steady. It is the same object every time.
    """
    optimiser = torch.optim.AdamW(network.parameters(), lr=LEARNING_RATE, fused=True)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGING))
    for _ in range(EPOCHS):
        for batch in torch.from_numpy(draw(_EPOCH_BATCHES * BATCH)).float().split(BATCH):
            optimiser.zero_grad()
            cast(Any, network).loss(batch).backward()
            optimiser.step()
            average.update_parameters(network)
        yield cast(Network, average.module)
