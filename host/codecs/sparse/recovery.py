"""What every recovery shares: the part of a block that a matrix sees, and the result's error."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from vibzip.model.errors import InputError
from vibzip.model.jit.native import summing
from vibzip.model.stream.scaling import as_floats

RANK_TOLERANCE = 1e-6


class Key:
    """An array as a cache's key. Every segment of a stream is recovered with the same matrices."""

    def __init__(self, array: np.ndarray) -> None:
        self._content = array.shape, np.asarray(array, np.float64).tobytes()

    @property
    def array(self) -> np.ndarray:
        return np.frombuffer(self._content[1]).reshape(self._content[0])

    def __hash__(self) -> int:
        return hash(self._content[0])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Key) and self._content == other._content


@lru_cache(maxsize=4)
def decomposed(matrix: Key) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The singular value decomposition, without what the matrix does not see."""
    turn, gains, directions = np.linalg.svd(matrix.array, full_matrices=False)
    seen = gains > RANK_TOLERANCE * gains[0]
    return turn[:, seen], gains[seen], directions[seen]


def require_fit(matrix: np.ndarray, measurements: np.ndarray) -> None:
    if measurements.ndim != 2 or measurements.shape[1] != len(matrix):
        raise InputError(
            f"measurements of the shape {measurements.shape} do not fit a matrix of "
            f"{len(matrix)} rows; give one row of {len(matrix)} for each block"
        )


@dataclass(frozen=True, eq=False)
class View:
    """Measurements turned so that each reads one direction: values ≈ (X @ directionsᵀ) · gains.

    The turn is orthogonal, so white noise stays white. What a rank-deficient matrix repeats is
    merged.
    """

    values: np.ndarray
    gains: np.ndarray
    directions: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, measurements: np.ndarray) -> "View":
        require_fit(matrix, measurements)
        turn, gains, directions = decomposed(Key(matrix))
        return cls(measurements @ turn, gains, directions)

    @property
    def matrix(self) -> np.ndarray:
        return self.gains[:, None] * self.directions

    def unseen_energy(self, blocks: np.ndarray) -> float:
        """The blocks' energy in the matrix's null space."""
        return max(0.0, energy(blocks) - energy(blocks @ self.directions.T))


@dataclass(frozen=True, eq=False)
class Recovery:
    """Recovered blocks (blocks, N). Energies are sums of squares over all of them."""

    blocks: np.ndarray
    seen_error: float = 0.0
    """The posterior's error energy in the directions that the matrix measures."""
    unseen_error: float = 0.0
    """The same in its null space."""
    inferred_energy: float = 0.0
    """What the recovery put in the null space, on the word of its prior."""
    noise_variance: float = 0.0
    """Of a measurement, as estimated."""
    groups: tuple[tuple[int, float], ...] = ()
    """If there were groups: each one's blocks, and its share of the posterior's error energy."""

    @property
    def error_energy(self) -> float:
        """The posterior's estimate of ‖X − blocks‖². It cannot know of what was never measured."""
        return self.seen_error + self.unseen_error

    def checked_error_energy(self, input_energy: float) -> float:
        """The estimate of ‖X − blocks‖², given the true ‖X‖² as well.

        A posterior mean is orthogonal to its error, so the energy that it lacks is that error.
        A surplus means that the prior invented signal, and counts the same. The posterior's own
        figure stands where it is larger, as far as the triangle inequality in the null space
        allows. A relative error ε in `input_energy` reads as a relative error of √ε in the signal.
        """
        # That orthogonality holds on average. Over a few blocks, this much is chance.
        chance = 2 * math.sqrt(self.inferred_energy * self.unseen_error / max(len(self.blocks), 1))
        missing = max(0.0, abs(input_energy - energy(self.blocks)) - chance)
        at_most = (math.sqrt(self.inferred_energy + missing) + math.sqrt(self.inferred_energy)) ** 2
        return max(missing, self.seen_error + min(self.unseen_error, at_most))


def energy(values: np.ndarray) -> float:
    return float(_energy(as_floats(values).ravel()))


@summing
def _energy(values: np.ndarray) -> float:
    """BLAS would start threads of its own for this."""
    total = 0.0
    for index in range(len(values)):
        total += values[index] ** 2
    return total
