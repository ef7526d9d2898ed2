"""Linear recovery for a learned matrix, from each block's measurements and its neighbours'.

The leading eigenvectors leave a remainder that is uncorrelated with the block's own measurements,
so no prior on one block can add anything. The blocks on either side do say something about it.
"""

import math
from functools import lru_cache

import numpy as np

from vibzip.host.sparse.recovery import Key, Recovery, View, decomposed, energy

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
    view = View.of(matrix, measurements)
    count, size = len(measurements), matrix.shape[1]
    if not view.values.any():
        return Recovery(np.zeros((count, size)), noise_variance=noise_variance)

    # What is measured is weighed by its own power, so it is kept whatever the spectrum has become.
    power = np.square(measurements, dtype=np.float64).mean(axis=0)
    kept = 1 - noise_variance / np.maximum(power, noise_variance or np.inf)
    turn, gains, directions = decomposed(Key(matrix))
    inverse = turn / gains @ directions
    blocks = (measurements * kept) @ inverse
    seen_error = count * noise_variance * float(kept @ np.square(inverse).sum(axis=1))

    unseen, unseen_error = _infer_unseen(autocorrelation, matrix, view, noise_variance)
    return Recovery(blocks + unseen, seen_error, unseen_error, energy(unseen), noise_variance)


def _infer_unseen(
    autocorrelation: np.ndarray, matrix: np.ndarray, view: View, noise_variance: float
) -> tuple[np.ndarray, float]:
    """The blocks' part in the null space, and its error energy."""
    (count, rank), size = view.values.shape, view.directions.shape[1]
    if rank == size:
        return np.zeros((count, size)), 0.0
    keys = Key(autocorrelation), Key(matrix)
    power, unit = energy(view.values) / view.values.size, _covariances(*keys)[0].diagonal().mean()
    level = power / unit
    # The filters hardly depend on the noise, so to the nearest octave they can be used again.
    noise = unit * 2.0 ** round(math.log2(noise_variance / power)) if noise_variance else 0.0

    padded = np.pad(view.values, ((1, 1), (0, 0)))
    context = np.hstack([padded[:-2], padded[1:-1], padded[2:]])
    # The first and the last block lack a neighbour, and need filters of their own.
    spans = [(0, 1, 1, 3), (1, count - 1, 0, 3), (count - 1, count, 0, 2)]
    unseen, error = np.empty((count, size)), 0.0
    for first, end, earliest, latest in spans if count > 1 else [(0, 1, 1, 2)]:
        gain, left = _filter(*keys, noise, earliest * rank, latest * rank)
        unseen[first:end] = context[first:end, earliest * rank : latest * rank] @ gain
        error += (end - first) * level * left
    return unseen, error


@lru_cache(maxsize=2)
def _covariances(autocorrelation: Key, matrix: Key) -> tuple[np.ndarray, np.ndarray, float]:
    """Among three blocks' measurements, of them with the middle one's unseen part, and of that."""
    _, gains, directions = decomposed(matrix)
    (rank, size), turned = directions.shape, gains[:, None] * directions
    time = np.arange(3 * size)
    covariance = autocorrelation.array[np.abs(time[:, None] - time)]
    null = np.eye(size) - directions.T @ directions
    measured = (turned @ covariance.reshape(3, size, -1)).reshape(3 * rank, 3, size)
    among = (measured @ turned.T).reshape(3 * rank, 3 * rank)
    return among, measured[:, 1] @ null, float(np.vdot(null, covariance[:size, :size]))


@lru_cache(maxsize=16)
def _filter(
    autocorrelation: Key, matrix: Key, noise: float, start: int, stop: int
) -> tuple[np.ndarray, float]:
    """From those of the three blocks' measurements to the unseen part, and the error left."""
    among, cross, unseen = _covariances(autocorrelation, matrix)
    known = slice(start, stop)
    gain = np.linalg.solve(among[known, known] + noise * np.eye(stop - start), cross[known])
    return gain, max(0.0, unseen - float(np.vdot(gain, cross[known])))
