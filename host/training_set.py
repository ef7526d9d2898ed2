"""Recordings as the blocks that a model is fitted to."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from vibzip.host import hybrid
from vibzip.host.recording import Recording
from vibzip.model import tanh
from vibzip.model.aedcst import BLOCK, SCALE_BITS, WORD_MAX, Model
from vibzip.model.blocks import to_blocks
from vibzip.model.errors import InputError
from vibzip.model.metrics import prdn
from vibzip.model.scaling import spread, to_counts
from vibzip.model.segments import segment_length
from vibzip.model.weights import THETA, Weights, to_integers

FEWEST_SAMPLES = 20 * BLOCK
_UNKNOWN_RATE_SEGMENT = 100 * BLOCK
_SURVEY_BLOCKS = 20_000
_TRIAL_BLOCKS = 800
"""One long segment's worth."""


class TrainingSet:
    """Every window of BLOCK samples in the recordings, scaled to counts as `encode` will scale it.

    Windows overlap, and none spans two segments. Constant stretches teach nothing and are left out.
    """

    def __init__(self, recordings: Sequence[Recording]) -> None:
        pieces = [(piece, spread(piece)) for piece in _pieces(recordings) if len(piece) >= BLOCK]
        pieces = [(piece, rms) for piece, rms in pieces if rms]
        self.samples = sum(len(piece) for piece, _ in pieces)
        if self.samples < FEWEST_SAMPLES:
            given = sum(recording.samples.size for recording in recordings)
            kind = "samples" if given < FEWEST_SAMPLES else "samples that are not constant"
            have = given if given < FEWEST_SAMPLES else self.samples
            raise InputError(
                f"too little data to train on: {have} {kind}, and at least {FEWEST_SAMPLES} "
                "are needed; give a longer recording"
            )
        sizes = np.array([len(piece) for piece, _ in pieces])
        self.rms = math.exp(np.average(np.log([rms for _, rms in pieces]), weights=sizes))
        self._counts = np.concatenate([to_counts(piece, self.rms)[0] for piece, _ in pieces])
        self.peak = float(max(self._counts.max(), -self._counts.min()))
        self._window_ends = np.cumsum(sizes - BLOCK + 1)
        self.windows = int(self._window_ends[-1])

    def counts(self, numbers: np.ndarray) -> np.ndarray:
        """The windows with these numbers, as rows."""
        starts = numbers + (BLOCK - 1) * np.searchsorted(self._window_ends, numbers, side="right")
        return self._counts[starts[:, None] + np.arange(BLOCK)]

    def survey(self, blocks: int = _SURVEY_BLOCKS) -> np.ndarray:
        """Up to that many windows, spread over all the data and over every phase of it."""
        if self.windows <= blocks:
            return self.counts(np.arange(self.windows))
        # An even spacing could fall in step with a tone, and see it at one phase only.
        jitter = np.random.default_rng(0).random(blocks)
        return self.counts(((np.arange(blocks) + jitter) * (self.windows / blocks)).astype(int))

    def tune_phi(self, weights: Weights) -> Weights:
        """Choose Eq. 26's φ, which the paper tunes to each data set, for the best quality score.

        The step stays under twice the threshold, beyond which rounding would add zeros of its own
        and ξ would no longer set the quality.
        """
        counts = self.survey(_TRIAL_BLOCKS)
        # Under two units of the DCST's output, a step no longer fits the gateware's scale word.
        finest = (1 << SCALE_BITS) / WORD_MAX / (1 << tanh.FRACTION_BITS) / weights.v.min()
        steps = np.maximum(np.median(weights.t) * np.linspace(0.4, 2, 17), finest)

        def cost(trial: Weights) -> float:
            model = to_integers(trial, counts, self.peak, self.rms)
            return model.prd * len(hybrid.encode(model.encode(counts)[0]))

        return min((replace(weights, phi=float(step * 10**THETA)) for step in steps), key=cost)

    def to_model(self, weights: Weights) -> Model:
        return to_integers(weights, self.survey(), self.peak, self.rms)


def fixed_point_cost(data: TrainingSet, weights: Weights, samples: np.ndarray) -> float:
    """How much PRD the integer model adds to the float network's, on one channel of `samples`."""
    model = data.to_model(weights)
    counts = to_blocks(to_counts(samples, data.rms)[0][:, None], BLOCK)
    exact = data.peak * weights.output(weights.rounded(weights.latent(counts / data.peak)))
    return prdn(counts, model.reconstruct(model.encode(counts)[0])) - prdn(counts, exact)


def _pieces(recordings: Sequence[Recording]) -> Iterator[np.ndarray]:
    for recording in recordings:
        step = segment_length(recording.rate, BLOCK) if recording.rate else _UNKNOWN_RATE_SEGMENT
        for start in range(0, len(recording.samples), step):
            yield from recording.samples[start : start + step].T
