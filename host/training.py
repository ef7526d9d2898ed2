"""Trains the AE-DCST by the paper's recipe (its Algorithm 2)."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from vibzip.host import progress
from vibzip.host.encoding import to_recording
from vibzip.host.recording import Recording
from vibzip.host.training_set import TrainingSet
from vibzip.model.aedcst import Model
from vibzip.model.errors import InputError, ToolError
from vibzip.model.weights import Weights, starting_weights

XI = 0.4
"""Training stops when no more than this share of the latent values is zero."""
BATCH = 16
LEARNING_RATE = 0.001
EPOCHS = 400
_EPOCH_BATCHES = 16
"""An epoch is a draw of windows, not a pass over all, so that the stop rule is met closely."""
_CHECK_BLOCKS = 2000
_AVERAGING = 0.99


def train(
    *signals: Recording | ArrayLike,
    rate: float | None = None,
    codec: str = "aedcst",
    recipe: str = "paper",
    xi: float = XI,
    seed: int = 0,
    show_progress: bool = False,
) -> Model:
    """Fit a model to all of `signals`: recordings, or arrays (samples,) or (samples, channels).

    Keep test data back yourself. A larger `xi` gives fewer bits and a larger error. The same data
    and seed give the same model.
    """
    if (codec, recipe) != (Model.codec, Model.recipe):
        raise InputError("this vibzip trains only --codec aedcst --recipe paper")
    if not 0 < xi < 1:
        raise InputError(f"--xi is a share of zeros, between 0 and 1, not {xi}")
    if seed < 0:
        raise InputError("--seed must be 0 or more")
    data = TrainingSet([to_recording(signal, rate) for signal in signals])
    return data.to_model(data.tune_phi(fit(data, xi, seed, show_progress)))


def untrained(recordings: Sequence[Recording]) -> Model:
    """The model that training would start from, with its thresholds at ξ. Needs no torch."""
    data = TrainingSet(recordings)
    return data.to_model(data.tune_phi(starting_weights(data.survey() / data.peak, XI)))


def fit(data: TrainingSet, xi: float = XI, seed: int = 0, show_progress: bool = False) -> Weights:
    """The weights with the lowest PRD on the way from large thresholds down to the stop rule."""
    if not find_spec("torch"):
        raise ToolError("train needs PyTorch: install vibzip with its [train] extra")
    import torch
    from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

    from vibzip.model.network import AEDCST, loss

    network = AEDCST(starting_weights(data.survey() / data.peak, zeros=xi + (1 - xi) / 3))
    optimiser = torch.optim.AdamW(network.parameters(), lr=LEARNING_RATE, fused=True)
    # At this learning rate each step jolts the weights by about 2%; their running mean is steady.
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(_AVERAGING))
    random, check = np.random.default_rng(seed), data.survey(_CHECK_BLOCKS) / data.peak

    def error(weights: Weights) -> float:
        return float(np.linalg.norm(weights.output(weights.latent(check)) - check))

    # The start counts too: on nearly pure tones, no step of this size improves on it.
    visited = [network.weights()]

    with progress.bar("Training", EPOCHS, "epoch", show_progress) as advance:
        for _ in range(EPOCHS):
            windows = data.counts(random.integers(data.windows, size=_EPOCH_BATCHES * BATCH))
            for batch in torch.from_numpy(windows / data.peak).float().split(BATCH):
                optimiser.zero_grad()
                loss(batch, *network(batch)).backward()
                optimiser.step()
                average.update_parameters(network)
            visited.append(cast(AEDCST, average.module).weights())
            if np.mean(visited[-1].latent(check) == 0) <= xi:
                break
            advance(1)
    return min(visited, key=error)
