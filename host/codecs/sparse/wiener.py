"""Linear recovery for a learned matrix, from each block's measurements and its neighbours'.

The leading eigenvectors leave a remainder that is uncorrelated with the block's own measurements,
so no prior on one block can add anything. The blocks on either side do say something about it.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vibzip.host.codecs.sparse.recovery import Key, Recovery, decomposed, require_fit
from vibzip.model.dsp.products import WIDTH, multiply_into, padded
from vibzip.model.jit.native import long_summing, summing
from vibzip.model.stream.scaling import as_floats

_WHITE_FLOOR = 1e-3
"""Of the power, added to the training spectrum so that the filter never counts on an empty band."""

_SPECTRUM_POINTS = 1 << 16


def learn_autocorrelation(blocks: np.ndarray) -> np.ndarray:
    """Lags 0 to 3N − 1, at unit power. Those beyond one block come from an all-pole model."""
    size = blocks.shape[1]
    moments = blocks.T @ blocks
    moments = moments + moments[::-1, ::-1]
    moments += np.eye(size) * (_WHITE_FLOOR * moments.trace() / size or 1.0)
    whitener = np.linalg.solve(moments, np.eye(size)[0])
    # By way of the spectrum, the result is positive definite even if the model is not stable.
    lags = np.fft.irfft(np.abs(np.fft.rfft(whitener, _SPECTRUM_POINTS)) ** -2)
    return lags[: 3 * size] / lags[0]


def wiener(
    autocorrelation: np.ndarray,
    matrix: np.ndarray,
    measurements: np.ndarray,
    noise_variance: float = 0.0,
) -> Recovery:
    """Recover consecutive blocks from their measurements (blocks, M)."""
    require_fit(matrix, measurements)
    keys, (count, size) = (Key(autocorrelation), Key(matrix)), (len(measurements), matrix.shape[1])
    sight = _sight(*keys)
    rows, powers, seen = _survey(as_floats(measurements), sight.turn)
    if not (power := seen / max(count * sight.rank, 1)):
        return Recovery(np.zeros((count, size)), noise_variance=noise_variance)

    # What is measured is weighed by its own power, so it is kept whatever the spectrum has become.
    kept = 1 - noise_variance / np.maximum(powers, noise_variance or np.inf)
    seen_error = count * noise_variance * float((kept * sight.noise_gains).sum())

    # The filters hardly depend on the noise, so to the nearest octave they can be used again.
    noise = sight.unit * 2.0 ** round(math.log2(noise_variance / power)) if noise_variance else 0.0
    gains, (middle, first, last) = zip(*_filters(*keys, noise, count > 1), strict=True)
    error = (first + last + middle * (count - 2) if count > 1 else last) * power / sight.unit
    context = np.ndarray((count, 3 * len(matrix)), np.float32, rows, strides=rows.strides)
    blocks, inferred = _filter(context, sight.inverse, kept, gains, size)
    return Recovery(blocks, seen_error, error, inferred, noise_variance)


@summing
def _survey(measurements: np.ndarray, turn: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The measurements, the power of each, and the energy of them all once they are turned.

    They gain a silent block at either end, so that each has two neighbours.
    """
    count, width = measurements.shape
    rows, powers = np.zeros((count + 2, width), np.float32), np.zeros(width)
    for row in range(count):
        for index in range(width):
            rows[row + 1, index] = measurements[row, index]
            powers[index] += measurements[row, index] ** 2 / count
    turned, energy = np.empty((count + 2, turn.shape[1]), np.float32), 0.0
    multiply_into(rows, turn, turned)
    for value in turned.ravel():
        energy += np.float64(value) ** 2
    return rows, powers, energy


@long_summing
def _filter(
    context: np.ndarray,
    inverse: np.ndarray,
    kept: np.ndarray,
    gains: tuple[np.ndarray, ...],
    size: int,
) -> tuple[np.ndarray, float]:
    """The blocks, and the energy of their unseen part, from rows of three blocks' measurements."""
    (width, padded_size), count, weighed = inverse.shape, len(context), np.empty_like(inverse)
    for row in range(width):
        for index in range(padded_size):
            weighed[row, index] = inverse[row, index] * kept[row]
    seen = np.empty((count, padded_size), np.float32)
    unseen, blocks, energy = np.empty_like(seen), np.empty((count, size)), 0.0
    middle, first, last = gains
    multiply_into(context[:, width:], weighed, seen)
    multiply_into(context, middle, unseen)
    multiply_into(context, first, unseen[:1])
    multiply_into(context[-1:], last, unseen[-1:])
    for row in range(count):
        for index in range(size):
            blocks[row, index] = seen[row, index] + unseen[row, index]
            energy += np.float64(unseen[row, index]) ** 2
    return blocks, energy


class _Sight(NamedTuple):
    """What a matrix sees. `turn` and `inverse` are ready for `multiply_into`."""

    rank: int
    turn: np.ndarray
    inverse: np.ndarray
    noise_gains: np.ndarray
    """From each measurement to the block."""
    unit: float
    """The power of a turned measurement, of a signal like the training's at unit power."""


@lru_cache(maxsize=2)
def _sight(autocorrelation: Key, matrix: Key) -> _Sight:
    turn, gains, directions = decomposed(matrix)
    inverse, among = turn / gains @ directions, _covariances(autocorrelation, matrix)[0]
    unit = float(among.trace()) / max(len(among), 1)
    return _Sight(len(gains), _ready(turn), _ready(inverse), np.square(inverse).sum(axis=1), unit)


def _ready(matrix: np.ndarray) -> np.ndarray:
    return padded(matrix, np.float32, 1, WIDTH)


@lru_cache(maxsize=2)
def _covariances(autocorrelation: Key, matrix: Key) -> tuple[np.ndarray, np.ndarray, float]:
    """Among three blocks' measurements, of them with the middle one's unseen part, and of that."""
    _, gains, directions = decomposed(matrix)
    (rank, size), turned = directions.shape, gains[:, None] * directions
    time = np.arange(3 * size)
    covariance = autocorrelation.array[np.abs(time[:, None] - time)]
    null = (np.eye(size) - directions.T @ directions) * (rank < size)
    measured = (turned @ covariance.reshape(3, size, -1)).reshape(3 * rank, 3, size)
    among = (measured @ turned.T).reshape(3 * rank, 3 * rank)
    return among, measured[:, 1] @ null, float(np.vdot(null, covariance[:size, :size]))


@lru_cache(maxsize=8)
def _filters(
    autocorrelation: Key, matrix: Key, noise: float, several: bool
) -> list[tuple[np.ndarray, float]]:
    """From three blocks' measurements to the middle one's unseen part, and the error left.

    For a block with both neighbours; then for the first and the last, which are one unless
    there are `several`. A matrix that sees everything leaves nothing to find.
    """
    among, cross, unseen = _covariances(autocorrelation, matrix)
    turn, filters = decomposed(matrix)[0], []
    rank = turn.shape[1]
    for start, stop in [(0, 3), (1, 3), (0, 2)] if several else [(0, 3), (1, 2), (1, 2)]:
        known, gain = slice(start * rank, stop * rank), np.zeros_like(cross)
        noisy = among[known, known] + noise * np.eye((stop - start) * rank)
        gain[known] = np.linalg.solve(noisy, cross[known])
        unturned = (turn @ gain.reshape(3, rank, -1)).reshape(3 * len(turn), -1)
        filters.append((_ready(unturned), max(0.0, unseen - float(np.vdot(gain, cross)))))
    return filters
