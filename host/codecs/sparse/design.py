"""Training for compressive sensing: a measurement matrix, and what recovers blocks from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vibzip.host.codecs.sparse.bases import BASES
from vibzip.host.codecs.sparse.ksvd import ksvd
from vibzip.host.codecs.sparse.lap_cbcs import lap_cbcs, learn_prior
from vibzip.host.codecs.sparse.recovery import Recovery, energy
from vibzip.host.codecs.sparse.wiener import learn_autocorrelation, wiener
from vibzip.model.errors import InputError

DICTIONARIES = ("ksvd", *BASES)

_GAUSSIAN_CANDIDATES = 16
_TRIAL_WINDOWS = 1024
_KSVD_WINDOWS = 6400
_MOST_SPARSITY = 16
_LEAST_ERROR_GAIN = 0.5
"""Training on a pure tone leaves no error, and must not teach the decoder that it never errs."""


@dataclass(frozen=True, eq=False)
class Prior:
    """All that a decoder keeps of training. None of it depends on the matrix's scale.

    With a dictionary, recovery is Lap-CBCS. Without one, it is linear. Unused arrays are empty.
    """

    dictionary: np.ndarray
    """(N, atoms)"""
    variances: np.ndarray
    """(atoms + 1,): where Lap-CBCS starts."""
    autocorrelation: np.ndarray
    """(3N,): for linear recovery."""
    error_gain: float = 1.0
    """The true error in the null space over the posterior's, on the training windows."""


@dataclass(frozen=True, eq=False)
class Design:
    matrix: np.ndarray
    """(M, N). Gaussian and learned rows have unit length; a given candidate is unchanged."""
    prior: Prior
    winner: int
    """The matrix's place among the candidates."""


def fit(
    windows: np.ndarray,
    matrix: str | Sequence[np.ndarray],
    measurements: int,
    seed: int = 0,
    *,
    dictionary: str | None = None,
    atoms: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> Design:
    """Train on windows (rows, N) with their mean removed, which may overlap.

    `matrix` is "gaussian", "learned", or candidates (M, N). Of several, the one that recovers the
    windows best is kept. `dictionary` is one of DICTIONARIES; the default is none for a learned
    matrix, and otherwise "ksvd". `progress` is called with 1 after each of K-SVD's iterations.
    """
    windows = np.asarray(windows, dtype=np.float64)
    _check(windows, measurements)
    rng = np.random.default_rng(seed)
    candidates = _candidates(windows, matrix, measurements, rng)
    if dictionary is None and isinstance(matrix, str) and matrix == "learned":
        prior = Prior(np.empty((windows.shape[1], 0)), np.empty(0), learn_autocorrelation(windows))
        return Design(candidates[0], prior, 0)

    prior = learn_dictionary(windows, dictionary or "ksvd", seed, atoms=atoms, progress=progress)
    trial = _spread(windows, _TRIAL_WINDOWS)
    recoveries = [recover(prior, phi, trial @ phi.T) for phi in candidates]
    errors = [energy(trial - recovery.blocks) for recovery in recoveries]
    winner = int(np.argmin(errors))
    claimed = recoveries[winner].unseen_error
    if claimed > 1e-6 * energy(trial):  # below that, the ratio is one of rounding errors
        prior = replace(prior, error_gain=max(errors[winner] / claimed, _LEAST_ERROR_GAIN))
    return Design(candidates[winner], prior, winner)


def recover(
    prior: Prior, matrix: np.ndarray, measurements: np.ndarray, noise_variance: float = 0.0
) -> Recovery:
    """Recover a segment's consecutive blocks, given measurements ≈ blocks @ matrixᵀ.

    `matrix` is the one that really measured, rounded and scaled. `noise_variance` is the
    quantiser's, step²/12, in the units of `measurements`.
    """
    if prior.dictionary.size == 0:
        return wiener(prior.autocorrelation, matrix, measurements, noise_variance)
    found = lap_cbcs(prior.dictionary, matrix, measurements, noise_variance, prior=prior.variances)
    return replace(found, unseen_error=found.unseen_error * prior.error_gain)


def learn_dictionary(
    windows: np.ndarray,
    kind: str = "ksvd",
    seed: int = 0,
    *,
    atoms: int | None = None,
    start: str = "blocks",
    progress: Callable[[int], object] | None = None,
) -> Prior:
    """A dictionary and its variances, for any matrix. K-SVD has the paper's 50 atoms per 32."""
    size = windows.shape[1]
    if kind == "ksvd":
        dictionary = ksvd(
            _spread(windows, _KSVD_WINDOWS),
            atoms or size * 50 // 32,
            default_sparsity(size),
            start=start,
            seed=seed,
            progress=progress,
        )
    elif kind in BASES:
        dictionary = BASES[kind](size)
    else:
        raise InputError(f"there is no dictionary {kind!r}; use {', '.join(DICTIONARIES)}")
    return Prior(dictionary, learn_prior(dictionary, windows), np.empty(0))


def default_sparsity(size: int) -> int:
    """K-SVD's atoms for each block. With fewer, it learns nothing of the weaker bands."""
    return min(max(size // 4, 1), _MOST_SPARSITY)


def gaussian_matrix(measurements: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of unit length, so that one quantiser step suits them all."""
    matrix = rng.standard_normal((measurements, size))
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def _check(windows: np.ndarray, measurements: int) -> None:
    count, size = windows.shape
    if not 1 <= measurements <= size:
        raise InputError(
            f"a block of {size} samples takes 1 to {size} measurements, not {measurements}"
        )
    if count < size:
        raise InputError(
            f"blocks of {size} samples need at least {size} training blocks, and there are "
            f"{count}; give a longer recording or a shorter block"
        )
    if not np.isfinite(windows).all():
        raise InputError("the training data holds NaN or infinity; cut the gaps out of it")


def _candidates(
    windows: np.ndarray,
    matrix: str | Sequence[np.ndarray],
    measurements: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    shape = (measurements, windows.shape[1])
    if not isinstance(matrix, str):
        if len(matrix) == 0 or any(np.shape(candidate) != shape for candidate in matrix):
            raise InputError(f"give one or more candidate matrices, each of the shape {shape}")
        return [np.asarray(candidate, dtype=np.float64) for candidate in matrix]
    if matrix == "gaussian":
        return [gaussian_matrix(*shape, rng) for _ in range(_GAUSSIAN_CANDIDATES)]
    if matrix == "learned":
        ascending = np.linalg.eigh(windows.T @ windows).eigenvectors
        return [np.ascontiguousarray(ascending.T[::-1][:measurements])]
    raise InputError(f"there is no matrix {matrix!r}; use gaussian or learned")


def _spread(windows: np.ndarray, most: int) -> np.ndarray:
    """At most this many windows, from all over and in their order.

    They are drawn at random, since a regular stride could meet a tone at one phase only.
    """
    if len(windows) <= most:
        return windows
    return windows[np.sort(np.random.default_rng(0).choice(len(windows), most, replace=False))]
