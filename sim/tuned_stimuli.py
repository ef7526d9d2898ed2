"""The setups and signals with which the tuned codecs' gateware is checked. All are seeded."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.linalg import hadamard

from vibzip.model import synthetic
from vibzip.model.codecs.blank import blank_setup
from vibzip.model.codecs.lapped.learned import matrix_fields
from vibzip.model.dsp import dcst
from vibzip.model.dsp.fixed import WORD_MAX, WORD_MIN
from vibzip.model.format1.layout import COST_BITS, MEAN_BITS, PROBABILITY_BITS, TABLE_SIZE
from vibzip.model.format1.models import Folded
from vibzip.model.stream.geometry import Geometry, Transform
from vibzip.model.stream.packets import DEFAULT_SIZE, payload_size
from vibzip.model.tuned.setup import Cap, Setup

FOLDED = Geometry(Transform.FOLDED, 64, 64)


def mdct(block: int) -> Geometry:
    return Geometry(Transform.MDCT, block, block)


@cache
def usual_setup(
    geometry: Geometry, rate: float = synthetic.RATE, prd: float | None = None
) -> Setup:
    """The generic model, with a prior that differs from bin to bin as a trained one does."""
    blank = blank_setup(geometry).model
    priors = np.random.default_rng(4).integers(32, 256, blank.priors.shape, np.uint16)
    return Setup(model=replace(blank, priors=priors), rate=rate, prd=prd)


def extreme_table(seed: int) -> np.ndarray:
    """The least and the greatest probabilities and costs, among others."""
    random, most = np.random.default_rng(seed), (1 << PROBABILITY_BITS) - 1
    probabilities = random.choice([1, most, *random.integers(1, most, 4)], TABLE_SIZE)
    dearest = (1 << COST_BITS) - 1
    costs = random.choice([0, dearest, *random.integers(dearest, size=2)], TABLE_SIZE)
    return (probabilities | costs << PROBABILITY_BITS).astype(np.uint16)


@cache
def extreme_setup(
    geometry: Geometry, rate: float = synthetic.RATE, prd: float | None = None, seed: int = 0
) -> Setup:
    """The worst that can be loaded. The seed also picks the habits, and the matrix's shift."""
    model, random = usual_setup(geometry).model, np.random.default_rng(seed)
    largest = (1 << MEAN_BITS) - 1
    model = replace(
        model,
        tables=np.stack([extreme_table(seed + row) for row in range(len(model.tables))]),
        priors=(largest >> random.integers(MEAN_BITS + 1, size=model.priors.shape)).astype("u2"),
        habits=np.full_like(model.habits, 13 * seed % 32),
    )
    if isinstance(model, Folded):
        size = geometry.block
        rotation = np.linalg.qr(random.normal(size=(size, size)))[0]
        choices = np.eye(size), rotation, hadamard(size) / size**0.5
        model = replace(model, **matrix_fields(dcst.matrix(size) @ choices[seed % 3]))
    return Setup(model=model, rate=rate, prd=prd)


def capped(setup: Setup, channels: int, bits: float) -> Setup:
    """With about so many `bits` a sample beside the headers."""
    headers = 8 * (200 + 3 * 60 * channels + 20 * channels * setup.rate / setup.frame)
    bitrate = headers + bits * channels * setup.rate
    return replace(setup, cap=Cap(bitrate, channels, payload_size(DEFAULT_SIZE), 60))


def hard_signals(length: int) -> dict[str, np.ndarray]:
    """Counts, each `length` long."""
    time, random = np.arange(length), np.random.default_rng(5)
    machine = synthetic.gearbox(length, seed=2)
    signals = {
        "vibration": 5000 * machine,
        "noise": random.integers(WORD_MIN, WORD_MAX + 1, length),
        "step": np.where(time < 0.4 * length, 8, 12_000) * machine,
        "constant": np.full(length, -1234),
        "square": np.where(time // 37 % 2, WORD_MIN, WORD_MAX),
        "drift": np.linspace(-30_000, 30_000, length) + 40 * machine,
        "silence": np.zeros(length),
        "slow square": np.where(time // (length // 5) % 2, WORD_MAX, WORD_MIN),
        "tone": 32_000 * np.sin(0.7 * time),
    }
    return {name: x.clip(WORD_MIN, WORD_MAX).astype(np.int16) for name, x in signals.items()}
