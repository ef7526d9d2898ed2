"""Trains compressive sensing: a matrix, what recovers blocks from it, and the quantiser's step."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vibzip.host import progress
from vibzip.host.reconstruction import reconstruct
from vibzip.host.sparse import design, ksvd
from vibzip.host.training_set import TrainingSet
from vibzip.model import signs
from vibzip.model.base import Geometry, Transform
from vibzip.model.blocks import to_blocks
from vibzip.model.cs import Projection, checked_geometry, matrix_fields
from vibzip.model.errors import InputError
from vibzip.model.fixed import WORD_MAX
from vibzip.model.metrics import percent_rms

MATRICES = ("learned", "gaussian", "signs")
DEFAULT_BLOCK = 32
_SIGN_CANDIDATES = 16
_TRIAL_SEGMENTS = 4
_QUANTISER_ALLOWANCE = 1.03
"""How much the quantiser may raise the error that the missing measurements leave."""


class Plan(NamedTuple):
    geometry: Geometry
    matrix: str
    dictionary: str | None
    recipe: str

    @classmethod
    def of(
        cls,
        recipe: str | None = None,
        block: int | None = None,
        measurements: int | None = None,
        matrix: str | None = None,
        dictionary: str | None = None,
    ) -> "Plan":
        """The options with their defaults filled in, and checked before any work is done."""
        matrix = matrix or ("gaussian" if recipe else "learned")
        if matrix not in MATRICES or (recipe and matrix == "learned"):
            raise InputError("--matrix is gaussian or signs, or without --recipe paper, learned")
        if dictionary not in (None, *design.DICTIONARIES):
            raise InputError(f"--dictionary is one of {', '.join(design.DICTIONARIES)}")
        block = DEFAULT_BLOCK if block is None else block
        transform = Transform.SIGNS if matrix == "signs" else Transform.MATRIX
        size = block // 2 if measurements is None else measurements
        return cls(checked_geometry(transform, block, size), matrix, dictionary, recipe or "tuned")


def train(data: TrainingSet, plan: Plan, seed: int = 0, show_progress: bool = False) -> Projection:
    transform, block, size = plan.geometry
    seeds: list[int] = []
    if transform == Transform.SIGNS:
        seeds = np.random.default_rng(seed).choice(signs.SEEDS, _SIGN_CANDIDATES).tolist()
    matrix = [signs.matrix(each, size, block) for each in seeds] or plan.matrix
    with progress.bar("Training", ksvd.ITERATIONS, "round", show_progress) as advance:
        found = design.fit(
            data.survey(), matrix, size, seed, dictionary=plan.dictionary, progress=advance
        )
    prior = found.prior
    finest = Projection(
        **matrix_fields(found.matrix, seeds[found.winner] if seeds else 0),
        scales=np.full(size, WORD_MAX, np.int16),
        prd=0.0,
        recipe=plan.recipe,
        dictionary=prior.dictionary.astype(np.float32),
        variances=prior.variances.astype(np.float32),
        autocorrelation=prior.autocorrelation.astype(np.float32),
        error_gain=float(prior.error_gain),
    )
    return _coarsen(finest, data)


def _coarsen(finest: Projection, data: TrainingSet) -> Projection:
    """The coarsest step, to a quarter of an octave, that costs little accuracy."""
    step = -(-len(data.segments) // _TRIAL_SEGMENTS)
    whole = (
        segment[: len(segment) // data.block * data.block] for segment in data.segments[::step]
    )
    trials = [to_blocks(segment[:, None], data.block) for segment in whole]

    def measured(quarters: int) -> Projection:
        scale = round(WORD_MAX / 2 ** (quarters / 4))
        model = replace(finest, scales=np.full_like(finest.scales, scale))
        error = signal = 0.0
        for blocks in trials:
            signal += (energy := float(np.square(blocks, dtype=np.float64).sum()))
            error += np.square(
                reconstruct(model, model.encode(blocks)[0], energy)[0] - blocks
            ).sum()
        return replace(model, prd=percent_rms(error, signal))

    best = measured(0)
    allowed, low, high = _QUANTISER_ALLOWANCE * best.prd, 0, 32
    while high - low > 1:
        middle = (low + high) // 2
        if (model := measured(middle)).prd <= allowed:
            best, low = model, middle
        else:
            high = middle
    return best
