"""Trains `aedcst`'s matrix for rate and distortion.

It starts as the DCT-IV and is turned in one plane after another, so it stays orthogonal: nothing
is projected away, and an error in a coefficient is the same error in the signal. A turn is kept if
quantising then costs less, in error and bits together. Only nearby coefficients are mixed, so each
still stands for one part of the spectrum, which the steps of the default quality rely on.
"""

from collections.abc import Sequence

import numpy as np

from vibzip.model.codecs.aedcst import LATENT
from vibzip.model.codecs.lapped.learned import cosine_basis
from vibzip.model.dsp import mdct

_BLOCKS = 12_000
_RUN = 16
"""Successive blocks, which are brought to one level as a frame is."""
_UNTOUCHED = 3
"""The lowest coefficients keep drift and velocity to themselves."""
_REACH = 3
_SWEEPS = 3
_DEAD_ZONE = 0.38
_PRICE = 0.12
"""Of a bit, in steps² of a plain quantiser."""
_LEAST_GAIN = 0.015
"""Of a pair's cost. The contexts would have won a smaller gain anyway, and lose by the turn."""


def train_basis(stretches: Sequence[np.ndarray], prd: float, seed: int) -> np.ndarray:
    """An orthogonal matrix, whose rows are what folded blocks are projected on."""
    basis = cosine_basis()
    rows = basis @ _folded_blocks(stretches, np.random.default_rng(seed)).T
    rows /= _step(rows, prd)
    costs = [_cost(row) for row in rows]
    for _ in range(_SWEEPS):
        for first in range(_UNTOUCHED, LATENT):
            for second in range(first + 1, min(first + 1 + _REACH, LATENT)):
                pair, best = [first, second], (1 - _LEAST_GAIN) * (costs[first] + costs[second])
                chosen = None
                for turn in _turns(*rows[pair]):
                    tried = [_cost(row) for row in turn @ rows[pair]]
                    if sum(tried) < best:
                        best, chosen, (costs[first], costs[second]) = sum(tried), turn, tried
                if chosen is not None:
                    rows[pair], basis[pair] = chosen @ rows[pair], chosen @ basis[pair]
    return basis


def _folded_blocks(stretches: Sequence[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """From anywhere in the data and at any phase, so that little data goes a long way."""
    size = (_RUN + 2) * LATENT
    room = np.array([max(len(stretch) - size + 1, 0) for stretch in stretches])
    runs = [np.zeros((1, LATENT))]
    for chosen in (
        random.choice(len(room), _BLOCKS // _RUN, p=room / room.sum()) if room.any() else ()
    ):
        start = random.integers(room[chosen])
        run = stretches[chosen][start : start + size].astype(np.float64)
        if spread := run.std():
            runs.append(_fold(((run - run.mean()) / spread).reshape(-1, LATENT)))
    return np.concatenate(runs)


def _fold(blocks: np.ndarray) -> np.ndarray:
    """The encoder's fold in floats, of all but the first and the last block."""
    window, half = mdct.window(LATENT), LATENT // 2
    folded = blocks[1:-1] * np.concatenate([window[half:], window[: half - 1 : -1]])
    folded[:, :half] += (blocks[:-2, half:] * window[:half])[:, ::-1]
    folded[:, half:] -= (blocks[2:, :half] * window[half - 1 :: -1])[:, ::-1]
    return folded


def _quantise(values: np.ndarray) -> tuple[np.ndarray, float]:
    magnitudes = np.abs(values)
    levels = (magnitudes + _DEAD_ZONE).astype(np.int32)
    errors = (magnitudes - levels).ravel()
    return levels, float(errors @ errors)


def _step(rows: np.ndarray, prd: float) -> float:
    step, allowed = prd / 30, (prd / 100) ** 2 * float(np.vdot(rows, rows))
    for _ in range(6 if allowed else 0):
        step *= (allowed / (step**2 * _quantise(rows / step)[1])) ** 0.55
    return step


def _cost(row: np.ndarray) -> float:
    levels, error = _quantise(row)
    counts = np.bincount(levels)
    counts = counts[counts > 0]
    return error + _PRICE * float(np.count_nonzero(levels) - counts @ np.log2(counts / len(row)))


def _turns(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """The smaller of the two turns that decorrelate the pair, and half of it."""
    angle = (np.arctan2(2 * first @ second, first @ first - second @ second) + np.pi / 2) % np.pi
    angles = (angle - np.pi / 2) * np.array([0.5, 0.25])
    return [np.array([[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]]) for a in angles]
