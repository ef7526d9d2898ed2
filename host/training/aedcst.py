"""Trains the AE-DCST by the paper's recipe (its Algorithm 2)."""

import math
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from vibzip.host import progress
from vibzip.host.codecs import hybrid
from vibzip.host.training.blocks import TrainingSet
from vibzip.model.codecs.aedcst import BLOCK, AeDcst
from vibzip.model.codecs.weights import (
    THETA,
    Weights,
    starting_weights,
    starting_zeros,
    to_integers,
)
from vibzip.model.dsp import tanh
from vibzip.model.dsp.blocks import to_blocks
from vibzip.model.dsp.fixed import SCALE_BITS, WORD_MAX
from vibzip.model.errors import InputError, ToolError
from vibzip.model.metrics import prdn
from vibzip.model.stream.scaling import to_counts

XI = 0.4
"""Training stops when no more than this share of the latent values is zero."""
_CHECK_BLOCKS = 2000
_TRIAL_BLOCKS = 800
"""One long segment's worth."""


def train(data: TrainingSet, xi: float | None, seed: int, show_progress: bool) -> AeDcst:
    xi = XI if xi is None else xi
    if not 0 < xi < 1:
        raise InputError(f"--xi is a share of zeros, between 0 and 1, not {xi}")
    return to_model(data, tune_phi(data, fit(data, xi, seed, show_progress)))


def untrained(data: TrainingSet) -> AeDcst:
    """The model that training would start from, with its thresholds at ξ. Needs no torch."""
    return to_model(data, tune_phi(data, starting_weights(data.survey() / data.peak, XI)))


def fit(
    data: TrainingSet,
    xi: float = XI,
    seed: int = 0,
    show_progress: bool = False,
    start: Weights | None = None,
) -> Weights:
    """The weights with the lowest PRD on the way from large thresholds down to the stop rule."""
    if not (find_spec("torch") and find_spec("threadpoolctl")):
        raise ToolError("train needs PyTorch: install vibzip with its [train] extra")
    from threadpoolctl import threadpool_limits

    from vibzip.host.training.descent import EPOCHS, epochs
    from vibzip.model.codecs.network import AEDCST

    network = AEDCST(start or starting_weights(data.survey() / data.peak, starting_zeros(xi)))
    random, check = np.random.default_rng(seed), data.survey(_CHECK_BLOCKS) / data.peak

    def draw(count: int) -> np.ndarray:
        return data.counts(random.integers(data.windows, size=count)) / data.peak

    def error(weights: Weights) -> float:
        return float(np.linalg.norm(weights.output(weights.latent(check)) - check))

    # The start counts too: on nearly pure tones, no step of this size improves on it.
    visited = [network.weights()]

    # The matrices are tiny, and torch's and numpy's threads would only wait for each other.
    with threadpool_limits(1), progress.bar("Training", EPOCHS, "epoch", show_progress) as advance:
        for trained in epochs(network, draw):
            visited.append(trained.weights())
            if np.mean(visited[-1].latent(check) == 0) <= xi:
                break
            advance(1)
    return min(visited, key=error)


def tune_phi(data: TrainingSet, weights: Weights) -> Weights:
    """Choose Eq. 26's φ, which the paper tunes to each data set, for the best quality score.

    The step stays under twice the threshold, beyond which rounding would add zeros of its own and
    ξ would no longer set the quality.
    """
    counts = data.survey(_TRIAL_BLOCKS)
    # Under two units of the DCST's output, a step no longer fits the gateware's scale word.
    finest = (1 << SCALE_BITS) / WORD_MAX / (1 << tanh.FRACTION_BITS) / weights.v.min()
    steps = np.maximum(np.median(weights.t) * np.linspace(0.4, 2, 17), finest)

    def cost(trial: Weights) -> float:
        model = to_integers(trial, counts, data.peak)
        return model.prd * len(hybrid.encode(model.encode(counts)[0]))

    return min((replace(weights, phi=float(step * 10**THETA)) for step in steps), key=cost)


def to_model(data: TrainingSet, weights: Weights) -> AeDcst:
    model = to_integers(weights, data.survey(), data.peak)
    prds = [prdn(blocks, model.reconstruct(model.encode(blocks)[0])) for blocks in data.trials()]
    return replace(model, worst_prd=max([model.prd, *filter(math.isfinite, prds)]))


def fixed_point_cost(data: TrainingSet, weights: Weights, samples: np.ndarray) -> float:
    """How much PRD the integer model adds to the float network's, on one channel of `samples`."""
    model, counts = to_model(data, weights), to_blocks(to_counts(samples)[0][:, None], BLOCK)
    exact = data.peak * weights.output(weights.rounded(weights.latent(counts / data.peak)))
    return prdn(counts, model.reconstruct(model.encode(counts)[0])) - prdn(counts, exact)
