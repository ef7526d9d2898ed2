"""From a segment's levels back to counts, for each codec."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vibzip.host.codecs.sparse.design import Prior, recover
from vibzip.host.codecs.sparse.recovery import Recovery, energy
from vibzip.model.codecs.aedcst import AeDcst
from vibzip.model.codecs.base import MatrixModel
from vibzip.model.codecs.cs import Projection
from vibzip.model.metrics import percent_rms
from vibzip.model.stream.scaling import LEVEL

_LEAST_CHANGE = 0.01
"""Of the power. A change in the spectrum below this, or below the training's error, is no news."""


class Group(NamedTuple):
    """Successive blocks that were recovered together, and the decoder's estimate of their PRD."""

    blocks: int
    prd: float


class Verdict(NamedTuple):
    """What compressive sensing makes of a segment without the original. Energies are in counts."""

    groups: list[Group]
    error: float
    energy: float
    white: np.ndarray
    """The measurements, turned so that a signal like the training's gives unit white noise."""


def blocks_of(model: MatrixModel, levels: np.ndarray) -> np.ndarray:
    """Rows of counts, as floats."""
    if isinstance(model, AeDcst):
        return model.reconstruct(levels)
    assert isinstance(model, Projection)
    return _recover(model, levels).blocks


def _recover(model: Projection, levels: np.ndarray) -> Recovery:
    return recover(*_prior(model), np.ascontiguousarray(levels, np.float64), model.noise_variance)


@lru_cache(maxsize=4)
def _prior(model: Projection) -> tuple[Prior, np.ndarray]:
    """With the matrix."""
    # BLAS rounds by the layout, and a model must decode alike before and after it is saved.
    stored = model.dictionary, model.variances, model.autocorrelation, model.matrix
    dictionary, variances, autocorrelation, matrix = (
        np.ascontiguousarray(array, np.float64) for array in stored
    )
    return Prior(dictionary, variances, autocorrelation, model.error_gain), matrix


def reconstruct(
    model: MatrixModel, levels: np.ndarray, input_energy: float
) -> tuple[np.ndarray, Verdict | None]:
    """`blocks_of`, and a verdict. Only compressive sensing can judge its own result."""
    if not isinstance(model, Projection):
        return blocks_of(model, levels), None
    found, measurements = _recover(model, levels), np.ascontiguousarray(levels, np.float64)

    # The posterior says how the error is shared out, and the input's true energy how large it is.
    error, groups, start = found.checked_error_energy(input_energy), [], 0
    for blocks, share in found.groups or [(len(levels), 1.0)]:
        whole = energy(found.blocks[start : start + blocks]) + share * error
        groups.append(Group(blocks, percent_rms(share * error, whole)))
        start += blocks
    white = measurements @ _whitener(model) * (found.blocks.size / (input_energy or 1)) ** 0.5
    return found.blocks, Verdict(groups, error, input_energy, white)


def novelty(white: np.ndarray) -> float:
    """The power of verdicts' `white` rows in their strongest direction, over what chance gives.

    A random matrix sees a part of everything, so a new tone leaves the energy in balance while
    recovery puts it in the wrong place. It shows here instead. Chance reaches about 1, the edge of
    the Marchenko-Pastur law.
    """
    blocks, size = white.shape
    largest = np.linalg.eigvalsh(white.T @ white if blocks > size else white @ white.T)[-1]
    return float(largest / (blocks**0.5 + size**0.5) ** 2)


@lru_cache(maxsize=4)
def _whitener(model: Projection) -> np.ndarray:
    """Makes the measurements of a signal like the training's, at unit power, white."""
    time = np.arange(len(model.lags))
    floor = max((model.prd / 100) ** 2, _LEAST_CHANGE)
    signal = model.lags[np.abs(time[:, None] - time)] + floor * np.eye(len(time))
    powers, directions = np.linalg.eigh(model.matrix @ signal @ model.matrix.T)
    return directions / np.sqrt(np.maximum(powers, 0) + model.noise_variance / LEVEL**2)


def is_unlike_training(prd: float, model: MatrixModel) -> bool:
    """Half as bad again as training's worst, or worse by 9% of the signal's power."""
    return prd > min(1.5 * model.worst_prd + 5, float(np.hypot(model.worst_prd, 30)))
