"""Linear recovery for a learned matrix, from each block's measurements and its neighbours'.

The leading eigenvectors leave a remainder that is uncorrelated with the block's own measurements,
so no prior on one block can add anything. The blocks on either side do say something about it.
"""

import numpy as np

from vibzip.host.sparse.recovery import RANK_TOLERANCE, Recovery, View, energy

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
    inverse = np.linalg.pinv(matrix.astype(np.float64), rtol=RANK_TOLERANCE).T
    blocks = (measurements * kept) @ inverse
    seen_error = count * noise_variance * float(kept @ np.square(inverse).sum(axis=1))

    unseen, unseen_error = _infer_unseen(autocorrelation, view, noise_variance)
    return Recovery(blocks + unseen, seen_error, unseen_error, energy(unseen), noise_variance)


def _infer_unseen(
    autocorrelation: np.ndarray, view: View, noise_variance: float
) -> tuple[np.ndarray, float]:
    """The blocks' part in the null space, and its error energy."""
    (count, rank), size = view.values.shape, view.directions.shape[1]
    time = np.arange(3 * size)
    covariance = autocorrelation[np.abs(time[:, None] - time)]
    null = np.eye(size) - view.directions.T @ view.directions
    measured = (view.matrix @ covariance.reshape(3, size, -1)).reshape(3 * rank, 3, size)
    among = (measured @ view.matrix.T).reshape(3 * rank, 3 * rank)
    cross = measured[:, 1] @ null
    level = energy(view.values) / count / (among.trace() / 3)
    among += np.eye(3 * rank) * noise_variance / level

    padded = np.pad(view.values, ((1, 1), (0, 0)))
    context = np.hstack([padded[:-2], padded[1:-1], padded[2:]])
    # The first and the last block lack a neighbour, and need filters of their own.
    spans = [(0, 1, 1, 3), (1, count - 1, 0, 3), (count - 1, count, 0, 2)]
    unseen, error = np.empty((count, size)), 0.0
    for first, end, earliest, latest in spans if count > 1 else [(0, 1, 1, 2)]:
        known = slice(earliest * rank, latest * rank)
        gain = np.linalg.solve(among[known, known], cross[known])
        unseen[first:end] = context[first:end, known] @ gain
        left = np.vdot(null, covariance[:size, :size]) - np.vdot(gain, cross[known])
        error += (end - first) * level * max(0.0, float(left))
    return unseen, error
