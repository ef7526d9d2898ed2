"""Trains compressive sensing: a matrix, what recovers blocks from it, and the quantiser's step."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vibzip.host import progress
from vibzip.host.codecs.reconstruction import Verdict, novelty, reconstruct
from vibzip.host.codecs.sparse import design, ksvd
from vibzip.host.codecs.sparse.recovery import energy
from vibzip.host.training.blocks import TrainingSet
from vibzip.model.codecs.cs import Projection, checked_geometry, matrix_fields
from vibzip.model.dsp import signs
from vibzip.model.dsp.fixed import WORD_MAX
from vibzip.model.errors import InputError
from vibzip.model.metrics import percent_rms
from vibzip.model.stream.geometry import Geometry, Transform

MATRICES = ("learned", "gaussian", "signs")
DEFAULT_BLOCK = 32
_SIGN_CANDIDATES = 16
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
        if matrix is None:
            matrix = "gaussian" if recipe or dictionary else "learned"
        if not isinstance(matrix, str) or matrix not in MATRICES:
            raise InputError(f"--matrix is one of {', '.join(MATRICES)}")
        if dictionary not in (None, *design.DICTIONARIES):
            raise InputError(f"--dictionary is one of {', '.join(design.DICTIONARIES)}")
        if matrix == "learned" and (recipe or dictionary):
            raise InputError(
                "--matrix learned has its own recovery: drop --recipe and --dictionary"
            )
        block = DEFAULT_BLOCK if block is None else block
        transform = Transform.SIGNS if matrix == "signs" else Transform.MATRIX
        size = block // 2 if measurements is None else measurements
        geometry = checked_geometry(transform, block, size)
        if dictionary == "wavelet-packet" and block % 2:
            raise InputError("wavelet packets need an even --block")
        as_published = matrix == "gaussian" and dictionary in (None, "ksvd")
        return cls(geometry, matrix, dictionary, "paper" if as_published else "own")


def train(data: TrainingSet, plan: Plan, seed: int = 0, show_progress: bool = False) -> Projection:
    transform, block, size = plan.geometry
    seeds: list[int] = []
    if transform == Transform.SIGNS:
        seeds = np.random.default_rng(seed).choice(signs.SEEDS, _SIGN_CANDIDATES).tolist()
    matrix = [signs.matrix(each, size, block) for each in seeds] or plan.matrix
    windows = data.survey().astype(np.float64)
    with progress.bar("Training", ksvd.ITERATIONS, "round", show_progress) as advance:
        found = design.fit(
            windows, matrix, size, seed, dictionary=plan.dictionary, progress=advance
        )
    prior, moments = found.prior, windows.T @ windows
    lags = np.array([np.diagonal(moments, lag).mean() for lag in range(block)])
    finest = Projection(
        **matrix_fields(found.matrix, seeds[found.winner] if seeds else 0),
        scales=np.full(size, WORD_MAX, np.int16),
        prd=0.0,
        recipe=plan.recipe,
        dictionary=prior.dictionary.astype(np.float32),
        variances=prior.variances.astype(np.float32),
        autocorrelation=prior.autocorrelation.astype(np.float32),
        error_gain=float(prior.error_gain),
        lags=(lags / lags[0]).astype(np.float32),
    )
    trials = data.trials()
    return _calibrated(_coarsen(finest, trials), trials)


def _tried(model: Projection, trials: list[np.ndarray]) -> Iterator[tuple[float, Verdict]]:
    """Each trial's true error energy, and the decoder's verdict on it."""
    for blocks in trials:
        recovered, verdict = reconstruct(model, model.encode(blocks)[0], energy(blocks * 1.0))
        assert verdict
        yield energy(recovered - blocks), verdict


def _coarsen(finest: Projection, trials: list[np.ndarray]) -> Projection:
    """The coarsest step, to a quarter of an octave, that costs little accuracy."""

    def measured(quarters: int) -> Projection:
        scale = round(WORD_MAX / 2 ** (quarters / 4))
        model = replace(finest, scales=np.full_like(finest.scales, scale))
        errors, verdicts = zip(*_tried(model, trials), strict=True)
        return replace(model, prd=percent_rms(sum(errors), sum(v.energy for v in verdicts)))

    best = measured(0)
    allowed, low, high = _QUANTISER_ALLOWANCE * best.prd, 0, 32
    while high - low > 1:
        middle = (low + high) // 2
        if (model := measured(middle)).prd <= allowed:
            best, low = model, middle
        else:
            high = middle
    return best


def _calibrated(model: Projection, trials: list[np.ndarray]) -> Projection:
    """With the worst that its own training data does, truly or by the decoder's estimate."""
    results = list(_tried(model, trials))
    prds = [percent_rms(max(error, verdict.error), verdict.energy) for error, verdict in results]
    whites = [verdict.white for _, verdict in results]
    novelties = [novelty(white) for white in (*whites, np.concatenate(whites))]
    return replace(model, worst_prd=max([model.prd, *prds]), worst_novelty=max([1.0, *novelties]))
