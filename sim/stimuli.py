"""The models and signals that the benches share. All are seeded."""

import json
import os
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from vibzip.model import synthetic
from vibzip.model.codecs.aedcst import BLOCK, LATENT
from vibzip.model.codecs.base import MatrixModel
from vibzip.model.codecs.blank import blank_model
from vibzip.model.codecs.cs import matrix_fields
from vibzip.model.codecs.weights import THETA, starting_weights, to_integers
from vibzip.model.dsp import dcst, signs
from vibzip.model.dsp.fixed import SUM_BITS, WEIGHT_BITS, WORD_BITS, WORD_MAX, WORD_MIN, largest_sum
from vibzip.model.dsp.tanh import tanh
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.stream.scaling import to_counts

AEDCST = Geometry(Transform.AEDCST, BLOCK, LATENT)
_USUAL_SEED = 0xACE1
SETTINGS = "VIBZIP_BENCH"
"""The environment variable in which a bench finds its parameters."""


def settings() -> dict[str, Any]:
    return dict(json.loads(os.environ.get(SETTINGS, "{}")))


def vibration(samples: int) -> np.ndarray:
    """Counts of the recording that the bench was given, or else of the synthetic gearbox."""
    path = settings().get("recording")
    values = np.load(path)[:samples] if path else synthetic.gearbox(samples, seed=1)
    return to_counts(values)[0]


def bench_geometry() -> Geometry:
    """That of the design which the bench was given."""
    return Geometry.from_bytes(bytes.fromhex(settings().get("geometry", AEDCST.to_bytes().hex())))


@cache
def usual_model(geometry: Geometry = AEDCST) -> MatrixModel:
    """A model such as training gives."""
    transform, block, size = geometry
    if transform == Transform.AEDCST:
        counts = to_counts(synthetic.gearbox(200 * block))[0].reshape(-1, block)
        peak = float(np.abs(counts).max())
        weights = starting_weights(counts / peak, zeros=0.4)
        return to_integers(replace(weights, phi=weights.t[0] * 10**THETA), counts, peak)
    seed = _USUAL_SEED * (transform == Transform.SIGNS)
    gaussian = np.random.default_rng(1).normal(size=(size, block)) / block**0.5
    fields = matrix_fields(signs.matrix(seed, size, block) if seed else gaussian, seed)
    return replace(blank_model(geometry), **fields, scales=np.full(size, 4000, np.int16))


@cache
def extreme_model(geometry: Geometry = AEDCST, shift: int = 15) -> MatrixModel:
    """The worst that can be loaded: each row's sum reaches its bound, and the levels are large."""
    transform, block, size = geometry
    fields: dict[str, Any] = {"scales": np.full(size, WORD_MAX, np.int16)}
    if transform == Transform.SIGNS:
        seed = _USUAL_SEED ^ (1 << signs.SEED_BITS) - 1
        fields |= matrix_fields(signs.matrix(seed, size, block), seed)
        return replace(blank_model(geometry), **fields)
    random = np.random.default_rng(2)
    largest, even = (1 << WEIGHT_BITS - 1) - 1, (1 << WORD_BITS) // block - 1
    weights = random.integers(-even, even + 1, (size, block))
    weights[:, :2] = largest, -largest
    weights[1:2], weights[2:3] = even, -even
    weights = random.permuted(weights, axis=1)
    slack = [(1 << SUM_BITS - 1) - 1 - largest_sum(row[None], np.zeros(1)) for row in weights]
    if transform == Transform.AEDCST:
        fields["thresholds"] = np.resize([0, 1, 300, WORD_MAX, 4000], size).astype(np.int16)
        fields["scales"] = np.resize([WORD_MAX, 1, 0, 700, 21845, 9000, 128], size).astype(np.int16)
    return replace(
        blank_model(geometry),
        weights=weights.astype(np.int16),
        biases=(np.array(slack) * np.resize([-1, 1, 1, -1], size)).astype(np.int32),
        shift=shift,
        **fields,
    )


def usual_signals(size: int, blocks: int, limit: int = WORD_MAX) -> np.ndarray:
    """Rows of vibration, silence, impulses of both signs, and full-scale noise."""
    random = np.random.default_rng(3)
    lowest = WORD_MIN if limit == WORD_MAX else -limit
    impulses = np.zeros((4, size), int)
    impulses[range(4), [0, size - 1, size // 3, size // 2]] = limit, lowest, 1, -1
    return np.concatenate(
        [
            vibration(blocks * size).reshape(blocks, size).clip(lowest, limit),
            np.zeros((2, size)),
            impulses,
            random.integers(lowest, limit + 1, (blocks, size)),
            [np.full(size, limit), np.full(size, lowest)],
        ]
    ).astype(np.int16)


def worst_for_dense(model: MatrixModel) -> np.ndarray:
    """For each row of weights, the block that drives its sum furthest toward its bias."""
    toward = model.weights * np.where(model.biases < 0, -1, 1)[:, None]
    return np.where(toward < 0, WORD_MIN, WORD_MAX).astype(np.int16)


def worst_for_dcst() -> np.ndarray:
    """For each result of each butterfly, a block of tanh's extremes that makes it greatest."""
    wires = list(np.eye(LATENT))
    rows = []
    for a, b, angle in dcst.network(LATENT).butterflies:
        cos, sin = np.divide(dcst.cos_sin(angle, LATENT), 1 << dcst.COEFFICIENT_BITS)
        wires[a], wires[b] = cos * wires[a] + sin * wires[b], sin * wires[a] - cos * wires[b]
        rows += [wires[a], wires[b]]
    ranked = sorted(rows, key=lambda row: -np.abs(row).sum())
    return tanh(np.where(np.array(ranked) < 0, WORD_MIN, WORD_MAX))
